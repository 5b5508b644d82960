"""The 40x30 thumbnail of a frame: the gate's input, which the locator reuses."""

from functools import lru_cache
from typing import TypeAlias

import cv2
import numpy as np
from msgspec import Struct

from irisedge.core.arrays import GrayImage, Int8Array, Size
from irisedge.vision.binarization import BINARIZATIONS

WIDTH = 40
HEIGHT = 30
SIZE = (WIDTH, HEIGHT)
OVERSAMPLED_SIZE = (2 * WIDTH, 2 * HEIGHT)  # a frame is sampled at up to this size, then averaged
# Reading a frame this large from memory takes most of the time, so a thumbnail row averages two of its rows, not four.
_MIN_ROW_SKIPPING_HEIGHT = 480

# The frame's x and y at the center of a thumbnail, and the frame pixels per thumbnail pixel.
Placement: TypeAlias = tuple[float, float, float]


class Thumbnail(Struct, frozen=True):
    """The paper's P: a range of a frame's rows, downscaled with its aspect ratio kept, binarized, and centered."""

    binary: Int8Array
    binarization: str
    top: float  # of the sampled rows in the frame
    window_shape: tuple[int, ...]

    def compute_placement(self) -> Placement:
        window_height, window_width = self.window_shape
        width, height = compute_fitted_size(self.window_shape, SIZE)
        step = max(window_width / WIDTH, window_height / HEIGHT)
        # Odd padding is one pixel wider at the right or the bottom.
        x = (window_width - 1 + step * ((WIDTH - width) % 2)) / 2
        y = (window_height - 1 + step * ((HEIGHT - height) % 2)) / 2
        return x, self.top + y, step


def create_thumbnail(gray: GrayImage, binarization: str = "local", rows: slice = np.s_[0:]) -> Thumbnail:
    """Return the thumbnail of `rows` of `gray`, by default all of them."""
    window = gray[rows]
    width, height = size = compute_fitted_size(window.shape, SIZE)
    row_step = len(window) // (2 * height) if len(window) >= _MIN_ROW_SKIPPING_HEIGHT else 1
    # Averaging every pixel of a VGA frame takes at least nine times as long as sampling and then averaging.
    oversampled = cv2.resize(window[::row_step], (2 * width, 2 * height))
    binary = BINARIZATIONS[binarization](cv2.resize(oversampled, size, None, 0, 0, cv2.INTER_AREA))
    top = rows.start - (row_step - 1) / 2  # a sampled row represents the `row_step` rows around it
    return Thumbnail(pad_to_thumbnail_size(binary), binarization, top, window.shape)


@lru_cache(maxsize=16)
def compute_fitted_size(shape: tuple[int, ...], max_size: Size) -> Size:
    """Return the largest size within `max_size` that has the aspect ratio of an image of `shape`."""
    height, width = shape
    max_width, max_height = max_size
    scale = min(max_width / width, max_height / height)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def pad_to_thumbnail_size(image: Int8Array) -> Int8Array:
    """Return `image` centered in SIZE, with zeros around it."""
    height, width = image.shape
    if (width, height) == SIZE:
        return image
    top = (HEIGHT - height) // 2
    left = (WIDTH - width) // 2
    return cv2.copyMakeBorder(image, top, HEIGHT - height - top, left, WIDTH - width - left, cv2.BORDER_CONSTANT)
