"""The device as the API presents it: its state, and the jobs that requests become."""

from importlib.metadata import version

from irisedge.acquisition.camera_device import LIVE_TIMEOUT_SECONDS
from irisedge.config.loader import apply_overrides
from irisedge.config.quality import QualityConfig
from irisedge.errors import DutyCycleExceededError
from irisedge.server.api.schemas import CaptureRequest, DeviceState, DeviceStatus
from irisedge.server.jobs import Job
from irisedge.server.worker import CaptureWorker
from irisedge.vision.quality.presets import resolve_thresholds

SOFTWARE_VERSION = version("irisedge")
MIN_PREVIEW_SECONDS = 5


def describe_device(worker: CaptureWorker, device_id: str) -> DeviceStatus:
    state, message = _get_state(worker)
    return DeviceStatus(id=device_id, version=SOFTWARE_VERSION, source=worker.source_kind, state=state, message=message)


def create_job(worker: CaptureWorker, request: CaptureRequest) -> Job:
    """Return a job with the device's settings, overridden by those of `request`.

    Raises:
        ConfigError: The settings contradict each other.
        DutyCycleExceededError: A preview would leave too little of the illuminator's budget for a capture.
    """
    capture_config = apply_overrides(
        worker.device.capture_config,
        eyes=request.eyes,
        side=request.side,
        missing_eye=request.missing_eye,
        timeout_seconds=request.timeout,
        min_score=request.min_score,
    )
    if request.preview:
        timeout_seconds = _limit_preview_duration(worker, capture_config.timeout_seconds or LIVE_TIMEOUT_SECONDS)
        capture_config = apply_overrides(capture_config, timeout_seconds=timeout_seconds, stop_early=False)
    return Job(capture_config, _create_quality_config(worker, request), request.reference, is_preview=request.preview)


def _get_state(worker: CaptureWorker) -> tuple[DeviceState, str | None]:
    readiness = worker.readiness
    if fault := readiness.camera_fault:
        return "camera_down", fault
    if fault := readiness.storage_fault:
        return "cannot_save", fault
    if job := worker.current_job:
        return "previewing" if job.is_preview else "busy", None
    if wait_seconds := readiness.wait_seconds:
        return "resting", str(DutyCycleExceededError(wait_seconds))
    return "ready", None


def _create_quality_config(worker: CaptureWorker, request: CaptureRequest) -> QualityConfig:
    quality_config = apply_overrides(worker.config.quality, preset=request.preset)
    if request.min_iris_radius is None:
        return quality_config
    configured_radius, _ = resolve_thresholds(quality_config)["iris_radius"]
    return apply_overrides(quality_config, min_iris_radius=max(configured_radius, request.min_iris_radius))


def _limit_preview_duration(worker: CaptureWorker, timeout_seconds: float) -> float:
    """Return as much of `timeout_seconds` as leaves the illuminator's budget for one capture."""
    budget = worker.device.get_illuminator_budget()
    if budget is None:
        return timeout_seconds
    reserved_seconds = min(LIVE_TIMEOUT_SECONDS, budget.total_seconds / 2)
    available_seconds = budget.remaining_seconds - reserved_seconds
    if available_seconds < min(timeout_seconds, MIN_PREVIEW_SECONDS):
        raise DutyCycleExceededError(max(budget.wait_seconds, MIN_PREVIEW_SECONDS))
    return min(timeout_seconds, available_seconds)
