"""Circles and eyelids, in pixels; (0, 0) is the center of the top-left pixel and y points down."""

import math
from typing import NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from irisedge.core.arrays import FloatArray, GrayImage, Size

Coordinate = TypeVar("Coordinate", float, FloatArray)
WeightedPoint: TypeAlias = tuple[float, float, float]  # x, y and the weight


class Point(NamedTuple):
    x: float
    y: float


class Circle(NamedTuple):
    x: float
    y: float
    r: float

    @property
    def center(self) -> Point:
        return Point(self.x, self.y)

    def scale_and_translate(self, x: float, y: float, scale: float) -> Self:
        """Return this circle scaled by `scale` about the origin, then translated by (`x`, `y`)."""
        return type(self)(x + scale * self.x, y + scale * self.y, scale * self.r)

    def compute_center_distance(self, other: "Circle") -> float:
        """Return the distance between the centers of this circle and `other`."""
        return math.hypot(self.x - other.x, self.y - other.y)

    def compute_signed_distance(self, x: FloatArray, y: FloatArray) -> FloatArray:
        """Return the distance of the points (`x`, `y`) from the circumference, negative inside the circle."""
        distance: FloatArray = np.sqrt((x - self.x) ** 2 + (y - self.y) ** 2) - self.r
        return distance


class Parabola(NamedTuple):
    """y = a*x*x + b*x + c."""

    a: float
    b: float
    c: float

    def evaluate(self, x: Coordinate) -> Coordinate:
        """Return y at `x`."""
        y: Coordinate = (self.a * x + self.b) * x + self.c
        return y

    def scale_and_translate(self, x: float, y: float, scale: float) -> Self:
        """Return this parabola scaled by `scale` about the origin, then translated by (`x`, `y`)."""
        a = self.a / scale
        return type(self)(a, self.b - 2 * a * x, (a * x - self.b) * x + scale * self.c + y)


class EyeGeometry(NamedTuple):
    """The four curves that bound the visible iris. An eyelid of None occludes nothing."""

    pupil: Circle
    iris: Circle
    upper_lid: Parabola | None
    lower_lid: Parabola | None

    @property
    def eyelids(self) -> tuple[Parabola | None, Parabola | None]:
        return self.upper_lid, self.lower_lid

    @property
    def has_eyelids(self) -> bool:
        return self.upper_lid is not None and self.lower_lid is not None

    def scale_and_translate(self, x: float, y: float, scale: float) -> Self:
        """Return this geometry scaled by `scale` about the origin, then translated by (`x`, `y`)."""
        return type(self)(
            self.pupil.scale_and_translate(x, y, scale),
            self.iris.scale_and_translate(x, y, scale),
            self.upper_lid.scale_and_translate(x, y, scale) if self.upper_lid else None,
            self.lower_lid.scale_and_translate(x, y, scale) if self.lower_lid else None,
        )

    def is_between_lids(self, x: FloatArray, y: FloatArray) -> FloatArray:
        """Return, for each point (`x`, `y`), whether neither eyelid occludes it."""
        below_upper = y > (self.upper_lid.evaluate(x) if self.upper_lid else -np.inf)
        above_lower = y < (self.lower_lid.evaluate(x) if self.lower_lid else np.inf)
        return below_upper & above_lower

    def compute_rubber_sheet(self, size: Size) -> tuple[FloatArray, FloatArray]:
        """Return the x and y of each cell of an unwrapped iris of `size`.

        Columns are angles, clockwise from the right; the first row is next to the pupil.
        """
        column_count, row_count = size
        angle = np.linspace(0, 2 * np.pi, column_count, endpoint=False, dtype=np.float32)
        weight = (np.arange(row_count, dtype=np.float32)[:, None] + 0.5) / row_count
        x, y, r = (inner + weight * (outer - inner) for inner, outer in zip(self.pupil, self.iris, strict=True))
        return x + r * np.cos(angle), y + r * np.sin(angle)

    def render_mask(self, shape: tuple[int, ...]) -> GrayImage:
        """Return an image of `shape` that is 255 on the iris between the eyelids, and 0 elsewhere."""
        iris = self.iris
        rows = slice(max(math.floor(iris.y - iris.r), 0), max(math.ceil(iris.y + iris.r) + 1, 0))
        columns = slice(max(math.floor(iris.x - iris.r), 0), max(math.ceil(iris.x + iris.r) + 1, 0))
        all_x, all_y = create_pixel_grid(shape)
        x = all_x[:, columns]
        y = all_y[rows]
        annulus = (iris.compute_signed_distance(x, y) <= 0) & (self.pupil.compute_signed_distance(x, y) >= 0)
        mask = np.zeros(shape, np.uint8)
        mask[rows, columns][annulus & self.is_between_lids(x, y)] = 255
        return mask


Curve = TypeVar("Curve", Circle, Parabola)


def interpolate_curve(start: Curve, end: Curve, weight: float) -> Curve:
    """Return the curve whose coefficients are those of `start` at `weight` 0, and of `end` at 1."""
    return type(start)(*(a + weight * (b - a) for a, b in zip(start, end, strict=True)))


def compute_resize_transform(scale: float) -> tuple[float, float, float]:
    """Return the arguments of `scale_and_translate` for an image resized by `scale`, which moves pixel centers."""
    offset = (scale - 1) / 2
    return offset, offset, scale


def create_pixel_grid(shape: tuple[int, ...]) -> tuple[FloatArray, FloatArray]:
    """Return a row of x and a column of y, which broadcast to an image of `shape`."""
    return np.arange(shape[1], dtype=np.float32)[None], np.arange(shape[0], dtype=np.float32)[:, None]
