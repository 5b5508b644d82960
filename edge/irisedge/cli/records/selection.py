"""The records that a DIR argument selects, and the options that open them."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Never, TypeVar

import click
from tqdm import tqdm

from irisedge.cli.output import escape_control_characters, print_error
from irisedge.errors import RecordError
from irisedge.records.discovery import Listing, is_record, scan_directory
from irisedge.records.parallel import submit_in_order
from irisedge.records.store import Store

ResultT = TypeVar("ResultT")

_LOG_PROGRESS_INTERVAL_SECONDS = 30

tqdm.set_lock(threading.RLock())  # its default also creates a process-shared semaphore, which SIGTERM leaks

directory_argument = click.argument("directory", metavar="DIR", type=click.Path(path_type=Path))
identity_option = click.option(
    "--identity", type=click.Path(path_type=Path), metavar="FILE", help="The age key that decrypts records."
)
trust_option = click.option(
    "--trust",
    "trusted_keys",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="KEYS",
    help="Accept only records signed by a device key in this PEM file, or directory of them. Repeatable.",
)


class RecordSelection:
    """The records under `directory`, or the one record that it is. It counts the errors that it prints."""

    def __init__(self, directory: Path, identity: Path | None = None, trusted_keys: Sequence[Path] = ()) -> None:
        self._directory = directory
        real_path = Path(os.path.realpath(directory))
        store_directory = real_path.parent if is_record(real_path) else directory
        self.store = Store(store_directory, identity=identity, trusted_keys=trusted_keys or None)
        listing = Listing([real_path.name], [], []) if is_record(real_path) else scan_directory(self.store.directory)
        self.names = listing.names
        self.partial_names = listing.partial_names
        self.error_count = 0
        for error in listing.errors:
            self.report_error(str(error))

    @property
    def exit_status(self) -> int:
        return 1 if self.error_count else 0

    def report_error(self, message: str) -> None:
        self.error_count += 1
        with _hide_progress_bar():
            print_error(message)

    def warn_if_empty(self) -> None:
        if not self.names:
            click.echo(f"{escape_control_characters(str(self._directory))} holds no records", err=True)

    def require_records(self) -> None:
        """Raise RecordError if there is no record, as on a drive that is not mounted."""
        if not self.names:
            raise RecordError(f"{self._directory} holds no records")

    def map_records(self, process: Callable[[str], ResultT], description: str) -> Iterator[tuple[str, ResultT]]:
        """Yield each name with `process(name)`, computed on all cores. A RecordError is reported and skipped."""
        with create_progress_bar(description, len(self.names), "records") as progress_bar:
            for name, future in submit_in_order(process, self.names):
                try:
                    yield name, future.result()
                except RecordError as error:
                    self.report_error(f"{name}: {error}")
                progress_bar.update()


def create_progress_bar(description: str, total: int, unit: str) -> "tqdm[Never]":
    """Return a bar on standard error. In a log file it appears only in a long run, and is redrawn rarely."""
    delay_seconds = 0 if sys.stderr.isatty() else _LOG_PROGRESS_INTERVAL_SECONDS
    return tqdm(
        desc=description,
        total=total,
        unit=f" {unit}",
        unit_scale=total >= 10**5,
        leave=False,
        delay=delay_seconds,
        mininterval=max(delay_seconds, 0.2),
        miniters=1,
    )


def print_line(line: str) -> None:
    """Print `line` on standard output without garbling a progress bar."""
    with _hide_progress_bar():
        click.echo(line)


def _hide_progress_bar() -> AbstractContextManager[None]:
    """tqdm redraws the bar afterward, which would fill a log file."""
    return tqdm.external_write_mode() if sys.stderr.isatty() else nullcontext()
