"""Prometheus metrics."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, Summary

from irisedge.core.capture import Capture
from irisedge.core.frame import Frame
from irisedge.core.results import Result
from irisedge.diagnostics.system_info import read_free_space
from irisedge.errors import DutyCycleExceededError, HardwareError, StorageError
from irisedge.server.jobs import BusyError
from irisedge.server.listener import Attempt, WorkerListener
from irisedge.server.worker import CaptureWorker

_TIME_TO_CAPTURE_BUCKETS = (0.5, 1, 2, 3, 5, 8, 12, 20, 30, 60)
# The API's error codes.
_REFUSAL_REASONS = {
    BusyError: "busy",
    DutyCycleExceededError: "resting",
    HardwareError: "camera_down",
    StorageError: "cannot_save",
}


class Metrics(WorkerListener):
    """Counts the events of `worker` in `registry`."""

    def __init__(self, worker: CaptureWorker) -> None:
        registry = CollectorRegistry()
        self.registry = registry
        ProcessCollector(registry=registry)
        _register_gauges(worker, registry)
        self._captures = Counter("irisedge_captures", "Captures by outcome", ["outcome"], registry=registry)
        self._refusals = Counter("irisedge_refused_starts", "Refused starts by reason", ["reason"], registry=registry)
        self._frames = Counter("irisedge_frames", "Frames by gate result", ["gate"], registry=registry)
        self._dropped_frames = Counter("irisedge_dropped_frames", "Frames that the loop missed", registry=registry)
        self._stage_seconds = Summary("irisedge_stage_seconds", "Time in each stage", ["stage"], registry=registry)
        self._time_to_capture = Histogram(
            "irisedge_time_to_capture_seconds",
            "Time from the first eye in view to the end of a successful capture",
            buckets=_TIME_TO_CAPTURE_BUCKETS,
            registry=registry,
        )
        for reason in _REFUSAL_REASONS.values():
            self._refusals.labels(reason)  # exported as 0, so that the first refusal shows as an increase

    def on_frame(self, frame: Frame, result: Result, capture: Capture) -> None:
        self._frames.labels("accepted" if result.gate.accepted else "rejected").inc()
        if frame.metadata:
            self._dropped_frames.inc(frame.metadata.dropped)
        for stage, duration_us in result.timing_us.items():
            self._stage_seconds.labels(stage).observe(duration_us / 1e6)

    def on_attempt_ended(self, attempt: Attempt) -> None:
        if attempt.outcome == "refused":
            for error_type, reason in _REFUSAL_REASONS.items():
                if isinstance(attempt.error, error_type):
                    self._refusals.labels(reason).inc()
            return
        self._captures.labels(attempt.outcome).inc()
        if attempt.outcome == "captured" and attempt.capture and attempt.capture.time_to_capture_seconds is not None:
            self._time_to_capture.observe(attempt.capture.time_to_capture_seconds)


def _register_gauges(worker: CaptureWorker, registry: CollectorRegistry) -> None:
    def read_remaining_budget() -> float:
        budget = worker.device.get_illuminator_budget()
        return budget.remaining_seconds if budget else 0

    camera_up = Gauge("irisedge_camera_up", "Whether frames arrive", registry=registry)
    camera_up.set_function(lambda: worker.camera_fault is None)
    healthy = Gauge("irisedge_healthy", "Whether camera, illuminator and store work", registry=registry)
    healthy.set_function(lambda: worker.readiness.is_healthy)
    if store := worker.store:
        free_bytes = Gauge("irisedge_store_free_bytes", "Free space on the store's file system", registry=registry)
        free_bytes.set_function(lambda: read_free_space(store.directory).free_bytes)
    if worker.device.get_illuminator_budget():
        budget = Gauge("irisedge_illuminator_budget_seconds", "On-time that is left", registry=registry)
        budget.set_function(read_remaining_budget)
        wait = Gauge("irisedge_illuminator_wait_seconds", "Time until a capture is admitted", registry=registry)
        wait.set_function(lambda: worker.readiness.wait_seconds)
