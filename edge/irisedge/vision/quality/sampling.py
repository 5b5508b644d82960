"""The samples that the contrast, texture and print metrics share."""

import cv2
import numpy as np
from msgspec import Struct

from irisedge.core.arrays import FloatArray, GrayImage
from irisedge.core.geometry import EyeGeometry
from irisedge.vision.normalization import Ring, RingGrid, compute_visibility

ANGLE_COUNT = 128
RADIAL_POSITIONS = (np.arange(30) + 0.5) / 30
_SCLERA_RADIUS = 1.15  # in iris radii
_GRID = RingGrid(
    [
        *map(Ring.from_radial_position, RADIAL_POSITIONS),
        Ring(0, 0.5, 0),
        Ring(0, 0.75, 0),
        Ring(1, 0, _SCLERA_RADIUS),
    ],
    np.linspace(0, 2 * np.pi, ANGLE_COUNT, endpoint=False),
)
# The rings and the quantile of each level in EyeSamples.
_LEVEL_QUANTILES = (
    (np.s_[30:32], 0.5),
    (np.s_[4:15:5], 0.5),
    (np.s_[16:25:4], 0.5),
    (np.s_[32], 0.5),
    (np.s_[4:25:5], 0.75),
)


class EyeSamples(Struct, frozen=True):
    """Rings of gray levels, by ring and angle: the iris at RADIAL_POSITIONS, then the pupil, then the sclera."""

    rings: GrayImage
    is_visible: FloatArray
    # The median of each region's visible samples, or 0 if it has none.
    pupil_level: int
    inner_iris_level: int
    outer_iris_level: int
    sclera_level: int
    unshaded_iris_level: int  # the upper quartile, which dense lashes do not lower as they do the medians

    @property
    def has_bright_pupil(self) -> bool:
        """Whether the retina reflects the illuminator, as it does one that is close to the lens."""
        return self.pupil_level > self.inner_iris_level


def sample_eye(gray: GrayImage, geometry: EyeGeometry) -> EyeSamples:
    """Return the samples of the eye that `geometry` locates in `gray`."""
    height, width = gray.shape
    iris = geometry.iris
    x, y = _GRID.compute_points(geometry)
    rings = cv2.remap(gray, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    if min(iris.x, iris.y, width - 1 - iris.x, height - 1 - iris.y) > _SCLERA_RADIUS * iris.r:
        is_visible = geometry.is_between_lids(x, y)
    else:
        is_visible = compute_visibility(gray.shape, geometry, x, y)
    levels = [_compute_quantile(rings[region][is_visible[region]], fraction) for region, fraction in _LEVEL_QUANTILES]
    return EyeSamples(rings, is_visible, *levels)


def _compute_quantile(values: GrayImage, fraction: float) -> int:
    """Return the quantile of the 1-D `values`, which are sorted in place; 0 if there are none."""
    values.sort(kind="stable")  # a radix sort, many times faster than np.quantile on so few bytes
    return values.item(int(fraction * len(values))) if len(values) else 0
