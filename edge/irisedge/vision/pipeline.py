"""Run one frame through every stage: gate, circles, eyelids, orientation, quality."""

import copy
import os
from collections.abc import Mapping
from time import perf_counter
from typing import Self

import numpy as np

from irisedge.config.loader import Config
from irisedge.config.quality import Preset, QualityConfig
from irisedge.core.arrays import GrayImage
from irisedge.core.frame import validate_frame
from irisedge.core.geometry import Circle, EyeGeometry
from irisedge.core.results import Eye, EyeSide, GateResult, Reason, Result
from irisedge.inference.loader import Model, load_models, resolve_model_directory
from irisedge.vision.circles import REFINER_SPEC, CircleEstimate, find_circles
from irisedge.vision.eyelidnet import EYELIDNET_SPEC, SCANS, EyelidNet
from irisedge.vision.face.detection import FINDER_SPEC
from irisedge.vision.gate import GATE_SPEC, SIEVE_SPEC, classify_frame
from irisedge.vision.locator import LOCATOR_SPEC
from irisedge.vision.orientation import ORIENTATION_SPEC, Orientation, estimate_orientation
from irisedge.vision.quality.assessment import MIN_CONFIDENT_PRESENCE, assess_eye
from irisedge.vision.quality.presets import resolve_thresholds
from irisedge.vision.tearing import MAX_TORN_GATE_SCORE, is_torn

MODEL_SPECS = {
    spec.name: spec
    for spec in (SIEVE_SPEC, GATE_SPEC, LOCATOR_SPEC, REFINER_SPEC, EYELIDNET_SPEC, ORIENTATION_SPEC, FINDER_SPEC)
}


class StageTimer:
    """Measures consecutive stages, from its creation on."""

    def __init__(self) -> None:
        self.durations_us: dict[str, float] = {}
        self._stage_start = perf_counter()

    def end_stage(self, name: str) -> None:
        now = perf_counter()
        self.durations_us[name] = (now - self._stage_start) * 1e6
        self._stage_start = now


class Pipeline:
    """Processes frames that show one eye. It keeps no state between frames, and threads may share it."""

    def __init__(
        self, models: str | os.PathLike[str] | Mapping[str, Model] | None = None, quality: QualityConfig | None = None
    ) -> None:
        """Load the models.

        Args:
            models: A directory made by `irisedge-tools quantize`, "unrestricted", or loaded models. By default, the
                shipped research-trained set.
            quality: The thresholds that an acceptable eye meets. By default, the enrolment preset's.

        Raises:
            ModelError: A model is missing, corrupt or incompatible.
            ConfigError: A minimum in `quality` is above its maximum.
        """
        self._has_default_models = models is None
        self._quality = quality
        if not isinstance(models, Mapping):
            models = load_models(resolve_model_directory(models), MODEL_SPECS.values())
        self.models = models
        self.hashes = {name: model.sha256 for name, model in models.items()}
        self.thresholds = resolve_thresholds(quality or QualityConfig())
        classifier = models["eyelidnet"]
        self._eyelidnet = EyelidNet(classifier.network, SCANS[classifier.variant], classifier.threshold)

    @classmethod
    def from_config(
        cls, config: Config, models: str | os.PathLike[str] | None = None, quality: QualityConfig | None = None
    ) -> Self:
        """Return a pipeline with the models and the thresholds of `config`, except those that are given."""
        return cls(config.models.directory if models is None else models, quality or config.quality)

    @property
    def preset(self) -> Preset:
        return (self._quality or QualityConfig()).preset

    def with_quality(self, quality: QualityConfig) -> Self:
        """Return a pipeline that shares these models, with the thresholds of `quality`."""
        pipeline = copy.copy(self)
        pipeline._quality = quality
        pipeline.thresholds = resolve_thresholds(quality)
        return pipeline

    def apply_config(self, config: Config) -> Self:
        """Return a pipeline with the models and the thresholds of `config`, except where this one was given its own."""
        quality = self._quality or config.quality
        if self._has_default_models and config.models.directory is not None:
            return type(self)(config.models.directory, quality)
        return self.with_quality(quality)

    def process(
        self,
        gray: GrayImage,
        *,
        use_gate: bool = True,
        previous_iris: Circle | None = None,
        known_side: EyeSide = "unknown",
    ) -> Result:
        """Return the gate's decision on `gray`, and the geometry, orientation and quality of the eye in it.

        Args:
            gray: A 2-D uint8 array.
            use_gate: If False, a frame that the gate rejects is localized too.
            previous_iris: The iris in the previous frame of a stream. The sieve is then skipped, and so is the
                locator if the iris has barely moved.
            known_side: The side of an eye that is known to be upright. The orientation model is then skipped.

        Raises:
            FrameError: `gray` is not a valid frame.
        """
        timer = StageTimer()
        gray = _make_rows_contiguous(gray)
        gate_result, circles = self._localize_iris(gray, use_gate, previous_iris, timer)
        if isinstance(circles, str):
            return Result(gate_result, circles, [], timer.durations_us)

        upper, lower = self._eyelidnet.locate_eyelids(circles.region, circles.iris)
        geometry = EyeGeometry(circles.pupil, circles.iris, upper.curve, lower.curve)
        timer.end_stage("eyelids")

        if known_side == "unknown":
            orientation = estimate_orientation(gray, circles.iris, self.models["orientation"])
            timer.end_stage("orientation")
        else:
            orientation = Orientation(known_side, is_upside_down=False)

        assessment = assess_eye(gray, geometry, self.thresholds, circles.presence)
        quality = assessment.quality
        if orientation.is_upside_down:
            quality = quality._replace(acceptable=False, failed=("rotation", *quality.failed))
        has_tear = quality.acceptable and gate_result.score < MAX_TORN_GATE_SCORE and is_torn(gray, circles.iris)
        timer.end_stage("quality")
        if has_tear:
            return Result(gate_result, "no_iris", [], timer.durations_us)

        key_points = (*upper.key_points, *lower.key_points)
        curves = (assessment.pupil, circles.iris, upper.curve, lower.curve)
        eye = Eye(
            "unknown", *curves, quality, key_points, circles.presence, orientation.side, orientation.left_probability
        )
        return Result(gate_result, None, [eye], timer.durations_us)

    def track(self, gray: GrayImage, previous: Eye) -> Result:
        """Return the eye `previous` at its position in `gray`, from the gate and the circles alone.

        Its eyelids, quality and estimated side are carried over, so it serves to follow an eye, never to select one.
        """
        timer = StageTimer()
        gray = _make_rows_contiguous(gray)
        gate_result, circles = self._localize_iris(gray, True, previous.iris, timer)
        if isinstance(circles, str):
            return Result(gate_result, circles, [], timer.durations_us)
        iris = circles.iris
        scale = iris.r / previous.iris.r
        moved = previous.scale_and_translate(iris.x - scale * previous.iris.x, iris.y - scale * previous.iris.y, scale)
        eye = moved._replace(pupil=circles.pupil, presence=circles.presence)
        return Result(gate_result, None, [eye], timer.durations_us)

    def _localize_iris(
        self, gray: GrayImage, use_gate: bool, previous_iris: Circle | None, timer: StageTimer
    ) -> tuple[GateResult, CircleEstimate | Reason]:
        """Return the gate's decision, and the circles or the reason that there are none."""
        sieve = None if previous_iris else self.models["sieve"]  # it saves time only on frames without an eye
        gate_result, thumbnail = classify_frame(gray, sieve, self.models["gate"], self.models["locator"])
        timer.end_stage("gate")
        if use_gate and not gate_result.accepted:
            return gate_result, "gate_rejected"
        circles = find_circles(gray, thumbnail, self.models["locator"], self.models["refiner"], previous_iris)
        timer.end_stage("circles")
        # The refiner's own threshold presumes that the gate accepted the frame; alone, it passes some smooth frames.
        if circles is None or (not gate_result.accepted and circles.presence < MIN_CONFIDENT_PRESENCE):
            return gate_result, "no_iris"
        return gate_result, circles


def _make_rows_contiguous(gray: GrayImage) -> GrayImage:
    """Validate `gray`, and copy it if it is a rotated or mirrored view, which OpenCV would copy at every stage."""
    validate_frame(gray)
    return gray if gray.strides[1] == 1 else np.ascontiguousarray(gray)
