"""Load a model directory, and refuse any model that is corrupt or does not fit the stage that runs it."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from irisedge.errors import ModelError
from irisedge.inference.manifest import MANIFEST_FILE_NAME, ModelEntry, read_manifest
from irisedge.inference.runtime import Int8Network, Network

DEFAULT_MODEL_DIRECTORY = Path(str(files("irisedge.models")))
UNRESTRICTED_MODEL_SET = "unrestricted"  # the shipped set that was trained on rendered images alone


class TensorShapes(NamedTuple):
    """The shapes of a model's input and output, without the batch dimension."""

    input: tuple[int, ...]
    output: tuple[int, ...]


class ModelSpec(NamedTuple):
    """What a stage requires of its model."""

    name: str
    shapes: Mapping[str, TensorShapes]  # by variant
    is_optional: bool = False  # if a directory does not list it, the shipped model is used


class Model(NamedTuple):
    network: Network
    variant: str
    threshold: float
    sha256: str


def resolve_model_directory(name: str | os.PathLike[str] | None) -> Path:
    """Return the directory for `name`: a path, "unrestricted", or None for the default shipped set."""
    if name is None:
        return DEFAULT_MODEL_DIRECTORY
    if os.fspath(name) == UNRESTRICTED_MODEL_SET:
        return DEFAULT_MODEL_DIRECTORY / UNRESTRICTED_MODEL_SET
    return Path(name).expanduser()


def load_models(directory: Path, specs: Iterable[ModelSpec]) -> dict[str, Model]:
    """Return the model of each of `specs` in `directory`, by name.

    Raises:
        ModelError: The manifest or a model is missing, corrupt, or does not fit its spec.
    """
    entries = read_manifest(directory)
    models: dict[str, Model] = {}
    for spec in specs:
        if spec.name not in entries and spec.is_optional and directory != DEFAULT_MODEL_DIRECTORY:
            models |= load_models(DEFAULT_MODEL_DIRECTORY, [spec])
            continue
        if spec.name not in entries:
            raise ModelError(f"{directory / MANIFEST_FILE_NAME}: does not list the model {spec.name!r}")
        path = directory / f"{spec.name}.tflite"
        try:
            models[spec.name] = load_model(spec, path.read_bytes(), entries[spec.name])
        except OSError as error:
            raise ModelError(f"{path}: {error.strerror}") from None
        except ModelError as error:
            raise ModelError(f"{path}: {error}") from None
    return models


def load_model(spec: ModelSpec, content: bytes, entry: ModelEntry) -> Model:
    """Return the model in `content`, the bytes of a TFLite file.

    Raises:
        ModelError: `content` does not match `entry`, or either does not fit `spec`.
    """
    if hashlib.sha256(content).hexdigest() != entry.sha256:
        raise ModelError("corrupt or replaced: its SHA-256 differs from the manifest's")
    if entry.variant not in spec.shapes:
        raise ModelError(f"the manifest's variant is {entry.variant!r}, expected {' or '.join(spec.shapes)}")
    shapes = spec.shapes[entry.variant]
    if entry.input_shape != shapes.input:
        raise ModelError(f"the manifest's input is {list(entry.input_shape)}, expected {list(shapes.input)}")
    return Model(Int8Network(content, shapes.input, shapes.output), entry.variant, entry.threshold, entry.sha256)
