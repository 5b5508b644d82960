"""Crops around an iris, as the device extracts them from a slightly wrong estimate."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from irisedge.core.arrays import FloatArray, GrayImage, Size
from irisedge.core.geometry import Circle, Parabola, create_pixel_grid
from irisedge.synthetic.shading import compute_soft_step
from irisedge.vision.preprocessing import sample_patch
from irisedge_tools.augmentation import framing
from irisedge_tools.augmentation.camera import simulate_camera
from irisedge_tools.datasets.labeled_eye import LabeledEye

_EYELID_SAMPLE_X = np.linspace(-1.7, 1.7, 35)  # iris radii


class Crop:
    """A random crop of an eye. Curves are given as the networks output them: in units of `radius` from its center."""

    def __init__(
        self,
        eye: LabeledEye,
        size: Size,
        radius: float,
        error: float,
        rng: Generator,
        max_roll: float = framing.MAX_ROLL,
    ) -> None:
        """Crop `eye` to `size`, around an estimated iris that has `radius` in the crop.

        The estimate's position and log radius have the standard deviation `error`, in iris radii.
        """
        self._iris = eye.geometry.iris
        x_error, y_error, log_radius_error = rng.normal(0, error, 3).clip(-0.4, 0.4).tolist()
        self._estimate = Circle(x_error, y_error, math.exp(log_radius_error)).scale_and_translate(*self._iris)
        width, height = size
        center_x, center_y = center = ((width - 1) / 2, (height - 1) / 2)
        to_source = framing.sample_view_transform(
            self._estimate.center, self._estimate.r / radius, center, rng, max_roll
        )
        self.is_mirrored = bool(to_source[0, 0] < 0)
        self._to_crop = (cv2.invertAffineTransform(to_source) - np.outer(center, (0, 0, 1))) / radius
        self.iris_in_pixels = self.transform_circle(self._iris).scale_and_translate(*center, radius)

        source, left, top = _trim_image(eye, rng)
        image = sample_patch(source, to_source - [[0, 0, left], [0, 0, top]], size)
        if eye.geometry.upper_lid and rng.random() < 0.25:
            x, y = create_pixel_grid(image.shape)
            lid_heights = self.compute_lid_heights(eye.geometry.upper_lid, (x - center_x) / radius)
            image = _add_lid_shadow(image, ((y - center_y) / radius - lid_heights).astype(np.float32), rng)
        if rng.random() < 0.12:
            image = _raise_local_contrast(image, rng)
        self.image: GrayImage = simulate_camera(image, self.iris_in_pixels, rng)

    def transform_circle(self, circle: Circle) -> Circle:
        """Return `circle`, given in source pixels, in the crop's units."""
        x, y = (self._to_crop @ (circle.x, circle.y, 1)).tolist()
        return Circle(x, y, circle.r / self._estimate.r)

    def compute_lid_heights(self, lid: Parabola, columns: FloatArray) -> FloatArray:
        """Return the y at which `lid`, given in source pixels, crosses the x in `columns`; both in the crop's units."""
        source_x = self._iris.x + self._iris.r * np.sign(self._to_crop[0, 0]) * _EYELID_SAMPLE_X
        x, y = self._to_crop @ np.stack([source_x, lid.evaluate(source_x), np.ones_like(source_x)])
        heights: FloatArray = np.interp(columns, x, y)
        return heights


def _trim_image(eye: LabeledEye, rng: Generator) -> tuple[GrayImage, int, int]:
    """Return the image, sometimes trimmed close to the iris, with its left and top. An edge is not an eyelid."""
    if rng.random() < 0.75:
        return eye.image, 0, 0
    x, y, r = eye.geometry.iris
    extents = rng.uniform((-2.2, -1.5, 1.0, 0.9), (-1.0, -0.8, 2.2, 1.7))
    left, top, right, bottom = (max(round(edge), 0) for edge in (x, y, x, y) + r * extents)
    return eye.image[top:bottom, left:right], left, top


def _add_lid_shadow(image: GrayImage, depth_below_lid: FloatArray, rng: Generator) -> GrayImage:
    """Return `image` with the shadow that a high illuminator casts. The eyelid's edge lies inside the shadow."""
    falloff = compute_soft_step(rng.uniform(0.04, 0.22) - depth_below_lid, rng.uniform(0.08, 0.3))
    onset = compute_soft_step(depth_below_lid + rng.uniform(0.02, 0.12), 0.04)
    shaded: GrayImage = cv2.convertScaleAbs(image * (1 - rng.uniform(0.35, 0.85) * onset * falloff))
    return shaded


def _raise_local_contrast(image: GrayImage, rng: Generator) -> GrayImage:
    """Return `image` as from a camera that applies an unsharp mask and clips its shadows."""
    amount = rng.uniform(0, 1.2)
    black_level = rng.uniform(0.15, 0.55) * cv2.mean(image)[0]
    return cv2.addWeighted(image, 1 + amount, cv2.blur(image, (7, 7)), -amount, -black_level)
