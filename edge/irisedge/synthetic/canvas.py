"""Drawing in iris coordinates: the origin is the iris center, the unit is its radius, and y points down."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from irisedge.core.arrays import FloatArray
from irisedge.core.geometry import Circle, compute_resize_transform
from irisedge.synthetic.shading import compute_ridge, compute_soft_step

CURVE_X: FloatArray = np.linspace(-6, 6, 401, dtype=np.float32)  # a curve is an array of one value for each of these
_NOISE_SIDE = 256
_SUBPIXEL_BITS = 4


class Canvas:
    """A float32 `image`, modified in place, in which the iris is at `iris`."""

    def __init__(self, image: FloatArray, iris: Circle) -> None:
        self.image = image
        self.iris = Circle(*map(float, iris))
        self.pixel_size = 1 / self.iris.r
        height, width = image.shape
        self.x = (np.arange(width, dtype=np.float32)[None] - self.iris.x) * self.pixel_size
        self.y = (np.arange(height, dtype=np.float32)[:, None] - self.iris.y) * self.pixel_size

    def crop(self, left: float, top: float, right: float, bottom: float) -> "Canvas":
        """Return a view of the given rectangle, clipped to the image; it may be empty."""
        x, y, r = self.iris
        first_column = max(math.floor(x + r * left), 0)
        first_row = max(math.floor(y + r * top), 0)
        end_column = max(math.ceil(x + r * right) + 1, 0)
        end_row = max(math.ceil(y + r * bottom) + 1, 0)
        view = self.image[first_row:end_row, first_column:end_column]
        return Canvas(view, Circle(x - first_column, y - first_row, r))

    @contextmanager
    def shade_at_radius(self, radius: float) -> Iterator["Canvas"]:
        """Yield a canvas of ones with an iris radius near `radius` pixels, then multiply this one by it.

        Smooth shading is much faster to compute at a low resolution.
        """
        factor = max(round(self.iris.r / radius), 1)
        height, width = self.image.shape
        gain = np.ones((height // factor + 1, width // factor + 1), np.float32)
        yield Canvas(gain, self.iris.scale_and_translate(*compute_resize_transform(1 / factor)))
        self.image *= cv2.resize(gain, None, fx=factor, fy=factor)[:height, :width]

    def sample_curve(self, curve: FloatArray) -> FloatArray:
        """Return `curve` at each column, as a row."""
        row: FloatArray = np.interp(self.x, CURVE_X, curve).astype(np.float32)
        return row

    def sample_noise(self, rng: Generator, cell_width: float, cell_height: float, curvature: float = 0) -> FloatArray:
        """Return value noise that moves with the iris. `curvature` bends its rows around the eye, like the lids."""
        offset_x, offset_y = rng.uniform(0.4 * _NOISE_SIDE, 0.6 * _NOISE_SIDE, 2).tolist()
        if not self.image.size:
            return self.image
        columns = np.repeat(self.x / cell_width + offset_x, len(self.y), axis=0)
        rows = self.y * ((1 + curvature * self.x**2) / cell_height) + offset_y
        return cv2.remap(_create_noise_table(), columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)

    def blend(self, intensity: FloatArray | float, opacity: FloatArray) -> None:
        """Cover the image with `intensity`, in proportion to `opacity`."""
        self.image += opacity * (intensity - self.image)

    def shade_curve(self, curve: FloatArray, width: float, gain: FloatArray) -> None:
        """Multiply the image by 1 + `gain` on `curve`, fading over `width` above and below. `gain` is a curve too."""
        active = np.flatnonzero(gain)
        if not active.size:
            return
        drawn_width = max(width, 0.5 * self.pixel_size)
        top = curve[active].min() - 2 * drawn_width
        bottom = curve[active].max() + 2 * drawn_width
        region = self.crop(CURVE_X[active[0]], top, CURVE_X[active[-1]], bottom)
        profile = compute_ridge(region.y - region.sample_curve(curve), drawn_width)
        region.image *= 1 + profile * region.sample_curve(gain * (width / drawn_width))

    def shade_blob(self, x: float, y: float, width: float, height: float, gain: float) -> None:
        """Multiply the image by 1 + `gain` at (`x`, `y`), fading over `width` and `height`."""
        self.image *= 1 + gain * compute_ridge(self.x - x, width) * compute_ridge(self.y - y, height)

    def draw_highlight(self, spot: Circle, intensity: float = 255, aspect: float = 1) -> None:
        """Draw a specular reflection, `aspect` times as wide as it is high."""
        edge_width = max(0.4 * spot.r, self.pixel_size)
        extent = spot.r + edge_width
        region = self.crop(spot.x - aspect * extent, spot.y - extent, spot.x + aspect * extent, spot.y + extent)
        distance = np.hypot((region.x - spot.x) / aspect, region.y - spot.y)
        region.blend(intensity, compute_soft_step(spot.r - distance, edge_width))

    def shade_strokes(self, x: FloatArray, y: FloatArray, width: float, opacity: float, shadow: float = 0) -> None:
        """Darken the image by hairs that taper toward their last points.

        Args:
            x: The points' x, with a row for each hair.
            y: The points' y, likewise.
            width: The width of a hair at its root.
            opacity: The fraction of light that a hair absorbs; negative for bright hairs.
            shadow: The opacity of the hairs' blurred shadow.
        """
        if not x.size:
            return
        region = self.crop(x.min() - 0.1, y.min() - 0.1, x.max() + 0.1, y.max() + 0.1)
        if not region.image.size:
            return
        pixels = np.stack([x, y], axis=2) * region.iris.r + region.iris.center
        points = (pixels * 2**_SUBPIXEL_BITS).astype(np.int32)
        thickness = max(round(width * self.iris.r / 2), 1)
        coverage = np.zeros(region.image.shape, np.uint8)
        cv2.polylines(coverage, list(points[:, -2:]), False, (150,), 1, cv2.LINE_AA, _SUBPIXEL_BITS)
        cv2.polylines(coverage, list(points[:, :-1]), False, (255,), thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
        subpixel_fraction = min(1.3 * width * self.iris.r, 1)
        if shadow:
            kernel_side = 2 * round(0.05 * self.iris.r) + 1
            blurred = cv2.blur(coverage, (kernel_side, kernel_side))
            region.image *= 1 - blurred * np.float32(shadow * subpixel_fraction / 255)
        region.image *= 1 - coverage * np.float32(opacity * subpixel_fraction / 255)


def create_window(start: float, end: float, fade: float) -> FloatArray:
    """Return a curve that is 0 outside `start` to `end`, and rises to 1 within `fade` of either."""
    window: FloatArray = np.clip(np.minimum(CURVE_X - start, end - CURVE_X) / fade, 0, 1)
    return window


def sample_curve_noise(rng: Generator, cell_width: float) -> FloatArray:
    """Return a random curve of about unit variance that varies over `cell_width`."""
    knots = rng.standard_normal((1, round(12 / cell_width)), np.float32)
    curve: FloatArray = cv2.resize(knots, (len(CURVE_X), 1), interpolation=cv2.INTER_CUBIC)[0]
    return curve


@cache
def _create_noise_table() -> FloatArray:
    return np.random.default_rng(0).standard_normal((_NOISE_SIDE, _NOISE_SIDE), np.float32)
