"""Pulse the illuminator while nobody is in view, which saves its budget for subjects."""

HOLD_SECONDS = 5.0  # after the last eye; covers a change of eye on a one-eye camera
SETTLING_SECONDS = 1.0  # for the exposure, in the first pulse and in any that is overexposed
PULSE_FRAME_COUNT = 3
GAP_SECONDS = 0.6


class PulseSchedule:
    """Decides when the illuminator is on. All times are on the monotonic clock."""

    def __init__(self, now: float) -> None:
        self._pulse_start = now
        self._hold_until = now + SETTLING_SECONDS
        self._frame_count = 0

    def is_on(self, now: float) -> bool:
        return now >= self._pulse_start

    def add_frame(self, now: float, has_eye: bool, is_overexposed: bool) -> None:
        """Extend or end the pulse after one of its frames. Somebody who comes near is overexposed at first."""
        self._frame_count += 1
        if has_eye:
            self._hold_until = now + HOLD_SECONDS
        elif is_overexposed:
            self._hold_until = max(self._hold_until, self._pulse_start + SETTLING_SECONDS)
        if self._frame_count >= PULSE_FRAME_COUNT and now >= self._hold_until:
            self._pulse_start = now + GAP_SECONDS
            self._frame_count = 0
