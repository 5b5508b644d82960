"""Reports as tables: one run for the terminal, or several in Markdown."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from irisedge.diagnostics.benchmark.report import Report, WorkloadResult
from irisedge.diagnostics.benchmark.summary import summarize_report

_ROW_FORMAT = "{:<32}{:>9}{:>9}{:>9}{:>10}  {}"


def format_table(report: Report) -> Iterator[str]:
    """Yield the latencies of `report` as lines of aligned columns, followed by its summary."""
    yield _ROW_FORMAT.format("microseconds", "median", "95th", "99th", "frames/s", "").rstrip()
    for name, workload in report.kinds.items():
        for stage, latency in workload.us.items():
            label = name if stage == "total" else f"  {stage}"
            percentiles = [f"{value:.0f}" for value in (latency.median, latency.p95, latency.p99)]
            frame_rate = workload.frames_per_second if stage == "total" else ""
            change = "" if latency.change_percent is None else f"{latency.change_percent:+.0f} %"
            yield _ROW_FORMAT.format(label, *percentiles, frame_rate, change).rstrip()
    yield ""
    for label, text in summarize_report(report).items():
        yield f"{label:13}{text}"


def format_markdown(reports: Mapping[str, Report]) -> Iterator[str]:
    """Yield the lines of a Markdown table that has a column for each of `reports`, headed by its key."""
    yield _format_markdown_row(["µs a frame: median (95th percentile)", *reports])
    yield _format_markdown_row(["---"] * (len(reports) + 1))
    for name in list_workload_names(reports):
        yield _format_markdown_row([name, *(_format_workload(report.kinds.get(name)) for report in reports.values())])
    summaries = [summarize_report(report) for report in reports.values()]
    labels = dict.fromkeys(label for summary in sorted(summaries, key=len, reverse=True) for label in summary)
    for label in labels:
        yield _format_markdown_row([label, *(summary.get(label, "-") for summary in summaries)])


def label_by_board(reports: Mapping[Path, Report]) -> dict[str, Report]:
    """Return `reports` keyed by board, with the path added where several ran on the same one."""
    board_counts = Counter(map(get_board_name, reports.values()))
    labeled_reports = {}
    for path, report in reports.items():
        board = get_board_name(report)
        labeled_reports[board if board_counts[board] == 1 else f"{board} ({path})"] = report
    return labeled_reports


def get_board_name(report: Report) -> str:
    """Return the board's model; or the CPU's, for a PC, whose `board` is only its architecture."""
    machine = report.machine
    return machine.cpu if machine.cpu and machine.board in ("x86_64", "aarch64") else machine.board


def list_workload_names(reports: Mapping[str, Report]) -> list[str]:
    """Return the workloads of any of `reports`, in order of appearance."""
    return list(dict.fromkeys(name for report in reports.values() for name in report.kinds))


def _format_workload(workload: WorkloadResult | None) -> str:
    if workload is None:
        return "-"
    total = workload.us["total"]
    change = "" if total.change_percent is None else f", {total.change_percent:+.0f} %"
    return f"{total.median:,.0f} ({total.p95:,.0f}){change}"


def _format_markdown_row(cells: list[str]) -> str:
    escaped_cells = [re.sub(r"[\\|`*<\[]", r"\\\g<0>", cell) for cell in cells]
    return f"| {' | '.join(escaped_cells)} |"
