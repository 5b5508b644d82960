"""`irisedge records duplicates`."""

import json
import sys
from pathlib import Path
from typing import NamedTuple

import click

from irisedge.cli.options import FiniteFloatRange, json_option
from irisedge.cli.output import escape_control_characters
from irisedge.cli.records.selection import (
    RecordSelection,
    create_progress_bar,
    directory_argument,
    identity_option,
    print_line,
)
from irisedge.records.comparison import (
    EyeMatch,
    EyeTemplate,
    count_comparisons,
    create_record_templates,
    search_duplicates,
)
from irisedge.records.discovery import get_base_name
from irisedge.vision.matching.hamming import MATCH_THRESHOLD, compute_search_threshold


class _Entry(NamedTuple):
    name: str
    reference: str | None
    eyes: list[EyeTemplate]


@click.command("duplicates")
@directory_argument
@click.option(
    "--threshold",
    type=FiniteFloatRange(0, 0.5),
    metavar="DISTANCE",
    help=f"Report pairs nearer than this.  [default: {MATCH_THRESHOLD}, lowered as the number of records grows]",
)
@identity_option
@json_option
def list_duplicates(directory: Path, threshold: float | None, identity: Path | None, as_json: bool) -> None:
    """List the pairs of records that share an iris.

    \b
    Example:
      irisedge records duplicates captures
    """
    selection = RecordSelection(directory, identity)
    selection.require_records()
    entries = _load_entries(selection)
    gallery = [entry.eyes for entry in entries]
    comparison_count = count_comparisons(gallery)
    if threshold is None:
        threshold = compute_search_threshold(comparison_count)
    pair_count = 0
    with create_progress_bar("comparing", comparison_count, "pairs") as progress_bar:
        for block in search_duplicates(gallery, threshold):
            for (first_index, second_index), match in block.matches.items():
                print_line(_format_pair(entries[first_index], entries[second_index], match, as_json))
            pair_count += len(block.matches)
            progress_bar.update(block.comparison_count)
    click.echo(f"records: {len(entries)}, pairs that share an iris: {pair_count}, threshold: {threshold:.3f}", err=True)
    sys.exit(selection.exit_status)


def _load_entries(selection: RecordSelection) -> list[_Entry]:
    """Return one entry for each readable record, however many subdirectories have a copy of it."""

    def load_entry(name: str) -> _Entry:
        record = selection.store.load(name)
        return _Entry(name, record.metadata.reference, create_record_templates(record))

    entries = {get_base_name(name): entry for name, entry in selection.map_records(load_entry, "encoding")}
    return list(entries.values())


def _format_pair(first: _Entry, second: _Entry, match: EyeMatch, as_json: bool) -> str:
    if as_json:
        return json.dumps(
            {
                "records": [first.name, second.name],
                "sides": match.sides,
                "references": [first.reference, second.reference],
                "distance": round(match.distance, 4),
            }
        )
    first_side, second_side = match.sides
    line = f"{match.distance:.3f}  {first.name} {first_side:7}  {second.name} {second_side:7}"
    if first.reference or second.reference:
        line += f"  {first.reference or '-'} / {second.reference or '-'}"
    return escape_control_characters(line).rstrip()
