"""Automatic exposure, metered on the iris once one is found, and on the whole frame until then."""

from typing import NamedTuple

import numpy as np

from irisedge.config.hardware import CameraConfig
from irisedge.core.frame import Frame
from irisedge.core.results import Result

TARGET_IRIS_INTENSITY = 100
TARGET_FRAME_INTENSITY = 115
EXPOSURE_DEADBAND = 1.12  # the ratio of target to measured intensity that is left uncorrected
_CORRECTION_EXPONENT = 1.5  # below the ISP's gamma, so that a correction never overshoots
_MAX_CORRECTION = 4  # per frame, as a factor in either direction
_HOLD_FRAME_COUNT = 20  # after an iris is lost, so that a blink does not switch to whole-frame metering
_ANGLE_COUNT = 32
_RADIUS_COUNT = 4


class Exposure(NamedTuple):
    exposure_us: float
    gain: float
    correction: float  # the requested factor, relative to the metered frame


class AutoExposure:
    def __init__(self, config: CameraConfig) -> None:
        self._config = config
        self._frames_without_iris = _HOLD_FRAME_COUNT

    def compute_exposure(self, frame: Frame, result: Result) -> Exposure | None:
        """Return the exposure to set, or None to keep the current one.

        The correction is relative to the exposure of `frame` itself, so control latency cannot accumulate.
        """
        self._frames_without_iris = 0 if result.eyes else self._frames_without_iris + 1
        metadata = frame.metadata
        if not (metadata and metadata.exposure_us and metadata.gain):
            return None
        if result.eyes:
            ratio = TARGET_IRIS_INTENSITY / measure_iris_intensity(frame, result)
        elif self._frames_without_iris >= _HOLD_FRAME_COUNT:
            ratio = TARGET_FRAME_INTENSITY / measure_frame_intensity(frame)
        else:
            return None
        if 1 / EXPOSURE_DEADBAND < ratio < EXPOSURE_DEADBAND:
            return None
        correction = min(max(ratio**_CORRECTION_EXPONENT, 1 / _MAX_CORRECTION), _MAX_CORRECTION)
        total_exposure = metadata.exposure_us * metadata.gain * correction
        exposure_us = min(total_exposure, self._config.max_exposure_us)  # time before gain, which adds noise
        return Exposure(exposure_us, min(total_exposure / exposure_us, self._config.max_gain), correction)


def measure_iris_intensity(frame: Frame, result: Result) -> float:
    """Return the median gray level, at least 1, of the irises' lower halves, which eyelids and lashes seldom cover."""
    height, width = frame.gray.shape
    lower_half = np.s_[:, : _ANGLE_COUNT // 2]
    samples = []
    for eye in result.eyes:
        x, y = eye.geometry.compute_rubber_sheet((_ANGLE_COUNT, _RADIUS_COUNT))
        rows = y[lower_half].clip(0, height - 1).astype(int)
        columns = x[lower_half].clip(0, width - 1).astype(int)
        samples.append(frame.gray[rows, columns])
    return max(float(np.median(samples)), 1)


def measure_frame_intensity(frame: Frame) -> float:
    """Return the mean gray level, at least 1, of a sparse grid over `frame`."""
    gray = frame.gray if frame.low_resolution is None else frame.low_resolution
    height, width = gray.shape
    return max(float(gray[:: height // 24 + 1, :: width // 32 + 1].mean()), 1)
