"""The result of a capture."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from irisedge.core.arrays import GrayImage
from irisedge.core.frame import Frame, FrameMetadata, Unreadable
from irisedge.core.results import Eye, Result
from irisedge.core.sides import Side
from irisedge.errors import HardwareError

Outcome = Literal["captured", "partial", "below_threshold", "no_eye", "subject_changed"]
Instruction = Literal[
    "left",
    "right",
    "up",
    "down",
    "closer",
    "back",
    "open_wide",
    "glare",
    "look_at_camera",
    "hold_still",
    "upright",
    "show_right_eye",
    "show_left_eye",
]


class EyeSample(NamedTuple):
    """The selected image of one eye."""

    eye: Eye  # in the pixels of `gray`
    gray: GrayImage
    frame: int  # index in the source
    metadata: FrameMetadata | None


@dataclass
class Capture:
    """The state of a capture, while it runs and after it has ended."""

    models: dict[str, str]  # the SHA-256 of each model, by name
    outcome: Outcome = "no_eye"
    samples: list[EyeSample] = field(default_factory=list)
    instruction: Instruction | None = None  # the current guidance for the subject
    remedy: Instruction | None = None  # what would have made an unsuccessful capture succeed
    preset: str = "enrolment"
    thresholds: dict[str, tuple[float, float]] = field(default_factory=dict)  # each metric's minimum and maximum
    missing_eyes: tuple[Side, ...] = ()  # declared by the operator
    recipients: tuple[str, ...] = ()  # the age public keys of the configuration that the camera ran with
    time_to_capture_seconds: float | None = None  # from the first eye to the latest frame
    camera: dict[str, object] | None = None  # the camera's model and its `[camera]` settings
    frames: int = 0
    accepted: int = 0  # frames that passed the gate
    localized: int = 0  # frames in which circles were searched for
    dropped: int = 0  # frames that the camera missed
    unreadable: list[Unreadable] = field(default_factory=list)
    fault: HardwareError | None = None  # the error that ended the capture early

    def count_frame(self, frame: Frame, result: Result) -> None:
        """Add `frame`, which gave `result`, to the counters."""
        self.frames += 1
        if result.gate.accepted:
            self.accepted += 1
        if "circles" in result.timing_us:
            self.localized += 1
        if frame.metadata:
            self.dropped += frame.metadata.dropped
