"""An image of an eye together with its geometry."""

import math
from typing import NamedTuple, Self

import cv2

from irisedge.core.arrays import GrayImage
from irisedge.core.geometry import EyeGeometry, compute_resize_transform
from irisedge.core.results import EyeSide


class LabeledEye(NamedTuple):
    image: GrayImage
    geometry: EyeGeometry
    side: EyeSide = "unknown"
    is_rendered: bool = False

    @property
    def opening(self) -> float:
        """The distance between the eyelids at the pupil, in iris radii; infinite unless both are labeled."""
        pupil, iris, upper, lower = self.geometry
        return (lower.evaluate(pupil.x) - upper.evaluate(pupil.x)) / iris.r if upper and lower else math.inf

    @property
    def is_open(self) -> bool:
        """Whether the eyelids are so far apart that the gate must accept. Between open and closed it may do either.

        Most of the pupil must show: in the gate's input, the lower half of a large pupil looks like the dark iris of a
        half-closed eye.
        """
        pupil, iris, upper, _ = self.geometry
        pupil_clearance = pupil.y - upper.evaluate(pupil.x) if upper else math.inf
        return pupil_clearance > max(0.14 * iris.r, 0.6 * pupil.r) and self.opening > 0.8

    def resize_to_radius(self, radius: float) -> Self:
        """Return this eye resized so that its iris has `radius`."""
        scale = radius / self.geometry.iris.r
        image = cv2.resize(self.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return self._replace(image=image, geometry=self.geometry.scale_and_translate(*compute_resize_transform(scale)))
