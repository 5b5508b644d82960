"""The gaze angle, from the foreshortening of the pupil, confirmed by that of the limbus."""

import math

import cv2
import numpy as np

from irisedge.core.arrays import GrayImage
from irisedge.core.geometry import EyeGeometry
from irisedge.vision.normalization import Ring, RingGrid, compute_visibility
from irisedge.vision.quality.ellipse import RAY_ANGLES, Edge, EllipseFit, fit_ellipse, refit_without_outliers

CORNEAL_REFRACTION = 1.12  # through the cornea, a pupil is foreshortened as by the gaze angle over this
_FRONTAL_OVALITY = 0.035  # 24 degrees; many pupils are this oval, so a lower value needs no second look
_STANDARD_ERROR_COUNT = 6  # large, because the errors of neighboring rays are correlated

_LIMBUS_STEP = 0.02  # in iris radii
_LIMBUS_OFFSETS = _LIMBUS_STEP * np.arange(-13, 14)
_LIMBUS_GRID = RingGrid([Ring(1, 0, 1 + offset) for offset in _LIMBUS_OFFSETS], RAY_ANGLES)
_LIMBUS_SLOPE_SPAN = 4  # in samples
_OCCLUSION_RING = 18  # index of the ring, 0.1 radii outside the limbus, that must be visible
_MIN_LIMBUS_RAY_COUNT = 12
_LIMBUS_TOLERANCE = 0.025  # a frontal limbus is wider than it is high, which hides this much of a sideways gaze


def estimate_gaze_angle(gray: GrayImage, geometry: EyeGeometry, pupil_edge: Edge, pupil_fit: EllipseFit) -> float:
    """Return the angle between the gaze and the camera's axis, in degrees; `pupil_fit` is the fit to `pupil_edge`."""
    if abs(pupil_fit.ovality) > _FRONTAL_OVALITY:
        pupil_fit = refit_without_outliers(pupil_edge, pupil_fit)
    # Only the ovality that an irregular or half-hidden edge cannot explain counts.
    variance = (_STANDARD_ERROR_COUNT * pupil_fit.ovality_error) ** 2
    ovality = math.sqrt(max(abs(pupil_fit.ovality) ** 2 - variance, 0))
    if ovality > _FRONTAL_OVALITY:
        ovality = min(ovality, _compute_max_ovality(_find_limbus(gray, geometry), pupil_fit.ovality))
    axis_ratio = max((1 - ovality) / (1 + ovality), 0)
    return min(CORNEAL_REFRACTION * math.degrees(math.acos(axis_ratio)), 90.0)


def _find_limbus(gray: GrayImage, geometry: EyeGeometry) -> Edge:
    x, y = _LIMBUS_GRID.compute_points(geometry)
    rays = cv2.boxFilter(cv2.remap(gray, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE), cv2.CV_32F, (3, 3))
    slopes = rays[_LIMBUS_SLOPE_SPAN:] - rays[:-_LIMBUS_SLOPE_SPAN]
    offsets = _LIMBUS_OFFSETS.take(slopes.argmax(axis=0) + _LIMBUS_SLOPE_SPAN // 2)
    return Edge(offsets, compute_visibility(gray.shape, geometry, x[_OCCLUSION_RING], y[_OCCLUSION_RING]))


def _compute_max_ovality(limbus: Edge, pupil_ovality: complex) -> float:
    """Return the most of `pupil_ovality` that can be foreshortening: an oval pupil in a round limbus is anatomy."""
    if np.count_nonzero(limbus.is_valid) < _MIN_LIMBUS_RAY_COUNT:
        return math.inf
    fit = refit_without_outliers(limbus, fit_ellipse(limbus))
    aligned_ovality = (fit.ovality * abs(pupil_ovality) / pupil_ovality).real
    return max(aligned_ovality, 0) + fit.ovality_error + _LIMBUS_TOLERANCE
