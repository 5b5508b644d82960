"""Process a frame in the eye view, in the face view, or in whichever of them fits."""

from collections.abc import Callable
from typing import get_args

from irisedge.config.capture import View
from irisedge.core.arrays import GrayImage
from irisedge.core.results import Eye, Result
from irisedge.errors import ConfigError
from irisedge.vision.face.search import FaceSearch
from irisedge.vision.pipeline import Pipeline

MIN_CLOSE_UP_RADIUS = 0.085  # as a fraction of the frame's width; above it, a second eye cannot fit beside it


def judge(pipeline: Pipeline, gray: GrayImage, view: View = "auto", *, use_gate: bool = True) -> Result:
    """Find and assess every eye in one image.

    Args:
        pipeline: The models and quality thresholds.
        gray: A 2-D uint8 array.
        view: Whether `gray` shows one eye or faces; `auto` tries both.
        use_gate: If false, regions that the gate rejects are localized too.

    Returns:
        The eyes in the pixels of `gray`, grouped by subject, the nearest subject first.

    Raises:
        FrameError: If `gray` is not a 2-D uint8 array.
        ConfigError: If `view` is not one of the three views.
    """
    validate_view(view)

    def process_as_face() -> Result:
        search = FaceSearch(pipeline, gray, use_gate)
        return search.build_result([eye for subject in search.detect_eyes() for eye in subject])

    return select_view(view, gray, lambda: pipeline.process(gray, use_gate=use_gate), process_as_face)


def validate_view(view: object) -> None:
    """Raise ConfigError unless `view` names a view."""
    if view not in get_args(View):
        raise ConfigError(f"view is {view!r}, not one of {', '.join(get_args(View))}")


def select_view(
    view: View, gray: GrayImage, process_as_eye: Callable[[], Result], process_as_face: Callable[[], Result]
) -> Result:
    """Return the result of the callback that `view` names, or, for `auto`, of the one that fits `gray`."""
    if view == "eye":
        return process_as_eye()
    if view == "face":
        return process_as_face()
    eye_result = process_as_eye()
    if any(_is_close_up(eye, gray) and eye.quality.acceptable for eye in eye_result.eyes):
        return eye_result
    face_result = process_as_face()
    if any(eye.side != "unknown" for eye in face_result.eyes):  # a large, unacceptable "iris" was an eye socket
        return face_result
    has_close_up = any(_is_close_up(eye, gray) for eye in eye_result.eyes + face_result.eyes)
    return face_result if face_result.eyes and not has_close_up else eye_result


def _is_close_up(eye: Eye, gray: GrayImage) -> bool:
    return bool(eye.iris.r > MIN_CLOSE_UP_RADIUS * gray.shape[1])
