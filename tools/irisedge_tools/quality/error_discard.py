"""The error-against-discard curve: how the false non-match rate falls as the lowest scores are discarded."""

import itertools
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from irisedge.vision.matching.encoder import Template
from irisedge.vision.matching.hamming import compute_distances

STARTING_ERROR_RATE = 0.05
DISCARD_FRACTIONS = np.linspace(0, 0.5, 51)
MIN_PAIR_COUNT = 20
MAX_IMAGES_PER_IDENTITY = 50

_IDENTITY_PATTERN = re.compile(r"(.+)_\d+|(.+[LR])\d+")


class ScoredTemplate(NamedTuple):
    identity: str  # shared by all images of one eye
    score: float
    template: Template


class ErrorDiscardCurve(Struct, frozen=True):
    """All rates are fractions of the genuine pairs. The three lists have equal lengths."""

    pair_count: int
    threshold: float  # the distance that STARTING_ERROR_RATE of the pairs exceed
    discard_fractions: list[float]
    error_rates: list[float]  # among the pairs that remain, discarded by their lower score
    ideal_error_rates: list[float]  # the same, discarded by their distance


def parse_identity(path: Path) -> str:
    """Return a key that the images of one eye share: those named `NAME_<number>`, or `NAME<L or R><number>`.

    Any other image has an identity of its own.
    """
    match = _IDENTITY_PATTERN.fullmatch(path.stem)
    return str(path.parent / (match[1] or match[2])) if match else str(path)


def compute_error_discard_curve(samples: Sequence[ScoredTemplate]) -> ErrorDiscardCurve | None:
    """Return the curve of the genuine pairs among `samples`, or None if there are fewer than MIN_PAIR_COUNT."""
    groups: dict[str, list[ScoredTemplate]] = defaultdict(list)
    for sample in samples:
        if len(groups[sample.identity]) < MAX_IMAGES_PER_IDENTITY:
            groups[sample.identity].append(sample)
    scores = []
    distances = []
    for group in groups.values():
        templates = [sample.template for sample in group]
        group_distances = compute_distances(templates, templates)
        for first, second in itertools.combinations(range(len(group)), 2):
            scores.append(min(group[first].score, group[second].score))
            distances.append(group_distances[first, second])
    if len(distances) < MIN_PAIR_COUNT:
        return None

    threshold = float(np.quantile(distances, 1 - STARTING_ERROR_RATE))
    is_error = np.array(distances) > threshold
    errors_by_score = is_error[np.argsort(scores, kind="stable")]
    errors_first = np.sort(is_error)[::-1]
    discard_counts = (DISCARD_FRACTIONS * len(distances)).astype(int)
    return ErrorDiscardCurve(
        pair_count=len(distances),
        threshold=threshold,
        discard_fractions=DISCARD_FRACTIONS.round(2).tolist(),
        error_rates=[float(errors_by_score[count:].mean()) for count in discard_counts],
        ideal_error_rates=[float(errors_first[count:].mean()) for count in discard_counts],
    )
