"""The report's images of the worst cases."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import cv2

from irisedge.core.results import Result
from irisedge.vision import overlay
from irisedge_tools.evaluation.cases import Case, FaceCase
from irisedge_tools.evaluation.metrics import MAX_FLR_PERCENT
from irisedge_tools.evaluation.schema import EyeOutcome, ImageResult

TITLES = ("Worst localizations", "Worst gate errors", "Orientation errors", "Errors in faces")
LOCALIZATION, GATE, ORIENTATION, FACES = TITLES
MAX_ENTRIES = 12
MAX_IMAGE_SIDE = 1152
LABEL_COLOR = (115, 200, 0)


class GalleryEntry(NamedTuple):
    severity: float
    source: str
    description: str
    jpeg: bytes


class Gallery:
    """Retains only the MAX_ENTRIES most severe cases under each of TITLES, so that memory use is bounded."""

    def __init__(self) -> None:
        self._heaps: dict[str, list[GalleryEntry]] = defaultdict(list)

    def add_case(self, case: Case, scores: ImageResult, result: Result) -> None:
        """Add an overlay of `result` and of the labels of `case` wherever `scores` are among the worst so far."""
        source = f"synthetic ({scores.kind}), made from {scores.image}" if scores.synthetic else str(scores.image)
        for title, severity, description in _list_errors(scores):
            heap = self._heaps[title]
            if len(heap) < MAX_ENTRIES or severity > heap[0].severity:
                heapq.heappush(heap, GalleryEntry(severity, source, description, _encode_overlay(case, result)))
            if len(heap) > MAX_ENTRIES:
                heapq.heappop(heap)

    def list_entries(self, title: str) -> list[GalleryEntry]:
        """Return the entries under `title`, the most severe first."""
        return sorted(self._heaps[title], reverse=True)


def _list_errors(scores: ImageResult) -> Iterator[tuple[str, float, str]]:
    """Yield a title, a severity and a description for each gallery that `scores` belongs in."""
    if (gate := scores.gate) and gate.expected_accepted not in (None, gate.accepted):
        score = gate.score or 0
        if gate.accepted:
            yield GATE, score, f"accepted, score {score:.2f}"
        else:
            yield GATE, 1 - score, "rejected before the gate" if gate.score is None else f"rejected, score {score:.2f}"
    if scores.eye:
        yield LOCALIZATION, *_describe_localization(scores.eye)
    if scores.eye and (orientation := scores.eye.orientation):
        if not orientation.upright_passed:
            yield ORIENTATION, 3, "taken for upside down"
        elif {orientation.labeled_side, orientation.estimated_side} == {"left", "right"}:
            yield ORIENTATION, 2, f"{orientation.labeled_side} eye taken for {orientation.estimated_side}"
        elif not orientation.upside_down_refused:
            yield ORIENTATION, 1, "not refused when turned upside down"
    if (face := scores.face) and (error_count := face.labeled - face.found + face.wrong_side + face.unlabeled):
        description = (
            f"of {face.labeled} eyes, {face.proposed} proposed and {face.found} found; "
            f"{face.wrong_side} on the wrong side, {face.unlabeled} without a label"
        )
        yield FACES, error_count, description


def _describe_localization(eye: EyeOutcome) -> tuple[float, str]:
    """Return the largest error of `eye` in tolerances, and a description."""
    if eye.circle_error is None:
        return math.inf, "no iris found"
    description = f"circle error {eye.circle_error:.2f} tolerances"
    if not eye.eyelids:
        return eye.circle_error, description
    flr = max(errors.flr for errors in eye.eyelids.values())
    return max(eye.circle_error, flr / MAX_FLR_PERCENT), f"{description}, Flr {flr:.1f} %"


def _encode_overlay(case: Case, result: Result) -> bytes:
    image = overlay.draw_result(case.gray, result)
    labels = case.labels if isinstance(case, FaceCase) else [case.label]
    for label in filter(None, labels):
        overlay.draw_geometry(image, label.geometry, (LABEL_COLOR, LABEL_COLOR))
    scale = min(MAX_IMAGE_SIDE / max(case.gray.shape), 1)
    image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 85))[1].tobytes()
