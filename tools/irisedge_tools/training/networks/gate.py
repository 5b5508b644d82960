"""The gate's networks (Ye et al., 2007): one each on H, P and V, and a fourth that fuses their outputs."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from irisedge.core.arrays import FloatArray, Int8Array
from irisedge.vision import thumbnail
from irisedge_tools.sampling.gate_frames import GATE_KIND_WEIGHTS, GOOD_KINDS, sample_gate_frame
from irisedge_tools.sampling.sampler import EyeSampler
from irisedge_tools.training.networks.layers import Flatten, SpaceToDepth, create_conv_block, create_dense_stack
from irisedge_tools.training.task import Task, mirror_batch_randomly

_HARD_RADIUS = 12  # in the oversampled thumbnail, so 96 pixels in a VGA frame


class Gate(Task):
    """The variant `global` is the paper's literal form: one threshold, and dense sigmoid networks throughout."""

    input_size = thumbnail.SIZE
    threshold = 0.5
    sampler_radius = 34
    batch_size = 256
    example_count = 800_000
    step_count = 16_000
    accuracy_description = "frames classified correctly"

    def __init__(self, variant: str = "local") -> None:
        super().__init__(variant)
        activation = nn.Sigmoid if variant == "global" else nn.ReLU
        self.on_rows = create_dense_stack(activation, 2 * thumbnail.HEIGHT, 24, 8, 1)
        self.on_columns = create_dense_stack(activation, 2 * thumbnail.WIDTH, 24, 8, 1)
        self.fusion = create_dense_stack(nn.Tanh if variant == "local" else nn.Sigmoid, 3, 2, 1)
        if variant == "global":
            self.on_picture = nn.Sequential(
                nn.Flatten(), create_dense_stack(activation, thumbnail.WIDTH * thumbnail.HEIGHT, 64, 16, 1)
            )
        else:
            self.on_picture = nn.Sequential(
                SpaceToDepth(2),
                create_conv_block(4, 16, 2, padding=0),
                create_conv_block(16, 32, stride=2),
                create_conv_block(32, 48, stride=2),
                create_conv_block(48, 48),
                create_conv_block(48, 64, stride=2),
                Flatten(),
                create_dense_stack(activation, 64 * 2 * 3, 48, 1),
            )

    def compute_branch_logits(self, binary: Tensor) -> Tensor:
        """Network I: the logits from H, P and V."""
        image = binary * (1 / 64)
        squares = image * image

        def compute_projection(axis: int) -> Tensor:
            mean = image.mean(axis)
            return torch.cat([mean, squares.mean(axis) - mean * mean], 1)

        on_picture = self.on_picture(image - 1 if self.variant == "global" else binary)
        return torch.cat([self.on_rows(compute_projection(2)), on_picture, self.on_columns(compute_projection(1))], 1)

    def fuse_logits(self, branch_logits: Tensor) -> Tensor:
        """Network II."""
        fused: Tensor = self.fusion(branch_logits * 0.25)
        return fused

    def forward(self, binary: Tensor) -> Tensor:
        return self.fuse_logits(self.compute_branch_logits(binary)).sigmoid()

    def sample_example(self, sampler: EyeSampler, rng: Generator) -> tuple[Int8Array, FloatArray]:
        kind, frame = sample_gate_frame(sampler, GATE_KIND_WEIGHTS, thumbnail.OVERSAMPLED_SIZE, rng, _HARD_RADIUS)
        return thumbnail.create_thumbnail(frame, self.variant).binary, np.array([kind in GOOD_KINDS])

    def compute_loss(self, inputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        inputs, targets = mirror_batch_randomly(inputs, targets, targets)
        # As in the paper, each of the three learns alone, and the fusing network cannot change them.
        branch_logits = self.compute_branch_logits(inputs).float()
        fused = cross_entropy(self.fuse_logits(branch_logits.detach()).float(), targets, reduction="none")[:, 0]
        return 3 * cross_entropy(branch_logits, targets.expand(-1, 3)) + fused.mean(), fused.clamp(0.03, 0.5)

    def is_correct(self, output: FloatArray, target: FloatArray) -> bool:
        return bool((output[0] >= self.threshold) == target[0])
