"""The JSON schemas of pipeline results. Field names are public JSON keys."""

from typing import Self

from msgspec import Struct

from irisedge.core.geometry import Circle, Parabola
from irisedge.core.results import Eye, EyeSide, Quality, Reason, Result


class CircleSchema(Struct, frozen=True):
    x: float
    y: float
    r: float

    @classmethod
    def from_circle(cls, circle: Circle) -> Self:
        return cls(round(circle.x, 2), round(circle.y, 2), round(circle.r, 2))

    def to_circle(self) -> Circle:
        return Circle(self.x, self.y, self.r)


class QualitySchema(Struct, frozen=True):
    score: int
    acceptable: bool
    failed: tuple[str, ...]
    metrics: dict[str, float]

    @classmethod
    def from_quality(cls, quality: Quality) -> Self:
        metrics = {name: round(value, 2) for name, value in quality.metrics.items()}
        return cls(quality.score, quality.acceptable, quality.failed, metrics)

    def to_quality(self) -> Quality:
        return Quality(self.score, self.acceptable, self.failed, self.metrics)


class EyeSchema(Struct, frozen=True, kw_only=True):
    side: EyeSide
    estimated_side: EyeSide = "unknown"  # format 1 records lack it
    pupil: CircleSchema
    iris: CircleSchema
    upper_lid: Parabola | None
    lower_lid: Parabola | None
    quality: QualitySchema

    @classmethod
    def from_eye(cls, eye: Eye, **subclass_fields: object) -> Self:
        return cls(
            side=eye.side,
            estimated_side=eye.estimated_side,
            pupil=CircleSchema.from_circle(eye.pupil),
            iris=CircleSchema.from_circle(eye.iris),
            upper_lid=eye.upper_lid,
            lower_lid=eye.lower_lid,
            quality=QualitySchema.from_quality(eye.quality),
            **subclass_fields,
        )

    def to_eye(self) -> Eye:
        return Eye(
            side=self.side,
            estimated_side=self.estimated_side,
            pupil=self.pupil.to_circle(),
            iris=self.iris.to_circle(),
            upper_lid=self.upper_lid,
            lower_lid=self.lower_lid,
            quality=self.quality.to_quality(),
        )


class GateSchema(Struct, frozen=True):
    accepted: bool
    score: float


class ResultSchema(Struct, frozen=True, kw_only=True):
    gate: GateSchema
    reason: Reason | None
    eyes: list[EyeSchema]
    timing_us: dict[str, int]

    @classmethod
    def from_result(cls, result: Result, **subclass_fields: object) -> Self:
        return cls(
            gate=GateSchema(result.gate.accepted, round(result.gate.score, 3)),
            reason=result.reason,
            eyes=[EyeSchema.from_eye(eye) for eye in result.eyes],
            timing_us={stage: round(duration) for stage, duration in result.timing_us.items()},
            **subclass_fields,
        )
