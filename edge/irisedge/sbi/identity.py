"""What the gateway claims about the device: its status, its digital ID, and the environment that it signs for."""

from dataclasses import dataclass
from importlib.metadata import version

from msgspec.structs import asdict

from irisedge.sbi import schemas
from irisedge.sbi.errors import ErrorCode, SbiError
from irisedge.sbi.signing import Signer, encode_unsigned

SERVICE_VERSION = version("irisedge")
UNKNOWN_SERIAL_NUMBER = "UNKNOWNDEVICE"
UNREGISTERED_PROVIDER = "unregistered"


@dataclass(frozen=True)
class Identity:
    """The device as one request sees it.

    Attributes:
        signer: None if the device is not registered.
        provider_id: The provider's partner ID; None stands for its name.
        error: Why the device cannot capture now; None if it can.
    """

    base_url: str
    serial_number: str
    signer: Signer | None
    provider_id: str | None
    environment: schemas.Environment
    error: SbiError | None

    @property
    def status(self) -> schemas.DeviceStatus:
        if self.signer is None:
            return "Not Registered"
        if self.error is None:
            return "Ready"
        return "Busy" if self.error.code == ErrorCode.BUSY else "Not Ready"

    def sign_message(self, message: schemas.Message) -> str:
        """Return `message` as a JWS or, if the device is not registered, as plain base64url."""
        return self.signer.sign_message(message) if self.signer else encode_unsigned(message)

    def create_digital_id(self) -> schemas.DigitalId:
        provider = self.signer.organization if self.signer else UNREGISTERED_PROVIDER
        return schemas.DigitalId(
            serial_no=self.serial_number,
            device_provider=provider,
            device_provider_id=self.provider_id or provider,
            date_time=schemas.format_current_time(),
        )

    def create_discovery_response(self) -> schemas.DiscoveryResponse:
        description = self._describe_device(encode_unsigned(self.create_digital_id()))
        # MOSIP's schema for discovery requires success with every status of a registered device.
        error = None if self.signer else self.error
        return schemas.DiscoveryResponse(**asdict(description), error=schemas.ErrorInfo.from_error(error))

    def create_info_response(self) -> schemas.InfoResponse:
        description = self._describe_device(self.sign_message(self.create_digital_id()))
        info = schemas.DeviceInfo(
            **asdict(description), firmware=SERVICE_VERSION, env=self.environment if self.signer else "None"
        )
        return schemas.InfoResponse(device_info=self.sign_message(info), error=schemas.ErrorInfo.from_error(self.error))

    def _describe_device(self, digital_id: str) -> schemas.DeviceDescription:
        return schemas.DeviceDescription(
            device_code=self.serial_number,
            device_status=self.status,
            purpose="Registration" if self.signer else "",
            service_version=SERVICE_VERSION,
            callback_id=self.base_url,
            digital_id=digital_id,
        )


def check_source(source: str, environment: schemas.Environment) -> None:
    """Raise SbiError unless frames from `source` may be signed for `environment`."""
    if source != "camera" and environment != "Developer":
        message = f"the device's source is {source!r}, which is signed only as Developer, not as {environment}"
        raise SbiError(ErrorCode.NOT_READY, message)
