import json
from concurrent.futures import ThreadPoolExecutor

import cv2
import msgspec
import numpy as np
import pytest
from support.images import IRIS, render_empty_frame, render_eye_frame, render_labeled_eye

import irisedge
from irisedge.core.geometry import Circle
from irisedge.core.serialization import ResultSchema


def assert_geometry_matches(eye, expected, iris_tolerance=0.04, lid_tolerance=0.07):
    r = expected.iris.r
    assert eye.iris == pytest.approx(expected.iris, abs=iris_tolerance * r)
    assert eye.pupil == pytest.approx(expected.pupil, abs=0.03 * r)
    x = expected.iris.x + r * np.array([-0.5, 0, 0.5])
    assert eye.upper_lid.evaluate(x) == pytest.approx(expected.upper_lid.evaluate(x), abs=lid_tolerance * r)
    assert eye.lower_lid.evaluate(x) == pytest.approx(expected.lower_lid.evaluate(x), abs=lid_tolerance * r)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"iris": Circle(200, 300, 85), "upper": 0.55},
        {"iris": Circle(160, 130, 95), "size": (320, 280)},
        {"iris": Circle(800, 330, 170), "size": (1280, 720)},
        {"iris": Circle(240, 330, 110), "size": (480, 640)},
        {"dilation": 0.17},
        {"dilation": 0.7},
    ],
    ids=["plain", "off-center", "small", "wide", "portrait", "small pupil", "large pupil"],
)
def test_process_with_rendered_eye_returns_its_geometry(pipeline, settings):
    gray, expected = render_labeled_eye(**{"lower": 0.85} | settings)
    result = pipeline.process(gray)
    assert result.gate.accepted
    assert result.reason is None
    assert_geometry_matches(result.eyes[0], expected)


def test_process_with_gray_pupil_and_faint_limbus_returns_its_geometry(pipeline):
    gray, expected = render_labeled_eye(lower=0.85, appearance=(("pupil", 80), ("iris", 140), ("sclera", 150)))
    # Over an iris as light as the skin, only lashes and faint shadows mark the eyelids.
    assert_geometry_matches(pipeline.process(gray).eyes[0], expected, iris_tolerance=0.05, lid_tolerance=0.12)


def test_process_with_five_megapixels_returns_coordinates_in_that_frame(pipeline):
    gray, expected = render_labeled_eye(lower=0.85)
    assert_geometry_matches(
        pipeline.process(cv2.resize(gray, None, fx=4, fy=4)).eyes[0], expected.scale_and_translate(1.5, 1.5, 4)
    )


def test_process_with_eyelids_outside_the_iris_returns_none_for_them(pipeline):
    [eye] = pipeline.process(render_eye_frame(upper=1.15, lower=1.15)).eyes
    assert eye.geometry.eyelids == (None, None)


@pytest.mark.parametrize(
    "gray",
    [
        render_empty_frame(),
        np.zeros((480, 640), np.uint8),
        np.random.default_rng(0).integers(256, size=(480, 640), dtype=np.uint8),
        render_eye_frame(closure=0.98),
        render_eye_frame(closure=0.6),
        render_eye_frame(iris=Circle(15, 240, 110)),
    ],
    ids=["empty", "black", "noise", "closed", "half closed", "cut off"],
)
def test_gate_without_a_whole_iris_rejects_the_frame(pipeline, gray):
    result = pipeline.process(gray)
    assert (result.gate.accepted, result.reason, result.eyes) == (False, "gate_rejected", [])


@pytest.mark.parametrize("gray", [render_empty_frame(), np.zeros((480, 640), np.uint8), render_eye_frame(closure=0.98)])
def test_process_without_gate_and_without_iris_returns_no_eye(pipeline, gray):
    result = pipeline.process(gray, use_gate=False)
    assert (result.reason, result.eyes) == ("no_iris", [])


def test_process_without_gate_finds_no_eye_in_smooth_frames(pipeline):
    for seed in range(200):
        gray = cv2.resize(np.random.default_rng(seed).integers(90, 150, (4, 5), np.uint8), (640, 480))
        assert pipeline.process(gray, use_gate=False).reason == "no_iris"


@pytest.mark.parametrize("row_offset", [-10, 0, 10])
@pytest.mark.parametrize("shift", [-150, -110, -20, 20, 110, 150])
def test_process_without_gate_never_finds_torn_frame_acceptable(pipeline, shift, row_offset):
    gray = render_eye_frame()
    row = round(IRIS.y) + row_offset
    torn = np.vstack([gray[:row], np.roll(gray[row:], shift, axis=1)])
    assert not any(eye.quality.acceptable for eye in pipeline.process(torn, use_gate=False).eyes)


def test_process_with_any_strides_on_several_threads_returns_the_same_eyes(pipeline):
    gray = render_eye_frame()
    views = [np.asfortranarray(gray), gray[::-1].copy()[::-1], np.pad(gray, 9)[9:-9, 9:-9], gray.repeat(2, 1)[:, ::2]]
    others = [render_eye_frame(iris=IRIS._replace(x=250))] * len(views)
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(pipeline.process, (views + others) * 4))
    assert [r.eyes for r in results] == ([pipeline.process(gray).eyes] * 4 + [pipeline.process(others[0]).eyes] * 4) * 4


def test_process_with_random_shapes_and_contents_returns_valid_results(pipeline):
    eyes = []
    for seed in range(60):
        width, height = (int(side) for side in np.exp(np.random.default_rng(seed).uniform(0, 7, 2)))
        content = [render_eye_frame(), render_empty_frame(), render_eye_frame() ^ 128][seed % 3]
        gray = cv2.resize(content, (width, height))
        gray = [gray, gray[::-1], gray[:, ::2], np.broadcast_to(gray[:1], gray.shape)][seed % 4]
        for view in ("eye", "face"):
            result = irisedge.judge(pipeline, gray, view, use_gate=False)
            json.dumps(msgspec.to_builtins(ResultSchema.from_result(result)), allow_nan=False)
            assert bool(result.eyes) != bool(result.reason)
            eyes += result.eyes
    assert eyes
    assert all(0 < eye.pupil.r < eye.iris.r for eye in eyes)
    assert all(0 <= eye.quality.score <= 100 for eye in eyes)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (None, "NoneType"),
        ([[1, 2]], "list"),
        (np.zeros((4, 4, 3), np.uint8), r"\(4, 4, 3\)"),
        (np.zeros((4, 4)), "float64"),
        (np.zeros((0, 4), np.uint8), "4x0"),
        (np.zeros((1, 40_000), np.uint8), "40000x1"),
    ],
)
def test_process_with_invalid_array_names_the_cause(pipeline, array, cause):
    with pytest.raises(irisedge.IrisEdgeError, match=cause):
        pipeline.process(array)
