"""`irisedge bench`."""

import os
import sys
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path

import click
import msgspec

from irisedge.acquisition.session import select_camera
from irisedge.cli.options import SECONDS_TYPE, config_option, json_option, models_option, view_option
from irisedge.cli.output import escape_control_characters, print_error, print_warning
from irisedge.config.capture import View
from irisedge.config.hardware import OrientationConfig
from irisedge.config.loader import Config, apply_overrides, load_config
from irisedge.core.frame import Frame
from irisedge.diagnostics.benchmark import comparison, table, workloads
from irisedge.diagnostics.benchmark.machine import describe_machine
from irisedge.diagnostics.benchmark.report import Report, load_report
from irisedge.diagnostics.benchmark.start_up import measure_start_up
from irisedge.errors import BenchmarkError, ConfigError
from irisedge.inference.loader import resolve_model_directory
from irisedge.sources.files import list_media_files, read_files
from irisedge.vision.pipeline import Pipeline

CHART_SUFFIXES = (".png", ".svg", ".pdf")


def _validate_chart_path(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in CHART_SUFFIXES:
        raise click.BadParameter(f"the file name must end in {', '.join(CHART_SUFFIXES)}")
    if path and not find_spec("matplotlib"):
        raise ConfigError("--chart needs matplotlib: install irisedge with the extra [chart]")
    return path


@click.command("bench")
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--source", metavar="SRC", help="Time a live camera: 'camera', or a USB camera's /dev/videoN.")
@click.option("--seconds", "duration_s", type=SECONDS_TYPE, default=5, show_default=True, help="How long to measure.")
@click.option(
    "--compare",
    "baseline_path",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Show the change from this saved run.",
)
@click.option("--markdown", "as_markdown", is_flag=True, help="Print a Markdown table, as for several saved runs.")
@click.option(
    "--chart",
    "chart_path",
    type=click.Path(path_type=Path),
    metavar="FILE",
    callback=_validate_chart_path,
    help="Save a bar chart, as .png, .svg or .pdf.",
)
@view_option
@config_option
@models_option
@json_option
def bench(
    paths: tuple[Path, ...],
    source: str | None,
    duration_s: float,
    baseline_path: Path | None,
    as_markdown: bool,
    chart_path: Path | None,
    view: View | None,
    config_file: Path | None,
    models: Path | None,
    as_json: bool,
) -> None:
    """Measure latency on rendered frames, on your files (as one-eye frames, unless --view), or on the camera.

    A PATH that ends in .json is a run saved from --json, which is shown instead of measuring.

    \b
    Example:
      irisedge bench --json > before.json
      irisedge bench --compare before.json
      irisedge bench after.json --compare before.json
      irisedge bench pi4.json pi5.json --chart boards.svg
    """
    saved_paths = [path for path in paths if path.suffix.lower() == ".json"]
    if source and paths:
        raise click.UsageError("give files or --source, not both")
    if saved_paths and len(saved_paths) < len(paths):
        raise click.UsageError("give saved runs or files to time, not both")
    if as_json and as_markdown:
        raise click.UsageError("give --json or --markdown, not both")
    baseline = load_report(baseline_path) if baseline_path else None

    exit_status = 0
    if saved_paths:
        reports = table.label_by_board({path: load_report(path) for path in saved_paths})
    else:
        report = _run_benchmark(load_config(config_file), models, paths, source, view, duration_s)
        reports = {table.get_board_name(report): report}
        exit_status = 0 if report.start_up else BenchmarkError.exit_status

    _compare_and_warn(reports, baseline)
    _print_reports(reports, as_json, as_markdown)
    if chart_path:
        from irisedge.diagnostics.benchmark.chart import save_chart  # optional, and slow to import

        save_chart(reports, chart_path)
    sys.exit(exit_status)


def _run_benchmark(
    config: Config, models: Path | None, paths: Sequence[Path], source: str | None, view: View | None, duration_s: float
) -> Report:
    """Return a new report. If start-up cannot be timed, print the error and leave `start_up` None."""
    date = datetime.now(UTC).replace(microsecond=0)
    load = os.getloadavg()[0]
    pipeline = Pipeline.from_config(config, models)
    if source:
        config = select_camera(config, source)
        config = apply_overrides(config, capture=apply_overrides(config.capture, view=view))
        measurements = workloads.benchmark_camera(pipeline, config, duration_s)
    elif paths:
        measurements = workloads.benchmark_files(pipeline, _read_frames(paths, config.files), view or "eye", duration_s)
    else:
        measurements = workloads.benchmark_synthetic(pipeline, duration_s)
    report = Report(
        kinds=measurements.workloads,
        machine=describe_machine(load),
        start_up=None,
        camera=measurements.camera,
        capture=measurements.capture,
        input=measurements.input,
        models=pipeline.hashes,
        date=date,
    )
    try:
        report.start_up = measure_start_up(resolve_model_directory(models or config.models.directory))
    except BenchmarkError as error:
        print_error(str(error))
    return report


def _read_frames(paths: Sequence[Path], orientation: OrientationConfig) -> Iterator[Frame]:
    """Yield the frames of `paths`, and print an error for each unreadable file."""
    for frame in read_files([file for path in paths for file in list_media_files(path)], orientation):
        if isinstance(frame, Frame):
            yield frame
        else:
            print_error(f"{frame.source}: {frame.error}")


def _compare_and_warn(reports: dict[str, Report], baseline: Report | None) -> None:
    """Record each report's changes from `baseline`, and print every reason why a comparison may mislead."""
    first_report = next(iter(reports.values()))
    for label, report in reports.items():
        comparison.clear_changes(report)
        warnings = [comparison.describe_load(report)]
        if baseline:
            warnings += comparison.compare_reports(report, baseline)
        else:
            warnings.append(comparison.describe_input_mismatch(report, first_report))
        for warning in filter(None, warnings):
            print_warning(f"{label}: {warning}" if len(reports) > 1 else warning)


def _print_reports(reports: dict[str, Report], as_json: bool, as_markdown: bool) -> None:
    if as_json:
        for report in reports.values():
            click.echo(msgspec.json.encode(report))
        return
    is_markdown = as_markdown or len(reports) > 1
    for line in table.format_markdown(reports) if is_markdown else table.format_table(*reports.values()):
        click.echo(escape_control_characters(line))
