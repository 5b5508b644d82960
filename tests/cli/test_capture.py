import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from support.images import render_empty_frame, render_eye_frame, render_labeled_eye, write_frames, write_video
from support.process import parse_json_lines, run_cli

from irisedge.sources.demo import render_demo_frame


def test_capture_of_demo_saves_lossless_frame_mask_and_record(tmp_path):
    process = run_cli("capture", "--source", "demo", "--out", tmp_path / "out", "--json")
    [summary] = parse_json_lines(process)
    assert (process.returncode, summary["outcome"]) == (0, "captured")
    assert {"Look at the camera", "Come closer"} <= set(process.stderr.splitlines())
    assert summary["frames"] > summary["accepted"] == summary["localized"]
    [saved] = summary["eyes"]
    gray, geometry = render_demo_frame(saved["frame"])
    assert np.array_equal(cv2.imread(saved["image"], cv2.IMREAD_UNCHANGED), gray)
    mask = cv2.imread(saved["mask"], cv2.IMREAD_UNCHANGED)
    true_mask = geometry.render_mask(gray.shape)
    assert (mask & true_mask).sum() / (mask | true_mask).sum() > 0.94
    record = json.loads((Path(summary["record"]) / "record.json").read_text())
    assert record["eyes"][0]["iris"] == saved["iris"]
    assert not any(path.stat().st_mode & 0o077 for path in tmp_path.rglob("*"))


def test_capture_reads_directory_in_natural_order(tmp_path):
    frames = write_frames(tmp_path / "frames", [render_empty_frame()] * 10 + [render_eye_frame()])
    [summary] = parse_json_lines(run_cli("capture", "--source", frames, "--out", tmp_path / "out", "--json"))
    assert summary["eyes"][0]["frame"] == 10


def test_capture_of_blurred_video_saves_best_frame_and_exits_with_1(tmp_path):
    video = write_video(
        tmp_path / "poor.avi", [render_empty_frame(), render_eye_frame(blur=7), render_eye_frame(blur=4.5)]
    )
    process = run_cli("capture", "--source", video, "--out", tmp_path / "out", "--json")
    [summary] = parse_json_lines(process)
    assert (process.returncode, summary["outcome"], summary["eyes"][0]["frame"]) == (1, "below_threshold", 2)
    assert json.loads(Path(summary["record"], "record.json").read_text())["outcome"] == "below_threshold"


def test_capture_without_eye_saves_nothing(tmp_path):
    process = run_cli(
        "capture", "--source", write_frames(tmp_path / "frames", [render_empty_frame()]), "--out", tmp_path / "out"
    )
    assert process.returncode == 1
    assert process.stdout.startswith("no_eye")
    assert not list((tmp_path / "out").iterdir())


def test_capture_with_unreadable_frame_names_it_and_saves_record(tmp_path):
    frames = write_frames(tmp_path / "frames", [render_empty_frame(), render_labeled_eye()[0]])
    (frames / "frame0.png").write_bytes(b"")
    process = run_cli("capture", "--source", frames, "--out", tmp_path / "out", "--json")
    assert (process.returncode, process.stderr) == (1, f"error: {frames}/frame0.png: the file is empty\n")
    assert parse_json_lines(process)[0]["eyes"][0]["frame"] == 1


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (["--source", "absent", "--out", "out"], 2, "absent: no such file or"),
        (["--source", "demo"], 2, "with --out, or set `records.recipients`"),
        (["--source", "demo", "--out", "file"], 1, "cannot save in file: it is a file"),
        (["--source", "demo", "--out", "out", "--models", "absent"], 2, "manifest.json: No such file"),
    ],
)
def test_capture_with_invalid_path_prints_one_line(tmp_path, options, status, cause):
    (tmp_path / "file").touch()
    process = run_cli("capture", *options, cwd=tmp_path)
    assert process.returncode == status
    assert cause in process.stderr
    assert process.stderr.count("\n") == 1


def test_capture_of_face_demo_saves_both_eyes(tmp_path):
    process = run_cli("capture", "--source", "demo", "--view", "face", "--timeout", 300, "--out", tmp_path, "--json")
    [summary] = parse_json_lines(process)
    assert (process.returncode, [eye["side"] for eye in summary["eyes"]]) == (0, ["right", "left"])
    assert [cv2.imread(eye["image"]).shape[:2] for eye in summary["eyes"]] == [(480, 640)] * 2


def write_config(tmp_path, text=""):
    """Write a config whose attempt log is `tmp_path`/attempts.jsonl, and return its path."""
    path = tmp_path / "device.toml"
    path.write_text(f'[records]\nattempt_log = "{tmp_path}/attempts.jsonl"\n{text}')
    return path


def read_attempts(tmp_path):
    return [json.loads(line) for line in (tmp_path / "attempts.jsonl").read_text().splitlines()]


def test_capture_with_stranger_logs_subject_changed_and_saves_only_subject(tmp_path):
    images = [render_eye_frame(blur=4)] * 2 + [render_eye_frame(seed=3)] * 2
    options = ["--source", write_frames(tmp_path / "frames", images), "--config", write_config(tmp_path), "--json"]
    process = run_cli("capture", *options, "--out", tmp_path / "out", "--reference", "subject 17")
    [summary] = parse_json_lines(process)
    assert (process.returncode, summary["outcome"]) == (1, "subject_changed")
    assert [eye["frame"] < 2 for eye in summary["eyes"]] == [True]
    [attempt] = read_attempts(tmp_path)
    assert (attempt["trigger"], attempt["outcome"]) == ("command", "subject_changed")
    assert attempt["record"] == Path(summary["record"]).name


def test_capture_into_unwritable_store_logs_refusal(tmp_path):
    (tmp_path / "file").touch()
    run_cli("capture", "--source", "demo", "--out", tmp_path / "file", "--config", write_config(tmp_path))
    assert [(attempt["outcome"], attempt["error"]) for attempt in read_attempts(tmp_path)] == [
        ("refused", "StorageError")
    ]


def test_capture_of_left_eye_file_with_two_eye_profile_does_not_save_it_as_right(tmp_path):
    config = write_config(tmp_path, '[camera]\nprofile = "module3-noir"\n')
    frames = write_frames(tmp_path / "frames", [render_eye_frame(side="left")])
    [summary] = parse_json_lines(
        run_cli("capture", "--source", frames, "--out", tmp_path, "--config", config, "--json")
    )
    assert (summary["outcome"], [eye["side"] for eye in summary["eyes"]]) == ("captured", ["unknown"])


def test_capture_with_missing_eye_records_declaration(tmp_path):
    frames = write_frames(tmp_path / "frames", [render_eye_frame(side="right")])
    options = ["--eyes", "both", "--missing-eye", "left", "--json"]
    [summary] = parse_json_lines(run_cli("capture", "--source", frames, "--out", tmp_path / "out", *options))
    assert (summary["outcome"], [eye["side"] for eye in summary["eyes"]]) == ("captured", ["right"])
    assert json.loads(Path(summary["record"], "record.json").read_text())["missing_eyes"] == ["left"]


def test_capture_prints_translated_instruction_without_control_characters(tmp_path):
    words = tmp_path / "words.json"
    words.write_text(json.dumps({"instructions": {"look_at_camera": "Regardez\x1b]0;x\x07\x9bici"}}))
    config = write_config(tmp_path, f'[kiosk]\nwords = "{words}"\n')
    process = run_cli("capture", "--source", "demo", "--timeout", 0.01, "--out", tmp_path, "--config", config)
    assert process.stderr.startswith("Regardez")
    assert process.stderr.rstrip("\n").isprintable()
