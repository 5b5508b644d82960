"""The edges of a left eye's lids, from corner to corner."""

from typing import NamedTuple

import numpy as np

from irisedge.core.arrays import FloatArray
from irisedge.core.geometry import Parabola, Point
from irisedge.synthetic.appearance import EyeAppearance
from irisedge.synthetic.canvas import CURVE_X, sample_curve_noise
from irisedge.synthetic.shading import compute_ridge

_RELAXED_LID_Y = -0.45  # an upper lid below this height is closing


class Eyelids(NamedTuple):
    """Curves in iris coordinates. Beyond the corners, `upper` and `lower` coincide."""

    upper: FloatArray
    lower: FloatArray
    relaxed_upper: FloatArray  # the upper lid before a blink; the skin folds follow it
    nasal_corner: Point
    temporal_corner: Point
    closure: float  # 0 for an open eye, 1 for a closed one

    @property
    def center_x(self) -> float:
        return (self.nasal_corner.x + self.temporal_corner.x) / 2


def create_eyelids(upper: Parabola, lower: Parabola, appearance: EyeAppearance) -> Eyelids:
    """Return lids that follow `upper` and `lower` across the iris, and bend beyond it to meet in the corners."""
    rng = appearance.create_generator("eyelids")
    nasal_x = -appearance.nasal_extent
    temporal_x = appearance.temporal_extent
    nasal_corner = Point(nasal_x, lower.evaluate(nasal_x) + appearance.canthal_tilt)
    temporal_corner = Point(temporal_x, lower.evaluate(temporal_x) + rng.uniform(-0.12, 0.12))
    x = np.clip(CURVE_X, nasal_x, temporal_x)
    temporal_exponent = rng.uniform(1.8, 3)
    nasal_weight = _compute_corner_weight(x, nasal_x)
    temporal_weight = _compute_corner_weight(x, temporal_x)

    def bend_to_corners(lid: Parabola, nasal_exponent: float) -> FloatArray:
        curve: FloatArray = lid.evaluate(x) + 0.006 * sample_curve_noise(rng, 0.5)
        curve += (nasal_corner.y - lid.evaluate(nasal_x)) * nasal_weight**nasal_exponent
        curve += (temporal_corner.y - lid.evaluate(temporal_x)) * temporal_weight**temporal_exponent
        return curve

    lower_curve = bend_to_corners(lower, 2)
    upper_curve = bend_to_corners(upper, 1.7 + 2 * appearance.epicanthus)
    # Without an epicanthic fold, the lids converge early and enclose a narrow bay: the lacrimal lake.
    lake_length = 0.9 * max(0.5 - appearance.epicanthus, 0)
    lake = compute_ridge(x - nasal_x - 0.5 * lake_length, 0.01 + lake_length) * nasal_weight
    upper_curve += lake_length * lake * (lower_curve - upper_curve)
    lower_curve -= 0.4 * lake_length * lake * (lower_curve - upper_curve)
    # The inner corner ends in an arc, the outer one in a point.
    center_gap = max(lower.c - upper.c, 0)
    bay = (0.16 + 0.2 * appearance.epicanthus) * np.sqrt(np.clip(x - nasal_x, 0, 0.5))
    min_gap = center_gap * np.minimum(bay, 0.1 * (temporal_x - x))
    lower_curve += 0.3 * min_gap * nasal_weight**2
    upper_curve = np.minimum(upper_curve, lower_curve - min_gap)

    lid_drop = max(upper.c - _RELAXED_LID_Y, 0)
    arch = 4 * (x - nasal_x) * (temporal_x - x) / (temporal_x - nasal_x) ** 2
    closure = lid_drop / max(lid_drop + center_gap, 0.01)
    return Eyelids(upper_curve, lower_curve, upper_curve - lid_drop * arch, nasal_corner, temporal_corner, closure)


def _compute_corner_weight(x: FloatArray, corner_x: float) -> FloatArray:
    """Return a ramp that is 0 across the iris and 1 at `corner_x`."""
    start = min(1 / abs(corner_x), 0.6)
    weight: FloatArray = np.clip((x / corner_x - start) / (1 - start), 0, 1)
    return weight
