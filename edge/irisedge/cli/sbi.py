"""`irisedge sbi`."""

import logging
import os
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

import click

from irisedge.errors import ConfigError
from irisedge.sbi.schemas import Environment

FILE_TYPE = click.Path(dir_okay=False, path_type=Path)


@click.command("sbi")
@click.option("--url", required=True, metavar="URL", help="Of `irisedge serve`; https unless it runs on this machine.")
@click.option("--token-file", "token_path", required=True, type=FILE_TYPE, help="A copy of the device's api.token.")
@click.option(
    "--ca-certificate",
    "ca_certificate_path",
    type=FILE_TYPE,
    metavar="PEM",
    help="Verifies the device's TLS certificate.  [default: the system's authorities]",
)
@click.option(
    "--certificate",
    "certificate_path",
    type=FILE_TYPE,
    metavar="PEM",
    help="The SBI device certificate. Without it, the device is Not Registered.",
)
@click.option("--key", "key_path", type=FILE_TYPE, metavar="PEM", help="The RSA key of --certificate.")
@click.option(
    "--provider-id", metavar="ID", help="The provider's partner ID.  [default: the certificate's organization]"
)
@click.option(
    "--environment",
    type=click.Choice(get_args(Environment)),
    default="Developer",
    help="What the certificate is for. All but Developer need a camera.  [default: Developer]",
)
@click.option(
    "--allow-origin", "allowed_origins", multiple=True, metavar="ORIGIN", help="Admit this web origin. Repeatable."
)
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="[default: the first free of 4501 to 4600]")
def run_sbi(
    url: str,
    token_path: Path,
    ca_certificate_path: Path | None,
    certificate_path: Path | None,
    key_path: Path | None,
    provider_id: str | None,
    environment: Environment,
    allowed_origins: tuple[str, ...],
    port: int | None,
) -> None:
    """Offer a device to MOSIP's registration software, on loopback.

    It speaks SBI 0.9.5; not certified; software keys.

    \b
    Example:
      irisedge sbi --url http://127.0.0.1:8080 --token-file api.token
    """
    if (certificate_path is None) != (key_path is None):
        raise click.UsageError("--certificate and --key must be given together.")
    if not find_spec("joserfc"):
        raise ConfigError("the SBI gateway is not installed; in irisedge's directory, run: pip install '.[sbi]'")
    # aiohttp's compiled parser refuses SBI's methods. It reads this variable on import.
    os.environ["AIOHTTP_NO_EXTENSIONS"] = "1"
    from irisedge.sbi import app, transport
    from irisedge.sbi.client import ApiClient
    from irisedge.sbi.gateway import Gateway
    from irisedge.sbi.signing import SignerFiles

    logging.basicConfig(level=logging.INFO, format="%(message)s")
    client = ApiClient(url, token_path, ca_certificate_path)
    signer_files = SignerFiles(certificate_path, key_path) if certificate_path and key_path else None
    with transport.open_listening_socket(port) as listening_socket:
        base_url = transport.get_base_url(listening_socket)
        guard = transport.RequestGuard(base_url, allowed_origins)
        gateway = Gateway(client, base_url, signer_files, provider_id, environment)
        app.run_gateway(gateway, guard, listening_socket, on_listening=lambda: click.echo(f"SBI device: {base_url}"))
