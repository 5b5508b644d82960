"""Point a virtual camera at an eye: choose the frame's shape, zoom and roll, and the iris's position in it."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from irisedge.core.arrays import FloatArray, GrayImage, Size
from irisedge.core.geometry import Circle
from irisedge_tools.datasets.labeled_eye import LabeledEye

# Ranges of the margin: the distance of the iris's center from the frame's nearest edge, in radii; negative outside.
WHOLE = (0.88, math.inf)
CUT = (-0.7, 0.62)
ABSENT = (-math.inf, -0.7)
MAX_ROLL = 0.72  # radians
_PLACEMENT_CANDIDATE_COUNT = 48


def sample_frame_size(max_size: Size, rng: Generator) -> Size:
    """Return an even size within `max_size`: mostly 4:3, often portrait, else anything up to wide."""
    max_width, max_height = max_size
    draw = rng.random()
    if draw < 0.52:
        aspect = 4 / 3
    elif draw < 0.8:
        aspect = rng.uniform(0.54, 0.78)
    else:
        aspect = math.exp(rng.triangular(-0.4, 0.3, 0.8))
    height = min(max_height, max_width / aspect)
    return 2 * round(height * aspect / 2), 2 * round(height / 2)


def sample_view_transform(
    source_point: tuple[float, float],
    step: float,
    target_point: tuple[float, float],
    rng: Generator,
    max_roll: float = MAX_ROLL,
) -> FloatArray:
    """Return an affine map from a new image to a source image, with random mirroring and roll up to `max_roll`.

    It maps `target_point` to `source_point`, and one pixel to `step` pixels.
    """
    roll = rng.normal(0, 0.06) if rng.random() < 0.65 else rng.uniform(-max_roll, max_roll)
    x_sign = 1 if rng.random() < 0.5 else -1
    cos = step * math.cos(roll)
    sin = step * math.sin(roll)
    source_x, source_y = source_point
    x = x_sign * target_point[0]
    y = target_point[1]
    return np.array(
        [[x_sign * cos, -sin, source_x - cos * x + sin * y], [x_sign * sin, cos, source_y - sin * x - cos * y]]
    )


def frame_eye(
    eye: LabeledEye, size: Size, margin_range: tuple[float, float], rng: Generator
) -> tuple[GrayImage, Circle]:
    """Return a frame of `size` that shows `eye` with a margin in `margin_range`, and the iris in that frame."""
    width, height = size
    iris = eye.geometry.iris
    source_height, source_width = eye.image.shape
    radius_draws, x_draws, y_draws = rng.random((3, _PLACEMENT_CANDIDATE_COUNT))
    min_radius = 0.085 * max(size)
    r = min_radius * (0.56 * min(size) / min_radius) ** radius_draws**1.4
    min_margin, max_margin = margin_range
    # Candidates' centers are drawn from the frame, inset by this many radii.
    inset = r * {WHOLE: min_margin, ABSENT: -2.5}.get(margin_range, -1)
    x = inset + (width - 2 * inset) * x_draws
    y = inset + (height - 2 * inset) * y_draws
    margin = np.minimum(np.minimum(x, width - x), np.minimum(y, height - y)) / r
    step = iris.r / r
    # Beyond the source's edge its border is replicated, so take the first candidate that needs little of that.
    overhang = np.maximum(
        np.maximum(x - iris.x / step, width - x - (source_width - iris.x) / step) / width,
        np.maximum(y - iris.y / step, height - y - (source_height - iris.y) / step) / height,
    )
    allowed_overhang = 0.06 if rng.random() < 0.85 else 0.3
    margin_penalty = np.where((margin < min_margin) | (margin > max_margin), 9, 0)
    best = (np.maximum(overhang, allowed_overhang) + margin_penalty).argmin()
    framed_iris = Circle(x.item(best) - 0.5, y.item(best) - 0.5, r.item(best))
    to_source = sample_view_transform(iris.center, step.item(best), framed_iris.center, rng)
    return warp_image(eye.image, to_source, size), framed_iris


def frame_image(image: GrayImage, size: Size, max_zoom: float, rng: Generator) -> GrayImage:
    """Return a random view of the unlabeled `image`, stretched to `size` and enlarged by up to `max_zoom`."""
    source_height, source_width = image.shape
    width, height = size
    visible_fraction = max_zoom ** -(rng.random() ** 2)
    x, y = (side * (0.5 + (1 - visible_fraction) * (rng.random() - 0.5)) for side in (source_width, source_height))
    to_source = sample_view_transform((0, 0), visible_fraction, ((width - 1) / 2, (height - 1) / 2), rng)
    to_source *= [[source_width / width], [source_height / height]]
    to_source[:, 2] += x, y
    return warp_image(image, to_source, size)


def warp_image(image: GrayImage, to_source: FloatArray, size: Size) -> GrayImage:
    """Return the view of `size` that the affine map `to_source` selects from `image`."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, to_source, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
