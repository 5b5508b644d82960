"""`irisedge records key`."""

from pathlib import Path

import click

from irisedge.cli.options import config_option
from irisedge.config.loader import load_config
from irisedge.records.signing import load_device_key


@click.command("key")
@config_option
def print_public_key(config_file: Path | None) -> None:
    """Print this device's ID and public key, for `verify --trust`. The key is created at its first use.

    \b
    Example:
      irisedge records key > device.pub
    """
    public_key = load_device_key(load_config(config_file)).public_key
    click.echo(f"Device: {public_key.device_id}\n{public_key.pem}", nl=False)  # PEM allows text before the key
