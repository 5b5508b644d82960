"""Procedural images without an open eye, which stand in for photographs."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from irisedge.core.arrays import FloatArray, GrayImage, Size
from irisedge.core.geometry import Circle
from irisedge.synthetic.canvas import CURVE_X, Canvas, create_window
from irisedge.synthetic.shading import compute_soft_step

# A layer draws on a canvas whose origin is random, and whose unit is a random fraction of the image.
Layer = Callable[[Canvas, Generator], None]


def render_random_scene(rng: Generator, size: Size) -> GrayImage:
    """Return an image of `size` that shows things, a landscape or a part of a face, but no open eye."""
    radiance = rng.uniform(20, 190) * np.exp(
        rng.uniform(0, 0.5) * _sample_fractal_noise(rng, size, rng.uniform(0.3, 2))
    )
    if rng.random() < 0.2:
        layers = [_draw_skin, _FACE_LAYERS[rng.integers(len(_FACE_LAYERS))]]
    else:
        layers = [_THING_LAYERS[index] for index in rng.integers(len(_THING_LAYERS), size=rng.integers(2, 5))]
    for draw_layer in layers:
        x, y = (rng.uniform(0.2, 0.8, 2) * size).tolist()
        draw_layer(Canvas(radiance, Circle(x, y, min(size) * rng.uniform(0.1, 0.42))), rng)
    radiance *= 1 + 0.3 * rng.random() ** 2 * _sample_fractal_noise(rng, size, rng.uniform(0, 0.9))
    image = cv2.convertScaleAbs(np.maximum(radiance, 0))
    if rng.random() < 0.4:
        image = _distort_image(image, rng)
    blurred: GrayImage = cv2.GaussianBlur(image, (0, 0), 0.4 + 2 * rng.random() ** 4)
    return blurred


def _sample_fractal_noise(rng: Generator, size: Size, exponent: float) -> FloatArray:
    """Return noise of about unit variance, whose amplitude grows with the wavelength to the power `exponent`."""
    noise: FloatArray = np.zeros((1, 1), np.float32)
    amplitudes = 3.0 ** (-exponent * np.arange(4))
    for octave, amplitude in enumerate((amplitudes / np.linalg.norm(amplitudes)).tolist()):
        shape = (3 * 3**octave, 4 * 3**octave)
        noise = cv2.resize(noise, shape[::-1], interpolation=cv2.INTER_CUBIC)
        noise += amplitude * rng.standard_normal(shape, np.float32)
    return cv2.resize(noise, size)


def _distort_image(image: GrayImage, rng: Generator) -> GrayImage:
    """Return `image` rotated, sheared and stretched about its center."""
    height, width = image.shape
    center = np.array([width, height]) / 2
    linear = np.eye(2) + rng.normal(0, 0.2, (2, 2)).clip(-0.4, 0.4)
    transform = np.column_stack([linear, center - linear @ center])
    return cv2.warpAffine(image, transform, (width, height), borderMode=cv2.BORDER_REFLECT)


def _sample_pixels(canvas: Canvas, rng: Generator, count: int) -> FloatArray:
    """Return `count` positions in pixels: all over the image, or clustered around the origin."""
    if rng.random() < 0.5:
        return rng.random((count, 2)) * canvas.image.shape[::-1]
    return rng.normal(canvas.iris.center, canvas.iris.r * rng.uniform(0.4, 1.2, 2), (count, 2))


def _sample_intensities(rng: Generator, count: int) -> list[float]:
    intensities: list[float] = rng.normal(rng.uniform(50, 170), rng.uniform(25, 90), count).clip(3, 255).tolist()
    return intensities


def _draw_dead_leaves(canvas: Canvas, rng: Generator) -> None:
    """Draw overlapping ellipses or polygons whose sizes follow a power law, as objects in photographs do."""
    count = int(rng.integers(10, 140))
    radii = (canvas.iris.r * rng.uniform(0.05, 0.25) / rng.uniform(0.01, 1, count) ** 0.6)[:, None]
    vertex_count = int(rng.choice([3, 4, 5, 14]))
    angles = np.linspace(0, 2 * np.pi, vertex_count, endpoint=False)
    outlines = radii * (np.cos(angles) + 1j * rng.uniform(0.2, 1, (count, 1)) * np.sin(angles))
    outlines *= np.exp(1j * rng.normal(rng.uniform(0, 3), 2 * rng.random() ** 2, (count, 1)))
    polygons = np.stack([outlines.real, outlines.imag], axis=2) + _sample_pixels(canvas, rng, count)[:, None]
    for polygon, intensity in zip(polygons.astype(np.int32), _sample_intensities(rng, count), strict=True):
        cv2.fillConvexPoly(canvas.image, polygon, (intensity,))


def _draw_foliage(canvas: Canvas, rng: Generator) -> None:
    """Cover a ragged region, or the ground below a horizon, with high-contrast texture."""
    texture = canvas.sample_noise(rng, *rng.uniform(0.04, 0.25, 2).tolist())
    clumps = _sample_fractal_noise(rng, (canvas.image.shape[1], canvas.image.shape[0]), 0.5)
    horizon = canvas.y + rng.normal(0, 0.2) * canvas.x
    opacity = compute_soft_step(rng.uniform(0, 3) * horizon + rng.random() * (clumps + 0.3 * texture), 0.1)
    canvas.blend(rng.uniform(50, 190) * (1 + rng.uniform(0.05, 0.35) * (texture + clumps)), opacity)


def _draw_silhouette(canvas: Canvas, rng: Generator) -> None:
    """Draw a shaded body with a smooth outline and dark or bright patches, like an animal or a garment."""
    size = (canvas.image.shape[1], canvas.image.shape[0])
    noise = _sample_fractal_noise(rng, size, 1.1)
    depth = rng.uniform(1, 2.2) - np.sqrt(rng.uniform(0.3, 2) * canvas.x**2 + canvas.y**2) + 0.6 * noise
    patches = compute_soft_step(_sample_fractal_noise(rng, size, 0.8) - rng.uniform(0, 1.5), rng.uniform(0.1, 1))
    base, patch = _sample_intensities(rng, 2)
    intensity = (base + patches * (patch - base)) * (1 - rng.uniform(0, 0.7) * compute_soft_step(0.4 - depth, 0.8))
    canvas.blend(intensity, compute_soft_step(depth, 0.04))


def _draw_strands(canvas: Canvas, rng: Generator) -> None:
    """Draw fur, hair, grass or branches."""
    steps = np.linspace(0, 1, 4)
    direction = rng.uniform(0, 2 * np.pi)
    mean_length = rng.uniform(0.3, 2.5)
    for opacity in (rng.uniform(0.3, 0.9), -rng.uniform(0.1, 0.9)):
        count = int(rng.uniform(15, 70) / mean_length)
        roots = (_sample_pixels(canvas, rng, count) - canvas.iris.center) * canvas.pixel_size
        angle = (
            direction + rng.normal(0, 0.3) * roots[:, :1] + rng.normal(0, 0.2, (count, 1)) + rng.normal(0, 0.5) * steps
        )
        length = mean_length * rng.uniform(0.5, 1.5, (count, 1)) * steps
        x = roots[:, :1] + length * np.cos(angle)
        y = roots[:, 1:] + length * np.sin(angle)
        canvas.shade_strokes(x, y, rng.uniform(0.02, 0.06), opacity, shadow=opacity / 2)


def _draw_boxes(canvas: Canvas, rng: Generator) -> None:
    """Draw buildings, furniture or devices: rectangles, some of them with a grid of windows or keys."""
    count = int(rng.integers(2, 12))
    corners = ((_sample_pixels(canvas, rng, count) - canvas.iris.center) * canvas.pixel_size).tolist()
    for (x, y), intensity in zip(corners, _sample_intensities(rng, count), strict=True):
        half_width, half_height, period_x, period_y = np.exp(rng.uniform(-2, (1, 1, 0, 0))).tolist()
        box = canvas.crop(x - half_width, y - half_height, x + half_width, y + half_height)
        box.image[:] = intensity * (1 + rng.normal(0, 0.1) * (box.y - y) / half_height)
        if rng.random() < 0.5:
            is_window = (box.x / period_x % 1 < rng.uniform(0.4, 1.2)) & (box.y / period_y % 1 < rng.uniform(0.4, 1.1))
            box.image[is_window] = 255 * rng.random() ** 2


def _draw_text(canvas: Canvas, rng: Generator) -> None:
    line_height = canvas.iris.r * np.exp(rng.uniform(-1.3, 0.8))
    intensity = float(rng.choice([10, 245]))
    thickness = max(round(line_height * rng.uniform(0.03, 0.15)), 1)
    text = np.zeros(canvas.image.shape, np.uint8)
    for line_index in range(rng.integers(1, 5)):
        characters = "".join(map(chr, rng.integers(48, 123, rng.integers(2, 14))))
        origin = (round(canvas.iris.x - 2 * canvas.iris.r), round(canvas.iris.y + (line_index - 1) * line_height))
        cv2.putText(text, characters, origin, cv2.FONT_HERSHEY_SIMPLEX, line_height / 32, (255,), thickness)
    canvas.blend(intensity, text * np.float32(1 / 255))


def _draw_round_objects(canvas: Canvas, rng: Generator) -> None:
    """Draw balls, fruit, wheels, dials or dishes, which share an iris's outline but have no lids."""
    for index in range(rng.choice([1, 1, 2, 4])):
        x, y = rng.normal(0, 1.3 if index else 0.2, 2).tolist()
        radius = rng.uniform(0.3, 0.8) if index else rng.uniform(0.6, 1.5)
        aspect = min(rng.uniform(0.5, 1.6), 1)
        region = canvas.crop(x - radius, y - radius, x + radius, y + radius)
        dx = (region.x - x) / radius
        dy = (region.y - y) / (radius * aspect)
        distance = np.sqrt(dx**2 + dy**2)
        ring_count = int(rng.integers(1, 6))
        profile = np.take(_sample_intensities(rng, ring_count), np.sort(rng.integers(ring_count, size=24)))
        intensity = profile.astype(np.float32).take((24 * distance).astype(int), mode="clip")
        if rng.random() < 0.45:  # spokes, petals or segments
            spokes = np.sin(int(rng.integers(3, 24)) * np.arctan2(dy, dx))
            intensity *= 1 + rng.uniform(0.2, 0.8) * spokes * (abs(distance - 0.55) < rng.uniform(0.15, 0.45))
        if rng.random() < 0.4:  # seeds or food
            intensity *= 1 + 0.3 * region.sample_noise(rng, 0.08, 0.08) * (distance < rng.uniform(0.5, 1))
        intensity *= 1 - rng.uniform(0, 0.5) * distance**2 + rng.normal(0, 0.15) * dx - rng.uniform(0, 0.3) * dy
        region.blend(intensity, compute_soft_step(1 - distance, 1.5 * canvas.pixel_size / radius))
        if rng.random() < 0.4:
            highlight = Circle(rng.normal(0, 0.3), rng.normal(0, 0.3), rng.uniform(0.03, 0.15))
            canvas.draw_highlight(highlight.scale_and_translate(x, y, radius), aspect=rng.uniform(0.6, 1.8))


def _draw_skin(canvas: Canvas, rng: Generator) -> None:
    """Cover the image with skin, or with a head in front of the background."""
    skin = rng.uniform(70, 210) * (1 + 0.07 * canvas.sample_noise(rng, 2, 2))
    distance = np.sqrt(canvas.x**2 + 0.5 * canvas.y**2) / rng.uniform(2.5, 9)
    canvas.blend(skin * (1 - 0.5 * distance**2), compute_soft_step(1 - distance, 0.05))


def _draw_nose(canvas: Canvas, rng: Generator) -> None:
    canvas.shade_blob(0, -1, 0.35, 1.2, rng.uniform(0, 0.3))
    canvas.shade_blob(0, 0.5, 0.7, 0.2, -rng.uniform(0.05, 0.4))
    width, height, spacing, darkness = rng.uniform((0.18, 0.08, 0.45, 0.5), (0.3, 0.25, 0.65, 0.95)).tolist()
    for sign in (-1, 1):
        canvas.shade_blob(1.2 * sign, -0.3, 0.15, 0.5, -rng.uniform(0.05, 0.4))
        for _ in range(2):
            canvas.shade_blob(spacing * sign, 0.1, width, height, -darkness)
    canvas.draw_highlight(Circle(0, -0.6, rng.uniform(0, 0.12)), rng.uniform(180, 255))


def _draw_mouth(canvas: Canvas, rng: Generator) -> None:
    """Draw lips, which resemble lids; an open mouth shows teeth."""
    half_width = rng.uniform(1.4, 2.4)
    arch = np.maximum(1 - (CURVE_X / half_width) ** 2, 0)
    opening = max(rng.uniform(-0.6, 1), 0)
    upper = (rng.normal(0.05, 0.15) - 0.3 * opening) * arch
    lower = upper + opening * arch
    span = create_window(-half_width - 0.1, half_width + 0.1, 0.5)
    canvas.shade_curve(upper - 0.2 * arch, 0.17, -rng.uniform(0, 0.4) * arch)
    canvas.shade_curve(lower + 0.25 * arch, 0.2, rng.uniform(-0.35, 0.2) * arch)
    canvas.shade_curve(lower + 0.75 * arch, 0.15, -rng.uniform(0.05, 0.35) * arch)
    below_upper = canvas.y - canvas.sample_curve(upper)
    inside = compute_soft_step(np.minimum(below_upper, canvas.sample_curve(lower) - canvas.y) - 0.03, 0.05)
    teeth = (below_upper < rng.uniform(0, 0.5)) * np.sqrt(abs(np.sin(8 * canvas.x))) * canvas.sample_curve(arch)
    canvas.blend(25 + rng.uniform(100, 200) * teeth, inside)
    canvas.shade_curve(upper, 0.05, -rng.uniform(0.3, 0.8) * span)
    if rng.random() < 0.3:  # a mustache
        root_x, root_y = rng.uniform((-half_width, -1), (half_width, -0.5), (120, 2)).T[..., None]
        length = np.linspace(0, rng.uniform(0.1, 0.5), 3)
        canvas.shade_strokes(root_x * (1 + 0.4 * length), root_y + length, 0.02, 0.7, shadow=0.6)


def _draw_ear(canvas: Canvas, rng: Generator) -> None:
    """Draw nested ridges around a dark canal."""
    distance = np.sqrt((canvas.x * rng.uniform(1.2, 1.8)) ** 2 + (canvas.y + 0.3) ** 2)
    distance += 0.2 * canvas.sample_noise(rng, 0.9, 0.9)
    ridges = np.sin(distance * rng.uniform(5, 9)) * compute_soft_step(2.2 - distance, 0.3)
    canvas.image *= 1 + rng.uniform(0.15, 0.45) * ridges * compute_soft_step(canvas.x + 0.5, 1)
    canvas.shade_blob(-0.2, 0.2, rng.uniform(0.15, 0.35), rng.uniform(0.25, 0.45), -rng.uniform(0.5, 0.95))


_THING_LAYERS: tuple[Layer, ...] = (
    _draw_dead_leaves,
    _draw_dead_leaves,
    _draw_foliage,
    _draw_silhouette,
    _draw_silhouette,
    _draw_strands,
    _draw_boxes,
    _draw_boxes,
    _draw_text,
    _draw_round_objects,
    _draw_round_objects,
)
_FACE_LAYERS: tuple[Layer, ...] = (_draw_nose, _draw_mouth, _draw_ear, _draw_strands)
