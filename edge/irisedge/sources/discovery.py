"""File discovery in a directory tree."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path


def walk_files(directory: Path, suffixes: Collection[str]) -> Iterator[Path]:
    """Yield the files under `directory` that have one of `suffixes`, depth first, with frame2 before frame10.

    Hidden files are skipped, and a directory that several links lead to is listed once. A directory that cannot be
    listed is yielded itself, so that the caller reports it with the other unreadable paths.
    """
    visited_inodes = set()
    stack = [(directory, True)]  # not recursion, whose depth is limited
    while stack:
        path, is_directory = stack.pop()
        if not is_directory:
            if path.suffix.lower() in suffixes:
                yield path
            continue
        try:
            status = path.stat()
            if (status.st_dev, status.st_ino) not in visited_inodes:
                visited_inodes.add((status.st_dev, status.st_ino))
                stack.extend((path / entry.name, _is_directory(entry)) for entry in reversed(_list_entries(path)))
        except OSError:
            yield path


def _list_entries(directory: Path) -> list[os.DirEntry[str]]:
    from natsort import natsorted  # here, because the import would slow the start of every camera capture

    with os.scandir(directory) as listing:
        entries = [entry for entry in listing if not entry.name.startswith(".")]
    entries.sort(key=lambda entry: entry.name)  # orders names that differ only in case or leading zeros
    return natsorted(entries, key=lambda entry: entry.name.casefold())


def _is_directory(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link to itself
        return False
