"""The log of every attempt to capture. It has no image, geometry, reference or error text."""

import logging
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Self

import msgspec
from msgspec import Struct

from irisedge import filesystem
from irisedge.config.loader import Config
from irisedge.core.capture import Capture, Outcome
from irisedge.errors import StorageError
from irisedge.records.signing import load_device_key

logger = logging.getLogger(__name__)

Trigger = Literal["command", "api", "screen", "button"]
AttemptOutcome = Outcome | Literal["cancelled", "failed", "refused"]


class Attempt(Struct, frozen=True, kw_only=True):
    """One line of the log."""

    time: str  # of its end
    device: str | None
    trigger: Trigger
    outcome: AttemptOutcome
    duration_seconds: float
    frames: int
    accepted: int
    failed_metrics: list[str]  # of the best eyes
    record: str | None
    error: str | None  # the exception's class, since a message may quote a caller's text


class AttemptLog:
    """Appends one line of JSON for each attempt. The file is opened each time, so it may be rotated or deleted."""

    def __init__(self, path: Path, config: Config) -> None:
        self.path = path
        self._config = config

    @classmethod
    def from_config(cls, config: Config) -> Self:
        path = Path(config.records.attempt_log or Path(config.kiosk.credentials, "attempts.jsonl"))
        return cls(path.expanduser(), config)

    def append(
        self,
        *,
        trigger: Trigger,
        outcome: AttemptOutcome,
        capture: Capture | None = None,
        record: str | os.PathLike[str] | None = None,
        error: BaseException | None = None,
        duration_seconds: float = 0,
    ) -> None:
        """Log one attempt. A failure to write is logged as a warning, so that it never costs a capture.

        Args:
            trigger: What started the attempt.
            outcome: The capture's outcome; or `refused` if it did not start, `cancelled`, or `failed`.
            capture: The result, if there is one.
            record: The name or the path of the record that was saved.
            error: The exception that refused or ended the attempt; by default, the capture's fault.
            duration_seconds: From the start to the end.
        """
        samples = capture.samples if capture else []
        error = error or (capture.fault if capture else None)
        attempt = Attempt(
            time=datetime.now(UTC).isoformat(timespec="milliseconds"),
            device=self._load_device_id(),
            trigger=trigger,
            outcome=outcome,
            duration_seconds=round(duration_seconds, 3),
            frames=capture.frames if capture else 0,
            accepted=capture.accepted if capture else 0,
            failed_metrics=sorted({metric for sample in samples for metric in sample.eye.quality.failed}),
            record=Path(record).name if record else None,
            error=type(error).__name__ if error else None,
        )
        try:
            filesystem.ensure_writable_directory(self.path.parent)
            with filesystem.translate_os_errors(self.path):
                filesystem.append_line(self.path, msgspec.json.encode(attempt))
        except StorageError as storage_error:
            logger.warning("the attempt is not logged: %s", storage_error)

    def _load_device_id(self) -> str | None:
        try:
            return load_device_key(self._config).device_id
        except StorageError:
            return None
