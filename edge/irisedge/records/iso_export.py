"""An eye as an ISO/IEC 19794-6 record: the standard's image types, and MOSIP's forms."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Final, Literal, get_args

import cv2
import numpy as np

from irisedge.core.arrays import GrayImage
from irisedge.core.geometry import create_pixel_grid
from irisedge.core.results import Eye
from irisedge.errors import ConfigError, RecordError
from irisedge.records.iso19794 import Codec, ImageType, pack_record
from irisedge.vision.cropping import SAVED_SIZE, center_on_iris, crop_eye_image
from irisedge.vision.quality.geometry import HORIZONTAL_MARGIN, VERTICAL_MARGIN
from irisedge.vision.quality.masking import EYELID_MASK_LEVEL, SCLERA_MASK_LEVEL

MosipPurpose = Literal["registration", "authentication"]

VGA: Final = 2
CROPPED: Final = 3
MASKED: Final = 7
MAX_RATIO = 100

_MOSIP_MIN_IMAGE_BYTES = 3800  # MOSIP requires 3.5 kB, and the encoder stays a little under its target
_SMOOTHING_KERNEL_SIZE = (7, 7)


@dataclass(frozen=True)
class IsoFormat:
    """How an ISO record stores its image.

    Attributes:
        image_type: 2 for 640x480, 3 for cropped, or 7 for cropped and masked.
        codec: "png", or "jp2" for JPEG 2000.
        ratio: Above 1, JPEG 2000 is lossy, and this many times smaller than the raw pixels.
        mosip: The MOSIP purpose whose further rules apply; set by MOSIP_REGISTRATION and MOSIP_AUTHENTICATION.

    Raises:
        ConfigError: If a value or their combination is invalid.
    """

    image_type: ImageType = VGA
    codec: Codec = "png"
    ratio: float = 1
    mosip: MosipPurpose | None = None

    def __post_init__(self) -> None:
        if self.image_type not in get_args(ImageType):
            raise ConfigError(f"the ISO image type must be 2, 3 or 7, not {self.image_type!r}")
        if self.codec not in get_args(Codec):
            raise ConfigError(f"codec must be 'png' or 'jp2', not {self.codec!r}")
        if not (isinstance(self.ratio, int | float) and 1 <= self.ratio <= MAX_RATIO):
            raise ConfigError(f"ratio must be from 1 to {MAX_RATIO}, not {self.ratio!r}")
        if self.ratio > 1 and self.codec != "jp2":
            raise ConfigError("a ratio above 1 needs codec jp2")


MOSIP_REGISTRATION = IsoFormat(CROPPED, "jp2", mosip="registration")
# MOSIP allows a ratio of 15, which the encoder's rate control would exceed slightly.
MOSIP_AUTHENTICATION = IsoFormat(MASKED, "jp2", ratio=14, mosip="authentication")


def select_iso_format(
    image_type: ImageType | None = None,
    codec: Codec | None = None,
    ratio: float | None = None,
    mosip: MosipPurpose | None = None,
) -> IsoFormat:
    """Return the format for a user's options, where None is an option not given; raise ConfigError if they conflict."""
    if mosip is None:
        return IsoFormat(image_type or VGA, codec or "png", 1 if ratio is None else ratio)
    if (image_type, codec, ratio) != (None, None, None):
        raise ConfigError("mosip sets the type, codec and ratio, so it cannot be combined with them")
    return MOSIP_REGISTRATION if mosip == "registration" else MOSIP_AUTHENTICATION


def encode_iso_record(
    gray: GrayImage, eye: Eye, time: datetime | None = None, iso_format: IsoFormat | None = None
) -> bytes:
    """Return an ISO/IEC 19794-6:2011 record of one eye.

    Args:
        gray: The eye's image.
        eye: The eye, in the pixels of `gray`.
        time: When the image was captured; by default, now.
        iso_format: By default, a 640x480 PNG image.

    Raises:
        RecordError: If `iso_format` is MOSIP_REGISTRATION and the side of `eye` is unknown.
    """
    iso_format = iso_format or IsoFormat()
    if iso_format.mosip == "registration" and eye.side == "unknown":
        raise RecordError("MOSIP registration needs the side of the eye, which is unknown")
    image, eye = _crop_image(gray, eye, iso_format.image_type)
    if iso_format.image_type == MASKED:
        image = _mask_image(image, eye)
    ratio = iso_format.ratio
    if iso_format.mosip == "authentication":
        ratio = min(ratio, max(image.size / _MOSIP_MIN_IMAGE_BYTES, 2))
    # The standard counts no eye if the side is unknown, but MOSIP's validator always requires one.
    eye_count = 0 if eye.side == "unknown" and not iso_format.mosip else 1
    return pack_record(image, eye, time or datetime.now(UTC), iso_format.image_type, iso_format.codec, ratio, eye_count)


def _crop_image(gray: GrayImage, eye: Eye, image_type: ImageType) -> tuple[GrayImage, Eye]:
    """Return the image in the size of `image_type`, and `eye` in its pixels."""
    if image_type == VGA:
        height, width = gray.shape
        return (gray, eye) if (width, height) == SAVED_SIZE else crop_eye_image(gray, eye)
    width = 2 * round((1 + HORIZONTAL_MARGIN) * eye.iris.r)
    height = 2 * round((1 + VERTICAL_MARGIN) * eye.iris.r)
    return center_on_iris(gray, eye, (width, height))


def _mask_image(gray: GrayImage, eye: Eye) -> GrayImage:
    """Fill the eyelids and the sclera with constants. Only the boundaries are smoothed, so iris pixels are kept."""
    x, y = create_pixel_grid(gray.shape)
    fill_levels = np.zeros_like(gray)
    fill_levels[eye.iris.compute_signed_distance(x, y) > 0] = SCLERA_MASK_LEVEL
    fill_levels[~np.broadcast_to(eye.geometry.is_between_lids(x, y), gray.shape)] = EYELID_MASK_LEVEL
    filled = np.where(fill_levels, fill_levels, gray)
    boundaries = cv2.morphologyEx(fill_levels, cv2.MORPH_GRADIENT, np.ones(_SMOOTHING_KERNEL_SIZE, np.uint8))
    return np.where(boundaries, cv2.GaussianBlur(filled, _SMOOTHING_KERNEL_SIZE, 0), filled)
