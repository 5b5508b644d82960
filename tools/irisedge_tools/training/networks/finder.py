"""The eye finder: each cell of a wide frame says whether an iris's center is in it, and where, and how large."""

import math

import numpy as np
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from irisedge.core.arrays import FloatArray, Int8Array
from irisedge.vision.circles import LOGIT_SCALE
from irisedge.vision.face import detection
from irisedge.vision.locator import CELL_SIZE
from irisedge_tools.augmentation import framing
from irisedge_tools.sampling.collages import sample_collage
from irisedge_tools.sampling.sampler import EyeSampler
from irisedge_tools.training.networks.layers import SpaceToDepth, create_conv_block
from irisedge_tools.training.task import Task

_CELLS = np.stack(np.meshgrid(np.arange(detection.COLUMN_COUNT), np.arange(detection.ROW_COUNT)), axis=2)


class Finder(Task):
    input_size = detection.SIZE
    threshold = 0.1
    sampler_radius = 24
    batch_size = 16
    example_count = 28_000
    step_count = 7_000
    accuracy_description = "frames with every eye among the candidates"

    def __init__(self, variant: str = "standard") -> None:
        super().__init__(variant)
        self.layers = nn.Sequential(
            SpaceToDepth(4),
            create_conv_block(16, 24, 2),
            create_conv_block(24, 32, stride=2, padding=0),
            create_conv_block(32, 32),
            create_conv_block(32, 32),
            create_conv_block(32, 24),
            nn.Conv2d(24, 4, 1),
        )

    def forward(self, images: Tensor) -> Tensor:
        cells: Tensor = self.layers(images).permute(0, 2, 3, 1)
        return cells

    def sample_example(self, sampler: EyeSampler, rng: Generator) -> tuple[Int8Array, FloatArray]:
        """The target has the output's form, with a cell's proximity to an iris in place of its logit."""
        size = (detection.WIDTH, 108) if rng.random() < 0.4 else framing.sample_frame_size(self.input_size, rng)
        frame, irises = sample_collage(sampler, size, rng)
        target = np.zeros((detection.ROW_COUNT, detection.COLUMN_COUNT, 4), np.float32)
        for x, y, r in irises:
            offsets = (np.array([x, y]) + 0.5) / CELL_SIZE - 0.5 - _CELLS
            proximity = np.exp(-(offsets**2).sum(axis=2) / 0.7)
            near = proximity > 0.05
            target[near, 0] = proximity[near] / proximity.max()
            target[near, 1:3] = offsets[near]
            target[near, 3] = math.log(r / detection.TYPICAL_RADIUS)
        return detection.preprocess_finder_input(frame), target

    def compute_loss(self, inputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        cells = self(inputs).float()
        proximity = targets[..., 0]
        classification_loss = binary_cross_entropy_with_logits(LOGIT_SCALE * cells[..., 0], proximity, reduction="none")
        x_error, y_error, log_radius_error = (cells - targets)[..., 1:].abs().unbind(3)
        regression_loss = proximity * (x_error + y_error + 2 * log_radius_error)
        losses = (classification_loss + regression_loss).sum((1, 2)) / 10
        return losses.mean(), losses.clamp(max=4)

    def is_correct(self, output: FloatArray, target: FloatArray) -> bool:
        candidates = detection.decode_candidates(output, self.threshold)
        expected = detection.decode_candidates(target - (0.99, 0, 0, 0), 0.5)
        return all(
            any(math.dist(iris.center, estimate.center) < iris.r for estimate in candidates) for iris in expected
        )
