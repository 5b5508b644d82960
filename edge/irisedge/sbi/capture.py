"""RCAPTURE: a capture for registration, from the request to the signed and chained samples."""

import asyncio
import hashlib
import math
import re
from collections.abc import Sequence
from statistics import fmean
from time import monotonic
from typing import NamedTuple

from msgspec.structs import replace

from irisedge.sbi import schemas
from irisedge.sbi.client import ApiClient, CaptureParameters, CaptureStatus, Eye, Side
from irisedge.sbi.errors import ErrorCode, SbiError
from irisedge.sbi.identity import SERVICE_VERSION, Identity, check_source
from irisedge.sbi.signing import encode_base64url

MIN_IRIS_RADIUS = 105  # MOSIP's minimum diameter for registration is 210 px
MAX_TIMEOUT_SECONDS = 120  # the API's limit
# MOSIP's test kit fails a response that lacks the requested score and comes before the timeout. If the device ends
# early, the response waits for the timeout, but no longer than the illuminator's default limit.
MAX_DELAYED_RESPONSE_SECONDS = 30
TRANSACTION_ID_PATTERN = re.compile(r"[A-Za-z0-9-]{4,50}")
SIDES_BY_SUB_ID: dict[int, tuple[Side, ...]] = {1: ("left",), 2: ("right",), 3: ("left", "right")}


class CapturePlan(NamedTuple):
    """A validated request."""

    sides: tuple[Side, ...]
    missing_eye: Side | None
    timeout_seconds: float
    requested_score: float
    transaction_id: str
    previous_hash: bytes


class Sample(NamedTuple):
    side: Side
    score: int
    iso_record: bytes


def plan_capture(request: schemas.CaptureRequest) -> CapturePlan:
    """Return the plan for `request`, or raise SbiError if its fields contradict each other or the device."""
    transaction_id = "" if request.transaction_id is None else str(request.transaction_id)
    if not TRANSACTION_ID_PATTERN.fullmatch(transaction_id):
        raise SbiError(ErrorCode.INVALID_TRANSACTION_ID, "transactionId must be 4 to 50 letters, digits or hyphens")
    [bio] = request.bio
    schemas.validate_device_id(bio.device_id)
    device_sides = SIDES_BY_SUB_ID[bio.device_sub_id]
    named_sides = _parse_sides(bio.bio_sub_type) or device_sides
    missing_sides = _parse_sides(bio.exception)
    if not set(named_sides) <= set(device_sides):
        raise SbiError(ErrorCode.INVALID_REQUEST, f"bioSubType contradicts deviceSubId {bio.device_sub_id}")
    sides = tuple(side for side in named_sides if side not in missing_sides)
    if not sides:
        raise SbiError(ErrorCode.UNSUPPORTED_COUNT, "exception leaves no eye to capture")
    if bio.count != len(sides):
        message = f"count is {bio.count}, but deviceSubId, bioSubType and exception select {len(sides)}"
        raise SbiError(ErrorCode.UNSUPPORTED_COUNT, message)
    return CapturePlan(
        sides=sides,
        missing_eye=missing_sides[0] if missing_sides else None,
        timeout_seconds=min(request.timeout / 1000, MAX_TIMEOUT_SECONDS),
        requested_score=bio.requested_score,
        transaction_id=transaction_id,
        previous_hash=bytes.fromhex(bio.previous_hash) if bio.previous_hash else hashlib.sha256().digest(),
    )


def create_parameters(sides: Sequence[Side], timeout_seconds: float) -> CaptureParameters:
    """Return the API's parameters for `sides` at registration quality."""
    return CaptureParameters(
        eyes=sides[0] if len(sides) == 1 else "both",
        timeout=timeout_seconds,
        preset="enrolment",
        min_iris_radius=MIN_IRIS_RADIUS,
    )


async def capture_samples(client: ApiClient, plan: CapturePlan, environment: schemas.Environment) -> list[Sample]:
    """Return the best sample of each side of `plan`, or raise SbiError."""
    deadline = monotonic() + min(plan.timeout_seconds, MAX_DELAYED_RESPONSE_SECONDS)
    parameters = replace(
        create_parameters(plan.sides, plan.timeout_seconds),
        missing_eye=plan.missing_eye,
        min_score=math.ceil(plan.requested_score),
        reference=plan.transaction_id,
    )
    async with client.run_capture(parameters) as initial_status:
        check_source(initial_status.source, environment)
        status = await client.wait_until_ended(initial_status.id)
        _check_outcome(status)
        scores = [eye.quality.score for eye in status.eyes if eye.side in plan.sides]
        if len(scores) < len(plan.sides) or fmean(scores) < plan.requested_score:
            await asyncio.sleep(deadline - monotonic())
        eyes = [_find_eye(status, side) for side in plan.sides]
        records = await asyncio.gather(*(client.fetch_registration_record(status.id, side) for side in plan.sides))
    return [
        Sample(side, eye.quality.score, record) for side, eye, record in zip(plan.sides, eyes, records, strict=True)
    ]


def sign_samples(samples: Sequence[Sample], plan: CapturePlan, identity: Identity) -> list[schemas.Biometric]:
    """Return an entry for each of `samples`. Each hash covers the previous hash and the sample's record."""
    digital_id = identity.sign_message(identity.create_digital_id())
    chain_hash = plan.previous_hash
    biometrics = []
    for sample in samples:
        data = schemas.BiometricData(
            digital_id=digital_id,
            device_code=identity.serial_number,
            device_service_version=SERVICE_VERSION,
            bio_sub_type=sample.side.capitalize(),
            env=identity.environment,
            bio_value=encode_base64url(sample.iso_record),
            transaction_id=plan.transaction_id,
            timestamp=schemas.format_current_time(),
            requested_score=f"{plan.requested_score:.6f}".rstrip("0").removesuffix("."),
            quality_score=str(sample.score),
        )
        chain_hash = hashlib.sha256(chain_hash + hashlib.sha256(sample.iso_record).digest()).digest()
        biometrics.append(
            schemas.Biometric(
                data=identity.sign_message(data),
                hash=chain_hash.hex().upper(),
                error=schemas.ErrorInfo.from_error(None),
            )
        )
    return biometrics


def _parse_sides(names: Sequence[str | None] | None) -> tuple[Side, ...]:
    return tuple(side for side in SIDES_BY_SUB_ID[3] if side.capitalize() in (names or ()))


def _check_outcome(status: CaptureStatus) -> None:
    """Raise SbiError if the capture was interrupted, or its eyes cannot be attributed."""
    if status.state != "finished":
        raise SbiError(ErrorCode.EXTRACTION_FAILED, status.error or f"the capture's state is {status.state}")
    if status.outcome == "subject_changed":
        raise SbiError(ErrorCode.SUBJECT_CHANGED, "the subject changed during the capture")
    if any(eye.side == "unknown" for eye in status.eyes):
        raise SbiError(ErrorCode.UNKNOWN_SIDE, "the device cannot tell whether it saw the left or the right eye")


def _find_eye(status: CaptureStatus, side: Side) -> Eye:
    """Return the eye of `side`, or raise SbiError if there is none that MOSIP can register."""
    eye = next((eye for eye in status.eyes if eye.side == side), None)
    if eye is None:
        raise SbiError(ErrorCode.NO_EYE, f"no {side} eye was found")
    if "rotation" in eye.quality.failed:
        raise SbiError(ErrorCode.WRONG_ORIENTATION, f"the {side} eye is not upright")
    if eye.iris.r < MIN_IRIS_RADIUS:
        message = f"the {side} iris has a diameter of {int(2 * eye.iris.r)} px, under {2 * MIN_IRIS_RADIUS} px"
        raise SbiError(ErrorCode.IRIS_TOO_SMALL, message)
    return eye
