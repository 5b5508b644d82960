"""Select one instruction for the subject. `words.json` has the text; left and right are the subject's own."""

import math

from irisedge.acquisition.iris_history import ProcessedFrame
from irisedge.acquisition.observations import compute_rank, meets_target
from irisedge.acquisition.selection import BestFrameSelector
from irisedge.acquisition.side_assignment import get_required_sides
from irisedge.config.capture import CaptureConfig
from irisedge.core.capture import Instruction
from irisedge.core.results import Eye, Result
from irisedge.core.sides import SIDES, Side
from irisedge.vision.face.pairing import TYPICAL_SPACING_RADII
from irisedge.vision.quality.geometry import HORIZONTAL_MARGIN, compute_margins

# In the order of `compute_margins`. The image's left is the subject's right.
CENTERING_INSTRUCTIONS: tuple[Instruction, ...] = ("left", "right", "down", "up")
SHOW_EYE_INSTRUCTIONS: dict[Side, Instruction] = {"right": "show_right_eye", "left": "show_left_eye"}
PARTNER_EXTENT_RADII = TYPICAL_SPACING_RADII + 1 + HORIZONTAL_MARGIN  # from one eye to the far margin of the other
MAX_CENTERED_OFFSET = 0.15  # of a face's midpoint from the frame's, as a fraction of the width
MAX_REFLECTION_PERCENT = 5
MIN_UNOCCLUDED_AREA = 60  # percent; with less, a lack of texture is due to occlusion and not to focus
MIN_PERSISTENCE_SECONDS = 0.2
MIN_DISPLAY_SECONDS = 0.6
LOST_EYE_TIMEOUT_SECONDS = 2.0


def select_instruction(result: Result, shape: tuple[int, ...], focus_radius: float) -> Instruction | None:
    """Return the instruction that would most improve the worst eye of one frame, or None if it has no eye.

    Args:
        result: The frame's result.
        shape: The frame's height and width.
        focus_radius: The iris radius, in pixels, at the distance that is in focus.
    """
    return select_eye_instruction(min(result.eyes, key=compute_rank), shape, focus_radius) if result.eyes else None


def select_eye_instruction(eye: Eye, shape: tuple[int, ...], focus_radius: float) -> Instruction:
    """Return the instruction that would most improve `eye`, in a frame of `shape`."""
    failed = eye.quality.failed
    metrics = eye.quality.metrics
    focus_instruction: Instruction = "closer" if eye.iris.r < focus_radius else "back"
    has_glare = metrics["reflections"] > MAX_REFLECTION_PERCENT
    occlusion_instruction: Instruction = "glare" if has_glare else "open_wide"
    if "rotation" in failed:
        return "upright"
    if "margin_adequacy" in failed:
        return _select_centering_instruction(eye, shape)
    if "iris_radius" in failed:
        return "closer"
    if "motion_blur" in failed:
        return "hold_still"
    if "sharpness" in failed:
        return focus_instruction
    if "usable_iris_area" in failed or "effective_iris_area" in failed:
        return occlusion_instruction
    if "gaze_angle" in failed or "iris_pupil_concentricity" in failed:
        return "look_at_camera"
    if "iris_texture" in failed:
        is_occluded = has_glare or metrics["usable_iris_area"] < MIN_UNOCCLUDED_AREA
        return occlusion_instruction if is_occluded else focus_instruction
    return occlusion_instruction if eye.quality.acceptable and not meets_target(eye) else "hold_still"


def _select_centering_instruction(eye: Eye, shape: tuple[int, ...]) -> Instruction:
    margins = compute_margins(eye.iris, shape)
    left, right, above, below = margins
    if min(left + right, above + below) < 2:  # no position satisfies both opposite margins
        return "back"
    return CENTERING_INSTRUCTIONS[margins.index(min(margins))]


def get_missing_eye_instruction(eye: Eye, width: int) -> Instruction:
    """Return the instruction for a face of which only `eye` shows: the other is closed, or outside the frame."""
    x, _, r = eye.iris
    side = eye.estimated_side if eye.side == "unknown" else eye.side
    midpoint_offset = abs(abs(x - width / 2) - TYPICAL_SPACING_RADII / 2 * r)
    if side == "unknown" and midpoint_offset < MAX_CENTERED_OFFSET * width:
        side = "right" if x < width / 2 else "left"  # where a centered face has that eye
    is_beyond_left_edge = side != "right" and x <= PARTNER_EXTENT_RADII * r
    is_beyond_right_edge = side != "left" and width - x <= PARTNER_EXTENT_RADII * r
    if not (is_beyond_left_edge or is_beyond_right_edge):
        return "open_wide"
    if (is_beyond_left_edge and is_beyond_right_edge) or width < (PARTNER_EXTENT_RADII + 1 + HORIZONTAL_MARGIN) * r:
        return "back"
    return "left" if is_beyond_left_edge else "right"


def select_remedy(selector: BestFrameSelector, focus_radius: float) -> Instruction | None:
    """Return the instruction that would have made a capture succeed, or None if there is none."""
    if selector.outcome in ("captured", "subject_changed"):
        return None
    if not selector.selection:
        return "look_at_camera"
    worst = min(selector.selection.values(), key=lambda iris: iris.rank)
    if not worst.rank.is_acceptable:
        return select_eye_instruction(worst.best.eye, worst.frame_shape, focus_radius)
    if side := selector.get_pending_side():
        return SHOW_EYE_INSTRUCTIONS[side]
    return get_missing_eye_instruction(worst.best.eye, worst.frame_shape[1])


class GuidanceDebouncer:
    """Debounces the instructions of a stream: each must persist before it is shown, and has a minimum duration."""

    def __init__(self, config: CaptureConfig) -> None:
        self._focus_radius = config.focus_radius
        self._required_sides = get_required_sides(config)
        self._instruction: Instruction | None = None
        self._changed_s = -math.inf
        self._confirmed_s = -math.inf
        self._last_seen_s = -math.inf
        self._lost_eye_instruction: Instruction = "look_at_camera"

    def update_instruction(self, processed: ProcessedFrame, awaited_side: Side | None) -> Instruction | None:
        """Return the instruction to show after a frame. `awaited_side` is the eye that must be shown next."""
        timestamp_s = processed.timestamp_s
        candidate = SHOW_EYE_INSTRUCTIONS[awaited_side] if awaited_side else self._select_candidate(processed)
        has_persisted = timestamp_s - self._confirmed_s >= MIN_PERSISTENCE_SECONDS
        if candidate == self._instruction:
            self._confirmed_s = timestamp_s
        elif has_persisted and timestamp_s - self._changed_s >= MIN_DISPLAY_SECONDS:
            self._instruction = candidate
            self._changed_s = timestamp_s
            self._confirmed_s = timestamp_s
        return self._instruction

    def _select_candidate(self, processed: ProcessedFrame) -> Instruction:
        eyes = processed.result.eyes
        if not eyes:
            is_recent = processed.timestamp_s - self._last_seen_s < LOST_EYE_TIMEOUT_SECONDS
            return self._lost_eye_instruction if is_recent else "look_at_camera"
        shape = processed.frame.gray.shape
        required_eyes = [eye for eye in eyes if eye.side in (self._required_sides or SIDES)]
        instruction = select_eye_instruction(min(required_eyes or eyes, key=compute_rank), shape, self._focus_radius)
        # An eye that disappears has either crossed the edge that it was near, or closed.
        self._lost_eye_instruction = instruction if instruction in (*CENTERING_INSTRUCTIONS, "back") else "open_wide"
        self._last_seen_s = processed.timestamp_s
        is_partner_missing = processed.result.view == "face" and len(eyes) == 1 and self._required_sides == SIDES
        if is_partner_missing and instruction not in ("closer", "upright"):
            return get_missing_eye_instruction(eyes[0], shape[1])
        return instruction
