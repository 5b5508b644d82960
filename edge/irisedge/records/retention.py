"""Which records may be deleted.

The time in a record's name may be far too early, because a Pi without a network starts with a slow clock. So a record
is deleted only when a lower bound of its age has reached the limit.
"""

import json
import os
from contextlib import suppress
from typing import Literal

import msgspec
from msgspec import Struct

from irisedge import filesystem
from irisedge.errors import RecordError
from irisedge.records.clock import ClockReading, compute_min_elapsed_seconds
from irisedge.records.discovery import parse_record_time
from irisedge.records.integrity import RecordReader
from irisedge.records.receipts import Receipt
from irisedge.records.store import Store

Decision = Literal["delete", "too_recent", "age_unknown", "not_copied"]

AGE_FILE = ".ages.json"


class _SavedAges(Struct, frozen=True):
    clock: ClockReading
    ages_seconds: dict[str, float]  # at `clock`, by record name


class RetentionPolicy:
    """Decides, at `now`, which records of `store` to delete.

    Unless both a record's clock and `now` are synchronized, a reboot makes its age unknown. AGE_FILE therefore
    carries such ages from one run to the next.

    Args:
        store: The records.
        now: The current reading of the clock.
        max_age_seconds: A younger record is kept.
        trust_clock: Whether the time in a record's name, and that of `now`, are right in any case.
        receipt: If given, a record that it does not list is kept.
    """

    def __init__(
        self, store: Store, now: ClockReading, max_age_seconds: float, trust_clock: bool, receipt: Receipt | None
    ) -> None:
        self._store = store
        self._now = now
        self._max_age_seconds = max_age_seconds
        self._trust_clock = trust_clock
        self._receipt = receipt
        self._tracked_ages: dict[str, float] = {}
        with suppress(OSError, ValueError):  # without the file, these ages start again from 0
            saved = msgspec.convert(json.loads((store.directory / AGE_FILE).read_bytes()), _SavedAges)
            elapsed_seconds = compute_min_elapsed_seconds(saved.clock, now)
            self._tracked_ages = {name: age + elapsed_seconds for name, age in saved.ages_seconds.items()}

    def decide_retention(self, name: str) -> Decision:
        """Return `delete`, or the reason to keep the record or partial record `name`."""
        nominal_age_seconds = max((self._now.time - parse_record_time(name)).total_seconds(), 0)
        age_seconds = nominal_age_seconds if self._trust_clock else self._compute_min_age_seconds(name)
        if age_seconds < self._max_age_seconds:
            return "too_recent" if nominal_age_seconds < self._max_age_seconds else "age_unknown"
        if self._receipt and not self._receipt.has_copy(self._store, name):
            return "not_copied"
        return "delete"

    def save_ages(self) -> None:
        """Write the tracked ages of the records that still exist to AGE_FILE, or delete it if there are none."""
        directory = self._store.directory
        ages_seconds = {name: age for name, age in self._tracked_ages.items() if os.path.lexists(directory / name)}
        if ages_seconds:
            content = json.dumps(msgspec.to_builtins(_SavedAges(self._now, ages_seconds))).encode()
            filesystem.write_atomically(directory / AGE_FILE, content, filesystem.PRIVATE_FILE_MODE)
        elif self._tracked_ages:
            with filesystem.translate_os_errors(directory):
                (directory / AGE_FILE).unlink(missing_ok=True)

    def _compute_min_age_seconds(self, name: str) -> float:
        age_seconds = self._tracked_ages.get(name, 0)
        clock = self._read_record_clock(name)
        if clock:
            age_seconds = max(age_seconds, compute_min_elapsed_seconds(clock, self._now))
        if not (clock and clock.synchronized and self._now.synchronized):
            self._tracked_ages[name] = age_seconds
        return age_seconds

    def _read_record_clock(self, name: str) -> ClockReading | None:
        """Return None for format 1, and for a damaged or partial record."""
        try:
            origin = RecordReader(self._store.directory / name).read_origin()
        except RecordError:
            return None
        return origin.clock if origin else None
