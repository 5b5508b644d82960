"""Faults of a camera or of a moving head, after which a frame holds no whole iris."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from irisedge.core.arrays import GrayImage
from irisedge.core.geometry import Circle


def blank_frame(image: GrayImage, iris: Circle, rng: Generator) -> GrayImage:
    """Return `image` black, saturated, or replaced by noise."""
    draw = rng.random()
    if draw < 0.35:
        levels = image * rng.uniform(0, 0.015) + rng.normal(rng.uniform(0, 20), rng.uniform(0, 2.5), image.shape)
    elif draw < 0.7:
        levels = image * rng.uniform(4, 12) + rng.uniform(200, 255)
    else:
        levels = rng.normal(rng.uniform(30, 220), rng.uniform(2, 60), image.shape)
    blank: GrayImage = levels.clip(0, 255).astype(np.uint8)
    return blank


def roll_frame(image: GrayImage, iris: Circle, rng: Generator) -> GrayImage:
    """Return `image` starting at a row within `iris`, as after a loss of vertical sync."""
    return np.roll(image, -round(iris.y + rng.uniform(-0.5, 0.5) * iris.r), axis=0)


def truncate_frame(image: GrayImage, iris: Circle, rng: Generator) -> GrayImage:
    """Return `image` flat over half of `iris` or more, as after an incomplete transfer or an occlusion."""
    image = image.copy()
    height, width = image.shape
    views = [(image, iris.y), (image[::-1], height - iris.y), (image.T, iris.x), (image.T[::-1], width - iris.x)]
    view, center = views[0 if rng.random() < 0.7 else rng.integers(1, 4)]
    view[max(round(center + rng.uniform(-1.1, 0.12) * iris.r), 0) :] = rng.choice([0, 128, int(rng.integers(256))])
    return image


def tear_frame(image: GrayImage, iris: Circle, rng: Generator) -> GrayImage:
    """Return `image` with the rows below the center of `iris` shifted sideways, as if from another frame."""
    row = max(round(iris.y + rng.normal(0, 0.1) * iris.r), 0)
    shift = round(rng.choice([-1, 1]) * rng.uniform(0.8, 2.3) * iris.r)
    return np.vstack([image[:row], np.roll(image[row:], shift, axis=1)])


def smear_frame(image: GrayImage, iris: Circle, rng: Generator) -> GrayImage:
    """Return `image` with motion blur of about the diameter of `iris`, or more."""
    length = round(rng.uniform(1.6, 3.3) * iris.r)
    return cv2.blur(image, (length, 1) if rng.random() < 0.8 else (1, length))


# The keys are public: they are `kind` values in `report.json`.
FAULTS: dict[str, Callable[[GrayImage, Circle, Generator], GrayImage]] = {
    "blank": blank_frame,
    "rolled": roll_frame,
    "truncated": truncate_frame,
    "torn": tear_frame,
    "smeared": smear_frame,
}
