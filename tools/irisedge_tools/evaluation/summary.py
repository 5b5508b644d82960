"""Aggregate the results of images into the report's metrics."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from irisedge_tools.evaluation import schema
from irisedge_tools.evaluation.metrics import EYELIDS, MAX_FLR_PERCENT
from irisedge_tools.evaluation.rates import compute_percentage, compute_rates
from irisedge_tools.evaluation.schema import Eyelid, EyeOutcome, GateOutcome, ImageResult

FLR_BIN_COUNT = 9
SCORE_BIN_COUNT = 20


def summarize_results(results: list[ImageResult], gate_threshold: float) -> schema.Summary:
    """Return the metrics of `results`. The trade-off curve has a point at `gate_threshold`."""
    eyes = [result.eye for result in results if result.eye]
    by_dataset = defaultdict(list)
    for result in results:
        if result.eye:
            by_dataset["./all" if result.dataset == "all" else result.dataset].append(result.eye)
    eyelid_curves = {}
    for eyelid in EYELIDS:
        if with_eyelid := [eye for eye in eyes if eyelid in eye.eyelids]:
            eyelid_curves[eyelid] = _compute_eyelid_curves(with_eyelid, eyelid)
    return schema.Summary(
        rates=compute_rates(results),
        gate=_summarize_gate(results, gate_threshold),
        eyes={name: _summarize_localizations(group) for name, group in ({"all": eyes} | by_dataset).items()},
        lid_curves=eyelid_curves,
        images=results,
    )


def _summarize_gate(results: Sequence[ImageResult], gate_threshold: float) -> schema.GateSummary:
    good = [result.gate for result in results if result.gate and result.gate.expected_accepted is True]
    bad = [result.gate for result in results if result.gate and result.gate.expected_accepted is False]
    thresholds = sorted({*np.linspace(0.02, 0.98, 49).round(2).tolist(), gate_threshold})
    return schema.GateSummary(
        good_frames=len(good),
        bad_frames=len(bad),
        good_accepted=compute_percentage(len([gate for gate in good if gate.accepted]), len(good)),
        bad_rejected=compute_percentage(len([gate for gate in bad if not gate.accepted]), len(bad)),
        bad_acceptable=len([gate for gate in bad if gate.acceptable]),
        by_kind=_summarize_kinds(results),
        histogram=_bin_scores([gate.score or 0 for gate in good], [gate.score or 0 for gate in bad]),
        sieve_histogram=_bin_scores(
            [gate.sieve_score for gate in good if gate.sieve_score is not None],
            [gate.sieve_score for gate in bad if gate.sieve_score is not None],
        ),
        trade_off=schema.TradeOffCurve(
            threshold=thresholds,
            good_rejected=[compute_percentage(len(good) - _count_accepted(good, t), len(good)) for t in thresholds],
            bad_accepted=[compute_percentage(_count_accepted(bad, threshold), len(bad)) for threshold in thresholds],
        ),
    )


def _count_accepted(outcomes: Sequence[GateOutcome], threshold: float) -> int:
    return len([gate for gate in outcomes if gate.score is not None and gate.score >= threshold])


def _bin_scores(good_scores: list[float], bad_scores: list[float]) -> schema.ScoreHistogram:
    edges = np.linspace(0, 1, SCORE_BIN_COUNT + 1)
    good_counts, _ = np.histogram(np.clip(good_scores, 0, 1), edges)
    bad_counts, _ = np.histogram(np.clip(bad_scores, 0, 1), edges)
    return schema.ScoreHistogram(edges.tolist(), good_counts.tolist(), bad_counts.tolist())


def _summarize_kinds(results: Sequence[ImageResult]) -> list[schema.KindSummary]:
    errors_by_kind = defaultdict(list)
    for result in results:
        if result.gate and result.gate.expected_accepted is not None:
            key = (result.kind, result.gate.expected_accepted, result.synthetic)
            errors_by_kind[key].append(result.gate.accepted != result.gate.expected_accepted)
    summaries = []
    for (kind, is_good, is_synthetic), errors in errors_by_kind.items():
        error_count = errors.count(True)
        error_rate = compute_percentage(error_count, len(errors))
        summaries.append(schema.KindSummary(kind, is_good, is_synthetic, len(errors), error_count, error_rate))
    return sorted(summaries, key=lambda summary: (not summary.good, summary.synthetic))


def _summarize_localizations(eyes: Sequence[EyeOutcome]) -> schema.LocalizationSummary:
    correct_count = len([eye for eye in eyes if eye.are_circles_correct])
    return schema.LocalizationSummary(
        images=len(eyes),
        circles_right_count=correct_count,
        circles_right=compute_percentage(correct_count, len(eyes)),
        upper=_summarize_eyelid(eyes, "upper"),
        lower=_summarize_eyelid(eyes, "lower"),
    )


def _summarize_eyelid(eyes: Sequence[EyeOutcome], eyelid: Eyelid) -> schema.EyelidSummary:
    errors = [eye.eyelids[eyelid] for eye in eyes if eyelid in eye.eyelids]
    correct_count = len([error for error in errors if error.flr <= MAX_FLR_PERCENT])
    return schema.EyelidSummary(
        images=len(errors),
        right=correct_count,
        far=_compute_mean([error.far for error in errors]),
        frr=_compute_mean([error.frr for error in errors]),
        flr=_compute_mean([error.flr for error in errors]),
        accuracy=compute_percentage(correct_count, len(errors)),
    )


def _compute_eyelid_curves(eyes: Sequence[EyeOutcome], eyelid: Eyelid) -> schema.EyelidCurves:
    flr_values = [eye.eyelids[eyelid].flr for eye in eyes]
    flr_limits = np.linspace(0.5, 10, 20).tolist()
    counts = [len([flr for flr in flr_values if flr <= limit]) for limit in flr_limits]
    return schema.EyelidCurves(
        accuracy=schema.AccuracyCurve(flr_limits, [compute_percentage(count, len(eyes)) for count in counts]),
        by_ter=_bin_flr([eye.eyelids[eyelid].ter for eye in eyes], flr_values),
        by_pupil_ratio=_bin_flr([eye.pupil_ratio for eye in eyes], flr_values),
    )


def _bin_flr(keys: list[float], flr_values: list[float]) -> schema.BinnedFlr:
    """Return the mean of `flr_values` in each of FLR_BIN_COUNT equal ranges of `keys`."""
    rounded_keys = np.round(keys, 6)  # keys that differ only by rounding error leave no room for the bins
    counts, edges = np.histogram(rounded_keys, FLR_BIN_COUNT)
    sums, _ = np.histogram(rounded_keys, edges, weights=flr_values)
    means = [total / count if count else None for total, count in zip(sums.tolist(), counts.tolist(), strict=True)]
    return schema.BinnedFlr(edges=edges.tolist(), images=counts.tolist(), mean_flr=means)


def _compute_mean(values: Sequence[float]) -> float | None:
    return round(sum(values) / len(values), 3) if values else None
