"""Comparison of the irises in images and records. Templates exist only in memory."""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from irisedge.core.results import EyeSide
from irisedge.errors import FrameError, RecordError
from irisedge.records.parallel import submit_in_order
from irisedge.records.schema import Record
from irisedge.vision.matching.encoder import Template, create_template
from irisedge.vision.matching.hamming import compute_distances

BLOCK_RECORD_COUNT = 512  # with two eyes a record, the distances of two blocks take 4 MB


class EyeTemplate(NamedTuple):
    side: EyeSide
    template: Template


class EyeMatch(NamedTuple):
    """The nearest pair of eyes of two images or records."""

    distance: float
    sides: tuple[EyeSide, EyeSide]


class BlockResult(NamedTuple):
    """The result of one step of a search for duplicates."""

    comparison_count: int  # pairs of eyes
    matches: dict[tuple[int, int], EyeMatch]  # by the indices of the two records, the lower first


def create_record_templates(record: Record) -> list[EyeTemplate]:
    """Return a template of each eye of `record`, from its stored geometry; raise RecordError if that is invalid."""
    try:
        return [EyeTemplate(sample.eye.side, create_template(sample.gray, sample.eye)) for sample in record.samples]
    except FrameError as error:
        raise RecordError(str(error)) from None


def find_nearest_eyes(first: Sequence[EyeTemplate], second: Sequence[EyeTemplate]) -> EyeMatch:
    """Return the nearest pair of one eye of `first` and one of `second`, whatever their sides. Neither may be empty."""
    distances = compute_distances([eye.template for eye in first], [eye.template for eye in second])
    row, column = divmod(int(distances.argmin()), len(second))
    return EyeMatch(float(distances[row, column]), (first[row].side, second[column].side))


def count_comparisons(gallery: Sequence[Sequence[EyeTemplate]]) -> int:
    """Return the number of pairs of eyes that belong to different records of `gallery`."""
    eye_count = sum(map(len, gallery))
    return (eye_count**2 - sum(len(eyes) ** 2 for eyes in gallery)) // 2


def search_duplicates(gallery: Sequence[Sequence[EyeTemplate]], threshold: float) -> Iterator[BlockResult]:
    """Compare every two records of `gallery`, on all cores, and yield the pairs nearer than `threshold`, by blocks.

    All sides are compared with each other, since a record may have a wrong or unknown side.
    """

    def list_block_eyes(start: int) -> list[tuple[int, EyeTemplate]]:
        records = enumerate(gallery[start : start + BLOCK_RECORD_COUNT], start)
        return [(record_index, eye) for record_index, eyes in records for eye in eyes]

    def compare_blocks(starts: tuple[int, int]) -> BlockResult:
        first, second = map(list_block_eyes, starts)
        distances = compute_distances([eye.template for _, eye in first], [eye.template for _, eye in second])
        is_pair = np.less.outer([index for index, _ in first], [index for index, _ in second])
        matches: dict[tuple[int, int], EyeMatch] = {}
        for row, column in np.argwhere(is_pair & (distances < threshold)).tolist():
            first_index, first_eye = first[row]
            second_index, second_eye = second[column]
            match = EyeMatch(float(distances[row, column]), (first_eye.side, second_eye.side))
            matches[first_index, second_index] = min(match, matches.get((first_index, second_index), match))
        return BlockResult(int(np.count_nonzero(is_pair)), matches)

    block_pairs = combinations_with_replacement(range(0, len(gallery), BLOCK_RECORD_COUNT), 2)
    for _, future in submit_in_order(compare_blocks, block_pairs):
        yield future.result()
