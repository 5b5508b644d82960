"""`irisedge capture`."""

import json
import sys
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from time import monotonic
from typing import get_args

import click

from irisedge.acquisition.device import open_device
from irisedge.acquisition.messages import load_messages
from irisedge.acquisition.session import is_camera_source
from irisedge.cli.options import (
    SECONDS_TYPE,
    config_option,
    json_option,
    models_option,
    preset_option,
    source_option,
    view_option,
)
from irisedge.cli.output import escape_control_characters, print_error
from irisedge.cli.signals import create_stop_event
from irisedge.config.capture import Eyes, Side, View
from irisedge.config.loader import apply_overrides, load_config
from irisedge.core.capture import Capture, Instruction
from irisedge.core.frame import Frame
from irisedge.core.results import Result
from irisedge.errors import ConfigError, DutyCycleExceededError, IrisEdgeError, StorageError
from irisedge.records.attempts import AttemptLog, AttemptOutcome
from irisedge.records.schema import validate_reference
from irisedge.records.store import SaveResult, Store
from irisedge.vision.labels import describe_quality
from irisedge.vision.pipeline import Pipeline


@click.command("capture")
@source_option
@click.option(
    "--out",
    "output_directory",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The directory for the record. Required unless records are encrypted.",
)
@click.option("--reference", metavar="TEXT", help="Your own identifier for the capture, stored in its record.")
@click.option(
    "--timeout",
    "timeout_seconds",
    type=SECONDS_TYPE,
    metavar="S",
    help="The maximum duration in seconds.  [default: 20; files: no limit]",
)
@click.option("--eyes", type=click.Choice(get_args(Eyes)), help="The eyes to collect.  [default: auto, those in view]")
@click.option("--side", type=click.Choice(get_args(Side)), help="The side of an eye that is seen alone.")
@click.option("--missing-eye", type=click.Choice(get_args(Side)), help="An eye that the subject cannot show; recorded.")
@preset_option
@view_option
@config_option
@models_option
@json_option
def capture(
    source: str,
    output_directory: Path | None,
    reference: str | None,
    timeout_seconds: float | None,
    eyes: Eyes | None,
    side: Side | None,
    missing_eye: Side | None,
    preset: str | None,
    view: View | None,
    config_file: Path | None,
    models: Path | None,
    as_json: bool,
) -> None:
    """Save the best frame of each eye in a source.

    \b
    Example:
      irisedge capture --source demo --out captures
    """
    config = load_config(config_file)
    stop = create_stop_event()
    validate_reference(reference)
    if not (output_directory or config.records.recipients):
        raise ConfigError(
            "name a directory for unencrypted records with --out, or set `records.recipients` in the config"
        )
    store = Store.from_config(config, output_directory)
    pipeline = Pipeline.from_config(config, models, apply_overrides(config.quality, preset=preset))
    is_live = source == "demo" or is_camera_source(source)
    printer = InstructionPrinter(load_messages(config.kiosk).instructions if is_live else {})
    with closing(open_device(source, config, view)) as device:
        capture_config = apply_overrides(
            device.capture_config, eyes=eyes, side=side, missing_eye=missing_eye, timeout_seconds=timeout_seconds
        )
        capture_result, summary = _capture_and_save(
            lambda: device.capture(pipeline, capture_config, stop, printer),
            store,
            reference,
            AttemptLog.from_config(config),
        )
    _print_report(capture_result, summary, as_json)
    sys.exit(_get_exit_status(capture_result))


def _capture_and_save(
    run_capture: Callable[[], Capture], store: Store, reference: str | None, attempt_log: AttemptLog
) -> tuple[Capture, SaveResult]:
    """Run one capture and save it. The attempt is logged however it ends."""
    start_s = monotonic()

    def log_attempt(outcome: AttemptOutcome, record: str | None = None, error: IrisEdgeError | None = None) -> None:
        attempt_log.append(
            trigger="command",
            outcome=outcome,
            capture=capture_result,
            record=record,
            error=error,
            duration_seconds=monotonic() - start_s,
        )

    capture_result = None
    try:
        store.check_free_space()
        capture_result = run_capture()
        summary = store.save(capture_result, reference)
    except IrisEdgeError as error:
        is_refusal = capture_result is None and isinstance(error, StorageError | DutyCycleExceededError)
        log_attempt("refused" if is_refusal else "failed", error=error)
        raise
    has_failed = capture_result.fault is not None and not capture_result.samples
    log_attempt("failed" if has_failed else capture_result.outcome, record=summary["record"])
    return capture_result, summary


class InstructionPrinter:
    """An observer that prints each new instruction to standard error."""

    def __init__(self, texts: Mapping[Instruction, str]) -> None:
        self._texts = texts
        self._previous: Instruction | None = None

    def __call__(self, frame: Frame, result: Result, capture_result: Capture) -> None:
        instruction = capture_result.instruction
        if self._texts and instruction and instruction != self._previous:
            self._previous = instruction
            with suppress(OSError):  # a closed terminal must not abort the capture
                click.secho(self._texts[instruction], bold=True, err=True)


def _print_report(capture_result: Capture, summary: SaveResult, as_json: bool) -> None:
    for file in capture_result.unreadable:
        print_error(f"{file.source}: {file.error}")
    if as_json:
        click.echo(json.dumps(summary))
    else:
        click.echo(
            f"{capture_result.outcome}: {capture_result.frames} frames seen, {capture_result.accepted} passed the gate"
        )
        for sample, saved_eye in zip(capture_result.samples, summary["eyes"], strict=True):
            quality = sample.eye.quality
            click.echo(
                f"{sample.eye.side} eye: frame {sample.frame}, quality {quality.score}, {describe_quality(quality)}"
            )
            click.echo(f"  {escape_control_characters(saved_eye['image'])}")
    if capture_result.fault:
        print_error(str(capture_result.fault))


def _get_exit_status(capture_result: Capture) -> int:
    if capture_result.fault:
        return capture_result.fault.exit_status
    return 0 if capture_result.outcome == "captured" and not capture_result.unreadable else 1
