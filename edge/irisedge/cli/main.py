"""The `irisedge` command."""

import os
from importlib import import_module
from pathlib import Path

import click

from irisedge.cli.options import config_option, models_option
from irisedge.cli.output import ErrorHandlingGroup

# Each command is defined in the module of its name, with an underscore for a hyphen.
COMMAND_NAMES = (
    "capture",
    "inspect",
    "serve",
    "sbi",
    "records",
    "compare",
    "bench",
    "doctor",
    "calibrate",
    "record",
    "lamp-off",
)


class LazyGroup(ErrorHandlingGroup):
    """Imports only the command that runs, so that its start-up does not load the other commands' libraries."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMAND_NAMES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMAND_NAMES:
            return None
        # On arrays this small, waking other threads costs more than it saves. The libraries read these as they load.
        os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        module = import_module(f"{__package__}.{cmd_name.replace('-', '_')}")
        commands = (value for value in vars(module).values() if isinstance(value, click.Command))
        return next(command for command in commands if command.name == cmd_name)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="irisedge")
@config_option
@models_option
@click.pass_context
def main(context: click.Context, config_file: Path | None, models: Path | None) -> None:
    """Acquire iris images with a near-infrared camera.

    \b
    Example:
      irisedge capture --source demo --out captures
    """
    context.default_map = {name: {"config_file": config_file, "models": models} for name in COMMAND_NAMES}
