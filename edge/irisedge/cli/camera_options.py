"""The option of the commands that need a live camera."""

import click

camera_source_option = click.option(
    "--source",
    default="camera",
    metavar="SRC",
    help="'camera' (default) for the configured one, or a USB camera such as /dev/video0.",
)
