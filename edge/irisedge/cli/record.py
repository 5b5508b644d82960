"""`irisedge record`."""

import sys
from pathlib import Path

import click

from irisedge import filesystem
from irisedge.acquisition.recording import save_recording
from irisedge.acquisition.session import open_session, select_camera
from irisedge.cli.camera_options import camera_source_option
from irisedge.cli.options import SECONDS_TYPE, config_option, models_option
from irisedge.cli.output import escape_control_characters
from irisedge.cli.signals import create_stop_event
from irisedge.config.loader import load_config
from irisedge.errors import HardwareError, StorageError
from irisedge.vision.pipeline import Pipeline


@click.command("record")
@camera_source_option
@click.option(
    "--out",
    "output_directory",
    required=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="A new or empty directory.",
)
@click.option("--seconds", "duration_s", type=SECONDS_TYPE, default=5, show_default=True, help="How long to record.")
@config_option
@models_option
def record(
    source: str, output_directory: Path, duration_s: float, config_file: Path | None, models: Path | None
) -> None:
    """Save the camera's frames, unencrypted, to replay with --source or to train on.

    \b
    Example:
      irisedge record --out recording --seconds 10
    """
    config = select_camera(load_config(config_file), source)
    pipeline = Pipeline.from_config(config, models)
    filesystem.ensure_writable_directory(output_directory)
    if any(output_directory.iterdir()):
        raise StorageError(f"cannot record in {output_directory}: it is not empty")
    with open_session(config, duration_s, create_stop_event()) as session:
        summary = save_recording(session.process_frames(pipeline, config.capture.view), output_directory)
    directory_name = escape_control_characters(str(output_directory))
    click.echo(f"{summary.frame_count} frames saved in {directory_name}, {summary.dropped_count} dropped")
    if not summary.frame_count:
        sys.exit(HardwareError.exit_status)
