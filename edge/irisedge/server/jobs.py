"""Capture jobs, and the registry that retains their results."""

import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from time import monotonic
from typing import Literal

from msgspec import Struct

from irisedge.config.capture import CaptureConfig
from irisedge.config.quality import QualityConfig
from irisedge.core.capture import Capture, EyeSample, Instruction
from irisedge.core.results import EyeSide
from irisedge.errors import IrisEdgeError

MAX_RETAINED_JOBS = 16
CANCELLATION_GRACE_SECONDS = 2

FinalState = Literal["finished", "cancelled", "failed"]
JobState = Literal["running", FinalState]


class BusyError(IrisEdgeError):
    """A capture cannot start now, but a later attempt may succeed."""


class BestScore(Struct, frozen=True):
    """The quality of the best sample so far of one eye."""

    score: int
    acceptable: bool


class Progress(Struct, frozen=True):
    """What a running capture shows. Field names are public JSON keys."""

    instruction: Instruction | None = None
    best: dict[EyeSide, BestScore] = {}


@dataclass(eq=False)
class Job:
    """One requested capture. The worker thread updates it, and the event loop reads it."""

    capture_config: CaptureConfig
    quality: QualityConfig
    reference: str | None = None
    is_preview: bool = False  # runs only for its guidance and preview, and has no result
    id: str = field(default_factory=lambda: secrets.token_urlsafe(16))
    stop: threading.Event = field(default_factory=threading.Event)
    cancelled: bool = False
    state: JobState = "running"
    progress: Progress = field(default_factory=Progress)
    capture: Capture | None = None
    record: str | None = None  # the record's name in the store
    error: str | None = None
    end_time: datetime | None = None
    end_timestamp_s: float | None = None  # monotonic
    fetched_sides: set[EyeSide] = field(default_factory=set)
    is_end_reported: bool = False  # to a client, in a status
    _listeners: set[Callable[[], object]] = field(default_factory=set, init=False)

    @property
    def samples(self) -> list[EyeSample]:
        return self.capture.samples if self.capture else []

    @property
    def is_evictable(self) -> bool:
        """Whether the job has ended, and each of its acceptable samples was stored or fetched."""
        if self.state == "running":
            return False
        acceptable_sides = {sample.eye.side for sample in self.samples if sample.eye.quality.acceptable}
        return self.record is not None or acceptable_sides <= self.fetched_sides

    @property
    def has_just_ended_unreported(self) -> bool:
        """Whether the job ended so recently that its client, which has had no result, believes it to be running."""
        if self.end_timestamp_s is None or self.is_end_reported or self.fetched_sides:
            return False
        return monotonic() - self.end_timestamp_s < CANCELLATION_GRACE_SECONDS

    def update_progress(self, capture: Capture) -> None:
        """Take the instruction and the scores from the running `capture`, and notify listeners of a change."""
        eyes = [sample.eye for sample in capture.samples]
        best = {eye.side: BestScore(eye.quality.score, eye.quality.acceptable) for eye in eyes}
        progress = Progress(capture.instruction, best)
        if progress != self.progress:
            self.progress = progress
            self._notify_listeners()

    def finish(
        self, state: FinalState, *, capture: Capture | None = None, record: str | None = None, error: str | None = None
    ) -> None:
        """Set the job's result, and notify listeners."""
        self.capture = capture
        self.record = record
        self.error = error
        self.end_time = datetime.now(UTC)
        self.end_timestamp_s = monotonic()
        self.state = state  # last, so that a reader in another thread never sees a partial result
        self._notify_listeners()

    @contextmanager
    def subscribe(self, listener: Callable[[], object]) -> Iterator[None]:
        """Within the context, call `listener` from the worker thread after each change."""
        self._listeners.add(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    def _notify_listeners(self) -> None:
        for listener in self._listeners.copy():
            listener()


class JobRegistry:
    """The API's jobs by ID. A job expires `retention_seconds` after it ends."""

    def __init__(self, retention_seconds: float) -> None:
        self._retention_seconds = retention_seconds
        self._jobs: dict[str, Job] = {}

    def get_job(self, job_id: str) -> Job | None:
        self.remove_expired_jobs()
        return self._jobs.get(job_id)

    def list_jobs(self) -> list[Job]:
        """Return the jobs in the order in which they started."""
        self.remove_expired_jobs()
        return list(self._jobs.values())

    def add_job(self, job: Job) -> None:
        self._jobs[job.id] = job

    def remove_job(self, job: Job) -> None:
        self._jobs.pop(job.id, None)

    def evict_oldest_job(self) -> None:
        """If the registry is full, remove the oldest evictable job.

        Raises:
            BusyError: The registry is full, and evicting any job would lose a sample.
        """
        self.remove_expired_jobs()
        if len(self._jobs) < MAX_RETAINED_JOBS:
            return
        oldest_job = next((job for job in self._jobs.values() if job.is_evictable), None)
        if oldest_job is None:
            raise BusyError(f"{MAX_RETAINED_JOBS} results are waiting; fetch or delete them")
        self.remove_job(oldest_job)

    def remove_expired_jobs(self) -> None:
        for job in list(self._jobs.values()):
            if job.end_timestamp_s is not None and monotonic() - job.end_timestamp_s > self._retention_seconds:
                self.remove_job(job)
