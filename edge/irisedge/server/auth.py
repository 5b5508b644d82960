"""Authorize requests by bearer token, host name and origin."""

import secrets
from pathlib import Path
from typing import Literal, get_args

from aiohttp import web
from aiohttp.typedefs import Handler

from irisedge import filesystem
from irisedge.config.kiosk import KioskConfig
from irisedge.errors import ConfigError
from irisedge.server.api.errors import ApiError

Role = Literal["api", "display"]

MIN_TOKEN_LENGTH = 32
_GROUP_AND_OTHER_PERMISSIONS = 0o077
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_SECURITY_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class AccessControl:
    """Holds one token for each role, and creates the token files that are missing.

    Raises:
        ConfigError: A token is too short, or its file is accessible to other users.
        StorageError: The directory `config.credentials` is not writable.
    """

    def __init__(self, config: KioskConfig) -> None:
        directory = Path(config.credentials).expanduser()
        self.token_paths: dict[Role, Path] = {role: directory / f"{role}.token" for role in get_args(Role)}
        self.tokens = {role: _load_or_create_token(path) for role, path in self.token_paths.items()}
        self._host_names = {name.lower() for name in (*_LOOPBACK_NAMES, config.host, *config.names)}

    def require_role(self, request: web.Request, role: Role) -> None:
        """Raise ApiError unless `request` has the token of `role`. The API token grants both roles."""
        bearer_token = request.headers.get("Authorization", "").removeprefix("Bearer ").encode(errors="replace")
        roles = {name for name, token in self.tokens.items() if secrets.compare_digest(bearer_token, token.encode())}
        if not roles:
            raise ApiError(
                401, "unauthorized", "send the header 'Authorization: Bearer TOKEN'", {"WWW-Authenticate": "Bearer"}
            )
        if roles.isdisjoint({role, "api"}):
            raise ApiError(403, "forbidden", "this request needs the API token, not the display token")

    @web.middleware
    async def check_origin(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Reject DNS rebinding and cross-origin requests."""
        if _parse_host_name(request) not in self._host_names:
            raise ApiError(403, "foreign_host", "this host name is not in `kiosk.names`")
        if request.headers.get("Origin") not in (None, f"{request.scheme}://{request.host}"):
            raise ApiError(403, "foreign_origin", "cross-origin requests are rejected")
        return await handler(request)


async def add_security_headers(request: web.Request, response: web.StreamResponse) -> None:
    """Forbid caching, framing and content from other origins."""
    response.headers.update(_SECURITY_HEADERS)


def _parse_host_name(request: web.Request) -> str | None:
    try:
        return request.url.host
    except ValueError:  # a malformed Host header
        return None


def _load_or_create_token(path: Path) -> str:
    if not path.exists():
        filesystem.ensure_writable_directory(path.parent)
        filesystem.write_atomically(path, f"{secrets.token_urlsafe(MIN_TOKEN_LENGTH)}\n".encode(), mode=0o600)
    with filesystem.translate_os_errors(path.parent):
        token = path.read_text(errors="replace").strip()
        mode = path.stat().st_mode
    if len(token) < MIN_TOKEN_LENGTH or mode & _GROUP_AND_OTHER_PERMISSIONS:
        raise ConfigError(
            f"{path}: shorter than {MIN_TOKEN_LENGTH} characters, or accessible to other users; "
            "delete it to generate a new token"
        )
    return token
