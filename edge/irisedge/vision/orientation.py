"""Estimate from an eye's own anatomy whether it is a left or a right eye, and whether it is upside down."""

from msgspec import Struct

from irisedge.core.arrays import GrayImage
from irisedge.core.geometry import Circle
from irisedge.core.results import EyeSide
from irisedge.inference.loader import Model, ModelSpec, TensorShapes
from irisedge.vision.circles import compute_probability
from irisedge.vision.preprocessing import IrisRegion

CROP_WIDTH = 64
CROP_HEIGHT = 40
CROP_SIZE = (CROP_WIDTH, CROP_HEIGHT)
CROP_RADIUS = 11.2  # the crop then shows both corners of the eye
MIN_UPSIDE_DOWN_PROBABILITY = 0.7

ORIENTATION_SPEC = ModelSpec(
    "orientation", {"standard": TensorShapes((CROP_HEIGHT, CROP_WIDTH), (2,))}, is_optional=True
)


class Orientation(Struct, frozen=True):
    side: EyeSide
    is_upside_down: bool
    left_probability: float = 0.5


def estimate_orientation(gray: GrayImage, iris: Circle, model: Model) -> Orientation:
    """Return the orientation of the eye around `iris`; the side is unknown below the probability `model.threshold`."""
    patch = IrisRegion(gray).extract_patch(iris, CROP_RADIUS, CROP_SIZE)
    left_logit, upside_down_logit = model.network(patch).tolist()
    if compute_probability(upside_down_logit) >= MIN_UPSIDE_DOWN_PROBABILITY:
        return Orientation("unknown", True)
    left_probability = compute_probability(left_logit)
    if max(left_probability, 1 - left_probability) < model.threshold:
        return Orientation("unknown", False, left_probability)
    return Orientation("left" if left_logit > 0 else "right", False, left_probability)
