"""The report's charts, as SVG."""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from irisedge_tools.evaluation.metrics import MAX_FLR_PERCENT
from irisedge_tools.evaluation.schema import Report, Summary

FIGURE_SIZE_INCHES = (11, 3.4)
COLORS = {"good": "#0072b2", "bad": "#d55e00", "upper": "#0072b2", "lower": "#d55e00"}
THRESHOLD_COLOR = "#777777"


class Series(NamedTuple):
    """One model set in one precision: a column of the tables, and a line of the charts."""

    name: str
    line_style: str
    summary: Summary
    report: Report


def plot_gate_chart(all_series: Sequence[Series]) -> bytes:
    figure = Figure(FIGURE_SIZE_INCHES, layout="constrained")
    sieve_axes, gate_axes, trade_off_axes = figure.subplots(1, 3)
    for name, line_style, summary, report in all_series:
        gate = summary.gate
        for model, axes, histogram in (
            ("sieve", sieve_axes, gate.sieve_histogram),
            ("gate", gate_axes, gate.histogram),
        ):
            for kind, counts in (("good", histogram.good), ("bad", histogram.bad)):
                axes.stairs(counts, histogram.edges, color=COLORS[kind], linestyle=line_style, label=f"{kind}, {name}")
            _mark_threshold(axes, report.thresholds[model], line_style)
        bad_accepted = _replace_none_with_nan(gate.trade_off.bad_accepted)
        good_rejected = _replace_none_with_nan(gate.trade_off.good_rejected)
        threshold = report.thresholds["gate"]
        style: dict[str, Any] = {
            "marker": "o",
            "markevery": [gate.trade_off.threshold.index(threshold)],
            "clip_on": False,
        }
        trade_off_axes.plot(bad_accepted, good_rejected, f"k{line_style}", label=f"{name}, at {threshold:g}", **style)
    sieve_axes.set(title="Sieve", xlabel="score", ylabel="frames", yscale="symlog")
    gate_axes.set(title="Gate", xlabel="score (0 if the sieve rejects)", yscale="symlog")
    trade_off_axes.set(
        title="Over gate thresholds, with the sieve", xlabel="bad accepted, %", ylabel="good rejected, %"
    )
    trade_off_axes.set(xlim=(0, None), ylim=(0, None))
    trade_off_axes.legend(fontsize="small")
    figure.legend(*gate_axes.get_legend_handles_labels(), loc="outside lower center", ncols=8, fontsize="small")
    return _encode_svg(figure)


def plot_eyelid_chart(all_series: Sequence[Series]) -> bytes:
    figure = Figure(FIGURE_SIZE_INCHES, layout="constrained")
    accuracy_axes, occlusion_axes, dilation_axes = figure.subplots(1, 3)
    for name, line_style, summary, _ in all_series:
        for eyelid, curves in summary.lid_curves.items():
            style = {"color": COLORS[eyelid], "linestyle": line_style, "label": f"{eyelid}, {name}"}
            accuracy_axes.plot(curves.accuracy.flr_limit, curves.accuracy.accuracy, **style)
            for axes, bins in ((occlusion_axes, curves.by_ter), (dilation_axes, curves.by_pupil_ratio)):
                edges = np.array(bins.edges)
                bin_centers = (edges[:-1] + edges[1:]) / 2
                axes.plot(bin_centers, _replace_none_with_nan(bins.mean_flr), marker=".", **style)
    _mark_threshold(accuracy_axes, MAX_FLR_PERCENT, "-")
    accuracy_axes.set(title="Accuracy", xlabel="Flr threshold, %", ylabel="eyelids within it, %")
    occlusion_axes.set(title="By occlusion", xlabel="Ter, %", ylabel="mean Flr, %", ylim=(0, None))
    dilation_axes.set(title="By dilation", xlabel="pupil radius / iris radius", ylabel="mean Flr, %", ylim=(0, None))
    accuracy_axes.legend(fontsize="small")
    return _encode_svg(figure)


def plot_error_discard_chart(all_series: Sequence[Series]) -> bytes:
    """Plot the curve of the report of each of `all_series` that has one."""
    figure = Figure(FIGURE_SIZE_INCHES, layout="constrained")
    axes = figure.subplots()
    for name, line_style, _, report in all_series:
        if curve := report.error_discard:
            discarded = 100 * np.array(curve.discard_fractions)
            label = f"{name}: {curve.pair_count} pairs, distance threshold {curve.threshold:.3f}"
            axes.plot(discarded, 100 * np.array(curve.error_rates), f"k{line_style}", label=label)
            ideal_error_rates = 100 * np.array(curve.ideal_error_rates)
            axes.plot(discarded, ideal_error_rates, line_style, color=THRESHOLD_COLOR, label=f"{name}: ideal")
    axes.set(xlabel="pairs discarded by quality score, %", ylabel="false non-matches, %", ylim=(0, None))
    axes.legend(fontsize="small")
    return _encode_svg(figure)


def _mark_threshold(axes: Axes, threshold: float, line_style: str) -> None:
    axes.axvline(threshold, color=THRESHOLD_COLOR, linestyle=line_style, linewidth=1)
    style: dict[str, Any] = {"rotation": 90, "ha": "right", "va": "center", "size": "small"}
    axes.text(threshold, 0.7, f"threshold {threshold:g}", transform=axes.get_xaxis_transform(), **style)


def _replace_none_with_nan(values: list[float | None]) -> list[float]:
    return [np.nan if value is None else value for value in values]


def _encode_svg(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg")
    return buffer.getvalue()
