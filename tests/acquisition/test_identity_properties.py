"""Invariants of a capture, on seeded random sequences of two people, their poses and absences."""

import random
from functools import cache

import cv2
import pytest
from support.captures import require_usable_area, run_capture
from support.images import render_empty_frame, render_eye_frame, render_face_frame

from irisedge.core.geometry import Circle

SEEDS = (1, 5)  # of two people whose eyes reveal their sides, and whose irises differ even when blurred
FRAME_RATE = 5  # three frames without an eye end a track
SEQUENCE_COUNT = 40
REQUESTS = [
    {"eyes": "auto"},
    {"eyes": "one"},
    {"eyes": "left"},
    {"eyes": "both"},
    {"eyes": "both"},
    {"eyes": "both", "stop_early": False},
    {"missing_eye": "right"},
]


@cache
def render_face_scene(seed, closures, blur):
    gray, _ = render_face_frame((Circle(900, 450, 100), seed, closures), size=(1800, 1000))
    return cv2.GaussianBlur(gray, (0, 0), blur) if blur else gray


def generate_sequence(rng, sample_scene, empty):
    """Return (label, image) for each frame of four scenes, with gaps of random length between them."""
    frames = []
    for _ in range(4):
        frames += [sample_scene()] * 2 + [(None, empty)] * rng.choice([0, 0, 1, 4])
    return frames


@pytest.mark.parametrize("view", ["face", "auto"])
def test_capture_of_random_faces_saves_only_first_person_under_true_sides(pipeline, view):
    rng = random.Random(view)
    pipeline = require_usable_area(pipeline, 75)
    empty = render_empty_frame((1800, 1000))

    def sample_scene():
        seed = rng.choice(SEEDS)
        closures, blur = rng.choice([((0, 0), 0), ((0, 0), 4), ((0, 0.25), 0), ((0, 0.98), 0), ((0.98, 0), 0)])
        return (seed, closures), render_face_scene(seed, closures, blur)

    for _ in range(SEQUENCE_COUNT):
        labels, images = zip(*generate_sequence(rng, sample_scene, empty), strict=True)
        capture = run_capture(pipeline, images, frame_rate=FRAME_RATE, view=view, **rng.choice(REQUESTS))
        assert capture.samples
        for sample in capture.samples:
            seed, (right_closure, left_closure) = labels[sample.frame]
            assert seed == labels[0][0]
            assert {"right": right_closure, "left": left_closure, "unknown": 0}[sample.eye.side] < 0.9


@pytest.mark.parametrize("view", ["eye", "auto"])
def test_capture_of_random_eyes_saves_true_sides_and_never_replaces_first_iris(pipeline, view):
    rng = random.Random(view)

    def sample_scene():
        seed = rng.choice(SEEDS)
        side = rng.choice(["left", "right"])
        return (seed, side), render_eye_frame(seed=seed, side=side, blur=rng.choice([0.8, 1.5, 4]))

    for _ in range(SEQUENCE_COUNT):
        labels, images = zip(*generate_sequence(rng, sample_scene, render_empty_frame()), strict=True)
        capture = run_capture(pipeline, images, frame_rate=FRAME_RATE, view=view, **rng.choice(REQUESTS))
        assert capture.samples
        for sample in capture.samples:
            seed, side = labels[sample.frame]
            assert sample.eye.side in (side, "unknown")
            assert seed == labels[0][0] or side != labels[0][1]  # an eye of the other side may be anybody's
