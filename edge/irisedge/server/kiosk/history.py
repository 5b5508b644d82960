"""The recent attempts and the totals that the console shows. They hold no image, reference or capture ID."""

import math
import statistics
from collections import Counter, defaultdict
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from irisedge.acquisition.messages import load_messages
from irisedge.core.capture import Capture, Instruction
from irisedge.core.frame import Frame
from irisedge.core.results import Eye, EyeSide, Result
from irisedge.server.jobs import Job
from irisedge.server.kiosk.diagnosis import diagnose_attempt, get_metric_label
from irisedge.server.listener import Attempt, AttemptOutcome, Trigger, WorkerListener
from irisedge.vision.quality.presets import Thresholds

MAX_ATTEMPT_COUNT = 50


class MetricSummary(Struct, frozen=True):
    name: str
    label: str
    value: float
    minimum: float  # JSON has null for an infinite limit
    maximum: float
    failed: bool


class EyeSummary(Struct, frozen=True):
    """The eye of a selected sample, which need not be the last one seen."""

    side: EyeSide
    score: int
    acceptable: bool
    metrics: list[MetricSummary]


class CaptureFigures(Struct, frozen=True):
    """Figures over all frames of a capture."""

    duration_seconds: float
    time_to_capture_seconds: float | None  # None unless it succeeded
    frame_count: int
    accepted_count: int
    dropped_count: int
    mean_stage_us: dict[str, float]
    instruction_frame_counts: dict[str, int]  # by the instruction's English text


class AttemptSummary(Struct, frozen=True):
    time: datetime
    trigger: Trigger
    outcome: AttemptOutcome
    cause: str
    remedy: str | None
    is_stored: bool
    eyes: list[EyeSummary]
    figures: CaptureFigures | None
    count: int = 1  # of consecutive refusals with the same trigger and remedy


class Totals(Struct, frozen=True):
    """Counts since start-up, and times over the recent attempts."""

    captured_count: int
    completed_count: int  # neither cancelled nor refused
    cancelled_count: int
    refused_count: int
    median_time_to_capture_seconds: float | None
    max_time_to_capture_seconds: float | None


class AttemptHistory(WorkerListener):
    """Retains the last MAX_ATTEMPT_COUNT attempts in `attempts`, the newest first."""

    def __init__(self) -> None:
        self.attempts: list[AttemptSummary] = []  # replaced, never mutated, because other threads read it
        self._instruction_texts = load_messages().instructions
        self._outcome_counts = Counter[AttemptOutcome]()
        self._instruction_counts = Counter[Instruction]()
        self._stage_run_counts = Counter[str]()
        self._stage_total_us = defaultdict[str, float](float)

    def on_job_started(self, job: Job) -> None:
        self._instruction_counts.clear()
        self._stage_run_counts.clear()
        self._stage_total_us.clear()

    def on_frame(self, frame: Frame, result: Result, capture: Capture) -> None:
        if capture.instruction:
            self._instruction_counts[capture.instruction] += 1
        for stage, duration_us in result.timing_us.items():
            self._stage_run_counts[stage] += 1
            self._stage_total_us[stage] += duration_us

    def on_attempt_ended(self, attempt: Attempt) -> None:
        self._outcome_counts[attempt.outcome] += 1
        summary = self._summarize_attempt(attempt)
        previous_attempts = self.attempts
        if previous_attempts and _is_repeated_refusal(summary, previous_attempts[0]):
            summary = replace(summary, count=previous_attempts[0].count + 1)
            previous_attempts = previous_attempts[1:]
        self.attempts = [summary, *previous_attempts][:MAX_ATTEMPT_COUNT]

    def compute_totals(self) -> Totals:
        counts = self._outcome_counts.copy()
        figures = [attempt.figures for attempt in self.attempts if attempt.figures]
        times = [figure.time_to_capture_seconds for figure in figures if figure.time_to_capture_seconds is not None]
        return Totals(
            captured_count=counts["captured"],
            completed_count=counts.total() - counts["cancelled"] - counts["refused"],
            cancelled_count=counts["cancelled"],
            refused_count=counts["refused"],
            median_time_to_capture_seconds=statistics.median(times) if times else None,
            max_time_to_capture_seconds=max(times, default=None),
        )

    def _summarize_attempt(self, attempt: Attempt) -> AttemptSummary:
        capture = attempt.capture
        diagnosis = diagnose_attempt(attempt, self._instruction_texts)
        return AttemptSummary(
            time=datetime.now(UTC),
            trigger=attempt.trigger,
            outcome=attempt.outcome,
            cause=diagnosis.cause,
            remedy=diagnosis.remedy,
            is_stored=attempt.record is not None,
            eyes=[_summarize_eye(sample.eye, capture.thresholds) for sample in capture.samples] if capture else [],
            figures=self._compute_figures(attempt, capture) if capture and capture.frames else None,
        )

    def _compute_figures(self, attempt: Attempt, capture: Capture) -> CaptureFigures:
        return CaptureFigures(
            duration_seconds=attempt.duration_seconds,
            time_to_capture_seconds=capture.time_to_capture_seconds if attempt.outcome == "captured" else None,
            frame_count=capture.frames,
            accepted_count=capture.accepted,
            dropped_count=capture.dropped,
            mean_stage_us={stage: self._stage_total_us[stage] / runs for stage, runs in self._stage_run_counts.items()},
            instruction_frame_counts={
                self._instruction_texts[code]: count for code, count in self._instruction_counts.most_common()
            },
        )


def _is_repeated_refusal(summary: AttemptSummary, previous: AttemptSummary) -> bool:
    if summary.outcome != "refused" or previous.outcome != "refused":
        return False
    return summary.trigger == previous.trigger and summary.remedy == previous.remedy


def _summarize_eye(eye: Eye, thresholds: Thresholds) -> EyeSummary:
    metrics = []
    for name, value in eye.quality.metrics.items():
        minimum, maximum = thresholds.get(name, (-math.inf, math.inf))
        metrics.append(MetricSummary(name, get_metric_label(name), value, minimum, maximum, name in eye.quality.failed))
    return EyeSummary(eye.side, eye.quality.score, eye.quality.acceptable, metrics)
