"""Smooth profiles that turn a signed distance into an opacity."""

import numpy as np

from irisedge.core.arrays import FloatArray


def compute_soft_step(value: FloatArray, width: float) -> FloatArray:
    """Return a linear ramp that is 0 where `value` <= -`width` / 2, and 1 where `value` >= `width` / 2."""
    step: FloatArray = np.clip(value / np.float32(width) + 0.5, 0, 1)
    return step


def compute_ridge(value: FloatArray, width: float) -> FloatArray:
    """Return a bell-shaped profile that is 1 where `value` is 0, and 0 where abs(`value`) >= 2 * `width`."""
    ridge: FloatArray = np.maximum(1 - (value / (2 * width)) ** 2, 0) ** 2
    return ridge
