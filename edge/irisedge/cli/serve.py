"""`irisedge serve`."""

import asyncio
import logging
from pathlib import Path

import click
from msgspec.structs import replace

from irisedge.acquisition.device import open_device
from irisedge.acquisition.session import is_camera_source
from irisedge.cli.options import config_option, models_option, source_option, view_option
from irisedge.cli.signals import create_stop_event
from irisedge.config.loader import apply_overrides, load_config
from irisedge.server import app
from irisedge.server.auth import AccessControl
from irisedge.server.tls import create_tls_context
from irisedge.server.worker import CaptureWorker, SourceKind
from irisedge.vision.pipeline import Pipeline


@click.command()
@source_option
@click.option("--host", metavar="ADDRESS", help="Any but a loopback address needs TLS.  [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="[default: 8080]")
@view_option
@config_option
@models_option
def serve(
    source: str, host: str | None, port: int | None, view: str | None, config_file: Path | None, models: Path | None
) -> None:
    """Run the kiosk: a page for the subject, a console for the operator, and an HTTP API.

    \b
    Example:
      irisedge serve --source demo
    """
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    logging.getLogger("aiohttp").setLevel(logging.CRITICAL)  # it logs malformed requests, including their tokens
    config = load_config(config_file)
    config = replace(config, kiosk=apply_overrides(config.kiosk, host=host, port=port))
    tls_context = create_tls_context(config.kiosk)
    access = AccessControl(config.kiosk)
    pipeline = Pipeline.from_config(config, models)
    worker = CaptureWorker(open_device(source, config, view), pipeline, config, _get_source_kind(source))

    def print_links(base_url: str) -> None:
        # The output of a real device may be logged, so only the demo prints its token.
        token = (
            access.tokens["display"] if source == "demo" else f"TOKEN   (TOKEN is in {access.token_paths['display']})"
        )
        click.echo(
            f"screen: {base_url}/#{token}\n"
            f"API credential: {access.token_paths['api']}\n"
            f"console: {base_url}/operator#{token}"
        )

    asyncio.run(app.serve(worker, access, tls_context, create_stop_event(), print_links))


def _get_source_kind(source: str) -> SourceKind:
    if source == "demo":
        return "demo"
    return "camera" if is_camera_source(source) else "files"
