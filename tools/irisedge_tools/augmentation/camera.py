"""Simulate another camera: its optics, illumination, housing, tone curve and noise."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from irisedge.core.arrays import FloatArray, GrayImage
from irisedge.core.geometry import Circle

_GRAY_LEVELS = np.arange(256, dtype=np.float32)
_TONE_KNOTS = np.linspace(0, 255, 7)
_NOISE_SIDE = 512
_NOISE = np.random.default_rng(0).standard_normal((_NOISE_SIDE, _NOISE_SIDE), np.float32)


def simulate_camera(image: GrayImage, iris: Circle, rng: Generator) -> GrayImage:
    """Return a small `image` degraded in ways that keep `iris` visible; three in ten are barely changed."""
    strength = 0.25 if rng.random() < 0.3 else 1.0
    radiance: FloatArray = _apply_optics(image, iris.r, rng, strength).astype(np.float32)
    if rng.random() < 0.7:
        radiance *= _sample_illumination(image.shape, rng, strength)
    image = cv2.convertScaleAbs(radiance, alpha=min(1, 235 / (cv2.mean(radiance)[0] + 1)))
    if rng.random() < 0.25 * strength:
        _add_obstruction(image, iris, rng)
    toned = cv2.LUT(image, _sample_tone_curve(cv2.mean(image)[0], rng, strength))
    height, width = image.shape
    top = int(rng.random() * (_NOISE_SIDE - height))
    left = int(rng.random() * (_NOISE_SIDE - width))
    noise = _NOISE[top : top + height, left : left + width]
    noise_level = strength * rng.random() ** 3 * 0.2 * cv2.meanStdDev(toned)[1].item()
    return cv2.addWeighted(toned, 1, noise, noise_level, 0, dtype=cv2.CV_8U)


def _apply_optics(image: GrayImage, radius: float, rng: Generator, strength: float) -> GrayImage:
    draw = rng.random() / strength
    if draw < 0.22:  # defocus
        return cv2.GaussianBlur(image, (0, 0), 0.3 + 0.09 * radius * rng.random() ** 2)
    if draw < 0.28:  # motion
        length = 1 + 2 * round(0.13 * radius * rng.random())
        return cv2.blur(image, (length, 1) if rng.random() < 0.5 else (1, length))
    if draw < 0.45:  # sharpening
        amount = rng.uniform(0.3, 2)
        return cv2.addWeighted(image, 1 + amount, cv2.blur(image, (3, 3)), -amount, 0)
    return image


def _sample_illumination(shape: tuple[int, ...], rng: Generator, strength: float) -> FloatArray:
    """Return a gain for each pixel: a horizontal gradient, and broad patches."""
    height, width = shape
    cell_count = int(rng.integers(2, 6))
    patches = rng.normal(0, 0.22 * rng.random(), (cell_count, cell_count))
    log_gains = patches + rng.normal(0, 0.3) * np.arange(cell_count) / (cell_count - 1)
    gains: FloatArray = np.exp(strength * (log_gains - log_gains.mean())).astype(np.float32)
    return cv2.resize(gains, (width, height))


def _sample_tone_curve(mean: float, rng: Generator, strength: float) -> FloatArray:
    """Return a look-up table: a random increasing curve, then exposure (which may clip) and flare."""
    slopes = np.exp(rng.normal(0, 0.5 * strength * rng.random(), 6))
    gamma = math.exp(rng.normal(0, 0.3 * strength))
    curve = np.interp(_GRAY_LEVELS, _TONE_KNOTS, np.append(0, slopes.cumsum() / slopes.sum())) ** gamma
    log_gain = rng.uniform(-1.6, 0) if rng.random() < 0.4 else rng.uniform(-0.3, 0.4)
    max_gain = 0.92 / max(curve.item(round(mean)), 0.01)  # part of the image may saturate, but not its mean
    gain = min(math.exp(strength * log_gain), max_gain)
    flare = rng.random() * max(1 - gain, 0) if rng.random() < 0.5 else 0
    table: FloatArray = (255 * np.minimum(gain * curve + flare, 1)).astype(np.float32)
    return table


def _add_obstruction(image: GrayImage, iris: Circle, rng: Generator) -> None:
    """Draw black bars, an eyepiece's housing, or a saturated patch on `image`, all outside `iris`."""
    mask = np.zeros_like(image)
    draw = rng.random()
    clearance = iris.r * rng.uniform(1.15, 2.2)
    if draw < 0.35:
        rows, center = (mask, iris.y) if rng.random() < 0.5 else (mask.T, iris.x)
        rows[: max(round(center - clearance), 0)] = 255
        rows[max(round(center + clearance * rng.uniform(1, 1.3)), 0) :] = 255
    elif draw < 0.55:
        x_offset, y_offset = rng.normal(0, 0.4 * iris.r, 2).tolist()
        mask[:] = 255
        radius = 1.2 * clearance + math.hypot(x_offset, y_offset)
        cv2.circle(mask, (round(iris.x + x_offset), round(iris.y + y_offset)), round(radius), (0,), -1)
    else:
        for angle in rng.uniform(0, 2 * np.pi, rng.integers(1, 3)).tolist():
            radius = rng.uniform(0.1, 0.9) * max(image.shape)
            x = iris.x + (clearance + radius) * math.cos(angle)
            y = iris.y + (clearance + radius) * math.sin(angle)
            cv2.circle(mask, (round(x), round(y)), round(radius), (255,), -1)
    blur_size = 1 if draw < 0.35 else 1 + 2 * round(0.25 * iris.r * rng.random())
    saturation_probability = 0.1 if draw < 0.55 else 0.6
    tone = 255 if rng.random() < saturation_probability else 40 * rng.random() ** 2
    opacity = cv2.blur(mask, (blur_size, blur_size)) * np.float32(1 / 255)
    image[:] = image + opacity * (np.float32(tone) - image)
