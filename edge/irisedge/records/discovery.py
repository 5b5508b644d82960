"""The names of records, and the search for records in a directory tree."""

import os
import re
import secrets
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from irisedge.errors import RecordError, SourceError

_RECORD_PATTERN = re.compile(r"\d{8}T\d{6}Z-[0-9a-f]{12}")
_PARTIAL_RECORD_PATTERN = re.compile(rf"\.{_RECORD_PATTERN.pattern}\.partial")
_SYSTEM_DIRECTORIES = ("lost+found", "System Volume Information")  # unreadable, at the root of a removable drive


class Listing(NamedTuple):
    """The contents of a directory tree. A name is a path relative to its root, such as `site-a/<record>`."""

    names: list[str]  # the oldest first
    partial_names: list[str]  # the hidden directories that interrupted writes and deletions left
    errors: list[SourceError]  # one for each unreadable subdirectory


def generate_record_name(time: datetime) -> str:
    return f"{time:%Y%m%dT%H%M%SZ}-{secrets.token_hex(6)}"


def is_record(path: Path) -> bool:
    """Return whether `path` has the name of a record."""
    return bool(_RECORD_PATTERN.fullmatch(path.name))


def get_partial_path(path: Path) -> Path:
    """Return the hidden path that the record at `path` has while it is written or deleted."""
    if _PARTIAL_RECORD_PATTERN.fullmatch(path.name):
        return path
    if not is_record(path):
        raise RecordError(f"{path.name!r} is not the name of a record")
    return path.with_name(f".{path.name}.partial")


def parse_record_time(name: str) -> datetime:
    """Return the time in the name of a record or a partial record, which needs no identity to read."""
    try:
        return datetime.fromisoformat(get_base_name(name).lstrip(".").partition("-")[0])
    except ValueError:
        raise RecordError("its name has no valid time") from None


def get_base_name(name: str) -> str:
    """Return `name` without its subdirectories."""
    return name.rpartition("/")[2]


def scan_directory(root: Path) -> Listing:
    """Find the records at any depth under `root`, except in hidden directories; raise SourceError if unreadable."""
    listing = Listing([], [], [])
    visited = set()  # links may form loops
    pending_prefixes = [""]
    while pending_prefixes:
        prefix = pending_prefixes.pop()
        directory = root / prefix
        try:
            status = directory.stat()
            if (status.st_dev, status.st_ino) in visited:
                continue
            visited.add((status.st_dev, status.st_ino))
            with os.scandir(directory) as entries:
                for entry in entries:
                    if _RECORD_PATTERN.fullmatch(entry.name):
                        listing.names.append(prefix + entry.name)
                    elif _PARTIAL_RECORD_PATTERN.fullmatch(entry.name):
                        listing.partial_names.append(prefix + entry.name)
                    elif _is_searchable(entry):
                        pending_prefixes.append(f"{prefix}{entry.name}/")
        except OSError as error:
            source_error = SourceError(f"{directory}: {error.strerror}")
            if not prefix:
                raise source_error from None
            listing.errors.append(source_error)
    listing.names.sort(key=lambda name: (get_base_name(name), name))
    listing.partial_names.sort()
    return listing


def _is_searchable(entry: os.DirEntry[str]) -> bool:
    if entry.name.startswith(".") or entry.name in _SYSTEM_DIRECTORIES:
        return False
    return os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir()
