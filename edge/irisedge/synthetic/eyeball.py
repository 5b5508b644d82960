"""What shows between a left eye's lids: sclera, iris, caruncle, shadows and reflections."""

import numpy as np
from numpy.random import Generator

from irisedge.core.geometry import Circle
from irisedge.synthetic.appearance import EyeAppearance
from irisedge.synthetic.canvas import CURVE_X, Canvas
from irisedge.synthetic.eyelids import Eyelids
from irisedge.synthetic.iris import draw_iris
from irisedge.synthetic.shading import compute_ridge, compute_soft_step

_GLINT_INTENSITY = 300  # saturates the sensor


def draw_eyeball(
    canvas: Canvas, lids: Eyelids, pupil: Circle, appearance: EyeAppearance, foreshortening: float
) -> None:
    """Draw the eyeball between `lids`, over the skin. `pupil` is in iris coordinates."""
    region = canvas.crop(lids.nasal_corner.x, lids.upper.min(), lids.temporal_corner.x, lids.lower.max())
    if not region.image.size:
        return
    rng = appearance.create_generator("eyeball")
    below_upper = region.y - region.sample_curve(lids.upper)
    above_lower = region.sample_curve(lids.lower) - region.y
    eyeball = Canvas(np.empty_like(region.image), region.iris)
    _draw_sclera(eyeball, lids, appearance, rng)
    draw_iris(eyeball, pupil, appearance, foreshortening)
    _draw_caruncle(eyeball, lids, appearance, rng)

    eyeball.image *= 1 - appearance.lid_shadow * compute_ridge(below_upper, appearance.lid_shadow_height)
    for glint in appearance.glints:
        eyeball.draw_highlight(glint, _GLINT_INTENSITY)

    upper_opacity = compute_soft_step(below_upper, max(rng.uniform(0.02, 0.06), canvas.pixel_size))
    lower_opacity = compute_soft_step(above_lower, max(rng.uniform(0.02, 0.08), canvas.pixel_size))
    is_open = compute_soft_step(region.sample_curve(lids.lower - lids.upper) - 0.05, 0.04)
    region.blend(eyeball.image, upper_opacity * lower_opacity * is_open)
    for distance in (below_upper - 0.01, above_lower - 0.04):
        groove = compute_ridge(distance, rng.uniform(0.02, 0.05)) * is_open
        region.image *= 1 - appearance.edge_shadow * rng.uniform(0.4, 1) * groove
    if appearance.glints:
        _draw_tear_highlights(canvas, lids, appearance, rng)


def _draw_sclera(canvas: Canvas, lids: Eyelids, appearance: EyeAppearance, rng: Generator) -> None:
    corners = (lids.nasal_corner.x, lids.center_x, lids.temporal_corner.x)
    nasal_falloff, temporal_falloff = rng.uniform((0.03, 0.08), (0.45, 0.5)).tolist()
    falloff = np.interp(canvas.x, corners, (nasal_falloff**0.5, 0, temporal_falloff**0.5)) ** 2
    shading = (appearance.sclera * (1.04 - falloff)).astype(np.float32)
    canvas.image[:] = shading * (1 + 0.015 * canvas.sample_noise(rng, 0.25, 0.15))

    # Vessels run from the corners toward the limbus; they are faint in the near infrared.
    start_x = np.repeat(corners[::2], 4)[:, None]
    x = start_x * np.linspace(1, rng.uniform(0.5, 0.7, 8), 7, axis=1)
    y = rng.uniform(-0.2, 0.6, (8, 1)) + rng.normal(0, 0.05, (8, 7)).cumsum(axis=1)
    canvas.shade_strokes(x, y, 0.02, 0.16 * rng.random() ** 2)
    lens = Circle(*rng.normal((0, 0.03, 1.18), 0.035).tolist())
    if appearance.contact_lens:
        edge = compute_ridge(lens.compute_signed_distance(canvas.x, canvas.y), max(0.015, 0.6 * canvas.pixel_size))
        canvas.image *= 1 - appearance.contact_lens * edge


def _draw_caruncle(canvas: Canvas, lids: Eyelids, appearance: EyeAppearance, rng: Generator) -> None:
    corner = lids.nasal_corner
    length = rng.uniform(0.35, 0.6) * (1 - 0.6 * appearance.epicanthus)
    region = canvas.crop(corner.x, -2, corner.x + length + 0.15, 2)
    distance = region.x - corner.x - length + 0.5 * (region.y - corner.y + 0.1) ** 2
    tissue = min(appearance.skin, appearance.sclera) * rng.uniform(0.62, 1.15)
    region.blend(tissue * (1 + 0.06 * region.sample_noise(rng, 0.1, 0.1)), compute_soft_step(-distance, 0.15))
    region.image *= 1 - rng.uniform(0.03, 0.2) * compute_ridge(distance, 0.04)  # semilunar fold


def _draw_tear_highlights(canvas: Canvas, lids: Eyelids, appearance: EyeAppearance, rng: Generator) -> None:
    """Draw the illuminator's reflections in the tear film, on the lids' edges and in the inner corner."""
    edges = [lids.lower - 0.02] if appearance.is_hooded else [lids.lower - 0.02, lids.upper]
    for edge in edges:
        for x, radius, aspect in rng.uniform((-0.4, 0.005, 1), (0.4, 0.02, 4), (rng.integers(4), 3)).tolist():
            y = float(np.interp(x, CURVE_X, edge))
            canvas.draw_highlight(Circle(x, y, radius * (1 - lids.closure)), rng.uniform(200, 300), aspect)
    for offset, height, radius in rng.uniform((0.1, 0, 0.01), (0.55, 0.6, 0.035), (rng.integers(5), 3)).tolist():
        x = lids.nasal_corner.x + offset
        y = float(np.interp(x, CURVE_X, lids.lower + height * (lids.upper - lids.lower)))
        canvas.draw_highlight(Circle(x, y, radius * (1 - lids.closure)))
