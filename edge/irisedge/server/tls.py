"""The TLS context, which every address but loopback requires."""

import ipaddress
import ssl

from irisedge.config.kiosk import KioskConfig
from irisedge.errors import ConfigError


def create_tls_context(config: KioskConfig) -> ssl.SSLContext | None:
    """Return the server's TLS context, or None if `config` has no certificate.

    Raises:
        ConfigError: The certificate or key cannot be loaded, or `config.host` requires them.
    """
    if config.certificate is None:
        if not _is_loopback(config.host):
            raise ConfigError(f"serving on {config.host} needs TLS: set `kiosk.certificate` and `kiosk.key`")
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(config.certificate, config.key, password="")  # never prompt for a password
    except OSError as error:
        raise ConfigError(f"cannot load `kiosk.certificate` and `kiosk.key`: {error.strerror}") from None
    return context


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
