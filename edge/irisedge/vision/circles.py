"""Pupil and limbus: the refiner measures both circles in a crop around an approximate iris."""

import math

from msgspec import Struct

from irisedge.core.arrays import GrayImage
from irisedge.core.geometry import Circle
from irisedge.inference.loader import Model, ModelSpec, TensorShapes
from irisedge.inference.runtime import Network
from irisedge.vision.locator import locate_iris
from irisedge.vision.preprocessing import IrisRegion, extract_iris_region
from irisedge.vision.thumbnail import Thumbnail

LOGIT_SCALE = 16.0  # logits share an int8 output with small offsets, so the networks output them divided by this

CROP_SIZE = (80, 80)
CROP_RADIUS = 27.0  # of the estimated iris in the crop
TYPICAL_DILATION = 0.42

CONVERGENCE_TOLERANCE = 0.1  # iris radii; a smaller correction needs no further iteration
MAX_REFINEMENT_ITERATIONS = 3

REFINER_SPEC = ModelSpec("refiner", {"standard": TensorShapes(CROP_SIZE, (7,))})


class CircleEstimate(Struct, frozen=True):
    pupil: Circle
    iris: Circle
    presence: float  # the probability that the crop shows an open eye
    region: IrisRegion  # around the iris, for the later stages
    has_converged: bool


def find_circles(
    gray: GrayImage, thumbnail: Thumbnail | None, locator: Model, refiner: Model, previous_iris: Circle | None
) -> CircleEstimate | None:
    """Return the circles in `gray`, or None if it shows no plausible open eye.

    The locator runs, on the gate's `thumbnail` if there is one, unless the refiner converges at once from
    `previous_iris`.
    """

    def is_plausible(circles: CircleEstimate) -> bool:
        return circles.presence >= refiner.threshold and is_valid_geometry(circles.pupil, circles.iris, gray.shape)

    if previous_iris is not None:
        circles = refine_circles(gray, previous_iris, refiner.network, max_iterations=1)
        if circles.has_converged and is_plausible(circles):
            return circles
    circles = refine_circles(gray, locate_iris(gray, locator, thumbnail), refiner.network)
    return circles if is_plausible(circles) else None


def refine_circles(
    gray: GrayImage, iris: Circle, refiner: Network, max_iterations: int = MAX_REFINEMENT_ITERATIONS
) -> CircleEstimate:
    """Return both circles of the eye in `gray`, starting from the approximate `iris`."""
    for _ in range(max_iterations):
        region = extract_iris_region(gray, iris)
        outputs = refiner(region.extract_patch(iris, CROP_RADIUS, CROP_SIZE))
        pupil_x, pupil_y, dilation_offset, iris_x, iris_y, log_radius, scaled_logit = outputs.tolist()
        pupil = Circle(pupil_x, pupil_y, TYPICAL_DILATION + dilation_offset).scale_and_translate(*iris)
        iris = Circle(iris_x, iris_y, math.exp(log_radius)).scale_and_translate(*iris)
        has_converged = max(abs(iris_x), abs(iris_y), abs(log_radius)) < CONVERGENCE_TOLERANCE
        if has_converged:
            break
    return CircleEstimate(pupil, iris, compute_probability(scaled_logit), region, has_converged)


def compute_probability(scaled_logit: float) -> float:
    """Return the probability for `scaled_logit`, a logit divided by LOGIT_SCALE."""
    return 0.5 + 0.5 * math.tanh(scaled_logit * LOGIT_SCALE / 2)


def is_valid_geometry(pupil: Circle, iris: Circle, shape: tuple[int, ...]) -> bool:
    """Return whether a human eye in a frame of `shape` could have this `pupil` and `iris`."""
    height, width = shape
    offset = pupil.compute_center_distance(iris)
    is_in_frame = 0 <= iris.x < width and 0 <= iris.y < height
    return is_in_frame and pupil.r > 0.08 * iris.r and offset < 0.3 * iris.r and offset + pupil.r < 0.95 * iris.r
