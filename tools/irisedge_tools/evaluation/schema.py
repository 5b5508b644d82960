"""The contents of `report.json`. Field names are public JSON keys. Rates are percentages, or None over no cases."""

from typing import Literal

from msgspec import Struct, field

from irisedge.core.results import EyeSide
from irisedge_tools.quality.error_discard import ErrorDiscardCurve

Eyelid = Literal["upper", "lower"]


class GateOutcome(Struct, frozen=True):
    expected_accepted: bool | None  # None where either decision is correct
    accepted: bool
    acceptable: bool  # accepted, and within the quality thresholds
    score: float | None  # the gate network's; None if the frame did not reach it
    sieve_score: float | None  # None if the sieve did not run on the whole frame


class EyelidErrors(Struct, frozen=True):
    """Song et al.'s metrics, as percentages of the unwrapped iris."""

    far: float  # eyelid classified as iris
    frr: float  # iris classified as eyelid
    ter: float  # labeled as eyelid

    @property
    def flr(self) -> float:
        return self.far + self.frr


class OrientationOutcome(Struct, frozen=True):
    labeled_side: EyeSide
    estimated_side: EyeSide
    mirrored_side: EyeSide  # estimated from the mirrored image
    upright_passed: bool
    upside_down_refused: bool  # the image rotated by 180 degrees


class EyeOutcome(Struct, frozen=True):
    """Measured without the gate."""

    located: bool  # by the locator alone
    circle_error: float | None  # in tolerances; None if no iris was found
    pupil_ratio: float  # the label's pupil radius over its iris radius
    eyelids: dict[Eyelid, EyelidErrors]  # of the labeled eyelids
    quality_score: int | None
    orientation: OrientationOutcome | None

    @property
    def are_circles_correct(self) -> bool:
        return self.circle_error is not None and self.circle_error <= 1


class FaceOutcome(Struct, frozen=True):
    """Counts of eyes."""

    labeled: int
    proposed: int  # labeled, and among the finder's candidates
    found: int  # labeled, and in the result with correct circles
    wrong_side: int
    unlabeled: int  # in the result, where there is no label


class ImageResult(Struct, frozen=True):
    dataset: str
    image: str | None  # the file that the frame shows or was made from; None for a rendered one
    kind: str
    synthetic: bool
    gate: GateOutcome | None = None
    eye: EyeOutcome | None = None
    face: FaceOutcome | None = None


class Rate(Struct, frozen=True):
    model: str
    name: str
    count: int
    total: int
    percent: float | None


class KindSummary(Struct, frozen=True):
    kind: str
    good: bool
    synthetic: bool
    frames: int
    errors: int
    error: float | None


class ScoreHistogram(Struct, frozen=True):
    edges: list[float]
    good: list[int]
    bad: list[int]


class TradeOffCurve(Struct, frozen=True):
    """A frame that the sieve rejects counts as rejected at every threshold."""

    threshold: list[float]
    good_rejected: list[float | None]
    bad_accepted: list[float | None]


class GateSummary(Struct, frozen=True):
    good_frames: int
    bad_frames: int
    good_accepted: float | None
    bad_rejected: float | None
    bad_acceptable: int  # a count
    by_kind: list[KindSummary]
    histogram: ScoreHistogram  # a frame that the sieve rejects scores 0
    sieve_histogram: ScoreHistogram
    trade_off: TradeOffCurve


class EyelidSummary(Struct, frozen=True):
    images: int
    right: int
    far: float | None
    frr: float | None
    flr: float | None
    accuracy: float | None


class LocalizationSummary(Struct, frozen=True):
    images: int  # eyes, where an image has several
    circles_right_count: int
    circles_right: float | None
    upper: EyelidSummary
    lower: EyelidSummary


class AccuracyCurve(Struct, frozen=True):
    flr_limit: list[float]
    accuracy: list[float | None]


class BinnedFlr(Struct, frozen=True):
    edges: list[float]
    images: list[int]
    mean_flr: list[float | None]


class EyelidCurves(Struct, frozen=True):
    accuracy: AccuracyCurve
    by_ter: BinnedFlr
    by_pupil_ratio: BinnedFlr


class Summary(Struct, frozen=True):
    """The metrics of one model set in one precision."""

    rates: list[Rate]  # the same rows in every summary
    gate: GateSummary
    eyes: dict[str, LocalizationSummary]  # for "all", and by dataset
    lid_curves: dict[Eyelid, EyelidCurves]
    images: list[ImageResult]


class Report(Struct, frozen=True, omit_defaults=True):
    """The evaluation of one model set."""

    name: str
    models: dict[str, str]  # SHA-256 by model name
    thresholds: dict[str, float]
    skipped: list[str]  # what was not measured, and why
    int8: Summary
    rendered: Summary  # the int8 models on rendered eyes
    error_discard: ErrorDiscardCurve | None
    float_summary: Summary | None = field(default=None, name="float")
    compare: "Report | None" = None
