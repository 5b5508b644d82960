"""Generate a network's examples, on all cores."""

import math
import mmap
import os
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from tqdm import tqdm

from irisedge.core.arrays import FloatArray, Int8Array
from irisedge.diagnostics.worker_pool import map_in_workers
from irisedge_tools.datasets.dataset import Dataset
from irisedge_tools.sampling.sampler import EyeSampler
from irisedge_tools.training.task import Task

# Each shard has its own seed, so the examples do not depend on the number of cores.
MAX_SHARD_COUNT = 16
SINGLE_SHARD_SIZE = 2000


class Examples(NamedTuple):
    inputs: Int8Array
    targets: FloatArray


def generate_examples(task: Task, datasets: Sequence[Dataset], count: int, seed: int) -> Examples:
    """Return `count` augmented examples for `task`, from `datasets` and the renderer."""
    cv2.setNumThreads(1)
    rng = np.random.default_rng(seed)
    # This also caches the decoded images, which the workers then share.
    first_input, first_target = task.sample_example(EyeSampler(datasets, task.sampler_radius, rng), rng)
    inputs = _allocate_shared_array((count, *first_input.shape), np.int8)
    targets = _allocate_shared_array((count, *first_target.shape), np.float32)
    # Each shard renders its own cache of eyes, which a small one would hardly reuse.
    shard_count = min(math.ceil(math.sqrt(count / SINGLE_SHARD_SIZE)), MAX_SHARD_COUNT)

    def fill_shard(shard_index: int) -> None:
        shard_rng = np.random.default_rng([seed, shard_index, 1])
        sampler = EyeSampler(datasets, task.sampler_radius, shard_rng)
        for index in range(shard_index, count, shard_count):
            inputs[index], targets[index] = task.sample_example(sampler, shard_rng)

    worker_count = min(len(os.sched_getaffinity(0)), shard_count)
    finished_shards = map_in_workers(fill_shard, range(shard_count), worker_count)
    list(tqdm(finished_shards, f"{type(task).__name__} examples", shard_count, leave=False, disable=None))
    return Examples(inputs, targets)


def _allocate_shared_array(shape: tuple[int, ...], dtype: type[np.generic]) -> FloatArray:
    byte_count = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.frombuffer(mmap.mmap(-1, byte_count), dtype).reshape(shape)
