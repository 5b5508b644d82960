import itertools
import json

import pytest
from support.captures import ScriptedSidePipeline

import irisedge

pytestmark = pytest.mark.parametrize("name", ["blink/three-blinks.mp4", "pi-recording/test"])


def load_frame_indexes(data, name, state):
    """Return the indexes of the frames of recording `name` that are labeled `state`."""
    spans = json.loads((data / "streams.json").read_text())["test"][name].get(state, [])
    return [index for first, last in spans for index in range(first, last + 1)]


def test_pipeline_on_recording_refuses_blinks_and_accepts_open_eyes(pipeline, data, name):
    results = [pipeline.process(frame.gray) for frame in irisedge.open_source(data / name)]
    closed = [results[index] for index in load_frame_indexes(data, name, "closed")]
    opened = [results[index] for index in load_frame_indexes(data, name, "open")]
    assert not any(result.gate.accepted for result in closed)
    assert sum(result.gate.accepted for result in opened) >= 0.98 * len(opened)


def test_capture_of_recording_selects_open_eye(pipeline, data, name):
    capture = irisedge.capture(irisedge.open_source(data / name), pipeline)
    assert capture.outcome == "captured"
    [sample] = capture.samples
    assert sample.frame in load_frame_indexes(data, name, "open") + load_frame_indexes(data, name, "settling")


def test_capture_of_both_eyes_from_recording_of_one_eye_saves_it_once(pipeline, data, name):
    frames = list(itertools.islice(irisedge.open_source(data / name), 90))
    for start in (0, 5, 30):
        config = irisedge.CaptureConfig(view="eye", eyes="both")
        capture = irisedge.capture(frames[start:], ScriptedSidePipeline(pipeline), config)
        assert capture.outcome == "partial"
        assert len(capture.samples) == 1


def test_capture_of_both_eyes_cut_short_saves_one_eye(pipeline, data, name):
    frames = list(itertools.islice(irisedge.open_source(data / name), 42))
    config = irisedge.CaptureConfig(view="eye", eyes="both")
    for end in (18, 19, *range(36, 42)):  # the video's eye is half closed in these frames
        capture = irisedge.capture(frames[:end], ScriptedSidePipeline(pipeline), config)
        assert len(capture.samples) == 1
