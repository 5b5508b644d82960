"""The refiner: both circles from a crop around a rough estimate, and whether there is an open eye in it at all."""

import math

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from irisedge.core.arrays import FloatArray, GrayImage, Int8Array
from irisedge.core.geometry import Circle
from irisedge.vision import circles, preprocessing
from irisedge_tools.augmentation import faults, framing
from irisedge_tools.augmentation.camera import simulate_camera
from irisedge_tools.augmentation.eye import add_deep_shadow, skew_limbus
from irisedge_tools.augmentation.synthetic import draw_decoy
from irisedge_tools.datasets.labeled_eye import LabeledEye
from irisedge_tools.sampling.crops import Crop
from irisedge_tools.sampling.sampler import EyeSampler
from irisedge_tools.training.networks.layers import Flatten, SpaceToDepth, create_conv_block
from irisedge_tools.training.task import Task, mirror_batch_randomly

# The outputs: the pupil's x, y and dilation offset, the iris's x, y and log radius, and the presence logit.
_CIRCLES = slice(6)
_PRESENCE = 6
_MIRROR_SIGNS = (-1, 1, 1, -1, 1, 1, 1)
_TOLERANCES = (0.05, 0.05, 0.05, 0.1, 0.1, 0.1)


class Refiner(Task):
    input_size = circles.CROP_SIZE
    threshold = 0.2
    output_limit = 0.48  # or a very sure presence would set the step for the circles too
    sampler_radius = 48
    batch_size = 64
    example_count = 350_000
    step_count = 40_000
    accuracy_description = "circles within tolerance"

    def __init__(self, variant: str = "standard") -> None:
        super().__init__(variant)
        self.layers = nn.Sequential(
            SpaceToDepth(4),
            create_conv_block(16, 24, 2, padding=0),
            create_conv_block(24, 48, stride=2, padding=0),
            create_conv_block(48, 48, padding=0),
            create_conv_block(48, 48, padding=0),
            create_conv_block(48, 64, padding=0),
            Flatten(),
            nn.Linear(64 * 3 * 3, 64),
            nn.ReLU(),
        )
        self.head = nn.Linear(64, 7)

    def forward(self, crops: Tensor) -> Tensor:
        features = self.layers(crops)
        with torch.autocast("cpu", enabled=False):
            outputs: Tensor = self.head(features.float()) * 0.125
        return outputs

    def sample_example(self, sampler: EyeSampler, rng: Generator) -> tuple[Int8Array, FloatArray]:
        if rng.random() < 0.12:
            return preprocessing.standardize_patch(self._sample_negative(sampler, rng)), np.zeros(7)
        eye = sampler.draw_eye()
        if eye.is_rendered and rng.random() < 0.5:  # no other network resolves the limbus so finely
            eye = skew_limbus(eye, rng)
        if eye.is_rendered and rng.random() < 0.12:
            eye = add_deep_shadow(eye, rng)
        crop = self._sample_crop(eye, rng)
        pupil = crop.transform_circle(eye.geometry.pupil)
        iris = crop.transform_circle(eye.geometry.iris)
        target = [pupil.x, pupil.y, pupil.r - circles.TYPICAL_DILATION, iris.x, iris.y, math.log(iris.r), 1]
        return preprocessing.standardize_patch(crop.image), np.array(target)

    def _sample_crop(self, eye: LabeledEye, rng: Generator) -> Crop:
        return Crop(eye, self.input_size, circles.CROP_RADIUS, 0.05 if rng.random() < 0.75 else 0.15, rng)

    def _sample_negative(self, sampler: EyeSampler, rng: Generator) -> GrayImage:
        draw = rng.random()
        if draw < 0.22:
            image = framing.frame_image(sampler.draw_bad_frame(), self.input_size, 4, rng)
            return simulate_camera(
                image, Circle(self.input_size[0] / 2, self.input_size[1] / 2, circles.CROP_RADIUS), rng
            )
        if draw < 0.4:
            skin, iris = framing.frame_eye(sampler.draw_eye(), self.input_size, framing.ABSENT, rng)
            return simulate_camera(draw_decoy(skin, circles.CROP_RADIUS, rng) if draw < 0.33 else skin, iris, rng)
        if draw < 0.65:
            return self._sample_crop((sampler.closed if draw < 0.57 else sampler.averted).draw(), rng).image
        crop = self._sample_crop(sampler.draw_eye(), rng)
        fault = (faults.tear_frame, faults.tear_frame, faults.truncate_frame, faults.smear_frame, faults.blank_frame)[
            rng.integers(5)
        ]
        return fault(crop.image, crop.iris_in_pixels, rng)

    def compute_loss(self, inputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        inputs, targets = mirror_batch_randomly(inputs, targets, targets * torch.tensor(_MIRROR_SIGNS))
        outputs = self(inputs)
        present = targets[:, _PRESENCE]
        errors = smooth_l1_loss(outputs[:, _CIRCLES], targets[:, _CIRCLES], reduction="none", beta=0.01)
        presence = binary_cross_entropy_with_logits(
            circles.LOGIT_SCALE * outputs[:, _PRESENCE], present, reduction="none"
        )
        losses = (errors / torch.tensor(_TOLERANCES)).sum(1) * present + 2 * presence
        return losses.mean(), losses.clamp(0.2, 4)

    def is_correct(self, output: FloatArray, target: FloatArray) -> bool:
        if circles.compute_probability(output[_PRESENCE]) < self.threshold:
            return not target[_PRESENCE]
        return bool(target[_PRESENCE] and (abs(output - target)[_CIRCLES] <= _TOLERANCES).all())
