"""Decide whose eyes each frame shows. A capture belongs to the first person who comes near enough to enroll."""

import math

from irisedge.acquisition.association import associate_lone_eye, associate_pair, is_continuation
from irisedge.acquisition.iris_history import IrisHistory, ProcessedFrame
from irisedge.acquisition.observations import Observation, compute_rank, is_identifiable, is_sharp
from irisedge.acquisition.side_assignment import get_expected_side, get_required_sides
from irisedge.config.capture import CaptureConfig
from irisedge.core.results import Eye
from irisedge.core.sides import SIDES
from irisedge.vision.face.tracking import TRACK_TIMEOUT_SECONDS
from irisedge.vision.matching.encoder import create_template
from irisedge.vision.stream import is_steady

SECOND_EYE_TIMEOUT_SECONDS = 5.0  # on a one-eye device, from losing the first eye to seeing the second
MIN_SECOND_EYE_SECONDS = 0.2  # longer than the half-open phase of a blink
IDENTITY_CHECK_INTERVAL_FRAMES = 8  # while the eyes are steady and no better than their samples
MAX_CONFIRMATION_INTERVAL_FRAMES = 2  # between two detections that confirm each other
MIN_NEAR_RADIUS_FRACTION = 0.9  # of the smallest acceptable radius, which leaves room for the error of a blurred circle
MIN_FOCUS_RADIUS_FRACTION = 0.7  # of `focus_radius`; a smaller eye is near only if it can be identified


class Subject:
    """The person whom a capture belongs to.

    Attributes:
        irises: At most two, in the order of their appearance.
        visible_irises: Those that the latest frame shows.
        is_confirmed: Whether `irises` rest on more than a single stray detection.
        first_seen_s: When the subject appeared.
        stranger_since_s: Since when the acceptable eyes in view have not been the subject's; infinite if they are.
    """

    def __init__(self, config: CaptureConfig, min_iris_radius: float) -> None:
        self.irises: list[IrisHistory] = []
        self.visible_irises: list[IrisHistory] = []
        self.is_confirmed = False
        self.first_seen_s = math.inf
        self.stranger_since_s = math.inf
        self._config = config
        self._min_near_radius = MIN_NEAR_RADIUS_FRACTION * min_iris_radius
        self._was_near = False
        self._previous_eyes: list[Eye] = []  # of the latest frame that had any
        self._previous_index = -math.inf
        self._unchecked_frame_count = 0
        self._unidentified_since_s = math.inf  # the latest run of frames whose eyes joined no iris
        self._unidentified_until_s = -math.inf

    @property
    def established_irises(self) -> list[IrisHistory]:
        """`irises`, without a second one that may yet prove to be the first, half closed."""
        return self.irises[:1] if self._is_second_iris_provisional() else self.irises

    @property
    def is_identity_check_due(self) -> bool:
        return self._unchecked_frame_count + 1 >= IDENTITY_CHECK_INTERVAL_FRAMES

    @property
    def expects_second_eye(self) -> bool:
        """Whether a one-eye device asks for another eye than the first: for both, or because that is the wrong one."""
        if not self.irises or self.irises[0].view != "eye" or self.irises[0].paired_side != "unknown":
            return False
        return get_required_sides(self._config) == SIDES or self._is_first_eye_contradicted()

    def is_second_eye_overdue(self, timestamp_s: float) -> bool:
        """Return whether an eye that appears at `timestamp_s` is too late to be linked with the first."""
        if timestamp_s - self._unidentified_until_s <= TRACK_TIMEOUT_SECONDS:
            timestamp_s = self._unidentified_since_s  # it is in view, and still coming into focus
        return timestamp_s - self.irises[0].last_seen_s > SECOND_EYE_TIMEOUT_SECONDS

    def update(self, processed: ProcessedFrame) -> None:
        """Add the eyes of the next frame to the irises that they belong to."""
        eyes = processed.result.eyes
        is_near = any(map(self._is_near, eyes))
        if not eyes or (self._is_bound() and not is_near):
            self.visible_irises = []
            return
        if self._can_skip_identity_check(processed):
            self._unchecked_frame_count += 1
            for iris in self.visible_irises:
                iris.last_seen_s = processed.timestamp_s
        else:
            self._unchecked_frame_count = 0
            self._identify_eyes(processed)
        is_repeated = processed.frame_index - self._previous_index <= MAX_CONFIRMATION_INTERVAL_FRAMES
        if is_repeated or len(eyes) == 2 or eyes[0].quality.acceptable:
            self.is_confirmed = True
        self._was_near = self._was_near or is_near
        self._previous_eyes = eyes
        self._previous_index = processed.frame_index

    def _is_bound(self) -> bool:
        """Return whether the capture belongs to this subject. Until it does, anybody else replaces them."""
        return self.is_confirmed and self._was_near

    def _is_near(self, eye: Eye) -> bool:
        is_near_focus = eye.iris.r >= MIN_FOCUS_RADIUS_FRACTION * self._config.focus_radius
        return eye.iris.r >= self._min_near_radius and (is_near_focus or is_identifiable(eye))

    def _can_skip_identity_check(self, processed: ProcessedFrame) -> bool:
        """Return whether the frame continues the previous one, and has nothing to save."""
        eyes = processed.result.eyes
        if self.is_identity_check_due or not len(eyes) == len(self.visible_irises) == len(self._previous_eyes):
            return False
        return all(
            iris.track_id == processed.result.subject
            and iris.is_corroborated
            and is_steady(eye, previous)
            and {eye.estimated_side, iris.estimated_side} != set(SIDES)
            and compute_rank(eye) <= iris.rank
            for eye, previous, iris in zip(eyes, self._previous_eyes, self.visible_irises, strict=True)
        )

    def _identify_eyes(self, processed: ProcessedFrame) -> None:
        observations = [Observation(eye, create_template(processed.frame.gray, eye)) for eye in processed.result.eyes]
        is_same_track = any(iris.track_id == processed.result.subject for iris in self.irises)
        self.visible_irises = self._associate(observations, processed) if self._is_bound() or is_same_track else []
        if not (self.visible_irises or self._is_bound()):
            self._start_subject(observations, processed)
        if self.visible_irises:
            self.stranger_since_s = math.inf
            self._unidentified_until_s = -math.inf
            return
        if any(self._is_stranger(observation, processed) for observation in observations):
            self.stranger_since_s = min(self.stranger_since_s, processed.timestamp_s)
        if processed.timestamp_s - self._unidentified_until_s > TRACK_TIMEOUT_SECONDS:
            self._unidentified_since_s = processed.timestamp_s
        self._unidentified_until_s = processed.timestamp_s

    def _start_subject(self, observations: list[Observation], processed: ProcessedFrame) -> None:
        self.irises = []
        self.is_confirmed = False
        self.first_seen_s = processed.timestamp_s
        self._was_near = False
        self.visible_irises = self._associate(observations, processed)

    def _associate(self, observations: list[Observation], processed: ProcessedFrame) -> list[IrisHistory]:
        if len(observations) == 2:
            return associate_pair(self.irises, observations, processed)
        [observation] = observations
        if self._is_second_iris_refuted(observation):
            del self.irises[1]
        if associated := associate_lone_eye(self.irises, observation, processed):
            return associated
        if self.irises and not self._is_second_eye(observation, processed):
            return []
        self.irises.append(IrisHistory(observation, processed))
        return self.irises[-1:]

    def _is_second_iris_provisional(self) -> bool:
        """Return whether only a brief non-match of a partly covered eye speaks for a second iris, as in a blink."""
        if len(self.irises) < 2 or self.irises[1].paired_side != "unknown":
            return False
        first, second = self.irises
        if second.rank.meets_target or {first.estimated_side, second.estimated_side} == set(SIDES):
            return False
        return second.last_seen_s - second.first_seen_s < MIN_SECOND_EYE_SECONDS

    def _is_second_iris_refuted(self, observation: Observation) -> bool:
        """Return whether `observation` shows that an unpaired second iris was the first, with wrong circles."""
        if len(self.irises) < 2 or self.irises[1].paired_side != "unknown":
            return False
        first, second = self.irises
        is_doubtful = self._is_second_iris_provisional() or second.compare(observation) == "same"
        return is_doubtful and first.compare(observation) == "same"

    def _is_second_eye(self, observation: Observation, processed: ProcessedFrame) -> bool:
        """Return whether a lone eye that does not match the first iris is certainly another, and follows in time."""
        first = self.irises[0]
        eye = observation.eye
        if not self._may_be_second_eye(eye, processed) or self.is_second_eye_overdue(processed.timestamp_s):
            return False
        if {first.estimated_side, eye.estimated_side} == set(SIDES):
            return eye.quality.acceptable or (is_sharp(eye) and first.compare(observation) == "different")
        # With no support from anatomy, a poor image of either would risk saving one eye as both.
        is_requested = first.rank.is_acceptable or self._is_first_eye_contradicted()
        return is_requested and eye.quality.acceptable and first.compare(observation) == "different"

    def _may_be_second_eye(self, eye: Eye, processed: ProcessedFrame) -> bool:
        return (
            processed.result.view == "eye"
            and self.expects_second_eye
            and self.irises[0].rank.is_identifiable
            and self._may_be_unseen_eye(eye)
        )

    def _may_be_unseen_eye(self, eye: Eye) -> bool:
        """Return whether the subject has an eye that the capture has not seen, and `eye` may be of that side."""
        return len(self.irises) == 1 and not self.irises[0].estimated_side == eye.estimated_side != "unknown"

    def _is_stranger(self, observation: Observation, processed: ProcessedFrame) -> bool:
        """Return whether an observation that joined no iris must be taken for another person's."""
        eye = observation.eye
        if not eye.quality.acceptable:  # it may fail to match for its quality alone
            return False
        is_paired = len(processed.result.eyes) == 2
        candidates = [iris for iris in self.irises if not is_paired or iris.paired_side in (eye.side, "unknown")]
        if any(is_continuation(iris, iris.compare(observation), processed) for iris in candidates):
            return False
        if is_paired:
            return True
        if processed.result.view == "face":  # a later pair can still link the two
            return bool(self._config.missing_eye) or not self._may_be_unseen_eye(eye)
        if self.expects_second_eye and self.is_second_eye_overdue(processed.timestamp_s):
            return len(self.irises) == 2 or not self.irises[0].rank.is_acceptable  # or else the capture is partial
        return not self._may_be_second_eye(eye, processed)

    def _is_first_eye_contradicted(self) -> bool:
        expected = get_expected_side(self._config, self.irises[0].view)
        return expected is not None and not self.irises[0].allows_side(expected)
