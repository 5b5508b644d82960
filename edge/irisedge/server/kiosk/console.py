"""The state that the operator's console shows."""

import math
import threading
from collections.abc import Callable
from time import monotonic
from typing import Literal

from msgspec import Struct

from irisedge.diagnostics import health_checks
from irisedge.diagnostics.health_checks import CheckResult
from irisedge.hardware.duty_cycle import IlluminatorBudget
from irisedge.server.kiosk.history import AttemptHistory, AttemptSummary, Totals
from irisedge.server.worker import CaptureWorker

Activity = Literal["starting", "ready", "capturing", "resting", "out_of_service"]

CHECK_INTERVAL_SECONDS = 5.0
CHECK_TIMEOUT_SECONDS = 3.0


class HealthCheck(Struct, frozen=True):
    status: str
    detail: str


class ConsoleState(Struct, frozen=True):
    """The body of `/api/operator`."""

    activity: Activity
    health: dict[str, HealthCheck]
    illuminator_budget: IlluminatorBudget | None
    totals: Totals
    attempts: list[AttemptSummary]


class BackgroundCheck:
    """Runs a check that may hang in a daemon thread, at most one at a time, so that no reader waits for it."""

    def __init__(self, check: Callable[[], CheckResult]) -> None:
        self._check = check
        self._result = CheckResult("unknown", "checking")
        self._thread: threading.Thread | None = None
        self._start_time = -math.inf

    def get_result(self) -> CheckResult:
        """Return the latest result, and start the next check if it is due."""
        elapsed_seconds = monotonic() - self._start_time
        if self._thread and self._thread.is_alive():
            if elapsed_seconds > CHECK_TIMEOUT_SECONDS:
                self._result = CheckResult("unknown", "the check does not respond")
        elif elapsed_seconds > CHECK_INTERVAL_SECONDS:
            self._start_time = monotonic()
            self._thread = threading.Thread(target=self._run_check, daemon=True)
            self._thread.start()
        return self._result

    def _run_check(self) -> None:
        self._result = self._check()


class Console:
    def __init__(self, worker: CaptureWorker, history: AttemptHistory) -> None:
        self._worker = worker
        self._history = history
        self._temperature_check = BackgroundCheck(health_checks.check_temperature)
        self._power_check = BackgroundCheck(health_checks.check_power)

    def get_state(self) -> ConsoleState:
        checks = {
            "camera": self._check_camera(),
            "storage": self._check_storage(),
            "temperature": self._temperature_check.get_result(),
            "power": self._power_check.get_result(),
        }
        return ConsoleState(
            activity=self._get_activity(),
            health={name: HealthCheck(check.status, check.detail) for name, check in checks.items()},
            illuminator_budget=self._worker.device.get_illuminator_budget(),
            totals=self._history.compute_totals(),
            attempts=self._history.attempts,
        )

    def _get_activity(self) -> Activity:
        readiness = self._worker.readiness
        if readiness.is_starting:
            return "starting"
        if not readiness.is_healthy:
            return "out_of_service"
        if self._worker.current_job:
            return "capturing"
        return "resting" if readiness.wait_seconds else "ready"

    def _check_camera(self) -> CheckResult:
        if fault := self._worker.camera_fault:
            return CheckResult("unknown" if self._worker.readiness.is_starting else "fault", fault)
        if self._worker.source_kind != "camera":
            return CheckResult("ok", f"frames come from the {self._worker.source_kind}")
        return CheckResult("ok", "frames are arriving")

    def _check_storage(self) -> CheckResult:
        if fault := self._worker.readiness.storage_fault:
            return CheckResult("fault", fault)
        if self._worker.store is None:
            return CheckResult("ok", "nothing is stored; results go to the API's caller")
        return health_checks.check_disk(self._worker.store.directory)
