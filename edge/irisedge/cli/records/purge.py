"""`irisedge records purge`."""

import sys
from pathlib import Path

import click

from irisedge.cli.options import FiniteFloatRange
from irisedge.cli.output import escape_control_characters
from irisedge.cli.records.selection import RecordSelection, directory_argument
from irisedge.errors import RecordError
from irisedge.records.clock import read_clock
from irisedge.records.discovery import get_base_name
from irisedge.records.receipts import Receipt
from irisedge.records.retention import RetentionPolicy

_SECONDS_PER_DAY = 86_400
# The reasons for keeping a record that a user may not expect.
_NOTICES = {
    "subdirectory": "in subdirectories; --recursive includes them",
    "age_unknown": "dated earlier by a clock that was not known to be right; their age is counted from now on,"
    " or use --trust-clock",
    "not_copied": "that the receipt does not list as sound",
}


@click.command("purge")
@directory_argument
@click.option(
    "--older-than",
    "age_days",
    type=FiniteFloatRange(0, 36_500),
    metavar="DAYS",
    help="Delete only what is known to be this old.",
)
@click.option(
    "--receipt",
    "receipt_path",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Delete only what an archive has, by its `records verify --json`.",
)
@click.option("--trust-clock", is_flag=True, help="Go by the records' times, as with a battery-backed clock.")
@click.option("--recursive", is_flag=True, help="Include the records in subdirectories.")
@click.option("--dry-run", is_flag=True, help="Only print what would be deleted.")
def purge_records(
    directory: Path,
    age_days: float | None,
    receipt_path: Path | None,
    trust_clock: bool,
    recursive: bool,
    dry_run: bool,
) -> None:
    """Delete the records that are old, or archived, or both. Give --older-than, --receipt, or both.

    \b
    Example:
      irisedge records purge captures --older-than 30
    """
    if age_days is None and receipt_path is None:
        raise click.UsageError("give --older-than, --receipt, or both")
    selection = RecordSelection(directory)
    selection.warn_if_empty()
    policy = RetentionPolicy(
        selection.store,
        now=read_clock(),
        max_age_seconds=(age_days or 0) * _SECONDS_PER_DAY,
        trust_clock=trust_clock,
        receipt=Receipt(receipt_path) if receipt_path else None,
    )
    kept_counts = dict.fromkeys(_NOTICES, 0)
    for name in selection.partial_names + selection.names:
        try:
            decision = policy.decide_retention(name) if recursive or name == get_base_name(name) else "subdirectory"
            if decision == "delete":
                if not dry_run:
                    selection.store.delete(name)
                click.echo(f"{'would delete' if dry_run else 'deleted'} {escape_control_characters(name)}")
            elif decision in kept_counts:
                kept_counts[decision] += 1
        except RecordError as error:
            selection.report_error(f"{name}: {error}")
    if not dry_run:
        policy.save_ages()
    for reason, count in kept_counts.items():
        if count:
            click.echo(f"kept {count} {_NOTICES[reason]}", err=True)
    sys.exit(selection.exit_status)
