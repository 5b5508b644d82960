"""The messages of SBI 0.9.5. Their keys are the field names in camel case.

Requests ignore the fields that the gateway does not use, because real clients fill them in ways that the
specification forbids. In responses, every scalar is a string.
"""

from datetime import UTC, datetime
from typing import Annotated, Final, Literal, Self, TypeVar

import msgspec
from msgspec import Meta, Struct

from irisedge.sbi.errors import ErrorCode, SbiError

SPEC_VERSION: Final = "0.9.5"
DEVICE_ID = "1"  # the gateway's index of its only device
DEFAULT_STREAM_TIMEOUT_MS = 300_000

Environment = Literal["Developer", "Staging", "Pre-Production", "Production"]
DeviceStatus = Literal["Ready", "Busy", "Not Ready", "Not Registered"]
DeviceSubId = Literal[1, 2, 3]  # left, right, both
Milliseconds = Annotated[int, Meta(gt=0, lt=2**31)]
HexDigest = Annotated[str, Meta(pattern=r"^([0-9A-Fa-f]{64})?\Z")]


class Message(Struct, frozen=True, kw_only=True, rename="camel"):
    pass


MessageT = TypeVar("MessageT", bound=Message)


class DiscoveryRequest(Message, frozen=True, kw_only=True):
    type: Literal["Biometric Device", "Finger", "Iris", "Face"]


class StreamRequest(Message, frozen=True, kw_only=True):
    device_id: str | int
    device_sub_id: DeviceSubId
    timeout: Milliseconds | None = None


class BioRequest(Message, frozen=True, kw_only=True):
    type: Literal["Iris"]
    count: int
    bio_sub_type: list[Literal["Left", "Right", "UNKNOWN"] | None] | None = None
    exception: list[Literal["Left", "Right"] | None] | None = None
    requested_score: Annotated[float, Meta(ge=0, le=100)]
    device_id: str | int
    device_sub_id: DeviceSubId
    previous_hash: HexDigest | None = None


class CaptureRequest(Message, frozen=True, kw_only=True):
    purpose: Literal["Registration"]
    spec_version: Literal["0.9.5"]
    timeout: Milliseconds
    transaction_id: str | int | None = None
    bio: tuple[BioRequest]


class ErrorInfo(Message, frozen=True, kw_only=True):
    error_code: str
    error_info: str

    @classmethod
    def from_error(cls, error: SbiError | None) -> Self:
        if error is None:
            return cls(error_code="0", error_info="Success")
        return cls(error_code=str(error.code.value), error_info=str(error))


class ErrorResponse(Message, frozen=True, kw_only=True):
    error: ErrorInfo


class DigitalId(Message, frozen=True, kw_only=True):
    serial_no: str
    make: str = "irisedge"
    model: str = "irisedge"
    type: str = "Iris"
    device_sub_type: str = "Double"
    device_provider: str
    device_provider_id: str
    date_time: str


class DeviceDescription(Message, frozen=True, kw_only=True):
    """The fields that discovery and info share."""

    device_id: str = DEVICE_ID
    device_code: str
    device_status: DeviceStatus
    device_sub_id: tuple[str, ...] = ("1", "2", "3")
    certification: str = "L0"
    purpose: Literal["Registration", ""]
    service_version: str
    spec_version: tuple[str, ...] = (SPEC_VERSION,)
    callback_id: str
    digital_id: str


class DiscoveryResponse(DeviceDescription, frozen=True, kw_only=True):
    error: ErrorInfo


class DeviceInfo(DeviceDescription, frozen=True, kw_only=True):
    firmware: str
    env: Literal[Environment, "None"]


class InfoResponse(Message, frozen=True, kw_only=True):
    device_info: str
    error: ErrorInfo


class BiometricData(Message, frozen=True, kw_only=True):
    digital_id: str
    device_code: str
    device_service_version: str
    bio_type: str = "Iris"
    bio_sub_type: str
    purpose: str = "Registration"
    env: Environment
    bio_value: str
    transaction_id: str
    timestamp: str
    requested_score: str
    quality_score: str


class Biometric(Message, frozen=True, kw_only=True):
    spec_version: str = SPEC_VERSION
    data: str = ""
    hash: str = ""
    error: ErrorInfo


class CaptureResponse(Message, frozen=True, kw_only=True):
    biometrics: list[Biometric]


def parse_request(body: bytes, schema: type[MessageT]) -> MessageT:
    """Return the JSON `body` as `schema`, or raise SbiError. A number may be a string or a JSON number."""
    try:
        return msgspec.json.decode(body, type=schema, strict=False)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise SbiError(ErrorCode.INVALID_REQUEST, f"invalid request: {error}") from None


def validate_device_id(device_id: str | int) -> None:
    if str(device_id) != DEVICE_ID:
        raise SbiError(ErrorCode.UNKNOWN_DEVICE, f"deviceId is {device_id!r}, expected {DEVICE_ID!r}")


def format_current_time() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
