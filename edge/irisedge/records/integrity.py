"""The unencrypted files of a record, which prove its integrity and origin without an identity.

The signature covers `SHA256SUMS`, which covers every other file, including the record's name in `origin.json`.
"""

import hashlib
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from irisedge.errors import RecordError
from irisedge.records.clock import ClockReading
from irisedge.records.signing import DeviceKey, PublicKey

CHECKSUM_FILE = "SHA256SUMS"
SIGNATURE_FILE = "SHA256SUMS.sig"
ORIGIN_FILE = "origin.json"
_MIN_FILE_COUNT = 3  # the metadata, an image and its mask
_CHECKSUM_LINE = re.compile(r"(?P<digest>[0-9a-f]{64})  (?P<name>\w[\w.-]*)")


class UntrustedRecordError(RecordError):
    """A record is undamaged, but no trusted key has signed it."""


class Origin(Struct, frozen=True):
    """`origin.json`, which format 1 does not have."""

    record: str
    device: str | None
    public_key: str | None  # PEM; None if the record is unsigned
    clock: ClockReading


def create_integrity_files(
    files: Mapping[str, bytes], record_name: str, clock: ClockReading, device_key: DeviceKey | None
) -> dict[str, bytes]:
    """Return the origin, checksum and signature files for a record of `files`, by name."""
    origin = Origin(
        record=record_name,
        device=device_key.device_id if device_key else None,
        public_key=device_key.public_key.pem if device_key else None,
        clock=clock,
    )
    origin_json = msgspec.json.format(msgspec.json.encode(origin))
    covered_files = {**files, ORIGIN_FILE: origin_json}
    checksums = "".join(f"{_compute_digest(content)}  {name}\n" for name, content in covered_files.items()).encode()
    integrity_files = {ORIGIN_FILE: origin_json, CHECKSUM_FILE: checksums}
    if device_key:
        integrity_files[SIGNATURE_FILE] = device_key.sign_message(checksums)
    return integrity_files


class Verification(NamedTuple):
    """What is known of a sound record without decrypting it."""

    device: str | None  # the ID of the device whose key signed it
    digest: str  # the SHA-256 of SHA256SUMS, equal for all copies of the record


class RecordReader:
    """Reads the files of one record, each checked against its checksum. Every method may raise RecordError."""

    def __init__(self, record_path: Path) -> None:
        self._record_path = record_path
        self._checksums = self._read_unchecked(CHECKSUM_FILE)
        matches = [_CHECKSUM_LINE.fullmatch(line) for line in self._checksums.decode("latin-1").splitlines()]
        self._digests = {match["name"]: match["digest"] for match in matches if match}
        if len(self._digests) < max(len(matches), _MIN_FILE_COUNT):
            raise RecordError(f"{CHECKSUM_FILE} is damaged")

    @property
    def file_names(self) -> Collection[str]:
        return self._digests.keys()

    @property
    def digest(self) -> str:
        return _compute_digest(self._checksums)

    def read_file(self, name: str) -> bytes:
        if name not in self._digests:
            raise RecordError(f"{name} is not in {CHECKSUM_FILE}")
        content = self._read_unchecked(name)
        if _compute_digest(content) != self._digests[name]:
            raise RecordError(f"{name} does not match its checksum")
        return content

    def read_origin(self) -> Origin | None:
        if ORIGIN_FILE not in self._digests:
            return None
        try:
            return msgspec.json.decode(self.read_file(ORIGIN_FILE), type=Origin)
        except (ValueError, RecursionError) as error:
            raise RecordError(f"{ORIGIN_FILE} is damaged: {error}") from None

    def verify_signature(self, trusted_keys: Collection[str] | None) -> Verification:
        """Check the signature against the key in the record, and, unless `trusted_keys` is None, that key too."""
        origin = self.read_origin()
        if origin and origin.record != self._record_path.name:
            raise RecordError(f"it was saved under the name {origin.record}")
        if not (origin and origin.public_key):
            if trusted_keys is not None:
                raise UntrustedRecordError("it is not signed")
            return Verification(None, self.digest)
        try:
            public_key = PublicKey.from_pem(origin.public_key.encode())
        except ValueError as error:
            raise RecordError(f"{ORIGIN_FILE} is damaged: {error}") from None
        if origin.device != public_key.device_id:
            raise RecordError(f"{ORIGIN_FILE} names device {origin.device}, but has the key of {public_key.device_id}")
        if not public_key.is_valid_signature(self._read_unchecked(SIGNATURE_FILE), self._checksums):
            raise RecordError(f"{SIGNATURE_FILE} is not a valid signature of {CHECKSUM_FILE}")
        if trusted_keys is not None and public_key.pem not in trusted_keys:
            raise UntrustedRecordError(f"it is signed by device {public_key.device_id}, whose key is not trusted")
        return Verification(public_key.device_id, self.digest)

    def _read_unchecked(self, name: str) -> bytes:
        try:
            return (self._record_path / name).read_bytes()
        except OSError as error:
            raise RecordError(f"{name}: {error.strerror}") from None


def _compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
