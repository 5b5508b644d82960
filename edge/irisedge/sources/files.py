"""Frames from images, videos and ISO/IEC 19794-6 records."""

import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from irisedge.config.hardware import OrientationConfig
from irisedge.core.frame import Frame, Unreadable, correct_orientation
from irisedge.errors import SourceError
from irisedge.sources import images
from irisedge.sources.discovery import walk_files

VIDEO_SUFFIXES = frozenset(
    {".avi", ".h264", ".h265", ".m2ts", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts"}
    | {".ts", ".webm"}
)
ISO_SUFFIX = ".iso"
DNG_SUFFIX = ".dng"  # listed so that it is rejected by name, not skipped
MEDIA_SUFFIXES = images.SUFFIXES | VIDEO_SUFFIXES | {ISO_SUFFIX, DNG_SUFFIX}
NOMINAL_FRAME_INTERVAL_NS = 10**9 // 30


def list_media_files(path: Path) -> list[Path]:
    """Return the media files under `path`; if there are none, `path` itself, for `read_file` to report."""
    if not os.path.isdir(path):
        return [path]
    return list(walk_files(path, MEDIA_SUFFIXES)) or [path]


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def read_files(paths: Iterable[Path], orientation: OrientationConfig) -> Iterator[Frame | Unreadable]:
    """Yield the frames of `paths` as one stream, whose timestamps increase from 0.

    A video's frames keep their intervals. All other frames, and the files, are NOMINAL_FRAME_INTERVAL_NS apart.
    """
    stream_timestamp_ns = -NOMINAL_FRAME_INTERVAL_NS
    for path in paths:
        previous_timestamp_ns = None
        for frame in read_file(path, orientation):
            if isinstance(frame, Unreadable):
                yield frame
                continue
            stream_timestamp_ns += _compute_interval_ns(previous_timestamp_ns, frame.timestamp_ns)
            previous_timestamp_ns = frame.timestamp_ns
            yield frame._replace(timestamp_ns=stream_timestamp_ns)


def read_file(path: Path, orientation: OrientationConfig) -> Iterator[Frame | Unreadable]:
    """Yield each frame of `path`, corrected by `orientation`, then an `Unreadable` if any could not be read.

    `timestamp_ns` is the file's own, or None.
    """
    try:
        _check_regular_file(path)
        for frame_index, decoded_frame in enumerate(_decode_file(path)):
            frame = decoded_frame._replace(source=str(path), number=frame_index)
            yield correct_orientation(frame, orientation.rotation, orientation.mirrored)
    except SourceError as error:
        yield Unreadable(str(path), str(error))
    except OSError as error:
        yield Unreadable(str(path), describe_os_error(error))


def describe_os_error(error: OSError) -> str:
    """Return the cause of `error`, without its path."""
    if isinstance(error, FileNotFoundError):
        return "no such file or directory"
    return error.strerror or str(error)


def _check_regular_file(path: Path) -> None:
    mode = path.stat().st_mode
    if stat.S_ISDIR(mode):
        os.scandir(path).close()  # raises the error that kept it from being listed, if any
        raise SourceError("the directory contains no images or videos")
    if not stat.S_ISREG(mode):
        raise SourceError("not a regular file")


def _decode_file(path: Path) -> Iterable[Frame]:
    """The video and record decoders are imported on demand, to keep them out of a camera's start-up and memory."""
    suffix = path.suffix.lower()
    if suffix == DNG_SUFFIX:
        raise SourceError(images.DNG_MESSAGE)
    if suffix == ISO_SUFFIX:
        from irisedge.records.iso19794 import decode_iso_record

        images.check_file_size(path.stat().st_size)
        return [Frame(image.gray) for image in decode_iso_record(path.read_bytes())]
    if is_video(path):
        from irisedge.sources.video import read_video

        return read_video(path)
    return images.read_image_frames(path)


def _compute_interval_ns(previous_ns: int | None, current_ns: int | None) -> int:
    """Timestamps may be absent, or jump back where two recordings were concatenated."""
    if previous_ns is None or current_ns is None or current_ns <= previous_ns:
        return NOMINAL_FRAME_INTERVAL_NS
    return current_ns - previous_ns
