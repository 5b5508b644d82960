"""Write each attempt to the attempt log."""

from concurrent.futures import ThreadPoolExecutor

from irisedge.records.attempts import AttemptLog
from irisedge.server.listener import Attempt, WorkerListener


class AttemptLogListener(WorkerListener):
    """Appends in a thread of its own, because each entry waits for the disk."""

    def __init__(self, attempt_log: AttemptLog) -> None:
        self._attempt_log = attempt_log
        self._executor = ThreadPoolExecutor(max_workers=1, thread_name_prefix="attempt-log")

    def on_attempt_ended(self, attempt: Attempt) -> None:
        self._executor.submit(self._attempt_log.append, **attempt._asdict())

    def close(self) -> None:
        """Return once every entry is written."""
        self._executor.shutdown()
