"""Present the evaluations of one or two model sets: `report.json`, `report.html` and a summary for the terminal."""

import base64
import json
from collections.abc import Sequence
from pathlib import Path

import jinja2
import msgspec

from irisedge import filesystem
from irisedge_tools.evaluation import gallery, metrics, plots
from irisedge_tools.evaluation.plots import Series
from irisedge_tools.evaluation.runner import Evaluation

# Charts and columns name a set by its letter, which is short and, unlike a path, safe in any font.
SET_LETTERS = ("A", "B")
_LINE_STYLES = (("-", ":"), ("--", "-."))  # for each set, of int8 and of float


def write_report(evaluations: Sequence[Evaluation], output_directory: Path) -> Path:
    """Write both files to `output_directory`, readable only by their owner, and return the path of the page."""
    report, *compared_reports = (evaluation.report for evaluation in evaluations)
    if compared_reports:
        report = msgspec.structs.replace(report, compare=compared_reports[0])
    page_path = output_directory / "report.html"
    contents = {
        output_directory / "report.json": json.dumps(msgspec.to_builtins(report), indent=1),
        page_path: _render_page(evaluations),
    }
    for path, text in contents.items():
        filesystem.write_atomically(path, text.encode(errors="backslashreplace"), filesystem.PRIVATE_FILE_MODE)
    return page_path


def format_summary(evaluations: Sequence[Evaluation]) -> list[str]:
    """Return the lines of a table of the int8 models' rates, and of what was skipped."""
    reports = dict(zip(SET_LETTERS, (evaluation.report for evaluation in evaluations), strict=False))
    columns = {f"{letter}, your data": report.int8 for letter, report in reports.items()}
    columns |= {f"{letter}, rendered": report.rendered for letter, report in reports.items()}
    rows = [("", *columns)]
    for rates in zip(*(summary.rates for summary in columns.values()), strict=True):
        if any(rate.total for rate in rates):
            rows.append((f"{rates[0].model}: {rates[0].name}", *(format_rate(r.count, r.total) for r in rates)))
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return [
        *(f"{letter}: {report.name}" for letter, report in reports.items()),
        *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows),
        *(f"skipped: {note}" for note in _list_skipped(evaluations)),
    ]


def format_rate(count: int, total: int) -> str:
    """Return a percentage with its counts, or a dash if `total` is 0."""
    return f"{100 * count / total:.1f} % ({count}/{total})" if total else "-"


def _list_skipped(evaluations: Sequence[Evaluation]) -> list[str]:
    """Return each set's notes once; those that do not apply to every set start with the set's letter."""
    notes = []
    for letter, (report, _) in zip(SET_LETTERS, evaluations, strict=False):
        for note in report.skipped:
            is_shared = all(note in other.report.skipped for other in evaluations)
            notes.append(note if is_shared else f"{letter}: {note}")
    return list(dict.fromkeys(notes))


def _render_page(evaluations: Sequence[Evaluation]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.filters["format_mean"] = lambda value: "-" if value is None else f"{value:.2f}"
    all_series = []
    int8_series = []
    for letter, (int8_style, float_style), (report, _) in zip(SET_LETTERS, _LINE_STYLES, evaluations, strict=False):
        int8_series.append(Series(f"{letter} int8", int8_style, report.int8, report))
        all_series.append(int8_series[-1])
        if report.float_summary:
            all_series.append(Series(f"{letter} float", float_style, report.float_summary, report))
    has_curve = any(series.report.error_discard for series in int8_series)
    return environment.get_template("report.html").render(
        evaluations=dict(zip(SET_LETTERS, evaluations, strict=False)),
        all_series=all_series,
        skipped=_list_skipped(evaluations),
        metrics=metrics,
        format_rate=format_rate,
        gallery_titles=gallery.TITLES,
        gate_chart=plots.plot_gate_chart(all_series),
        eyelid_chart=plots.plot_eyelid_chart(all_series) if all_series[0].summary.lid_curves else None,
        error_discard_chart=plots.plot_error_discard_chart(int8_series) if has_curve else None,
    )
