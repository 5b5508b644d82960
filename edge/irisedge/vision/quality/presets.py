"""The quality presets, and the thresholds that a `[quality]` section resolves to."""

import math
from typing import TypeAlias

from msgspec.structs import asdict, replace

from irisedge.config.quality import Preset, QualityConfig
from irisedge.errors import ConfigError

Thresholds: TypeAlias = dict[str, tuple[float, float]]  # the minimum and maximum of each metric, by name

_MAX_PRINT_LIKELIHOOD = 50

_ENROLMENT = QualityConfig(
    min_usable_iris_area=44,
    min_effective_iris_area=40,
    min_iris_pupil_contrast=15,
    min_grey_scale_utilisation=5,
    min_iris_radius=75,
    min_pupil_dilation=15,
    max_pupil_dilation=70,
    min_iris_pupil_concentricity=90,
    min_margin_adequacy=50,
    min_sharpness=30,
    max_motion_blur=10,
    max_gaze_angle=28,
    min_iris_texture=100,
    max_print_likelihood=_MAX_PRINT_LIKELIHOOD,
)

PRESETS: dict[Preset, QualityConfig] = {
    "enrolment": _ENROLMENT,
    "verification": QualityConfig(
        min_usable_iris_area=38,
        min_iris_pupil_contrast=10,
        min_grey_scale_utilisation=4.5,
        min_iris_radius=70,
        min_pupil_dilation=15,
        max_pupil_dilation=75,
        min_iris_pupil_concentricity=85,
        min_margin_adequacy=25,
        min_sharpness=20,
        max_motion_blur=12,
        max_gaze_angle=32,
        min_iris_texture=70,
        max_print_likelihood=_MAX_PRINT_LIKELIHOOD,
    ),
    # The limits of ISO/IEC 29794-6, and enrolment's where the standard sets none.
    "iso": replace(
        _ENROLMENT,
        min_usable_iris_area=70,
        min_iris_sclera_contrast=5,
        min_iris_pupil_contrast=30,
        min_grey_scale_utilisation=6,
        min_iris_radius=80,
        min_pupil_dilation=20,
        max_pupil_dilation=70,
        min_iris_pupil_concentricity=90,
        min_margin_adequacy=80,
    ),
}


def resolve_thresholds(config: QualityConfig) -> Thresholds:
    """Return the thresholds of `config.preset`, overridden by those that `config` sets.

    Raises:
        ConfigError: A metric's minimum is above its maximum.
    """
    preset = asdict(PRESETS[config.preset])
    settings = {key: preset[key] if value is None else value for key, value in asdict(config).items()}
    limits = {key: value for key, value in settings.items() if key != "preset" and value is not None}
    thresholds = {}
    for key in limits:
        name = key.partition("_")[2]
        minimum = limits.get(f"min_{name}", -math.inf)
        maximum = limits.get(f"max_{name}", math.inf)
        if minimum > maximum:
            raise ConfigError(f"`quality.min_{name}` ({minimum:g}) is above `quality.max_{name}` ({maximum:g})")
        thresholds[name] = (minimum, maximum)
    return thresholds
