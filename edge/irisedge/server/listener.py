"""The events of the capture worker."""

from typing import Literal, NamedTuple

from irisedge.core.capture import Capture, Outcome
from irisedge.core.frame import Frame
from irisedge.core.results import Result
from irisedge.errors import IrisEdgeError
from irisedge.server.jobs import Job

Trigger = Literal["api", "screen", "button"]
AttemptOutcome = Literal[Outcome, "cancelled", "failed", "refused"]


class Attempt(NamedTuple):
    """A capture that has ended, or a refused start. It omits the job's ID and reference."""

    trigger: Trigger
    outcome: AttemptOutcome
    capture: Capture | None = None
    record: str | None = None  # the record's name in the store
    error: IrisEdgeError | None = None
    duration_seconds: float = 0.0


class WorkerListener:
    """Subclasses override the events that they need. Only `on_idle` may block."""

    def on_job_started(self, job: Job) -> None:
        """Called before the first frame of `job`."""

    def on_frame(self, frame: Frame, result: Result, capture: Capture) -> None:
        """Called for each frame. The capture loop may reuse the buffers of `frame` afterwards."""

    def on_job_ended(self, job: Job) -> None:
        """Called after the last frame of `job`."""

    def on_attempt_ended(self, attempt: Attempt) -> None:
        """Called before clients see the result or the refusal, from any thread but never concurrently.

        A preview job is not an attempt.
        """

    def on_idle(self, is_ready: bool) -> None:
        """Called after each job and each probe of the camera, with whether a capture could start."""
