"""SBI's HTTP conventions, and the checks that stand in for its missing authentication."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

import aiohttp
import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from irisedge.errors import ConfigError
from irisedge.sbi import schemas
from irisedge.sbi.errors import ErrorCode, SbiError

LOOPBACK_ADDRESS = "127.0.0.1"
SBI_PORTS = range(4501, 4601)
MAX_BODY_BYTES = 8192
CLIENT_TIMEOUT_SECONDS = 10
INTERIM_RESPONSE_INTERVAL_SECONDS = 8  # MOSIP's desktop client drops a socket that is silent for 10 s
PREFLIGHT_HEADERS = {
    "Access-Control-Allow-Methods": "MOSIPDISC, MOSIPDINFO, STREAM, RCAPTURE",
    "Access-Control-Allow-Headers": "Content-Type",
    "Access-Control-Allow-Private-Network": "true",
}


def open_listening_socket(port: int | None) -> socket.socket:
    """Listen on `port` of the loopback address, or on the first free one of SBI_PORTS. Raise ConfigError if in use."""
    for candidate in SBI_PORTS if port is None else [port]:
        try:
            return socket.create_server((LOOPBACK_ADDRESS, candidate))
        except OSError as error:
            if port is not None:
                raise ConfigError(f"cannot listen on port {port}: {error.strerror}") from None
    raise ConfigError(f"no port from {SBI_PORTS[0]} to {SBI_PORTS[-1]} is free")


def get_base_url(listening_socket: socket.socket) -> str:
    return f"http://{LOOPBACK_ADDRESS}:{listening_socket.getsockname()[1]}/"


class RequestGuard:
    """Keeps web pages from using the device through the operator's browser, unless their origin was named."""

    def __init__(self, base_url: str, allowed_origins: Iterable[str]) -> None:
        """Raise ConfigError if one of `allowed_origins` is not an origin."""
        self._base_url = base_url
        self._allowed_origins = {_parse_origin(origin) for origin in allowed_origins}

    @web.middleware
    async def check_request(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Refuse a foreign `Host` or `Origin`, and respond to CORS preflight requests."""
        host_name, _, _ = request.headers.get("Host", "").lower().partition(":")
        if host_name not in (LOOPBACK_ADDRESS, "localhost"):
            message = f"the Host header must name {LOOPBACK_ADDRESS} or localhost"
            return create_error_response(SbiError(ErrorCode.FORBIDDEN, message), status=403)
        origin = request.headers.get("Origin")
        if origin is not None and origin not in self._allowed_origins:
            message = "this origin was not named with --allow-origin"
            return create_error_response(SbiError(ErrorCode.FORBIDDEN, message), status=403)
        if request.method == "OPTIONS":
            return web.Response(headers=PREFLIGHT_HEADERS)
        return await handler(request)

    async def add_headers(self, request: web.Request, response: web.StreamResponse) -> None:
        response.headers["Cache-Control"] = "no-store"
        response.headers["Location"] = self._base_url
        response.headers["X-Content-Type-Options"] = "nosniff"
        if (origin := request.headers.get("Origin")) in self._allowed_origins:
            response.headers["Access-Control-Allow-Origin"] = origin


async def read_request(request: web.Request, schema: type[schemas.MessageT]) -> schemas.MessageT:
    """Return the body of `request` as `schema`, whatever its `Content-Type`, or raise SbiError."""
    try:
        body = await asyncio.wait_for(request.read(), CLIENT_TIMEOUT_SECONDS)
    except web.HTTPRequestEntityTooLarge:
        raise SbiError(ErrorCode.INVALID_REQUEST, f"the body may have at most {MAX_BODY_BYTES} bytes") from None
    except web.RequestPayloadError:
        raise SbiError(ErrorCode.INVALID_REQUEST, "the body's transfer or content encoding is invalid") from None
    except TimeoutError:
        raise SbiError(ErrorCode.INVALID_REQUEST, f"the body must arrive within {CLIENT_TIMEOUT_SECONDS} s") from None
    return schemas.parse_request(body, schema)


def create_response(body: object, status: int = 200) -> web.Response:
    """Return `body` as JSON, on a connection that then closes."""
    response = web.json_response(body=msgspec.json.encode(body), status=status)
    response.force_close()
    return response


def create_error_response(error: SbiError, status: int = 200) -> web.Response:
    return create_response(schemas.ErrorResponse(error=schemas.ErrorInfo.from_error(error)), status)


@asynccontextmanager
async def send_interim_responses(request: web.Request) -> AsyncIterator[None]:
    """Within the context, send `100 Continue` periodically. HTTP/1.1 clients skip it, and restart their timeout."""

    async def send_periodically() -> None:
        while request.version >= aiohttp.HttpVersion11:
            await asyncio.sleep(INTERIM_RESPONSE_INTERVAL_SECONDS)
            if request.transport:
                request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")

    task = asyncio.create_task(send_periodically())
    try:
        yield
    finally:
        task.cancel()


def _parse_origin(text: str) -> str:
    """Return `text` as browsers send it: in lower case, without a default port or a final slash."""
    try:
        url = URL(text)
        if url.scheme in ("http", "https") and url.path == "/" and "*" not in text:
            return str(url.origin())
    except ValueError:
        pass
    raise ConfigError(f"--allow-origin is {text!r}, expected an origin such as https://registration.example")
