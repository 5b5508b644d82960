"""The quality score: a function of the distance that an eye is predicted to have from another image of itself."""

import math

from irisedge.vision.quality.coefficients import COEFFICIENTS

_IMPOSTOR_DISTANCE = 0.45  # the median between different irises, which scores 0
_DISTANCE_SCALE = 0.18  # each decrease of this size closes 63 % of the score's gap to 100
_MIN_FULL_SCORE_RADIUS = 80  # pixels, as in ISO/IEC 29794-6
_TEXTURE_OFFSET = 20  # stable bits: about the standard deviation of the count on pure noise


def compute_score_features(metrics: dict[str, float]) -> dict[str, float]:
    """Return the inputs of the model, which predicts log(0.5 - distance): each defect removes a share of the bits."""
    return {
        "log_texture": math.log(metrics["iris_texture"] + _TEXTURE_OFFSET),
        "usable_area": metrics["usable_iris_area"] / 100,
        "sharpness": metrics["sharpness"] / 100,
        "motion_blur": metrics["motion_blur"] / 100,
        "foreshortening": 1 - math.cos(math.radians(metrics["gaze_angle"])),
        "dilation": metrics["pupil_dilation"] / 100,
    }


def compute_score(metrics: dict[str, float]) -> int:
    """Return a score from 0 to 100: 30 at the match threshold, 50 at a predicted distance of 0.325, 75 at 0.2."""
    distance = 0.5 - math.exp(COEFFICIENTS.log_similarity.predict(compute_score_features(metrics)))
    merit = 1 - math.exp(min(distance - _IMPOSTOR_DISTANCE, 0) / _DISTANCE_SCALE)
    # Our matcher tolerates a small iris, so the fit cannot learn what it costs other matchers.
    resolution = min(metrics["iris_radius"] / _MIN_FULL_SCORE_RADIUS, 1)
    return round(100 * merit * resolution)
