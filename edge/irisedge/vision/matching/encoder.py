"""Encode an iris as the signs of band-pass filter responses on its rubber sheet."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from irisedge.core.arrays import FloatArray, GrayImage
from irisedge.core.frame import validate_frame
from irisedge.core.geometry import EyeGeometry
from irisedge.core.results import Eye
from irisedge.errors import FrameError
from irisedge.vision.normalization import Ring, RingGrid, compute_visibility

SIDE_WIDTH = 96  # columns on each of the iris's two sides, clockwise from the top
_COLUMN_COUNT = 2 * SIDE_WIDTH
_RING_COUNT = 28
_ROWS_PER_FILTER = 16
_GRID = RingGrid(
    [Ring.from_radial_position(position) for position in np.linspace(0.05, 0.95, _RING_COUNT)],
    2 * np.pi * (np.arange(_COLUMN_COUNT) + 0.5) / _COLUMN_COUNT - np.pi / 2,
)

_ANTIALIAS_WIDTH = 0.03  # in iris radii: about the distance between two samples
_BLACK_OFFSET = 8  # gray levels added before the logarithm, which would otherwise amplify noise near black
_LASH_LINE_WIDTH = 0.08  # in iris radii below the upper eyelid
_GLARE_CONTRAST = 0.5  # the logarithm of a ratio to the iris's median
_SATURATION_LEVEL = math.log(248 + _BLACK_OFFSET)
_RIM_KERNEL = np.ones((3, 3), np.uint8)
_TREND_WINDOW = (35, 1)  # columns, rings
_OUTLIER_DEVIATIONS = 5.3  # in median absolute deviations: a darker sample is a lash, and a brighter one a glint
_MIN_DEVIATION = 1e-4  # above the rounding error of a flat iris
_MIN_VALID_WEIGHT = 0.8  # of a filter's support
_FRAGILE_WINDOW = (9, 1)
_FRAGILE_FRACTION = 0.5  # of the mean magnitude in _FRAGILE_WINDOW

# Fitted so that blurred and sharp irises have similar impostor distributions.
_NEAR_CORRELATION_WEIGHT = 3.0
_FAR_CORRELATION_WEIGHT = 6.0
_MAX_FOCUSED_FAR_CORRELATION = 0.15
_FAR_LAG = 3  # columns


def _create_gaussian_filters(length: int, centers: FloatArray, sigma: float, order: int) -> FloatArray:
    """Return one row of `length` taps for each of `centers`: a Gaussian, or its zero-mean derivative of `order`."""
    offsets = np.arange(length) - centers[:, None]
    taps = np.exp(-0.5 * (offsets / sigma) ** 2)
    taps /= taps.sum(axis=1, keepdims=True)
    if order:
        taps *= offsets**order - (taps * offsets**order).sum(axis=1, keepdims=True)
    filters: FloatArray = taps.astype(np.float32)
    return filters


class _SeparableFilter:
    """A product of Gaussian derivatives along the radius and the angle. Each is given as (sigma, order)."""

    def __init__(self, radial: tuple[float, int], angular: tuple[float, int]) -> None:
        row_centers = np.linspace(0.5, _RING_COUNT - 1.5, _ROWS_PER_FILTER)
        half_width = round(3 * angular[0])
        self._radial_taps = _create_gaussian_filters(_RING_COUNT, row_centers, *radial)
        self._angular_taps = _create_gaussian_filters(2 * half_width + 1, np.array([half_width]), *angular)

    def apply(self, sheet: FloatArray) -> FloatArray:
        return cv2.filter2D(self._radial_taps.dot(sheet), -1, self._angular_taps)


# One filter responds to radial fibers, and one to the corners of crypts. Neither responds to concentric structure,
# which all eyes share.
_FILTERS = (_SeparableFilter((1.1, 0), (1.1, 2)), _SeparableFilter((0.95, 1), (1.1, 1)))
_SUPPORT = _SeparableFilter((0.9, 0), (1.8, 0))
ROW_COUNT = len(_FILTERS) * _ROWS_PER_FILTER


@dataclass(frozen=True, slots=True)
class Template:
    """An iris code. It is biometric data: do not log it or store it; create it again from the image.

    Attributes:
        bit_count: The number of valid bits, out of 6,144.
    """

    bit_count: int = field(repr=False)
    redundancy: float = field(repr=False)  # proportional to the number of valid bits per independent bit
    packed_code: bytes = field(repr=False)  # two bit planes: the valid ones, and the valid zeros


def create_template(gray: GrayImage, eye: Eye) -> Template:
    """Return the template of one eye.

    Args:
        gray: A 2-D uint8 image.
        eye: An entry of a result's `eyes`, in the pixels of `gray`. Any quality is accepted: a poor eye gives a
            template with few valid bits, which matches nothing.

    Raises:
        FrameError: `gray` is not a 2-D uint8 array, or the iris is entirely outside it.
    """
    validate_frame(gray)
    texture, is_valid = _extract_texture(*_sample_iris(gray, eye.geometry))
    responses = np.concatenate([band_pass.apply(texture) for band_pass in _FILTERS])

    # A response that is small beside its neighbors changes sign from one image to the next.
    min_magnitudes = _FRAGILE_FRACTION * cv2.blur(abs(responses), _FRAGILE_WINDOW) + _MIN_DEVIATION / 10
    planes = np.array([responses > min_magnitudes, responses < -min_magnitudes])
    planes = planes.reshape(-1, _ROWS_PER_FILTER, _COLUMN_COUNT) & (_SUPPORT.apply(is_valid) > _MIN_VALID_WEIGHT)

    ones, zeros = planes.view(np.int8).reshape(2, -1)
    bit_count = int(np.count_nonzero(planes))
    redundancy = _estimate_redundancy((ones - zeros).astype(np.float32), bit_count)
    planes_by_side = planes.reshape(2, ROW_COUNT, 2, SIDE_WIDTH).swapaxes(1, 2)
    return Template(bit_count, redundancy, np.packbits(planes_by_side).tobytes())


def unpack_codes(templates: Sequence[Template]) -> FloatArray:
    """Return an array of shape (templates, sides, rows, columns): +1 or -1 for a valid bit, 0 for a masked one."""
    packed = np.frombuffer(b"".join([template.packed_code for template in templates]), np.uint8)
    planes = np.unpackbits(packed).view(np.int8).reshape(-1, 2, 2, ROW_COUNT, SIDE_WIDTH)
    return (planes[:, 0] - planes[:, 1]).astype(np.float32)


def _estimate_redundancy(code: FloatArray, bit_count: int) -> float:
    """Return a template's `redundancy`, from the correlation of its flattened `code` along the rings.

    Blur makes neighboring bits alike, so that strangers agree by chance more often than their bit count suggests.
    """
    near, far = (float(code[lag:].dot(code[:-lag])) / max(bit_count, 1) for lag in (1, _FAR_LAG))
    excess_far = max(far - _MAX_FOCUSED_FAR_CORRELATION, 0)
    return math.exp(_NEAR_CORRELATION_WEIGHT * max(near, 0) + _FAR_CORRELATION_WEIGHT * excess_far)


def _sample_iris(gray: GrayImage, geometry: EyeGeometry) -> tuple[FloatArray, FloatArray]:
    """Return the logarithm of the rubber sheet, and which of its samples are visible."""
    iris = geometry.iris
    box_width = max(round(_ANTIALIAS_WIDTH * iris.r), 1)
    reach = iris.r + box_width
    left, right, top, bottom = (max(round(center + d), 0) for center in iris.center for d in (-reach, reach))
    roi = gray[top:bottom, left:right]
    if not roi.size:
        height, width = gray.shape
        raise FrameError(f"the iris at ({iris.x:.0f}, {iris.y:.0f}) is outside the {width}x{height} image")
    smoothed = cv2.boxFilter(roi, cv2.CV_32F, (box_width, box_width))

    box_offset = 0.0 if box_width % 2 else 0.5  # a box of even width moves the image by half a pixel
    geometry = geometry.scale_and_translate(box_offset - left, box_offset - top, 1)
    if geometry.upper_lid:
        geometry = geometry._replace(upper_lid=geometry.upper_lid.scale_and_translate(0, _LASH_LINE_WIDTH * iris.r, 1))
    x, y = _GRID.compute_points(geometry)
    sheet = cv2.remap(smoothed, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    return np.log(sheet + _BLACK_OFFSET), compute_visibility(roi.shape, geometry, x, y)


def _extract_texture(sheet: FloatArray, is_visible: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return `sheet` without illumination, lashes and glints, and a mask that is 1 where that leaves texture."""
    # Glare as wide as the trend window is no outlier from the trend, so it is removed first, with its rim.
    glare_level = min(_estimate_median(sheet[is_visible]) + _GLARE_CONTRAST, _SATURATION_LEVEL)
    is_clear = is_visible & (cv2.dilate(sheet, _RIM_KERNEL) < glare_level)
    deviations = abs(_remove_trend(sheet, is_clear.astype(np.float32)))
    median_deviation = max(_estimate_median(deviations[is_clear]), _MIN_DEVIATION)
    is_valid = is_clear & (deviations < _OUTLIER_DEVIATIONS * median_deviation)
    weights = is_valid.astype(np.float32)
    return _remove_trend(sheet, weights), weights


def _estimate_median(values: FloatArray) -> float:
    """Return the median of every fifth of the 1-D `values`, or 0 if there are none."""
    subset = np.sort(values[::5])
    return float(subset[len(subset) // 2]) if len(subset) else 0.0


def _remove_trend(sheet: FloatArray, weights: FloatArray) -> FloatArray:
    """Return `sheet` less its weighted local mean along each ring, and 0 where `weights` is 0."""
    trend = cv2.blur(sheet * weights, _TREND_WINDOW) / (cv2.blur(weights, _TREND_WINDOW) + 1e-9)
    residuals: FloatArray = (sheet - trend) * weights
    return residuals
