"""Request and response bodies. Field names are public keys, and docstrings appear in the OpenAPI document."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import asdict, replace

from irisedge.config.base import StrictStruct
from irisedge.config.capture import Eyes, Side
from irisedge.config.quality import Preset
from irisedge.core.capture import Instruction, Outcome
from irisedge.core.results import EyeSide
from irisedge.records.iso19794 import Codec, ImageType
from irisedge.records.iso_export import MosipPurpose
from irisedge.records.schema import MAX_REFERENCE_LENGTH, CaptureSummary, SavedEyeSchema
from irisedge.server.jobs import BestScore, Job, JobState
from irisedge.server.worker import SourceKind

MAX_TIMEOUT_SECONDS = 120
MAX_COMPRESSION_RATIO = 1000

DeviceState = Literal["ready", "previewing", "busy", "resting", "camera_down", "cannot_save"]


class CaptureRequest(StrictStruct, frozen=True):
    """The parameters of a capture. One that is absent or null takes the device's setting."""

    eyes: Eyes | None = None
    side: Side | None = None
    missing_eye: Side | None = None
    timeout: Annotated[float, Meta(gt=0, le=MAX_TIMEOUT_SECONDS, description="In seconds.")] | None = None
    preset: Preset | None = None
    min_iris_radius: Annotated[float, Meta(gt=0, le=2000, description="Raises the threshold, in pixels.")] | None = None
    min_score: Annotated[int, Meta(ge=0, le=100, description="The mean score needed to end early.")] | None = None
    reference: Annotated[str, Meta(max_length=MAX_REFERENCE_LENGTH)] | None = None
    preview: Annotated[bool, Meta(description="Run until the timeout, for guidance only, with no result.")] = False


class QualityQuery(StrictStruct, frozen=True):
    include_below_threshold: bool = False


class IsoQuery(QualityQuery, frozen=True):
    type: ImageType | None = None
    codec: Codec | None = None
    ratio: Annotated[float, Meta(ge=1, le=MAX_COMPRESSION_RATIO)] | None = None
    mosip: MosipPurpose | None = None


class CaptureStatus(Struct, frozen=True, kw_only=True):
    """The status of a capture. The optional fields appear once it has ended."""

    id: str
    state: JobState
    reference: str | None
    source: SourceKind
    preview: bool
    instruction: Instruction | None
    best: dict[EyeSide, BestScore]
    outcome: Outcome | UnsetType | None = UNSET
    frames: int | UnsetType = UNSET
    accepted: int | UnsetType = UNSET
    localized: int | UnsetType = UNSET
    dropped: int | UnsetType = UNSET
    eyes: list[SavedEyeSchema] | UnsetType = UNSET
    missing_eyes: tuple[Side, ...] | UnsetType = UNSET
    remedy: Instruction | UnsetType | None = UNSET
    record: str | UnsetType | None = UNSET
    error: str | UnsetType | None = UNSET


class CaptureList(Struct, frozen=True):
    """The running capture and the retained ones, oldest first."""

    captures: list[CaptureStatus]


class Verification(Struct, frozen=True):
    """The comparison of a supplied iris with the captured eye that is closest to it."""

    match: bool
    distance: float
    threshold: float
    side: EyeSide


class DeviceStatus(Struct, frozen=True):
    """The device's identity, and whether it can start a capture."""

    id: str
    version: str
    source: SourceKind
    state: DeviceState
    message: str | None


def get_job_path(job: Job) -> str:
    return f"/api/captures/{job.id}"


def describe_job(job: Job, source: SourceKind) -> CaptureStatus:
    """Return the status of `job`, whose frames come from `source`, with URL paths in place of file names."""
    status = CaptureStatus(
        id=job.id,
        state=job.state,
        reference=job.reference,
        source=source,
        preview=job.is_preview,
        instruction=job.progress.instruction,
        best=job.progress.best,
    )
    if status.state == "running":
        return status
    status = replace(status, outcome=None, eyes=[], record=job.record, error=job.error)
    if job.capture is None:
        return status
    summary = CaptureSummary.from_capture(job.capture, path_prefix=f"{get_job_path(job)}/")
    return replace(status, **asdict(summary), missing_eyes=job.capture.missing_eyes, remedy=job.capture.remedy)
