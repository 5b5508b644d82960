"""Latency measurement."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import NamedTuple, TypeAlias

import numpy as np

from irisedge.core.frame import Frame
from irisedge.core.results import Result
from irisedge.diagnostics.benchmark.report import Latency, WorkloadResult

FrameProcessor: TypeAlias = Callable[[Frame], Result]
TIME_SLICE_SECONDS = 0.1


class Workload(NamedTuple):
    process_frame: FrameProcessor
    frames: Sequence[Frame]


class LatencyRecorder:
    """Collects the duration of each frame, by workload and stage."""

    def __init__(self) -> None:
        self._durations_us: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def add_frame(self, workload_name: str, stage_durations_us: dict[str, float]) -> None:
        for stage, duration_us in stage_durations_us.items():
            self._durations_us[workload_name][stage].append(duration_us)

    def compute_results(self) -> dict[str, WorkloadResult]:
        return {
            name: WorkloadResult(
                frames=len(stages["total"]),
                frames_per_second=round(1e6 / float(np.mean(stages["total"]))),
                us={stage: _compute_percentiles(durations_us) for stage, durations_us in stages.items()},
            )
            for name, stages in self._durations_us.items()
        }


def run_interleaved(workloads: dict[str, Workload], duration_s: float) -> dict[str, WorkloadResult]:
    """Time `workloads` for about `duration_s` in total, in rotation, so that heat and load affect all equally."""
    recorder = LatencyRecorder()
    frame_cycles = {name: itertools.cycle(workload.frames) for name, workload in workloads.items() if workload.frames}
    round_count = max(round(duration_s / TIME_SLICE_SECONDS / len(frame_cycles)), 1)
    for _ in range(round_count):
        for name, frames in frame_cycles.items():
            process_frame = workloads[name].process_frame
            process_frame(next(frames))  # warms the caches
            deadline = perf_counter() + TIME_SLICE_SECONDS
            while (start := perf_counter()) < deadline:
                result = process_frame(next(frames))
                recorder.add_frame(name, {"total": (perf_counter() - start) * 1e6} | result.timing_us)
    return recorder.compute_results()


def _compute_percentiles(durations_us: list[float]) -> Latency:
    return Latency(*np.percentile(durations_us, [50, 95, 99]).round(1).tolist())
