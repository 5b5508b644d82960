"""The report of `records verify --json`, which tells `records purge` what an archive has received."""

import json
import os
import platform
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from irisedge.errors import ConfigError, RecordError
from irisedge.records.discovery import get_base_name
from irisedge.records.encryption import IdentityError
from irisedge.records.integrity import RecordReader, UntrustedRecordError
from irisedge.records.store import Store

Status = Literal["sound", "damaged", "untrusted"]


class ReceiptEntry(Struct, frozen=True, kw_only=True):
    name: str
    location: str  # <host>:<absolute path>
    status: Status
    device: str | None = None
    digest: str | None = None
    error: str | None = None  # a sound record has one if it is encrypted to another key than the given identity


def create_receipt_entry(store: Store, name: str) -> ReceiptEntry:
    """Verify record `name`, and return the result."""
    record_path = store.directory / name
    entry = ReceiptEntry(name=record_path.name, location=_format_location(record_path), status="sound")
    try:
        try:
            verification = store.verify(name)
        except IdentityError as error:  # raised only after the checksums, the signature and trust have passed
            entry = msgspec.structs.replace(entry, error=str(error))
            verification = RecordReader(record_path).verify_signature(trusted_keys=None)
    except UntrustedRecordError as error:
        return msgspec.structs.replace(entry, status="untrusted", error=str(error))
    except RecordError as error:
        return msgspec.structs.replace(entry, status="damaged", error=str(error))
    return msgspec.structs.replace(entry, device=verification.device, digest=verification.digest)


class Receipt:
    """The sound records of an archive; raises ConfigError unless `path` has the output of `records verify --json`."""

    def __init__(self, path: Path) -> None:
        try:
            lines = path.read_text(encoding="utf-8-sig").splitlines()
            entries = [msgspec.convert(json.loads(line), ReceiptEntry) for line in lines if line.strip()]
        except OSError as error:
            raise ConfigError(f"{path}: {error.strerror}") from None
        except (ValueError, RecursionError):
            raise ConfigError(f"{path}: not the output of `irisedge records verify --json`") from None
        self._path = path
        self._entries: dict[str, list[ReceiptEntry]] = {}
        for entry in entries:
            if entry.status == "sound":
                self._entries.setdefault(entry.name, []).append(entry)

    def has_copy(self, store: Store, name: str) -> bool:
        """Return whether the archive has a sound copy of record `name`.

        Raises:
            RecordError: If the checksum file of the record is unreadable, or the receipt lists only the record itself.
        """
        entries = self._entries.get(get_base_name(name))
        if not entries:
            return False
        record_path = store.directory / name
        copies = [entry for entry in entries if entry.location != _format_location(record_path)]
        if not copies:
            raise RecordError(f"{self._path} lists this record itself, not a copy; verify the archive instead")
        return RecordReader(record_path).digest in {entry.digest for entry in copies}


def _format_location(record_path: Path) -> str:
    return f"{platform.node()}:{os.path.realpath(record_path)}"
