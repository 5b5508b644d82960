"""A rendered subject, who approaches the camera, drifts, blinks, comes into focus and leaves."""

import itertools
import math
import time
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from irisedge.core.arrays import FloatArray, GrayImage, Size
from irisedge.core.frame import Frame
from irisedge.core.geometry import Circle, EyeGeometry, create_pixel_grid
from irisedge.synthetic.appearance import EyeAppearance
from irisedge.synthetic.eye import create_eye_geometry, render_eye
from irisedge.synthetic.face import render_face

EYE_SIZE = (640, 480)
FACE_SIZE = (2304, 1296)
FRAME_RATE = 20
LENGTH = 120  # frames in one cycle of the animation

_SEED = 1

# Key frames, as (frame indices, values).
_OFFSET_KEYS = ((0, 22, 92, 108), (0.7, 0.02, 0.02, -0.9))  # from the frame's center, in frame widths
_RADIUS_KEYS = ((0, 12, 34), (60, 66, 112))
_DEFOCUS_KEYS = ((0, 20, 31, 40), (7, 5.5, 5, 0.7))  # sigma in pixels
_CLOSURE_KEYS = ((0, 27, 30, 31, 35, 74, 77, 78, 82), (0, 0, 0.98, 0.98, 0, 0, 0.98, 0.98, 0))


class _Pose(NamedTuple):
    position: Circle  # of the iris, or of the midpoint between both irises
    defocus: float
    closure: float


def render_demo_frame(frame_index: int) -> tuple[GrayImage, EyeGeometry]:
    """Return a frame of the one-eye demo and its true geometry. Cycles alternate between the right and the left eye."""
    pose = _compute_pose(frame_index, EYE_SIZE)
    geometry = create_eye_geometry(pose.position, closure=pose.closure)
    appearance = EyeAppearance(seed=_SEED, side="left" if frame_index // LENGTH % 2 else "right")
    return _simulate_camera(render_eye(geometry, EYE_SIZE, appearance), pose.defocus), geometry


def render_demo_face(frame_index: int, size: Size = FACE_SIZE) -> tuple[GrayImage, dict[str, EyeGeometry]]:
    """Return a frame of the face demo, and the true geometry of each eye by side."""
    pose = _compute_pose(frame_index, size)
    width, height = size
    midpoint = pose.position._replace(r=pose.position.r * width / FACE_SIZE[0])
    background = np.full((height, width), 35, np.uint8)
    image, geometries = render_face(background, midpoint, EyeAppearance(seed=_SEED), (pose.closure, pose.closure))
    return _simulate_camera(image, pose.defocus), geometries


def generate_demo_frames(view: str) -> Iterator[Frame]:
    """Yield the frames of `view` forever, at no more than `FRAME_RATE`.

    Timestamps advance by one frame period, as a video's do, so a slow computer captures the same frames as a fast one.
    """
    render_frame = render_demo_face if view == "face" else render_demo_frame
    start_ns = time.monotonic_ns()
    for frame_index in itertools.count():
        deadline = time.monotonic() + 1 / FRAME_RATE
        gray, _ = render_frame(frame_index)
        timestamp_ns = start_ns + frame_index * 10**9 // FRAME_RATE
        yield Frame(gray, timestamp_ns=timestamp_ns, source="demo", number=frame_index)
        time.sleep(max(deadline - time.monotonic(), 0))


def _compute_pose(frame_index: int, size: Size) -> _Pose:
    phase = frame_index % LENGTH
    width, height = size

    def interpolate_keys(keys: tuple[tuple[int, ...], tuple[float, ...]]) -> float:
        return float(np.interp(phase, *keys))

    x = (0.5 + interpolate_keys(_OFFSET_KEYS)) * width + 14 * math.sin(phase / 7)
    y = height / 2 + 11 * math.cos(phase / 9)
    position = Circle(x, y, interpolate_keys(_RADIUS_KEYS))
    return _Pose(position, interpolate_keys(_DEFOCUS_KEYS), interpolate_keys(_CLOSURE_KEYS))


def _simulate_camera(image: GrayImage, defocus: float) -> GrayImage:
    illumination, noise = _create_camera_model(image.shape)
    radiance = cv2.multiply(cv2.GaussianBlur(image, (0, 0), defocus), illumination, dtype=cv2.CV_32F)
    return cv2.add(radiance, noise, dtype=cv2.CV_8U)


@cache
def _create_camera_model(shape: tuple[int, ...]) -> tuple[FloatArray, FloatArray]:
    """Return the illumination, which is brightest near the center, and the sensor's noise."""
    height, width = shape
    x, y = create_pixel_grid(shape)
    illumination = 1.15 - 1.35 * ((x - 0.52 * width) ** 2 + (y - 0.54 * height) ** 2) / width**2
    return illumination, 1.5 * np.random.default_rng(0).standard_normal(shape, np.float32)
