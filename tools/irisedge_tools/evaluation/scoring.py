"""Run a pipeline on a case, as the device would, and score each of its models."""

import math

import cv2

from irisedge.core.geometry import Circle
from irisedge.core.results import Eye, Result
from irisedge.vision.face.detection import find_candidates
from irisedge.vision.gate import compute_sieve_score
from irisedge.vision.locator import locate_iris
from irisedge.vision.pipeline import Pipeline
from irisedge.vision.views import judge
from irisedge_tools.datasets.labeled_eye import LabeledEye
from irisedge_tools.evaluation.cases import Case, FaceCase, FrameCase
from irisedge_tools.evaluation.metrics import EYELIDS, compute_circle_error, compute_eyelid_errors
from irisedge_tools.evaluation.schema import EyeOutcome, FaceOutcome, GateOutcome, ImageResult, OrientationOutcome

# How far a rough circle may be from the label, in iris radii, for the next stage to converge.
LOCATOR_TOLERANCE = 0.25
FINDER_TOLERANCE = 0.75


def score_case(pipeline: Pipeline, case: Case) -> tuple[ImageResult, Result]:
    """Return the scores of `pipeline` on `case`, and its result."""
    dataset_name, image_path, kind, is_synthetic, _ = case.origin
    image = None if image_path is None else str(image_path)
    if isinstance(case, FaceCase):
        result = judge(pipeline, case.gray, case.view)
        return ImageResult(dataset_name, image, kind, is_synthetic, face=_score_face(pipeline, case, result)), result
    result = judge(pipeline, case.gray, case.view, use_gate=case.label is None)
    gate = _score_gate(pipeline, case, result)
    eye = _score_eye(pipeline, case.label, result) if case.label else None
    return ImageResult(dataset_name, image, kind, is_synthetic, gate, eye), result


def _score_gate(pipeline: Pipeline, case: FrameCase, result: Result) -> GateOutcome:
    """In a face view the gate sees only the finder's candidates, so a frame is accepted if it yields an eye."""
    sieve = pipeline.models["sieve"]
    sieve_score = None
    if result.view == "face":
        is_accepted = bool(result.eyes)
        has_gate_score = is_accepted
    else:
        is_accepted = result.gate.accepted
        if pipeline.models["gate"].variant == "local":
            sieve_score = compute_sieve_score(case.gray, sieve)
        has_gate_score = sieve_score is None or sieve_score >= sieve.threshold
    return GateOutcome(
        expected_accepted=case.expected_accepted,
        accepted=is_accepted,
        acceptable=is_accepted and any(eye.quality.acceptable for eye in result.eyes),
        score=result.gate.score if has_gate_score else None,
        sieve_score=sieve_score,
    )


def _score_eye(pipeline: Pipeline, label: LabeledEye, result: Result) -> EyeOutcome:
    expected = label.geometry
    eye = result.eyes[0] if result.eyes else None
    detected = eye.geometry if eye else None
    labeled_eyelids = [eyelid for eyelid, curve in zip(EYELIDS, expected.eyelids, strict=True) if curve is not None]
    rough_iris = locate_iris(label.image, pipeline.models["locator"])
    return EyeOutcome(
        located=_is_near(rough_iris, expected.iris, LOCATOR_TOLERANCE),
        circle_error=compute_circle_error(expected, detected) if detected else None,
        pupil_ratio=expected.pupil.r / expected.iris.r,
        eyelids={eyelid: compute_eyelid_errors(expected, detected, eyelid) for eyelid in labeled_eyelids},
        quality_score=eye.quality.score if eye else None,
        orientation=_score_orientation(pipeline, label, eye) if eye else None,
    )


def _score_orientation(pipeline: Pipeline, label: LabeledEye, eye: Eye) -> OrientationOutcome:
    """Mirroring and rotating the image test the model even where the side is not labeled."""
    mirrored_eyes = pipeline.process(cv2.flip(label.image, 1), use_gate=False).eyes
    rotated_eyes = pipeline.process(cv2.flip(label.image, -1), use_gate=False).eyes
    return OrientationOutcome(
        labeled_side=label.side,
        estimated_side=eye.estimated_side,
        mirrored_side=mirrored_eyes[0].estimated_side if mirrored_eyes else "unknown",
        upright_passed="rotation" not in eye.quality.failed,
        upside_down_refused=all("rotation" in rotated.quality.failed for rotated in rotated_eyes),
    )


def _score_face(pipeline: Pipeline, case: FaceCase, result: Result) -> FaceOutcome:
    finder = pipeline.models["finder"]
    candidates = find_candidates(case.gray, case.gray.shape, finder.network, finder.threshold)
    proposed = [
        label
        for label in case.labels
        if any(_is_near(candidate, label.geometry.iris, FINDER_TOLERANCE) for candidate in candidates)
    ]
    matches = [
        (label, eye)
        for label in case.labels
        for eye in result.eyes
        if _is_near(eye.iris, label.geometry.iris, FINDER_TOLERANCE)
    ]
    found = [label for label, eye in matches if compute_circle_error(label.geometry, eye.geometry) <= 1]
    wrong_sides = [label for label, eye in matches if {label.side, eye.side} == {"left", "right"}]
    return FaceOutcome(len(case.labels), len(proposed), len(found), len(wrong_sides), len(result.eyes) - len(matches))


def _is_near(circle: Circle, iris: Circle, tolerance: float) -> bool:
    return max(circle.compute_center_distance(iris) / iris.r, abs(math.log(circle.r / iris.r))) <= tolerance
