"""Degraded copies of an eye image. Each function's `severity` runs from 0, harmless, to 1, rarely matching."""

import math
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from irisedge.core.arrays import FloatArray, GrayImage
from irisedge.core.geometry import EyeGeometry

Degradation = Callable[[GrayImage, EyeGeometry, float, Generator], GrayImage]


def add_sensor_noise(image: FloatArray, sigma: float, rng: Generator) -> GrayImage:
    """Return `image` with white noise of `sigma` gray levels, rounded to uint8."""
    noise = rng.standard_normal(image.shape, np.float32)
    return cv2.addWeighted(image.astype(np.float32), 1, noise, sigma, 0, dtype=cv2.CV_8U)


def defocus(gray: GrayImage, geometry: EyeGeometry, severity: float, rng: Generator) -> GrayImage:
    blurred = cv2.GaussianBlur(gray, (0, 0), 0.3 + 0.06 * severity * geometry.iris.r)
    return add_sensor_noise(blurred, rng.uniform(0, 3), rng)


def add_motion_blur(gray: GrayImage, geometry: EyeGeometry, severity: float, rng: Generator) -> GrayImage:
    half_length = 1 + round(0.15 * severity * geometry.iris.r)
    angle = rng.uniform(0, math.pi)
    dx = round(half_length * math.cos(angle))
    dy = round(half_length * math.sin(angle))
    kernel = np.zeros((2 * half_length + 1, 2 * half_length + 1), np.float32)
    cv2.line(kernel, (half_length - dx, half_length - dy), (half_length + dx, half_length + dy), (1,))
    return add_sensor_noise(cv2.filter2D(gray, -1, kernel / kernel.sum()), rng.uniform(0, 2), rng)


def add_noise(gray: GrayImage, geometry: EyeGeometry, severity: float, rng: Generator) -> GrayImage:
    return add_sensor_noise(gray, 30 * severity**1.5, rng)


def underexpose(gray: GrayImage, geometry: EyeGeometry, severity: float, rng: Generator) -> GrayImage:
    return add_sensor_noise(gray * np.float32(0.06**severity), rng.uniform(0, 1.5), rng)


def denoise(gray: GrayImage, geometry: EyeGeometry, severity: float, rng: Generator) -> GrayImage:
    return cv2.medianBlur(gray, 3 + 2 * round(0.09 * severity * geometry.iris.r))


def compress(gray: GrayImage, geometry: EyeGeometry, severity: float, rng: Generator) -> GrayImage:
    _, encoded = cv2.imencode(".jpg", gray, [cv2.IMWRITE_JPEG_QUALITY, round(50 * 0.06**severity)])
    decoded = cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE)
    assert decoded is not None
    return decoded


def upscale(gray: GrayImage, geometry: EyeGeometry, severity: float, rng: Generator) -> GrayImage:
    height, width = gray.shape
    scale = 0.7 * 0.15**severity
    return cv2.resize(cv2.resize(gray, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), (width, height))


def fade_texture(gray: GrayImage, geometry: EyeGeometry, severity: float, rng: Generator) -> GrayImage:
    mask = geometry.render_mask(gray.shape)
    opacity = mask * np.float32(min(0.5 + 0.6 * severity, 1) / 255)
    faded = gray + opacity * (np.float32(cv2.mean(gray, mask)[0]) - gray)
    return add_sensor_noise(faded, rng.uniform(0, 2), rng)


def add_glare(gray: GrayImage, geometry: EyeGeometry, severity: float, rng: Generator) -> GrayImage:
    x, y, r = geometry.iris
    image = gray.copy()
    for angle in rng.uniform(0, math.pi, 3).tolist():
        center = round(x + 0.8 * r * math.cos(angle)), round(y + 0.8 * r * math.sin(angle))
        cv2.circle(image, center, round(r * (0.1 + 0.4 * severity)), (255,), -1, cv2.LINE_AA)
    return image


def lower_eyelid(gray: GrayImage, geometry: EyeGeometry, severity: float, rng: Generator) -> GrayImage:
    """Slide everything above the upper eyelid's edge down, as far as the pupil's center."""
    if geometry.upper_lid is None:
        return gray
    height, width = gray.shape
    edge = geometry.upper_lid.evaluate(np.arange(width, dtype=np.float32))
    drop = max(round((0.4 + 0.6 * severity) * (geometry.pupil.y - geometry.upper_lid.evaluate(geometry.pupil.x))), 0)
    slid = cv2.copyMakeBorder(gray, drop, 0, 0, 0, cv2.BORDER_REPLICATE)[:height]
    return np.where(np.arange(height)[:, None] < edge + drop, slid, gray)


def foreshorten(gray: GrayImage, geometry: EyeGeometry, severity: float, rng: Generator) -> GrayImage:
    """Compress the image about the iris's center, as an off-axis gaze does."""
    height, width = gray.shape
    angle = rng.normal(0, 0.5)
    direction = np.array([math.cos(angle), math.sin(angle)])
    linear = np.eye(2) - 0.3 * severity * np.outer(direction, direction)
    transform = np.column_stack([linear, (np.eye(2) - linear) @ geometry.iris.center])
    return cv2.warpAffine(gray, transform, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


DEGRADATIONS: tuple[Degradation, ...] = (
    defocus,
    add_motion_blur,
    add_noise,
    underexpose,
    denoise,
    compress,
    upscale,
    fade_texture,
    add_glare,
    lower_eyelid,
    foreshorten,
)
