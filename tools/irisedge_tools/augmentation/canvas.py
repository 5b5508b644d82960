"""Extend a labeled image with skin and a brow, so that it can fill a portrait frame."""

import cv2
import numpy as np
from numpy.random import Generator

from irisedge.core.arrays import FloatArray, GrayImage
from irisedge.core.geometry import Circle
from irisedge_tools.datasets.labeled_eye import LabeledEye

HALF_WIDTH = 3.8  # iris radii
HALF_HEIGHT = 6.0
_COARSE_STEP = 8  # the added skin is smooth, so it is computed at this much lower a resolution


def extend_canvas(eye: LabeledEye, rng: Generator) -> LabeledEye:
    """Return `eye` padded to at least HALF_WIDTH and HALF_HEIGHT around its iris."""
    x, y, r = eye.geometry.iris
    height, width = eye.image.shape
    margins = (HALF_HEIGHT * r - y, HALF_HEIGHT * r + y - height, HALF_WIDTH * r - x, HALF_WIDTH * r + x - width)
    top, bottom, left, right = (max(round(margin), 0) for margin in margins)
    replicated = cv2.copyMakeBorder(eye.image, top, bottom, left, right, cv2.BORDER_REPLICATE)
    geometry = eye.geometry.scale_and_translate(left, top, 1)
    background = _create_skin(replicated, r, rng)
    if rng.random() < 0.75:
        _draw_brow(background, geometry.iris, rng)
    opacity: FloatArray = np.zeros(replicated.shape, np.float32)
    opacity[top : top + height, left : left + width] = 1
    feather = 2 * round(0.2 * r) + 1
    opacity = cv2.blur(opacity, (feather, feather))
    return eye._replace(image=cv2.blendLinear(replicated, background, opacity, 1 - opacity), geometry=geometry)


def _create_skin(image: GrayImage, radius: float, rng: Generator) -> GrayImage:
    """Return `image` blurred to its broad tones, with random shading and grain."""
    height, width = image.shape
    coarse = cv2.resize(image, (width // _COARSE_STEP, height // _COARSE_STEP))
    coarse = cv2.GaussianBlur(coarse, (0, 0), 0.7 * radius / _COARSE_STEP)
    shading = cv2.resize(rng.standard_normal((6, 4), np.float32), coarse.shape[::-1], interpolation=cv2.INTER_CUBIC)
    grain = rng.standard_normal(coarse.shape, np.float32)
    gain = 1 + 0.15 * rng.random() * shading + 0.03 * rng.random() * grain
    skin: GrayImage = cv2.resize(cv2.convertScaleAbs(coarse * gain), (width, height))
    return skin


def _draw_brow(image: GrayImage, iris: Circle, rng: Generator) -> None:
    hair_count = int(rng.integers(60, 400))
    x = rng.uniform(-3.5, 3.5, hair_count)
    y = -rng.uniform(2.6, 4.6) + rng.normal(0, 0.12) * x + 0.04 * x**2 + rng.normal(0, rng.uniform(0.15, 0.4), x.shape)
    roots = np.column_stack([x, y])
    tips = roots + rng.normal((rng.uniform(-0.8, 0.8), -0.2), 0.15, roots.shape)
    hairs = (iris.center + iris.r * np.stack([roots, tips], 1)).astype(np.int32)
    cv2.polylines(image, list(hairs), False, (cv2.mean(image)[0] * rng.uniform(0.1, 0.6),))
