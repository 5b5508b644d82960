"""The orientation network: is this a left eye, and is it upside down?"""

import cv2
import numpy as np
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from irisedge.core.arrays import FloatArray, GrayImage, Int8Array
from irisedge.core.geometry import EyeGeometry
from irisedge.vision import orientation
from irisedge.vision.circles import LOGIT_SCALE
from irisedge.vision.preprocessing import standardize_patch
from irisedge_tools.datasets.labeled_eye import LabeledEye
from irisedge_tools.sampling.crops import Crop
from irisedge_tools.sampling.sampler import EyeSampler
from irisedge_tools.training.networks.layers import Flatten, SpaceToDepth, create_conv_block, create_dense_stack
from irisedge_tools.training.task import Task

UPSIDE_DOWN_FRACTION = 0.25
SYMMETRIC_FRACTION = 0.05
_UNLABELED = -1
_UNDECIDABLE = 0.5


class Orientation(Task):
    input_size = orientation.CROP_SIZE
    threshold = 0.97
    output_limit = 0.6
    sampler_radius = 45  # the device samples the crop from the full frame, so its pixels alias
    batch_size = 128
    example_count = 150_000
    step_count = 9_000
    accuracy_description = "eyes with the side and the orientation right"

    def __init__(self, variant: str = "standard") -> None:
        super().__init__(variant)
        self.layers = nn.Sequential(
            SpaceToDepth(4),
            create_conv_block(16, 24, 2, padding=0),
            create_conv_block(24, 24, stride=2),
            create_conv_block(24, 24),
            create_conv_block(24, 32, stride=2),
            Flatten(),
            create_dense_stack(nn.ReLU, 32 * 3 * 4, 24, 2),
        )

    def forward(self, crops: Tensor) -> Tensor:
        scaled_logits: Tensor = self.layers(crops) * (1 / LOGIT_SCALE)
        return scaled_logits

    def sample_example(self, sampler: EyeSampler, rng: Generator) -> tuple[Int8Array, FloatArray]:
        """The target is whether the eye is a left one, if that is known, and whether it is upside down."""
        eye = sampler.draw_eye()
        while eye.side == "unknown" and rng.random() < 0.7:
            eye = sampler.draw_eye()
        is_symmetric = rng.random() < SYMMETRIC_FRACTION
        if is_symmetric:
            eye = _mirror_half(eye, rng)
        crop = Crop(eye, self.input_size, orientation.CROP_RADIUS, 0.05, rng)
        image = _add_side_light(crop.image, rng)
        if rng.random() < UPSIDE_DOWN_FRACTION:
            return standardize_patch(cv2.flip(image, 0)), np.array([_UNLABELED, 1])
        if is_symmetric:
            return standardize_patch(image), np.array([_UNDECIDABLE, 0])
        is_left = (eye.side == "left") != crop.is_mirrored
        return standardize_patch(image), np.array([_UNLABELED if eye.side == "unknown" else is_left, 0])

    def compute_loss(self, inputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        logits = LOGIT_SCALE * self(inputs).float()
        losses = binary_cross_entropy_with_logits(logits, targets.clamp(min=0), reduction="none")
        losses = losses.where(targets != _UNLABELED, 0)
        return losses.mean(), losses.sum(1).clamp(0.1, 0.5)

    def is_correct(self, output: FloatArray, target: FloatArray) -> bool:
        return bool((((output > 0) == target) | np.isin(target, (_UNLABELED, _UNDECIDABLE))).all())


def _mirror_half(eye: LabeledEye, rng: Generator) -> LabeledEye:
    """Return `eye` with one half mirrored onto the other: it has no side, so the network must learn to abstain."""
    iris = eye.geometry.iris
    column = max(round(iris.x), 1)
    half = eye.image[:, :column] if rng.random() < 0.5 else np.fliplr(eye.image[:, column - 1 :])
    iris = iris._replace(x=half.shape[1] - 0.5)
    return LabeledEye(np.hstack([half, np.fliplr(half)]), EyeGeometry(iris, iris, None, None))


def _add_side_light(image: GrayImage, rng: Generator) -> GrayImage:
    """Return `image` under strongly uneven light, since a camera's own illuminator must not reveal the side."""
    height, width = image.shape
    log_gains = rng.normal(0, 0.5 * rng.random(), (2, 3)).astype(np.float32)
    gains = cv2.resize(np.exp(log_gains - log_gains.mean()), (width, height))
    return cv2.multiply(image, gains, dtype=cv2.CV_8U)
