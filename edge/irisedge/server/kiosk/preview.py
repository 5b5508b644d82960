"""The live preview, which carries no iris texture.

A blurred or downscaled iris still matches, and covering the located irises would expose those that the pipeline missed.
So the preview keeps only the frame's coarse brightness, and draws each located eye over it from its geometry.
"""

import math
from time import monotonic
from typing import NamedTuple

import cv2
import numpy as np

from irisedge.core.arrays import FloatArray, GrayImage
from irisedge.core.capture import Capture
from irisedge.core.frame import Frame
from irisedge.core.geometry import Circle, Parabola, compute_resize_transform
from irisedge.core.results import Eye, Result
from irisedge.server.jobs import Job
from irisedge.server.listener import WorkerListener

VIEWER_TIMEOUT_SECONDS = 2
_MIN_INTERVAL_SECONDS = 0.06
_LONG_SIDE_PIXELS = 400
_JPEG_QUALITY = 85

_MAX_CELL_COUNT = 16  # along the frame's long side
_MIN_CELL_PIXELS = 48
_SAMPLES_PER_CELL = 12  # along each side
_GRAY_LEVEL_STEP = 16

# Blue, green, red, as in the page's theme.
_BACKDROP_COLORS = np.linspace((53, 34, 23), (170, 138, 112), 256).astype(np.uint8)[:, None]
_SCLERA_COLOR = (251, 246, 243)
_PUPIL_COLOR = (32, 20, 13)
_ACCEPTABLE_COLOR = (160, 214, 79)
_UNACCEPTABLE_COLOR = (233, 180, 86)
_EYE_HALF_WIDTH = 2.0  # in iris radii
_SUBPIXEL_BITS = 4


class PreviewFrame(NamedTuple):
    """All that the preview retains of a frame."""

    cells: GrayImage  # the quantized mean of each cell of a coarse grid
    shape: tuple[int, ...]  # of the original frame
    eyes: list[Eye]


class Preview(WorkerListener):
    """Reduces frames in the worker's thread while a client requests previews. The client's handler draws them."""

    def __init__(self) -> None:
        self._latest_frame: PreviewFrame | None = None
        self._last_request_time = -math.inf
        self._last_update_time = -math.inf

    def on_frame(self, frame: Frame, result: Result, capture: Capture) -> None:
        now = monotonic()
        has_viewer = now - self._last_request_time < VIEWER_TIMEOUT_SECONDS
        if has_viewer and now - self._last_update_time >= _MIN_INTERVAL_SECONDS:
            self._latest_frame = reduce_frame(frame.gray, result)
            self._last_update_time = now

    def on_job_ended(self, job: Job) -> None:
        self._latest_frame = None

    def encode_jpeg(self) -> bytes | None:
        """Return the preview of the running capture's latest frame, or None if there is none."""
        self._last_request_time = monotonic()
        frame = self._latest_frame
        return encode_preview(frame) if frame else None


def reduce_frame(gray: GrayImage, result: Result) -> PreviewFrame:
    """Discard all of `gray` but its coarse brightness. What is kept does not depend on `result`."""
    cell_pixels = max(max(gray.shape) / _MAX_CELL_COUNT, _MIN_CELL_PIXELS)
    row_count, column_count = (max(round(length / cell_pixels), 1) for length in gray.shape)
    stride = round(cell_pixels / _SAMPLES_PER_CELL)
    means = cv2.resize(gray[::stride, ::stride], (column_count, row_count), interpolation=cv2.INTER_AREA)
    return PreviewFrame(means // _GRAY_LEVEL_STEP * _GRAY_LEVEL_STEP, gray.shape, result.eyes)


def encode_preview(frame: PreviewFrame) -> bytes:
    """Return `frame` as a JPEG, mirrored so that the subject moves as in a mirror."""
    scale = _LONG_SIDE_PIXELS / max(frame.shape)
    height, width = (max(round(scale * length), 1) for length in frame.shape)
    backdrop = cv2.resize(frame.cells, (width, height), interpolation=cv2.INTER_CUBIC)
    image = cv2.applyColorMap(backdrop, _BACKDROP_COLORS)
    for eye in frame.eyes:
        _draw_eye(image, eye.scale_and_translate(*compute_resize_transform(scale)))
    _, jpeg = cv2.imencode(".jpg", cv2.flip(image, 1), [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
    return jpeg.tobytes()


def _draw_eye(image: FloatArray, eye: Eye) -> None:
    """Draw a flat sclera, iris and pupil, clipped to the opening between the eyelids."""
    upper_outline = _compute_lid_outline(eye.iris, eye.upper_lid, default_offset=-eye.iris.r)
    lower_outline = _compute_lid_outline(eye.iris, eye.lower_lid, default_offset=eye.iris.r)
    outline = np.round(np.vstack([upper_outline, lower_outline[::-1]]) * 2**_SUBPIXEL_BITS).astype(np.int32)
    opening = np.zeros(image.shape[:2], np.uint8)
    cv2.fillPoly(opening, [outline], 255, cv2.LINE_8, _SUBPIXEL_BITS)
    eyeball = image.copy()
    cv2.fillPoly(eyeball, [outline], _SCLERA_COLOR, cv2.LINE_8, _SUBPIXEL_BITS)
    _fill_circle(eyeball, eye.iris, _ACCEPTABLE_COLOR if eye.quality.acceptable else _UNACCEPTABLE_COLOR)
    _fill_circle(eyeball, eye.pupil, _PUPIL_COLOR)
    cv2.copyTo(eyeball, opening, image)
    cv2.polylines(image, [outline], True, _PUPIL_COLOR, max(round(eye.iris.r / 16), 2), cv2.LINE_AA, _SUBPIXEL_BITS)


def _compute_lid_outline(iris: Circle, lid: Parabola | None, default_offset: float) -> FloatArray:
    """Return the points of an arc between the eye's corners. A fitted `lid` is valid only across the iris."""
    offset = lid.evaluate(iris.x) - iris.y if lid else default_offset
    position = np.linspace(-1, 1, 33)
    return np.column_stack([iris.x + _EYE_HALF_WIDTH * iris.r * position, iris.y + offset * (1 - position**2)])


def _fill_circle(image: FloatArray, circle: Circle, color: tuple[int, int, int]) -> None:
    x, y, radius = (round(value * 2**_SUBPIXEL_BITS) for value in circle)
    cv2.circle(image, (x, y), radius, color, cv2.FILLED, cv2.LINE_AA, _SUBPIXEL_BITS)
