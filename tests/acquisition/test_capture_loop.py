import itertools
import threading
from collections import Counter

import numpy as np
import pytest
from support.captures import collect_instructions, repeat_image, require_usable_area, run_capture, summarize_selection
from support.images import render_cut_off_frame, render_empty_frame, render_eye_frame

import irisedge
from irisedge.acquisition import clock
from irisedge.acquisition.selection import MAX_FRAMES_WITHOUT_IMPROVEMENT
from irisedge.core.geometry import Circle
from irisedge.errors import ConfigError, FrameError


def create_counting_pipeline(pipeline):
    """Return a copy of `pipeline`, and a counter of its calls to each network."""
    call_counts = Counter()

    def wrap_network(name, network):
        def count_call(image):
            call_counts[name] += 1
            return network(image)

        return count_call

    models = {
        name: model._replace(network=wrap_network(name, model.network)) for name, model in pipeline.models.items()
    }
    return irisedge.Pipeline(models), call_counts


def test_capture_of_rejected_frames_runs_only_sieve_and_gate(pipeline):
    counting_pipeline, call_counts = create_counting_pipeline(pipeline)
    run_capture(counting_pipeline, [render_empty_frame()] * 3 + [render_cut_off_frame()] * 2, view="eye")
    assert call_counts == {"sieve": 5, "gate": 2}


def test_capture_localizes_only_accepted_frames(pipeline):
    counting_pipeline, call_counts = create_counting_pipeline(pipeline)
    images = [render_empty_frame(), render_eye_frame(), render_eye_frame(closure=0.98), render_eye_frame()]
    capture = run_capture(counting_pipeline, images, view="eye")
    assert (capture.frames, capture.accepted, capture.localized) == (4, 2, 2)
    assert (call_counts["gate"], call_counts["eyelidnet"]) == (3, 2)


def test_capture_of_steady_eye_runs_sieve_and_locator_once(pipeline):
    counting_pipeline, call_counts = create_counting_pipeline(pipeline)
    run_capture(counting_pipeline, [render_eye_frame()] * 4, view="eye")
    assert (call_counts["sieve"], call_counts["locator"], call_counts["gate"]) == (1, 1, 4)


def test_capture_of_stalled_narrow_eye_gates_every_frame_and_assesses_under_half(pipeline):
    counting_pipeline, call_counts = create_counting_pipeline(pipeline)
    capture = run_capture(counting_pipeline, [render_eye_frame(closure=0.25)] * 60, view="eye")
    assert (capture.outcome, capture.frames, call_counts["gate"]) == ("captured", 60, 60)
    assert 20 <= call_counts["eyelidnet"] < 30


@pytest.mark.parametrize("frame_rate", [10, 30, 60])
@pytest.mark.parametrize("narrow_frame_count", [20, 21, 22])
def test_capture_of_stalled_narrow_eye_selects_an_opening_of_100_ms(pipeline, narrow_frame_count, frame_rate):
    narrow = render_eye_frame(closure=0.25)
    open_frame_count = frame_rate // 10
    images = [narrow] * narrow_frame_count + [render_eye_frame()] * open_frame_count + [narrow] * 5
    capture = run_capture(pipeline, images, frame_rate=frame_rate, view="eye")
    assert capture.samples[0].frame - narrow_frame_count in range(open_frame_count)


def test_capture_selects_sharp_open_frame_and_ends_without_improvement(pipeline):
    options = [{"blur": 5}, {"closure": 0.25}, {"blur": 1.8}, {}, {"blur": 5}]
    images = itertools.chain((render_eye_frame(**option) for option in options), itertools.repeat(render_empty_frame()))
    capture = run_capture(pipeline, images, view="eye")
    assert summarize_selection(capture) == ("captured", {"unknown": 3})
    assert capture.frames == 4 + MAX_FRAMES_WITHOUT_IMPROVEMENT


def test_capture_of_unacceptable_frames_selects_the_best(pipeline):
    capture = run_capture(pipeline, [render_eye_frame(blur=blur) for blur in (6, 4.5, 7)], view="eye")
    assert summarize_selection(capture) == ("below_threshold", {"unknown": 1})


def test_capture_of_receding_subject_keeps_best_frame_across_views(pipeline):
    images = [render_eye_frame(iris=Circle(320, 240, radius)) for radius in (68, 61, 55, 49, 44, 40)]
    assert [irisedge.judge(pipeline, images[index]).view for index in (0, -1)] == ["eye", "face"]
    assert run_capture(pipeline, images).samples[0].frame == 0


def test_capture_of_distant_eye_restarts_for_later_eye_in_other_view(pipeline):
    first = render_eye_frame(iris=Circle(320, 240, 62))
    second = render_eye_frame(iris=Circle(320, 240, 44), seed=3)
    assert run_capture(pipeline, [first, first, *[render_empty_frame()] * 20, second, second]).samples[0].frame >= 22


def test_capture_of_endless_source_ends_at_timeout(pipeline):
    capture = run_capture(pipeline, itertools.repeat(render_empty_frame()), view="eye", timeout_seconds=0.05)
    assert capture.outcome == "no_eye"


def test_capture_copies_frame_from_reused_buffer(pipeline):
    def generate_images():
        buffer = render_eye_frame().copy()
        yield buffer
        buffer[:] = 0
        yield buffer

    assert np.array_equal(run_capture(pipeline, generate_images(), view="eye").samples[0].gray, render_eye_frame())


def test_capture_of_narrow_eye_asks_for_more_for_3_seconds(pipeline):
    lenient = require_usable_area(pipeline, 50)
    images = repeat_image(render_eye_frame(closure=0.25), 4)
    capture = run_capture(lenient, images, view="eye")
    assert capture.outcome == "captured"
    assert capture.time_to_capture_seconds == pytest.approx(3)
    assert collect_instructions(lenient, images[:30], view="eye") == ["open_wide"]


def test_capture_of_narrow_eye_ends_when_it_reaches_target_area(pipeline):
    # The open eye is blurred, so that the usable area and not the score decides.
    images = repeat_image(render_eye_frame(closure=0.25), 1) + repeat_image(render_eye_frame(blur=2.3), 3)
    capture = run_capture(require_usable_area(pipeline, 50), images, view="eye")
    [sample] = capture.samples
    assert sample.frame >= 30
    assert capture.frames == sample.frame + 1 + MAX_FRAMES_WITHOUT_IMPROVEMENT


def test_capture_with_min_score_continues_until_it_is_reached(pipeline):
    score = pipeline.process(render_eye_frame()).eyes[0].quality.score
    images = repeat_image(render_eye_frame(blur=2.3), 0.5) + repeat_image(render_eye_frame(), 1)
    capture = run_capture(pipeline, images, view="eye", min_score=score - 3)
    assert capture.samples[0].frame >= 15
    assert capture.frames < len(images)


def test_capture_without_stop_early_reads_whole_source(pipeline):
    assert run_capture(pipeline, [render_eye_frame()] * 20, view="eye", stop_early=False).frames == 20


def test_capture_of_single_poor_detection_in_stream_is_no_eye(pipeline):
    gap = [render_empty_frame()] * 5
    images = [*gap, render_eye_frame(blur=5), *gap, render_eye_frame(blur=8, seed=3), *gap]
    capture = run_capture(pipeline, images, view="eye")
    assert capture.localized == 2
    assert summarize_selection(capture) == ("no_eye", {})
    assert capture.remedy == "look_at_camera"


def test_capture_after_stray_detection_accepts_subject(pipeline):
    images = [render_eye_frame(blur=4.5, seed=3), *[render_empty_frame()] * 5, render_eye_frame()]
    assert summarize_selection(run_capture(pipeline, images, view="eye")) == ("captured", {"unknown": 6})


@pytest.mark.parametrize(("blur", "expected"), [(0.8, "captured"), (5, "below_threshold")])
def test_capture_of_one_still_image_saves_it(pipeline, blur, expected):
    assert summarize_selection(run_capture(pipeline, [render_eye_frame(blur=blur)])) == (expected, {"unknown": 0})


def test_capture_only_tracks_completed_eye_while_awaiting_the_other(pipeline):
    counting_pipeline, call_counts = create_counting_pipeline(pipeline)
    run_capture(counting_pipeline, [render_eye_frame(side="right")] * 40, view="eye", eyes="both")
    assert call_counts["gate"] == 40
    assert call_counts["locator"] == 1
    assert call_counts["eyelidnet"] <= 10


def test_capture_of_frames_without_timestamps_uses_clock(pipeline, monkeypatch):
    monkeypatch.setattr(clock, "monotonic_ns", itertools.count(0, 500_000_000).__next__)
    frames = [irisedge.Frame(render_eye_frame(closure=0.25))] * 20
    assert irisedge.capture(frames, require_usable_area(pipeline, 50)).frames == 7


def test_capture_of_endless_unreadable_source_ends_at_timeout(pipeline):
    unreadable = irisedge.Unreadable("usb", "no signal")
    capture = irisedge.capture(itertools.repeat(unreadable), pipeline, irisedge.CaptureConfig(timeout_seconds=0.05))
    assert (capture.outcome, capture.unreadable) == ("no_eye", [unreadable])


def test_capture_of_endless_unreadable_source_ends_at_stop(pipeline):
    stop = threading.Event()

    def generate_errors():
        for index in itertools.count():
            if index == 2:
                stop.set()
            yield irisedge.Unreadable(f"{index}.png", "the file is empty")

    assert len(irisedge.capture(generate_errors(), pipeline, stop=stop).unreadable) == 3


def test_capture_records_preset_and_thresholds(pipeline):
    capture = run_capture(require_usable_area(pipeline, 51), [])
    assert capture.preset == "enrolment"
    assert capture.thresholds["usable_iris_area"][0] == 51


@pytest.mark.parametrize(
    ("source", "config", "error", "message"),
    [
        ([np.zeros((4, 4), np.uint8)], None, FrameError, "must yield Frame or Unreadable objects, not ndarray"),
        ("eyes/", None, FrameError, "must yield Frame or Unreadable objects, not str"),
        (
            [irisedge.Frame(np.zeros((4, 4), np.uint8), "a.png")],
            None,
            FrameError,
            "timestamp_ns must be .* not 'a.png'",
        ),
        ([irisedge.Frame(None)], None, FrameError, "2-D uint8"),
        ([], {"eyes": "both"}, ConfigError, "config must be a CaptureConfig, not dict"),
    ],
)
def test_capture_with_invalid_argument_names_it(pipeline, source, config, error, message):
    with pytest.raises(error, match=message):
        irisedge.capture(source, pipeline, config)


def test_judge_with_unknown_view_lists_the_views(pipeline):
    with pytest.raises(ConfigError, match="view is 'faces', not one of auto, eye, face"):
        irisedge.judge(pipeline, render_eye_frame(), view="faces")
