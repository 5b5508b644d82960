"""The contents of a record: `record.json` and the images. docs/records.md describes them."""

import json
import math
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple, Self

import cv2
import msgspec
import numpy as np
from msgspec import Struct

from irisedge.core.arrays import MAX_SIDE, GrayImage
from irisedge.core.capture import Capture, EyeSample, Outcome
from irisedge.core.frame import FrameMetadata
from irisedge.core.results import Eye
from irisedge.core.serialization import EyeSchema
from irisedge.core.sides import Side
from irisedge.errors import ConfigError, RecordError
from irisedge.records.png_export import PngKind, encode_eye_png

FORMAT = 2  # that new records have
SUPPORTED_FORMATS = (1, 2)
METADATA_FILE = "record.json"
MAX_REFERENCE_LENGTH = 256  # characters
_MAX_RADIUS = MAX_SIDE / 4  # keeps an exported crop within MAX_SIDE


class FrameMetadataSchema(Struct, frozen=True):
    timestamp_ns: int
    exposure_us: int | None
    gain: float | None
    lens_position: float | None
    dropped: int


class SavedEyeSchema(EyeSchema, frozen=True, kw_only=True):
    frame: int
    shutter: FrameMetadataSchema | None
    image: str
    mask: str

    @classmethod
    def from_sample(cls, sample: EyeSample, path_prefix: str = "", path_suffix: str = "") -> Self:
        """`image` and `mask` are the file names between `path_prefix` and `path_suffix`."""
        return cls.from_eye(
            sample.eye,
            frame=sample.frame,
            shutter=FrameMetadataSchema(**sample.metadata._asdict()) if sample.metadata else None,
            image=f"{path_prefix}{sample.eye.side}{PngKind.IMAGE}{path_suffix}",
            mask=f"{path_prefix}{sample.eye.side}{PngKind.MASK}{path_suffix}",
        )

    def __post_init__(self) -> None:
        for circle in (self.pupil, self.iris):
            if not (abs(circle.x) <= MAX_SIDE and abs(circle.y) <= MAX_SIDE and 1 <= circle.r <= _MAX_RADIUS):
                raise ValueError(f"impossible circle: x={circle.x}, y={circle.y}, r={circle.r}")
        if not 0 <= self.quality.score <= 100:
            raise ValueError(f"impossible quality score: {self.quality.score}")

    def to_sample(self, gray: GrayImage) -> EyeSample:
        metadata = FrameMetadata(**msgspec.structs.asdict(self.shutter)) if self.shutter else None
        return EyeSample(self.to_eye(), gray, self.frame, metadata)


class CaptureSummary(Struct, frozen=True, kw_only=True):
    """The keys that `capture --json`, the API and `record.json` share."""

    outcome: Outcome
    frames: int
    accepted: int
    localized: int
    dropped: int
    eyes: list[SavedEyeSchema]

    @classmethod
    def from_capture(
        cls, capture: Capture, path_prefix: str = "", path_suffix: str = "", **subclass_fields: object
    ) -> Self:
        return cls(
            outcome=capture.outcome,
            frames=capture.frames,
            accepted=capture.accepted,
            localized=capture.localized,
            dropped=capture.dropped,
            eyes=[SavedEyeSchema.from_sample(sample, path_prefix, path_suffix) for sample in capture.samples],
            **subclass_fields,
        )


class RecordMetadata(CaptureSummary, frozen=True, kw_only=True):
    """`record.json`."""

    format: int
    time: datetime
    reference: str | None
    models: dict[str, str]
    camera: dict[str, object] | None
    # Since format 2.
    device: str | None = None
    software_version: str | None = None
    preset: str | None = None
    thresholds: dict[str, float] | None = None  # by their keys in `[quality]`
    missing_eyes: tuple[Side, ...] = ()


class _FormatProbe(Struct):
    format: int


class Record(NamedTuple):
    """A stored capture."""

    metadata: RecordMetadata
    samples: list[EyeSample]
    files: Mapping[str, bytes]  # decrypted, by name

    @property
    def eyes(self) -> list[Eye]:
        return [sample.eye for sample in self.samples]


def validate_reference(reference: str | None) -> None:
    """Raise ConfigError if `reference` is not text of up to MAX_REFERENCE_LENGTH characters."""
    if not isinstance(reference, str | None):
        raise ConfigError(f"a reference must be a string, not {type(reference).__name__}")
    if reference and len(reference) > MAX_REFERENCE_LENGTH:
        raise ConfigError(f"a reference may have {MAX_REFERENCE_LENGTH} characters, but this one has {len(reference)}")


def encode_record(capture: Capture, time: datetime, reference: str | None, device_id: str | None) -> dict[str, bytes]:
    """Return the contents of the files of a record of `capture`, by name; raise RecordError if it would not load."""
    from importlib.metadata import version  # slow to import, and not needed to read records

    sides = [sample.eye.side for sample in capture.samples]
    if len(set(sides)) < len(sides):
        raise RecordError(f"the capture cannot be saved: two of its eyes have the same side ({', '.join(sides)})")
    if any(
        sample.gray.ndim != 2 or sample.gray.dtype != np.uint8 or not sample.gray.size for sample in capture.samples
    ):
        raise RecordError("the capture cannot be saved: an image is not a 2-D uint8 array")
    try:
        metadata = RecordMetadata.from_capture(
            capture,
            format=FORMAT,
            time=time,
            reference=reference,
            models=capture.models,
            camera=capture.camera,
            device=device_id,
            software_version=version("irisedge"),
            preset=capture.preset,
            thresholds=_convert_thresholds(capture.thresholds),
            missing_eyes=capture.missing_eyes,
        )
        fields = msgspec.to_builtins(metadata) | {"time": time.isoformat(timespec="milliseconds")}
        files = {METADATA_FILE: json.dumps(fields, indent=2).encode()}
        msgspec.convert(fields, RecordMetadata)
    except (TypeError, ValueError) as error:
        raise RecordError(f"the capture cannot be saved: {error}") from None
    for entry, sample in zip(metadata.eyes, capture.samples, strict=True):
        files[entry.image] = encode_eye_png(sample.gray, sample.eye, PngKind.IMAGE)
        files[entry.mask] = encode_eye_png(sample.gray, sample.eye, PngKind.MASK)
    return files


def decode_metadata(content: bytes) -> RecordMetadata:
    """Parse `record.json`; raise RecordError if it is damaged or of an unknown format."""
    try:
        # Unlike msgspec's parser, this one accepts the lone surrogates of a reference that was not UTF-8.
        fields = json.loads(content)
        format_number = msgspec.convert(fields, _FormatProbe).format
        if format_number not in SUPPORTED_FORMATS:
            raise RecordError(f"it has format {format_number}, which needs a newer irisedge")
        return msgspec.convert(fields, RecordMetadata)
    except (ValueError, RecursionError) as error:
        raise RecordError(f"{METADATA_FILE} is damaged: {error}") from None


def decode_record(files: Mapping[str, bytes]) -> Record:
    """Return the record that `files` hold; raise RecordError if one is missing or damaged."""
    metadata = decode_metadata(_get_file(files, METADATA_FILE))
    samples = [entry.to_sample(_decode_image(files, entry.image)) for entry in metadata.eyes]
    if not samples:
        raise RecordError(f"{METADATA_FILE} lists no eye")
    return Record(metadata, samples, files)


def _convert_thresholds(thresholds: Mapping[str, tuple[float, float]]) -> dict[str, float]:
    """Return the finite bounds in `thresholds`, by their keys in `[quality]`."""
    return {
        f"{prefix}_{metric}": bound
        for metric, bounds in thresholds.items()
        for prefix, bound in zip(("min", "max"), bounds, strict=True)
        if math.isfinite(bound)
    }


def _get_file(files: Mapping[str, bytes], name: str) -> bytes:
    if not files.get(name):
        raise RecordError(f"{name} is missing or empty")
    return files[name]


def _decode_image(files: Mapping[str, bytes], name: str) -> GrayImage:
    image = cv2.imdecode(np.frombuffer(_get_file(files, name), np.uint8), cv2.IMREAD_GRAYSCALE)
    if image is None:
        raise RecordError(f"{name} is not an image")
    return image
