"""A camera's frames as one stream, which omits stale frames and continues when the camera is reopened."""

from collections.abc import Generator, Iterator
from contextlib import closing
from time import monotonic, sleep

import numpy as np

from irisedge.core.arrays import GrayImage
from irisedge.core.frame import Frame, correct_orientation
from irisedge.errors import HardwareError
from irisedge.hardware.camera import base
from irisedge.hardware.camera.base import Camera, CameraStalledError, StopCondition

MAX_REOPEN_COUNT = 2  # consecutive, with no new frame in between
MIN_FROZEN_FRAME_COUNT = 8  # some cameras pad their frame rate with a few repeats
MAX_FEATURELESS_LEVEL_COUNT = 16  # distinct gray levels; far too few for an acceptable iris
_RECONNECT_INTERVAL_SECONDS = 0.5
_SAMPLE_GRID_SIDE = 32


def stream_frames(camera: Camera, should_stop: StopCondition) -> Generator[Frame, None, None]:
    """Yield the new frames of the open `camera`, upright, until `should_stop()`. Reopens it if it stalls or freezes.

    Raises:
        HardwareError: The camera cannot be reopened, or still fails after MAX_REOPEN_COUNT attempts.
    """
    reopen_count = 0
    while True:
        try:
            with closing(camera.read_frames(should_stop)) as frames:
                for frame in _skip_stale_frames(frames):
                    reopen_count = 0
                    yield correct_orientation(frame, camera.config.rotation, camera.config.mirrored)
            return
        except CameraStalledError as error:
            if reopen_count == MAX_REOPEN_COUNT:
                raise HardwareError(f"{error}, even after reopening: check its cable") from None
        reopen_count += 1
        _reopen_camera(camera, should_stop)


def _skip_stale_frames(frames: Iterator[Frame]) -> Iterator[Frame]:
    """Yield each frame that differs from its predecessor, as sensor noise makes every live frame do.

    A frozen camera therefore yields nothing, not even its first frame. A black or saturated frame has no noise, and
    may repeat.

    Raises:
        CameraStalledError: One image has repeated for FRAME_TIMEOUT_SECONDS.
    """
    previous_sample = None
    last_change_time = monotonic()
    repeat_count = 0
    for frame in frames:
        sample = _sample_pixels(frame.gray)
        if previous_sample is None:
            previous_sample = sample
        elif not np.array_equal(sample, previous_sample) or len(np.unique(sample)) <= MAX_FEATURELESS_LEVEL_COUNT:
            previous_sample = sample
            yield frame
            last_change_time = monotonic()
            repeat_count = 0
        else:
            repeat_count += 1
            if repeat_count >= MIN_FROZEN_FRAME_COUNT and monotonic() - last_change_time >= base.FRAME_TIMEOUT_SECONDS:
                raise CameraStalledError("the camera is frozen: it repeats one image")


def _sample_pixels(gray: GrayImage) -> GrayImage:
    height, width = gray.shape
    return gray[:: height // _SAMPLE_GRID_SIDE + 1, :: width // _SAMPLE_GRID_SIDE + 1].copy()


def _reopen_camera(camera: Camera, should_stop: StopCondition) -> None:
    """Retry for FRAME_TIMEOUT_SECONDS, because a USB camera that has reset is missing for a moment."""
    camera.close()
    deadline = monotonic() + base.FRAME_TIMEOUT_SECONDS
    while True:
        try:
            camera.open()
            return
        except HardwareError:
            if monotonic() >= deadline or should_stop():
                raise
        sleep(_RECONNECT_INTERVAL_SECONDS)
