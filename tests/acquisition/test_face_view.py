from collections import Counter

import cv2
import numpy as np
import pytest
from support.captures import require_usable_area, run_capture, summarize_selection
from support.images import render_empty_frame, render_eye_frame, render_face_frame

import irisedge
from irisedge import CaptureConfig, Frame
from irisedge.core.geometry import Circle
from irisedge.vision.face import detection
from irisedge.vision.labels import describe_quality
from irisedge.vision.stream import StreamProcessor

# The closures of the right and the left eye.
OPEN = (0, 0)
RIGHT_ONLY = (0, 0.98)
LEFT_ONLY = (0.98, 0)
CLOSED = (0.98, 0.98)
NEAR = Circle(1150, 500, 100)


def render_subject(midpoint=NEAR, seed=1, closures=OPEN):
    return render_face_frame((midpoint, seed, closures))[0]


@pytest.mark.parametrize("view", ["face", "auto"])
def test_judge_of_face_finds_both_sides_and_no_nostrils(pipeline, view):
    gray, geometries = render_face_frame((NEAR._replace(y=350), 1, OPEN))
    eyes = irisedge.judge(pipeline, gray, view).eyes
    assert [eye.side for eye in eyes] == ["right", "left"]
    for eye in eyes:
        assert eye.iris == pytest.approx(geometries[eye.side].iris, abs=5)
        assert eye.quality.acceptable


def test_judge_of_close_up_in_auto_view_equals_process(pipeline):
    assert irisedge.judge(pipeline, render_eye_frame()).eyes == pipeline.process(render_eye_frame()).eyes


def test_judge_gives_lone_eye_no_side_and_empty_frame_no_eyes(pipeline):
    assert [eye.side for eye in irisedge.judge(pipeline, render_subject(closures=LEFT_ONLY)).eyes] == ["unknown"]
    assert irisedge.judge(pipeline, render_empty_frame((2304, 1296)), "face")[1:3] == ("no_eye_found", [])


def test_capture_of_distant_subject_is_below_threshold_and_saves_no_face(pipeline):
    capture = run_capture(pipeline, [render_subject(NEAR._replace(r=40))])
    assert capture.outcome == "below_threshold"
    assert [describe_quality(sample.eye.quality) for sample in capture.samples] == ["too far"] * 2
    for sample in capture.samples:
        assert sample.gray.shape == (480, 640)
        assert not sample.gray[:, :150].any()


def test_capture_in_face_view_saves_source_pixels_with_matching_geometry(pipeline):
    for sample, eye in zip(
        run_capture(pipeline, [render_subject()]).samples, irisedge.judge(pipeline, render_subject()).eyes, strict=True
    ):
        left, top = (round(a - b) for a, b in zip(eye.iris.center, sample.eye.iris.center, strict=True))
        assert np.array_equal(sample.gray, render_subject()[top : top + 480, left : left + 640])
        assert sample.eye.upper_lid.evaluate(320) == pytest.approx(eye.upper_lid.evaluate(320 + left) - top)


def test_capture_of_very_large_iris_scales_image_to_fit(pipeline):
    [sample, _] = run_capture(pipeline, [cv2.resize(render_subject()[:1000], None, fx=2.2, fy=2.2)]).samples
    assert pipeline.process(sample.gray).eyes[0].iris == pytest.approx(sample.eye.iris, abs=6)


def test_capture_selects_each_eye_from_its_own_best_frame(pipeline):
    pipeline = require_usable_area(pipeline, 75)
    frames = [
        render_subject(closures=(0.25, 0.25)),
        render_subject(closures=RIGHT_ONLY),
        render_subject(closures=CLOSED),
        render_subject(closures=LEFT_ONLY),
    ]
    assert summarize_selection(run_capture(pipeline, frames, eyes="both")) == ("captured", {"right": 1, "left": 3})
    assert summarize_selection(run_capture(pipeline, frames, eyes="left")) == ("captured", {"left": 3})
    assert run_capture(pipeline, frames[:2], eyes="both").outcome == "partial"
    assert len(run_capture(pipeline, frames, eyes="one").samples) == 1


def test_capture_of_tracked_subject_runs_finder_once(pipeline):
    stage_counts = Counter()
    frames = map(Frame, [render_subject(NEAR._replace(x=1150 + shift)) for shift in (0, 60, 120, 60)])
    irisedge.capture(
        frames,
        pipeline,
        CaptureConfig("face"),
        observe=lambda _, result, __: stage_counts.update(list(result.timing_us)),
    )
    assert (stage_counts["find"], stage_counts["quality"]) == (1, 4)


def test_stream_of_tracked_pair_estimates_sides_only_when_the_pair_changes(pipeline):
    processor = StreamProcessor(pipeline, "face")
    frames = [Frame(render_subject(closures=closures)) for closures in (OPEN, OPEN, LEFT_ONLY, OPEN, OPEN)]
    results = [processor.process(frame, index / 30) for index, frame in enumerate(frames)]
    assert ["orientation" in result.timing_us for result in results] == [True, False, True, True, False]
    assert [[eye.estimated_side for eye in result.eyes] for result in results[1:3]] == [["right", "left"], ["left"]]


def test_capture_with_bystander_saves_only_nearest_subject(pipeline):
    def render_two_subjects(closures):
        return render_face_frame(
            (Circle(750, 600, 90), 1, closures), (Circle(2820, 620, 76), 2, OPEN), size=(3456, 1944)
        )[0]

    assert [eye.side for eye in irisedge.judge(pipeline, render_two_subjects(OPEN)).eyes] == ["right", "left"] * 2
    capture = run_capture(
        require_usable_area(pipeline, 75),
        [
            render_two_subjects((0.25, 0.25)),
            render_two_subjects(CLOSED),
            render_two_subjects(CLOSED),
            render_two_subjects(RIGHT_ONLY),
        ],
    )
    assert summarize_selection(capture) == ("partial", {"right": 3, "left": 0})


def test_judge_gives_no_side_to_eye_with_two_possible_partners(pipeline):
    gray = render_face_frame((Circle(600, 600, 60), 1, OPEN), (Circle(1870, 600, 60), 2, RIGHT_ONLY))[0]
    assert [eye.side for eye in irisedge.judge(pipeline, gray).eyes] == ["unknown"] * 3


def test_capture_of_lone_eye_in_face_view_ignores_requested_side(pipeline):
    frames = [render_subject(closures=RIGHT_ONLY)]
    assert summarize_selection(run_capture(pipeline, frames, eyes="left")) == ("partial", {"unknown": 0})
    assert summarize_selection(run_capture(pipeline, frames, eyes="one", side="right")) == ("captured", {"right": 0})


def test_judge_finds_partner_that_finder_misses(pipeline, monkeypatch):
    monkeypatch.setattr(detection, "MAX_CANDIDATES", 1)
    assert [eye.side for eye in irisedge.judge(pipeline, render_subject(), "face").eyes] == ["right", "left"]


def test_judge_of_portrait_close_up_in_auto_view_uses_eye_view(pipeline):
    result = irisedge.judge(pipeline, render_eye_frame(iris=Circle(288, 480, 80), size=(576, 960)))
    assert (result.view, len(result.eyes)) == ("eye", 1)


def test_judge_of_portrait_face_in_auto_view_finds_pair(pipeline):
    gray, _ = render_face_frame((Circle(648, 900, 85), 1, OPEN), size=(1296, 2304))
    assert [eye.side for eye in irisedge.judge(pipeline, gray).eyes] == ["right", "left"]
