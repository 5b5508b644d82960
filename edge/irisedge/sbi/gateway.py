"""The handlers of SBI's methods."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import web

from irisedge.sbi import schemas, stream
from irisedge.sbi.capture import SIDES_BY_SUB_ID, capture_samples, plan_capture, sign_samples
from irisedge.sbi.client import ApiClient
from irisedge.sbi.errors import ErrorCode, SbiError
from irisedge.sbi.identity import UNKNOWN_SERIAL_NUMBER, Identity, check_source
from irisedge.sbi.signing import Signer, SignerFiles
from irisedge.sbi.transport import create_error_response, create_response, read_request, send_interim_responses

logger = logging.getLogger(__name__)


@dataclass
class Gateway:
    """One SBI device in front of one `irisedge serve`.

    Attributes:
        base_url: The gateway's own URL, with a final slash.
        signer_files: None if the device is not registered.
        provider_id: The provider's partner ID; None stands for the certificate's organization.
    """

    client: ApiClient
    base_url: str
    signer_files: SignerFiles | None
    provider_id: str | None
    environment: schemas.Environment
    _serial_number: str = field(default=UNKNOWN_SERIAL_NUMBER, init=False)
    _is_capturing: bool = field(default=False, init=False)
    _stream: stream.PreviewStream | None = field(default=None, init=False)

    def get_routes(self) -> list[web.RouteDef]:
        return [
            web.route("MOSIPDISC", "/device", self._discover_device),
            web.route("MOSIPDINFO", "/info", self._get_info),
            web.route("STREAM", "/stream", self._stream_preview),
            web.route("RCAPTURE", "/capture", self._capture_for_registration),
            web.route("CAPTURE", "/capture", self._refuse_authentication),
        ]

    async def fetch_identity(self) -> Identity:
        """Query the device, and return what may be claimed about it now."""
        signer = self.signer_files.get_signer() if self.signer_files else None
        try:
            await self._check_device()
            device_error = None
        except SbiError as error:
            device_error = error
        return Identity(
            base_url=self.base_url,
            serial_number=self._serial_number,
            signer=signer,
            provider_id=self.provider_id,
            environment=self.environment,
            error=_find_signer_error(signer) or device_error,
        )

    async def _check_device(self) -> None:
        """Update the serial number, and raise SbiError unless the device can start a capture."""
        device = await self.client.fetch_device_state()
        self._serial_number = device.id
        check_source(device.source, self.environment)
        if self._is_capturing or device.state == "busy":
            raise SbiError(ErrorCode.BUSY, "a capture is already running")
        if device.state not in ("ready", "previewing"):
            raise SbiError(ErrorCode.NOT_READY, device.message or device.state)

    async def _discover_device(self, request: web.Request) -> web.Response:
        try:
            body = await read_request(request, schemas.DiscoveryRequest)
        except SbiError as error:
            return create_response([schemas.ErrorResponse(error=schemas.ErrorInfo.from_error(error))])
        if body.type not in ("Iris", "Biometric Device"):
            return create_response([])
        identity = await self.fetch_identity()
        return create_response([identity.create_discovery_response()])

    async def _get_info(self, request: web.Request) -> web.Response:
        identity = await self.fetch_identity()
        return create_response([identity.create_info_response()])

    async def _stream_preview(self, request: web.Request) -> web.StreamResponse:
        try:
            body = await read_request(request, schemas.StreamRequest)
            schemas.validate_device_id(body.device_id)
            await self._require_ready_device()
        except SbiError as error:
            return create_error_response(error)
        self._stop_stream()
        preview_stream = stream.PreviewStream(self.client, SIDES_BY_SUB_ID[body.device_sub_id])
        self._stream = preview_stream
        response = web.StreamResponse(headers={"Content-Type": stream.CONTENT_TYPE})
        response.force_close()
        await response.prepare(request)
        await preview_stream.run(response, (body.timeout or schemas.DEFAULT_STREAM_TIMEOUT_MS) / 1000)
        return response

    async def _capture_for_registration(self, request: web.Request) -> web.Response:
        try:
            plan = plan_capture(await read_request(request, schemas.CaptureRequest))
            async with send_interim_responses(request), self._reserve_device() as identity:
                samples = await capture_samples(self.client, plan, self.environment)
        except SbiError as error:
            return _create_capture_error_response(error)
        logger.info("capture ended: %s", ", ".join(f"{sample.side} {sample.score}" for sample in samples))
        return create_response(schemas.CaptureResponse(biometrics=sign_samples(samples, plan, identity)))

    async def _refuse_authentication(self, request: web.Request) -> web.Response:
        message = "CAPTURE needs a certified L1 device; this L0 device offers only RCAPTURE"
        return _create_capture_error_response(SbiError(ErrorCode.UNSUPPORTED_METHOD, message))

    async def _require_ready_device(self) -> Identity:
        identity = await self.fetch_identity()
        if identity.error:
            raise identity.error
        return identity

    @asynccontextmanager
    async def _reserve_device(self) -> AsyncIterator[Identity]:
        """End any stream, and refuse other captures and streams within the context."""
        identity = await self._require_ready_device()
        self._stop_stream()
        self._is_capturing = True
        try:
            yield identity
        finally:
            self._is_capturing = False

    def _stop_stream(self) -> None:
        if self._stream:
            self._stream.stop()
            self._stream = None


def _find_signer_error(signer: Signer | None) -> SbiError | None:
    if signer is None:
        return SbiError(ErrorCode.NOT_REGISTERED, "the device is not registered: the gateway has no certificate")
    if message := signer.validity_error:
        return SbiError(ErrorCode.KEY_EXPIRED, message)
    return None


def _create_capture_error_response(error: SbiError) -> web.Response:
    logger.info("capture failed with error %d: %r", error.code, str(error))
    entry = schemas.Biometric(error=schemas.ErrorInfo.from_error(error))
    return create_response(schemas.CaptureResponse(biometrics=[entry]))
