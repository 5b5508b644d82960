"""Draw a result on its frame."""

from typing import TypeAlias

import cv2
import numpy as np

from irisedge.core.arrays import FloatArray, GrayImage
from irisedge.core.geometry import EyeGeometry
from irisedge.core.results import Result
from irisedge.vision.labels import describe_result

Color: TypeAlias = tuple[int, ...]  # blue, green, red

# Distinguishable with color blindness.
CIRCLE_COLOR = (233, 180, 86)
EYELID_COLOR = (0, 159, 230)
KEY_POINT_COLOR = (66, 228, 240)
TEXT_COLOR = (255, 255, 255)
_FRACTION_BITS = 4  # of OpenCV's fixed-point coordinates
# Chroma subsampling would fade the one-pixel lines.
_JPEG_PARAMETERS = (
    cv2.IMWRITE_JPEG_QUALITY,
    92,
    cv2.IMWRITE_JPEG_SAMPLING_FACTOR,
    cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444,
)


def draw_result(gray: GrayImage, result: Result) -> FloatArray:
    """Return a BGR copy of `gray` with the circles, key points and parabolas of `result`, and a caption."""
    image: FloatArray = cv2.cvtColor(gray, cv2.COLOR_GRAY2BGR)
    for eye in result.eyes:
        draw_geometry(image, eye.geometry)
        x, y, r = eye.iris
        for u, v, _ in eye.key_points:
            _draw_circle(image, x + r * u, y + r * v, max(r / 40, 1.5), KEY_POINT_COLOR, cv2.FILLED)
    _draw_caption(image, describe_result(result))
    return image


def encode_overlay(image: FloatArray) -> bytes:
    """Return the BGR `image` as a JPEG file, which encodes seven times faster than a PNG."""
    return cv2.imencode(".jpg", image, _JPEG_PARAMETERS)[1].tobytes()


def draw_geometry(
    image: FloatArray, geometry: EyeGeometry, colors: tuple[Color, Color] = (CIRCLE_COLOR, EYELID_COLOR)
) -> None:
    """Draw `geometry` on the BGR `image`, in place. `colors` are those of the circles and of the eyelids."""
    circle_color, eyelid_color = colors
    iris = geometry.iris
    thickness = max(round(iris.r / 90), 1)
    for circle in (geometry.pupil, iris):
        _draw_circle(image, circle.x, circle.y, circle.r, circle_color, thickness)
    x = iris.x + iris.r * np.linspace(-1.25, 1.25, 40)
    for eyelid in filter(None, geometry.eyelids):
        points = np.column_stack([x, eyelid.evaluate(x)]) * 2**_FRACTION_BITS
        cv2.polylines(image, [points.astype(np.int32)], False, eyelid_color, thickness, cv2.LINE_AA, _FRACTION_BITS)


def _draw_circle(image: FloatArray, x: float, y: float, radius: float, color: Color, thickness: int) -> None:
    center = (_convert_to_fixed_point(x), _convert_to_fixed_point(y))
    cv2.circle(image, center, _convert_to_fixed_point(radius), color, thickness, cv2.LINE_AA, _FRACTION_BITS)


def _draw_caption(image: FloatArray, text: str) -> None:
    scale = image.shape[1] / 1200
    image[: round(44 * scale)] //= 3  # a dark band behind the text
    origin = (round(12 * scale), round(31 * scale))
    thickness = max(round(1.5 * scale), 1)
    cv2.putText(image, text, origin, cv2.FONT_HERSHEY_SIMPLEX, scale, TEXT_COLOR, thickness, cv2.LINE_AA)


def _convert_to_fixed_point(pixels: float) -> int:
    return round(pixels * (1 << _FRACTION_BITS))
