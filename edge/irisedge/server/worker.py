"""The thread that owns the device: it runs one capture at a time, and probes the device in between."""

import logging
import math
import queue
import threading
from contextlib import closing
from pathlib import Path
from time import monotonic
from typing import Literal

from irisedge.acquisition.device import CaptureDevice
from irisedge.config.loader import Config
from irisedge.core.capture import Capture
from irisedge.core.frame import Frame
from irisedge.core.results import Result
from irisedge.errors import HardwareError, IrisEdgeError, StorageError
from irisedge.records.store import Store
from irisedge.server.jobs import BusyError, FinalState, Job
from irisedge.server.listener import Attempt, Trigger, WorkerListener
from irisedge.server.readiness import Readiness
from irisedge.vision.pipeline import Pipeline

logger = logging.getLogger(__name__)

SourceKind = Literal["camera", "demo", "files"]

PROBE_INTERVAL_SECONDS = 0.5
RESULT_DISPLAY_SECONDS = 6.0
_FINAL_STATES: dict[str, FinalState] = {"cancelled": "cancelled", "failed": "failed"}


class CaptureWorker:
    """Runs the jobs that other threads submit.

    Attributes:
        store: None without recipients, because the service never writes an unencrypted iris.
        is_self_service: Whether the screen and the button may start captures. Their results need a store.
        current_job: The running job, if any.
        heartbeat: Changes while the worker's thread makes progress.
        listeners: Notified in order.
    """

    def __init__(self, device: CaptureDevice, pipeline: Pipeline, config: Config, source_kind: SourceKind) -> None:
        self.device = device
        self.pipeline = pipeline
        self.config = config
        self.source_kind = source_kind
        self.store = Store.from_config(config) if config.records.recipients else None
        self.is_self_service = self.store is not None or source_kind == "demo"
        self.readiness = Readiness(device, self.store)
        self.current_job: Job | None = None
        self.heartbeat = monotonic()
        self.listeners: list[WorkerListener] = []
        self._last_end_time = -math.inf
        self._is_api_failure = False  # of the last capture
        self._queue = queue.SimpleQueue[tuple[Job, Trigger] | None]()
        self._lock = threading.RLock()  # orders the start, the cancellation and the end of `current_job`
        self._closing = threading.Event()

    @property
    def camera_fault(self) -> str | None:
        """Why the camera delivers no frames; None if it does."""
        return self.readiness.camera_fault

    @property
    def has_recent_result(self) -> bool:
        """Whether a capture has ended within RESULT_DISPLAY_SECONDS."""
        return monotonic() - self._last_end_time < RESULT_DISPLAY_SECONDS

    @property
    def is_reserved_for_api(self) -> bool:
        """Whether an API capture has just ended without success.

        The retry belongs to its caller: one from the screen or the button would store a record with no reference.
        """
        return self._is_api_failure and self.has_recent_result

    def start_job(self, job: Job, trigger: Trigger = "api") -> None:
        """Start `job`, and return at once.

        Raises:
            BusyError: A capture is running, or the service is stopping.
            HardwareError: The camera or the illuminator has a fault.
            DutyCycleExceededError: The illuminator's budget is too low.
            StorageError: The store cannot take a record.
        """
        with self._lock:
            try:
                self._check_can_start(job, trigger)
            except IrisEdgeError as error:
                if not job.is_preview:
                    self.report_refusal(trigger, error)
                raise
            self.current_job = job
            self._queue.put((job, trigger))

    def start_self_service_job(self, trigger: Trigger) -> None:
        """Start a capture with the device's settings. Raises as `start_job` does."""
        self.start_job(Job(self.device.capture_config, self.config.quality), trigger)

    def report_refusal(self, trigger: Trigger, error: IrisEdgeError) -> None:
        """Notify the listeners of a start that `error` prevented. `start_job` reports its own refusals."""
        with self._lock:
            for listener in self.listeners:
                listener.on_attempt_ended(Attempt(trigger, "refused", error=error))

    def cancel_job(self, job: Job) -> bool:
        """Cancel `job`, and return whether it was running. If so, it stores nothing, even if it is being saved."""
        with self._lock:
            if job is not self.current_job:
                return False
            job.cancelled = True
            job.stop.set()
            return True

    def close(self) -> None:
        """Make `run` return. A running capture ends as at its timeout, and is saved."""
        with self._lock:
            self._closing.set()
            if self.current_job:
                self.current_job.stop.set()
            self._queue.put(None)

    def run(self) -> None:
        """Run jobs and probes until `close` is called."""
        with closing(self.device):
            self.readiness.probe(self._closing)
            while True:
                self.heartbeat = monotonic()
                is_ready = self.readiness.is_healthy and not self.readiness.wait_seconds
                for listener in self.listeners:
                    listener.on_idle(is_ready)
                try:
                    request = self._queue.get(timeout=PROBE_INTERVAL_SECONDS)
                except queue.Empty:
                    self.readiness.probe(self._closing)
                    continue
                if request is None:
                    return
                self._run_job(*request)
                del request  # releases the images of a self-service capture

    def _check_can_start(self, job: Job, trigger: Trigger) -> None:
        if self._closing.is_set():
            raise BusyError("the service is stopping")
        if self.current_job:
            raise BusyError("a capture is already running")
        if trigger != "api" and self.is_reserved_for_api:
            raise BusyError("the last capture was started by the API, so only its caller may retry it")
        # The store comes first, because a full disk also makes the illuminator's ledger, and so the probe, fail.
        if not job.is_preview and (fault := self.readiness.check_storage()):
            raise StorageError(fault)
        if fault := self.readiness.probe_fault:
            raise HardwareError(fault)
        self.device.check_illuminator_budget(job.capture_config)

    def _run_job(self, job: Job, trigger: Trigger) -> None:
        for listener in self.listeners:
            listener.on_job_started(job)
        attempt = self._acquire_capture(job, trigger)
        for listener in self.listeners:
            listener.on_job_ended(job)
        if not (job.cancelled or job.is_preview):
            attempt = self._save_record(attempt, job.reference)
        # Under the lock, a job that `cancel_job` has found running cannot end as anything but cancelled.
        with self._lock:
            if job.cancelled:
                attempt = self._discard_capture(attempt)
            self._finish_job(job, attempt)

    def _acquire_capture(self, job: Job, trigger: Trigger) -> Attempt:
        def observe_frame(frame: Frame, result: Result, capture: Capture) -> None:
            self.heartbeat = monotonic()
            self.readiness.record_frame()
            job.update_progress(capture)
            for listener in self.listeners:
                listener.on_frame(frame, result, capture)

        start_time = monotonic()
        try:
            pipeline = self.pipeline.with_quality(job.quality)
            capture = self.device.capture(pipeline, job.capture_config, job.stop, observe_frame)
        except IrisEdgeError as error:
            if isinstance(error, HardwareError):
                self.readiness.record_camera_fault(error)
            return Attempt(trigger, "failed", error=error, duration_seconds=monotonic() - start_time)
        if capture.fault:
            self.readiness.record_camera_fault(capture.fault)
        attempt = Attempt(
            trigger, capture.outcome, capture, error=capture.fault, duration_seconds=monotonic() - start_time
        )
        return attempt._replace(outcome="failed") if capture.fault and not capture.samples else attempt

    def _save_record(self, attempt: Attempt, reference: str | None) -> Attempt:
        if not (self.store and attempt.capture):
            return attempt
        try:
            record_path = self.store.save(attempt.capture, reference)["record"]
        except IrisEdgeError as error:
            if isinstance(error, StorageError):
                self.readiness.record_save_failure(error)
            return attempt._replace(outcome="failed", error=error)  # the API's caller can still fetch the images
        return attempt._replace(record=Path(record_path).name if record_path else None)

    def _discard_capture(self, attempt: Attempt) -> Attempt:
        if self.store and attempt.record:
            try:
                self.store.delete(attempt.record)
            except IrisEdgeError as error:
                return attempt._replace(outcome="failed", capture=None, error=error)
        return attempt._replace(outcome="cancelled", capture=None, record=None)

    def _finish_job(self, job: Job, attempt: Attempt) -> None:
        error = str(attempt.error) if attempt.error else None
        if not job.is_preview:
            logger.info("capture ended: %s", error or attempt.outcome)
            for listener in self.listeners:
                listener.on_attempt_ended(attempt)
            self._is_api_failure = attempt.trigger == "api" and attempt.outcome != "captured"
            self._last_end_time = monotonic()
        self.current_job = None
        capture = None if job.is_preview else attempt.capture
        job.finish(_FINAL_STATES.get(attempt.outcome, "finished"), capture=capture, record=attempt.record, error=error)
