import os
import resource
import signal
import subprocess
from functools import partial

import cv2
import numpy as np
import pytest
from support.images import IRIS, render_empty_frame, render_eye_frame, write_frames, write_video
from support.process import build_command, parse_json_lines, run_cli

from irisedge.core.results import Quality
from irisedge.vision import overlay
from irisedge.vision.labels import describe_quality


def test_inspect_json_has_one_line_per_frame(tmp_path):
    write_frames(tmp_path / "a", [render_eye_frame(), render_empty_frame()])
    write_video(tmp_path / "b.avi", [render_empty_frame(), render_eye_frame()])
    completed_process = run_cli("inspect", tmp_path, "--json")
    accepted, rejected, *video_lines = parse_json_lines(completed_process)
    assert (completed_process.returncode, completed_process.stderr) == (0, "")
    assert list(accepted) == ["source", "frame", "gate", "reason", "eyes", "timing_us", "guidance"]
    assert set(accepted["eyes"][0]) >= {"side", "pupil", "iris", "upper_lid", "lower_lid", "quality"}
    assert accepted["eyes"][0]["iris"] == pytest.approx(IRIS._asdict(), abs=4)
    assert (rejected["gate"]["accepted"], rejected["reason"], rejected["eyes"]) == (False, "gate_rejected", [])
    assert [(line["frame"], len(line["eyes"])) for line in video_lines] == [(0, 0), (1, 1)]


def test_inspect_table_gives_verdicts_and_escapes_file_names(tmp_path):
    write_frames(tmp_path / "a\x1b[2J\nb", [render_eye_frame(), render_eye_frame(blur=5), render_empty_frame()])
    header, sharp_row, blurred_row, empty_row = run_cli("inspect", tmp_path).stdout.splitlines()
    assert header.split()[2:4] == ["side", "estimated"]
    assert r"a\x1b[2J\nb" in sharp_row
    assert "acceptable" in sharp_row
    assert "sharpness" in blurred_row
    assert "gate rejected" in empty_row


def test_inspect_overlay_of_equal_file_names_writes_distinct_drawings(tmp_path):
    write_frames(tmp_path / "a", [render_eye_frame()])
    write_frames(tmp_path / "b", [render_eye_frame()])
    run_cli("inspect", tmp_path, "--overlay", tmp_path / "overlays")
    overlay_paths = list((tmp_path / "overlays").iterdir())
    assert len(overlay_paths) == 2
    image = cv2.imread(str(overlay_paths[0])).astype(int)
    for color in (overlay.CIRCLE_COLOR, overlay.EYELID_COLOR, overlay.KEY_POINT_COLOR):
        assert np.count_nonzero(abs(image - color).max(axis=2) < 50) > 50


def test_inspect_with_unreadable_files_reports_them_and_continues(tmp_path):
    (tmp_path / "empty.mp4").touch()
    write_frames(tmp_path, [render_eye_frame()])
    completed_process = run_cli("inspect", ".", "absent.png", "--json", cwd=tmp_path)
    empty, readable, absent = parse_json_lines(completed_process)
    assert empty == {"source": "empty.mp4", "error": "the file is empty"}
    assert len(readable["eyes"]) == 1
    assert absent == {"source": "absent.png", "error": "no such file or directory"}
    assert completed_process.returncode == 1
    assert len(completed_process.stderr.splitlines()) == 2


def test_inspect_of_many_files_keeps_their_order(tmp_path):
    has_eye = [index % 7 == 0 for index in range(100)]
    write_frames(tmp_path, [render_eye_frame() if flag else render_empty_frame((64, 48)) for flag in has_eye])
    lines = parse_json_lines(run_cli("inspect", ".", "--json", cwd=tmp_path))
    assert [line["source"] for line in lines] == [f"frame{index}.png" for index in range(100)]
    assert [bool(line["eyes"]) for line in lines] == has_eye


def test_inspect_of_video_keeps_frame_order(tmp_path):
    has_eye = [index % 7 == 0 for index in range(40)]
    path = write_video(tmp_path / "a.avi", [render_eye_frame() if flag else render_empty_frame() for flag in has_eye])
    lines = parse_json_lines(run_cli("inspect", path, "--json"))
    assert [line["frame"] for line in lines] == list(range(40))
    assert [bool(line["eyes"]) for line in lines] == has_eye


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL, signal.SIGINT])
def test_inspect_ended_by_signal_leaves_no_worker(tmp_path, signal_number):
    path = write_frames(tmp_path, [render_empty_frame((64, 48))]) / "frame0.png"
    command = build_command("inspect", *[path] * 2000, "--json")
    command = ["env", "--default-signal=INT", *command]  # a shell's background job inherits an ignored SIGINT
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.readline()  # the remaining output exceeds the pipe's capacity, so the command cannot finish
        process.send_signal(signal_number)
        _, stderr = process.communicate(timeout=30)  # a surviving worker would keep both pipes open
    assert process.returncode != 0
    assert "Traceback" not in stderr


def test_describe_quality_of_inverted_eye_names_rotation_setting():
    description = describe_quality(Quality(0, False, ("iris_radius", "rotation"), {}))
    assert description == "upside down (check the `rotation` setting)"


def test_inspect_with_closed_stdout_prints_no_error(tmp_path):
    write_frames(tmp_path, [render_empty_frame((64, 48))] * 100)
    command = build_command("inspect", tmp_path, "--json")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_inspect_under_memory_limit_rejects_oversized_files(tmp_path):
    (tmp_path / "many-pixels.pgm").write_bytes(b"P5 30000 30000 255 ")
    with (tmp_path / "many-bytes.png").open("wb") as sparse_file:
        sparse_file.truncate(10**10)
    write_frames(tmp_path / "z", [render_eye_frame()])
    limit_memory = partial(resource.setrlimit, resource.RLIMIT_DATA, (600 * 10**6,) * 2)
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # OpenBLAS reserves memory for each core
    completed_process = run_cli("inspect", tmp_path, "--json", preexec_fn=limit_memory, env=environment)
    many_bytes, many_pixels, readable = parse_json_lines(completed_process)
    assert "600 MB" in many_bytes["error"]
    assert "80 megapixels" in many_pixels["error"]
    assert len(readable["eyes"]) == 1
