"""The entropy of an image's gray levels."""

import math

import cv2
import numpy as np

from irisedge.core.arrays import FloatArray, GrayImage

_GRID_SIZE = (160, 30)  # few rows, since each is a cache miss
_PROBABILITIES = np.linspace(0, 1, math.prod(_GRID_SIZE) + 1)
_BITS_BY_COUNT: FloatArray = -_PROBABILITIES * np.log2(np.maximum(_PROBABILITIES, _PROBABILITIES[1]))


def compute_entropy(image: GrayImage) -> float:
    """Return the entropy of `image` in bits, from a fixed grid of pixels, so that it costs the same at any size."""
    samples: GrayImage = cv2.resize(image, _GRID_SIZE, None, 0, 0, cv2.INTER_NEAREST)
    return cv2.norm(_BITS_BY_COUNT.take(np.bincount(samples.ravel())), cv2.NORM_L1)
