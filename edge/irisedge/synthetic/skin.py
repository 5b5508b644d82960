"""The skin around a left eye: relief, folds, wrinkles, pores and the lids' margins."""

import numpy as np
from numpy.random import Generator

from irisedge.core.arrays import FloatArray
from irisedge.synthetic.appearance import EyeAppearance
from irisedge.synthetic.canvas import CURVE_X, Canvas, create_window, sample_curve_noise
from irisedge.synthetic.eyelids import Eyelids
from irisedge.synthetic.shading import compute_ridge

_RELIEF_RADIUS = 9  # iris radii in pixels, at which the layers are computed
_FOLD_RADIUS = 36


def draw_skin(canvas: Canvas, lids: Eyelids, appearance: EyeAppearance) -> None:
    """Fill `canvas` with skin, including the area between `lids`."""
    rng = appearance.create_generator("skin")
    canvas.image[:] = _render_pores(canvas, lids, appearance, rng)
    with canvas.shade_at_radius(_RELIEF_RADIUS) as relief:
        relief.image *= appearance.skin
        _shade_relief(relief, lids, appearance, rng)
    with canvas.shade_at_radius(_FOLD_RADIUS) as folds:
        _shade_folds(folds, lids, appearance, rng)
    _shade_lid_margins(canvas, lids, appearance, rng)


def _render_pores(canvas: Canvas, lids: Eyelids, appearance: EyeAppearance, rng: Generator) -> FloatArray:
    """Return a gain near 1: fine grain, whose peaks become highlights in a few glossy patches."""
    grain = canvas.sample_noise(rng, rng.uniform(0.05, 0.14), rng.uniform(0.035, 0.05), curvature=0.04)
    gain = Canvas(1 + (0.008 + 0.035 * appearance.wrinkles) * grain, canvas.iris)
    highlights = Canvas(np.maximum(grain - rng.uniform(0.2, 1), 0), canvas.iris)
    patch_centers = ((lids.center_x - 0.3, 1.6), (lids.center_x, -1.5), (lids.nasal_corner.x - 0.8, 0.6))
    for center in patch_centers:
        x, y = rng.normal(center, (0.4, 0.25)).tolist()
        width, height, strength = rng.uniform((0.3, 0.15, 0), (0.9, 0.45, 0.8)).tolist()
        bounds = (x - 2 * width, y - 2 * height, x + 2 * width, y + 2 * height)
        patch = gain.crop(*bounds)
        envelope = appearance.gloss * strength * compute_ridge(patch.x - x, width) * compute_ridge(patch.y - y, height)
        patch.image += envelope * (0.2 + highlights.crop(*bounds).image)
    return gain.image


def _shade_relief(canvas: Canvas, lids: Eyelids, appearance: EyeAppearance, rng: Generator) -> None:
    nasal_x = lids.nasal_corner.x
    temporal_x = lids.temporal_corner.x
    relief = appearance.relief
    canvas.image *= 1 + (0.01 + 0.05 * relief) * canvas.sample_noise(rng, 1.4, 1.1)
    canvas.image *= 1 + 0.015 * canvas.sample_noise(rng, 0.4, 0.3)
    # x, y, width, height, and the range of the gain.
    blobs = (
        (lids.center_x, 0, 1.9, 1.2, -0.35, 0.05),  # socket
        (nasal_x - 0.1, -0.7, 0.55, 0.8, -0.5, 0.1),  # hollow beside the nose
        (temporal_x + 0.1, 0.1, 0.7, 0.6, -0.45, 0.08),  # outer corner
        (lids.center_x, -1.4, 1.0, 0.4, -0.1, 0.25),  # bulge of the upper lid
        (lids.center_x, 2.9, 1.8, 0.8, -0.1, 0.3),  # cheek
        (nasal_x - 1.0, 1.5, 0.45, 1.5, -0.35, 0.2),  # side of the nose
        (nasal_x - 2.4, 0.8, 0.7, 2.5, -0.3, 0.45),  # bridge of the nose
        (temporal_x + 2.6, 0, 1.3, 5, -0.7, 0),  # temple, which turns away from the light
    )
    for x, y, width, height, min_gain, max_gain in blobs:
        dx, dy, log_scale = rng.normal(0, 0.15, 3).tolist()
        scale = 2**log_scale
        canvas.shade_blob(x + dx, y + dy, scale * width, scale * height, relief * rng.uniform(min_gain, max_gain))

    span = create_window(nasal_x - 0.4, temporal_x + 0.6, 1.2)
    orbit = lids.relaxed_upper - appearance.crease - rng.uniform(0.1, 0.5)
    canvas.shade_curve(orbit, rng.uniform(0.15, 0.35), -relief * rng.uniform(0, 0.35) * span)
    for lid in (lids.upper, lids.lower):  # the lids curve inward, away from the light
        canvas.shade_curve(lid, 0.2, -relief * rng.uniform(0, 0.3) * span)
    bag_height = rng.uniform(0.5, 1.0)
    canvas.shade_curve(lids.lower + 0.4 * bag_height, 0.18, relief * rng.uniform(-0.05, 0.2) * span)
    canvas.shade_curve(lids.lower + bag_height, rng.uniform(0.1, 0.25), -relief * rng.uniform(0, 0.3) * span)
    distance = np.maximum(CURVE_X - nasal_x + 0.2, 0)
    tear_trough = lids.nasal_corner.y + 0.2 + rng.uniform(0.7, 1.1) * distance**0.7
    canvas.shade_curve(tear_trough, 0.2, -relief * rng.uniform(0, 0.25) * create_window(nasal_x - 0.2, 0.6, 0.7))


def _shade_folds(canvas: Canvas, lids: Eyelids, appearance: EyeAppearance, rng: Generator) -> None:
    nasal_x = lids.nasal_corner.x
    temporal_x = lids.temporal_corner.x
    beyond_nasal = np.maximum(nasal_x - CURVE_X, 0)
    beyond_temporal = np.maximum(CURVE_X - temporal_x, 0)
    arch = lids.relaxed_upper + 0.9 * beyond_nasal + rng.uniform(0.2, 0.6) * beyond_temporal
    # An epicanthic fold pulls the crease down into the inner corner.
    convergence = 1 - appearance.epicanthus * compute_ridge(np.maximum(CURVE_X - nasal_x, 0), 1)
    crease = arch - appearance.crease * convergence + 0.012 * sample_curve_noise(rng, 0.8)
    span = create_window(nasal_x - 0.2, temporal_x + rng.uniform(0.1, 0.8), 0.8)
    depth = rng.uniform(0.1, 0.55) * (0.4 + appearance.relief) * (1 - 0.7 * lids.closure)
    crease_width = rng.uniform(0.018, 0.05)
    if appearance.crease:
        canvas.shade_curve(crease, crease_width, -0.8 * depth * span)
        canvas.shade_curve(crease + 0.08, 0.08, -0.3 * depth * span)

    for base, min_offset, max_offset in ((crease, -0.7, 0.15), (lids.lower, 0.3, 1.1)):
        for _ in range(round(3 * appearance.wrinkles)):
            curve = base + rng.uniform(min_offset, max_offset) + rng.normal(0, 0.06) * CURVE_X
            center, half_length = rng.uniform((nasal_x + 0.5, 0.8), (temporal_x, 2)).tolist()
            window = create_window(center - half_length, center + half_length, 0.8)
            canvas.shade_curve(curve, rng.uniform(0.015, 0.04), -appearance.wrinkles * rng.uniform(0.05, 0.2) * window)

    # Crow's feet fan out from the outer corner.
    slope, start, length = rng.uniform((-0.4, 0, 0.5), (0.8, 0.4, 1.4), (4, 3)).T[..., None]
    distance = start + length * np.linspace(0, 1, 4)
    wrinkle_y = lids.temporal_corner.y + slope * (0.3 + distance)
    opacity = 0.1 * appearance.wrinkles
    canvas.shade_strokes(temporal_x + distance, wrinkle_y, 0.03, opacity, shadow=2 * opacity)

    fold = lids.nasal_corner.y - 0.1 + rng.uniform(1, 2.2) * (nasal_x - CURVE_X)
    fold_gain = -0.25 * appearance.epicanthus * rng.random() * create_window(nasal_x - 0.45, nasal_x + 0.3, 0.3)
    canvas.shade_curve(fold, 0.09, fold_gain)
    for x, y, radius, darkness in rng.uniform((-4, -3, 0.02, -0.5), (4, 3, 0.07, 0.5), (3, 4)).tolist():
        if darkness > 0:  # a mole
            canvas.crop(x - 0.15, y - 0.15, x + 0.15, y + 0.15).shade_blob(x, y, radius, radius, -darkness)


def _shade_lid_margins(canvas: Canvas, lids: Eyelids, appearance: EyeAppearance, rng: Generator) -> None:
    nasal_x = lids.nasal_corner.x
    temporal_x = lids.temporal_corner.x
    span = create_window(nasal_x - 0.15, temporal_x + 0.15, 0.3)
    margin_width = rng.uniform(0.04, 0.09)
    canvas.shade_curve(lids.lower + margin_width, 0.7 * margin_width, rng.uniform(-0.08, 0.1) * span)
    temporal_weight = np.interp(CURVE_X, (nasal_x, temporal_x), (rng.uniform(0.2, 0.9), 1.1))
    lower_gain = -appearance.lower_liner * span * temporal_weight * (0.85 + 0.08 * sample_curve_noise(rng, 0.1))
    canvas.shade_curve(lids.lower + 2.3 * margin_width, rng.uniform(0.035, 0.08), lower_gain)

    canvas.shade_curve(lids.upper, 0.035, -rng.uniform(0.15, 0.6) * lids.closure * span)  # where closed lids meet

    shadow_gain = -appearance.margin_shadow * span
    canvas.shade_curve(lids.upper, rng.uniform(0.06, 0.12) + 0.5 * appearance.lid_margin, shadow_gain)
    canvas.shade_curve(lids.lower, rng.uniform(0.1, 0.2), rng.uniform(0, 0.6) * shadow_gain)
    if appearance.is_hooded:
        return

    # The lash line darkens toward the outer corner, and continues past it.
    tail = rng.uniform(0.2, 0.7) * np.maximum(CURVE_X - temporal_x, 0)
    line_width = rng.uniform(0.02, 0.05) + appearance.lid_margin * rng.uniform(0, 0.35)
    window = create_window(nasal_x - 0.1, temporal_x + rng.uniform(0.2, 0.7), 0.4)
    gain = -appearance.liner * window * temporal_weight * (0.9 + 0.05 * sample_curve_noise(rng, 0.12))
    lash_line = lids.upper + tail - appearance.lid_margin - 0.5 * line_width
    canvas.shade_curve(lash_line, line_width, np.maximum(gain, -0.95))
