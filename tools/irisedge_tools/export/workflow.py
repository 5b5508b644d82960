"""The two export steps: `<name>.pt` to `<name>.float.tflite`, and that to an int8 model."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from irisedge.errors import ModelError
from irisedge.filesystem import translate_os_errors
from irisedge.inference.loader import load_model
from irisedge.inference.manifest import ModelEntry
from irisedge.inference.runtime import Network
from irisedge.vision.pipeline import MODEL_SPECS
from irisedge_tools.datasets.dataset import Dataset
from irisedge_tools.export import validation
from irisedge_tools.export.convert import convert_to_tflite
from irisedge_tools.export.install import ModelFiles
from irisedge_tools.export.quantize import quantize_to_int8
from irisedge_tools.training import checkpoints
from irisedge_tools.training.examples import Examples, generate_examples
from irisedge_tools.training.task import Task

FLOAT_MODEL_SUFFIX = ".float.tflite"
CALIBRATION_EXAMPLE_COUNT = 500
MIN_ACCURACY_PERCENT = 70
MAX_DRIFT_POINTS = 5
MIN_DRIFT_EXAMPLE_COUNT = 5  # fewer lost examples than this may be chance


class FloatModel(NamedTuple):
    name: str
    path: Path
    content: bytes
    network: Network
    task: Task  # gives the examples, the variant and the default threshold
    checkpoint: bytes | None


class QuantizationResult(NamedTuple):
    files: ModelFiles
    example_count: int
    float_accuracy: float  # a percentage
    int8_accuracy: float

    @property
    def drift(self) -> float:
        return self.int8_accuracy - self.float_accuracy

    @property
    def failure(self) -> str | None:
        """Why the int8 model is unfit for the device, or None."""
        if self.int8_accuracy < MIN_ACCURACY_PERCENT:
            return f"scores {self.int8_accuracy:.1f} %, under {MIN_ACCURACY_PERCENT} %"
        if -self.drift > max(MAX_DRIFT_POINTS, 100 * MIN_DRIFT_EXAMPLE_COUNT / self.example_count):
            return f"loses {-self.drift:.1f} points in int8, more than {MAX_DRIFT_POINTS}"
        return None


def list_trained_models(work_directory: Path) -> list[str]:
    """Return the names of the models that have a checkpoint in `work_directory`. Raise ModelError if none has."""
    names = [name for name in checkpoints.TASKS if (work_directory / f"{name}.pt").is_file()]
    if not names:
        raise ModelError(f"{work_directory}: contains no trained weights, such as gate.pt")
    return names


def convert_model(work_directory: Path, name: str, variant: str | None) -> Path:
    """Write the float TFLite model of the checkpoint `name`, and return its path. `variant` replaces the saved one.

    Raises:
        ModelError: The checkpoint is corrupt, or needs an operator that the device may lack.
    """
    task = checkpoints.load_checkpoint(work_directory, name, variant)
    model = convert_to_tflite(task)
    with add_path_to_error(work_directory / f"{name}.pt"):
        validation.check_operators(model)
    model_path = work_directory / f"{name}{FLOAT_MODEL_SUFFIX}"
    with translate_os_errors(work_directory):
        if variant:
            checkpoints.save_checkpoint(task, work_directory, name)
        model_path.write_bytes(model)
    return model_path


def open_float_models(source_path: Path, name: str | None) -> list[FloatModel]:
    """Return the float models at `source_path`, a work directory or one TFLite file from any framework.

    `name` selects one model of a directory, or says which model a file is; by default, its name starts with that.

    Raises:
        ModelError: A float model is missing or outdated, or the device could not run it.
    """
    if source_path.is_file():
        name = name or source_path.name.partition(".")[0]
        if name not in MODEL_SPECS:
            raise ModelError(f"{source_path}: say which model it is, with --model {' or '.join(MODEL_SPECS)}")
        return [_open_float_model(name, source_path, None)]
    models = []
    for model_name in [name] if name else MODEL_SPECS:
        path = source_path / f"{model_name}{FLOAT_MODEL_SUFFIX}"
        checkpoint_path = source_path / f"{model_name}.pt"
        if checkpoint_path.is_file():
            if not path.is_file() or path.stat().st_mtime < checkpoint_path.stat().st_mtime:
                raise ModelError(
                    f"{path}: missing, or older than its weights; run `irisedge-tools convert {source_path}`"
                )
            models.append(_open_float_model(model_name, path, checkpoint_path))
        elif path.is_file():
            models.append(_open_float_model(model_name, path, None))
    if not models:
        raise ModelError(f"{source_path}: contains no float model, such as {name or 'gate'}{FLOAT_MODEL_SUFFIX}")
    return models


def quantize_model(model: FloatModel, datasets: Sequence[Dataset], example_count: int, seed: int) -> QuantizationResult:
    """Return `model` in int8, with its accuracy at the threshold of its task.

    Args:
        model: The model to quantize.
        datasets: With the renderer, the source of the calibration and test examples.
        example_count: The number of examples on which to measure the accuracy.
        seed: Determines the examples.

    Raises:
        ModelError: The model cannot be quantized fully.
    """
    task = model.task
    spec = MODEL_SPECS[model.name]
    inputs, targets = generate_examples(task, datasets, CALIBRATION_EXAMPLE_COUNT + example_count, seed)
    calibration_images = list(inputs[:CALIBRATION_EXAMPLE_COUNT])
    test_examples = Examples(inputs[CALIBRATION_EXAMPLE_COUNT:], targets[CALIBRATION_EXAMPLE_COUNT:])
    with add_path_to_error(model.path):
        try:
            int8_model = quantize_to_int8(model.content, calibration_images, task.output_limit)
        except (ValueError, RuntimeError) as error:
            raise ModelError(f"cannot be quantized: {error}") from None
        validation.check_integer_only(int8_model)
        sha256 = hashlib.sha256(int8_model).hexdigest()
        entry = ModelEntry(sha256, spec.shapes[task.variant].input, task.variant, task.threshold)
        int8_network = load_model(spec, int8_model, entry).network
    return QuantizationResult(
        files=ModelFiles(entry, int8_model, model.checkpoint),
        example_count=example_count,
        float_accuracy=validation.compute_accuracy(task, model.network, test_examples),
        int8_accuracy=validation.compute_accuracy(task, int8_network, test_examples),
    )


@contextmanager
def add_path_to_error(path: Path) -> Iterator[None]:
    """Prefix `path` to the message of a ModelError raised in the context, and convert an OSError likewise."""
    try:
        yield
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from None


def _open_float_model(name: str, path: Path, checkpoint_path: Path | None) -> FloatModel:
    """Without a checkpoint, the model's tensor shapes determine its variant."""
    shapes = MODEL_SPECS[name].shapes
    task = checkpoints.load_checkpoint(checkpoint_path.parent, name) if checkpoint_path else None
    with add_path_to_error(path):
        content = path.read_bytes()
        variant = validation.match_float_variant(content, {task.variant: shapes[task.variant]} if task else shapes)
        validation.check_operators(content)
    return FloatModel(
        name=name,
        path=path,
        content=content,
        network=validation.load_float_network(content),
        task=task or checkpoints.create_task(name, 0, variant),
        checkpoint=checkpoint_path.read_bytes() if checkpoint_path else None,
    )
