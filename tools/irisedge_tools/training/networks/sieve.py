"""The sieve: a tenth of the gate's size, it only has to tell a frame with no eye at all from one that may be good."""

import numpy as np
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from irisedge.core.arrays import FloatArray, Int8Array
from irisedge.vision import gate, thumbnail
from irisedge_tools.sampling.gate_frames import GOOD_KINDS, SIEVE_KIND_WEIGHTS, sample_gate_frame
from irisedge_tools.sampling.sampler import EyeSampler
from irisedge_tools.training.networks.layers import Flatten, SpaceToDepth, create_conv_block, create_dense_stack
from irisedge_tools.training.task import Task, mirror_batch_randomly

# A good frame that is stopped here is lost, whereas a bad one that passes costs only the gate's time.
_GOOD_FRAME_WEIGHT = 20.0


class Sieve(Task):
    input_size = thumbnail.SIZE
    threshold = 0.5
    sampler_radius = 50
    batch_size = 256
    example_count = 250_000
    step_count = 12_000
    accuracy_description = "frames classified correctly"

    def __init__(self, variant: str = "gray") -> None:
        super().__init__(variant)
        self.layers = nn.Sequential(
            SpaceToDepth(2),
            create_conv_block(4, 16, stride=2, padding=0),
            create_conv_block(16, 32, stride=2, padding=0),
            create_conv_block(32, 32, padding=0),
            Flatten(),
            create_dense_stack(nn.ReLU, 32 * 2, 16, 1),
        )

    def forward(self, thumbnails: Tensor) -> Tensor:
        logits: Tensor = self.layers(thumbnails)
        return logits.sigmoid()

    def sample_example(self, sampler: EyeSampler, rng: Generator) -> tuple[Int8Array, FloatArray]:
        kind, frame = sample_gate_frame(sampler, SIEVE_KIND_WEIGHTS, thumbnail.OVERSAMPLED_SIZE, rng)
        return gate.preprocess_sieve_input(frame, self.variant), np.array([kind in GOOD_KINDS])

    def compute_loss(self, inputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        inputs, targets = mirror_batch_randomly(inputs, targets, targets)
        logits = self.layers(inputs).float()
        weights = 1 + (_GOOD_FRAME_WEIGHT - 1) * targets
        losses = cross_entropy(logits, targets, weights, reduction="none")[:, 0]
        return losses.mean(), losses.clamp(0.3, 1)

    def is_correct(self, output: FloatArray, target: FloatArray) -> bool:
        return bool((output[0] >= self.threshold) == target[0])
