"""Frames, and the interface of a source that yields them."""

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from irisedge.core.arrays import MAX_SIDE, GrayImage
from irisedge.errors import FrameError


class FrameMetadata(NamedTuple):
    """How a camera exposed a frame; None where it does not report the value. Field names are public JSON keys."""

    timestamp_ns: int  # the sensor's, counted from boot
    exposure_us: int | None
    gain: float | None
    lens_position: float | None
    dropped: int  # frames missed since the previous one


class Frame(NamedTuple):
    gray: GrayImage  # may be a view of a buffer that the source reuses for the next frame
    timestamp_ns: int | None = None  # monotonic; by default, the time at which the capture loop receives the frame
    source: str = ""
    number: int = 0  # index within its file or stream
    metadata: FrameMetadata | None = None
    low_resolution: GrayImage | None = None  # the same image, downscaled by the camera


class Unreadable(NamedTuple):
    """Yielded by a source in place of the frames that it cannot read."""

    source: str
    error: str


Source: TypeAlias = Iterable[Frame | Unreadable]


def validate_frame(gray: object) -> None:
    """Raise FrameError unless `gray` is a 2-D uint8 array with 1 to MAX_SIDE pixels a side."""
    if not isinstance(gray, np.ndarray):
        raise FrameError(f"a frame must be a 2-D uint8 NumPy array, not {type(gray).__name__}")
    if gray.ndim != 2 or gray.dtype.char != "B":
        raise FrameError(f"a frame must be a 2-D uint8 array of gray levels, not {gray.dtype} of shape {gray.shape}")
    height, width = gray.shape
    if not (0 < height <= MAX_SIDE and 0 < width <= MAX_SIDE):
        raise FrameError(f"a frame's sides must be 1 to {MAX_SIDE} pixels, not {width}x{height}")


def correct_orientation(frame: Frame, rotation: int, mirrored: bool) -> Frame:
    """Return `frame` rotated clockwise by `rotation` degrees, then flipped horizontally if `mirrored`.

    The images are views, not copies, because a wide frame is read only where its eyes are.
    """
    if not (rotation or mirrored):
        return frame

    def orient_image(gray: GrayImage) -> GrayImage:
        rotated = np.rot90(gray, -rotation // 90)
        return np.fliplr(rotated) if mirrored else rotated

    low_resolution = None if frame.low_resolution is None else orient_image(frame.low_resolution)
    return frame._replace(gray=orient_image(frame.gray), low_resolution=low_resolution)
