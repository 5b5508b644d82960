from typing import get_args

import pytest
from support.images import render_empty_frame, render_eye_frame, write_frames

import irisedge
from irisedge.acquisition.messages import load_messages
from irisedge.core.capture import Capture, Outcome
from irisedge.core.geometry import Circle
from irisedge.errors import DutyCycleExceededError, HardwareError
from irisedge.server.kiosk.diagnosis import diagnose_attempt
from irisedge.server.kiosk.history import MAX_ATTEMPT_COUNT, AttemptHistory
from irisedge.server.listener import Attempt


def run_capture(start_in_process, directory, frames, **request):
    server = start_in_process(source=write_frames(directory / "frames", frames)).wait_until_healthy()
    return server, server.wait_until_finished(server.start_capture(**request))


def test_console_shows_selected_eye_beside_its_limits_and_figures_of_all_frames(start_in_process, tmp_path):
    frames = [render_empty_frame(), render_eye_frame(), render_eye_frame(blur=5)]
    server, status = run_capture(start_in_process, tmp_path, frames, preset="verification")
    state = server.get_console_state()
    [attempt] = state["attempts"]
    assert (attempt["outcome"], attempt["trigger"], attempt["remedy"]) == ("captured", "api", None)
    metrics = {metric["name"]: metric for metric in attempt["eyes"][0]["metrics"]}
    expected_values = status["eyes"][0]["quality"]["metrics"]
    assert {name: metric["value"] for name, metric in metrics.items()} == pytest.approx(expected_values, abs=0.01)
    verification_thresholds = server.worker.pipeline.with_quality(
        irisedge.QualityConfig(preset="verification")
    ).thresholds
    assert metrics["sharpness"]["minimum"] == verification_thresholds["sharpness"][0]
    assert metrics["sharpness"]["maximum"] is None
    assert (attempt["figures"]["frame_count"], attempt["figures"]["accepted_count"]) == (3, 2)
    assert (state["totals"]["captured_count"], state["totals"]["completed_count"]) == (1, 1)


def test_screen_and_console_give_remedy_for_what_failed(start_in_process, tmp_path):
    server, status = run_capture(start_in_process, tmp_path, [render_eye_frame(iris=Circle(320, 240, 60))] * 2)
    assert status["outcome"] == "below_threshold"
    [attempt] = server.get_console_state()["attempts"]
    assert "iris radius" in attempt["cause"]
    assert "Come closer" in attempt["remedy"]
    assert server.get_screen_state()["remedy"] == "closer"


@pytest.mark.parametrize("outcome", sorted(set(get_args(Outcome)) - {"captured"}))
def test_diagnosis_has_remedy_for_each_unsuccessful_outcome(outcome):
    attempt = Attempt("api", outcome, Capture({}, outcome, remedy="closer"))
    assert diagnose_attempt(attempt, load_messages().instructions).remedy


def test_history_merges_repeated_refusals_and_is_bounded():
    history = AttemptHistory()
    for _ in range(MAX_ATTEMPT_COUNT):
        history.on_attempt_ended(Attempt("api", "no_eye", Capture({})))
    history.on_attempt_ended(Attempt("screen", "cancelled"))
    history.on_attempt_ended(Attempt("button", "refused", error=HardwareError("no camera")))
    for wait_seconds in (30, 20):
        history.on_attempt_ended(Attempt("button", "refused", error=DutyCycleExceededError(wait_seconds)))
    assert len(history.attempts) == MAX_ATTEMPT_COUNT
    assert [attempt.count for attempt in history.attempts[:3]] == [2, 1, 1]
    assert "20 s" in history.attempts[0].cause
    totals = history.compute_totals()
    assert (totals.completed_count, totals.cancelled_count, totals.refused_count) == (MAX_ATTEMPT_COUNT, 1, 3)
