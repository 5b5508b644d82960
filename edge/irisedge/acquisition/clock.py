"""The time of each frame of a stream."""

import math
from numbers import Real
from time import monotonic_ns

from irisedge.core.frame import Frame
from irisedge.errors import FrameError

# After a timestamp that is earlier than the previous one, the true interval is unknown. This one exceeds every
# tracking timeout, so only the irises can link the frames on its two sides.
DISCONTINUITY_SECONDS = 2.0


class StreamClock:
    """Converts the timestamps of consecutive frames to a time that never decreases."""

    def __init__(self) -> None:
        self._previous_ns: int | None = None
        self._elapsed_ns = 0

    def advance(self, frame: Frame) -> float:
        """Return the seconds from the first frame to `frame`. A frame without a timestamp has the current time."""
        timestamp_ns = frame.timestamp_ns
        if timestamp_ns is None:
            timestamp_ns = frame.metadata.timestamp_ns if frame.metadata else monotonic_ns()
        elif not (isinstance(timestamp_ns, Real) and math.isfinite(timestamp_ns)):
            raise FrameError(f"a frame's timestamp_ns must be a number of nanoseconds, not {timestamp_ns!r}")
        timestamp_ns = int(timestamp_ns)  # the difference of two unsigned NumPy integers would wrap around
        if self._previous_ns is not None:
            interval_ns = timestamp_ns - self._previous_ns
            self._elapsed_ns += interval_ns if interval_ns >= 0 else round(DISCONTINUITY_SECONDS * 1e9)
        self._previous_ns = timestamp_ns
        return self._elapsed_ns / 1e9
