"""Process every frame of many files, on all cores and in order."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from irisedge import filesystem
from irisedge.acquisition import guidance
from irisedge.config.capture import View
from irisedge.config.loader import Config
from irisedge.core.capture import Instruction
from irisedge.core.frame import Frame, Unreadable
from irisedge.core.results import Result
from irisedge.diagnostics.worker_pool import map_in_workers
from irisedge.sources.files import is_video, read_file
from irisedge.vision import overlay
from irisedge.vision.pipeline import Pipeline
from irisedge.vision.views import judge

OVERLAY_STEM_SUFFIX = ".overlay"
MAX_BATCH_LENGTH = 16
MAX_BATCH_BYTES = 2_000_000  # of decoded video frames
MAX_SERIAL_FILE_COUNT = 32  # for this few images, starting workers costs more than it saves


class InspectedFrame(NamedTuple):
    source: str
    number: int
    result: Result
    guidance: Instruction | None


class Task(NamedTuple):
    content: Path | Frame | Unreadable  # a file that is still to be decoded, or what a video's decoder yielded
    overlay_stem: str


class Inspector(NamedTuple):
    pipeline: Pipeline
    config: Config
    view: View
    use_gate: bool
    overlay_directory: Path | None

    def inspect_files(self, paths: Sequence[Path]) -> Iterator[InspectedFrame | Unreadable]:
        """Yield the result of each frame of `paths`, in order; raise StorageError if an overlay cannot be saved."""
        tasks = self._generate_tasks(paths)
        worker_count = len(os.sched_getaffinity(0))
        if worker_count > 1 and (len(paths) > MAX_SERIAL_FILE_COUNT or any(map(is_video, paths))):
            for results in map_in_workers(self._run_batch, _group_into_batches(tasks), worker_count):
                yield from results
        else:
            for task in tasks:
                yield from self._run_task(task)

    def _generate_tasks(self, paths: Sequence[Path]) -> Iterator[Task]:
        """A video must be decoded sequentially, so that happens here; an image is decoded by its worker."""
        for path, overlay_stem in zip(paths, _generate_overlay_stems(paths), strict=True):
            if is_video(path):
                yield from (Task(frame, overlay_stem) for frame in read_file(path, self.config.files))
            else:
                yield Task(path, overlay_stem)

    def _run_batch(self, tasks: list[Task]) -> list[InspectedFrame | Unreadable]:
        return [result for task in tasks for result in self._run_task(task)]

    def _run_task(self, task: Task) -> Iterator[InspectedFrame | Unreadable]:
        frames = read_file(task.content, self.config.files) if isinstance(task.content, Path) else [task.content]
        for frame in frames:
            yield frame if isinstance(frame, Unreadable) else self._inspect_frame(frame, task.overlay_stem)

    def _inspect_frame(self, frame: Frame, overlay_stem: str) -> InspectedFrame:
        result = judge(self.pipeline, frame.gray, self.view, use_gate=self.use_gate)
        if self.overlay_directory:
            path = self.overlay_directory / f"{overlay_stem}.{frame.number:06d}{OVERLAY_STEM_SUFFIX}.jpg"
            with filesystem.translate_os_errors(self.overlay_directory):
                filesystem.write_private(path, overlay.encode_overlay(overlay.draw_result(frame.gray, result)))
        instruction = guidance.select_instruction(result, frame.gray.shape, self.config.capture.focus_radius)
        return InspectedFrame(frame.source, frame.number, result, instruction)


def _group_into_batches(tasks: Iterable[Task]) -> Iterator[list[Task]]:
    batch = []
    batch_bytes = 0
    for task in tasks:
        batch.append(task)
        if isinstance(task.content, Frame):
            batch_bytes += task.content.gray.nbytes
        if len(batch) == MAX_BATCH_LENGTH or batch_bytes >= MAX_BATCH_BYTES:
            yield batch
            batch = []
            batch_bytes = 0
    if batch:
        yield batch


def _generate_overlay_stems(paths: Sequence[Path]) -> Iterator[str]:
    """Number the files that share a stem, so that their overlays do not collide."""
    stem_counts: Counter[str] = Counter()
    for path in paths:
        stem = os.fsdecode(os.fsencode(path.stem)[:200]).replace("~", "-")  # a file name has at most 255 bytes
        stem_counts[stem.casefold()] += 1
        count = stem_counts[stem.casefold()]
        yield stem if count == 1 else f"{stem}~{count}"
