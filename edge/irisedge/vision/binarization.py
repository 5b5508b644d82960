"""The binarizations of the gate's, the locator's and the finder's inputs."""

from collections.abc import Callable

import cv2
import numpy as np

from irisedge.core.arrays import GrayImage, Int8Array

# Thresholds on a pixel's difference from its local mean, in units of that difference's mean magnitude over the frame.
_THRESHOLDS = (-3.0, -1.4, -0.6, -0.2, 0.2, 0.6, 1.4, 3.0)
_LEVELS_PER_UNIT = 32
_DIFFERENCES = (np.arange(256) - 128) / _LEVELS_PER_UNIT
# Counts the thresholds that a pixel exceeds. No count maps to 0, which is reserved for padding.
_THRESHOLD_COUNT_TABLE = (14 + 14 * np.searchsorted(_THRESHOLDS, _DIFFERENCES)).astype(np.int8)
_BINARY_TABLE = np.array([14] + [126] * 255, np.int8)


def binarize_adaptive(image: GrayImage) -> Int8Array:
    """Return the sum of eight binarizations of `image` against its local mean, which uneven light does not change."""
    local_mean = cv2.blur(image, (11, 11))
    gain = _LEVELS_PER_UNIT / max(cv2.norm(image, local_mean, cv2.NORM_L1) / image.size, 1.0)
    return cv2.LUT(cv2.addWeighted(image, gain, local_mean, -gain, 128), _THRESHOLD_COUNT_TABLE)


def binarize_otsu(image: GrayImage) -> Int8Array:
    """Return `image` binarized with one global threshold, as in the paper."""
    _, binary = cv2.threshold(image, 0, 1, cv2.THRESH_OTSU)
    return cv2.LUT(binary, _BINARY_TABLE)


BINARIZATIONS: dict[str, Callable[[GrayImage], Int8Array]] = {"local": binarize_adaptive, "global": binarize_otsu}
