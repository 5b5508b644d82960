"""EyelidNet's window classifier (Song et al., 2019): is this 48x48 window centered on the upper lid, or the lower?"""

import math

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid

from irisedge.core.arrays import FloatArray, Int8Array
from irisedge.vision import eyelidnet, preprocessing
from irisedge.vision.eyelidnet import SCANS, WINDOW_SIZE
from irisedge_tools.sampling.crops import Crop
from irisedge_tools.sampling.sampler import EyeSampler
from irisedge_tools.training.networks.layers import SpaceToDepth, create_conv_block
from irisedge_tools.training.task import Task, mirror_batch_randomly

_STRIDE = 8  # of all layers together, in crop pixels
_MAX_ROLL = 0.45  # radians; not far beyond it, an eyelid is no longer a function of x
_ROW_STEP = _STRIDE / eyelidnet.CROP_RADIUS  # in iris radii


class EyelidNet(Task):
    """The variant names the scan. All scans share one set of weights."""

    threshold = 0.15
    sampler_radius = 50
    batch_size = 32
    example_count = 200_000
    step_count = 30_000
    accuracy_description = "eyes with both lids within a tenth of the radius"

    def __init__(self, variant: str = "compact") -> None:
        super().__init__(variant)
        self.scan = SCANS[variant]
        self.input_size = self.scan.crop_size
        # No layer pads, and together they see exactly one window: so one run over a crop scores each window in it.
        self.classifier = nn.Sequential(
            SpaceToDepth(4),
            create_conv_block(16, 24, 2, (1, 2), padding=0),
            create_conv_block(24, 24, (2, 1), padding=0),
            create_conv_block(24, 24, 2, (2, 1), padding=0),
            create_conv_block(24, 24, (2, 3), padding=0),
            create_conv_block(24, 24, padding=0),
            create_conv_block(24, 32, (2, 1), padding=0),
            nn.Conv2d(32, 2, 1),
        )

    def score_crops(self, crops: Tensor) -> Tensor:
        """Logits by row, column and lid."""
        logits: Tensor = self.classifier(crops).permute(0, 2, 3, 1)
        return logits

    def score_each_window(self, crops: Tensor) -> Tensor:
        corners = self.scan.corners
        windows = torch.stack(
            [crops[:, top : top + WINDOW_SIZE, left : left + WINDOW_SIZE] for top, left in corners], 1
        )
        return self.score_crops(windows.flatten(0, 1)).reshape(-1, self.scan.row_count, self.scan.column_count, 2)

    def compute_logits(self, crops: Tensor) -> Tensor:
        is_native_scan = self.scan.row_step == self.scan.column_step == _STRIDE
        return self.score_crops(crops) if is_native_scan else self.score_each_window(crops)

    def forward(self, crops: Tensor) -> Tensor:
        return self.compute_logits(crops).sigmoid()

    def sample_example(self, sampler: EyeSampler, rng: Generator) -> tuple[Int8Array, FloatArray]:
        eye = sampler.closed.draw() if rng.random() < 0.02 else sampler.draw_eye()
        while not eye.geometry.has_eyelids:
            eye = sampler.draw_eye()
        crop = Crop(eye, self.input_size, eyelidnet.CROP_RADIUS, 0.035, rng, _MAX_ROLL)
        heights = [crop.compute_lid_heights(lid, self.scan.x) for lid in eye.geometry.eyelids if lid]
        return preprocessing.standardize_patch(crop.image), np.stack(heights, axis=1)

    def compute_loss(self, inputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        inputs, targets = mirror_batch_randomly(inputs, targets, targets.flip(1))
        logits = self.compute_logits(inputs).float()
        y = targets.new_tensor(self.scan.y)[:, None, None]
        offsets = y - targets[:, None]
        classification_loss = binary_cross_entropy_with_logits(logits, compute_window_targets(offsets))
        # The second term asks for what the device takes from the scores: a key point on the lid.
        errors = (logsigmoid(logits).softmax(1) * offsets).sum(1).abs()
        mean_errors = (errors * (targets.abs() < y.max() - _ROW_STEP / 4)).mean((1, 2))
        return 10 * classification_loss + 5 * mean_errors.mean(), mean_errors.clamp(max=0.1)

    def is_correct(self, output: FloatArray, target: FloatArray) -> bool:
        key_points = eyelidnet.EyelidNet(self.predict, self.scan, threshold=-math.inf).compute_key_points(output)
        heights = np.array(key_points)[..., 1]
        over_iris = target**2 + self.scan.x[:, None] ** 2 < 1
        return bool(((abs(heights.T - target) * over_iris).sum(0) <= 0.1 * over_iris.sum(0)).all())


def compute_window_targets(offsets: Tensor) -> Tensor:
    """Return the scores for windows at `offsets` from the eyelid, in iris radii: a quadratic B-spline with a peak of 1.

    Unlike a Gaussian's, its weighted mean over three rows is the eyelid's exact height, wherever that is between rows.
    """
    distances = offsets.abs() / _ROW_STEP
    return torch.where(distances < 0.5, 0.75 - distances**2, 0.5 * (1.5 - distances).clamp(min=0) ** 2) / 0.75
