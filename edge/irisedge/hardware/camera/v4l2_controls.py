"""Manual exposure, gain and focus on a V4L2 camera.

V4L2 gives gain and focus no unit, so each control's range is mapped to a nominal scale like a Pi camera's.
"""

import math
from contextlib import suppress

from irisedge.hardware.camera import v4l2_device
from irisedge.hardware.camera.v4l2_device import V4L2Device

MAX_NOMINAL_GAIN = 16.0  # the scale is logarithmic, from 1
MAX_NOMINAL_LENS_POSITION = 15.0  # the scale is linear, from 0
_EXPOSURE_UNIT_US = 100


class V4L2Controls:
    """Each value attribute is what was last set, or None while the camera controls that value itself."""

    def __init__(self, device: V4L2Device) -> None:
        self.exposure_us: int | None = None
        self.gain: float | None = None
        self.lens_position: float | None = None
        self._device = device
        self._exposure_values = device.get_control_values(v4l2_device.EXPOSURE_TIME)
        self._gain_values = device.get_control_values(v4l2_device.GAIN)
        self._focus_values = device.get_control_values(v4l2_device.FOCUS)
        self._original_values: dict[int, int] = {}
        self._current_values: dict[int, int] = {}

    @property
    def has_focus(self) -> bool:
        return bool(self._focus_values)

    def set_exposure(self, exposure_us: float, gain: float) -> None:
        """Set the nearest values. A camera without a gain control has gain 1."""
        if not self._exposure_values:
            return
        if self.exposure_us is None:
            self._write_control(v4l2_device.EXPOSURE_MODE, v4l2_device.MANUAL_EXPOSURE_MODE)
            self._write_control(v4l2_device.DYNAMIC_FRAME_RATE, 0)
        exposure_value = _find_nearest_value(self._exposure_values, max(exposure_us / _EXPOSURE_UNIT_US, 1))
        if not self._write_control(v4l2_device.EXPOSURE_TIME, exposure_value):
            return
        self.exposure_us = exposure_value * _EXPOSURE_UNIT_US
        if self.gain is None:
            self._write_control(v4l2_device.AUTO_GAIN, 0)
            self.gain = 1.0
        fraction = self._write_fraction(v4l2_device.GAIN, self._gain_values, math.log(gain, MAX_NOMINAL_GAIN))
        if fraction is not None:
            self.gain = MAX_NOMINAL_GAIN**fraction

    def set_focus(self, lens_position: float) -> None:
        """Disable autofocus, and set the nearest position."""
        if self.lens_position is None:
            self._write_control(v4l2_device.AUTOFOCUS, 0)
        fraction = lens_position / MAX_NOMINAL_LENS_POSITION
        granted_fraction = self._write_fraction(v4l2_device.FOCUS, self._focus_values, fraction)
        if granted_fraction is not None:
            self.lens_position = granted_fraction * MAX_NOMINAL_LENS_POSITION

    def restore_values(self) -> None:
        """Undo all changes, in reverse order: a camera keeps its controls for the next program."""
        for control_id, value in reversed(self._original_values.items()):
            with suppress(OSError):
                self._device.set_control(control_id, value)

    def _write_fraction(self, control_id: int, values: range | None, fraction: float) -> float | None:
        """Set a control to `fraction` of its range. Returns the granted fraction, or None if it was not set."""
        if not values or len(values) == 1:
            return None
        span = values[-1] - values[0]
        value = _find_nearest_value(values, values[0] + fraction * span)
        return (value - values[0]) / span if self._write_control(control_id, value) else None

    def _write_control(self, control_id: int, value: int) -> bool:
        """Return whether the camera accepted `value`. Most lack some controls; the next read reports a lost one."""
        if self._current_values.get(control_id) == value:
            return True
        try:
            if control_id not in self._original_values:
                self._original_values[control_id] = self._device.get_control(control_id)
            self._device.set_control(control_id, value)
        except OSError:
            return False
        self._current_values[control_id] = value
        return True


def _find_nearest_value(values: range, target: float) -> int:
    index = round((target - values.start) / values.step)
    return values[min(max(index, 0), len(values) - 1)]
