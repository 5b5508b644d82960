"""`irisedge records verify`."""

import json
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import click
import msgspec

from irisedge.cli.options import json_option
from irisedge.cli.output import escape_control_characters
from irisedge.cli.records.selection import (
    RecordSelection,
    directory_argument,
    identity_option,
    print_line,
    trust_option,
)
from irisedge.records.receipts import Status, create_receipt_entry


@click.command("verify")
@directory_argument
@trust_option
@identity_option
@json_option
def verify_records(directory: Path, trusted_keys: tuple[Path, ...], identity: Path | None, as_json: bool) -> None:
    """Check the checksums and the signature of every record.

    This needs no identity. Without --trust it finds damage, but not forgery. The output of --json is the receipt that
    `purge` reads.

    \b
    Example:
      irisedge records verify captures --trust device.pub
    """
    selection = RecordSelection(directory, identity, trusted_keys)
    selection.require_records()
    counts: Counter[Status] = Counter()
    undecrypted_count = 0
    for name, entry in selection.map_records(partial(create_receipt_entry, selection.store), "verifying"):
        counts[entry.status] += 1
        if entry.error:
            selection.report_error(f"{name}: {entry.error}")
        if entry.error and entry.status == "sound":
            undecrypted_count += 1
        if as_json:
            print_line(json.dumps(msgspec.structs.asdict(entry)))
    for name in selection.partial_names:
        click.echo(f"{escape_control_characters(name)}: left by an interrupted write; purge removes it", err=True)
    summary = f"{counts['sound']} sound, {counts['damaged']} damaged"
    if trusted_keys:
        summary += f", {counts['untrusted']} untrusted"
    if undecrypted_count:
        summary += f"; {undecrypted_count} encrypted to another key"
    click.echo(summary, err=as_json)
    sys.exit(selection.exit_status)
