"""A left eye's lashes and brow, which sweep toward the temple."""

import numpy as np
from numpy.random import Generator

from irisedge.core.arrays import FloatArray
from irisedge.synthetic.appearance import EyeAppearance
from irisedge.synthetic.canvas import CURVE_X, Canvas, create_window
from irisedge.synthetic.eyelids import Eyelids
from irisedge.synthetic.shading import compute_soft_step

_LASH_STEPS = np.array([0, 0.25, 0.5, 0.72, 1])  # fractions of a hair's length
_LASH_ROW_STRENGTHS = (1, 0.7, 0.45)
_BROW_STEPS = np.array([0, 0.55, 1])
_MAX_BROW_HAIR_COUNT = 260


def draw_lashes(canvas: Canvas, lids: Eyelids, appearance: EyeAppearance) -> None:
    """Draw the lashes of both lids."""
    rng = appearance.create_generator("lashes")
    width = rng.uniform(0.013, 0.022)
    _draw_lower_lashes(canvas, lids, 0.8 * width, appearance, rng)
    region = canvas.crop(lids.nasal_corner.x - 1, lids.upper.min() - 1.2, lids.temporal_corner.x + 1.5, 2)
    gain = Canvas(np.ones_like(region.image), region.iris)
    _draw_upper_lashes(gain, lids, width, appearance, rng)
    if appearance.is_hooded:
        gain.blend(1, compute_soft_step(gain.sample_curve(lids.upper) - gain.y, max(0.03, gain.pixel_size)))
    region.image *= gain.image


def _draw_lower_lashes(canvas: Canvas, lids: Eyelids, width: float, appearance: EyeAppearance, rng: Generator) -> None:
    _, root_x, length, sweep = _sample_lashes(lids, appearance.lashes // 3, rng)
    length *= appearance.lash_length * rng.uniform(0.35, 0.9)
    root_y = np.interp(root_x, CURVE_X, lids.lower) + rng.uniform(0.1, 0.22) + rng.normal(0, 0.025, root_x.shape)
    bend = rng.normal(0, 0.3 + 0.6 * appearance.lash_disorder, root_x.shape)
    x = root_x + length * (sweep * _LASH_STEPS + bend * _LASH_STEPS**2)
    y = root_y + length * (rng.uniform(0.2, 1) + rng.normal(0, 0.2, root_x.shape)) * _LASH_STEPS**1.5
    y -= 0.8 * appearance.lash_disorder * length * _LASH_STEPS * (1 - _LASH_STEPS)  # they rise before they fall
    canvas.shade_strokes(x, y, width, appearance.lash_opacity * rng.uniform(0.2, 0.9))


def _draw_upper_lashes(canvas: Canvas, lids: Eyelids, width: float, appearance: EyeAppearance, rng: Generator) -> None:
    position, root_x, length, sweep = _sample_lashes(lids, appearance.lashes, rng)
    length *= appearance.lash_length
    edge_y = np.interp(root_x, CURVE_X, lids.upper)
    root_y = edge_y - appearance.lid_margin - rng.uniform(-0.02, 0.08, root_x.shape)
    tilt, bend, droop_noise = rng.normal(0, 0.4 * appearance.lash_disorder, (3, *root_x.shape))
    droop = appearance.lash_droop + rng.uniform(0, 0.4) * (position - 0.5) + rng.normal(0, 0.08, root_x.shape)
    droop = np.clip(droop + 0.4 * droop_noise + lids.closure**2 * (0.9 - droop), 0, 1)
    x = root_x + length * ((sweep + bend) * _LASH_STEPS**1.4 + (appearance.lash_slant + tilt) * _LASH_STEPS)
    y = root_y + length * _LASH_STEPS * (0.25 + 0.75 * droop - 1.2 * (1 - droop) * _LASH_STEPS)
    if appearance.lash_shadow:
        shadow_y = edge_y + rng.uniform(0.5, 1.3) * length * _LASH_STEPS
        canvas.shade_strokes(x[::3], shadow_y[::3], width, 0, appearance.lash_shadow)
    shadow = rng.uniform(0.03, 0.3) * appearance.lash_opacity
    # Lashes of different rows darken one another where they cross.
    for row, strength in enumerate(_LASH_ROW_STRENGTHS):
        rows = slice(row, None, len(_LASH_ROW_STRENGTHS))
        canvas.shade_strokes(x[rows], y[rows], width, strength * appearance.lash_opacity, shadow)


def draw_brow(canvas: Canvas, lids: Eyelids, appearance: EyeAppearance) -> None:
    """Draw the brow: thick and upright at the nose, thin and flat at the temple."""
    rng = appearance.create_generator("brow")
    start = lids.nasal_corner.x - rng.uniform(0.2, 0.9)
    end = lids.temporal_corner.x + rng.uniform(0.8, 1.6)
    apex = lids.center_x + rng.uniform(0, 1.2)
    curve = rng.uniform(0.02, 0.08) * (CURVE_X - apex) ** 2 - appearance.brow - 0.2
    half_height = rng.uniform(0.22, 0.45)
    taper = create_window(start, end + 1, 0.8) * np.interp(CURVE_X, (apex, end + 1), (1, 0.1))
    with canvas.shade_at_radius(9) as shadow:
        shadow.shade_curve(curve, half_height, -rng.uniform(0.2, 0.75) * appearance.brow_density * taper)

    hair_count = round(_MAX_BROW_HAIR_COUNT * appearance.brow_density)
    position = rng.random((hair_count, 1))
    offset = rng.normal(0, 0.6, (hair_count, 1))
    root_x = start + (end - start - 0.5) * position
    root_y = np.interp(root_x, CURVE_X, curve) + half_height * offset * (1.1 - 0.5 * position) + 0.1
    angle = np.interp(position, (0, 0.25, 1), (-1.2, -0.45, 0.3)) - 0.25 * offset + rng.normal(0, 0.15, offset.shape)
    length = rng.uniform(0.3, 0.85, offset.shape) * _BROW_STEPS
    x = root_x + length * np.cos(angle + 0.25 * _BROW_STEPS)
    y = root_y + length * np.sin(angle + 0.25 * _BROW_STEPS)
    canvas.shade_strokes(x, y, 0.016, appearance.lash_opacity * rng.uniform(0.4, 0.9))


def _sample_lashes(lids: Eyelids, count: int, rng: Generator) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    """Return a column each of position (0 to 1, nasal to temporal), root x, relative length and sideways sweep."""
    lid_length = lids.temporal_corner.x - lids.nasal_corner.x
    first_position = rng.uniform(0.1, 0.28)
    position = first_position + (1 - first_position) * rng.random((count, 1)) ** 0.8
    root_x = lids.nasal_corner.x + lid_length * position
    length = np.interp(position, (first_position, 0.6, 1), (0.45, 1, 1.05)) * rng.uniform(0.45, 1.15, position.shape)
    sweep = rng.uniform(0.8, 1.9) * (position - rng.uniform(0.25, 0.5)) + rng.normal(0, 0.13, position.shape)

    # The tips of neighboring lashes converge in clumps.
    clump_count = int(rng.integers(10, 26))
    clump_index = (position * clump_count).astype(int)
    clump_position = (clump_index + rng.random(clump_count + 1)[clump_index]) / clump_count
    sweep += rng.uniform(0, 1.6) * lid_length * (clump_position - position)
    length *= rng.uniform(0.75, 1.2, clump_count + 1)[clump_index]
    return position, root_x, length, sweep
