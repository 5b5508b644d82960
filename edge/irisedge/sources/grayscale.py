"""Conversion of decoded pixels to the pipeline's 8-bit grayscale."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from irisedge.core.arrays import MAX_SIDE, GrayImage
from irisedge.errors import SourceError
from irisedge.vision.quality.entropy import compute_entropy

MAX_PIXELS = 80_000_000  # the largest Pi cameras have 64 million
SIZE_LIMIT_MESSAGE = f"exceeds the limit of {MAX_PIXELS // 10**6} megapixels, or of {MAX_SIDE} pixels a side"
CHANNEL_SAMPLE_SIZE = (80, 60)  # of the grid from which the channels are selected
MAX_ENTROPY_DEFICIT_BITS = 1  # of a selected channel, relative to the best channel


def check_size(width: int, height: int) -> None:
    """Raise SourceError if an image of `width` by `height` exceeds MAX_PIXELS or MAX_SIDE."""
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise SourceError(SIZE_LIMIT_MESSAGE)


def convert_to_gray(pixels: NDArray[Any]) -> GrayImage:
    """Return the 8-bit grayscale image of `pixels`, which are integers, and are 2-D or have three channels."""
    if pixels.dtype != np.uint8:
        pixels = _reduce_to_8_bits(pixels)
    if pixels.ndim == 2:
        return pixels
    sample = cv2.resize(pixels, CHANNEL_SAMPLE_SIZE, interpolation=cv2.INTER_NEAREST)
    return average_channels(pixels, select_channels(sample))


def select_channels(sample: NDArray[Any]) -> list[int]:
    """Return the indices of the informative channels of a color `sample`.

    Behind an infrared filter, one channel is often nearly black or saturated.
    """
    first, second, third = cv2.split(sample)
    if np.array_equal(first, second) and np.array_equal(first, third):  # grayscale, stored as color
        return [1]
    entropies = [compute_entropy(channel) for channel in (first, second, third)]
    return [index for index, entropy in enumerate(entropies) if entropy > max(entropies) - MAX_ENTROPY_DEFICIT_BITS]


def average_channels(color_image: NDArray[Any], channels: list[int]) -> GrayImage:
    """Return the mean of `channels` of the 8-bit `color_image`."""
    if len(channels) == 1:
        return cv2.extractChannel(color_image, channels[0])
    weights = np.zeros((1, 3))
    weights[0, channels] = 1 / len(channels)
    return cv2.transform(color_image, weights)


def _reduce_to_8_bits(pixels: NDArray[Any]) -> NDArray[Any]:
    """Sensors store 10, 12 or 14 bits in 16 with no metadata, so the bit depth is inferred from the maximum."""
    if pixels.dtype != np.uint16:  # OpenCV's median filter takes neither big-endian nor 32-bit integers
        pixels = pixels.astype(np.float32)
    maximum = int(cv2.medianBlur(pixels, 3).max())  # ignores hot pixels and hot columns
    used_bits = max(maximum.bit_length(), 8)
    bit_depth = used_bits + used_bits % 2
    scale = 2.0 ** (8 - bit_depth)
    return cv2.convertScaleAbs(pixels, alpha=scale, beta=(scale - 1) / 2)  # `beta` makes it truncate like a shift
