"""Hamming distances between templates, minimized over rotation and normalized by bit count."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from irisedge.core.arrays import FloatArray
from irisedge.vision.matching.correlation import DirectCorrelator, PairCorrelator, SpectralCorrelator
from irisedge.vision.matching.encoder import Template, unpack_codes

Identity = Literal["same", "different", "undecided"]

MATCH_THRESHOLD = 0.385  # about one false match in a million comparisons
_NON_MATCH_THRESHOLD = 0.41
_MIN_CONCLUSIVE_BIT_COUNT = 130  # independent bits; with fewer, one iris can exceed _NON_MATCH_THRESHOLD
_DISTANCE_PER_DECADE = 0.009  # the decrease in threshold that makes false matches ten times rarer

_REFERENCE_BIT_COUNT = 600  # the number of independent bits at which normalization changes nothing
_MIN_BIT_COUNT = 300  # keeps a tiny overlap, which a rotation can enlarge severalfold, from matching

_PROBE_BLOCK_SIZE = 256
_GALLERY_BLOCK_SIZE = 64
_MIN_SPECTRAL_PROBE_COUNT = 6


def compute_distances(probes: Sequence[Template], gallery: Sequence[Template]) -> FloatArray:
    """Return the distance from each probe to each gallery template.

    Two images of one iris are nearer than `MATCH_THRESHOLD`. Different irises are near 0.45, and so are templates
    with too few valid bits in common. The distance is symmetric.

    Returns:
        A float32 array of shape (len(probes), len(gallery)), from 0 to 0.5. Other memory use is under 100 MB.
    """
    distances = np.empty((len(probes), len(gallery)), np.float32)
    for row in range(0, len(probes), _PROBE_BLOCK_SIZE):
        rows = slice(row, row + _PROBE_BLOCK_SIZE)
        matcher = _BlockMatcher(probes[rows], len(gallery))
        for column in range(0, len(gallery), _GALLERY_BLOCK_SIZE):
            columns = slice(column, column + _GALLERY_BLOCK_SIZE)
            distances[rows, columns], _ = matcher.compare(gallery[columns])
    return distances


def compare_templates(first: Template, second: Template) -> Identity:
    """Return whether two templates show one iris; `undecided` if the distance is borderline or rests on few bits."""
    distances, independent_counts = _BlockMatcher([first], gallery_size=1).compare([second])
    distance = distances.item()
    if distance < MATCH_THRESHOLD:
        return "same"
    if distance > _NON_MATCH_THRESHOLD and independent_counts.item() >= _MIN_CONCLUSIVE_BIT_COUNT:
        return "different"
    return "undecided"


def compute_search_threshold(comparison_count: int) -> float:
    """Return the threshold at which a search of `comparison_count` pairs expects at most 0.1 false matches.

    It is MATCH_THRESHOLD up to 100,000 pairs. Beyond that it extrapolates the tail of the impostor distribution.
    """
    return MATCH_THRESHOLD - _DISTANCE_PER_DECADE * math.log10(max(comparison_count / 100_000, 1))


class _BlockMatcher:
    """Compares one block of probes, prepared once, with blocks of a gallery."""

    def __init__(self, probes: Sequence[Template], gallery_size: int) -> None:
        codes = unpack_codes(probes)
        self._correlator = _create_correlator(codes, gallery_size)
        self._masks = abs(codes).reshape(len(probes), -1)
        self._redundancies = np.array([probe.redundancy for probe in probes], np.float32)

    def compare(self, gallery: Sequence[Template]) -> tuple[FloatArray, FloatArray]:
        """Return the distance of each pair, and the number of independent bits that it rests on."""
        codes = unpack_codes(gallery)
        net_agreements = _compute_best_alignment(*self._correlator.correlate(codes))
        masks = np.abs(codes, out=codes).reshape(len(gallery), -1)
        bit_counts = np.maximum(self._masks @ masks.T, _MIN_BIT_COUNT)
        redundancies = np.array([template.redundancy for template in gallery], np.float32)
        independent_counts = bit_counts / np.sqrt(np.outer(self._redundancies, redundancies))
        # Daugman's normalization: the fewer the bits, the more of their agreement may be chance.
        similarities = net_agreements / bit_counts * np.sqrt(independent_counts / _REFERENCE_BIT_COUNT)
        return (0.5 - 0.5 * similarities).clip(0, 0.5), independent_counts


def _create_correlator(codes: FloatArray, gallery_size: int) -> PairCorrelator | DirectCorrelator | SpectralCorrelator:
    """Return the fastest correlator of the probes' `codes` with `gallery_size` templates."""
    if len(codes) == gallery_size == 1:
        return PairCorrelator(codes)
    # The direct correlator copies 800 kB a probe, which one comparison does not amortize.
    is_spectral = len(codes) >= _MIN_SPECTRAL_PROBE_COUNT or gallery_size == 1
    return SpectralCorrelator(codes) if is_spectral else DirectCorrelator(codes)


def _compute_best_alignment(first_side: FloatArray, second_side: FloatArray) -> FloatArray:
    """Return the largest sum of the two sides' correlations, whose shifts may differ by up to two columns.

    A vertical error in a circle's center rotates the two sides in opposite directions.
    """
    within_one = np.maximum(second_side[:-1], second_side[1:])
    within_three = np.maximum(within_one[:-2], within_one[2:])
    sums = np.maximum(within_three[:-1], within_three[1:])
    sums += first_side[2:-2]
    best: FloatArray = np.rint(sums.max(axis=0))  # removes the transforms' rounding error
    return best
