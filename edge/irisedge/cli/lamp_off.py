"""`irisedge lamp-off`."""

import tomllib
from contextlib import suppress
from pathlib import Path

import click
import msgspec

from irisedge.cli.options import config_option
from irisedge.config.hardware import IlluminatorPin
from irisedge.config.loader import SYSTEM_CONFIG_PATH, load_config
from irisedge.hardware import gpio


@click.command("lamp-off")
@config_option
def lamp_off(config_file: Path | None) -> None:
    """Drive the illuminator's pin low, even if the rest of the config is invalid.

    The systemd unit runs this whenever the service stops.

    \b
    Example:
      irisedge lamp-off
    """
    pin = _find_illuminator_pin(config_file or SYSTEM_CONFIG_PATH) or load_config(config_file).illuminator.pin
    if pin is not None:
        gpio.drive_low(pin)


def _find_illuminator_pin(config_path: Path) -> int | None:
    """Parse each line alone under its table's header, so that no error on another line can hide `illuminator.pin`."""
    try:
        lines = config_path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError:
        return None
    header = ""
    for line in lines:
        if line.lstrip().startswith("["):
            header = line
            continue
        with suppress(ValueError, KeyError, TypeError):
            pin: int = msgspec.convert(tomllib.loads(f"{header}\n{line}")["illuminator"]["pin"], IlluminatorPin)
            return pin
    return None
