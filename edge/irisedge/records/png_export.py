"""An eye as PNG files, for matchers that take images."""

from enum import StrEnum

from irisedge.core.arrays import GrayImage, Size
from irisedge.core.results import Eye
from irisedge.vision import normalization
from irisedge.vision.png import encode_png

UNWRAPPED_SIZE = (512, 64)


class PngKind(StrEnum):
    """The images of one eye. Each value is the suffix of the file name."""

    IMAGE = ".png"
    MASK = "-mask.png"
    UNWRAPPED = "-unwrapped.png"
    UNWRAPPED_MASK = "-unwrapped-mask.png"

    @property
    def is_mask(self) -> bool:
        return self in (PngKind.MASK, PngKind.UNWRAPPED_MASK)


def render_mask(gray: GrayImage, eye: Eye) -> GrayImage:
    """Return an image of the shape of `gray`: 255 on the iris of `eye` between the eyelids, and 0 elsewhere."""
    return eye.geometry.render_mask(gray.shape)


def unwrap_iris(gray: GrayImage, eye: Eye, size: Size = UNWRAPPED_SIZE) -> GrayImage:
    """Return the iris of `eye` unwrapped to `size` (angles, radii): clockwise from the right, the pupil at the top."""
    return normalization.unwrap_iris(gray, eye.geometry, size)


def unwrap_mask(gray: GrayImage, eye: Eye, size: Size = UNWRAPPED_SIZE) -> GrayImage:
    """Return the mask of `unwrap_iris`: 255 between the eyelids and inside `gray`, and 0 elsewhere."""
    return normalization.unwrap_mask(gray.shape, eye.geometry, size)


def encode_eye_png(gray: GrayImage, eye: Eye, kind: PngKind) -> bytes:
    """Return the PNG file of `kind` for `eye`, which is in the pixels of `gray`."""
    match kind:
        case PngKind.IMAGE:
            return encode_png(gray)
        case PngKind.MASK:
            return encode_png(render_mask(gray, eye))
        case PngKind.UNWRAPPED:
            return encode_png(unwrap_iris(gray, eye))
        case PngKind.UNWRAPPED_MASK:
            return encode_png(unwrap_mask(gray, eye))
