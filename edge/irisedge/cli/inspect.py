"""`irisedge inspect`."""

import json
import sys
from pathlib import Path

import click
import msgspec

from irisedge import filesystem
from irisedge.cli.options import config_option, json_option, models_option, preset_option, view_option
from irisedge.cli.output import escape_control_characters, print_error
from irisedge.config.capture import View
from irisedge.config.loader import apply_overrides, load_config
from irisedge.core.capture import Instruction
from irisedge.core.frame import Unreadable
from irisedge.core.geometry import Circle
from irisedge.core.results import Eye
from irisedge.core.serialization import ResultSchema
from irisedge.diagnostics.inspection import OVERLAY_STEM_SUFFIX, InspectedFrame, Inspector
from irisedge.sources.files import list_media_files
from irisedge.vision.labels import describe_quality, describe_result
from irisedge.vision.pipeline import Pipeline

_ROW_FORMAT = "{:>5}  {:>4}  {:<7}  {:<9}  {:>14}  {:>14}  {:>6}  {:>5}  {:>7}  {:<24}  {}"
_HEADER = _ROW_FORMAT.format(
    "frame", "gate", "side", "estimated", "iris x,y,r", "pupil x,y,r", "usable", "sharp", "quality", "verdict", "source"
)


class InspectedFrameSchema(ResultSchema, frozen=True, kw_only=True):
    source: str
    frame: int
    guidance: Instruction | None


@click.command("inspect")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
@click.option("--no-gate", is_flag=True, help="Localize the frames that the gate rejects, too.")
@click.option(
    "--overlay",
    "overlay_directory",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Save each frame here as a JPEG, with its circles, key points and parabolas.",
)
@preset_option
@view_option
@config_option
@models_option
@json_option
def inspect(
    paths: tuple[Path, ...],
    no_gate: bool,
    overlay_directory: Path | None,
    preset: str | None,
    view: View | None,
    config_file: Path | None,
    models: Path | None,
    as_json: bool,
) -> None:
    """Analyze every frame of images, videos, ISO records or directories.

    \b
    Example:
      irisedge inspect eyes/ --overlay overlays
    """
    config = load_config(config_file)
    pipeline = Pipeline.from_config(config, models, apply_overrides(config.quality, preset=preset))
    files = [file for path in paths for file in list_media_files(path)]
    if overlay_directory:
        filesystem.ensure_writable_directory(overlay_directory)
        files = [file for file in files if not file.stem.endswith(OVERLAY_STEM_SUFFIX)]  # from an earlier run
    inspector = Inspector(pipeline, config, view or "auto", not no_gate, overlay_directory)
    exit_status = 0
    needs_header = True
    hide_progress = sys.stdout.isatty() or not sys.stderr.isatty()
    with click.progressbar(length=len(files), file=sys.stderr, hidden=hide_progress) as progress_bar:
        for item in inspector.inspect_files(files):
            if isinstance(item, Unreadable):
                exit_status = 1
                print_error(f"{item.source}: {item.error}")
                if as_json:
                    click.echo(json.dumps(item._asdict()))
                continue
            if needs_header and not as_json:
                click.echo(_HEADER)
                needs_header = False
            click.echo(_format_json_line(item) if as_json else _format_table_rows(item))
            if item.number == 0:
                progress_bar.update(1)
    sys.exit(exit_status)


def _format_json_line(item: InspectedFrame) -> str:
    """`json` writes the line because, unlike msgspec, it escapes file names that are not UTF-8."""
    line = InspectedFrameSchema.from_result(item.result, source=item.source, frame=item.number, guidance=item.guidance)
    leading_keys = dict.fromkeys(["source", "frame"])  # a subclass's fields would come last
    return json.dumps(leading_keys | msgspec.to_builtins(line))


def _format_table_rows(item: InspectedFrame) -> str:
    """Return a row for each eye, or one row for a frame that has none."""
    rows = [_format_eye_cells(eye) for eye in item.result.eyes]
    if not rows:
        rows = [["-"] * 7 + [describe_result(item.result)]]
    gate_score = f"{item.result.gate.score:.2f}"
    source = escape_control_characters(item.source)
    return "\n".join(_ROW_FORMAT.format(item.number, gate_score, *cells, source) for cells in rows)


def _format_eye_cells(eye: Eye) -> list[str]:
    return [
        eye.side,
        eye.estimated_side,
        _format_circle(eye.iris),
        _format_circle(eye.pupil),
        f"{eye.quality.metrics['usable_iris_area']:.0f} %",
        f"{eye.quality.metrics['sharpness']:.0f}",
        str(eye.quality.score),
        describe_quality(eye.quality),
    ]


def _format_circle(circle: Circle) -> str:
    return ",".join(f"{value:.0f}" for value in circle)
