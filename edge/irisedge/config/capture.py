"""The `[capture]` section."""

from typing import Annotated, Literal

from msgspec import Meta

from irisedge.config.base import StrictStruct
from irisedge.core.sides import Side as Side

View = Literal["auto", "eye", "face"]
Eyes = Literal["auto", "one", "left", "right", "both"]


class CaptureConfig(StrictStruct, frozen=True):
    """The parameters of a capture.

    Attributes:
        view: Whether a frame shows one eye or a face; `auto` decides for each frame.
        eyes: The eyes to collect; `auto` collects those in view.
        side: The declared side of an eye that is seen alone.
        timeout_seconds: The maximum duration, by the clock.
        focus_radius: The iris radius, in pixels, at the distance that is in focus.
        missing_eye: An eye that the subject cannot show. Only the other one is collected.
        min_score: The capture does not end early while the mean score of its eyes is lower.
        stop_early: If false, the capture runs until its timeout, `stop` or the end of its source.
    """

    view: View = "auto"
    eyes: Eyes = "auto"
    side: Side | None = None
    timeout_seconds: Annotated[float, Meta(gt=0, le=86_400)] | None = None
    focus_radius: Annotated[float, Meta(gt=0, le=2000)] = 105
    missing_eye: Side | None = None
    min_score: Annotated[int, Meta(ge=0, le=100)] = 0
    stop_early: bool = True

    def __post_init__(self) -> None:
        if self.side and self.eyes not in ("auto", "one", self.side):
            raise ValueError(f"side is {self.side}, so eyes cannot be {self.eyes}")
        if self.missing_eye and self.missing_eye in (self.eyes, self.side):
            raise ValueError(f"missing_eye is {self.missing_eye}, so neither eyes nor side can be {self.missing_eye}")
