"""The binary layout of ISO/IEC 19794-6:2011 iris image records."""

import io
import struct
import warnings
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from irisedge.core.arrays import GrayImage
from irisedge.core.results import Eye, EyeSide
from irisedge.errors import SourceError
from irisedge.vision.png import encode_png

ImageType = Literal[2, 3, 7]
Codec = Literal["png", "jp2"]

MAX_PIXELS = 25_000_000  # in all the images of a record that is decoded

_FORMAT_IDENTIFIER = b"IIR\0"
_VERSION = b"020\0"
_EYE_LABELS: dict[EyeSide, int] = {"unknown": 0, "right": 1, "left": 2}
_SIDES = {label: side for side, label in _EYE_LABELS.items()}
_RAW_FORMAT = 2
_IMAGE_FORMATS: dict[Codec, int] = {"jp2": 10, "png": 14}
_CMOS_OR_CCD = 1
_UNDEFINED_ANGLE = 0xFFFF

# Bits of the `properties` field.
_BASE_ORIENTATION = 0b0101
_HORIZONTALLY_FLIPPED = 0b0010
_VERTICALLY_FLIPPED = 0b1000
_LOSSLESS = 1 << 6
_LOSSY = 2 << 6


class IsoImage(NamedTuple):
    """One representation of a decoded record."""

    gray: GrayImage  # upright
    side: EyeSide
    image_type: int
    time: datetime | None  # None if the record has no valid time


class _GeneralHeader(NamedTuple):
    format_identifier: bytes
    version: bytes
    record_length: int
    representation_count: int
    certification_flag: int
    eye_count: int  # 0 if the side is unknown


class _CaptureHeader(NamedTuple):
    representation_length: int
    year: int
    month: int
    day: int
    hour: int
    minute: int
    second: int
    millisecond: int
    device_technology: int
    device_vendor: int
    device_type: int
    quality_block_count: int


class _QualityBlock(NamedTuple):
    score: int
    algorithm_vendor: int
    algorithm: int


class _ImageHeader(NamedTuple):
    representation_number: int
    eye_label: int
    image_type: int
    image_format: int
    properties: int
    width: int
    height: int
    bit_depth: int
    range_mm: int
    roll_angle: int
    roll_uncertainty: int
    min_center_x: int
    max_center_x: int
    min_center_y: int
    max_center_y: int
    min_diameter: int
    max_diameter: int
    image_length: int


_GENERAL_HEADER = struct.Struct(">4s4sIHBB")
_CAPTURE_HEADER = struct.Struct(">IH5BHBHHB")
_QUALITY_BLOCK = struct.Struct(">BHH")
_IMAGE_HEADER = struct.Struct(">H4B2HB3H6HI")


def pack_record(
    gray: GrayImage, eye: Eye, time: datetime, image_type: ImageType, codec: Codec, ratio: float, eye_count: int
) -> bytes:
    """Return a record with one representation. `gray` must already be an image of `image_type`."""
    image = _encode_jpeg_2000(gray, ratio) if codec == "jp2" else encode_png(gray)
    height, width = gray.shape
    image_header = _ImageHeader(
        representation_number=1,
        eye_label=_EYE_LABELS[eye.side],
        image_type=image_type,
        image_format=_IMAGE_FORMATS[codec],
        properties=_BASE_ORIENTATION | (_LOSSY if ratio > 1 else _LOSSLESS),
        width=width,
        height=height,
        bit_depth=8,
        range_mm=0,
        roll_angle=_UNDEFINED_ANGLE,
        roll_uncertainty=_UNDEFINED_ANGLE,
        min_center_x=round(eye.iris.x),
        max_center_x=round(eye.iris.x),
        min_center_y=round(eye.iris.y),
        max_center_y=round(eye.iris.y),
        min_diameter=round(2 * eye.iris.r),
        max_diameter=round(2 * eye.iris.r),
        image_length=len(image),
    )
    quality_block = _QualityBlock(eye.quality.score, algorithm_vendor=0, algorithm=0)  # 0 is "not registered"
    body = _QUALITY_BLOCK.pack(*quality_block) + _IMAGE_HEADER.pack(*image_header) + image
    time = time.astimezone(UTC)
    capture_header = _CaptureHeader(
        representation_length=_CAPTURE_HEADER.size + len(body),
        year=time.year,
        month=time.month,
        day=time.day,
        hour=time.hour,
        minute=time.minute,
        second=time.second,
        millisecond=time.microsecond // 1000,
        device_technology=_CMOS_OR_CCD,
        device_vendor=0,
        device_type=0,
        quality_block_count=1,
    )
    general_header = _GeneralHeader(
        format_identifier=_FORMAT_IDENTIFIER,
        version=_VERSION,
        record_length=_GENERAL_HEADER.size + capture_header.representation_length,
        representation_count=1,
        certification_flag=0,
        eye_count=eye_count,
    )
    return _GENERAL_HEADER.pack(*general_header) + _CAPTURE_HEADER.pack(*capture_header) + body


def decode_iso_record(content: bytes) -> list[IsoImage]:
    """Return the images of an ISO/IEC 19794-6:2011 record. They may be raw, PNG or JPEG 2000, of 8 to 16 bits.

    Raises:
        SourceError: If `content` is not such a record, is truncated or damaged, or exceeds MAX_PIXELS.
    """
    if not content.startswith(_FORMAT_IDENTIFIER):
        raise SourceError("not an ISO/IEC 19794-6 iris record")
    stream = io.BytesIO(content)
    general_header = _GeneralHeader(*_read_fields(stream, _GENERAL_HEADER))
    if general_header.version != _VERSION:
        version = general_header.version.rstrip(b"\0").decode("latin-1")
        raise SourceError(f"the ISO record has version {version!r}; only '020' (ISO/IEC 19794-6:2011) is supported")
    if not general_header.representation_count:
        raise SourceError("the ISO record has no image")
    images: list[IsoImage] = []
    remaining_pixel_count = MAX_PIXELS
    for _ in range(general_header.representation_count):
        images.append(_read_representation(stream, remaining_pixel_count))
        remaining_pixel_count -= images[-1].gray.size
    return images


def _read_representation(stream: io.BytesIO, max_pixel_count: int) -> IsoImage:
    capture_header = _CaptureHeader(*_read_fields(stream, _CAPTURE_HEADER))
    _read_bytes(stream, capture_header.quality_block_count * _QUALITY_BLOCK.size)
    image_header = _ImageHeader(*_read_fields(stream, _IMAGE_HEADER))
    pixels = _decode_pixels(_read_bytes(stream, image_header.image_length), image_header, max_pixel_count)
    if pixels.dtype != np.uint8:
        pixels = np.minimum(pixels >> max(min(image_header.bit_depth, 16) - 8, 0), 255).astype(np.uint8)
    if image_header.properties & _HORIZONTALLY_FLIPPED:
        pixels = np.fliplr(pixels)
    if image_header.properties & _VERTICALLY_FLIPPED:
        pixels = np.flipud(pixels)
    side = _SIDES.get(image_header.eye_label, "unknown")
    return IsoImage(pixels.copy(), side, image_header.image_type, _parse_time(capture_header))


def _read_fields(stream: io.BytesIO, layout: struct.Struct) -> tuple[Any, ...]:
    return layout.unpack(_read_bytes(stream, layout.size))


def _read_bytes(stream: io.BytesIO, length: int) -> bytes:
    content = stream.read(length)
    if len(content) < length:
        raise SourceError("the ISO record is truncated")
    return content


def _decode_pixels(content: bytes, header: _ImageHeader, max_pixel_count: int) -> NDArray[Any]:
    """Return a 2-D array of 8-bit or 16-bit integers."""
    try:
        with warnings.catch_warnings(action="ignore"):
            if header.image_format == _RAW_FORMAT:
                _check_pixel_count(header.width * header.height, max_pixel_count)
                sample_type = ">u2" if header.bit_depth > 8 else "u1"
                return np.frombuffer(content, sample_type).reshape(header.height, header.width)
            with Image.open(io.BytesIO(content), formats=("PNG", "JPEG2000")) as image:
                _check_pixel_count(image.width * image.height, max_pixel_count)
                if image.format == "JPEG2000" and image.mode == "I;16":  # Pillow scales its samples to 16 bits
                    return (np.asarray(image) >> 8).astype(np.uint8)
                return np.asarray(image if image.mode in ("L", "I", "I;16") else image.convert("L"))
    except UnidentifiedImageError:
        raise SourceError("the ISO record's image is not raw, PNG or JPEG 2000") from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise SourceError(f"the ISO record's image is damaged: {error}") from None


def _check_pixel_count(pixel_count: int, max_pixel_count: int) -> None:
    if not pixel_count:
        raise SourceError("the ISO record's image is empty")
    if pixel_count > max_pixel_count:
        raise SourceError(f"the ISO record exceeds the limit of {MAX_PIXELS // 10**6} megapixels")


def _parse_time(header: _CaptureHeader) -> datetime | None:
    """A field that is not provided has all bits set."""
    microsecond = 1000 * header.millisecond if header.millisecond < 1000 else 0
    with suppress(ValueError):
        return datetime(
            header.year, header.month, header.day, header.hour, header.minute, header.second, microsecond, UTC
        )
    return None


def _encode_jpeg_2000(gray: GrayImage, ratio: float) -> bytes:
    lossy_options = {"irreversible": True, "quality_layers": [ratio]} if ratio > 1 else {}
    buffer = io.BytesIO()
    Image.fromarray(gray).save(buffer, "JPEG2000", **lossy_options)
    return buffer.getvalue()
