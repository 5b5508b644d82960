"""The pre-estimation gate (Ye et al., 2007): classify whether a frame holds a whole iris.

The model takes a binarized thumbnail, and contains the projections, the three networks and the fusing network.
The sieve, a smaller network that the paper does not have, first rejects most frames that hold no eye at all.
"""

import math
from functools import lru_cache

import cv2

from irisedge.core.arrays import GrayImage, Int8Array
from irisedge.core.results import GateResult
from irisedge.inference.loader import Model, ModelSpec, TensorShapes
from irisedge.vision.binarization import BINARIZATIONS, binarize_adaptive
from irisedge.vision.cropping import crop_roi
from irisedge.vision.locator import locate_iris
from irisedge.vision.preprocessing import standardize_patch
from irisedge.vision.thumbnail import (
    HEIGHT,
    SIZE,
    WIDTH,
    Thumbnail,
    compute_fitted_size,
    create_thumbnail,
    pad_to_thumbnail_size,
)

# Both are relative to a window's height.
_MAX_WINDOW_STRIDE = 0.4  # an iris of up to 0.6 is then whole in some window
_MAX_FRAME_TO_WINDOW_RATIO = 2.5  # a taller frame gets taller windows, so that there are at most five

_MIN_UNCERTAIN_SCORE = 0.02
_MAX_UNCERTAIN_SCORE = 0.9
_CLOSE_UP_RADII = (4.0, 3.0)  # the width and the height, in iris radii

_SHAPES = TensorShapes((HEIGHT, WIDTH), (1,))
SIEVE_SPEC = ModelSpec("sieve", {"gray": _SHAPES, "standard": _SHAPES})
GATE_SPEC = ModelSpec("gate", dict.fromkeys(BINARIZATIONS, _SHAPES))


def classify_frame(
    gray: GrayImage, sieve: Model | None, gate: Model, locator: Model
) -> tuple[GateResult, Thumbnail | None]:
    """Return whether `gray` holds a whole iris, and if so, the thumbnail that shows it.

    The score of a rejected frame is the gate's highest, or the sieve's if no window passed that.
    """
    sieve_scores = []
    gate_scores = []
    for rows in _list_windows(gray.shape):
        if sieve and gate.variant == "local":  # the paper's literal gate runs without the sieve
            sieve_scores.append(_run_sieve(gray[rows], sieve))
            if sieve_scores[-1] < sieve.threshold:
                continue
        thumbnail = create_thumbnail(gray, gate.variant, rows)
        gate_scores.append(_run_gate(gray, thumbnail, gate, locator))
        if gate_scores[-1] >= gate.threshold:
            return GateResult(True, gate_scores[-1]), thumbnail
    return GateResult(False, max(gate_scores or sieve_scores)), None


def compute_sieve_score(gray: GrayImage, sieve: Model) -> float:
    """Return the sieve's highest score among the windows of `gray`."""
    return max(_run_sieve(gray[rows], sieve) for rows in _list_windows(gray.shape))


def preprocess_sieve_input(gray: GrayImage, variant: str) -> Int8Array:
    """Return the sieve's input: a thumbnail of single pixels, which reads a quarter as many rows as the gate's.

    The variant `gray` stretches the frame to fill it; `standard` is padded and binarized as the gate's is.
    """
    if variant == "gray":
        return standardize_patch(cv2.resize(gray, SIZE, None, 0, 0, cv2.INTER_NEAREST))
    samples = cv2.resize(gray, compute_fitted_size(gray.shape, SIZE), None, 0, 0, cv2.INTER_NEAREST)
    return pad_to_thumbnail_size(binarize_adaptive(samples))


def _run_gate(gray: GrayImage, thumbnail: Thumbnail, gate: Model, locator: Model) -> float:
    """Return the gate's score for `thumbnail`. An uncertain one is averaged with that of a mirrored close-up.

    At the thumbnail's resolution, a small narrow eye resembles a half-closed one.
    """
    score: float = gate.network(thumbnail.binary).item()
    if gate.variant == "local" and _MIN_UNCERTAIN_SCORE < score < _MAX_UNCERTAIN_SCORE:
        close_up, _, _ = crop_roi(gray, locate_iris(gray, locator, thumbnail), _CLOSE_UP_RADII)
        score = (score + gate.network(cv2.flip(create_thumbnail(close_up).binary, 1)).item()) / 2
    return score


def _run_sieve(window: GrayImage, sieve: Model) -> float:
    score: float = sieve.network(preprocess_sieve_input(window, sieve.variant)).item()
    return score


@lru_cache(maxsize=16)
def _list_windows(shape: tuple[int, ...]) -> list[slice]:
    """Return the ranges of rows that the sieve and the gate try in a frame of `shape`; the last is the whole frame.

    A portrait frame fills under half of a thumbnail, where a narrow eye looks closed. Overlapping landscape windows,
    from the center outward, show the eye at twice the resolution.
    """
    height, width = shape
    if height <= width:
        return [slice(0, height)]
    window_height = math.ceil(max(width * HEIGHT / WIDTH, height / _MAX_FRAME_TO_WINDOW_RATIO))
    center_top = (height - window_height) / 2
    stride_count = max(math.ceil(center_top / (_MAX_WINDOW_STRIDE * window_height)), 1)  # to either side
    offsets = sorted(range(-stride_count, stride_count + 1), key=abs)
    tops = [round(center_top * (1 + offset / stride_count)) for offset in offsets]
    return [*(slice(top, top + window_height) for top in tops), slice(0, height)]
