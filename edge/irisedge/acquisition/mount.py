"""Find how the camera is mounted, on a live eye. The session's camera must not correct its frames' orientation."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice
from typing import TypeVar, get_args

from irisedge.acquisition.session import CameraSession, get_frame_time
from irisedge.config.capture import View
from irisedge.config.hardware import Rotation
from irisedge.core.frame import correct_orientation
from irisedge.core.results import Result
from irisedge.vision.pipeline import Pipeline
from irisedge.vision.stream import StreamProcessor

T = TypeVar("T")

ROTATION_FRAME_COUNT = 12
REACTION_SECONDS = 3.0  # for the builder to read the prompt and cover an eye
MIRROR_TIMEOUT_SECONDS = 15.0
_SIDE_VOTE_COUNT = 10
_MIN_AGREEMENT = 0.8


def collect_rotation_votes(session: CameraSession, pipeline: Pipeline, view: View, frame_count: int) -> list[Rotation]:
    """Return, for each of the next `frame_count` frames that shows an eye, the rotation that makes it most upright."""
    processors = {rotation: StreamProcessor(pipeline, view) for rotation in get_args(Rotation)}
    votes = []
    for frame in islice(session.frames, frame_count):
        frames = {rotation: correct_orientation(frame, rotation, mirrored=False) for rotation in processors}
        results = {
            rotation: processor.process(frames[rotation], get_frame_time(frame))
            for rotation, processor in processors.items()
        }
        scores = {rotation: _score_uprightness(result) for rotation, result in results.items()}
        best_rotation = max(scores, key=scores.__getitem__)
        session.process_result(frames[best_rotation], results[best_rotation])
        if scores[best_rotation] > 0:
            votes.append(best_rotation)
    return votes


def find_rotation(session: CameraSession, pipeline: Pipeline, view: View) -> Rotation | None:
    """Return the clockwise rotation that makes the frames upright, or None if the frames do not agree on one."""
    votes = collect_rotation_votes(session, pipeline, view, ROTATION_FRAME_COUNT)
    return _find_consensus(votes) if len(votes) >= ROTATION_FRAME_COUNT // 2 else None


def find_mirroring(
    session: CameraSession, pipeline: Pipeline, view: View, rotation: Rotation, show_prompt: Callable[[], None]
) -> bool | None:
    """Return whether the frames are mirrored. `show_prompt` must ask the builder to cover the left eye.

    The remaining eye is then a right one, and appears as a left one in a mirrored frame. Its side comes from the pair
    in which it was tracked, or else from its anatomy.

    Returns:
        None if no lone eye of a known side stays in view within MIRROR_TIMEOUT_SECONDS.
    """
    start_time = None
    sides: list[str] = []
    for frame, result in session.process_frames(pipeline, view, rotation):
        if start_time is None:  # a pair is now being tracked, if one is in view
            start_time = get_frame_time(frame)
            show_prompt()
        elapsed_s = get_frame_time(frame) - start_time
        if elapsed_s > MIRROR_TIMEOUT_SECONDS:
            break
        if elapsed_s < REACTION_SECONDS or len(result.eyes) > 1:
            sides.clear()
        elif result.eyes:
            [eye] = result.eyes
            sides.append(eye.estimated_side if eye.side == "unknown" else eye.side)
        side = _find_consensus(sides[-_SIDE_VOTE_COUNT:]) if len(sides) >= _SIDE_VOTE_COUNT else None
        if side in ("left", "right"):
            return side == "left"
    return None


def _score_uprightness(result: Result) -> float:
    """The models were trained on upright eyes, so a sideways one is rejected, or found with less confidence."""
    return sum(
        eye.presence * result.gate.score * (1 + eye.quality.score)
        for eye in result.eyes
        if "rotation" not in eye.quality.failed
    )


def _find_consensus(votes: Iterable[T]) -> T | None:
    counts = Counter(votes)
    [(value, count)] = counts.most_common(1)
    return value if count >= _MIN_AGREEMENT * counts.total() else None
