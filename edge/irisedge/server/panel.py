"""Connect the button, the LED and the buzzer to the capture worker."""

import logging
from contextlib import ExitStack

from irisedge.errors import IrisEdgeError
from irisedge.hardware import panel
from irisedge.server.jobs import BusyError, Job
from irisedge.server.listener import Attempt, WorkerListener
from irisedge.server.worker import CaptureWorker

logger = logging.getLogger(__name__)

_PATTERNS = {"captured": panel.SUCCESS, "failed": panel.FAULT}


class PanelListener(WorkerListener):
    """Holds the panel's pins until it is closed. Raises HardwareError if it cannot claim one."""

    def __init__(self, worker: CaptureWorker) -> None:
        self._worker = worker
        self._pending_pattern: panel.PulsePattern | None = None  # a pattern blocks, so `on_idle` plays it
        self._exit_stack = ExitStack()
        self._panel = self._exit_stack.enter_context(panel.Panel(worker.config.panel, self._on_button_pressed))

    def close(self) -> None:
        self._exit_stack.close()

    def on_job_started(self, job: Job) -> None:
        self._panel.show_busy()

    def on_attempt_ended(self, attempt: Attempt) -> None:
        if attempt.outcome != "refused":
            self._pending_pattern = _PATTERNS.get(attempt.outcome, panel.RETRY)

    def on_idle(self, is_ready: bool) -> None:
        if pattern := self._pending_pattern:
            self._pending_pattern = None
            self._panel.announce(pattern)
        else:
            self._panel.show_ready(is_ready)

    def _on_button_pressed(self) -> None:
        if not self._worker.is_self_service:
            logger.info("button ignored: without `records.recipients`, only the API starts captures")
            return
        try:
            self._worker.start_self_service_job("button")
        except BusyError:
            return
        except IrisEdgeError as error:
            logger.warning("button start refused: %s", error)
            self._pending_pattern = panel.FAULT
