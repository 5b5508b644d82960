"""A session: the camera streaming under the illuminator, with automatic exposure."""

import os
import threading
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from time import monotonic

from msgspec.structs import replace

from irisedge.acquisition.auto_exposure import AutoExposure
from irisedge.acquisition.pulsing import PulseSchedule
from irisedge.config.capture import CaptureConfig, View
from irisedge.config.hardware import CameraConfig, Rotation
from irisedge.config.loader import Config
from irisedge.core.frame import Frame, correct_orientation
from irisedge.core.results import Result
from irisedge.errors import ConfigError
from irisedge.hardware.camera.base import Camera
from irisedge.hardware.camera.pi_camera import PiCamera
from irisedge.hardware.camera.stream import stream_frames
from irisedge.hardware.illuminator import Illuminator, Reservation
from irisedge.vision.pipeline import Pipeline
from irisedge.vision.stream import StreamProcessor

MIN_CAPTURE_ON_SECONDS = 8.0  # the part of a capture that must fit in the illuminator's budget
_CAMERA_SPECIFIC_KEYS = ("view", "eyes", "side", "missing_eye", "focus_radius")
_V4L2_PATH_PREFIXES = ("/dev/video", "/dev/v4l/")


class CameraSession:
    """`frames` yields the frames of `camera` that were exposed under the illuminator, until the reservation expires."""

    def __init__(
        self, camera: Camera, reservation: Reservation, stop: threading.Event | None, pulse_when_idle: bool
    ) -> None:
        self.camera = camera
        self.frames = self._generate_frames()
        self._reservation = reservation
        self._stop = stop
        self._auto_exposure = AutoExposure(camera.config)
        self._pulse_schedule = PulseSchedule(monotonic()) if pulse_when_idle else None

    def process_result(self, frame: Frame, result: Result) -> None:
        """Adjust the exposure and the illuminator's pulses to the `result` of `frame`. Call it for each frame."""
        exposure = self._auto_exposure.compute_exposure(frame, result) if self.camera.config.metering else None
        if exposure:
            self.camera.set_exposure(exposure.exposure_us, exposure.gain)
        if self._pulse_schedule:
            has_eye = bool(result.eyes) or result.gate.accepted
            is_overexposed = exposure is not None and exposure.correction < 1
            self._pulse_schedule.add_frame(monotonic(), has_eye, is_overexposed)

    def process_frames(self, pipeline: Pipeline, view: View, rotation: Rotation = 0) -> Iterator[tuple[Frame, Result]]:
        """Yield each frame, rotated by a further `rotation`, with its result, and adjust the exposure to it."""
        processor = StreamProcessor(pipeline, view)
        for camera_frame in self.frames:
            frame = correct_orientation(camera_frame, rotation, mirrored=False)
            result = processor.process(frame, get_frame_time(frame))
            self.process_result(frame, result)
            yield frame, result

    def _generate_frames(self) -> Generator[Frame, None, None]:
        frame_index = 0
        with closing(stream_frames(self.camera, self._should_stop)) as frames:
            for frame in frames:
                if self._is_illuminated(frame):
                    yield frame._replace(number=frame_index)
                    frame_index += 1
                self._switch_illuminator()

    def _should_stop(self) -> bool:
        return self._reservation.is_expired or (self._stop is not None and self._stop.is_set())

    def _is_illuminated(self, frame: Frame) -> bool:
        on_since = self._reservation.on_since
        return on_since is not None and get_frame_time(frame) - self.camera.max_timestamp_lag_s >= on_since

    def _switch_illuminator(self) -> None:
        self._reservation.check_failsafe()
        if self._pulse_schedule and not self._pulse_schedule.is_on(monotonic()):
            self._reservation.turn_off()
        elif self._reservation.on_since is None:
            self._reservation.turn_on()


def get_frame_time(frame: Frame) -> float:
    """Return the timestamp of a camera's `frame`, in seconds on the monotonic clock."""
    assert frame.timestamp_ns is not None
    return frame.timestamp_ns / 1e9


def is_camera_source(source: str) -> bool:
    """Return whether `source` is "camera", or the path of a V4L2 device or of a link to one."""
    return source == "camera" or os.path.realpath(source).startswith(_V4L2_PATH_PREFIXES)


def select_camera(config: Config, source: str) -> Config:
    """Return `config` for the camera `source`: "camera" for the configured one, or the path of a V4L2 device.

    A profile describes a Pi camera, so if `source` replaces that camera, its settings do not apply.

    Raises:
        ConfigError: `source` is neither.
    """
    if not is_camera_source(source):
        raise ConfigError(f"source {source!r} is not a camera: expected 'camera', /dev/videoN or /dev/v4l/by-id/NAME")
    if source == "camera":
        return config
    if config.camera.profile and not config.camera.device:
        capture_config = remove_camera_settings(config.capture)
        return replace(config, camera=CameraConfig(device=source), capture=capture_config)
    return replace(config, camera=replace(config.camera, device=source))


def remove_camera_settings(capture_config: CaptureConfig) -> CaptureConfig:
    """Return `capture_config` with the defaults of all keys that describe what the configured camera sees."""
    defaults = CaptureConfig()
    return replace(capture_config, **{key: getattr(defaults, key) for key in _CAMERA_SPECIFIC_KEYS})


def create_camera(config: Config) -> Camera:
    """Return the driver of the camera that `config` describes, not yet open."""
    if config.camera.device is None:
        return PiCamera(config.camera, use_lores_stream=config.capture.view == "face")
    from irisedge.hardware.camera.v4l2_camera import V4L2Camera  # its bindings are slow to import

    return V4L2Camera(config.camera)


@contextmanager
def start_session(
    camera: Camera, illuminator: Illuminator, duration_s: float, stop: threading.Event | None, *, is_capture: bool
) -> Iterator[CameraSession]:
    """Open `camera` and `illuminator`, and yield a session of at most `duration_s` that `stop` can end.

    With `is_capture`, the illuminator pulses while nobody is in view, and only MIN_CAPTURE_ON_SECONDS need fit in its
    budget. Otherwise it stays on, and all of `duration_s` must fit.

    Raises:
        DutyCycleExceededError: The illuminator's budget is exhausted.
        HardwareError: The camera or the illuminator's pin is unavailable.
    """
    illuminator.open()  # its process starts while the camera opens
    camera.open()
    min_on_time_s = MIN_CAPTURE_ON_SECONDS if is_capture else duration_s
    with illuminator.reserve_time(duration_s, min_on_time_s) as reservation:
        reservation.turn_on()
        session = CameraSession(camera, reservation, stop, pulse_when_idle=is_capture and illuminator.is_switched)
        with closing(session.frames):
            yield session


@contextmanager
def open_session(config: Config, duration_s: float, stop: threading.Event | None = None) -> Iterator[CameraSession]:
    """Yield a session with the illuminator on continuously, and release the hardware afterward."""
    with (
        closing(create_camera(config)) as camera,
        closing(Illuminator(config.illuminator)) as illuminator,
        start_session(camera, illuminator, duration_s, stop, is_capture=False) as session,
    ):
        yield session
