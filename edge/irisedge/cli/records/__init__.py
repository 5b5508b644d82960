"""`irisedge records`."""

import click

from irisedge.cli.records.duplicates import list_duplicates
from irisedge.cli.records.export import export_records
from irisedge.cli.records.key import print_public_key
from irisedge.cli.records.listing import list_records
from irisedge.cli.records.purge import purge_records
from irisedge.cli.records.verify import verify_records


@click.group(
    "records", commands=[list_records, verify_records, export_records, list_duplicates, purge_records, print_public_key]
)
@click.pass_context
def records(context: click.Context) -> None:
    """Manage stored captures. DIR is a directory of records, at any depth, or one record.

    \b
    Example:
      irisedge records list captures
    """
    context.default_map = {"key": context.default_map}  # passes on the --config of `irisedge`
