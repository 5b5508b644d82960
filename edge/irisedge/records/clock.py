"""Clock readings that bound an elapsed time, even on a device whose calendar clock is wrong."""

import ctypes
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

_BOOT_ID_PATH = Path("/proc/sys/kernel/random/boot_id")
_TIMEX_BUFFER_BYTES = 512  # more than `struct timex` has on any architecture
_TIME_ERROR = 5  # the clock state of adjtimex(2) for "not synchronized"


class ClockReading(Struct, frozen=True):
    time: Annotated[datetime, Meta(tz=True)]
    synchronized: bool  # whether a time server had set `time`
    boot_id: str
    uptime_seconds: float


def read_clock() -> ClockReading:
    # The state is read first: a clock that is set in between then counts as not synchronized.
    synchronized = is_clock_synchronized()
    return ClockReading(
        time=datetime.now(UTC),
        synchronized=synchronized,
        boot_id=_BOOT_ID_PATH.read_text().strip(),
        uptime_seconds=time.clock_gettime(time.CLOCK_BOOTTIME),
    )


def is_clock_synchronized() -> bool:
    """Return whether the kernel reports that a time daemon disciplines the calendar clock."""
    clock_state: int = ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(_TIMEX_BUFFER_BYTES))  # mode 0 only reads
    return 0 <= clock_state < _TIME_ERROR


def compute_min_elapsed_seconds(start: ClockReading, end: ClockReading) -> float:
    """Return the time that is known to have passed from `start` to `end`, which is 0 if nothing is known."""
    if start.boot_id == end.boot_id:
        return max(end.uptime_seconds - start.uptime_seconds, 0)
    if start.synchronized and end.synchronized:
        return max((end.time - start.time).total_seconds(), 0)
    return 0
