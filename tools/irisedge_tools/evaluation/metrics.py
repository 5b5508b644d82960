"""Compare a detected eye's geometry with its label."""

import numpy as np

from irisedge.core.arrays import FloatArray
from irisedge.core.geometry import EyeGeometry
from irisedge_tools.evaluation.schema import Eyelid, EyelidErrors

EYELIDS: tuple[Eyelid, ...] = ("upper", "lower")
UNWRAPPED_SIZE = (512, 64)
MAX_FLR_PERCENT = 5  # of an eyelid that counts as correct
# As fractions of the labeled iris radius.
IRIS_TOLERANCE = 0.1
PUPIL_TOLERANCE = 0.05


def compute_eyelid_errors(label: EyeGeometry, detected: EyeGeometry | None, eyelid: Eyelid) -> EyelidErrors:
    """Compare one `eyelid` of `detected` with that of `label`. If no eye was detected, all of it counts as eyelid."""
    x, y = label.compute_rubber_sheet(UNWRAPPED_SIZE)
    expected = _compute_occlusion(label, eyelid, x, y)
    actual = _compute_occlusion(detected, eyelid, x, y) if detected else np.ones_like(expected)
    return EyelidErrors(
        far=100 * float(np.mean(expected & ~actual)),
        frr=100 * float(np.mean(actual & ~expected)),
        ter=100 * float(np.mean(expected)),
    )


def compute_circle_error(label: EyeGeometry, detected: EyeGeometry) -> float:
    """Return the larger of the iris's and the pupil's error, each over its tolerance: up to 1 counts as correct."""
    iris_error = max(label.iris.compute_center_distance(detected.iris), abs(label.iris.r - detected.iris.r))
    pupil_error = max(abs(expected - actual) for expected, actual in zip(label.pupil, detected.pupil, strict=True))
    return max(iris_error / IRIS_TOLERANCE, pupil_error / PUPIL_TOLERANCE) / label.iris.r


def _compute_occlusion(geometry: EyeGeometry, eyelid: Eyelid, x: FloatArray, y: FloatArray) -> FloatArray:
    """Return whether `eyelid` covers each of the points (`x`, `y`)."""
    with_one_eyelid = geometry._replace(lower_lid=None) if eyelid == "upper" else geometry._replace(upper_lid=None)
    return ~with_one_eyelid.is_between_lids(x, y)
