"""A face camera saves the right eyes of the right person."""

from functools import cache

import cv2
import numpy as np
import pytest
from support.captures import ScriptedSidePipeline, repeat_image, require_usable_area, run_capture, summarize_selection
from support.images import render_empty_frame, render_eye_frame, render_face_frame

import irisedge
from irisedge.core.geometry import Circle
from irisedge.errors import ConfigError

SUBJECT = 1
STRANGER = 4
NEAR = Circle(1150, 500, 100)
EMPTY = render_empty_frame((2304, 1296))
# The closures of the right and the left eye. With the `strict` pipeline, 0.25 is not acceptable.
OPEN = (0, 0)
NARROW = (0.25, 0.25)
LEFT_NARROW = (0, 0.25)
RIGHT_ONLY = (0, 0.98)
LEFT_ONLY = (0.98, 0)


@pytest.fixture(params=["abstaining", "estimating"])
def strict(request, pipeline):
    return require_usable_area(ScriptedSidePipeline(pipeline) if request.param == "abstaining" else pipeline, 75)


@cache
def render_subject(seed=SUBJECT, closures=OPEN, midpoint=NEAR, blur=0):
    gray, _ = render_face_frame((midpoint, seed, closures))
    return cv2.GaussianBlur(gray, (0, 0), blur) if blur else gray


def capture_both(pipeline, images, **options):
    return summarize_selection(run_capture(pipeline, images, **{"view": "face", "eyes": "both"} | options))


@pytest.mark.parametrize("view", ["face", "auto"])
@pytest.mark.parametrize("gap_count", [0, 15], ids=["no gap", "one second"])
def test_capture_with_stranger_in_subjects_position_ends_as_subject_changed(strict, view, gap_count):
    images = [render_subject(closures=LEFT_NARROW), *[EMPTY] * gap_count, *[render_subject(STRANGER)] * 12]
    capture = run_capture(strict, images, frame_rate=14, view=view, eyes="both")
    assert summarize_selection(capture) == ("subject_changed", {"right": 0, "left": 0})
    assert capture.frames < len(images)


@pytest.mark.parametrize(("blur", "gap_s"), [(4, 0), (4, 1), (8, 1)])
def test_capture_with_stranger_after_blurred_subject_saves_nothing_of_stranger(strict, blur, gap_s):
    images = [*[render_subject(blur=blur)] * 2, *repeat_image(EMPTY, gap_s), render_subject(STRANGER)]
    outcome, frames = capture_both(strict, images)
    assert outcome == "subject_changed"
    assert max(frames.values()) < 2


def test_capture_of_subject_who_returns_keeps_earlier_eye(strict):
    elsewhere = render_subject(closures=(0.25, 0), midpoint=Circle(1000, 800, 95))
    images = [render_subject(closures=LEFT_NARROW), *[EMPTY] * 20, elsewhere]
    assert capture_both(strict, images) == ("captured", {"right": 0, "left": 21})


@pytest.mark.parametrize(("blur", "gap_s"), [(4, 1), (8, 0)])
def test_capture_of_blurred_subject_who_returns_or_stays_continues(strict, blur, gap_s):
    images = [render_subject(blur=blur), *repeat_image(EMPTY, gap_s), render_subject()]
    assert capture_both(strict, images) == ("captured", {"right": len(images) - 1, "left": len(images) - 1})


@pytest.mark.parametrize("blur", [0, 8])
def test_capture_after_head_shifts_by_eye_spacing_does_not_save_left_eye_as_right(strict, blur):
    before = render_subject(closures=(0.25, 0), midpoint=NEAR._replace(x=1000), blur=blur)
    after = render_subject(midpoint=NEAR._replace(x=1000 - 1060))  # only the left eye is in the frame
    outcome, frames = capture_both(strict, [before, *[EMPTY] * 8, *[after] * 5])
    assert outcome != "captured"
    assert frames["right"] == 0


def test_capture_after_head_shifts_by_eye_spacing_finds_pair_again(strict):
    before = render_subject(closures=(0.25, 0), midpoint=Circle(1640, 500, 90))
    after = render_subject(midpoint=Circle(1640 - 954, 500, 90))
    capture = run_capture(strict, [before, *[EMPTY] * 8, *[after] * 5], view="face", eyes="both")
    assert capture.outcome == "captured"
    assert compute_sample_distance(*capture.samples) > irisedge.MATCH_THRESHOLD


def compute_sample_distance(first, second):
    templates = [irisedge.create_template(sample.gray, sample.eye) for sample in (first, second)]
    return irisedge.compute_distances(templates[:1], templates[1:]).item()


def test_capture_of_pair_with_one_iris_twice_saves_it_once(strict):
    gray = render_subject().copy()
    gray[200:800, 1330:2030] = gray[200:800, 270:970]
    assert [eye.side for eye in irisedge.judge(strict, gray, "face").eyes] == ["right", "left"]
    assert capture_both(strict, [gray] * 2) == ("partial", {"right": 0})


def test_capture_with_distant_passer_by_keeps_subjects_eye_and_notices_return(strict):
    passer_by = (Circle(400, 1100, 36), STRANGER, OPEN)
    alone, _ = render_face_frame(passer_by)
    returned, _ = render_face_frame((NEAR._replace(x=1500, y=400), SUBJECT, LEFT_ONLY), passer_by)
    images = [render_subject(closures=LEFT_NARROW), *[EMPTY] * 16, *[alone] * 3]
    assert len(irisedge.judge(strict, alone, "face").eyes) == 2
    assert capture_both(strict, images) == ("partial", {"right": 0, "left": 0})
    assert capture_both(strict, images + [returned] * 4)[0] == "captured"


def test_capture_that_began_with_distant_passer_by_belongs_to_subject(strict):
    passer_by = (Circle(400, 1100, 36), STRANGER, OPEN)
    alone, _ = render_face_frame(passer_by)
    joined, _ = render_face_frame((NEAR._replace(x=1500, y=400), SUBJECT, OPEN), passer_by)
    assert capture_both(strict, [alone] * 2 + [joined] * 4)[0] == "captured"


def test_capture_does_not_link_two_lone_eyes(strict):
    images = [render_subject(closures=RIGHT_ONLY), *[EMPTY] * 20, render_subject(STRANGER, LEFT_ONLY)]
    assert capture_both(strict, images) == ("partial", {"unknown": 0})


@pytest.mark.parametrize(("seed", "expected"), [(SUBJECT, "captured"), (STRANGER, "subject_changed")])
def test_capture_links_lone_eye_only_with_pair_that_includes_it(strict, seed, expected):
    images = [render_subject(closures=RIGHT_ONLY), *[EMPTY] * 20, render_subject(seed, (0.25, 0))]
    frames = {"right": 0, "left": 21} if seed == SUBJECT else {"unknown": 0}
    assert capture_both(strict, images) == (expected, frames)


@pytest.mark.parametrize(("seed", "expected"), [(SUBJECT, 21), (STRANGER, 0)])
def test_capture_in_auto_view_gives_close_up_the_side_of_its_iris(strict, seed, expected):
    close_up = render_eye_frame(seed=seed, side="left")
    _, frames = capture_both(strict, [render_subject(closures=NARROW), *[EMPTY] * 20, close_up], view="auto")
    assert frames == {"right": 0, "left": expected}


def test_capture_takes_sides_from_pair_geometry_over_estimates(pipeline):
    gray = render_subject()
    swapped = np.hstack([gray[:, :90], gray[:, 1150:2210], gray[:, 90:1150], gray[:, 2210:]])
    assert capture_both(pipeline, [swapped]) == ("captured", {"right": 0, "left": 0})


@pytest.mark.parametrize("closures", [OPEN, RIGHT_ONLY], ids=["prosthesis", "closed"])
def test_capture_with_missing_eye_collects_only_the_other(strict, closures):
    capture = run_capture(strict, [render_subject(closures=closures)], view="face", eyes="both", missing_eye="left")
    assert summarize_selection(capture) == ("captured", {"right": 0})
    assert capture.missing_eyes == ("left",)


def test_capture_config_refuses_request_for_missing_eye():
    with pytest.raises(ConfigError, match="missing_eye is left"):
        irisedge.CaptureConfig(eyes="left", missing_eye="left")
