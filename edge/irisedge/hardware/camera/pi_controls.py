"""libcamera controls for iris imaging."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from irisedge.config.hardware import CameraConfig

Controls: TypeAlias = dict[str, float | tuple[float, ...]]
ControlLimits: TypeAlias = Mapping[str, tuple[Any, Any, Any]]  # minimum, maximum and default, by control name

_NOISE_REDUCTION_OFF = 0
_AUTOFOCUS_MANUAL = 0


def create_initial_controls(config: CameraConfig) -> Controls:
    """Return the controls that apply `config` and disable all automatic processing."""
    frame_duration_us = 1e6 / config.frame_rate
    controls: Controls = {
        "FrameDurationLimits": (frame_duration_us, frame_duration_us),
        "ExposureTime": config.exposure_us,
        "AnalogueGain": config.gain,
        "ColourGains": (1, 1),  # fixed gains also disable white balance, which drifts under infrared
        "NoiseReductionMode": _NOISE_REDUCTION_OFF,  # denoising and sharpening both destroy iris texture
        "Sharpness": 0,
        "AfMode": _AUTOFOCUS_MANUAL,  # autofocus hunts under infrared
    }
    if config.lens_position is not None:
        controls["LensPosition"] = config.lens_position
    return controls


def select_supported_controls(requested_controls: Controls, limits: ControlLimits) -> Controls:
    """Return the controls that `limits` lists, clamped to its range and converted to its type.

    A float for an integer control would terminate picamera2's thread.
    """
    supported_controls: Controls = {}
    for name, value in requested_controls.items():
        if name not in limits:
            continue
        minimum, maximum, _ = limits[name]
        if isinstance(value, tuple):
            supported_controls[name] = tuple(_clamp_value(element, minimum, maximum) for element in value)
        else:
            supported_controls[name] = _clamp_value(value, minimum, maximum)
    return supported_controls


def _clamp_value(value: float, minimum: Any, maximum: Any) -> float:
    if isinstance(minimum, tuple | list):  # some array controls give a limit for each element
        minimum = minimum[0]
        maximum = maximum[0]
    clamped_value: float = type(minimum)(min(max(value, minimum), maximum))
    return clamped_value
