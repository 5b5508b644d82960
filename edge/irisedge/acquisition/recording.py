"""Save a camera's frames, for replay or training."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from irisedge import filesystem
from irisedge.core.frame import Frame
from irisedge.core.results import Result
from irisedge.core.serialization import ResultSchema
from irisedge.vision.png import encode_png

INDEX_FILE_NAME = "frames.jsonl"


class IndexEntry(ResultSchema, frozen=True, kw_only=True):
    """A line of the index file. Field names are public JSON keys."""

    image: str
    time: str  # ISO 8601
    shutter: dict[str, float | None] | None  # the fields of `FrameMetadata`


class RecordingSummary(NamedTuple):
    frame_count: int
    dropped_count: int


def save_recording(frames: Iterable[tuple[Frame, Result]], output_directory: Path) -> RecordingSummary:
    """Write each frame as a PNG file in `output_directory`, and its result to the index file there.

    Raises:
        StorageError: A file cannot be written.
    """
    frame_count = 0
    dropped_count = 0
    with (
        filesystem.translate_os_errors(output_directory),
        filesystem.open_private(output_directory / INDEX_FILE_NAME) as index_file,
    ):
        for frame, result in frames:
            image_name = f"frame{frame.number:06d}.png"
            filesystem.write_private(output_directory / image_name, encode_png(frame.gray))
            entry = IndexEntry.from_result(
                result,
                image=image_name,
                time=datetime.now(UTC).isoformat(),
                shutter=frame.metadata._asdict() if frame.metadata else None,
            )
            index_file.write(msgspec.json.encode(entry) + b"\n")
            frame_count += 1
            dropped_count += frame.metadata.dropped if frame.metadata else 0
    return RecordingSummary(frame_count, dropped_count)
