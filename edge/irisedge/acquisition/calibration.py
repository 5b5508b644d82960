"""Find the focus and the exposure of one unit, on a live eye."""

import statistics
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from irisedge.acquisition.mount import collect_rotation_votes
from irisedge.acquisition.session import CameraSession
from irisedge.config.capture import View
from irisedge.config.hardware import MIN_EXPOSURE_US, MIN_GAIN, CameraConfig, Rotation
from irisedge.core.frame import Frame, FrameMetadata
from irisedge.core.results import Result
from irisedge.hardware.camera.base import Camera
from irisedge.vision.pipeline import Pipeline

ProcessedFrames: TypeAlias = Iterator[tuple[Frame, Result]]
Settings: TypeAlias = dict[str, dict[str, float]]  # config values, by section and key

_SWEEP_COUNT = 2
_POSITIONS_PER_SWEEP = 11
_CONTROL_LATENCY_FRAME_COUNT = 4
_MAX_LENS_TRAVEL_FRAME_COUNT = 30
_SEARCH_ROUND_COUNT = 12
_SEARCH_POSITION_COUNT = 6
_SEARCH_FRAME_COUNT = 8
_FRAMES_PER_POSITION = 3
_METERING_FRAME_COUNT = 20
_PLATEAU_FRACTION = 0.97  # of the highest sharpness


class Observation(NamedTuple):
    """What remains valid of a frame after the camera has reused its buffer."""

    result: Result
    metadata: FrameMetadata | None


def calibrate_optics(
    session: CameraSession, pipeline: Pipeline, view: View, report_progress: Callable[[str], None]
) -> Settings | None:
    """Focus the camera of `session`, however it is mounted, and wait for its exposure to settle.

    Returns:
        The settings to write, or None if the session ended before a sharp eye stayed in view.
    """
    camera = session.camera
    rotation = _search_for_eye(session, pipeline, view)
    if rotation is None:
        return None
    frames = session.process_frames(pipeline, view, rotation)
    camera_settings = {}
    if camera.focus_range:
        report_progress("sweeping the lens")
        lens_position = _find_best_focus(camera, frames, camera.focus_range)
        if lens_position is None:
            return None
        _move_lens(camera, (frame for frame, _ in frames), lens_position)
        camera_settings["lens_position"] = round(lens_position, 2)
    report_progress("metering the iris")
    observations = _wait_for_stable_exposure(frames)
    if not observations:
        return None
    result, metadata = observations[-1]
    iris_radius = round(result.eyes[0].iris.r)
    report_progress(f"sharpness {_compute_median_sharpness(observations):.0f} of 100, iris radius {iris_radius} px")
    camera_settings |= _get_exposure_settings(metadata, camera.config)
    return {"camera": camera_settings, "capture": {"focus_radius": iris_radius}}


def _search_for_eye(session: CameraSession, pipeline: Pipeline, view: View) -> Rotation | None:
    """Return the rotation in which an eye is first seen. The lens moves meanwhile, in case it is far out of focus."""
    camera = session.camera
    for round_index in range(_SEARCH_ROUND_COUNT):
        if votes := collect_rotation_votes(session, pipeline, view, _SEARCH_FRAME_COUNT):
            return statistics.mode(votes)
        if camera.focus_range:
            positions = np.linspace(*camera.focus_range, _SEARCH_POSITION_COUNT).tolist()
            _move_lens(camera, session.frames, positions[round_index % _SEARCH_POSITION_COUNT])
    return None


def _move_lens(camera: Camera, frames: Iterator[Frame], lens_position: float) -> None:
    """Consume `frames` until the lens has arrived. It moves only about 1.5 diopters a frame, and may stop short."""
    camera.set_focus(lens_position)
    traveling_frames = islice(frames, _CONTROL_LATENCY_FRAME_COUNT, _MAX_LENS_TRAVEL_FRAME_COUNT)
    reported_positions = (frame.metadata.lens_position for frame in traveling_frames if frame.metadata)
    for previous_position, position in pairwise(reported_positions):
        if position is not None and position == previous_position:
            return


def _observe_frames(frames: ProcessedFrames, frame_count: int) -> list[Observation]:
    return [Observation(result, frame.metadata) for frame, result in islice(frames, frame_count)]


def _compute_median_sharpness(observations: list[Observation]) -> float:
    values = [eye.quality.metrics["sharpness"] for observation in observations for eye in observation.result.eyes]
    return statistics.median(values) if values else 0.0


def _find_best_focus(camera: Camera, frames: ProcessedFrames, focus_range: tuple[float, float]) -> float | None:
    """Sweep `focus_range`, then around the best position. Sharpness has a plateau, so return the plateau's center."""
    minimum, maximum = focus_range
    start, end = focus_range
    for _ in range(_SWEEP_COUNT):
        positions, step = np.linspace(start, end, _POSITIONS_PER_SWEEP, retstep=True)
        sharpness = np.array([_measure_sharpness(camera, frames, position) for position in positions.tolist()])
        if not sharpness.any():
            return None
        best_position = float(positions[sharpness >= _PLATEAU_FRACTION * sharpness.max()].mean())
        start = max(best_position - float(step), minimum)
        end = min(best_position + float(step), maximum)
    return best_position


def _measure_sharpness(camera: Camera, frames: ProcessedFrames, lens_position: float) -> float:
    _move_lens(camera, (frame for frame, _ in frames), lens_position)
    return _compute_median_sharpness(_observe_frames(frames, _FRAMES_PER_POSITION))


def _wait_for_stable_exposure(frames: ProcessedFrames) -> list[Observation]:
    """Return the first batch of observations that ends with a constant exposure and a sharp eye; empty if none does."""
    while observations := _observe_frames(frames, _METERING_FRAME_COUNT):
        second_half = observations[_METERING_FRAME_COUNT // 2 :]
        exposures = {(metadata.exposure_us, metadata.gain) if metadata else None for _, metadata in second_half}
        eyes = observations[-1].result.eyes
        if len(exposures) == 1 and eyes and "sharpness" not in eyes[0].quality.failed:
            break
    return observations


def _get_exposure_settings(metadata: FrameMetadata | None, config: CameraConfig) -> dict[str, float]:
    if not (metadata and metadata.exposure_us and metadata.gain):
        return {}
    return {
        "exposure_us": min(max(metadata.exposure_us, MIN_EXPOSURE_US), config.max_exposure_us),
        "gain": min(max(round(metadata.gain, 2), MIN_GAIN), config.max_gain),
    }
