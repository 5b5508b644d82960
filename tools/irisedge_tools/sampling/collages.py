"""Wide frames for the finder: eyes among distractors.

Both are pasted in the same way and anywhere, so neither a seam nor a drawn face reveals an eye's position.
"""

import math

import cv2
import numpy as np
from numpy.random import Generator

from irisedge.core.arrays import FloatArray, GrayImage, Size
from irisedge.core.geometry import Circle
from irisedge_tools.augmentation import framing
from irisedge_tools.augmentation.camera import simulate_camera
from irisedge_tools.augmentation.synthetic import draw_decoy
from irisedge_tools.sampling.sampler import EyeSampler

MIN_RADIUS = 2.2
MODAL_RADIUS = 5.0
MAX_RADIUS = 18.0
MAX_PATCH_COUNT = 9


def sample_collage(sampler: EyeSampler, size: Size, rng: Generator) -> tuple[GrayImage, list[Circle]]:
    """Return a frame of `size`, and the irises in it."""
    width, height = size
    canvas: FloatArray = _sample_background(sampler, size, rng).astype(np.float32)
    mean_radius = math.exp(rng.triangular(math.log(MIN_RADIUS), math.log(MODAL_RADIUS), math.log(MAX_RADIUS)))
    positions: list[Circle] = []
    irises = []
    for _ in range(0 if rng.random() < 0.08 else MAX_PATCH_COUNT):
        r = min(max(mean_radius * rng.uniform(0.8, 1.25), MIN_RADIUS), MAX_RADIUS)
        position = Circle(round(rng.uniform(r, width - r)), round(rng.uniform(r, height - r)), r)
        if any(_do_patches_overlap(position, other) for other in positions):
            continue
        positions.append(position)
        is_eye = rng.random() < 0.6
        _paste_patch(canvas, *_sample_patch(sampler, r, is_eye, rng), position, rng)
        if is_eye:
            irises.append(position)
    return cv2.convertScaleAbs(canvas, alpha=rng.uniform(0.3, 1.1)), irises


def _do_patches_overlap(a: Circle, b: Circle) -> bool:
    return abs(a.x - b.x) < 3 * (a.r + b.r) and abs(a.y - b.y) < 2.2 * (a.r + b.r)


def _sample_background(sampler: EyeSampler, size: Size, rng: Generator) -> GrayImage:
    """Return a scene or a smooth field, often behind a head with arcs like hair, rims and lips."""
    width, height = size
    if rng.random() < 0.8:
        image = framing.frame_image(sampler.draw_bad_frame(), size, 2, rng)
    else:
        image = cv2.resize(rng.integers(256, size=(3, 4), dtype=np.uint8), size, interpolation=cv2.INTER_CUBIC)
    if rng.random() < 0.65:
        head = ((rng.random(2) * size).tolist(), (rng.uniform(0.5, 1.6, 2) * width).tolist(), 0)
        cv2.ellipse(image, head, (rng.uniform(70, 220),), -1)
        for _ in range(rng.integers(12)):
            center = (rng.random(2) * size).astype(int).tolist()
            axes = rng.integers(2, (50, 25)).tolist()
            tilt = rng.normal(0, 40)
            start_angle = rng.uniform(0, 360)
            end_angle = start_angle + rng.uniform(90, 360)
            tone = (rng.uniform(0, 170),)
            cv2.ellipse(image, center, axes, tilt, start_angle, end_angle, tone, int(rng.integers(1, 5)), cv2.LINE_AA)
    return simulate_camera(image, Circle(width / 2, height / 2, 20), rng)


def _sample_patch(sampler: EyeSampler, r: float, is_eye: bool, rng: Generator) -> tuple[GrayImage, FloatArray]:
    """Return a patch centered on an iris of radius `r`, or on a distractor, and the opacity of its pixels."""
    draw = rng.random()
    is_closed = not is_eye and draw < 0.25
    eye = sampler.closed.draw() if is_closed else sampler.draw_eye()
    iris = eye.geometry.iris
    height, width = eye.image.shape
    available_extents = np.array([min(iris.x, width - iris.x), min(iris.y, height - iris.y)]) / iris.r
    extents = np.clip(available_extents, (2.2, 1.7), rng.uniform(2.6, 4))
    half_width, half_height = (round(extent * r) for extent in extents.tolist())
    size = (2 * half_width + 1, 2 * half_height + 1)
    center = Circle(half_width, half_height, r)
    if is_eye or is_closed:
        to_source = framing.sample_view_transform(iris.center, iris.r / r, center.center, rng)
        patch = framing.warp_image(eye.image, to_source, size)
    elif draw < 0.5:
        patch = framing.frame_image(sampler.draw_bad_frame(), size, 2, rng)
    else:
        patch, _ = framing.frame_eye(eye, size, framing.ABSENT, rng)
        if draw < 0.8:
            patch = draw_decoy(patch, r, rng)
    fade_width = rng.uniform(0.3, 0.9) * r
    opacity = np.outer(_compute_fade(half_height, fade_width), _compute_fade(half_width, fade_width))
    return simulate_camera(patch, center, rng), opacity


def _compute_fade(half_length: int, fade_width: float) -> FloatArray:
    edge_distance = half_length - abs(np.arange(-half_length, half_length + 1, dtype=np.float32))
    fade: FloatArray = np.minimum(edge_distance / fade_width, 1)
    return fade


def _paste_patch(canvas: FloatArray, patch: GrayImage, opacity: FloatArray, position: Circle, rng: Generator) -> None:
    height, width = patch.shape
    top = round(position.y) - height // 2
    left = round(position.x) - width // 2
    target = canvas[max(top, 0) : top + height, max(left, 0) : left + width]
    first_row = max(-top, 0)
    first_column = max(-left, 0)
    visible = np.s_[first_row : first_row + target.shape[0], first_column : first_column + target.shape[1]]
    gain = min(max(target.mean() / (patch.mean() + 1), 0.5), 1.6) if rng.random() < 0.75 else 1
    target += opacity[visible] * (gain * patch[visible] - target)
