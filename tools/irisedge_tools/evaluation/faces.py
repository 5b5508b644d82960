"""Make a wide frame from a close-up, so that the finder is measured on datasets that have no faces."""

import cv2
import numpy as np
from numpy.random import Generator

from irisedge.core.arrays import GrayImage
from irisedge.core.geometry import Circle, EyeGeometry
from irisedge.synthetic.eye import mirror_geometry
from irisedge.synthetic.face import HALF_SPACING, render_head
from irisedge_tools.augmentation.scenes import render_random_scene
from irisedge_tools.datasets.dataset import crop_labeled_eye
from irisedge_tools.datasets.labeled_eye import LabeledEye

FRAME_SIZE = (1152, 648)
MIN_RADIUS = 28
MAX_RADIUS = 52
_PATCH_RADII = (7.0, 5.5)


def compose_face(eye: LabeledEye, rng: Generator) -> list[LabeledEye]:
    """Return the right and the left eye of one frame, in which `eye` and its mirror image lie on a rendered head."""
    width, height = FRAME_SIZE
    radius = rng.uniform(MIN_RADIUS, MAX_RADIUS)
    patch = crop_labeled_eye(eye, _PATCH_RADII).resize_to_radius(radius)
    patches = (patch, _mirror_eye(patch)) if eye.side == "right" else (_mirror_eye(patch), patch)
    margin = radius * (HALF_SPACING + 4)
    midpoint = Circle(rng.uniform(margin, width - margin), rng.uniform(0.3, 0.7) * height, radius)
    background = cv2.resize(render_random_scene(rng, (width // 4, height // 4)), FRAME_SIZE)
    gray = render_head(background, midpoint, float(np.median(patch.image)))
    spacing = HALF_SPACING * radius
    return [
        LabeledEye(gray, _paste_eye(gray, patches[0], midpoint.x - spacing, midpoint.y), "right"),
        LabeledEye(gray, _paste_eye(gray, patches[1], midpoint.x + spacing, midpoint.y), "left"),
    ]


def _mirror_eye(eye: LabeledEye) -> LabeledEye:
    geometry = mirror_geometry(eye.geometry).scale_and_translate(eye.image.shape[1] - 1, 0, 1)
    return LabeledEye(cv2.flip(eye.image, 1), geometry)


def _paste_eye(gray: GrayImage, eye: LabeledEye, x: float, y: float) -> EyeGeometry:
    """Blend `eye` into `gray` with its iris at (`x`, `y`), and return its geometry there."""
    iris = eye.geometry.iris
    height, width = eye.image.shape
    left = round(np.clip(x - iris.x, 0, gray.shape[1] - width))
    top = round(np.clip(y - iris.y, 0, gray.shape[0] - height))
    # The patch fades out toward its edges, but never within the iris.
    horizontal = np.interp(np.arange(width), *_list_fade_knots(iris.x, iris.r, width))
    vertical = np.interp(np.arange(height), *_list_fade_knots(iris.y, iris.r, height))
    opacity = np.outer(vertical, horizontal).astype(np.float32)
    target = gray[top : top + height, left : left + width]
    target[:] = cv2.blendLinear(eye.image, target, opacity, 1 - opacity)
    return eye.geometry.scale_and_translate(left, top, 1)


def _list_fade_knots(center: float, radius: float, length: int) -> tuple[list[float], list[float]]:
    start = float(np.clip((center - radius) / 2, 1, radius))
    end = length - float(np.clip((length - center - radius) / 2, 1, radius))
    return [0, start, end, length], [0, 1, 1, 0]
