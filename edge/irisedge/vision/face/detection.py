"""The finder: detect eye candidates in a downscaled wide frame. It favors recall, since the gate checks each one."""

import math

import cv2
import numpy as np

from irisedge.core.arrays import FloatArray, GrayImage, Int8Array
from irisedge.core.geometry import Circle, compute_resize_transform
from irisedge.inference.loader import ModelSpec, TensorShapes
from irisedge.inference.runtime import Network
from irisedge.vision.binarization import binarize_adaptive
from irisedge.vision.circles import LOGIT_SCALE
from irisedge.vision.locator import CELL_SIZE
from irisedge.vision.thumbnail import compute_fitted_size

WIDTH = 192
HEIGHT = 144
SIZE = (WIDTH, HEIGHT)
COLUMN_COUNT = WIDTH // CELL_SIZE
ROW_COUNT = HEIGHT // CELL_SIZE
TYPICAL_RADIUS = 6.0  # in the input; the finder outputs the logarithm of the ratio to it
MAX_CANDIDATES = 6
MIN_CANDIDATE_DISTANCE = 2.5  # iris radii

FINDER_SPEC = ModelSpec("finder", {"standard": TensorShapes((HEIGHT, WIDTH), (ROW_COUNT, COLUMN_COUNT, 4))})


def preprocess_finder_input(gray: GrayImage) -> Int8Array:
    """Return `gray` downscaled with its aspect ratio kept, binarized, and padded to SIZE at the right and bottom."""
    width, height = compute_fitted_size(gray.shape, SIZE)
    binary = binarize_adaptive(cv2.resize(gray, (width, height)))
    return cv2.copyMakeBorder(binary, 0, HEIGHT - height, 0, WIDTH - width, cv2.BORDER_CONSTANT)


def decode_candidates(cells: FloatArray, threshold: float) -> list[Circle]:
    """Return the irises in the finder's output `cells` that reach `threshold`: in input pixels, by descending score."""
    min_scaled_logit = math.atanh(min(max(2 * threshold - 1, -0.999), 0.999)) * 2 / LOGIT_SCALE
    cells = cells.reshape(-1, 4)
    indexes = np.flatnonzero(cells[:, 0] >= min_scaled_logit)
    candidates: list[Circle] = []
    for index in indexes[np.argsort(-cells[indexes, 0])].tolist():
        row, column = divmod(index, COLUMN_COUNT)
        _, x_offset, y_offset, log_radius = cells[index].tolist()
        x = CELL_SIZE * (column + 0.5 + x_offset) - 0.5
        y = CELL_SIZE * (row + 0.5 + y_offset) - 0.5
        candidate = Circle(x, y, TYPICAL_RADIUS * math.exp(log_radius))
        if all(candidate.compute_center_distance(other) > MIN_CANDIDATE_DISTANCE * other.r for other in candidates):
            candidates.append(candidate)
        if len(candidates) == MAX_CANDIDATES:
            break
    return candidates


def find_candidates(gray: GrayImage, shape: tuple[int, ...], finder: Network, threshold: float) -> list[Circle]:
    """Return the approximate irises in a frame of `shape`, in its pixels. `gray` is that frame at any resolution."""
    height, width = shape
    to_frame = compute_resize_transform(max(width / WIDTH, height / HEIGHT))
    candidates = decode_candidates(finder(preprocess_finder_input(gray)), threshold)
    return [candidate.scale_and_translate(*to_frame) for candidate in candidates]
