"""Runs the programs in docs/examples, on the fake camera."""

import subprocess
import sys
from pathlib import Path

import cv2
from support.images import render_eye_frame

import irisedge

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"


def run_example(name, *arguments):
    command = [sys.executable, DOCS_DIRECTORY / "examples" / name, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_identify_finds_only_subject_that_enroll_saved(workspace, pipeline):
    other_capture = irisedge.capture([irisedge.Frame(render_eye_frame(seed=5))], pipeline)
    irisedge.Store("captures").save(other_capture, "somebody else")
    assert run_example("identify.py", "captures").stderr == "not enrolled\n"
    assert Path(run_example("enroll.py", "captures", "subject 17").stdout.strip()).parent == Path("captures")
    assert run_example("identify.py", "captures").stdout == "subject 17\n"


def test_convert_writes_files_of_each_eye(workspace):
    run_example("convert.py", "eyes", "out").check_returncode()
    expected_names = {"0-overlay.png", "1-overlay.png", "1-0-mask.png", "1-0-unwrapped.png", "1-0.iso"}
    [iso_image] = irisedge.decode_iso_record(Path("out/1-0.iso").read_bytes())
    assert {path.name for path in Path("out").iterdir()} == expected_names
    assert cv2.imread("out/1-0-unwrapped.png").shape[:2] == (64, 512)
    assert (iso_image.gray == render_eye_frame()).all()


def test_library_page_names_every_public_name():
    page = (DOCS_DIRECTORY / "library.md").read_text()
    assert [name for name in irisedge.__all__ if f"`{name}" not in page] == []
