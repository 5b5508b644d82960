"""Terminal output."""

from typing import Any

import click

from irisedge.errors import IrisEdgeError


class ErrorHandlingGroup(click.Group):
    """Reports an IrisEdgeError as one line on standard error, and exits with its status."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except IrisEdgeError as error:
            print_error(str(error))
            ctx.exit(error.exit_status)


def print_error(message: str) -> None:
    """Print `message` on standard error, as one line."""
    click.echo(f"error: {escape_control_characters(message)}", err=True)


def print_warning(message: str) -> None:
    """Print `message` on standard error, as one line."""
    click.echo(f"warning: {escape_control_characters(message)}", err=True)


def escape_control_characters(text: str) -> str:
    """Return `text` with line breaks, terminal escapes and undecodable bytes replaced by backslash escapes."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
