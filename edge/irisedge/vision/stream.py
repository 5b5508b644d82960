"""Process the frames of a stream."""

import math

from irisedge.config.capture import View
from irisedge.core.frame import Frame
from irisedge.core.results import Eye, GateResult, Result
from irisedge.vision.face.search import FaceSearch
from irisedge.vision.face.tracking import TRACK_TIMEOUT_SECONDS, EyeTracker, matches_track
from irisedge.vision.pipeline import Pipeline
from irisedge.vision.views import select_view, validate_view

# The largest changes between two frames of a steady eye, in iris radii.
MAX_STEADY_DISPLACEMENT = 0.15
MAX_STEADY_RADIUS_CHANGE = 0.04


class StreamProcessor:
    """Processes consecutive frames, and tracks one subject through them."""

    def __init__(self, pipeline: Pipeline, view: View) -> None:
        validate_view(view)
        self._pipeline = pipeline
        self._view = view
        self._tracker = EyeTracker()
        self._track_id = 0
        self._previous_eye: Eye | None = None  # of the previous frame, in the eye view
        self._detection = Result(GateResult(False, 0), None, [], {})  # the latest result with an eye
        self._detection_s = -math.inf

    def process(self, frame: Frame, timestamp_s: float, *, assess: bool = True) -> Result:
        """Return the tracked subject's eyes in `frame`.

        Args:
            frame: The next frame.
            timestamp_s: Its time.
            assess: If false, a steady eye in the eye view is only tracked, and keeps its eyelids and quality.

        Returns:
            A result whose `subject` increases whenever its eyes are not continuous with the previous ones.
        """
        result = select_view(
            self._view,
            frame.gray,
            lambda: self._process_as_eye(frame, assess),
            lambda: self._tracker.process(FaceSearch(self._pipeline, frame.gray), frame, timestamp_s),
        )
        self._previous_eye = result.eyes[0] if result.eyes and result.view == "eye" else None
        if not result.eyes:
            return result
        if not self._is_continuous(result, timestamp_s):
            self._track_id += 1
        self._detection = result
        self._detection_s = timestamp_s
        return result._replace(subject=self._track_id)

    def _process_as_eye(self, frame: Frame, assess: bool) -> Result:
        previous = self._previous_eye
        if previous is None:
            return self._pipeline.process(frame.gray)
        if not assess:
            result = self._pipeline.track(frame.gray, previous)
            if not result.eyes or is_steady(result.eyes[0], previous):
                return result
        return self._pipeline.process(frame.gray, previous_iris=previous.iris)

    def _is_continuous(self, result: Result, timestamp_s: float) -> bool:
        previous = self._detection
        if result.view == previous.view == "face":
            return result.subject == previous.subject
        if timestamp_s - self._detection_s > TRACK_TIMEOUT_SECONDS:
            return False
        if result.view == previous.view:
            return True
        # A subject who approaches or recedes crosses from one view to the other.
        return any(matches_track(eye, other.iris) for eye in result.eyes for other in previous.eyes)


def is_steady(eye: Eye, previous: Eye) -> bool:
    """Return whether the circles of `eye` have barely changed since the previous frame."""
    iris = previous.iris
    radius_change = max(abs(eye.iris.r - iris.r), abs(eye.pupil.r - previous.pupil.r))
    return (
        radius_change < MAX_STEADY_RADIUS_CHANGE * iris.r
        and eye.iris.compute_center_distance(iris) < MAX_STEADY_DISPLACEMENT * iris.r
    )
