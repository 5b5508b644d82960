"""Good and bad frames for the gate. Both pass through the same framing and camera, so neither reveals the label."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from irisedge.core.arrays import GrayImage, Size
from irisedge.core.geometry import Circle
from irisedge.vision.thumbnail import compute_fitted_size
from irisedge_tools.augmentation import framing
from irisedge_tools.augmentation.camera import simulate_camera
from irisedge_tools.augmentation.faults import FAULTS
from irisedge_tools.augmentation.synthetic import draw_decoy
from irisedge_tools.datasets.labeled_eye import LabeledEye
from irisedge_tools.sampling.sampler import EyeSampler

GOOD_KINDS = ("whole", "unlabeled good")
# The relative frequency of each kind of frame.
GATE_KIND_WEIGHTS = {
    "whole": 0.45,
    "unlabeled good": 0.02,
    "unlabeled bad": 0.13,
    "cut": 0.135,
    "absent": 0.05,
    "decoy": 0.02,
    "closed": 0.07,
    "half closed": 0.08,
    "averted": 0.025,
    "blank": 0.02,
    "rolled": 0.015,
    "truncated": 0.025,
    "torn": 0.06,
    "smeared": 0.035,
}
SIEVE_KIND_WEIGHTS = {
    "whole": 0.52,
    "unlabeled good": 0.03,
    "unlabeled bad": 0.34,
    "absent": 0.08,
    "decoy": 0.015,
    "blank": 0.015,
}
# In a frame of twice the gate's input size. A smaller eye with half-closed lids cannot be told from a narrow open one.
_MIN_HALF_CLOSED_RADIUS = 8
_MAX_CLOSED_OPENING = 0.4  # iris radii
_MARGIN_RANGES = {"cut": framing.CUT, "absent": framing.ABSENT, "decoy": framing.ABSENT}


def sample_gate_frame(
    sampler: EyeSampler, kind_weights: dict[str, float], max_size: Size, rng: Generator, hard_radius: float = math.inf
) -> tuple[str, GrayImage]:
    """Return a kind drawn by `kind_weights`, and a frame of that kind within `max_size`.

    An iris that is larger than `hard_radius` is easier to classify, and is undersampled in proportion to its area.
    """
    weights = np.array(list(kind_weights.values()))
    kind = list(kind_weights)[rng.choice(len(weights), p=weights / weights.sum())]
    size = framing.sample_frame_size(max_size, rng)
    if kind == "unlabeled good" and sampler.good:
        image = sampler.good.draw()
        frame = framing.frame_image(image, compute_fitted_size(image.shape, max_size), 1.1, rng)
        return kind, _simulate_camera_without_label(frame, rng)
    if kind == "unlabeled bad":
        frame = _augment_bad_frame(framing.frame_image(sampler.draw_bad_frame(), size, 2.5, rng), rng)
        return kind, _simulate_camera_without_label(frame, rng)
    if kind == "unlabeled good":
        return sample_gate_frame(sampler, kind_weights, max_size, rng, hard_radius)
    eye, frame, iris = _sample_framed_eye(sampler, kind, size, hard_radius, rng)
    if kind in ("closed", "half closed") and iris.r < _MIN_HALF_CLOSED_RADIUS and eye.opening > _MAX_CLOSED_OPENING:
        return sample_gate_frame(sampler, kind_weights, max_size, rng, hard_radius)
    if kind == "decoy":
        frame = draw_decoy(frame, iris.r, rng)
    frame = simulate_camera(frame, iris, rng)
    return kind, FAULTS[kind](frame, iris, rng) if kind in FAULTS else frame


def _sample_framed_eye(
    sampler: EyeSampler, kind: str, size: Size, hard_radius: float, rng: Generator
) -> tuple[LabeledEye, GrayImage, Circle]:
    """Return an eye of `kind`, a frame of it, and its iris in that frame, by rejection sampling on the radius."""
    while True:
        eye = _draw_eye(sampler, kind, size)
        frame, iris = framing.frame_eye(eye, size, _MARGIN_RANGES.get(kind, framing.WHOLE), rng)
        if iris.r <= hard_radius or rng.random() < (hard_radius / iris.r) ** 2:
            return eye, frame, iris


def _simulate_camera_without_label(frame: GrayImage, rng: Generator) -> GrayImage:
    height, width = frame.shape
    return simulate_camera(frame, Circle(width / 2, height / 2, 0.35 * min(width, height)), rng)


def _augment_bad_frame(frame: GrayImage, rng: Generator) -> GrayImage:
    """Bad frames are few, and stay bad when upside down, inverted, or with a glint on them."""
    if rng.random() < 0.25:
        frame = cv2.flip(frame, 0)
    if rng.random() < 0.15:
        frame = 255 - frame
    if rng.random() < 0.2:
        height, width = frame.shape
        center = rng.normal(0.5, 0.15, 2) * (width, height)
        cv2.circle(frame, center.astype(int).tolist(), int(rng.integers(3)), (255,), -1, cv2.LINE_AA)
    return frame


def _draw_eye(sampler: EyeSampler, kind: str, size: Size) -> LabeledEye:
    if kind == "closed":
        return sampler.draw_closed_eye_to_fill(size)
    if kind == "half closed":
        return sampler.half_closed.draw()
    if kind == "averted":
        return sampler.averted.draw()
    eye = sampler.draw_eye_to_fill(size)
    while not eye.is_open:
        eye = sampler.draw_eye_to_fill(size)
    return eye
