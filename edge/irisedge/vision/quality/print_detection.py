"""Detect a paper print of an eye. This is not liveness detection.

Ink is never as black as a pupil or a lash, a printed glint is no brighter than the paper, and halftone dots roughen
the iris.
"""

import math

import cv2

from irisedge.core.arrays import GrayImage
from irisedge.core.geometry import Circle
from irisedge.vision.quality.coefficients import COEFFICIENTS
from irisedge.vision.quality.contrast import SATURATION_LEVEL
from irisedge.vision.quality.sampling import EyeSamples
from irisedge.vision.quality.texture import Texture

_GLINT_SEARCH_RADIUS = 0.7  # in iris radii: half the side of the square inside the iris
_MIN_GLINT_LEVEL = 200
_LEVEL_OFFSET = 5  # gray levels; keeps the ratios finite near black


def compute_print_features(gray: GrayImage, iris: Circle, samples: EyeSamples, texture: Texture) -> dict[str, float]:
    """Return the inputs of the print detector."""
    reach = _GLINT_SEARCH_RADIUS * iris.r
    rows = slice(max(int(iris.y - reach), 0), max(int(iris.y + reach), 0))
    columns = slice(max(int(iris.x - reach), 0), max(int(iris.x + reach), 0))
    glint_level = cv2.norm(gray[rows, columns], cv2.NORM_INF)
    darkest_level = samples.rings.item(samples.rings.argmin())
    white_level = max(samples.sclera_level, samples.outer_iris_level)
    iris_level = samples.inner_iris_level + _LEVEL_OFFSET
    saturation = (glint_level - _MIN_GLINT_LEVEL) / (SATURATION_LEVEL - _MIN_GLINT_LEVEL)
    return {
        "pupil_contrast": abs(math.log(iris_level / (samples.pupil_level + _LEVEL_OFFSET))),
        "glint_contrast": math.log((glint_level + _LEVEL_OFFSET) / (white_level + _LEVEL_OFFSET)),
        "glint_saturation": min(max(saturation, 0), 1),
        "dynamic_range": math.log((glint_level + _LEVEL_OFFSET) / (darkest_level + _LEVEL_OFFSET)),
        "roughness": math.log((texture.roughness + 1) / iris_level),
    }


def compute_print_likelihood(features: dict[str, float]) -> float:
    """Return the detector's probability, in percent, that `features` are those of a print."""
    return 100 / (1 + math.exp(-COEFFICIENTS.print_log_odds.predict(features)))
