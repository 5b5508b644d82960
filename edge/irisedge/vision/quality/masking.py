"""Recognize an ISO/IEC 19794-6 image of type 7, whose eyelids and sclera are painted flat."""

import cv2
import numpy as np

from irisedge.core.arrays import GrayImage
from irisedge.core.geometry import EyeGeometry
from irisedge.vision.normalization import Ring, RingGrid

EYELID_MASK_LEVEL = 128
SCLERA_MASK_LEVEL = 200
_LEVEL_TOLERANCE = 2  # for lossy compression
_MIN_MASKED_FRACTION = 0.6
_MIN_SCLERA_FRACTION = 0.1
_GRID = RingGrid([Ring(1, 0, 1.15), Ring(1, 0, 1.3)], np.linspace(0, 2 * np.pi, 64, endpoint=False))


def is_masked_crop(gray: GrayImage, geometry: EyeGeometry) -> bool:
    """Return whether the surroundings of the iris have the two mask levels."""
    x, y = _GRID.compute_points(geometry)
    levels = cv2.remap(gray, x, y, cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE).astype(int)
    sclera_fraction = np.mean(abs(levels - SCLERA_MASK_LEVEL) <= _LEVEL_TOLERANCE)
    eyelid_fraction = np.mean(abs(levels - EYELID_MASK_LEVEL) <= _LEVEL_TOLERANCE)
    return bool(sclera_fraction >= _MIN_SCLERA_FRACTION and sclera_fraction + eyelid_fraction >= _MIN_MASKED_FRACTION)
