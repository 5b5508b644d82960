"""Readings from the operating system and the Pi's firmware. Each is None where it is unavailable."""

import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import NamedTuple

CPU_TEMPERATURE_PATH = Path("/sys/class/thermal/thermal_zone0/temp")
SWAPS_PATH = Path("/proc/swaps")
CGROUP_CONTROLLERS_PATH = Path("/sys/fs/cgroup/cgroup.controllers")
VCGENCMD_TIMEOUT_SECONDS = 1.0
TIMEDATECTL_TIMEOUT_SECONDS = 5.0
RETRY_DELAY_SECONDS = 30.0  # after a timeout

# Bits of `read_throttling_flags`.
UNDER_VOLTAGE_NOW = 1 << 0
UNDER_VOLTAGE_SINCE_BOOT = 1 << 16


class FreeSpace(NamedTuple):
    directory: Path  # that was measured
    free_bytes: int


class TimedOutCommand(NamedTuple):
    process: subprocess.Popen[str]
    retry_time: float


_timed_out_commands: dict[str, TimedOutCommand] = {}  # by program name


def read_cpu_temperature() -> float | None:
    """Return the CPU's temperature in degrees Celsius."""
    try:
        return int(CPU_TEMPERATURE_PATH.read_text()) / 1000
    except (OSError, ValueError):
        return None


def read_throttling_flags() -> int | None:
    """Return the firmware's flags for under-voltage and throttling, now and since boot."""
    output = _read_command_output(["vcgencmd", "get_throttled"], VCGENCMD_TIMEOUT_SECONDS)
    match = re.fullmatch(r"throttled=(0x[0-9a-fA-F]+)", output)
    return int(match[1], 16) if match else None


def is_clock_synchronized() -> bool | None:
    """Return whether the wall clock is synchronized with a time server."""
    command = ["timedatectl", "show", "--property=NTPSynchronized", "--value"]
    output = _read_command_output(command, TIMEDATECTL_TIMEOUT_SECONDS)
    return output == "yes" if output in ("yes", "no") else None


def has_swap() -> bool | None:
    """Return whether any swap space is active."""
    try:
        _header, *entries = SWAPS_PATH.read_text().splitlines()
    except (OSError, ValueError):
        return None
    return bool(entries)


def has_memory_controller() -> bool:
    """Return whether the memory cgroup controller is enabled, without which systemd ignores `MemorySwapMax`."""
    return CGROUP_CONTROLLERS_PATH.exists() and "memory" in CGROUP_CONTROLLERS_PATH.read_text().split()


def read_free_space(directory: Path) -> FreeSpace:
    """Return the free space in `directory`, or in its nearest existing ancestor."""
    directory = directory.absolute()
    existing_directory = next(path for path in (directory, *directory.parents) if os.access(path, os.F_OK))
    return FreeSpace(existing_directory, shutil.disk_usage(existing_directory).free)


def _read_command_output(command: list[str], timeout_s: float) -> str:
    """Return the standard output of `command`; empty if it is missing, times out, or has timed out recently.

    A process that is blocked in the firmware ignores SIGKILL, so it is not awaited, and no other starts while it lives.
    """
    earlier = _timed_out_commands.get(command[0])
    if earlier and (earlier.process.poll() is None or monotonic() < earlier.retry_time):
        return ""
    try:
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, errors="replace", start_new_session=True
        )
    except OSError:
        return ""
    try:
        output, _ = process.communicate(timeout=timeout_s)
    except subprocess.TimeoutExpired:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        _timed_out_commands[command[0]] = TimedOutCommand(process, monotonic() + RETRY_DELAY_SECONDS)
        return ""
    return output.strip()
