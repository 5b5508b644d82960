"""Durable file writes. Most files show irises, so only their owner may read them.

What root creates gets the owner of its directory, so that a command run with sudo does not lock the service out.
"""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

from irisedge.errors import StorageError

PRIVATE_FILE_MODE = 0o600
PRIVATE_DIRECTORY_MODE = 0o700


@contextmanager
def translate_os_errors(directory: Path) -> Iterator[None]:
    """Convert an OSError to a StorageError that names `directory`."""
    try:
        yield
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) and directory.is_file() else error.strerror
        raise StorageError(f"cannot save in {directory}: {cause}") from None


def ensure_writable_directory(directory: Path) -> None:
    """Create `directory` if it is missing; raise StorageError unless a file can be created in it."""
    with translate_os_errors(directory):
        missing_parents = list(takewhile(lambda path: not os.path.lexists(path), directory.parents))
        for parent in reversed(missing_parents):
            create_directory(parent, mode=0o777, exist_ok=True)
        create_directory(directory, exist_ok=True)
        TemporaryFile(dir=directory).close()


def create_directory(path: Path, mode: int = PRIVATE_DIRECTORY_MODE, *, exist_ok: bool = False) -> None:
    """Create the directory `path`, whose parent must exist."""
    if exist_ok and os.path.isdir(path):
        return
    with _open_directory(path.parent) as parent:
        try:
            os.mkdir(path.name, mode, dir_fd=parent)
        except FileExistsError:
            if exist_ok and os.path.isdir(path):  # created by another process meanwhile
                return
            raise
        with _open_directory(path.name, os.O_RDONLY | os.O_NOFOLLOW, parent) as descriptor:
            _copy_owner(os.fstat(parent), descriptor)


def open_private(path: Path) -> BinaryIO:
    """Create `path` with PRIVATE_FILE_MODE, in place of any file or link of that name, and open it for writing."""
    path.unlink(missing_ok=True)
    return os.fdopen(_create_file(path, os.O_WRONLY), "wb")


def write_private(path: Path, content: bytes, *, sync: bool = False) -> None:
    """Write `content` to `open_private(path)`; with `sync`, flush it to the disk."""
    with open_private(path) as stream:
        stream.write(content)
        if sync:
            _sync_file(stream)


def write_atomically(path: Path, content: bytes, mode: int) -> None:
    """Replace `path` with a file of `content` and `mode`; a power failure leaves the old file or the new one."""
    temporary_path = path.with_name(f".{path.name}.partial")
    with translate_os_errors(path.parent):
        with open_private(temporary_path) as stream:
            stream.write(content)
            with suppress(FileNotFoundError):
                _copy_owner(path.lstat(), stream.fileno())
            if mode != PRIVATE_FILE_MODE:
                os.fchmod(stream.fileno(), mode)
            _sync_file(stream)
        temporary_path.replace(path)
        sync_directory(path.parent)


def write_new_file(path: Path, content: bytes) -> None:
    """Create the private file `path` atomically, or raise FileExistsError. The caller syncs the directory."""
    temporary_path = path.with_name(f".{secrets.token_urlsafe(12)}.partial")
    try:
        write_private(temporary_path, content, sync=True)
        try:
            os.link(temporary_path, path)
        except OSError as error:
            # FAT, as on most USB drives, has no hard links.
            if error.errno not in (errno.EPERM, errno.ENOTSUP, errno.ENOSYS):
                raise
            if os.path.lexists(path):
                raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), path) from None
            temporary_path.rename(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def append_line(path: Path, line: bytes) -> None:
    """Append `line` and a newline to the private file `path`, creating it if necessary, and sync it."""
    flags = os.O_RDWR | os.O_APPEND | os.O_NOFOLLOW
    try:
        descriptor = _create_file(path, flags)
    except FileExistsError:
        descriptor = os.open(path, flags)
    with os.fdopen(descriptor, "ab") as stream:
        size = os.fstat(descriptor).st_size
        if size and os.pread(descriptor, 1, size - 1) != b"\n":  # a power failure truncated the last line
            stream.write(b"\n")
        stream.write(line + b"\n")
        _sync_file(stream)


def sync_directory(directory: Path) -> None:
    """Flush the entries of `directory` to the disk."""
    with _open_directory(directory, os.O_RDONLY) as descriptor:
        os.fsync(descriptor)


def _sync_file(stream: BinaryIO) -> None:
    stream.flush()
    os.fsync(stream.fileno())


def _create_file(path: Path, flags: int) -> int:
    """Return the descriptor of a new file. O_EXCL follows no link, so only a new file changes its owner."""
    with _open_directory(path.parent) as parent:
        descriptor = os.open(path.name, flags | os.O_CREAT | os.O_EXCL, PRIVATE_FILE_MODE, dir_fd=parent)
        _copy_owner(os.fstat(parent), descriptor)
    return descriptor


def _copy_owner(status: os.stat_result, descriptor: int) -> None:
    """If this process is root, give the file at `descriptor` the owner and group in `status`."""
    if os.geteuid() == 0:
        with suppress(OSError):  # the file system has no owners, or the container does not map this one
            os.fchown(descriptor, status.st_uid, status.st_gid)


@contextmanager
def _open_directory(path: Path | str, flags: int = os.O_PATH, parent: int | None = None) -> Iterator[int]:
    descriptor = os.open(path, flags | os.O_DIRECTORY, dir_fd=parent)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
