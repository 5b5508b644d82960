"""The interface between a network and the training loop and exporter."""

from abc import ABC, abstractmethod
from typing import ClassVar

import torch
from numpy.random import Generator
from torch import Tensor, nn

from irisedge.core.arrays import FloatArray, Int8Array, Size
from irisedge_tools.sampling.sampler import EyeSampler


class Task(nn.Module, ABC):
    """A network, its training examples and its loss. `forward` is what runs on the device."""

    input_size: Size
    threshold = 0.0
    output_limit: float | None = None  # the int8 output saturates beyond it, for finer steps within it
    sampler_radius: ClassVar[float]
    batch_size: ClassVar[int]
    example_count: ClassVar[int]
    step_count: ClassVar[int]
    accuracy_description: ClassVar[str]  # what `is_correct` counts

    def __init__(self, variant: str) -> None:
        super().__init__()
        self.variant = variant

    @torch.inference_mode()
    def predict(self, image: Int8Array) -> FloatArray:
        """Return the float network's output for `image`, as the device calls an int8 model."""
        output: FloatArray = self(torch.from_numpy(image[None]).float())[0].double().numpy()
        return output

    @abstractmethod
    def sample_example(self, sampler: EyeSampler, rng: Generator) -> tuple[Int8Array, FloatArray]:
        """Return an input, made by the device's own preprocessing, and its target."""

    @abstractmethod
    def compute_loss(self, inputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Return the loss of a batch, and each example's priority for being drawn again."""

    @abstractmethod
    def is_correct(self, output: FloatArray, target: FloatArray) -> bool:
        """Return whether the device's result from `output` would agree with `target`."""


def mirror_batch_randomly(inputs: Tensor, targets: Tensor, mirrored_targets: Tensor) -> tuple[Tensor, Tensor]:
    """Return the batch as it is, or its mirror image with `mirrored_targets`, with equal probability."""
    return (inputs.flip(2), mirrored_targets) if torch.rand(()) < 0.5 else (inputs, targets)
