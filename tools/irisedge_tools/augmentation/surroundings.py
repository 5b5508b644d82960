"""What lies between a rendered left eye and the camera: reflections, hair, glasses and the illuminator's falloff."""

import cv2
import numpy as np
from numpy.random import Generator

from irisedge.core.geometry import Circle, EyeGeometry
from irisedge.synthetic.canvas import Canvas
from irisedge.synthetic.shading import compute_ridge, compute_soft_step

_SHADING_RADIUS = 9  # iris radius in pixels, at which smooth gains are computed


def draw_surroundings(canvas: Canvas, geometry: EyeGeometry, rng: Generator, is_pupil_visible: bool) -> None:
    """Add a random selection of effects to the eye at `geometry`; glare avoids the pupil if `is_pupil_visible`."""
    if rng.random() < 0.15:
        _draw_corneal_reflection(canvas, geometry, rng)
    if rng.random() < 0.25:
        _draw_lid_highlight(canvas, geometry, rng)
    if rng.random() < 0.15:
        _draw_fringe(canvas, rng)
    with canvas.shade_at_radius(_SHADING_RADIUS) as lighting:
        _shade_lighting(lighting, rng)
    if rng.random() < 0.2:
        _draw_glasses(canvas, rng)
        _draw_glare(canvas, geometry.pupil.r / geometry.iris.r + 0.1 if is_pupil_visible else -1, rng)


def _draw_corneal_reflection(canvas: Canvas, geometry: EyeGeometry, rng: Generator) -> None:
    """Add the dim, mottled reflection of a window or of the nose."""
    x, y, width, height = rng.uniform((-0.6, -0.5, 0.12, 0.1), (0.6, 0.5, 0.4, 0.3)).tolist()
    region = canvas.crop(-1, -1, 1, 1)
    iris = geometry.iris
    patch = compute_soft_step(width - abs(region.x - x), 0.1) * compute_soft_step(height - abs(region.y - y), 0.1)
    patch *= geometry.is_between_lids(iris.x + iris.r * region.x, iris.y + iris.r * region.y)
    patch *= compute_soft_step(region.sample_noise(rng, 0.12, 0.25) + 0.7, 1)
    region.image += patch * rng.uniform(10, 90)


def _draw_lid_highlight(canvas: Canvas, geometry: EyeGeometry, rng: Generator) -> None:
    """Add the illuminator's reflection on the upper lid, where the cornea bulges it. It resembles a glint."""
    _, iris, upper, _ = geometry
    assert upper
    lid_y = (upper.evaluate(iris.x) - iris.y) / iris.r
    spot = Circle(rng.normal(0, 0.25), lid_y - rng.uniform(0.3, 0.8), rng.uniform(0.04, 0.1))
    canvas.draw_highlight(spot, aspect=rng.uniform(1, 3))


def _draw_fringe(canvas: Canvas, rng: Generator) -> None:
    """Draw locks of hair that hang from the forehead; a few strands may cross the eye."""
    steps = np.linspace(0, 1, 7)
    for strand_count, max_end_y in ((rng.integers(10, 70), -1.2), (rng.integers(5), 2)):
        shape = (strand_count, 1)
        length = rng.uniform(0.4, 1, shape) * (4 + max_end_y)
        lean = rng.normal(0, 0.4) + rng.normal(0, 0.12, shape)
        curl = rng.normal(0, 0.3) + rng.normal(0, 0.1, shape)
        x = rng.normal(rng.uniform(-3, 4), rng.uniform(0.4, 2), shape) + length * steps * (lean + curl * steps)
        canvas.shade_strokes(x, length * steps - 4, 0.025, rng.uniform(0.4, 0.9), shadow=rng.uniform(0.2, 0.8))


def _shade_lighting(canvas: Canvas, rng: Generator) -> None:
    if rng.random() < 0.5:  # a narrow beam, or the lens's vignetting
        x, y = rng.normal(0, 0.8, 2).tolist()
        squared_distance = ((canvas.x - x) ** 2 + (canvas.y - y) ** 2) / rng.uniform(3, 6.5) ** 2
        canvas.image *= np.exp(-(squared_distance ** rng.uniform(1, 2)))
    if rng.random() < 0.2:  # the outline of the head, or hair at the temple
        outline_x = rng.uniform(3.1, 4.2) + rng.normal(0, 0.12) * canvas.y - 0.03 * canvas.y**2
        canvas.image *= 1 - rng.uniform(0.5, 0.95) * compute_soft_step(canvas.x - outline_x, rng.uniform(0.15, 1))
    if rng.random() < 0.12:  # the shadow of the nose
        outline_x = rng.uniform(-3.6, -2) + rng.normal(0.1, 0.15) * canvas.y
        canvas.image *= 1 - rng.uniform(0.3, 0.8) * compute_soft_step(outline_x - canvas.x, rng.uniform(0.3, 1.5))


def _draw_glasses(canvas: Canvas, rng: Generator) -> None:
    """Draw a rim in the shape of a superellipse, with its shadow, its highlight and a nose pad."""
    center_x, center_y = rng.uniform((0.1, -0.2), (1.0, 0.9)).tolist()
    half_width = center_x + rng.uniform(2.6, 4)
    half_height = abs(center_y) + rng.uniform(1.3, 2.7)
    angle = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    exponent = rng.uniform(2, 5)
    distance = (abs(np.cos(angle)) ** exponent + abs(np.sin(angle)) ** exponent) ** (-1 / exponent)
    x = center_x + half_width * distance * np.cos(angle)
    y = center_y + half_height * distance * np.sin(angle) + rng.normal(0, 0.04) * x
    points = (np.stack([x, y], axis=1) * canvas.iris.r + canvas.iris.center).astype(np.int32)
    thickness = max(round((0.05 + 0.45 * rng.random() ** 2) * canvas.iris.r), 1)

    lens_gain = np.ones_like(canvas.image)
    cv2.fillConvexPoly(lens_gain, points, (rng.uniform(0.75, 1.05),))
    shadow_offset = (rng.normal(0, 0.2, 2) * canvas.iris.r).astype(np.int32)
    cv2.polylines(lens_gain, [points + shadow_offset], True, (rng.uniform(0.55, 1),), thickness)
    canvas.image *= cv2.blur(lens_gain, (thickness + 2, thickness + 2))
    intensity = rng.uniform(5, 50) if rng.random() < 0.65 else rng.uniform(60, 240)
    cv2.polylines(canvas.image, [points], True, (intensity,), thickness)
    first_point = int(rng.integers(len(points)))
    highlight = np.roll(points, first_point, axis=0)[: rng.integers(2, 14)]
    cv2.polylines(canvas.image, [highlight], False, (rng.uniform(120, 255),), max(thickness // 3, 1))
    if rng.random() < 0.5:
        pad = Circle(center_x - half_width + rng.uniform(-0.2, 0.3), rng.uniform(0.3, 1.5), rng.uniform(0.25, 0.55))
        canvas.draw_highlight(pad, rng.uniform(10, 200), aspect=rng.uniform(0.4, 0.9))
        canvas.draw_highlight(pad._replace(r=0.07))


def _draw_glare(canvas: Canvas, clear_radius: float, rng: Generator) -> None:
    """Draw the illuminator's reflections in a lens, none of them within `clear_radius` of the iris center."""
    for _ in range(rng.integers(5)):
        x, y = rng.normal(0, (1.5, 1.1)).tolist()
        radius = 0.08 + 0.5 * rng.random() ** 2
        if rng.random() < 0.25:  # the faint, large reflection from a coated surface
            region = canvas.crop(x - 4 * radius, y - 4 * radius, x + 4 * radius, y + 4 * radius)
            distance = Circle(x, y, 3 * radius).compute_signed_distance(region.x, region.y)
            region.image += rng.uniform(10, 60) * compute_soft_step(-distance, radius)
        elif np.hypot(x, y) > 1.3 * radius + clear_radius:
            region = canvas.crop(x - 3 * radius, y - 3 * radius, x + 3 * radius, y + 3 * radius)
            region.image += rng.uniform(0, 120) * compute_ridge(np.hypot(region.x - x, region.y - y), 1.5 * radius)
            canvas.draw_highlight(Circle(x, y, radius), aspect=rng.uniform(0.7, 1.5))
