"""Rendered test frames."""

from functools import cache

import cv2
import numpy as np

from irisedge.core.geometry import Circle
from irisedge.synthetic.appearance import EyeAppearance
from irisedge.synthetic.eye import create_eye_geometry, render_eye
from irisedge.synthetic.face import render_face

IRIS = Circle(320, 240, 110)


@cache
def render_labeled_eye(
    iris=IRIS,
    size=(640, 480),
    blur=0.8,
    seed=2,
    side="left",
    appearance=(),
    foreshortening=1.0,
    **geometry_options,
):
    """Return a frame and its true geometry. The frame is cached: do not modify it.

    `seed` is the subject and `side` the eye: frames that share both show the same iris, as do that subject's faces.
    `appearance` holds (field, value) pairs of `EyeAppearance`; `geometry_options` go to `create_eye_geometry`.
    """
    geometry = create_eye_geometry(iris, **geometry_options)
    image = render_eye(geometry, size, EyeAppearance(seed=seed, side=side, **dict(appearance)), foreshortening)
    image = image * np.linspace(0.7, 1.15, size[0])
    noise = np.random.default_rng(seed).normal(0, 1.5, image.shape)
    return (cv2.GaussianBlur(image, (0, 0), blur) + noise).clip(0, 255).astype(np.uint8), geometry


def render_eye_frame(**options):
    """Return the frame of `render_labeled_eye(**options)`."""
    return render_labeled_eye(**options)[0]


@cache
def render_face_frame(*subjects, size=(2304, 1296)):
    """Return a wide frame, and the first subject's geometries by side.

    A subject is (midpoint, seed, closures of the right and the left eye), as in `render_face`.
    """
    image = render_empty_frame(size) // 3
    geometries = {}
    for midpoint, seed, closures in reversed(subjects):
        image, geometries = render_face(image, midpoint, EyeAppearance(seed=seed), closures)
    illumination = 1 + 0.2 * np.sin(np.arange(size[0]) / 170, dtype=np.float32)
    return cv2.convertScaleAbs(cv2.GaussianBlur(image, (0, 0), 0.8) * illumination), geometries


def add_glare(gray):
    """Return a copy of `gray` with two saturated reflections on `IRIS`."""
    image = gray.copy()
    for center in ((248, 255), (392, 255)):
        cv2.circle(image, center, 30, 255, -1)
    return image


def render_cut_off_frame():
    """Return an iris cut by the frame's edge, which the sieve accepts and the gate rejects."""
    return render_eye_frame(iris=Circle(68, 240, 110))


def render_empty_frame(size=(640, 480)):
    """Return a smooth frame without an eye."""
    return cv2.resize(np.random.default_rng(0).integers(90, 150, (4, 5), np.uint8), size)


def write_frames(directory, frames):
    """Write `frames` as frame<index>.png, and return `directory`."""
    directory.mkdir(parents=True, exist_ok=True)
    for index, gray in enumerate(frames):
        cv2.imwrite(str(directory / f"frame{index}.png"), gray)
    return directory


def write_video(path, frames):
    """Write `frames` as Motion JPEG at 30 frames per second, and return `path`."""
    height, width = frames[0].shape
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 30, (width, height), isColor=False)
    for gray in frames:
        writer.write(gray)
    writer.release()
    return path
