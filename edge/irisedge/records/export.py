"""Export of stored records to unencrypted files."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from irisedge import filesystem
from irisedge.errors import RecordError
from irisedge.records.discovery import get_base_name
from irisedge.records.iso_export import IsoFormat, encode_iso_record
from irisedge.records.png_export import PngKind, encode_eye_png
from irisedge.records.schema import METADATA_FILE, Record
from irisedge.records.store import Store


class ExportCounts(NamedTuple):
    """Counts of eyes."""

    exported: int
    below_threshold: int  # omitted


def export_record(
    store: Store, name: str, output_directory: Path, iso_format: IsoFormat | None, include_below_threshold: bool
) -> ExportCounts:
    """Write each eye of record `name` to `output_directory`: as an ISO record, or as PNG files if no `iso_format`.

    Raises:
        RecordError: If the record cannot be loaded or encoded, or a different file has the name of one of its files.
            Nothing of the record is then written.
        StorageError: If a file cannot be written.
    """
    record = store.load(name)
    indices = [index for index, eye in enumerate(record.eyes) if eye.quality.acceptable or include_below_threshold]
    files = {
        output_directory / f"{get_base_name(name)}-{record.eyes[index].side}{suffix}": content
        for index in indices
        for suffix, content in _encode_eye_files(record, index, iso_format).items()
    }
    with filesystem.translate_os_errors(output_directory):
        _write_missing_files(files)
    return ExportCounts(len(indices), len(record.eyes) - len(indices))


def _encode_eye_files(record: Record, index: int, iso_format: IsoFormat | None) -> dict[str, bytes]:
    """Return the files of the eye at `index`, by the suffix of their names."""
    sample = record.samples[index]
    files: dict[str, bytes]
    if iso_format:
        content = encode_iso_record(sample.gray, sample.eye, record.metadata.time, iso_format)
        files = {f"-type{iso_format.image_type}.iso": content}
    else:
        files = {kind: encode_eye_png(sample.gray, sample.eye, kind) for kind in PngKind if kind != PngKind.IMAGE}
        files[PngKind.IMAGE] = record.files[record.metadata.eyes[index].image]  # encoding it again is the slowest step
    fields = json.loads(record.files[METADATA_FILE])
    fields["eyes"] = [fields["eyes"][index]]
    files[".json"] = json.dumps(fields, indent=2).encode()
    return files


def _write_missing_files(files: Mapping[Path, bytes]) -> None:
    missing_files = {path: content for path, content in files.items() if not _is_exported(path, content)}
    for path, content in missing_files.items():
        try:
            filesystem.write_new_file(path, content)
        except FileExistsError:  # written meanwhile, or a dangling link
            if not _is_exported(path, content):
                raise


def _is_exported(path: Path, content: bytes) -> bool:
    """Return whether `path` has `content`, or False if it is missing; raise RecordError if it has other content."""
    try:
        existing_content = path.read_bytes()
    except FileNotFoundError:
        return False
    if existing_content == content or (path.suffix == ".png" and _have_equal_pixels(existing_content, content)):
        return True
    raise RecordError(f"{path} exists with different content; export to another directory, or delete it")


def _have_equal_pixels(first_png: bytes, second_png: bytes) -> bool:
    """Another version of OpenCV compresses the same pixels to other bytes."""
    if not first_png:
        return False
    first, second = (
        cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED) for png in (first_png, second_png)
    )
    return first is not None and second is not None and np.array_equal(first, second)
