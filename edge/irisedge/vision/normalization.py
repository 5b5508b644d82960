"""Daugman's rubber sheet: the iris resampled on rings between the pupil and the limbus."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from irisedge.core.arrays import FloatArray, GrayImage, Size
from irisedge.core.geometry import EyeGeometry


class Ring(NamedTuple):
    """A circle defined relative to an eye's pupil and iris."""

    center_weight: float  # 0 at the pupil's center, 1 at the iris's
    pupil_radii: float  # the radius is `pupil_radii * pupil.r + iris_radii * iris.r`
    iris_radii: float

    @classmethod
    def from_radial_position(cls, position: float) -> "Ring":
        """Return the rubber sheet's ring at `position`: 0 is the pupil's boundary, and 1 the limbus."""
        return cls(position, 1 - position, position)


class RingGrid:
    """Sample points at fixed angles on concentric rings.

    Each ring is linear in the two circles, and each point in its ring, so two small matrix products compute them all.
    """

    def __init__(self, rings: Sequence[Ring], angles: FloatArray) -> None:
        """`angles` are in radians, clockwise from the right."""
        center_weights, pupil_radii, iris_radii = np.array(rings).T
        # By circle parameter, axis, ring, and row of `_directions`.
        weights = np.zeros((6, 2, len(rings), 3), np.float32)
        pupil_x, pupil_y, pupil_r, iris_x, iris_y, iris_r = weights
        pupil_x[0, :, 0] = pupil_y[1, :, 0] = 1 - center_weights
        pupil_r[0, :, 1] = pupil_r[1, :, 2] = pupil_radii
        iris_x[0, :, 0] = iris_y[1, :, 0] = center_weights
        iris_r[0, :, 1] = iris_r[1, :, 2] = iris_radii
        self._ring_weights = weights.reshape(6, -1)
        self._ring_count = len(rings)
        self._directions = np.array([np.ones_like(angles), np.cos(angles), np.sin(angles)], np.float32)

    def compute_points(self, geometry: EyeGeometry) -> tuple[FloatArray, FloatArray]:
        """Return the x and the y of each point, by ring and angle."""
        circles = np.array([*geometry.pupil, *geometry.iris], np.float32)
        points = circles.dot(self._ring_weights).reshape(-1, 3).dot(self._directions)
        return points[: self._ring_count], points[self._ring_count :]


def unwrap_iris(gray: GrayImage, geometry: EyeGeometry, size: Size) -> GrayImage:
    """Return the iris of `gray` unwrapped to `size`, black where it is outside the image.

    Columns are angles, clockwise from the right; the first row is next to the pupil.
    """
    x, y = geometry.compute_rubber_sheet(size)
    return cv2.remap(gray, x, y, cv2.INTER_LINEAR)


def unwrap_mask(shape: tuple[int, ...], geometry: EyeGeometry, size: Size) -> GrayImage:
    """Return the mask of `unwrap_iris`: 255 between the eyelids and inside an image of `shape`, and 0 elsewhere."""
    x, y = geometry.compute_rubber_sheet(size)
    return compute_visibility(shape, geometry, x, y).astype(np.uint8) * 255


def compute_visibility(shape: tuple[int, ...], geometry: EyeGeometry, x: FloatArray, y: FloatArray) -> FloatArray:
    """Return, for each point (`x`, `y`), whether it is between the eyelids and inside an image of `shape`."""
    height, width = shape
    return geometry.is_between_lids(x, y) & (x >= 0) & (y >= 0) & (x <= width - 1) & (y <= height - 1)
