"""An endless supply of eyes, from datasets and the renderer."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Generic, TypeVar

import cv2
import numpy as np
from numpy.random import Generator

from irisedge.core.arrays import GrayImage, Size
from irisedge.sources.images import read_image
from irisedge_tools.augmentation.canvas import extend_canvas
from irisedge_tools.augmentation.eye import augment_eye, avert_gaze, half_close_eye, lower_upper_lid
from irisedge_tools.augmentation.scenes import render_random_scene
from irisedge_tools.augmentation.synthetic import render_random_eye
from irisedge_tools.datasets.dataset import Dataset, read_labeled_eye
from irisedge_tools.datasets.labeled_eye import LabeledEye
from irisedge_tools.datasets.labels import Label

T = TypeVar("T")

RENDERED_FRACTION = 0.2
EDITED_FRACTION = 0.55
REAL_BAD_FRAME_FRACTION = 0.65
SCENE_SIZE = (256, 192)
CACHE_CAPACITY = 1500


class WeightedSampler(Generic[T]):
    """Draws from each group in proportion to the square root of its size, so that small sets keep their influence."""

    def __init__(self, groups: Sequence[Sequence[T]], rng: Generator) -> None:
        self._groups = [group for group in groups if group]
        self._rng = rng
        weights = np.sqrt([len(group) for group in self._groups])
        self._probabilities = weights / weights.sum()

    def __bool__(self) -> bool:
        return bool(self._groups)

    def draw(self) -> T:
        group = self._groups[self._rng.choice(len(self._groups), p=self._probabilities)]
        return group[int(self._rng.random() * len(group))]


class SampleCache(Generic[T]):
    """Caches samples that are slow to create, and calls `create_sample` once in about `reuse_count` draws."""

    def __init__(self, create_sample: Callable[[], T], reuse_count: int, rng: Generator) -> None:
        self._create_sample = create_sample
        self._reuse_count = reuse_count
        self._rng = rng
        self._samples: deque[T] = deque(maxlen=CACHE_CAPACITY)

    def draw(self) -> T:
        reuse_count = min(self._reuse_count, len(self._samples) / 20)  # less while the cache is small
        if self._rng.random() * reuse_count < 1:
            self._samples.append(self._create_sample())
            return self._samples[-1]
        return self._samples[int(self._rng.random() * len(self._samples))]


class EyeSampler:
    """Draws eyes, all at one iris `radius`: about twice that at which the network sees them.

    With no `datasets`, every image is rendered.
    """

    def __init__(self, datasets: Sequence[Dataset], radius: float, rng: Generator) -> None:
        self._radius = radius
        self._rng = rng
        eyes = [[_load_eye(label, radius) for label in dataset.labels] for dataset in datasets]
        self._real = WeightedSampler(eyes, rng)
        self._with_eyelids = WeightedSampler([[e for e in group if e.geometry.has_eyelids] for group in eyes], rng)
        self._real_bad = WeightedSampler([[_load_frame(path, radius) for path in d.bad] for d in datasets], rng)
        self.good = WeightedSampler([[_load_frame(path, radius) for path in d.good] for d in datasets], rng)
        self._rendered = SampleCache(self._render_eye, 50, rng)
        self._edited = SampleCache(lambda: augment_eye(self._draw_unedited_eye(), rng), 50, rng)
        self._scenes = SampleCache(lambda: render_random_scene(rng, SCENE_SIZE), 20, rng)
        self._extended = SampleCache(lambda: extend_canvas(self.draw_eye(), rng), 60, rng)
        self._extended_closed = SampleCache(lambda: extend_canvas(self.closed.draw(), rng), 60, rng)
        self.closed = SampleCache(self._create_closed_eye, 50, rng)
        self.half_closed = SampleCache(self._create_half_closed_eye, 30, rng)
        self.averted = SampleCache(self._create_averted_eye, 50, rng)

    def draw_eye(self) -> LabeledEye:
        """Return an eye whose iris is visible."""
        return self._edited.draw() if self._rng.random() < EDITED_FRACTION else self._draw_unedited_eye()

    def draw_eye_to_fill(self, size: Size) -> LabeledEye:
        """Return an eye whose iris is visible, with enough skin around it for a frame of `size`."""
        return self._extended.draw() if self._should_extend(size) else self.draw_eye()

    def draw_closed_eye_to_fill(self, size: Size) -> LabeledEye:
        """Return a closed eye with enough skin around it for a frame of `size`."""
        return self._extended_closed.draw() if self._should_extend(size) else self.closed.draw()

    def draw_bad_frame(self) -> GrayImage:
        """Return an unlabeled image that holds no open eye."""
        if self._real_bad and self._rng.random() < REAL_BAD_FRAME_FRACTION:
            return self._real_bad.draw()
        return self._scenes.draw()

    def _should_extend(self, size: Size) -> bool:
        width, height = size
        return self._rng.random() < (0.8 if height > width else 0.1)

    def _draw_unedited_eye(self) -> LabeledEye:
        if self._real and self._rng.random() >= RENDERED_FRACTION:
            return self._real.draw()
        return self._rendered.draw()

    def _render_eye(self) -> LabeledEye:
        return render_random_eye(self._rng, self._radius)._replace(side="left")

    def _create_closed_eye(self) -> LabeledEye:
        closure = self._rng.uniform(0.05, 0.99 if self._rng.random() < 0.45 else 0.4)
        if self._rng.random() < 0.5 or not self._with_eyelids:
            return render_random_eye(self._rng, self._radius, closure=closure)
        return lower_upper_lid(augment_eye(self._with_eyelids.draw(), self._rng), closure)

    def _create_half_closed_eye(self) -> LabeledEye:
        if self._rng.random() < 0.4 or not self._with_eyelids:
            return render_random_eye(self._rng, self._radius, closure=self._rng.uniform(0.1, 0.45), arched=True)
        return half_close_eye(self._with_eyelids.draw(), self._rng)

    def _create_averted_eye(self) -> LabeledEye:
        if self._rng.random() < 0.5 or not self._real:
            return render_random_eye(self._rng, self._radius, averted=True)
        return avert_gaze(self._real.draw(), self._rng)


@cache
def _load_eye(label: Label, radius: float) -> LabeledEye:
    return read_labeled_eye(label).resize_to_radius(radius)


@cache
def _load_frame(path: Path, radius: float) -> GrayImage:
    image = read_image(path)
    scale = min(7 * radius / max(image.shape), 1)
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
