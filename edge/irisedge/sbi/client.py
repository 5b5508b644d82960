"""A client of the HTTP API of `irisedge serve`. Its structs declare only the fields that the gateway reads."""

import asyncio
import ipaddress
import re
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Literal, Self, TypeVar

import aiohttp
import msgspec
from msgspec import Struct
from yarl import URL

from irisedge.errors import ConfigError
from irisedge.sbi.errors import ErrorCode, SbiError

# The service pings an event stream every 2 s, and closes a connection that is idle for 10 s.
REQUEST_TIMEOUT = aiohttp.ClientTimeout(connect=3, sock_read=8)
KEEP_ALIVE_SECONDS = 5
SBI_CODES_BY_API_ERROR = {
    "busy": ErrorCode.BUSY,
    "resting": ErrorCode.NOT_READY,
    "camera_down": ErrorCode.NOT_READY,
    "cannot_save": ErrorCode.NOT_READY,
    "unauthorized": ErrorCode.NOT_CONNECTED,
    "forbidden": ErrorCode.NOT_CONNECTED,
    "foreign_host": ErrorCode.NOT_CONNECTED,
}

Side = Literal["left", "right"]
StructT = TypeVar("StructT", bound=Struct)


class DeviceState(Struct, frozen=True):
    id: str
    source: str
    state: str
    message: str | None


class CaptureParameters(Struct, frozen=True, kw_only=True, omit_defaults=True):
    eyes: Literal[Side, "both"]
    timeout: float
    preset: str
    min_iris_radius: float
    missing_eye: Side | None = None
    min_score: int = 0
    reference: str | None = None
    preview: bool = False


class Score(Struct, frozen=True):
    score: int


class Quality(Score, frozen=True):
    failed: list[str]


class Circle(Struct, frozen=True):
    r: float


class Eye(Struct, frozen=True):
    side: str
    iris: Circle
    quality: Quality


class CaptureStatus(Struct, frozen=True):
    id: str
    state: str
    source: str
    instruction: str | None
    best: dict[str, Score]
    outcome: str | None = None
    eyes: list[Eye] = []
    error: str | None = None


class _ApiError(Struct, frozen=True):
    error: str
    message: str


class ApiClient:
    """An asynchronous context manager. Each request raises SbiError if it fails."""

    def __init__(self, url: str, token_path: Path, ca_certificate_path: Path | None) -> None:
        """Raise ConfigError if `url` would send irises over a network without TLS, or a file is unusable."""
        self._url = _parse_service_url(url)
        self._token = _read_token(token_path)
        self._tls_context = _create_tls_context(ca_certificate_path) if self._url.scheme == "https" else None
        self._deletions: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> Self:
        self._session = aiohttp.ClientSession(
            self._url,
            connector=aiohttp.TCPConnector(ssl=self._tls_context or True, keepalive_timeout=KEEP_ALIVE_SECONDS),
            headers={"Authorization": f"Bearer {self._token}"},
            timeout=REQUEST_TIMEOUT,
        )
        return self

    async def __aexit__(self, *exception_info: object) -> None:
        await asyncio.gather(*self._deletions)
        await self._session.close()

    async def fetch_device_state(self) -> DeviceState:
        return self._decode(await self._send_request("GET", "/api/device"), DeviceState)

    @asynccontextmanager
    async def run_capture(self, parameters: CaptureParameters) -> AsyncIterator[CaptureStatus]:
        """Start a capture, and on exit delete it, which turns the illuminator off and frees its images.

        The deletion also happens if the calling task is cancelled while the capture is starting.
        """
        start = asyncio.create_task(self._start_capture(parameters))
        try:
            yield await asyncio.shield(start)
        finally:
            deletion = asyncio.create_task(self._delete_capture(start))
            self._deletions.add(deletion)
            deletion.add_done_callback(self._deletions.discard)
            await asyncio.shield(deletion)

    async def fetch_status(self, capture_id: str) -> CaptureStatus:
        return self._decode(await self._send_request("GET", f"/api/captures/{capture_id}"), CaptureStatus)

    async def wait_until_ended(self, capture_id: str) -> CaptureStatus:
        await self._send_request("GET", f"/api/captures/{capture_id}/events")  # the stream ends with the capture
        return await self.fetch_status(capture_id)

    async def fetch_registration_record(self, capture_id: str, side: Side) -> bytes:
        """Return the ISO record of one eye in MOSIP's registration form, whatever its quality."""
        query = "mosip=registration&include_below_threshold=true"
        return await self._send_request("GET", f"/api/captures/{capture_id}/{side}.iso?{query}")

    async def fetch_preview(self) -> bytes:
        """Return the kiosk's preview as JPEG, or no bytes if there is none."""
        return await self._send_request("GET", "/api/preview")

    async def _start_capture(self, parameters: CaptureParameters) -> CaptureStatus:
        content = await self._send_request("POST", "/api/captures", msgspec.json.encode(parameters))
        return self._decode(content, CaptureStatus)

    async def _delete_capture(self, start: asyncio.Task[CaptureStatus]) -> None:
        with suppress(SbiError):  # on the device, the capture times out and its result expires
            status = await start
            await self._send_request("DELETE", f"/api/captures/{status.id}")

    async def _send_request(self, method: str, path: str, body: bytes | None = None) -> bytes:
        try:
            async with self._session.request(method, path, data=body, allow_redirects=False) as response:
                content = await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise SbiError(ErrorCode.NOT_CONNECTED, f"cannot reach {self._url}: {error}") from None
        if response.status >= 300:
            api_error = self._decode(content, _ApiError)
            code = SBI_CODES_BY_API_ERROR.get(api_error.error, ErrorCode.EXTRACTION_FAILED)
            raise SbiError(code, f"the device responded with {api_error.error}: {api_error.message}")
        return content

    def _decode(self, content: bytes, schema: type[StructT]) -> StructT:
        try:
            return msgspec.json.decode(content, type=schema)
        except msgspec.DecodeError:
            raise SbiError(ErrorCode.NOT_CONNECTED, f"{self._url} is not a current `irisedge serve`") from None


def _parse_service_url(text: str) -> URL:
    try:
        url = URL(text).origin()
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise ConfigError(f"--url is {text!r}, expected a URL such as https://kiosk.local:8080")
    if url.scheme == "http" and not _is_loopback(url.host):
        raise ConfigError(f"--url is {url}, but a device on another machine needs https")
    return url


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _read_token(path: Path) -> str:
    try:
        token = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    if not re.fullmatch(r"[!-~]{1,1024}", token):
        raise ConfigError(f"{path}: expected one line of ASCII text, as in the device's api.token")
    return token


def _create_tls_context(ca_certificate_path: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_certificate_path)
    except ssl.SSLError:
        raise ConfigError(f"{ca_certificate_path}: not a PEM certificate") from None
    except OSError as error:
        raise ConfigError(f"{ca_certificate_path}: {error.strerror}") from None
