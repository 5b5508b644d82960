"""The interface of a camera driver."""

from collections.abc import Callable, Generator
from typing import Protocol, TypeAlias

from irisedge.config.hardware import CameraConfig
from irisedge.core.arrays import Size
from irisedge.core.frame import Frame
from irisedge.errors import HardwareError

FRAME_TIMEOUT_SECONDS = 2.0
POLL_INTERVAL_SECONDS = 0.1

StopCondition: TypeAlias = Callable[[], bool]


class CameraStalledError(HardwareError):
    """An open camera has stopped delivering new frames. Reopening it may help."""


class Camera(Protocol):
    """No method blocks indefinitely. All attributes but `config` are valid once the camera is open."""

    config: CameraConfig
    model: str
    size: Size  # of the frames; the driver may not grant `config.size`
    focus_range: tuple[float, float] | None  # the limits of `set_focus`; None without a focus motor
    max_timestamp_lag_s: float  # the longest time from the start of an exposure to its frame's timestamp
    limitations: list[str]  # that reduce image quality, with their remedies

    def open(self) -> None:
        """Start streaming, unless the camera is open. Raises HardwareError if it is missing or busy."""

    def close(self) -> None:
        """Release the camera, if it is open. Close the generator of `read_frames` first."""

    def read_frames(self, should_stop: StopCondition) -> Generator[Frame, None, None]:
        """Yield the newest frame until `should_stop()`. Its images are valid only until the next is requested.

        Each frame has metadata, and a timestamp on the monotonic clock.

        Raises:
            CameraStalledError: No frame arrived within FRAME_TIMEOUT_SECONDS.
        """

    def set_exposure(self, exposure_us: float, gain: float) -> None:
        """Set exposure time and gain as far as the camera supports them. They persist when it is reopened."""

    def set_focus(self, lens_position: float) -> None:
        """Move the lens to a position within `focus_range`. It persists when the camera is reopened."""
