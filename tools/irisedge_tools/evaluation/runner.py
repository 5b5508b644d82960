"""Run model sets, in int8 and in float, on every case."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from irisedge.config.capture import View
from irisedge.core.results import Result
from irisedge.errors import ModelError
from irisedge.inference.loader import resolve_model_directory
from irisedge.vision.matching.encoder import create_template
from irisedge.vision.pipeline import Pipeline
from irisedge_tools.datasets.dataset import Dataset
from irisedge_tools.evaluation.cases import Case, FrameCase, generate_cases, generate_rendered_cases
from irisedge_tools.evaluation.gallery import Gallery
from irisedge_tools.evaluation.schema import ImageResult, Report
from irisedge_tools.evaluation.scoring import score_case
from irisedge_tools.evaluation.summary import summarize_results
from irisedge_tools.quality.error_discard import (
    MIN_PAIR_COUNT,
    ScoredTemplate,
    compute_error_discard_curve,
    parse_identity,
)
from irisedge_tools.training import checkpoints


class Evaluation(NamedTuple):
    report: Report
    gallery: Gallery


class ModelSetEvaluator:
    """Accumulates the results of one model set."""

    def __init__(self, model_set: str | None) -> None:
        """Load `model_set`: a directory, "unrestricted", or None for the shipped models. Raise ModelError."""
        self._name = model_set or "shipped"
        self._pipeline = Pipeline(model_set)
        self._float_pipeline, self._int8_only_names = load_float_pipeline(
            self._pipeline, resolve_model_directory(model_set)
        )
        self._results: list[ImageResult] = []
        self._float_results: list[ImageResult] = []
        self._rendered_results: list[ImageResult] = []
        self._templates: list[ScoredTemplate] = []
        self._gallery = Gallery()

    def add_case(self, case: Case) -> None:
        scores, result = score_case(self._pipeline, case)
        if case.origin.image_path is None:
            self._rendered_results.append(scores)
            return
        self._results.append(scores)
        self._gallery.add_case(case, scores, result)
        self._add_template(case, result)
        if self._float_pipeline:
            self._float_results.append(score_case(self._float_pipeline, case)[0])

    def build_evaluation(self) -> Evaluation:
        thresholds = {name: model.threshold for name, model in self._pipeline.models.items()}
        gate_threshold = thresholds["gate"]
        summary = summarize_results(self._results, gate_threshold)
        curve = compute_error_discard_curve(self._templates)

        skipped = []
        if unmeasured := [f"{rate.model}: {rate.name}" for rate in summary.rates if not rate.total]:
            skipped.append(f"no image or label measures {'; '.join(unmeasured)}")
        if undecided_count := len([row for row in self._results if row.gate and row.gate.expected_accepted is None]):
            skipped.append(f"the gate's rates omit {undecided_count} labeled eyes that are nearly closed or cut off")
        if curve is None:
            skipped.append(
                f"the error-against-discard curve needs {MIN_PAIR_COUNT} pairs of labeled images of one eye, "
                "named NAME_<number> or NAME<L or R><number>"
            )
        if self._int8_only_names:
            skipped.append(f"no float weights that this version trains for {', '.join(self._int8_only_names)}")
        report = Report(
            name=self._name,
            models=self._pipeline.hashes,
            thresholds=thresholds,
            skipped=skipped,
            int8=summary,
            rendered=summarize_results(self._rendered_results, gate_threshold),
            error_discard=curve,
            float_summary=summarize_results(self._float_results, gate_threshold) if self._float_pipeline else None,
        )
        return Evaluation(report, self._gallery)

    def _add_template(self, case: Case, result: Result) -> None:
        if not (isinstance(case, FrameCase) and case.label and case.origin.image_path and result.eyes):
            return
        if case.origin.is_from_face and case.label.side == "unknown":  # the file name does not say which eye it is
            return
        eye = result.eyes[0]
        identity = f"{parse_identity(case.origin.image_path)} {case.label.side if case.origin.is_from_face else ''}"
        self._templates.append(ScoredTemplate(identity, eye.quality.score, create_template(case.gray, eye)))


def evaluate_model_sets(
    evaluators: Sequence[ModelSetEvaluator], datasets: Sequence[Dataset], view: View, seed: int
) -> list[Evaluation]:
    """Give all `evaluators` the same cases: those of `datasets` in `view`, and synthetic ones drawn from `seed`."""
    torch.set_num_threads(1)
    rng = np.random.default_rng(seed)
    # The rendered cases come first, so that they do not depend on the datasets.
    cases = itertools.chain(generate_rendered_cases(rng), *(generate_cases(data, view, rng) for data in datasets))
    for case in tqdm(cases, "evaluating", unit=" frames", leave=False, disable=None):
        for evaluator in evaluators:
            evaluator.add_case(case)
    return [evaluator.build_evaluation() for evaluator in evaluators]


def load_float_pipeline(int8_pipeline: Pipeline, model_directory: Path) -> tuple[Pipeline | None, list[str]]:
    """Return `int8_pipeline` on the float weights in `model_directory`, and the models that stay in int8.

    The pipeline is None if all of them do.
    """
    models = dict(int8_pipeline.models)
    int8_only_names = []
    for name, model in int8_pipeline.models.items():
        try:
            models[name] = model._replace(
                network=checkpoints.load_checkpoint(model_directory, name, model.variant).predict
            )
        except ModelError:
            int8_only_names.append(name)
    return (Pipeline(models) if len(int8_only_names) < len(models) else None), int8_only_names
