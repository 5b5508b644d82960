"""Find the eyes in a wide frame: send the ROI around each candidate through the one-eye pipeline."""

from time import perf_counter

from irisedge.core.arrays import GrayImage
from irisedge.core.frame import validate_frame
from irisedge.core.geometry import Circle
from irisedge.core.results import Eye, EyeSide, GateResult, Reason, Result
from irisedge.vision.cropping import crop_roi
from irisedge.vision.face import detection, pairing
from irisedge.vision.pipeline import Pipeline

DUPLICATE_DISTANCE_RADII = 2  # a nearer candidate is the same eye
SUPPRESSION_DISTANCE_RADII = 5  # a nearer candidate is the brow or corner of a confident eye
MIN_IRIS_RADIUS = 4
# A wide frame has many candidates, each selected for resembling an eye, so an unpaired one needs a higher threshold.
MIN_UNPAIRED_CONFIDENCE = 0.99


class FaceSearch:
    """Accumulates the eyes, gate results and timings of one frame's ROIs."""

    def __init__(self, pipeline: Pipeline, gray: GrayImage, use_gate: bool = True) -> None:
        validate_frame(gray)
        self._pipeline = pipeline
        self._gray = gray
        self._use_gate = use_gate
        self._gate_results: list[GateResult] = []
        self._timing_us: dict[str, float] = {}
        self._eyes: list[Eye] = []

    def process_roi(
        self, candidate: Circle, *, is_tracked: bool = False, known_side: EyeSide = "unknown"
    ) -> Eye | None:
        """Return the eye in the ROI around `candidate`, without processing an eye that was already found.

        `is_tracked` says that `candidate` is an iris of an earlier frame, and so is precise enough to be refined.
        `known_side` is as for `Pipeline.process`.
        """
        if known_eye := self._find_known_eye(candidate):
            return known_eye
        roi, left, top = crop_roi(self._gray, candidate)
        previous_iris = Circle(candidate.x - left, candidate.y - top, candidate.r) if is_tracked else None
        result = self._pipeline.process(
            roi, use_gate=self._use_gate, previous_iris=previous_iris, known_side=known_side
        )
        self._gate_results.append(result.gate)
        for stage, duration_us in result.timing_us.items():
            self._timing_us[stage] = self._timing_us.get(stage, 0) + duration_us
        if not result.eyes or result.eyes[0].iris.r < MIN_IRIS_RADIUS:
            return None
        eye = result.eyes[0].scale_and_translate(left, top, 1)
        if known_eye := self._find_known_eye(eye.iris):
            return known_eye
        self._eyes.append(eye)
        return eye

    def discard_eyes(self) -> None:
        """Forget the eyes found so far, so that their ROIs can be processed again."""
        self._eyes.clear()

    def detect_eyes(self, low_resolution: GrayImage | None = None) -> list[list[Eye]]:
        """Return all eyes grouped by subject, the nearest first. The finder runs on `low_resolution`, if given."""
        start = perf_counter()
        finder = self._pipeline.models["finder"]
        image = self._gray if low_resolution is None else low_resolution
        candidates = detection.find_candidates(image, self._gray.shape, finder.network, finder.threshold)
        self._timing_us["find"] = (perf_counter() - start) * 1e6
        for candidate in candidates:
            self.process_roi(candidate)
        for subject in self._group_eyes():
            if len(subject) == 1:
                self._search_for_partner(subject[0], candidates)
        return self._group_eyes()

    def build_result(self, eyes: list[Eye], subject: int = 0) -> Result:
        """Return the frame's result with `eyes`, the highest gate score and the summed timings."""
        gate = max(self._gate_results, default=GateResult(False, 0.0))
        reason: Reason | None
        if eyes:
            reason = None
        elif gate.accepted:
            reason = "no_iris"
        else:
            reason = "gate_rejected" if self._gate_results else "no_eye_found"
        return Result(gate, reason, eyes, self._timing_us, "face", subject)

    def _search_for_partner(self, eye: Eye, candidates: list[Circle]) -> None:
        """Process the positions where the other eye can be, at the scale of `eye`.

        The finder misses narrow eyes, or overestimates their radius, which makes the gate reject their ROI.
        """
        x, y, r = eye.iris
        expected = [Circle(x + sign * pairing.TYPICAL_SPACING_RADII * r, y, r) for sign in (-1, 1)]
        for position in [candidate._replace(r=r) for candidate in candidates] + expected:
            if 0 <= position.x < self._gray.shape[1] and pairing.is_plausible_position(eye.iris, position):
                partner = self.process_roi(position)
                if partner and pairing.is_plausible_pair(eye, partner):
                    return

    def _group_eyes(self) -> list[list[Eye]]:
        confident = [eye for eye in self._eyes if _is_confident(eye)]
        uncertain = [eye for eye in self._eyes if not any(_suppresses(other, eye.iris) for other in confident)]
        subjects = pairing.group_by_subject(confident + uncertain)
        return [subject for subject in subjects if len(subject) == 2 or _is_confident(subject[0])]

    def _find_known_eye(self, candidate: Circle) -> Eye | None:
        return next((eye for eye in self._eyes if _suppresses(eye, candidate)), None)


def _is_confident(eye: Eye) -> bool:
    return eye.presence >= MIN_UNPAIRED_CONFIDENCE


def _suppresses(eye: Eye, candidate: Circle) -> bool:
    """Return whether `candidate` is too near `eye` to be another eye."""
    radii = SUPPRESSION_DISTANCE_RADII if _is_confident(eye) else DUPLICATE_DISTANCE_RADII
    return eye.iris.compute_center_distance(candidate) < radii * eye.iris.r
