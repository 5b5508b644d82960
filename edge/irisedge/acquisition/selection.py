"""Select the best image of each requested eye, and decide when the capture is finished."""

import math
from statistics import fmean

from irisedge.acquisition.iris_history import IrisHistory, ProcessedFrame
from irisedge.acquisition.side_assignment import (
    assign_sides,
    get_expected_side,
    get_required_sides,
    has_alternated,
)
from irisedge.acquisition.subject import Subject
from irisedge.config.capture import CaptureConfig
from irisedge.core.capture import EyeSample, Outcome
from irisedge.core.results import Eye, EyeSide
from irisedge.core.sides import OPPOSITE_SIDE, SIDES, Side
from irisedge.vision.quality.presets import Thresholds

TARGET_TIMEOUT_SECONDS = 3.0  # from an eye's first acceptable frame, to reach the target usable area
MAX_FRAMES_WITHOUT_IMPROVEMENT = 3
STALLED_ASSESSMENT_INTERVAL_SECONDS = 0.09  # every frame at 10 frames a second, and every third at 30
STRANGER_CONFIRMATION_SECONDS = 0.5  # in which a returning subject can still give a frame that matches
MAX_BLINK_SECONDS = 0.8


class BestFrameSelector:
    """Holds the state of a capture after the latest frame.

    Attributes:
        selection: The irises to save, by side.
        outcome: The outcome if the capture ended now.
        is_finished: Whether more frames are unnecessary, or of no use.
    """

    def __init__(self, config: CaptureConfig, thresholds: Thresholds) -> None:
        self.selection: dict[EyeSide, IrisHistory] = {}
        self.outcome: Outcome = "no_eye"
        self.is_finished = False
        self._config = config
        self._required_sides = get_required_sides(config)
        min_iris_radius, _ = thresholds["iris_radius"]
        self._subject = Subject(config, min_iris_radius)
        self._frame_count = 0
        self._frame_index = 0
        self._timestamp_s = 0.0
        self._assessment_s = -math.inf  # of the latest frame whose quality was measured

    @property
    def samples(self) -> list[EyeSample]:
        return [iris.sample._replace(eye=iris.sample.eye._replace(side=side)) for side, iris in self.selection.items()]

    @property
    def time_to_capture_seconds(self) -> float | None:
        return self._timestamp_s - self._subject.first_seen_s if self.selection else None

    def needs_assessment(self, timestamp_s: float) -> bool:
        """Return whether the eyelids and the quality of the next frame, at `timestamp_s`, matter.

        They do not if it shows an eye whose selection is complete. An acceptable eye that has stopped improving is
        only waiting for the eyelids to open, which takes a tenth of a second, so it is assessed at intervals.
        """
        visible_irises = self._subject.visible_irises
        if self._config.min_score or not self._config.stop_early or self._subject.is_identity_check_due:
            return True
        if not visible_irises:
            return True
        is_interval_due = timestamp_s - self._assessment_s >= STALLED_ASSESSMENT_INTERVAL_SECONDS
        return not all(
            self._is_complete(iris) or (self._has_stalled(iris) and not is_interval_due) for iris in visible_irises
        )

    def update_selection(self, processed: ProcessedFrame) -> None:
        """Consider the eyes of the next frame."""
        self._frame_count += 1
        self._frame_index = processed.frame_index
        self._timestamp_s = processed.timestamp_s
        if "quality" in processed.result.timing_us:
            self._assessment_s = processed.timestamp_s
        self._subject.update(processed)
        self.selection = self._select_irises(self._subject.established_irises)
        self.outcome = self._compute_outcome()
        if self.outcome != "captured" and self._subject.stranger_since_s < math.inf:
            self.outcome = "subject_changed"
            first, *others = self._subject.established_irises
            # A second eye that only its timing links to the first may already be the newcomer's.
            linked = [iris for iris in others if iris.paired_side != "unknown" or has_alternated(first, iris)]
            self.selection = self._select_irises([first, *linked])
        self.is_finished = self._config.stop_early and self._should_finish()

    def get_awaited_side(self, eyes: list[Eye]) -> Side | None:
        """Return the eye that the subject must be asked to show, given the `eyes` of the latest frame."""
        side = self.get_pending_side()
        if side is None:
            return None
        for selected_side, iris in self.selection.items():
            is_in_view = self._timestamp_s - iris.last_seen_s < MAX_BLINK_SECONDS
            if selected_side != "unknown" and is_in_view and not self._has_reached_target(iris):
                return None
        if eyes and not self._subject.visible_irises:  # it may be that eye, still too poor to identify
            return side if eyes[0].quality.acceptable or eyes[0].estimated_side == OPPOSITE_SIDE[side] else None
        return side

    def get_pending_side(self) -> Side | None:
        """Return the next side that lacks an acceptable image, where the subject presents one eye at a time."""
        irises = self._subject.irises
        expected = get_expected_side(self._config, irises[0].view if irises else self._config.view)
        if expected is None or (irises and irises[0].paired_side != "unknown"):
            return None
        if not irises:
            return expected if self._config.view == "eye" else None
        if len(irises) == 2 and "unknown" in self.selection and irises[1].estimated_side != "unknown":
            return OPPOSITE_SIDE[irises[1].estimated_side]
        sides = self._required_sides or (expected,)
        return next((side for side in sides if not self._is_acceptable(side)), None)

    def _select_irises(self, irises: list[IrisHistory]) -> dict[EyeSide, IrisHistory]:
        if not self._subject.is_confirmed and self._frame_count > 1:  # one still image needs no confirmation
            return {}
        assigned = assign_sides(irises, self._config)
        sides: tuple[EyeSide, ...] = self._required_sides or SIDES
        if self._config.side and irises and irises[0].paired_side == "unknown":
            sides = (self._config.side,)
        selection = {side: assigned[side] for side in (*sides, "unknown") if side in assigned}
        if self._config.eyes == "one" and selection:
            best_side = max(selection, key=lambda side: selection[side].rank)
            return {best_side: selection[best_side]}
        return selection

    def _compute_outcome(self) -> Outcome:
        if not any(map(self._is_acceptable, self.selection)):
            return "below_threshold" if self.selection else "no_eye"
        if self._config.side and "unknown" in self.selection:
            return "partial"
        return "captured" if all(map(self._is_acceptable, self._required_sides or self.selection)) else "partial"

    def _should_finish(self) -> bool:
        stranger_duration_s = self._timestamp_s - self._subject.stranger_since_s
        match self.outcome:
            case "captured":
                mean_score = fmean(iris.rank.score for iris in self.selection.values())
                is_complete = mean_score >= self._config.min_score and all(
                    map(self._is_complete, self.selection.values())
                )
                return is_complete or stranger_duration_s >= STRANGER_CONFIRMATION_SECONDS
            case "subject_changed":
                return stranger_duration_s >= STRANGER_CONFIRMATION_SECONDS
            case "partial" if self._subject.expects_second_eye and len(self.selection) == 1:
                return self._subject.is_second_eye_overdue(self._timestamp_s)
        return False

    def _is_acceptable(self, side: EyeSide) -> bool:
        return side in self.selection and self.selection[side].rank.is_acceptable

    def _has_reached_target(self, iris: IrisHistory) -> bool:
        """Return whether `iris` has the target usable area, or has had its time to reach it."""
        return iris.rank.meets_target or self._timestamp_s - iris.first_acceptable_s >= TARGET_TIMEOUT_SECONDS

    def _is_complete(self, iris: IrisHistory) -> bool:
        if self._timestamp_s - iris.first_acceptable_s >= TARGET_TIMEOUT_SECONDS:
            return True
        return iris.rank.meets_target and self._has_stalled(iris)

    def _has_stalled(self, iris: IrisHistory) -> bool:
        """Return whether `iris` is acceptable, and the latest frames have not improved on its sample."""
        return iris.rank.is_acceptable and self._frame_index - iris.sample.frame >= MAX_FRAMES_WITHOUT_IMPROVEMENT
