"""Time a command or a function, and print the result."""

import math
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

IRISEDGE = Path(sys.executable).with_name("irisedge")


class DurationRecorder:
    """Collects the durations of repeated operations, by title."""

    def __init__(self) -> None:
        self._durations_s: defaultdict[str, list[float]] = defaultdict(list)

    @contextmanager
    def measure(self, title: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._durations_s[title].append(time.perf_counter() - start)

    def print_medians(self) -> None:
        for title, durations_s in self._durations_s.items():
            print_row(title, f"{1000 * statistics.median(durations_s):8.1f} ms, the median of {len(durations_s)}")


def time_command(title: str, *arguments: str | Path) -> None:
    """Print the wall-clock time of `irisedge` with `arguments`, and the peak memory of its largest process.

    GNU time starts the command, because a child of this process would inherit its peak memory.
    """
    command: list[str | Path] = ["/usr/bin/time", "-f", "%e %M", IRISEDGE, *arguments]
    process = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if process.returncode:
        raise click.ClickException(f"{title} exited with {process.returncode}: {process.stderr}")
    duration_s, peak_kib = map(float, process.stderr.split()[-2:])
    print_row(title, f"{duration_s:8.2f} s {format_memory(peak_kib)}")


def print_row(title: str, text: str) -> None:
    click.echo(f"{title:56}{text}")


def format_memory(kib: float) -> str:
    return f"{kib * 1024 / 1e6:8.0f} MB"


def scale_count(count: int, scale: float) -> int:
    """Return `count` times `scale`, and at least 1."""
    return math.ceil(count * scale)
