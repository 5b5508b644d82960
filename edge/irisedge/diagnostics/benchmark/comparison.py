"""The comparison of a report with a baseline."""

from collections.abc import Iterator

from irisedge.diagnostics.benchmark.report import BenchmarkInput, Report
from irisedge.diagnostics.benchmark.summary import describe_input

MAX_IDLE_LOAD = 1.5  # a preceding benchmark leaves a load average of up to 1


def compare_reports(report: Report, baseline: Report) -> list[str]:
    """Set `change_percent` in each latency that both have, unless their inputs differ; return the warnings."""
    if mismatch := describe_input_mismatch(report, baseline):
        return [f"{mismatch}, so no change is shown"]
    for name in report.kinds.keys() & baseline.kinds.keys():
        for stage, latency in report.kinds[name].us.items():
            baseline_latency = baseline.kinds[name].us.get(stage)
            if baseline_latency and baseline_latency.median:
                latency.change_percent = round(100 * (latency.median / baseline_latency.median - 1), 1)
    return list(_describe_differences(report, baseline))


def clear_changes(report: Report) -> None:
    """Remove the changes from the baseline with which a saved `report` was compared when it ran."""
    for workload in report.kinds.values():
        for latency in workload.us.values():
            latency.change_percent = None


def describe_input_mismatch(first: Report, second: Report) -> str | None:
    """Return a warning if the two reports are known to have timed different inputs."""
    if _is_same_input(first.get_input(), second.get_input()):
        return None
    return f"the runs timed different inputs: {describe_input(first)} against {describe_input(second)}"


def describe_load(report: Report) -> str | None:
    """Return a warning if other processes were busy when `report` was measured."""
    load = report.machine.load
    if load is None or load <= MAX_IDLE_LOAD:
        return None
    return f"the load average was {load}, so other processes may have slowed the run"


def _is_same_input(first: BenchmarkInput, second: BenchmarkInput) -> bool:
    if first.description is None or second.description is None:
        return first.kind == second.kind
    return first == second


def _describe_differences(report: Report, baseline: Report) -> Iterator[str]:
    if report.get_input().kind != "rendered" and not (report.input and baseline.input):
        yield "one run does not record its input; check that both timed the same frames in the same view"
    for name in ("board", "cpu", "governor", "throttling", "versions"):
        value = getattr(report.machine, name)
        baseline_value = getattr(baseline.machine, name)
        if value and baseline_value and value != baseline_value:
            yield f"the runs differ in {name}: {value} against {baseline_value}"
    if report.models and baseline.models and report.models != baseline.models:
        yield "the runs used different models"
    if load_warning := describe_load(baseline):
        yield f"in the baseline, {load_warning}"
