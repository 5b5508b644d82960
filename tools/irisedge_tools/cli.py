"""The `irisedge-tools` command. Each subcommand imports what it needs, because PyTorch takes seconds to load."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, get_args

import click

from irisedge.cli.options import FiniteFloatRange
from irisedge.cli.output import ErrorHandlingGroup, escape_control_characters
from irisedge.config.capture import View
from irisedge.errors import IrisEdgeError, ModelError
from irisedge.filesystem import ensure_writable_directory, translate_os_errors
from irisedge.inference.loader import resolve_model_directory
from irisedge.vision.eyelidnet import SCANS
from irisedge.vision.pipeline import MODEL_SPECS, Pipeline
from irisedge_tools.datasets.dataset import Dataset, find_face_frames, open_dataset

EXISTING_DIRECTORY = click.Path(exists=True, file_okay=False, path_type=Path)

datasets_argument = click.argument("dataset_paths", metavar="DATA...", nargs=-1, required=True, type=EXISTING_DIRECTORY)
optional_datasets_argument = click.argument("dataset_paths", metavar="[DATA]...", nargs=-1, type=EXISTING_DIRECTORY)
seed_option = click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
view_option = click.option(
    "--view",
    type=click.Choice(get_args(View)),
    default="auto",
    show_default=True,
    help="Whether an image shows one eye or faces.",
)


def create_output_option(help_text: str) -> Callable[[Any], Any]:
    directory_type = click.Path(file_okay=False, path_type=Path)
    return click.option("--out", "output_directory", required=True, type=directory_type, help=help_text)


def create_model_set_option(flag: str, parameter_name: str, help_text: str) -> Callable[[Any], Any]:
    return click.option(flag, parameter_name, metavar="DIR|unrestricted", help=help_text)


@click.group(cls=ErrorHandlingGroup, context_settings={"help_option_names": ["-h", "--help"]})
def main() -> None:
    """Fit irisedge's models to a camera.

    \b
    Example:
      irisedge-tools train my-camera --from models --out work
      irisedge-tools convert work
      irisedge-tools quantize work my-camera --out my-models
    """
    if not find_spec("litert_torch"):
        raise IrisEdgeError("the desktop tools are not installed; in irisedge's directory, run: pip install '.[tools]'")


@main.command("prepare")
@click.argument("research_directory", metavar="SETS", type=EXISTING_DIRECTORY)
@create_output_option("Receives train/, validation/ and test/.")
def prepare_datasets(research_directory: Path, output_directory: Path) -> None:
    """Convert the public research sets to datasets.

    \b
    Example:
      irisedge-tools prepare research-sets --out build/data
    """
    from irisedge_tools.datasets import research

    ensure_writable_directory(output_directory)
    research.prepare_datasets(research_directory, output_directory)


@main.command("draft")
@click.argument("directory", metavar="DIR", type=EXISTING_DIRECTORY)
@create_model_set_option("--models", "model_set", "The models to use.  [default: the shipped ones]")
@view_option
def draft_label_table(directory: Path, model_set: str | None, view: View) -> None:
    """Write an initial labels.csv for a directory of eye or face images, for you to correct.

    \b
    Example:
      irisedge-tools draft my-camera
    """
    from irisedge_tools.datasets.draft import draft_labels
    from irisedge_tools.datasets.labels import LABELS_FILE_NAME

    def print_skip(image_name: str, reason: str) -> None:
        _print_line(f"no row for {image_name}: {reason}", to_stderr=True)

    ensure_writable_directory(directory)
    row_count = draft_labels(directory, Pipeline(model_set), view, print_skip)
    _print_line(f"{directory / LABELS_FILE_NAME}: {row_count} rows")


@main.command("train")
@optional_datasets_argument
@create_output_option("The work directory, which receives the float weights.")
@click.option(
    "--model", "model_names", multiple=True, type=click.Choice(list(MODEL_SPECS)), help="Train only this. Repeatable."
)
@click.option(
    "--from", "checkpoint_directory", type=EXISTING_DIRECTORY, help="Fine-tune the weights there, such as in models/."
)
@click.option("--steps", "step_count", type=click.IntRange(min=1), help="Batches for each model.  [default: by model]")
@click.option(
    "--learning-rate",
    type=FiniteFloatRange(min=0, max=1, min_open=True),
    help="The peak rate. With --from, it selects full-length training instead of brief fine-tuning.",
)
@click.option("--paper-gate", is_flag=True, help="The paper's gate: one threshold, dense sigmoid networks, momentum.")
@seed_option
def train_models(
    dataset_paths: tuple[Path, ...],
    output_directory: Path,
    model_names: tuple[str, ...],
    checkpoint_directory: Path | None,
    step_count: int | None,
    learning_rate: float | None,
    paper_gate: bool,
    seed: int,
) -> None:
    """Train from scratch or from other weights, on rendered images and on DATA, if given.

    \b
    Example:
      irisedge-tools train my-camera --from models --out work
    """
    from irisedge_tools.training import checkpoints, loop

    datasets = _open_training_datasets(dataset_paths)
    tasks = {}
    for name in model_names or MODEL_SPECS:
        variant = "global" if paper_gate and name == "gate" else None
        if checkpoint_directory:
            tasks[name] = checkpoints.load_checkpoint(checkpoint_directory, name, variant)
        else:
            tasks[name] = checkpoints.create_task(name, seed, variant)
    ensure_writable_directory(output_directory)
    for name, task in tasks.items():
        if checkpoint_directory and learning_rate is None:
            loop.train_task(task, datasets, step_count or loop.FINE_TUNING_STEPS, seed, loop.FINE_TUNING_RATE)
        else:
            loop.train_task(task, datasets, step_count or task.step_count, seed, learning_rate or loop.LEARNING_RATE)
        with translate_os_errors(output_directory):
            checkpoints.save_checkpoint(task, output_directory, name)
        _print_line(str(output_directory / f"{name}.pt"))


@main.command("convert")
@click.argument("work_directory", metavar="WORK", type=EXISTING_DIRECTORY)
@click.option("--scan", type=click.Choice(list(SCANS)), help="EyelidNet's scan. 'paper' steps 4 by 35 px.")
def convert_models(work_directory: Path, scan: str | None) -> None:
    """Convert a work directory's weights to float TFLite models.

    \b
    Example:
      irisedge-tools convert work
    """
    from irisedge_tools.export import workflow

    for name in workflow.list_trained_models(work_directory):
        variant = scan if name == "eyelidnet" else None
        model_path = workflow.convert_model(work_directory, name, variant)
        _print_model(str(model_path), model_path.read_bytes())


@main.command("quantize")
@click.argument("source_path", metavar="WORK", type=click.Path(exists=True, path_type=Path))
@optional_datasets_argument
@create_output_option("Receives the int8 models and their manifest.")
@click.option("--model", "model_name", type=click.Choice(list(MODEL_SPECS)), help="Only this; or which one a file is.")
@create_model_set_option(
    "--base", "base_set", "Supplies the models that a new --out lacks.  [default: the shipped ones]"
)
@click.option(
    "--examples", "example_count", type=click.IntRange(min=1), default=5000, show_default=True, help="To measure drift."
)
@click.option("--reset-thresholds", is_flag=True, help="Replace the thresholds in --out's manifest with the defaults.")
@click.option("--force", is_flag=True, help="Install the models however badly they score.")
@seed_option
def quantize_models(
    source_path: Path,
    dataset_paths: tuple[Path, ...],
    output_directory: Path,
    model_name: str | None,
    base_set: str | None,
    example_count: int,
    reset_thresholds: bool,
    force: bool,
    seed: int,
) -> None:
    """Quantize float models to int8, calibrated on rendered images and on DATA, if given.

    WORK is a directory of <model>.float.tflite files, or one such file from any framework. Nothing is installed
    unless every model scores well enough.

    \b
    Example:
      irisedge-tools quantize work my-camera --out my-models
    """
    from irisedge_tools.export import install, workflow

    float_models = workflow.open_float_models(source_path, model_name)
    datasets = _open_training_datasets(dataset_paths)
    ensure_writable_directory(output_directory)
    installed_entries = install.read_installed_entries(output_directory)
    base_directory = resolve_model_directory(base_set)
    replaced_names = [model.name for model in float_models]
    base_names = [name for name in MODEL_SPECS if name not in replaced_names and not installed_entries]
    base_files = install.read_model_files(base_directory, base_names)

    results = {}
    for model in float_models:
        default_threshold = model.task.threshold
        if model.name in installed_entries and not reset_thresholds:
            model.task.threshold = installed_entries[model.name].threshold
        result = workflow.quantize_model(model, datasets, example_count, seed)
        results[model.name] = result
        _print_model(f"{model.name}.tflite", result.files.int8_model)
        click.echo(
            f"  {model.task.accuracy_description}, of {example_count} augmented examples: "
            f"float {result.float_accuracy:.2f} %, int8 {result.int8_accuracy:.2f} %, drift {result.drift:+.2f} points"
        )
        if model.task.threshold != default_threshold:
            click.echo(f"  threshold {model.task.threshold} kept from the manifest; the default is {default_threshold}")
    failures = [f"{name} {result.failure}" for name, result in results.items() if result.failure]
    if failures and not force:
        raise ModelError(f"{'; '.join(failures)}. Nothing was installed; train further, or pass --force")

    install.install_models(output_directory, base_files | {name: result.files for name, result in results.items()})
    _print_line(f"{output_directory}: installed {', '.join(results)}")
    if base_files:
        _print_line(f"{output_directory}: copied {', '.join(base_files)} from {base_directory}")


@main.command("evaluate")
@datasets_argument
@create_model_set_option("--models", "model_set", "The models to evaluate.  [default: the shipped ones]")
@create_model_set_option("--compare", "compared_set", "A second set, to show beside the first.")
@view_option
@create_output_option("Receives report.json and report.html.")
@seed_option
def evaluate_models(
    dataset_paths: tuple[Path, ...],
    model_set: str | None,
    compared_set: str | None,
    view: View,
    output_directory: Path,
    seed: int,
) -> None:
    """Evaluate every model on datasets that it was not trained on.

    \b
    Example:
      irisedge-tools evaluate my-test-set --compare my-models --out report
    """
    from irisedge_tools.evaluation import report, runner

    model_sets = [model_set] if compared_set is None else [model_set, compared_set]
    evaluators = [runner.ModelSetEvaluator(name) for name in model_sets]
    datasets = [open_dataset(path) for path in dict.fromkeys(dataset_paths)]
    ensure_writable_directory(output_directory)
    evaluations = runner.evaluate_model_sets(evaluators, datasets, view, seed)
    page_path = report.write_report(evaluations, output_directory)
    for line in [*report.format_summary(evaluations), str(page_path)]:
        _print_line(line)


def _open_training_datasets(paths: Sequence[Path]) -> list[Dataset]:
    """Return the datasets without the faces in good/, since the gate sees only the region around one eye."""
    datasets = []
    for dataset in map(open_dataset, paths):
        face_paths = find_face_frames(dataset.good, Pipeline()) if dataset.good else set()
        if face_paths:
            message = (
                f"{dataset.path / 'good'}: ignoring {len(face_paths)} frames of faces; label them to train on them"
            )
            _print_line(message, to_stderr=True)
        datasets.append(dataset._replace(good=[path for path in dataset.good if path not in face_paths]))
    return datasets


def _print_model(name: str, model: bytes) -> None:
    from irisedge_tools.export.validation import count_operators

    operators = ", ".join(f"{count} {operator}" for operator, count in sorted(count_operators(model).items()))
    _print_line(f"{name}: {len(model) / 1000:.0f} kB")
    click.echo(f"  operators: {operators}")


def _print_line(text: str, *, to_stderr: bool = False) -> None:
    click.echo(escape_control_characters(text), err=to_stderr)
