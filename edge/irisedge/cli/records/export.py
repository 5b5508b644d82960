"""`irisedge records export`."""

import sys
from pathlib import Path
from typing import get_args

import click

from irisedge import filesystem
from irisedge.cli.options import FiniteFloatRange
from irisedge.cli.output import escape_control_characters
from irisedge.cli.records.selection import RecordSelection, directory_argument, identity_option, trust_option
from irisedge.records.export import ExportCounts, export_record
from irisedge.records.iso19794 import Codec, ImageType
from irisedge.records.iso_export import MAX_RATIO, MosipPurpose, select_iso_format


@click.command("export")
@directory_argument
@click.option("--format", "file_format", type=click.Choice(["png", "iso"]), help="Required, unless --mosip is given.")
@click.option(
    "--out",
    "output_directory",
    required=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Receives unencrypted files. A different file of the same name is never replaced.",
)
@click.option(
    "--type", "image_type", type=click.Choice(get_args(ImageType)), help="ISO: 2 VGA (default), 3 cropped, 7 masked."
)
@click.option("--codec", type=click.Choice(get_args(Codec)), help="ISO: PNG (default) or JPEG 2000.")
@click.option("--ratio", type=FiniteFloatRange(1, MAX_RATIO), help="JPEG 2000: the lossy compression ratio.")
@click.option("--mosip", type=click.Choice(get_args(MosipPurpose)), help="ISO records in one of MOSIP's two forms.")
@click.option("--include-below-threshold", is_flag=True, help="Also export eyes that are not acceptable.")
@trust_option
@identity_option
def export_records(
    directory: Path,
    file_format: str | None,
    output_directory: Path,
    image_type: ImageType | None,
    codec: Codec | None,
    ratio: float | None,
    mosip: MosipPurpose | None,
    include_below_threshold: bool,
    trusted_keys: tuple[Path, ...],
    identity: Path | None,
) -> None:
    """Write each eye as PNG images, or as an ISO/IEC 19794-6 record.

    \b
    Example:
      irisedge records export captures --format iso --type 7 --codec jp2 --out iso
    """
    if not (file_format or mosip):
        raise click.UsageError("give --format or --mosip")
    if file_format == "png" and mosip:
        raise click.UsageError("--mosip writes ISO records, so it cannot be combined with --format png")
    iso_format = select_iso_format(image_type, codec, ratio, mosip)
    selection = RecordSelection(directory, identity, trusted_keys)
    selection.require_records()
    filesystem.ensure_writable_directory(output_directory)

    def export_one_record(name: str) -> ExportCounts:
        record_format = None if file_format == "png" else iso_format
        return export_record(selection.store, name, output_directory, record_format, include_below_threshold)

    all_counts = [counts for _, counts in selection.map_records(export_one_record, "exporting")]
    with filesystem.translate_os_errors(output_directory):
        filesystem.sync_directory(output_directory)
    exported_count = sum(counts.exported for counts in all_counts)
    click.echo(f"{exported_count} exported to {escape_control_characters(str(output_directory))}")
    if omitted_count := sum(counts.below_threshold for counts in all_counts):
        click.echo(f"{omitted_count} below threshold left out; --include-below-threshold exports them", err=True)
    sys.exit(selection.exit_status)
