"""A bar chart of several reports. Needs the extra `[chart]`."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib.style
from matplotlib.figure import Figure

from irisedge import filesystem
from irisedge.diagnostics.benchmark.report import Report
from irisedge.diagnostics.benchmark.table import list_workload_names

_GROUP_HEIGHT = 0.8  # of the bars of one workload, in rows


@matplotlib.style.context(["tableau-colorblind10", {"axes.spines.top": False, "axes.spines.right": False}])
def save_chart(reports: Mapping[str, Report], path: Path) -> None:
    """Save the median latency of each workload at `path`, with a bar for each of `reports`, labeled by its key.

    Raises:
        StorageError: `path` cannot be written.
    """
    names = list_workload_names(reports)
    figure = Figure((8, 1 + 0.2 * (len(names) + 1) * (len(reports) + 0.5)), layout="constrained")
    axes = figure.subplots()
    bar_height = _GROUP_HEIGHT / len(reports)
    for report_index, (label, report) in enumerate(reports.items()):
        offset = (report_index + 0.5) * bar_height - _GROUP_HEIGHT / 2
        positions = [names.index(name) + offset for name in report.kinds]
        medians_us = [workload.us["total"].median for workload in report.kinds.values()]
        bars = axes.barh(positions, medians_us, bar_height, label=label)
        axes.bar_label(bars, fmt="{:,.0f}", padding=3, fontsize="small")
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.invert_yaxis()
    axes.set_xscale("log")
    axes.margins(x=0.15)
    axes.set_xlabel("median microseconds a frame (log)")
    for text in figure.legend(loc="outside upper right", frameon=False).get_texts():
        text.set_parse_math(False)
    with filesystem.translate_os_errors(path.parent):
        figure.savefig(path, dpi=150)
