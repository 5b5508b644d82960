"""Fit an ellipse to a nearly circular edge."""

import math

import cv2
import numpy as np
from msgspec import Struct

from irisedge.core.arrays import FloatArray

RAY_ANGLES = 2 * np.pi * (np.arange(64) + 0.5) / 64
# A circle's three terms, then the second harmonic, which makes it an ellipse.
_HARMONICS = np.array(
    [np.ones_like(RAY_ANGLES), np.cos(RAY_ANGLES), np.sin(RAY_ANGLES), np.cos(2 * RAY_ANGLES), np.sin(2 * RAY_ANGLES)]
)
_HARMONIC_PRODUCTS = (_HARMONICS[:, None] * _HARMONICS).reshape(-1, len(RAY_ANGLES))
_REGULARIZATION = np.diag([1e-3, 1e-3, 1e-3, 0.5, 0.5])  # favors a circle where little of the edge is visible
_OUTLIER_THRESHOLD = 2  # in RMS residuals


class Edge(Struct, frozen=True):
    """An edge's position at each of RAY_ANGLES."""

    offsets: FloatArray  # outward from a circle, relative to its radius
    is_valid: FloatArray


class EllipseFit(Struct, frozen=True):
    """All lengths are relative to the circle's radius."""

    ovality: complex  # the second harmonic: its magnitude is (a - b) / (a + b), and its phase twice the a axis's angle
    ovality_error: float  # the standard error
    residuals: FloatArray
    rms_residual: float


def fit_ellipse(edge: Edge) -> EllipseFit:
    """Return the least-squares fit to the valid points of `edge`."""
    weights = edge.is_valid.astype(float)
    offsets = edge.offsets * weights
    normal_matrix = _HARMONIC_PRODUCTS.dot(weights).reshape(_REGULARIZATION.shape) + _REGULARIZATION
    _, covariance = cv2.invert(normal_matrix, None, cv2.DECOMP_CHOLESKY)
    coefficients = covariance.dot(_HARMONICS.dot(offsets))
    residuals = offsets - coefficients.dot(_HARMONICS) * weights
    point_count = round(normal_matrix.item(0))  # the first harmonic is 1
    rms_residual = math.sqrt(residuals.dot(residuals) / max(point_count - len(_HARMONICS), 1))
    ovality_error = rms_residual * math.sqrt(covariance.item(3, 3) + covariance.item(4, 4))
    return EllipseFit(complex(coefficients.item(3), coefficients.item(4)), ovality_error, residuals, rms_residual)


def refit_without_outliers(edge: Edge, fit: EllipseFit) -> EllipseFit:
    """Return the fit to those points of `edge` that are close to `fit`."""
    is_inlier = abs(fit.residuals) <= _OUTLIER_THRESHOLD * fit.rms_residual
    return fit_ellipse(Edge(edge.offsets, edge.is_valid & is_inlier))
