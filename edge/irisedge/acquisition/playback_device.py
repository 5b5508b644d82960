"""Captures from the demo or from files."""

import threading

from irisedge.acquisition import loop
from irisedge.acquisition.loop import Observer
from irisedge.config.capture import CaptureConfig
from irisedge.config.loader import Config
from irisedge.core.capture import Capture
from irisedge.sources import open_source
from irisedge.vision.pipeline import Pipeline


class PlaybackDevice:
    """A `CaptureDevice` that plays `source` from its start in each capture."""

    def __init__(self, source: str, config: Config) -> None:
        self.capture_config = config.capture
        self._source = source
        self._config = config
        open_source(source)  # report a missing path now, not at the first capture

    def capture(
        self, pipeline: Pipeline, capture_config: CaptureConfig, stop: threading.Event | None, observe: Observer
    ) -> Capture:
        frames = open_source(self._source, self._config)
        return loop.capture(frames, pipeline, capture_config, stop, observe)

    def get_illuminator_budget(self) -> None:
        """There is no illuminator."""

    def check_illuminator_budget(self, capture_config: CaptureConfig) -> None:
        """There is no illuminator."""

    def probe_camera(self, stop: threading.Event) -> None:
        """There is no camera."""

    def close(self) -> None:
        """Nothing is held between captures."""
