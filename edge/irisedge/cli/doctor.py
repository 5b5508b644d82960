"""`irisedge doctor`."""

import json
import sys
from pathlib import Path

import click
import msgspec

from irisedge.acquisition.session import select_camera
from irisedge.cli.camera_options import camera_source_option
from irisedge.cli.options import config_option, json_option, models_option
from irisedge.cli.output import escape_control_characters
from irisedge.config.loader import load_config
from irisedge.diagnostics.health_checks import run_checks
from irisedge.errors import HardwareError


@click.command("doctor")
@camera_source_option
@click.option(
    "--out",
    "output_directory",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Check the disk of this directory, not of the store.",
)
@config_option
@models_option
@json_option
def doctor(
    source: str, output_directory: Path | None, config_file: Path | None, models: Path | None, as_json: bool
) -> None:
    """Check the device, and give the remedy for each fault.

    \b
    Example:
      irisedge doctor
    """
    config = select_camera(load_config(config_file), source)
    results = run_checks(config, models, output_directory or Path(config.records.store).expanduser())
    if as_json:
        click.echo(json.dumps(msgspec.to_builtins(results)))
    else:
        for name, result in results.items():
            click.echo(f"{name:8} {result.status:8} {escape_control_characters(result.detail)}")
    if any(result.status == "fault" for result in results.values()):
        sys.exit(HardwareError.exit_status)
