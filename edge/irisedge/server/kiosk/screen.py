"""Select the screen that the subject's page shows."""

import secrets

import msgspec

from irisedge.config.capture import CaptureConfig, Side
from irisedge.core.capture import Instruction
from irisedge.server.jobs import Progress
from irisedge.server.listener import Attempt, AttemptOutcome, WorkerListener
from irisedge.server.worker import CaptureWorker

_SIDES: tuple[Side, ...] = ("left", "right")


class ScreenState(msgspec.Struct, frozen=True, omit_defaults=True):
    """The body of `/api/screen`."""

    screen: str  # "capturing", or a key of `screens` in words.json
    can_start: bool
    messages_version: str = ""  # when it changes, the page fetches /words.json again
    requested_sides: tuple[Side, ...] = ()
    progress: Progress | None = None
    remedy: Instruction | None = None
    awaits_caller: bool = False  # whether only the API's caller may retry
    wait_seconds: int = 0


class ScreenController(WorkerListener):
    def __init__(self, worker: CaptureWorker) -> None:
        self._worker = worker
        self._messages_version = secrets.token_hex(4)  # messages are loaded once in each process
        self._last_outcome: AttemptOutcome = "cancelled"
        self._last_remedy: Instruction | None = None

    def on_attempt_ended(self, attempt: Attempt) -> None:
        if attempt.outcome == "refused":  # its cause has a screen for as long as it lasts
            return
        has_remedy = attempt.outcome in ("partial", "below_threshold")
        self._last_outcome = attempt.outcome
        self._last_remedy = attempt.capture.remedy if attempt.capture and has_remedy else None

    def get_state(self) -> ScreenState:
        return msgspec.structs.replace(self._select_screen(), messages_version=self._messages_version)

    def _select_screen(self) -> ScreenState:
        job = self._worker.current_job
        if job and not self._worker.camera_fault:
            sides = _list_requested_sides(job.capture_config)
            return ScreenState("capturing", can_start=False, requested_sides=sides, progress=job.progress)
        idle_state = self._select_idle_screen()
        if job or not self._worker.has_recent_result:
            return idle_state
        awaits_caller = self._worker.is_reserved_for_api
        can_start = idle_state.can_start and self._last_outcome != "captured" and not awaits_caller
        return ScreenState(self._last_outcome, can_start, remedy=self._last_remedy, awaits_caller=awaits_caller)

    def _select_idle_screen(self) -> ScreenState:
        readiness = self._worker.readiness
        if readiness.is_starting:
            return ScreenState("starting", can_start=False)
        if readiness.storage_fault:
            return ScreenState("out_of_service", can_start=False)
        if readiness.camera_fault:
            return ScreenState("camera_down", can_start=False)
        if wait_seconds := readiness.wait_seconds:
            return ScreenState("resting", can_start=False, wait_seconds=wait_seconds)
        if self._worker.is_self_service:
            return ScreenState("ready", can_start=True)
        return ScreenState("waiting", can_start=False)


def _list_requested_sides(config: CaptureConfig) -> tuple[Side, ...]:
    return tuple(side for side in _SIDES if config.eyes in ("both", side) and side != config.missing_eye)
