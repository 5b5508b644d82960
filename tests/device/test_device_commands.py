import json
import signal
import subprocess

import pytest
from support.images import render_empty_frame, render_eye_frame
from support.process import build_command, parse_json_lines, run_cli, wait_until


@pytest.fixture
def start_capture(config_file, tmp_path):
    processes = []

    def start_process():
        command = build_command("capture", "--config", config_file, "--out", tmp_path / "out", "--json")
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return processes[-1]

    yield start_process
    for process in processes:
        process.kill()
        process.communicate()


def test_capture_without_picamera2_names_the_package(tmp_path):
    completed_process = run_cli("capture", "--out", tmp_path)
    [message] = completed_process.stderr.splitlines()
    assert "apt install python3-picamera2" in message
    assert completed_process.returncode == 3


def test_capture_on_sigterm_turns_illuminator_off_and_reports(configure_fake_camera, start_capture, read_pin_levels):
    configure_fake_camera(render_empty_frame())
    process = start_capture()
    wait_until(lambda: 1 in read_pin_levels())
    process.send_signal(signal.SIGTERM)
    output, _ = process.communicate(timeout=60)
    assert json.loads(output)["outcome"] == "no_eye"
    assert process.returncode == 1
    assert read_pin_levels()[-1] == 0


def test_capture_on_a_lost_camera_saves_the_best_frame_and_exits_with_3(configure_fake_camera, start_capture):
    configure_fake_camera(render_eye_frame(blur=5), fault="unplugged", frames=60)
    process = start_capture()
    output, _ = process.communicate(timeout=60)
    [eye] = json.loads(output)["eyes"]
    assert eye["shutter"]["exposure_us"] == 4000
    assert process.returncode == 3


def test_record_saves_frames_that_replay_with_the_same_results(configure_fake_camera, config_file, tmp_path):
    configure_fake_camera()
    assert run_cli("record", "--config", config_file, "--out", tmp_path / "take", "--seconds", 1).returncode == 0
    index = [json.loads(line) for line in (tmp_path / "take/frames.jsonl").read_text().splitlines()]
    replayed = parse_json_lines(run_cli("inspect", tmp_path / "take", "--json"))
    assert index[0]["shutter"]["exposure_us"] == 4000
    assert len(index[0]["eyes"]) == 1
    assert len(replayed) == len(index)
    assert replayed[0]["eyes"] == index[0]["eyes"]  # later frames of a stream are localized from their predecessor


def test_record_judges_frames_by_the_configured_thresholds(configure_fake_camera, tmp_path):
    configure_fake_camera()
    (tmp_path / "device.toml").write_text("[quality]\nmin_iris_radius = 150")
    run_cli("record", "--config", "device.toml", "--out", "take", "--seconds", 1, cwd=tmp_path)
    [eye] = json.loads((tmp_path / "take/frames.jsonl").read_text().splitlines()[0])["eyes"]
    assert eye["quality"]["failed"] == ["iris_radius"]


@pytest.mark.parametrize("arguments", [["capture", "--out", "out"], ["record", "--out", "out"], ["doctor"], ["bench"]])
def test_command_with_a_missing_v4l2_source_names_it_and_exits_with_3(arguments, tmp_path):
    completed_process = run_cli(*arguments, "--source", "/dev/v4l/by-id/absent", cwd=tmp_path)
    assert "cannot open the camera /dev/v4l/by-id/absent" in completed_process.stdout + completed_process.stderr
    assert completed_process.returncode == 3


def test_record_refuses_a_directory_that_is_not_empty(config_file, tmp_path):
    assert "not empty" in run_cli("record", "--config", config_file, "--out", tmp_path).stderr


@pytest.mark.parametrize(
    ("throttling_flags", "fault", "expected_statuses", "expected_exit_status"),
    [
        ("0x0", None, {"camera": "ok", "models": "ok", "runtime": "ok", "power": "ok", "clock": "warning"}, 0),
        ("0x50000", None, {"power": "warning", "gpio": "warning"}, 0),
        ("0x50005", "busy", {"power": "fault", "camera": "fault"}, 3),
    ],
)
def test_doctor_reports_each_check_without_enabling_the_illuminator(
    configure_fake_camera,
    config_file,
    tmp_path,
    monkeypatch,
    read_pin_levels,
    throttling_flags,
    fault,
    expected_statuses,
    expected_exit_status,
):
    configure_fake_camera(fault=fault)
    for program, output in {"vcgencmd": f"throttled={throttling_flags}", "timedatectl": "no"}.items():
        (tmp_path / program).write_text(f"#!/bin/sh\necho {output}")
        (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    completed_process = run_cli("doctor", "--config", config_file, "--json")
    [results] = parse_json_lines(completed_process)
    assert {name: results[name]["status"] for name in expected_statuses} == expected_statuses
    assert {"disk", "heat", "key", "swap"} <= set(results)
    assert completed_process.returncode == expected_exit_status
    assert 1 not in read_pin_levels()
