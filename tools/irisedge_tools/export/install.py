"""Write int8 models to a model directory."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from irisedge.filesystem import translate_os_errors
from irisedge.inference.loader import load_models
from irisedge.inference.manifest import MANIFEST_FILE_NAME, ModelEntry, read_manifest, write_manifest
from irisedge.vision.pipeline import MODEL_SPECS


class ModelFiles(NamedTuple):
    entry: ModelEntry
    int8_model: bytes
    checkpoint: bytes | None  # the float weights, for `evaluate` and for further fine-tuning


def read_installed_entries(directory: Path) -> dict[str, ModelEntry]:
    """Return the manifest's entries by model name, or none if `directory` is not yet a model directory."""
    return read_manifest(directory) if (directory / MANIFEST_FILE_NAME).is_file() else {}


def read_model_files(directory: Path, names: Sequence[str]) -> dict[str, ModelFiles]:
    """Return the models `names` of `directory`, less any optional ones that it lacks.

    Raises:
        ModelError: A model is missing or corrupt.
    """
    if not names:
        return {}
    load_models(directory, [MODEL_SPECS[name] for name in names])
    models = {}
    for name, entry in read_manifest(directory).items():
        if name in names:
            checkpoint_path = directory / f"{name}.pt"
            checkpoint = checkpoint_path.read_bytes() if checkpoint_path.is_file() else None
            models[name] = ModelFiles(entry, (directory / f"{name}.tflite").read_bytes(), checkpoint)
    return models


def install_models(directory: Path, models: Mapping[str, ModelFiles]) -> None:
    """Add `models` to `directory`, or replace those of the same names.

    All files are written first and then renamed, the manifest last. So at any moment the directory loads as it did
    before, or with every new model, or not at all.

    Raises:
        StorageError: A file cannot be written.
    """
    entries = read_installed_entries(directory) | {name: files.entry for name, files in models.items()}
    with translate_os_errors(directory), TemporaryDirectory(prefix=".partial-", dir=directory) as temporary_name:
        staging_directory = Path(temporary_name)
        for name, files in models.items():
            (staging_directory / f"{name}.tflite").write_bytes(files.int8_model)
            if files.checkpoint is not None:
                (staging_directory / f"{name}.pt").write_bytes(files.checkpoint)
        model_paths = list(staging_directory.iterdir())
        write_manifest(staging_directory, entries)
        for name, files in models.items():
            if files.checkpoint is None:  # any weights there are the replaced model's
                (directory / f"{name}.pt").unlink(missing_ok=True)
        for path in [*model_paths, staging_directory / MANIFEST_FILE_NAME]:
            path.replace(directory / path.name)
