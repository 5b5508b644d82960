"""The locator: each cell of a thumbnail says whether the iris's center is in it, and where, and how large."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from irisedge.core.arrays import FloatArray, Int8Array
from irisedge.vision import thumbnail
from irisedge.vision.circles import LOGIT_SCALE
from irisedge.vision.locator import (
    CELL_SIZE,
    COLUMN_COUNT,
    REFERENCE_RADIUS,
    ROW_COUNT,
    decode_cells,
    preprocess_locator_input,
)
from irisedge_tools.augmentation import framing
from irisedge_tools.augmentation.camera import simulate_camera
from irisedge_tools.sampling.sampler import EyeSampler
from irisedge_tools.training.networks.layers import SpaceToDepth, create_conv_block
from irisedge_tools.training.task import Task

# In cells from the thumbnail's center, row by row; the third value is the logarithm of the radius.
_CELL_CENTERS = torch.tensor(
    [
        (column - (COLUMN_COUNT - 1) / 2, row - (ROW_COUNT - 1) / 2, 0)
        for row in range(ROW_COUNT)
        for column in range(COLUMN_COUNT)
    ]
)


class Locator(Task):
    input_size = thumbnail.SIZE
    output_limit = 1.5
    sampler_radius = 34
    batch_size = 128
    example_count = 300_000
    step_count = 18_000
    accuracy_description = "irises found within a quarter of their radius"

    def __init__(self, variant: str = "shared") -> None:
        super().__init__(variant)
        self.layers = nn.Sequential(
            SpaceToDepth(2),
            create_conv_block(4, 16, 2, padding=0),
            create_conv_block(16, 24, stride=2),
            create_conv_block(24, 32, stride=2),
            create_conv_block(32, 32),
            create_conv_block(32, 32),
            nn.Conv2d(32, 4, 1),
        )

    def forward(self, thumbnails: Tensor) -> Tensor:
        cells: Tensor = self.layers(thumbnails).permute(0, 2, 3, 1)
        return cells

    def sample_example(self, sampler: EyeSampler, rng: Generator) -> tuple[Int8Array, FloatArray]:
        # The gate passes on a landscape window of most portrait frames, so other shapes are rare.
        max_size = thumbnail.OVERSAMPLED_SIZE
        size = max_size if rng.random() < 0.6 else framing.sample_frame_size(max_size, rng)
        frame, iris = framing.frame_eye(
            sampler.draw_eye_to_fill(size), size, framing.WHOLE if rng.random() < 0.93 else (0.2, 1), rng
        )
        image, (x, y, step) = preprocess_locator_input(simulate_camera(frame, iris, rng), self.variant)
        return image, np.array(iris.scale_and_translate(-x / step, -y / step, 1 / step))

    def compute_loss(self, inputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        cells = self(inputs).float().flatten(1, 2)
        x, y, r = targets.T
        encoded = torch.stack([x / CELL_SIZE, y / CELL_SIZE, (r / REFERENCE_RADIUS).log()], 1)
        expected = encoded[:, None] - _CELL_CENTERS
        proximity = (-expected[..., :2].square().sum(2) / 0.2).softmax(1)
        logits = LOGIT_SCALE * cells[..., 0]
        # A softmax ignores a shift of all logits, so without the second term they drift out of the int8 output's range.
        classification_loss = -(proximity * logits.log_softmax(1)).sum(1) + 1e-3 * logits.logsumexp(1).square()
        regression_loss = 8 * (proximity * (cells[..., 1:] - expected).abs().sum(2)).sum(1)
        return (classification_loss + regression_loss).mean(), regression_loss.clamp(1, 3)

    def is_correct(self, output: FloatArray, target: FloatArray) -> bool:
        return bool(abs(np.array(decode_cells(output)) - target).max() < 0.25 * target[2])
