"""The pupil's edge: its width gives sharpness and motion blur, its shape circularity and gaze, and its position a
more exact pupil.

Every eye has this edge and it is a true step, so its width does not depend on texture, contrast or sensor noise.
"""

import math
from statistics import median_high

import cv2
import numpy as np
from msgspec import Struct

from irisedge.core.arrays import FloatArray, GrayImage
from irisedge.core.geometry import Circle, EyeGeometry
from irisedge.vision.normalization import Ring, RingGrid
from irisedge.vision.quality.ellipse import RAY_ANGLES, Edge, fit_ellipse
from irisedge.vision.quality.gaze import estimate_gaze_angle
from irisedge.vision.quality.sampling import EyeSamples

# The width is measured in four sectors of the lower half, which eyelids and lashes seldom reach.
_LOWER_RAYS = np.s_[:32]
_SECTORS = (np.s_[:8], np.s_[8:16], np.s_[16:24], np.s_[24:32])
_RAY_ENDS = np.s_[6, 1::2]  # the samples of EyeSamples that lie at RAY_ANGLES, near the outer ends of the rays

_SAMPLE_STEP = 0.01  # in iris radii
_SLOPE_SPAN = 3  # in samples
_SAMPLE_OFFSETS = _SAMPLE_STEP * np.arange(-13, 14)
_SLOPE_OFFSETS = _SAMPLE_OFFSETS + _SLOPE_SPAN * _SAMPLE_STEP / 2
_GRID = RingGrid([Ring(0, 1, offset) for offset in _SAMPLE_OFFSETS], RAY_ANGLES)

_HALF_SHARPNESS_WIDTH = 0.075  # the edge width, in iris radii, at which `sharpness` is 50
_STEP_OFFSET = 3  # gray levels; keeps an underexposed edge from measuring as sharp
_MIN_SLOPE = 0.1
_SECTOR_BLUR_RATIO = 0.84  # the fraction of a motion blur's length that separates the widest and narrowest sector
_GLINT_CONTRAST = 0.15  # of the median step, above the rays' median peak
_STEP_TOLERANCE = 0.7  # of the median step; a ray beyond it crosses a lash or a glint

# Tukey's biweight of each offset: an edge that is this many iris radii from the circle is not the pupil's.
_MAX_EDGE_OFFSET = 0.1
_OFFSET_INFLUENCES = _SLOPE_OFFSETS * np.maximum(1 - (_SLOPE_OFFSETS / _MAX_EDGE_OFFSET) ** 2, 0) ** 2
# The gains are below 1 because the errors of the refiner and of the edge are independent: a weighted mean has less.
_CENTER_GAIN = 0.8
_RADIUS_GAIN = 0.5
# The change of the pupil's x, y and r for each ray's influence.
_CORRECTION_WEIGHTS = np.array(
    [
        2 * _CENTER_GAIN * np.cos(RAY_ANGLES),
        2 * _CENTER_GAIN * np.sin(RAY_ANGLES),
        np.full_like(RAY_ANGLES, _RADIUS_GAIN),
    ]
) / len(RAY_ANGLES)


class PupilEdge(Struct, frozen=True):
    pupil: Circle  # moved toward the edge
    metrics: dict[str, float]  # `sharpness`, `motion_blur`, `pupil_boundary_circularity` and `gaze_angle`


def measure_pupil_edge(gray: GrayImage, geometry: EyeGeometry, samples: EyeSamples) -> PupilEdge:
    """Return the measurements of the edge near the pupil of `geometry`."""
    x, y = _GRID.compute_points(geometry)
    rays = cv2.boxFilter(cv2.remap(gray, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE), cv2.CV_32F, (3, 1))
    if samples.has_bright_pupil:
        rays *= -1
    slopes = rays[_SLOPE_SPAN:] - rays[:-_SLOPE_SPAN]
    peaks = cv2.reduce(rays, 0, cv2.REDUCE_MAX)[0]
    steps = peaks - cv2.reduce(rays, 0, cv2.REDUCE_MIN)[0]
    max_slopes = cv2.reduce(slopes, 0, cv2.REDUCE_MAX)[0]
    lower_peaks = peaks[_LOWER_RAYS].tolist()
    lower_steps = steps[_LOWER_RAYS].tolist()
    lower_slopes = max_slopes[_LOWER_RAYS].tolist()
    median_step = median_high(lower_steps)

    # A glint keeps its sharp sides along a motion blur, so its rays get no width.
    glint_level = median_high(lower_peaks) + _GLINT_CONTRAST * median_step
    ray_widths = [
        (step + _STEP_OFFSET) / (slope if slope > _MIN_SLOPE else _MIN_SLOPE) if peak <= glint_level else None
        for peak, step, slope in zip(lower_peaks, lower_steps, lower_slopes, strict=True)
    ]
    min_width, max_width = _compute_width_range(ray_widths)

    is_valid = samples.is_visible[_RAY_ENDS] & (abs(steps - median_step) < _STEP_TOLERANCE * median_step)
    edge_indexes = slopes.argmax(0)
    edge = Edge(_SLOPE_OFFSETS.take(edge_indexes) * (geometry.iris.r / geometry.pupil.r), is_valid)
    fit = fit_ellipse(edge)
    deviation = math.sqrt(fit.rms_residual**2 + abs(fit.ovality) ** 2 / 2)
    metrics = {
        "sharpness": 100 / (1 + (max_width / _HALF_SHARPNESS_WIDTH) ** 4),
        "motion_blur": 100 * math.sqrt(max_width**2 - min_width**2) / _SECTOR_BLUR_RATIO,
        "pupil_boundary_circularity": max(100 * (1 - deviation), 0.0),
        "gaze_angle": estimate_gaze_angle(gray, geometry, edge, fit),
    }
    return PupilEdge(_correct_pupil(geometry, _OFFSET_INFLUENCES.take(edge_indexes) * is_valid), metrics)


def _correct_pupil(geometry: EyeGeometry, influences: FloatArray) -> Circle:
    """Return the pupil of `geometry` after one step of a robust fit, from each ray's influence in iris radii."""
    x, y, r = geometry.pupil
    scale = geometry.iris.r
    dx, dy, dr = _CORRECTION_WEIGHTS.dot(influences).tolist()
    return Circle(x + scale * dx, y + scale * dy, r + scale * dr)


def _compute_width_range(ray_widths: list[float | None]) -> tuple[float, float]:
    """Return the smallest and the largest of the sectors' median edge widths, in iris radii."""
    sectors = [list(filter(None, ray_widths[sector])) for sector in _SECTORS]
    widths = [median_high(sector) for sector in sectors if sector]
    return _SLOPE_SPAN * _SAMPLE_STEP * min(widths), _SLOPE_SPAN * _SAMPLE_STEP * max(widths)
