"""The illuminator's duty-cycle limit, enforced through a ledger file that outlives the process."""

import os
import shutil
from bisect import bisect_left
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import NamedTuple

import msgspec

from irisedge import filesystem
from irisedge.config.hardware import DUTY_CYCLE_WINDOW_SECONDS
from irisedge.errors import DutyCycleExceededError, HardwareError, StorageError

_BOOT_ID_PATH = Path("/proc/sys/kernel/random/boot_id")
_MIN_GAP_SECONDS = 1.0  # spans that are closer are merged, which bounds the ledger's size
_STEPS_PER_SECOND = 10  # the resolution of the remaining budget
_MIN_FREE_BYTES = 65_536


class Span(NamedTuple):
    """An interval of on-time, in seconds since boot: a Pi's wall clock can jump."""

    start: float
    end: float


class Ledger(msgspec.Struct, frozen=True):
    """The ledger file's schema."""

    boot_id: str = msgspec.field(name="boot")
    spans: list[Span]


class IlluminatorBudget(msgspec.Struct, frozen=True):
    total_seconds: float  # of on-time in any window of DUTY_CYCLE_WINDOW_SECONDS
    remaining_seconds: float  # the longest on-time that could start now
    wait_seconds: int  # until the on-time in question fits; 0 if it fits now


class DutyCycleLimiter:
    """Limits on-time to `duty_cycle` of any window. The claim on the illuminator's pin serializes writers.

    The pulses of one session are recorded as one span of their total length, at the session's end. No later window
    contains less of that span than of the pulses, so the limit holds without a write for each pulse.
    """

    def __init__(self, ledger_path: Path, duty_cycle: float) -> None:
        self._ledger_path = ledger_path
        self._budget_s = duty_cycle * DUTY_CYCLE_WINDOW_SECONDS

    def get_budget(self, on_time_s: float) -> IlluminatorBudget:
        """Return the current budget, with the time to wait until `on_time_s` fits in it."""
        spans = self._read_spans()
        now = monotonic()

        def is_allowed(delay_s: float, duration_s: float) -> bool:
            return compute_on_time(spans, now + delay_s + duration_s) + duration_s <= self._budget_s

        delays = range(2 * DUTY_CYCLE_WINDOW_SECONDS)
        wait_seconds = bisect_left(delays, True, key=lambda delay_s: is_allowed(delay_s, on_time_s))
        steps = range(1, int(self._budget_s * _STEPS_PER_SECOND) + 1)
        step_count = bisect_left(steps, True, key=lambda step: not is_allowed(0, step / _STEPS_PER_SECOND))
        return IlluminatorBudget(self._budget_s, step_count / _STEPS_PER_SECOND, wait_seconds)

    def reserve_time(self, duration_s: float, min_on_time_s: float) -> float:
        """Record on-time for the next `duration_s` in advance, so that a crash cannot leave it uncounted.

        Returns:
            The reserved seconds: as much of `duration_s` as the budget allows.

        Raises:
            DutyCycleExceededError: That is less than `min_on_time_s`.
            StorageError: The ledger cannot be written.
        """
        budget = self.get_budget(min_on_time_s)
        if budget.wait_seconds:
            raise DutyCycleExceededError(budget.wait_seconds)
        on_time_s = max(min(duration_s, budget.remaining_seconds), min_on_time_s)
        now = monotonic()
        spans = [span for span in self._read_spans() if span.end > now - DUTY_CYCLE_WINDOW_SECONDS]
        self._write_spans([*spans, Span(now + (duration_s - on_time_s), now + duration_s)])
        return on_time_s

    def release_unused_time(self, on_time_s: float) -> None:
        """Replace the last reservation with the `on_time_s` that was used."""
        spans = self._read_spans()[:-1]
        now = monotonic()
        start = now - on_time_s
        if spans and 0 <= start - spans[-1].end < _MIN_GAP_SECONDS:
            start = spans.pop().start
        self._write_spans([*spans, Span(start, now)])

    def check_writable(self) -> None:
        """Raise HardwareError if the ledger's disk is read-only or full. Writes nothing, so it can run often."""
        directory = next(path for path in self._ledger_path.absolute().parents if os.access(path, os.F_OK))
        if not directory.is_dir():
            raise HardwareError(f"cannot write the illuminator's ledger: {directory} is not a directory")
        if not os.access(directory, os.W_OK) or shutil.disk_usage(directory).free < _MIN_FREE_BYTES:
            raise HardwareError(f"cannot write the illuminator's ledger: {directory} is read-only or full")

    def _read_spans(self) -> list[Span]:
        try:
            ledger = msgspec.json.decode(self._ledger_path.read_bytes(), type=Ledger)
        except FileNotFoundError:
            return []
        except (OSError, ValueError):  # an unknown history counts as an exhausted budget
            now = monotonic()
            spans = [Span(now - self._budget_s, now)]
            with suppress(StorageError):  # `check_writable` reports it
                self._write_spans(spans)
            return spans
        if ledger.boot_id == _BOOT_ID_PATH.read_text():
            return ledger.spans
        # The time without power is unknown, so assume that the last span ended at this boot.
        offset = max((span.end for span in ledger.spans), default=0)
        return [Span(span.start - offset, span.end - offset) for span in ledger.spans]

    def _write_spans(self, spans: list[Span]) -> None:
        filesystem.ensure_writable_directory(self._ledger_path.parent)
        content = msgspec.json.encode(Ledger(_BOOT_ID_PATH.read_text(), spans))
        filesystem.write_atomically(self._ledger_path, content, 0o644)


def compute_on_time(spans: list[Span], window_end: float) -> float:
    """Return the seconds of `spans` that count toward the window that ends at `window_end`."""
    window_start = window_end - DUTY_CYCLE_WINDOW_SECONDS
    return sum(max(span.end - max(span.start, window_start), 0) for span in spans)
