"""The `[quality]` section."""

from typing import Annotated, Literal

from msgspec import Meta

from irisedge.config.base import StrictStruct

Percent = Annotated[float, Meta(ge=0, le=100)]

Preset = Literal["enrolment", "verification", "iso"]


class QualityConfig(StrictStruct, frozen=True):
    """A preset, and overrides of its thresholds; None keeps the preset's value."""

    preset: Preset = "enrolment"
    min_usable_iris_area: Percent | None = None
    min_effective_iris_area: Percent | None = None
    min_iris_sclera_contrast: Percent | None = None
    min_iris_pupil_contrast: Percent | None = None
    min_pupil_boundary_circularity: Percent | None = None
    min_grey_scale_utilisation: Annotated[float, Meta(ge=0, le=8)] | None = None
    min_iris_radius: Annotated[float, Meta(ge=0, le=2000)] | None = None
    min_pupil_dilation: Percent | None = None
    max_pupil_dilation: Percent | None = None
    min_iris_pupil_concentricity: Percent | None = None
    min_margin_adequacy: Percent | None = None
    min_sharpness: Percent | None = None
    max_motion_blur: Percent | None = None
    max_gaze_angle: Annotated[float, Meta(ge=0, le=90)] | None = None
    min_iris_texture: Annotated[float, Meta(ge=0, le=3000)] | None = None
    max_print_likelihood: Percent | None = None
