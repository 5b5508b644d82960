"""Captures on the real camera and illuminator."""

import threading
from contextlib import closing

from msgspec.structs import asdict

from irisedge.acquisition import loop
from irisedge.acquisition.loop import Observer
from irisedge.acquisition.session import MIN_CAPTURE_ON_SECONDS, create_camera, start_session
from irisedge.config.capture import CaptureConfig
from irisedge.config.loader import Config
from irisedge.core.capture import Capture
from irisedge.core.frame import Frame
from irisedge.core.results import Result
from irisedge.errors import HardwareError
from irisedge.hardware.camera.stream import stream_frames
from irisedge.hardware.duty_cycle import IlluminatorBudget
from irisedge.hardware.illuminator import Illuminator
from irisedge.vision.pipeline import Pipeline

LIVE_TIMEOUT_SECONDS = 20.0


class CameraDevice:
    """A `CaptureDevice` that opens the camera and the illuminator on first use, and keeps them open."""

    def __init__(self, config: Config) -> None:
        self.capture_config = config.capture
        self._config = config
        self._camera = create_camera(config)
        self._illuminator = Illuminator(config.illuminator)

    def capture(
        self, pipeline: Pipeline, capture_config: CaptureConfig, stop: threading.Event | None, observe: Observer
    ) -> Capture:
        timeout_s = get_live_timeout(capture_config)
        with start_session(self._camera, self._illuminator, timeout_s, stop, is_capture=True) as session:

            def observe_frame(frame: Frame, result: Result, capture_result: Capture) -> None:
                session.process_result(frame, result)
                observe(frame, result, capture_result)

            capture_result = loop.capture(session.frames, pipeline, capture_config, observe=observe_frame)
        capture_result.camera = {"model": self._camera.model} | asdict(self._config.camera)
        capture_result.recipients = self._config.records.recipients
        was_stopped = stop is not None and stop.is_set()
        if not (capture_result.frames or capture_result.fault or was_stopped):
            capture_result.fault = HardwareError("the camera sent no new frame before the timeout")
        return capture_result

    def get_illuminator_budget(self) -> IlluminatorBudget | None:
        return self._illuminator.get_budget(_get_min_on_time(self.capture_config))

    def check_illuminator_budget(self, capture_config: CaptureConfig) -> None:
        self._illuminator.check_budget(_get_min_on_time(capture_config))

    def probe_camera(self, stop: threading.Event) -> None:
        self._illuminator.check_ledger()
        self._camera.open()
        with closing(stream_frames(self._camera, stop.is_set)) as frames:
            next(frames, None)
        self._illuminator.check_ready()  # last, so that retries on a missing camera start no process

    def close(self) -> None:
        self._illuminator.close()
        self._camera.close()


def get_live_timeout(capture_config: CaptureConfig) -> float:
    """Return the timeout in seconds of a capture whose source never ends."""
    return capture_config.timeout_seconds or LIVE_TIMEOUT_SECONDS


def _get_min_on_time(capture_config: CaptureConfig) -> float:
    return min(get_live_timeout(capture_config), MIN_CAPTURE_ON_SECONDS)
