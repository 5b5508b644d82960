"""Simulate a paper print of an eye, as a near-infrared camera sees it."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from irisedge.core.arrays import FloatArray, GrayImage
from irisedge.core.geometry import create_pixel_grid
from irisedge_tools.quality.degradations import add_sensor_noise


def simulate_print(gray: GrayImage, rng: Generator) -> GrayImage:
    """Return `gray` printed by a random printer and photographed, at the same position and scale."""
    coverage = _sample_coverage(gray, rng)
    ink = (_halftone_clustered, _halftone_dispersed, _posterize)[rng.integers(3)](coverage, rng)
    ink_reflectance = rng.uniform(0.15, 0.7)  # toner absorbs infrared light, and dye hardly does
    reflectance = (1 - (1 - ink_reflectance) * ink) * _sample_paper(gray.shape, rng)
    focused = cv2.GaussianBlur(reflectance, (0, 0), rng.uniform(0.5, 1.6))
    exposure = rng.uniform(70, 180) / cv2.mean(focused)[0]  # automatic, so the bare paper may saturate
    return add_sensor_noise(focused * exposure, rng.uniform(0.5, 3), rng)


def _sample_coverage(gray: GrayImage, rng: Generator) -> FloatArray:
    """Return the fraction of the paper under ink, after dot gain and, in half of the drivers, level stretching."""
    percentiles = [rng.uniform(0, 1), rng.uniform(70, 99.5)] if rng.random() < 0.5 else [0, 100]
    black, white = np.percentile(gray[::2, ::2], percentiles).tolist()
    tones = ((np.arange(256) - black) / max(white - black, 1)).clip(0, 1) ** rng.uniform(0.6, 2)
    coverage: FloatArray = (1 - tones).astype(np.float32)[gray]
    return coverage


def _halftone_clustered(coverage: FloatArray, rng: Generator) -> FloatArray:
    """A laser printer's regular screen of dots."""
    x, y = create_pixel_grid(coverage.shape)
    angle = rng.uniform(0, math.pi / 2)
    frequency = 2 * math.pi / rng.uniform(2.5, 8)
    cosine = frequency * math.cos(angle)
    sine = frequency * math.sin(angle)
    screen = 0.5 + 0.25 * (np.cos(cosine * x + sine * y) + np.cos(cosine * y - sine * x))
    ink: FloatArray = (coverage > screen).astype(np.float32)
    return ink


def _halftone_dispersed(coverage: FloatArray, rng: Generator) -> FloatArray:
    """An inkjet printer's irregular droplets."""
    height, width = coverage.shape
    dot_size = rng.uniform(1, 2.5)
    thresholds = rng.random((round(height / dot_size), round(width / dot_size)), np.float32)
    return (coverage > cv2.resize(thresholds, (width, height), interpolation=cv2.INTER_NEAREST)).astype(np.float32)


def _posterize(coverage: FloatArray, rng: Generator) -> FloatArray:
    """Dots too fine for the camera to resolve, which leave a limited number of flat tones."""
    level_count = int(rng.integers(8, 40))
    ink: FloatArray = np.rint(coverage * level_count) / level_count
    return ink


def _sample_paper(shape: tuple[int, ...], rng: Generator) -> FloatArray:
    """Return the paper's reflectance: fibers, under uneven illumination."""
    height, width = shape
    fibers = cv2.resize(rng.standard_normal((height // 3, width // 3), np.float32), (width, height))
    illumination = cv2.resize(rng.uniform(0.8, 1, (3, 3)).astype(np.float32), (width, height))
    paper: FloatArray = illumination * (1 + rng.uniform(0, 0.03) * fibers)
    return paper
