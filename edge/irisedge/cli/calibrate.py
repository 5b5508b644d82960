"""`irisedge calibrate`."""

import os
import sys
import threading
from pathlib import Path

import click
from msgspec.structs import replace

from irisedge.acquisition import mount
from irisedge.acquisition.calibration import Settings, calibrate_optics
from irisedge.acquisition.session import open_session, select_camera
from irisedge.cli.camera_options import camera_source_option
from irisedge.cli.config_editor import write_settings
from irisedge.cli.options import config_option, models_option
from irisedge.cli.output import print_error
from irisedge.cli.signals import create_stop_event
from irisedge.config.loader import SYSTEM_CONFIG_PATH, Config, load_config
from irisedge.errors import ConfigError
from irisedge.vision.pipeline import Pipeline

STAGE_TIMEOUT_SECONDS = 30


@click.command("calibrate")
@camera_source_option
@config_option
@models_option
def calibrate(source: str, config_file: Path | None, models: Path | None) -> None:
    """Find focus, exposure, rotation and mirroring on your own eyes, and write them to the config.

    \b
    Example:
      sudo irisedge calibrate
    """
    config_path = config_file or SYSTEM_CONFIG_PATH
    config = _load_uncorrected_config(config_path, source)
    if not os.access(config_path.resolve().parent, os.W_OK):
        raise ConfigError(f"{config_path}: not writable by this user; try sudo")
    pipeline = Pipeline.from_config(config, models)
    stop = create_stop_event()

    _print_progress("look into the camera from the working distance, and hold still")
    _print_progress("if it sees only one eye, use your right eye")
    with open_session(config, STAGE_TIMEOUT_SECONDS, stop) as session:
        settings = calibrate_optics(session, pipeline, config.capture.view, _print_progress)
    if settings is None:
        print_error("no sharp eye stayed in view, so nothing was changed; check distance, lens and illuminator")
        sys.exit(1)
    _save_settings(config_path, settings)
    _save_settings(config_path, _calibrate_mount(_load_uncorrected_config(config_path, source), pipeline, stop))


def _load_uncorrected_config(config_path: Path, source: str) -> Config:
    """Return the config for `source`, without the rotation and the mirroring that are to be found."""
    stored_config = load_config(config_path)
    config = select_camera(stored_config, source)
    if config.camera.profile != stored_config.camera.profile:
        raise ConfigError(
            f"{config_path} describes the Pi camera {stored_config.camera.profile}, not {source}: "
            "replace camera.profile with camera.device, or name another file with --config"
        )
    return replace(config, camera=replace(config.camera, rotation=0, mirrored=False))


def _calibrate_mount(config: Config, pipeline: Pipeline, stop: threading.Event) -> Settings:
    with open_session(config, STAGE_TIMEOUT_SECONDS, stop) as session:
        rotation = mount.find_rotation(session, pipeline, config.capture.view)
        if rotation is None:
            _print_progress("warning: rotation and mirrored are unchanged, because no upright eye stayed in view")
            return {}
        is_mirrored = mount.find_mirroring(session, pipeline, config.capture.view, rotation, _print_cover_prompt)
    if is_mirrored is None:
        _print_progress("warning: mirrored is unchanged, because no single eye of a known side stayed in view")
        return {"camera": {"rotation": rotation}}
    return {"camera": {"rotation": rotation, "mirrored": is_mirrored}}


def _save_settings(config_path: Path, settings: Settings) -> None:
    write_settings(config_path, settings)
    for section, values in settings.items():
        for key, value in values.items():
            click.echo(f"{section}.{key} = {str(value).lower()}")


def _print_cover_prompt() -> None:
    click.secho("now cover your LEFT eye, and keep looking with the right one", bold=True, err=True)


def _print_progress(message: str) -> None:
    click.echo(message, err=True)
