"""EyelidNet (Song et al., 2019): classify windows, take a key point in each column, fit a parabola.

The model scores every window of the crop in one run. After the crop, lengths are in iris radii from the iris's center.
"""

import math
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from irisedge.core.arrays import FloatArray, Size
from irisedge.core.geometry import Circle, Parabola, WeightedPoint
from irisedge.inference.loader import ModelSpec, TensorShapes
from irisedge.inference.runtime import Network
from irisedge.vision.parabola_fit import fit_robust_parabola
from irisedge.vision.preprocessing import IrisRegion

WINDOW_SIZE = 48
CROP_RADIUS = 32.0  # of the iris in the crop, so that a window covers the same anatomy on every camera

PEAK_HALF_WIDTH = 0.25  # windows further from a column's peak respond to something else, such as the skin fold
UPPER_CURVATURE = 0.24  # typical values, for where few columns show the eyelid
LOWER_CURVATURE = -0.11

# The x and the half height of chords of the limbus, from the center outward.
_LIMBUS_CHORDS = [(x / 16, math.sqrt(1 - (x / 16) ** 2)) for x in sorted(range(-16, 17), key=abs)]


class Scan(NamedTuple):
    """The grid of windows, with steps in crop pixels."""

    row_step: int
    column_step: int
    row_count: int
    column_count: int

    @property
    def crop_size(self) -> Size:
        width = WINDOW_SIZE + self.column_step * (self.column_count - 1)
        height = WINDOW_SIZE + self.row_step * (self.row_count - 1)
        return width, height

    @property
    def corners(self) -> list[tuple[int, int]]:
        """The top and the left of each window, row by row."""
        return [
            (row * self.row_step, column * self.column_step)
            for row in range(self.row_count)
            for column in range(self.column_count)
        ]

    @property
    def x(self) -> FloatArray:
        return (np.arange(self.column_count) - (self.column_count - 1) / 2) * self.column_step / CROP_RADIUS

    @property
    def y(self) -> FloatArray:
        return (np.arange(self.row_count) - (self.row_count - 1) / 2) * self.row_step / CROP_RADIUS

    @property
    def shapes(self) -> TensorShapes:
        width, height = self.crop_size
        return TensorShapes((height, width), (self.row_count, self.column_count, 2))


SCANS = {"compact": Scan(8, 8, 11, 8), "dense": Scan(4, 8, 21, 9), "paper": Scan(4, 35, 21, 3)}
EYELIDNET_SPEC = ModelSpec("eyelidnet", {name: scan.shapes for name, scan in SCANS.items()})


class Eyelid(Struct, frozen=True):
    curve: Parabola | None  # in frame pixels; None where the eyelid does not reach the iris
    key_points: list[WeightedPoint]  # the inliers, in iris radii


class EyelidNet:
    """Locates both eyelids with a window `classifier` over `scan`; key points need a score of `threshold`."""

    def __init__(self, classifier: Network, scan: Scan, threshold: float) -> None:
        self._classifier = classifier
        self._threshold = threshold
        self._crop_size = scan.crop_size
        self._x: list[float] = scan.x.tolist()
        self._y: list[float] = scan.y.tolist()
        peak_row_count = round(PEAK_HALF_WIDTH * CROP_RADIUS / scan.row_step)
        self._peak_rows = [
            range(max(row - peak_row_count, 0), min(row + peak_row_count + 1, scan.row_count))
            for row in range(scan.row_count)
        ]

    def locate_eyelids(self, region: IrisRegion, iris: Circle) -> tuple[Eyelid, Eyelid]:
        """Return the upper and the lower eyelid over `iris` in `region`."""
        scores = self._classifier(region.extract_patch(iris, CROP_RADIUS, self._crop_size))
        upper_points, lower_points = self.compute_key_points(scores)
        return _fit_eyelid(upper_points, UPPER_CURVATURE, iris), _fit_eyelid(lower_points, LOWER_CURVATURE, iris)

    def compute_key_points(self, scores: FloatArray) -> list[list[WeightedPoint]]:
        """Return each eyelid's key points, from the windows' `scores` by row, column and eyelid.

        A key point is the score-weighted mean of the rows around its column's peak, and has the peak's score as weight.
        """
        return [self._compute_eyelid_key_points(columns) for columns in scores.T.tolist()]

    def _compute_eyelid_key_points(self, columns: list[list[float]]) -> list[WeightedPoint]:
        key_points = []
        for x, scores in zip(self._x, columns, strict=True):
            peak_score = max(scores)
            if peak_score < self._threshold:
                continue
            total_score = 1e-9
            moment = 0.0
            for row in self._peak_rows[scores.index(peak_score)]:
                total_score += scores[row]
                moment += scores[row] * self._y[row]
            key_points.append((x, moment / total_score, peak_score))
        return key_points


def _fit_eyelid(points: list[WeightedPoint], curvature: float, iris: Circle) -> Eyelid:
    """Return the eyelid through `points`. The sign of `curvature` says which eyelid it is."""
    curve, key_points = fit_robust_parabola(points, curvature)
    inward_sign = math.copysign(1, curvature)
    covers_iris = any(inward_sign * curve.evaluate(u) > -half_height for u, half_height in _LIMBUS_CHORDS)
    if len(key_points) < 2 or not covers_iris:
        return Eyelid(None, key_points)
    return Eyelid(curve.scale_and_translate(*iris), key_points)
