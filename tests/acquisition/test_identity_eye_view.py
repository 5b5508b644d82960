"""A one-eye device saves the right eyes of the right person."""

import pytest
from support.captures import ScriptedSidePipeline, collect_instructions, repeat_image, run_capture, summarize_selection
from support.images import render_empty_frame, render_eye_frame

import irisedge
from irisedge.core.geometry import Circle

EMPTY = render_empty_frame()
CLOSED = render_eye_frame(closure=0.98)
RIGHT = render_eye_frame(side="right")
RIGHT_AGAIN = render_eye_frame(side="right", iris=Circle(300, 250, 100), blur=2.3)
BLURRED_RIGHT = render_eye_frame(side="right", blur=4)
UNIDENTIFIABLE_RIGHT = render_eye_frame(side="right", blur=9)
LEFT = render_eye_frame(side="left")
BLURRED_LEFT = render_eye_frame(side="left", blur=4)
STRANGER_RIGHT = render_eye_frame(side="right", seed=3, iris=Circle(320, 240, 120))
STRANGER_LEFT = render_eye_frame(side="left", seed=3, iris=Circle(320, 240, 120))


@pytest.fixture
def abstaining(pipeline):
    return ScriptedSidePipeline(pipeline)


@pytest.fixture(params=["abstaining", "pipeline"])
def any_pipeline(request):
    """The pipeline with the real side model, and with one that always abstains."""
    return request.getfixturevalue(request.param)


def capture_segments(pipeline, *segments, frame_rate=30, view="eye", **config):
    """Capture from (image, seconds) segments. Return the outcome, and the index of the saved segment by side."""
    runs = [repeat_image(image, duration_s, frame_rate) for image, duration_s in segments]
    segment_indexes = [index for index, run in enumerate(runs) for _ in run]
    images = [image for run in runs for image in run]
    outcome, frames = summarize_selection(run_capture(pipeline, images, frame_rate=frame_rate, view=view, **config))
    return outcome, {side: segment_indexes[frame] for side, frame in frames.items()}


@pytest.mark.parametrize("gap_s", [0, 0.3, 4.8])
def test_capture_of_both_eyes_takes_different_iris_as_change_of_eye(any_pipeline, gap_s):
    selection = capture_segments(any_pipeline, (RIGHT, 0.3), (EMPTY, gap_s), (LEFT, 0.5), eyes="both")
    assert selection == ("captured", {"right": 0, "left": 2})


@pytest.mark.parametrize(("gap", "frame_rate"), [((EMPTY, 1.5), 30), ((CLOSED, 0.3), 90)], ids=["absence", "blink"])
def test_capture_of_both_eyes_never_saves_one_iris_twice(any_pipeline, gap, frame_rate):
    selection = capture_segments(
        any_pipeline, (RIGHT_AGAIN, 0.2), gap, (RIGHT, 0.2), eyes="both", frame_rate=frame_rate
    )
    assert selection == ("partial", {"right": 2})


@pytest.mark.parametrize("frame_rate", [14, 90])
def test_capture_of_both_eyes_ends_5_seconds_after_losing_first(any_pipeline, frame_rate):
    images = [RIGHT] * 5 + repeat_image(EMPTY, 5.5, frame_rate) + [STRANGER_LEFT] * 5
    capture = run_capture(any_pipeline, images, frame_rate=frame_rate, view="eye", eyes="both")
    assert capture.outcome == "partial"
    assert [sample.eye.side for sample in capture.samples] == ["right"]
    assert capture.frames == pytest.approx(5 + 5 * frame_rate, abs=1)


def test_capture_of_both_eyes_refuses_second_eye_after_jump_in_timestamps(any_pipeline):
    frames = [irisedge.Frame(RIGHT, 0), irisedge.Frame(STRANGER_LEFT, 6 * 10**9)]
    capture = irisedge.capture(frames, any_pipeline, irisedge.CaptureConfig(view="eye", eyes="both"))
    assert summarize_selection(capture) == ("partial", {"right": 0})


def test_capture_of_both_eyes_waits_for_second_eye_that_is_coming_into_focus(any_pipeline):
    segments = [(RIGHT, 0.4), (EMPTY, 4), (BLURRED_LEFT, 2), (LEFT, 0.4)]
    assert capture_segments(any_pipeline, *segments, eyes="both", frame_rate=10) == (
        "captured",
        {"right": 0, "left": 3},
    )


def test_capture_of_left_then_right_eye_saves_their_true_sides(pipeline):
    selection = capture_segments(pipeline, (LEFT, 0.3), (EMPTY, 1), (RIGHT, 0.3), eyes="both")
    assert selection == ("captured", {"left": 0, "right": 2})


@pytest.mark.parametrize("config", [{"eyes": "right"}, {"eyes": "both"}, {"side": "right"}, {"missing_eye": "left"}])
def test_capture_of_contradicted_side_asks_for_other_eye_and_saves_unknown(pipeline, config):
    assert capture_segments(pipeline, (LEFT, 0.5), **config) == ("partial", {"unknown": 0})
    assert collect_instructions(pipeline, [LEFT] * 5, view="eye", **config) == ["show_right_eye"]
    selection = capture_segments(pipeline, (LEFT, 0.3), (RIGHT, 0.3), **config)
    assert selection == ("captured", {"right": 1, "left": 0} if config == {"eyes": "both"} else {"right": 1})


@pytest.mark.parametrize(("eyes", "expected"), [("left", "left"), ("auto", "unknown")])
def test_capture_of_uncontradicted_eye_saves_requested_side(any_pipeline, eyes, expected):
    assert capture_segments(any_pipeline, (LEFT, 0.2), eyes=eyes) == ("captured", {expected: 0})


@pytest.mark.parametrize(
    ("eyes", "left_probability", "expected"),
    [
        ("right", 0.9, ("partial", {"unknown": 0})),
        ("right", 0.7, ("captured", {"right": 0})),
        ("left", 0.9, ("captured", {"left": 0})),
        ("left", 0.1, ("partial", {"unknown": 0})),
    ],
)
def test_capture_of_undecided_eye_refuses_improbable_side(pipeline, eyes, left_probability, expected):
    pipeline = ScriptedSidePipeline(pipeline, left_probability=left_probability)
    assert capture_segments(pipeline, (LEFT, 0.2), eyes=eyes) == expected


def test_capture_with_right_eye_after_eye_of_unknown_side_links_them_only_if_first_returns(pipeline):
    pipeline = ScriptedSidePipeline(pipeline, (RIGHT, "right"))
    segments = [(LEFT, 0.3), (RIGHT, 0.3)]
    assert capture_segments(pipeline, *segments, eyes="both") == ("partial", {"unknown": 0})
    assert collect_instructions(pipeline, [LEFT] * 5 + [RIGHT] * 30, view="eye", eyes="both")[-1] == "show_left_eye"
    assert capture_segments(pipeline, *segments, (LEFT, 0.3), eyes="both") == ("captured", {"left": 0, "right": 1})


def test_capture_with_second_right_eye_ends_as_subject_changed(pipeline):
    selection = capture_segments(pipeline, (RIGHT, 0.3), (STRANGER_RIGHT, 0.7), (STRANGER_LEFT, 0.3), eyes="both")
    assert selection == ("subject_changed", {"right": 0})


def test_capture_with_third_iris_discards_second(pipeline):
    segments = [(BLURRED_RIGHT, 0.2), (STRANGER_LEFT, 0.3), (STRANGER_RIGHT, 0.7)]
    assert capture_segments(pipeline, *segments, eyes="both") == ("subject_changed", {"right": 0})


@pytest.mark.parametrize("gap_s", [0, 1.5, 10])
@pytest.mark.parametrize("eyes", ["auto", "right"])
def test_capture_with_stranger_after_blurred_subject_saves_nothing_of_stranger(any_pipeline, eyes, gap_s):
    outcome, saved = capture_segments(
        any_pipeline, (BLURRED_RIGHT, 0.1), (EMPTY, gap_s), (STRANGER_RIGHT, 0.1), eyes=eyes
    )
    assert outcome == "subject_changed"
    assert list(saved.values()) == [0]


def test_capture_of_blurred_subject_who_returns_continues(any_pipeline):
    selection = capture_segments(any_pipeline, (BLURRED_RIGHT, 0.1), (EMPTY, 10), (RIGHT_AGAIN, 0.2), eyes="right")
    assert selection == ("captured", {"right": 2})


@pytest.mark.parametrize("eyes", ["right", "both"])
def test_capture_after_absence_of_unidentifiable_subject_saves_no_newcomer(any_pipeline, eyes):
    selection = capture_segments(
        any_pipeline, (UNIDENTIFIABLE_RIGHT, 0.1), (EMPTY, 1.5), (STRANGER_RIGHT, 0.7), eyes=eyes
    )
    assert selection == ("subject_changed", {"right": 0})


def test_capture_of_unidentifiable_subject_who_stays_in_view_continues(any_pipeline):
    assert capture_segments(any_pipeline, (UNIDENTIFIABLE_RIGHT, 0.1), (RIGHT, 0.2), eyes="right") == (
        "captured",
        {"right": 1},
    )


def test_capture_takes_timestamp_that_goes_back_as_absence(any_pipeline):
    frames = [irisedge.Frame(UNIDENTIFIABLE_RIGHT, 10), irisedge.Frame(UNIDENTIFIABLE_RIGHT, 20)]
    capture = irisedge.capture([*frames, irisedge.Frame(STRANGER_RIGHT, 0)], any_pipeline)
    assert capture.outcome == "subject_changed"


def test_capture_does_not_replace_acceptable_eye_with_better_iris_of_stranger(any_pipeline):
    scores = [any_pipeline.process(image).eyes[0].quality.score for image in (RIGHT_AGAIN, STRANGER_RIGHT)]
    assert scores[1] > scores[0]
    assert summarize_selection(run_capture(any_pipeline, [RIGHT_AGAIN, STRANGER_RIGHT])) == ("captured", {"unknown": 0})


def test_capture_survives_one_frame_that_does_not_match(any_pipeline):
    images = [BLURRED_RIGHT] * 3 + [STRANGER_RIGHT] + [RIGHT]
    assert summarize_selection(run_capture(any_pipeline, images, view="eye")) == ("captured", {"unknown": 4})


def test_capture_is_not_bound_to_eye_that_stays_far_from_focus(any_pipeline):
    far = render_eye_frame(side="right", seed=3, iris=Circle(320, 240, 60), blur=4)
    assert capture_segments(any_pipeline, (far, 0.2), (EMPTY, 1.5), (RIGHT, 0.2)) == ("captured", {"unknown": 2})


def test_capture_does_not_end_for_poor_first_frame_that_nothing_matched(any_pipeline):
    # Another iris stands in for a frame with wrong circles, as a moving eye gives.
    images = [render_eye_frame(side="right", seed=3, blur=4), RIGHT]
    assert summarize_selection(run_capture(any_pipeline, images, view="eye")) == ("captured", {"unknown": 1})
