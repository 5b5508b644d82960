"""The interface of a device that runs captures, and the choice of its implementation."""

import threading
from contextlib import closing
from typing import Protocol

from msgspec.structs import replace

from irisedge.acquisition.camera_device import CameraDevice, get_live_timeout
from irisedge.acquisition.loop import Observer
from irisedge.acquisition.playback_device import PlaybackDevice
from irisedge.acquisition.session import is_camera_source, remove_camera_settings, select_camera
from irisedge.config.capture import CaptureConfig
from irisedge.config.loader import Config, apply_overrides
from irisedge.core.capture import Capture
from irisedge.hardware.duty_cycle import IlluminatorBudget
from irisedge.vision.pipeline import Pipeline


class CaptureDevice(Protocol):
    capture_config: CaptureConfig  # the defaults of a capture on this device

    def capture(
        self, pipeline: Pipeline, capture_config: CaptureConfig, stop: threading.Event | None, observe: Observer
    ) -> Capture:
        """Run one capture until it completes, times out or `stop` is set, calling `observe` after each frame."""

    def get_illuminator_budget(self) -> IlluminatorBudget | None:
        """Return the budget, with the wait for a default capture; None without an illuminator. Thread-safe."""

    def check_illuminator_budget(self, capture_config: CaptureConfig) -> None:
        """Raise DutyCycleExceededError if a capture with `capture_config` would be refused now."""

    def probe_camera(self, stop: threading.Event) -> None:
        """Raise HardwareError unless a new frame arrives and the illuminator is usable. It stays off."""

    def close(self) -> None:
        """Release the hardware. The next call acquires it again."""


def open_device(source: str, config: Config, view: str | None = None) -> CaptureDevice:
    """Return the device that captures from `source`.

    Args:
        source: "camera", "demo", or the path of a V4L2 device, a video, an image or a directory.
        config: The settings. Those that describe the camera's view and timeout do not apply to files.
        view: Overrides the view.

    Raises:
        SourceError: The path does not exist.
    """
    is_camera = is_camera_source(source)
    if is_camera:
        config = select_camera(config, source)
    if is_camera or source == "demo":
        capture_config = replace(config.capture, timeout_seconds=get_live_timeout(config.capture))
    else:
        capture_config = remove_camera_settings(replace(config.capture, timeout_seconds=None))
    config = replace(config, capture=apply_overrides(capture_config, view=view))
    return CameraDevice(config) if is_camera else PlaybackDevice(source, config)


def capture_from_camera(
    config: Config, pipeline: Pipeline, stop: threading.Event | None = None, observe: Observer = lambda *_: None
) -> Capture:
    """Run one capture on the camera, with the illuminator on only while it runs.

    Args:
        config: The device's settings.
        pipeline: Processes each frame. It takes `[quality]` and `[models]` from `config`, unless it was given its own.
        stop: Ends the capture early when it is set.
        observe: Called with the frame, its result and the capture after each frame.

    Returns:
        The capture. If the camera failed while it ran, `fault` holds the error.

    Raises:
        HardwareError: The camera or the illuminator's pin is unavailable.
        DutyCycleExceededError: The illuminator's budget is exhausted.
    """
    with closing(CameraDevice(config)) as device:
        return device.capture(pipeline.apply_config(config), device.capture_config, stop, observe)
