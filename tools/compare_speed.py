"""Time irisedge beside its peers on one thread, and draw the chart.

The peers have wheels up to Python 3.11 only, so run this in an environment of its own:
pip install . matplotlib numba && pip install --no-deps pupil-detectors cysignals iris-iqm
"""

import importlib
import itertools
import math
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import click
import cv2
from matplotlib.figure import Figure

import irisedge
from irisedge.core.arrays import GrayImage

ROUND_COUNT = 7
MAX_FRAME_COUNT = 200
REFERENCE_PEER = "pupil-detectors: the pupil only"


class Workload(NamedTuple):
    process_frame: Callable[[GrayImage], object]
    frames: Sequence[GrayImage]


@click.command()
@click.argument("eyes", type=click.Path(exists=True))
@click.argument("scenes", type=click.Path(exists=True))
@click.option("--chart", type=click.Path(path_type=Path), help="Where to save the chart, as .svg or .png.")
def main(eyes: str, scenes: str, chart: Path | None) -> None:
    """EYES and SCENES are directories of frames with and without an eye."""
    cv2.setNumThreads(1)
    os.environ["OPENCV_FOR_THREADS_NUM"] = "1"  # pupil-detectors has an OpenCV of its own, whose idle threads spin
    pipeline = irisedge.Pipeline()
    accepted = [gray for gray in load_frames(eyes) if pipeline.process(gray).eyes]
    rejected = [gray for gray in load_frames(scenes) if not pipeline.process(gray).gate.accepted]
    workloads = {
        "iris-iqm: circles and quality": Workload(importlib.import_module("iris_iqm").evaluate_array, accepted[:3]),
        REFERENCE_PEER: Workload(importlib.import_module("pupil_detectors").Detector2D().detect, accepted),
        "irisedge: circles, lids, side and quality": Workload(pipeline.process, accepted),
        "irisedge: a rejected frame": Workload(pipeline.process, rejected),
    }
    times_us = run_interleaved(workloads)
    for name, time_us in times_us.items():
        click.echo(f"{name:44}{time_us:10.0f} µs{times_us[REFERENCE_PEER] / time_us:9.3g} times pupil-detectors' speed")
    if chart:
        draw_chart(times_us, chart)


def load_frames(directory: str) -> list[GrayImage]:
    """Return up to MAX_FRAME_COUNT frames of `directory`, resized to 640x480."""
    frames = (frame for frame in irisedge.open_source(directory) if isinstance(frame, irisedge.Frame))
    return [cv2.resize(frame.gray, (640, 480)) for frame in itertools.islice(frames, MAX_FRAME_COUNT)]


def run_interleaved(workloads: dict[str, Workload]) -> dict[str, float]:
    """Return each workload's CPU time per frame in microseconds: the minimum over ROUND_COUNT rounds."""
    times_us = dict.fromkeys(workloads, math.inf)
    for _ in range(ROUND_COUNT):
        for name, (process_frame, frames) in workloads.items():
            start = time.process_time()
            for gray in frames:
                process_frame(gray)
            times_us[name] = min(times_us[name], (time.process_time() - start) / len(frames) * 1e6)
    return times_us


def draw_chart(times_us: dict[str, float], path: Path) -> None:
    """Save a bar chart of the frame rates that correspond to `times_us` at `path`."""
    figure = Figure((8, 2.3), layout="constrained")
    axes = figure.subplots()
    rates = [1e6 / time_us for time_us in times_us.values()]
    colors = ["#0072b2" if name.startswith("irisedge") else "#9aa5b5" for name in times_us]
    bars = axes.barh(list(times_us), rates, color=colors)
    rounded_rates = [float(f"{rate:.2g}") for rate in rates]
    axes.bar_label(bars, [f"{rate:,g}" for rate in rounded_rates], padding=4)
    axes.set(xscale="log", xlim=(min(rates) / 3, 4 * max(rates)))
    axes.set_xlabel("640x480 frames a second on one x86 core (log)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path)


if __name__ == "__main__":
    main()
