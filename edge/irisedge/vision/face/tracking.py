"""Track one subject's eyes between frames, so that the finder runs rarely and other people are ignored."""

import math

from irisedge.core.frame import Frame
from irisedge.core.geometry import Circle
from irisedge.core.results import Eye, EyeSide, Result
from irisedge.vision.face.pairing import is_plausible_pair
from irisedge.vision.face.search import FaceSearch

TRACK_TIMEOUT_SECONDS = 0.5  # longer than a blink
SEARCH_INTERVAL_FRAMES = 4  # while the tracked eyes are distant, or only one
MAX_DISPLACEMENT_RADII = 3
MAX_SCALE_CHANGE = 1.25


class EyeTracker:
    """Holds the latest iris circle of each of the subject's eyes."""

    def __init__(self) -> None:
        self._tracked_circles: dict[EyeSide, Circle] = {}
        self._has_confirmed_sides = False  # in the previous frame, each eye's anatomy agreed with its side in the pair
        self._subject = 0
        self._last_seen_s = -math.inf
        self._frame_count = 0

    def process(self, search: FaceSearch, frame: Frame, timestamp_s: float) -> Result:
        """Return the tracked subject's eyes. `Result.subject` increases whenever tracking restarts."""
        if timestamp_s - self._last_seen_s > TRACK_TIMEOUT_SECONDS:
            self._tracked_circles = {}
        self._frame_count += 1
        eyes = self._process_tracked_rois(search)
        is_improvable = len(eyes) == 1 or all(map(is_distant, eyes))
        if not eyes or (is_improvable and self._frame_count % SEARCH_INTERVAL_FRAMES == 0):
            eyes = self._select_subject(search.detect_eyes(frame.low_resolution), eyes)
        self._has_confirmed_sides = len(eyes) == 2 and all(eye.estimated_side == eye.side for eye in eyes)
        if eyes:
            self._update_track(eyes)
            self._last_seen_s = timestamp_s
        return search.build_result(eyes, self._subject)

    def _process_tracked_rois(self, search: FaceSearch) -> list[Eye]:
        if self._has_confirmed_sides:
            # While both eyes stay in their ROIs, they can neither swap sides nor turn upside down.
            eyes = self._find_tracked_eyes(search, trust_sides=True)
            if len(eyes) == 2 and is_plausible_pair(*eyes):
                return eyes
            search.discard_eyes()
        eyes = self._find_tracked_eyes(search, trust_sides=False)
        if len(eyes) == 2:
            return eyes if is_plausible_pair(*eyes) else []
        # After a fast sideways movement of the head, one eye is in the ROI of the other.
        return [eye if eye.estimated_side in (eye.side, "unknown") else eye._replace(side="unknown") for eye in eyes]

    def _find_tracked_eyes(self, search: FaceSearch, *, trust_sides: bool) -> list[Eye]:
        eyes = []
        for side, circle in self._tracked_circles.items():
            eye = search.process_roi(circle, is_tracked=True, known_side=side if trust_sides else "unknown")
            if eye and matches_track(eye, circle):
                eyes.append(eye._replace(side=side))
        return eyes

    def _select_subject(self, subjects: list[list[Eye]], tracked_eyes: list[Eye]) -> list[Eye]:
        """Return the subject that continues the track, unless there is no track or a nearer subject takes it over."""
        if not subjects:
            return tracked_eyes
        continuation = next((eyes for eyes in subjects if any(map(self._continues_track, eyes))), [])
        eyes = continuation if len(continuation) > len(tracked_eyes) else tracked_eyes
        nearest = subjects[0]
        is_superseded = (
            bool(eyes)
            and all(map(is_distant, eyes))
            and nearest is not continuation
            and not all(map(is_distant, nearest))
        )
        if self._tracked_circles and not is_superseded:
            return eyes
        self._tracked_circles = {}
        self._subject += 1
        return nearest

    def _continues_track(self, eye: Eye) -> bool:
        return any(matches_track(eye, circle) for circle in self._tracked_circles.values())

    def _update_track(self, eyes: list[Eye]) -> None:
        """Store the circles of `eyes`. An eye that is closed or outside the frame moves with the other."""
        previous = self._tracked_circles.get(eyes[0].side)
        if len(eyes) == 2 or previous is None:
            self._tracked_circles = {eye.side: eye.iris for eye in eyes}
            return
        current = eyes[0].iris
        scale = current.r / previous.r
        dx = current.x - scale * previous.x
        dy = current.y - scale * previous.y
        self._tracked_circles = {
            side: circle.scale_and_translate(dx, dy, scale) for side, circle in self._tracked_circles.items()
        }


def matches_track(eye: Eye, circle: Circle) -> bool:
    """Return whether the position and size of `eye` are continuous with `circle` from an earlier frame."""
    is_near = eye.iris.compute_center_distance(circle) < MAX_DISPLACEMENT_RADII * circle.r
    return is_near and 1 / MAX_SCALE_CHANGE < eye.iris.r / circle.r < MAX_SCALE_CHANGE


def is_distant(eye: Eye) -> bool:
    """Return whether `eye` is too small to be acceptable."""
    return "iris_radius" in eye.quality.failed
