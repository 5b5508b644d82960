"""Detect a frame that is torn through the iris: its upper and lower rows come from different exposures."""

import cv2
import numpy as np

from irisedge.core.arrays import GrayImage
from irisedge.core.geometry import Circle

# The searched region, in iris radii. Further from the center, a straight eyelid or a black bar resembles a tear.
_HALF_WIDTH = 1.5
_HALF_HEIGHT = 0.5
_MIN_STEP_RATIO = 2
# The gate rejects nearly all torn frames and is unsure of the rest, so a frame with a higher score needs no search.
MAX_TORN_GATE_SCORE = 0.99


def is_torn(gray: GrayImage, iris: Circle) -> bool:
    """Return whether one row near the center of `iris` differs from the next far more than any other row does.

    A real edge is curved and blurred, so it raises the differences of several rows.
    """
    x, y, r = iris
    rows = slice(max(int(y - _HALF_HEIGHT * r), 0), int(y + _HALF_HEIGHT * r))
    columns = slice(max(int(x - _HALF_WIDTH * r), 0), int(x + _HALF_WIDTH * r) + 1)
    region = gray[rows, columns]
    if len(region) < 3:
        return False
    steps = cv2.reduce(cv2.absdiff(region[1:], region[:-1]), 1, cv2.REDUCE_SUM, None, cv2.CV_32S)
    second_largest, largest = np.sort(steps, axis=None)[-2:].tolist()
    return bool(largest > _MIN_STEP_RATIO * second_largest)
