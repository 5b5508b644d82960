"""Fit a parabola to an eyelid's key points, so that a stray one cannot bend it. Lengths are in iris radii.

The usual case is plain Python: on nine points, its arithmetic takes less time than the calls into NumPy would.
"""

from functools import lru_cache
from itertools import combinations

import numpy as np

from irisedge.core.arrays import FloatArray
from irisedge.core.geometry import Parabola, WeightedPoint

OUTLIER_THRESHOLD = 0.08  # a point further than this from the consensus parabola is dropped
# A least-squares fit moves toward an outlier, so one can hide behind any residual above this.
_MAX_CLEAN_RESIDUAL = 0.035
# The weights of the priors on the coefficients.
_CURVATURE_PRIOR_WEIGHT = 0.1
_SLOPE_PRIOR_WEIGHT = 1e-3
_OFFSET_PRIOR_WEIGHT = 1e-9


def fit_robust_parabola(points: list[WeightedPoint], prior_curvature: float) -> tuple[Parabola, list[WeightedPoint]]:
    """Return the parabola through the inliers among `points`, and those inliers.

    `prior_curvature` is a weak prior on its first coefficient, which stabilizes the fit to few points.
    """
    a, b, c = curve = _fit_parabola(points, prior_curvature)
    if len(points) <= 3 or max([abs((a * x + b) * x + c - y) for x, y, _ in points]) < _MAX_CLEAN_RESIDUAL:
        return curve, points
    inliers = _select_inliers(points)
    return _fit_parabola(inliers, prior_curvature), inliers


def _fit_parabola(points: list[WeightedPoint], prior_curvature: float) -> Parabola:
    """Return the weighted least-squares fit."""
    # The weighted sums of x to the power of n, and of y times that, starting from the priors' terms.
    sum_x0 = _OFFSET_PRIOR_WEIGHT
    sum_x4 = _CURVATURE_PRIOR_WEIGHT
    sum_x2y = _CURVATURE_PRIOR_WEIGHT * prior_curvature
    sum_x1 = sum_x2 = sum_x3 = sum_x0y = sum_x1y = 0.0
    for x, y, weight in points:
        weighted_x = weight * x
        weighted_square = weighted_x * x
        sum_x0 += weight
        sum_x1 += weighted_x
        sum_x2 += weighted_square
        sum_x3 += weighted_square * x
        sum_x4 += weighted_square * x * x
        sum_x0y += weight * y
        sum_x1y += weighted_x * y
        sum_x2y += weighted_square * y

    # Centering on the means eliminates c, and leaves two equations in a and b.
    mean_x = sum_x1 / sum_x0
    mean_square = sum_x2 / sum_x0
    square_variance = sum_x4 - mean_square * sum_x2
    x_variance = sum_x2 - mean_x * sum_x1 + _SLOPE_PRIOR_WEIGHT
    covariance = sum_x3 - mean_x * sum_x2
    square_y_covariance = sum_x2y - mean_square * sum_x0y
    x_y_covariance = sum_x1y - mean_x * sum_x0y
    determinant = square_variance * x_variance - covariance * covariance
    a = (square_y_covariance * x_variance - x_y_covariance * covariance) / determinant
    b = (x_y_covariance - a * covariance) / x_variance
    return Parabola(a, b, sum_x0y / sum_x0 - a * mean_square - b * mean_x)


def _select_inliers(points: list[WeightedPoint]) -> list[WeightedPoint]:
    """Return the points near the consensus parabola: RANSAC over every triple."""
    x, y, weights = zip(*points, strict=True)
    residuals = np.minimum(abs(_build_residual_matrix(x).dot(y)), OUTLIER_THRESHOLD).reshape(-1, len(points))
    best_residuals = residuals[residuals.dot(weights).argmin()].tolist()
    return [point for point, residual in zip(points, best_residuals, strict=True) if residual < OUTLIER_THRESHOLD]


@lru_cache(maxsize=64)
def _build_residual_matrix(x: tuple[float, ...]) -> FloatArray:
    """Return the map from the heights at `x` to their residuals from the parabola through each triple of them."""
    powers = np.vander(x, 3)
    identity = np.eye(len(x))
    triples = np.array(list(combinations(range(len(x)), 3)))
    fits = powers @ np.linalg.solve(powers[triples], identity[triples])
    residuals: FloatArray = fits - identity
    return residuals.reshape(-1, len(x))
