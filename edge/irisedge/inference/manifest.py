"""`manifest.json`: the hash, input shape, variant and threshold of each model in a directory."""

from pathlib import Path
from typing import Annotated

import msgspec

from irisedge.errors import ModelError

MANIFEST_FILE_NAME = "manifest.json"
FORMAT = 1


class ModelEntry(msgspec.Struct, frozen=True):
    sha256: str
    input_shape: tuple[int, ...] = msgspec.field(name="input")  # height, width
    variant: str
    threshold: Annotated[float, msgspec.Meta(ge=0, le=1)]  # the minimum positive score; 0 if the model rejects nothing


class _Header(msgspec.Struct, frozen=True):
    format: int


class _Manifest(_Header, frozen=True):
    models: dict[str, ModelEntry]


def read_manifest(directory: Path) -> dict[str, ModelEntry]:
    """Return the entries of the manifest in `directory`, by model name.

    Raises:
        ModelError: The manifest is missing, invalid, or of another format.
    """
    path = directory / MANIFEST_FILE_NAME
    try:
        text = path.read_text(encoding="utf-8-sig")
        header = msgspec.json.decode(text, type=_Header)
        if header.format != FORMAT:
            raise ModelError(f"{path}: has format {header.format}, but this version reads format {FORMAT}")
        return msgspec.json.decode(text, type=_Manifest).models
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ModelError(f"{path}: invalid manifest: {error}") from None


def write_manifest(directory: Path, entries: dict[str, ModelEntry]) -> None:
    """Write `entries`, by model name, as the manifest of `directory`."""
    content = msgspec.json.format(msgspec.json.encode(_Manifest(FORMAT, entries)))
    (directory / MANIFEST_FILE_NAME).write_bytes(content + b"\n")
