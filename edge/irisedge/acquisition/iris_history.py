"""What a capture knows about one iris: its best image, its templates and the evidence for its side."""

import math
from collections import Counter
from typing import NamedTuple

from irisedge.acquisition.observations import Observation, compare_observations, compute_rank, is_identifiable, is_sharp
from irisedge.core.capture import EyeSample
from irisedge.core.frame import Frame
from irisedge.core.results import EyeSide, Result
from irisedge.core.sides import Side
from irisedge.vision.cropping import crop_eye_image
from irisedge.vision.matching.hamming import Identity

MIN_PRESUMED_SIDE_PROBABILITY = 0.2  # an eye that the side model does not decide still contradicts a side below this


class ProcessedFrame(NamedTuple):
    """A frame of a capture, with its result."""

    frame: Frame
    result: Result
    frame_index: int  # in the source
    timestamp_s: float


class IrisHistory:
    """The observations of one iris. The caller decides which observations belong to it.

    Attributes:
        best: The highest-ranked observation, in the pixels of its frame.
        sample: The image of `best` that a record stores.
        paired_side: The side, if the iris was ever seen in a pair.
        track_id: The `Result.subject` of the latest observation.
    """

    def __init__(self, observation: Observation, processed: ProcessedFrame) -> None:
        self.paired_side: EyeSide = "unknown"
        self.first_seen_s = processed.timestamp_s
        self.last_seen_s = processed.timestamp_s
        self.first_acceptable_s = math.inf
        self.track_id = processed.result.subject
        self._has_matched = False  # whether the latest observation joined by its template
        self._side_votes: Counter[EyeSide] = Counter()
        self._latest: Observation | None = None  # sharp, and matched; it follows changes of dilation and gaze
        self._replace_best(observation, processed)

    @property
    def estimated_side(self) -> EyeSide:
        """The estimate for the best image, or, if that abstains, the majority over the identifiable ones."""
        if self.best.eye.estimated_side != "unknown" or self._side_votes["left"] == self._side_votes["right"]:
            return self.best.eye.estimated_side
        return "left" if self._side_votes["left"] > self._side_votes["right"] else "right"

    @property
    def is_corroborated(self) -> bool:
        """Whether the template is known to be sound. A poor frame can have wrong circles that no metric reveals."""
        return self.rank.is_acceptable or self._has_matched

    @property
    def is_reliable(self) -> bool:
        """Whether the best image is good enough that every later image of this iris should match it."""
        return self.is_corroborated and self.rank.is_identifiable and is_sharp(self.best.eye)

    def allows_side(self, side: Side) -> bool:
        """Return whether nothing contradicts `side`. Pair geometry outranks the estimate."""
        if self.paired_side != "unknown":
            return self.paired_side == side
        if self.estimated_side != "unknown":
            return self.estimated_side == side
        left_probability = self.best.eye.left_probability
        return (left_probability if side == "left" else 1 - left_probability) >= MIN_PRESUMED_SIDE_PROBABILITY

    def compare(self, observation: Observation) -> Identity:
        """Return `same` if `observation` matches the best or the latest observation, or else the best one's result."""
        identity = compare_observations(self.best, observation)
        if identity != "same" and self._latest and compare_observations(self._latest, observation) == "same":
            return "same"
        return "undecided" if identity == "different" and not self.is_corroborated else identity

    def add_observation(self, observation: Observation, processed: ProcessedFrame, *, is_match: bool) -> None:
        """Keep `observation` if it is the best so far. `is_match` is false if only context links it to this iris."""
        self.last_seen_s = processed.timestamp_s
        self.track_id = processed.result.subject
        self._has_matched = is_match
        if compute_rank(observation.eye) > self.rank:
            if not is_match:
                self._side_votes.clear()
            self._latest = None
            self._replace_best(observation, processed)
        elif is_match and is_identifiable(observation.eye):
            self._side_votes[observation.eye.estimated_side] += 1
            if is_sharp(observation.eye):
                self._latest = observation

    def _replace_best(self, observation: Observation, processed: ProcessedFrame) -> None:
        frame = processed.frame
        self.best = observation
        self.rank = compute_rank(observation.eye)
        self.view = processed.result.view
        self.frame_shape = frame.gray.shape
        if self.view == "face":
            gray, eye = crop_eye_image(frame.gray, observation.eye)
        else:
            gray, eye = frame.gray.copy(), observation.eye
        self.sample = EyeSample(eye, gray, processed.frame_index, frame.metadata)
        if self.rank.is_identifiable:
            self._side_votes[eye.estimated_side] += 1
        if self.rank.is_acceptable:
            self.first_acceptable_s = min(self.first_acceptable_s, processed.timestamp_s)
