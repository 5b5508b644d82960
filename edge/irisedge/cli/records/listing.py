"""`irisedge records list`."""

import json
import sys
from pathlib import Path

import click

from irisedge.cli.options import json_option
from irisedge.cli.output import escape_control_characters
from irisedge.cli.records.selection import RecordSelection, directory_argument, identity_option
from irisedge.errors import RecordError
from irisedge.records.discovery import parse_record_time
from irisedge.records.schema import RecordMetadata


@click.command("list")
@directory_argument
@identity_option
@json_option
def list_records(directory: Path, identity: Path | None, as_json: bool) -> None:
    """List records, the oldest first.

    \b
    Example:
      irisedge records list captures
    """
    selection = RecordSelection(directory, identity)
    selection.warn_if_empty()
    for name in selection.names:
        try:
            print(_format_record(name, selection.store.read_metadata(name), as_json))
        except RecordError as error:
            selection.report_error(f"{name}: {error}")
    sys.exit(selection.exit_status)


def _format_record(name: str, metadata: RecordMetadata | None, as_json: bool) -> str:
    """`metadata` is None for an encrypted record."""
    outcome = metadata.outcome if metadata else "encrypted"
    reference = metadata.reference if metadata else None
    scores = {eye.side: eye.quality.score for eye in metadata.eyes} if metadata else {}
    if as_json:
        time = parse_record_time(name).isoformat()
        device = metadata.device if metadata else None
        return json.dumps(
            {"name": name, "time": time, "outcome": outcome, "eyes": scores, "reference": reference, "device": device}
        )
    score_text = ", ".join(f"{side} {score}" for side, score in scores.items())
    return escape_control_characters(f"{name}  {outcome:15}  {score_text:20}  {reference or ''}").rstrip()
