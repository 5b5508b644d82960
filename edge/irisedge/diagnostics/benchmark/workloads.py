"""The benchmark's inputs: rendered frames, the user's files, or the live camera."""

import hashlib
import itertools
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from msgspec.structs import replace

from irisedge.acquisition.device import capture_from_camera
from irisedge.acquisition.loop import capture
from irisedge.acquisition.session import open_session
from irisedge.config.capture import CaptureConfig, View
from irisedge.config.loader import Config
from irisedge.core.frame import Frame
from irisedge.core.results import Result
from irisedge.diagnostics.benchmark.capture_latency import measure_capture_latency, play_in_real_time
from irisedge.diagnostics.benchmark.report import BenchmarkInput, CameraStatistics, CaptureLatency, WorkloadResult
from irisedge.diagnostics.benchmark.timing import FrameProcessor, LatencyRecorder, Workload, run_interleaved
from irisedge.errors import DutyCycleExceededError, HardwareError, SourceError
from irisedge.sources.demo import FACE_SIZE, LENGTH, render_demo_face, render_demo_frame
from irisedge.sources.files import NOMINAL_FRAME_INTERVAL_NS
from irisedge.vision.pipeline import Pipeline
from irisedge.vision.stream import StreamProcessor
from irisedge.vision.views import judge

FACE_SIZES = (FACE_SIZE, (2 * FACE_SIZE[0], 2 * FACE_SIZE[1]))
IN_FOCUS_FRAME_INDICES = range(46, 74, 2)  # of the demo, between two blinks
MAX_LOADED_BYTES = 100_000_000  # of the user's frames, so that they fit in a small Pi's memory
CAPTURE_TIMEOUT_SECONDS = 5


class Measurements(NamedTuple):
    input: BenchmarkInput
    workloads: dict[str, WorkloadResult]
    capture: CaptureLatency | None
    camera: CameraStatistics | None = None


def benchmark_synthetic(pipeline: Pipeline, duration_s: float) -> Measurements:
    """Time rendered one-eye frames, faces and empty scenes for `duration_s`, then one capture."""
    eye_frames = {index: Frame(render_demo_frame(index)[0]) for index in range(0, LENGTH, 2)}
    workloads = _split_by_gate_result(pipeline, list(eye_frames.values()), "eye") | _create_face_workloads(pipeline)
    results = run_interleaved(workloads, duration_s)
    stream = (
        Frame(eye_frames[demo_index].gray, stream_index * NOMINAL_FRAME_INTERVAL_NS)
        for stream_index, demo_index in enumerate(itertools.cycle(IN_FOCUS_FRAME_INDICES))
    )
    return Measurements(BenchmarkInput("rendered"), results, _time_playback_capture(pipeline, stream, "eye"))


def benchmark_files(pipeline: Pipeline, frames: Iterable[Frame], view: View, duration_s: float) -> Measurements:
    """Load up to MAX_LOADED_BYTES of `frames` and time them for `duration_s`, then one capture.

    Raises:
        SourceError: There is no frame.
    """
    loaded_frames = _load_frames(frames)
    results = run_interleaved(_split_by_gate_result(pipeline, loaded_frames, view), duration_s)
    stream = itertools.dropwhile(lambda frame: not judge(pipeline, frame.gray, view).eyes, loaded_frames)
    capture_latency = _time_playback_capture(pipeline, stream, view)
    return Measurements(BenchmarkInput("files", view, _describe_frames(loaded_frames)), results, capture_latency)


def benchmark_camera(pipeline: Pipeline, config: Config, duration_s: float) -> Measurements:
    """Time the camera's frames for `duration_s`; then, if an eye was in view, one capture.

    Raises:
        HardwareError: The camera is unavailable, or delivers fewer than two frames.
        DutyCycleExceededError: The illuminator's budget is exhausted.
    """
    recorder = LatencyRecorder()
    processor = StreamProcessor(pipeline, config.capture.view)
    end_times = []
    dropped_count = 0
    has_seen_eye = False
    with open_session(config, duration_s) as session:
        for frame in session.frames:
            assert frame.metadata
            start = time.monotonic()
            result = processor.process(frame, start)
            end = time.monotonic()
            end_times.append(end)
            spans_us = {"total": (end - start) * 1e6, "sensor to result": end * 1e6 - frame.metadata.timestamp_ns / 1e3}
            recorder.add_frame("accepted" if result.gate.accepted else "rejected", spans_us | result.timing_us)
            dropped_count += frame.metadata.dropped
            has_seen_eye = has_seen_eye or bool(result.eyes)
            session.process_result(frame, result)
    if len(end_times) < 2:
        raise HardwareError("the camera sent too few frames to time")
    frame_rate = (len(end_times) - 1) / (end_times[-1] - end_times[0])
    width, height = config.camera.size
    return Measurements(
        BenchmarkInput("camera", config.capture.view, f"{width}x{height} at {config.camera.frame_rate:g} frames/s"),
        recorder.compute_results(),
        _time_camera_capture(pipeline, config) if has_seen_eye else None,
        CameraStatistics(round(frame_rate, 1), len(end_times), dropped_count),
    )


def _time_playback_capture(pipeline: Pipeline, frames: Iterable[Frame], view: View) -> CaptureLatency | None:
    config = CaptureConfig(view=view, timeout_seconds=CAPTURE_TIMEOUT_SECONDS)
    source = play_in_real_time(frames)
    return measure_capture_latency(lambda observe: capture(source, pipeline, config, observe=observe))


def _time_camera_capture(pipeline: Pipeline, config: Config) -> CaptureLatency | None:
    capture_config = CaptureConfig(view=config.capture.view, timeout_seconds=CAPTURE_TIMEOUT_SECONDS)
    config = replace(config, capture=capture_config)
    try:
        return measure_capture_latency(lambda observe: capture_from_camera(config, pipeline, observe=observe))
    except DutyCycleExceededError:  # the latencies are still valid
        return None


def _load_frames(frames: Iterable[Frame]) -> list[Frame]:
    loaded_frames = []
    loaded_bytes = 0
    for frame in frames:
        loaded_frames.append(frame)
        loaded_bytes += frame.gray.size
        if loaded_bytes > MAX_LOADED_BYTES:
            break
    if not loaded_frames:
        raise SourceError("there is no frame to time")
    return loaded_frames


def _describe_frames(frames: Sequence[Frame]) -> str:
    """Identify `frames` by their files' names and sizes. Decoded pixels may differ between machines."""
    paths = map(Path, dict.fromkeys(frame.source for frame in frames))
    listing = ascii([(path.name, path.stat().st_size) for path in paths])
    return f"{len(frames)} frames, set {hashlib.sha256(listing.encode()).hexdigest()[:12]}"


def _create_face_workloads(pipeline: Pipeline) -> dict[str, Workload]:
    faces = [render_demo_face(frame_index)[0] for frame_index in (50, 52, 54)]
    background = np.random.default_rng(0).integers(20, 200, (9, 16), np.uint8)
    backgrounds = [np.roll(background, shift) for shift in range(3)]
    workloads = {}
    for width, height in FACE_SIZES:
        face_frames = [Frame(cv2.resize(face, (width, height))) for face in faces]
        empty_frames = [Frame(cv2.resize(gray, (width, height), interpolation=cv2.INTER_CUBIC)) for gray in backgrounds]
        workloads[f"two eyes tracked, {width}x{height}"] = Workload(_create_face_processor(pipeline), face_frames)
        workloads[f"nobody, {width}x{height}"] = Workload(_create_face_processor(pipeline), empty_frames)
    return workloads


def _split_by_gate_result(pipeline: Pipeline, frames: Sequence[Frame], view: View) -> dict[str, Workload]:
    def process_with_gate(frame: Frame) -> Result:
        return judge(pipeline, frame.gray, view)

    def process_without_gate(frame: Frame) -> Result:
        return judge(pipeline, frame.gray, view, use_gate=False)

    accepted_frames = []
    rejected_frames = []
    for frame in frames:
        if process_with_gate(frame).gate.accepted:
            accepted_frames.append(frame)
        else:
            rejected_frames.append(frame)
    return {
        "accepted": Workload(process_with_gate, accepted_frames),
        "rejected": Workload(process_with_gate, rejected_frames),
        "rejected, without the gate": Workload(process_without_gate, rejected_frames),
    }


def _create_face_processor(pipeline: Pipeline) -> FrameProcessor:
    processor = StreamProcessor(pipeline, "face")
    return lambda frame: processor.process(frame, 0)
