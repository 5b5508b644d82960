"""The pipeline's results for one frame."""

from typing import Literal, NamedTuple, Self

from irisedge.core.geometry import Circle, EyeGeometry, Parabola, WeightedPoint

EyeSide = Literal["left", "right", "unknown"]
Reason = Literal["gate_rejected", "no_iris", "no_eye_found"]


class GateResult(NamedTuple):
    accepted: bool
    score: float


class Quality(NamedTuple):
    score: int  # 0 to 100
    acceptable: bool
    failed: tuple[str, ...]  # the names of the metrics that are outside their thresholds
    metrics: dict[str, float]


class Eye(NamedTuple):
    side: EyeSide
    pupil: Circle
    iris: Circle
    upper_lid: Parabola | None
    lower_lid: Parabola | None
    quality: Quality
    key_points: tuple[WeightedPoint, ...] = ()  # that the eyelids were fitted to, in iris radii from its center
    presence: float = 1.0  # the probability that this is an open eye
    estimated_side: EyeSide = "unknown"  # from this eye's anatomy alone
    left_probability: float = 0.5  # the evidence for `estimated_side`, also where it is too weak to decide

    @property
    def geometry(self) -> EyeGeometry:
        return EyeGeometry(self.pupil, self.iris, self.upper_lid, self.lower_lid)

    def scale_and_translate(self, x: float, y: float, scale: float) -> Self:
        """Return this eye scaled by `scale` about the origin, then translated by (`x`, `y`)."""
        pupil, iris, upper_lid, lower_lid = self.geometry.scale_and_translate(x, y, scale)
        return self._replace(pupil=pupil, iris=iris, upper_lid=upper_lid, lower_lid=lower_lid)


class Result(NamedTuple):
    gate: GateResult
    reason: Reason | None  # why `eyes` is empty
    eyes: list[Eye]
    timing_us: dict[str, float]  # of the stages that ran
    view: Literal["eye", "face"] = "eye"
    subject: int = 0  # in a stream, increases whenever tracking restarts
