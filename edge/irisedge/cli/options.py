"""Options that several commands share."""

import math
from pathlib import Path
from typing import Any, get_args

import click

from irisedge.config.capture import View
from irisedge.config.loader import SYSTEM_CONFIG_PATH
from irisedge.config.quality import Preset


class FiniteFloatRange(click.FloatRange):
    """Also rejects "nan", which passes every comparison with a bound."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value!r} is not a number.", param, ctx)
        return number


SECONDS_TYPE = FiniteFloatRange(min=0, max=86_400, min_open=True)
config_option = click.option(
    "--config",
    "config_file",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help=f"The device's configuration.  [default: {SYSTEM_CONFIG_PATH}, if it exists]",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, one object a line.")
models_option = click.option(
    "--models",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="A directory of your own models, or 'unrestricted' for the shipped set trained on rendered eyes alone."
    "  [default: models.directory of the configuration, else the standard set]",
)
source_option = click.option(
    "--source",
    default="camera",
    metavar="SRC",
    help="'camera' (default), a USB camera's /dev/videoN, 'demo', a video, or a directory of frames.",
)
preset_option = click.option(
    "--preset",
    type=click.Choice(get_args(Preset)),
    help="The quality thresholds; iso is ISO/IEC 29794-6's.  [default: enrolment]",
)
view_option = click.option(
    "--view", type=click.Choice(get_args(View)), help="Whether a frame shows one eye or a face.  [default: auto]"
)
