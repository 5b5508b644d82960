"""The iris and the pupil. The texture is defined on the rubber sheet, so it stretches as the pupil dilates."""

from functools import lru_cache

import cv2
import numpy as np
from numpy.random import Generator

from irisedge.core.arrays import FloatArray
from irisedge.core.geometry import Circle
from irisedge.synthetic.appearance import EyeAppearance
from irisedge.synthetic.canvas import Canvas
from irisedge.synthetic.shading import compute_ridge, compute_soft_step

_ROW_COUNT = 48
_COLUMN_COUNT = 384


def draw_iris(canvas: Canvas, pupil: Circle, appearance: EyeAppearance, foreshortening: float) -> None:
    """Draw the iris and `pupil` (in iris coordinates) over the sclera, with x scaled by `foreshortening`."""
    extent = 1 + appearance.limbus_width
    region = canvas.crop(-extent * foreshortening, -extent, extent * foreshortening, extent)
    if not region.image.size:
        return
    rng = appearance.create_generator("pupil")
    x = region.x / foreshortening
    dx = x - pupil.x
    dy = region.y - pupil.y
    angle = np.arctan2(dy, dx)
    limbus_distance = np.sqrt(x**2 + region.y**2) - 1
    pupil_distance = np.sqrt(dx**2 + dy**2) - pupil.r
    for frequency, weight in ((2, 1), (3, 0.4)):
        amplitude = weight * appearance.pupil_irregularity * pupil.r
        pupil_distance += amplitude * np.sin(frequency * angle + rng.uniform(0, 2 * np.pi))
    radial_position = np.clip(pupil_distance / np.maximum(pupil_distance - limbus_distance, 0.01), 0, 1)

    texture = _create_texture(EyeAppearance(seed=appearance.seed, side=appearance.side))
    texture = cv2.blur(texture, (max(round(80 / canvas.iris.r), 1),) * 2)  # antialiasing
    columns = (angle / (2 * np.pi) + 0.5) * _COLUMN_COUNT
    rows = radial_position * (_ROW_COUNT - 1)
    detail = cv2.remap(texture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    gradient_x, gradient_y = rng.normal((0, 0.04), 0.04).tolist()
    iris = appearance.iris * (1 + appearance.fibers * detail + gradient_x * x + gradient_y * region.y)
    iris *= 1 - appearance.limbal_ring * radial_position ** rng.uniform(2, 6)

    # The limbus is more diffuse at the top and at the bottom.
    limbus_width = np.maximum(appearance.limbus_width * (1 + 0.6 * region.y**2), canvas.pixel_size)
    region.blend(iris, compute_soft_step(-limbus_distance / limbus_width, 1))
    gradient_x, gradient_y = rng.normal(0, 0.05 / pupil.r, 2).tolist()
    pupil_intensity = appearance.pupil * (1 + gradient_x * dx + gradient_y * dy)
    region.blend(pupil_intensity, compute_soft_step(-pupil_distance, max(0.018, canvas.pixel_size)))


@lru_cache(maxsize=8)
def _create_texture(identity: EyeAppearance) -> FloatArray:
    """Return the unwrapped iris, with about zero mean and unit variance; the first row is next to the pupil."""
    rng = identity.create_generator(f"{identity.side} iris")
    radial_position = np.linspace(0, 1, _ROW_COUNT, dtype=np.float32)[:, None]
    collarette = rng.uniform(0.22, 0.42) + 0.04 * _sample_periodic_noise(rng, 1, 24)[:1]
    pupillary_zone = compute_soft_step(collarette - radial_position, 0.12)

    texture = (0.3 + 0.35 * pupillary_zone) * _sample_periodic_noise(rng, 4, 128)  # radial fibers
    texture += 0.5 * _sample_periodic_noise(rng, 8, 48)
    texture += 0.4 * _sample_periodic_noise(rng, 14, 96)
    texture += 0.35 * _sample_periodic_noise(rng, 7, 24)
    texture += 0.25 * _sample_periodic_noise(rng, 3, 8)
    furrows = np.maximum(_sample_periodic_noise(rng, 32, 12) - 0.6, 0)
    texture -= rng.uniform(0.2, 1.2) * furrows * compute_ridge(radial_position - 0.75, 0.13)
    texture += rng.uniform(0, 1) * compute_ridge(radial_position - collarette - 0.05, 0.09)
    texture += rng.uniform(-1, 0.6) * pupillary_zone
    texture -= rng.uniform(0, 2) * compute_ridge(radial_position, 0.025)  # pupillary ruff

    # Crypts are dark pits with bright rims, most of them near the collarette.
    crypts = np.zeros((_ROW_COUNT, _COLUMN_COUNT), np.float32)
    for column, offset, width, height, depth in rng.random((rng.integers(8, 50), 5)).tolist():
        center = (round(column * _COLUMN_COUNT), round((0.2 + 0.55 * offset**2) * _ROW_COUNT))
        axes = (round(1 + 4 * width**2), round(1 + 4 * height * width))
        cv2.ellipse(crypts, center, axes, 0, 0, 360, (1 + 2 * depth,), -1)
    texture += 0.8 * cv2.blur(crypts, (9, 7)) - cv2.blur(crypts, (3, 3))
    centered: FloatArray = texture - texture.mean()
    return centered


def _sample_periodic_noise(rng: Generator, row_count: int, column_count: int) -> FloatArray:
    """Return a smooth texture from a random grid of the given size; `column_count` must divide `_COLUMN_COUNT`."""
    grid = rng.standard_normal((row_count, column_count), np.float32)
    padding = 2 * _COLUMN_COUNT // column_count
    wrapped = cv2.copyMakeBorder(grid, 0, 0, 2, 2, cv2.BORDER_WRAP)
    enlarged = cv2.resize(wrapped, (_COLUMN_COUNT + 2 * padding, _ROW_COUNT), interpolation=cv2.INTER_CUBIC)
    return enlarged[:, padding:-padding]
