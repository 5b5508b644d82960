"""Programs that follow the released manual keep working."""

import json
import subprocess
import sys
import threading

import pytest

import irisedge

RELEASED_NAMES = [
    "Capture",
    "CaptureConfig",
    "Config",
    "Eye",
    "Frame",
    "IrisEdgeError",
    "Pipeline",
    "QualityConfig",
    "Result",
    "Store",
    "Unreadable",
    "capture",
    "capture_from_camera",
    "judge",
    "load_config",
    "open_source",
]
RELEASED_ERRORS = [
    "ConfigError",
    "FrameError",
    "HardwareError",
    "ModelError",
    "RecordError",
    "SourceError",
    "StorageError",
]

CAMERA_PROGRAM = """
import threading, irisedge
calls = []
capture = irisedge.capture_from_camera(
    irisedge.load_config(), irisedge.Pipeline(), stop=threading.Event(), observe=lambda *call: calls.append(call)
)
print(capture.outcome, capture.fault, *[type(argument).__name__ for argument in calls[0]])
"""


def test_package_exports_released_names():
    assert [name for name in RELEASED_NAMES if not hasattr(irisedge, name)] == []


@pytest.mark.parametrize("name", RELEASED_ERRORS)
def test_released_error_derives_from_root_error(name):
    assert issubclass(getattr(irisedge, name), irisedge.IrisEdgeError)


def test_process_result_has_released_attributes(pipeline, released):
    [frame] = irisedge.open_source(str(released / "frames"))
    result = pipeline.process(frame.gray)
    [eye] = result.eyes
    assert isinstance(frame, irisedge.Frame)
    assert result.gate.accepted is True
    assert eye.side == "unknown"
    assert (eye.iris.x, eye.iris.y, eye.iris.r) == pytest.approx((200, 150, 90), abs=3)
    assert (eye.pupil.x, eye.pupil.y, eye.pupil.r) == pytest.approx((202, 150, 34), abs=3)
    assert len(tuple(eye.upper_lid)) == 3
    assert len(tuple(eye.lower_lid)) == 3
    assert eye.quality.acceptable is True
    assert 0 < eye.quality.score <= 100


def test_judge_accepts_view_keyword(pipeline, released):
    [frame] = irisedge.open_source(released / "frames")
    assert len(irisedge.judge(pipeline, frame.gray, view="auto").eyes) == 1


def test_open_source_yields_unreadable_for_damaged_file(tmp_path):
    (tmp_path / "damaged.png").write_bytes(b"damaged")
    [item] = irisedge.open_source(tmp_path)
    assert isinstance(item, irisedge.Unreadable)


def test_open_source_demo_yields_gray_frames():
    assert next(iter(irisedge.open_source("demo"))).gray.ndim == 2


def test_capture_and_save_keep_released_signatures(pipeline, workspace):
    [frame] = irisedge.open_source("frames")
    calls = []
    capture = irisedge.capture(
        [irisedge.Frame(frame.gray)],
        pipeline,
        irisedge.CaptureConfig(timeout_seconds=60, view="eye", eyes="auto"),
        stop=threading.Event(),
        observe=lambda frame, result, capture: calls.append((type(frame), type(result), capture.instruction)),
    )
    record_path = workspace / irisedge.Store("captures").save(capture, reference="subject 17")["record"]
    assert calls == [(irisedge.Frame, irisedge.Result, "hold_still")]
    assert capture.outcome == "captured"
    assert capture.fault is None
    assert json.loads((record_path / "record.json").read_bytes())["reference"] == "subject 17"


def test_capture_from_camera_keeps_released_signature(workspace):
    output = subprocess.check_output([sys.executable, "-c", CAMERA_PROGRAM], text=True)
    assert output.split() == ["captured", "None", "Frame", "Result", "Capture"]
