"""Usable iris area, and the iris's contrast with the pupil and with the sclera."""

import numpy as np

from irisedge.core.geometry import EyeGeometry
from irisedge.vision.quality.sampling import ANGLE_COUNT, RADIAL_POSITIONS, EyeSamples

SATURATION_LEVEL = 250
_MIN_REFLECTION_CONTRAST = 40  # gray levels above the iris
_LASH_LEVEL = 0.55  # 0 is the black level, and 1 the unshaded iris's
_LASH_PENALTY = 0.5  # an eyelid only removes bits, whereas lashes add false ones in a matcher that does not mask them
_BRIGHT_PUPIL_BLACK_LEVEL = 0.25  # relative to the iris: what a dark pupil would typically read

_AREA_RINGS = np.s_[1:30:3]
# A sample's area is proportional to its ring's radius: these weights times the pupil's and the iris's radius.
_AREA_POSITIONS = RADIAL_POSITIONS[_AREA_RINGS].repeat(ANGLE_COUNT)
_AREA_WEIGHTS = np.column_stack([1 - _AREA_POSITIONS, _AREA_POSITIONS]).astype(np.float32)


def compute_metrics(samples: EyeSamples, geometry: EyeGeometry) -> dict[str, float]:
    """Return the usable and the effective iris area, the two contrasts, `reflections` and `lashes`."""
    pupil_level = samples.pupil_level
    inner_level = samples.inner_iris_level
    outer_level = samples.outer_iris_level
    black_level = round(_BRIGHT_PUPIL_BLACK_LEVEL * inner_level) if samples.has_bright_pupil else pupil_level
    iris_step = inner_level - black_level
    reflection_level = max(inner_level, outer_level) + max(iris_step, _MIN_REFLECTION_CONTRAST)
    lash_level = round(black_level + _LASH_LEVEL * (samples.unshaded_iris_level - black_level))

    levels = samples.rings[_AREA_RINGS].ravel()
    visible = samples.is_visible[_AREA_RINGS].ravel()
    reflections = visible & (levels >= min(reflection_level, SATURATION_LEVEL))
    lashes = visible & (levels < min(lash_level, SATURATION_LEVEL))
    weights = np.array([visible, reflections, lashes], np.float32).dot(_AREA_WEIGHTS).tolist()
    pupil_r = geometry.pupil.r
    iris_r = geometry.iris.r
    scale = 100 / (len(_AREA_WEIGHTS) * (pupil_r + iris_r) / 2)
    visible_area, reflection_area, lash_area = [scale * (inner * pupil_r + outer * iris_r) for inner, outer in weights]

    usable_area = min(max(visible_area - reflection_area - lash_area, 0.0), 100.0)
    weber_contrast = abs(inner_level - pupil_level) / (20 + min(inner_level, pupil_level))
    return {
        "usable_iris_area": usable_area,
        "effective_iris_area": max(usable_area - _LASH_PENALTY * lash_area, 0.0),
        "iris_sclera_contrast": _compute_sclera_contrast(black_level, outer_level, samples.sclera_level),
        "iris_pupil_contrast": 100 * weber_contrast / (0.75 + weber_contrast),
        "reflections": reflection_area,
        "lashes": lash_area,
    }


def _compute_sclera_contrast(black_level: int, iris_level: int, sclera_level: int) -> float:
    if min(sclera_level, iris_level) <= black_level:
        return 0.0
    return 100 * abs(sclera_level - iris_level) / (sclera_level + iris_level - 2 * black_level)
