"""One eye in one frame: how it ranks, and whether it shows the same iris as another."""

import math
from typing import NamedTuple

from irisedge.core.results import Eye
from irisedge.vision.matching.encoder import Template
from irisedge.vision.matching.hamming import MATCH_THRESHOLD, Identity, compare_templates, compute_distances

TARGET_USABLE_AREA = 70  # percent, from ISO/IEC 29794-6

# An eye that is not acceptable counts as blurred unless it reaches both.
MIN_SHARPNESS = 25
MIN_IRIS_TEXTURE = 70

# Outside these, the circles may be wrong or the iris too degraded, so that its template matches nothing.
IDENTIFIABLE_RANGES = {
    "sharpness": (6, math.inf),  # a defocus of about 5 % of the iris radius
    "usable_iris_area": (40, math.inf),
    "iris_radius": (50, math.inf),
    "iris_pupil_contrast": (10, math.inf),
    "iris_pupil_concentricity": (85, math.inf),
    "gaze_angle": (0, 40),
}

# Between a sharp and a blurred image, genuine and impostor distances are both higher. See docs/identity.md.
BLURRED_MATCH_THRESHOLD = MATCH_THRESHOLD + 0.02
BLURRED_NON_MATCH_THRESHOLD = MATCH_THRESHOLD + 0.045


class Observation(NamedTuple):
    """An eye, with its template."""

    eye: Eye
    template: Template


class Rank(NamedTuple):
    """A sort key: a better image of an eye has a higher rank."""

    is_acceptable: bool
    meets_target: bool
    is_identifiable: bool
    score: int


def compute_rank(eye: Eye) -> Rank:
    """Return the rank of `eye`."""
    return Rank(eye.quality.acceptable, meets_target(eye), is_identifiable(eye), eye.quality.score)


def meets_target(eye: Eye) -> bool:
    """Return whether `eye` is acceptable and has the usable area that a capture aims at."""
    return eye.quality.acceptable and eye.quality.metrics["usable_iris_area"] >= TARGET_USABLE_AREA


def is_sharp(eye: Eye) -> bool:
    """Return whether `eye` has enough fine texture for the matcher's own thresholds to apply."""
    metrics = eye.quality.metrics
    return eye.quality.acceptable or (
        metrics["sharpness"] >= MIN_SHARPNESS and metrics["iris_texture"] >= MIN_IRIS_TEXTURE
    )


def is_identifiable(eye: Eye) -> bool:
    """Return whether `eye` is good enough that a failure to match it is evidence of another iris."""
    quality = eye.quality
    if quality.acceptable:
        return True
    is_in_range = all(low <= quality.metrics[name] <= high for name, (low, high) in IDENTIFIABLE_RANGES.items())
    return is_in_range and "rotation" not in quality.failed


def compare_observations(first: Observation, second: Observation) -> Identity:
    """Return whether two observations show one iris; `undecided` if their quality or distance cannot tell."""
    if is_sharp(first.eye) and is_sharp(second.eye):
        identity = compare_templates(first.template, second.template)
    else:
        distance = compute_distances([first.template], [second.template]).item()
        has_sharp_eye = is_sharp(first.eye) or is_sharp(second.eye)
        if distance < (BLURRED_MATCH_THRESHOLD if has_sharp_eye else MATCH_THRESHOLD):
            return "same"
        identity = "different" if distance > BLURRED_NON_MATCH_THRESHOLD else "undecided"
    if identity == "different" and not (is_identifiable(first.eye) and is_identifiable(second.eye)):
        return "undecided"
    return identity
