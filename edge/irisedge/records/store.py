"""A directory of records. Each record is a subdirectory, which is created and deleted atomically."""

import logging
import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TypedDict

import msgspec

from irisedge import filesystem
from irisedge.config.loader import Config, load_config
from irisedge.core.capture import Capture, Outcome
from irisedge.errors import ConfigError, IrisEdgeError, RecordError, StorageError
from irisedge.records import discovery, encryption, schema
from irisedge.records.clock import read_clock
from irisedge.records.encryption import IdentityError
from irisedge.records.integrity import ORIGIN_FILE, RecordReader, Verification, create_integrity_files
from irisedge.records.schema import CaptureSummary, Record, RecordMetadata
from irisedge.records.signing import DeviceKey, load_device_key, load_trusted_keys

logger = logging.getLogger(__name__)

MIN_FREE_BYTES = 10**7


class SaveResult(TypedDict):
    """What `capture --json` prints."""

    outcome: Outcome
    frames: int
    accepted: int
    localized: int
    dropped: int
    eyes: list[dict[str, Any]]  # each a `SavedEyeSchema`
    record: str | None


class Store:
    """Saves, lists, verifies, loads and deletes the records in a directory.

    Args:
        directory: Created at the first save.
        recipients: The age public keys that new records are encrypted to; empty for none. By default, those of the
            configuration that the camera ran with, or else those of `config`.
        identity: The age key file that decrypts records.
        trusted_keys: Files or directories of devices' public keys. If given, `verify` and `load` reject a record that
            none of them has signed.
        config: Names the recipients and the device key. By default, the system's configuration.

    Raises:
        ConfigError: If a recipient, `identity` or one of `trusted_keys` is invalid.
    """

    def __init__(
        self,
        directory: str | os.PathLike[str],
        recipients: Sequence[str] | None = None,
        identity: str | os.PathLike[str] | None = None,
        *,
        trusted_keys: Iterable[str | os.PathLike[str]] | None = None,
        config: Config | None = None,
    ) -> None:
        if isinstance(trusted_keys, str | os.PathLike):
            raise ConfigError("trusted_keys must be a list of paths, not one path")
        if recipients:
            encryption.create_encryptor(recipients)  # an invalid key fails now, not after a capture
        self.directory = Path(directory).expanduser()
        self._recipients = recipients
        self._decrypt = encryption.create_decryptor(Path(identity).expanduser()) if identity else None
        self._trusted_keys = None if trusted_keys is None else load_trusted_keys(trusted_keys)
        self._config = config

    @classmethod
    def from_config(cls, config: Config, directory: str | os.PathLike[str] | None = None) -> Self:
        """Return a store that encrypts and signs as `config` says, in `directory` or else in `records.store`.

        Raises:
            ConfigError: If there is neither a recipient nor `directory`: unencrypted irises need an explicit location.
        """
        if not (directory or config.records.recipients):
            raise ConfigError("name a directory for unencrypted records, or set `records.recipients` in the config")
        return cls(directory or config.records.store, config.records.recipients or None, config=config)

    def check_free_space(self) -> None:
        """Raise StorageError if `directory` is not writable, or has fewer than MIN_FREE_BYTES available."""
        filesystem.ensure_writable_directory(self.directory)
        free_bytes = shutil.disk_usage(self.directory).free
        if free_bytes < MIN_FREE_BYTES:
            raise StorageError(
                f"the disk of {self.directory} is full ({free_bytes // 1000} kB free); export and purge records"
            )

    def save(self, capture: Capture, reference: str | None = None) -> SaveResult:
        """Save `capture` as a new, signed record, unless it has no eye.

        Args:
            capture: The result of `capture` or `capture_from_camera`.
            reference: The caller's identifier of the capture.

        Returns:
            The keys of `capture --json`; `record` is the record's path, or None.

        Raises:
            ConfigError: If `reference` is invalid, or the configuration that names the recipients cannot be read.
            RecordError: If `capture` has a value that a record cannot hold.
            StorageError: If the record cannot be written.
        """
        schema.validate_reference(reference)
        if not capture.samples:
            return _create_save_result(CaptureSummary.from_capture(capture), None)
        recipients = self._select_recipients(capture)
        device_key = self._load_device_key()
        clock = read_clock()
        files = schema.encode_record(capture, clock.time, reference, device_key.device_id if device_key else None)
        suffix = ""
        if recipients:
            suffix = encryption.SUFFIX
            encrypt = encryption.create_encryptor(recipients)
            files = {name + suffix: encrypt(content) for name, content in files.items()}
        record_path = self.directory / discovery.generate_record_name(clock.time)
        while os.path.lexists(record_path):
            record_path = self.directory / discovery.generate_record_name(clock.time)
        _write_record(record_path, files | create_integrity_files(files, record_path.name, clock, device_key))
        return _create_save_result(CaptureSummary.from_capture(capture, f"{record_path}/", suffix), str(record_path))

    def list_records(self) -> list[str]:
        """Return the name of each record, the oldest first. One in a subdirectory is named `<subdirectory>/<record>`.

        Raises:
            SourceError: If `directory` or a subdirectory cannot be read.
        """
        listing = discovery.scan_directory(self.directory)
        if listing.errors:
            raise listing.errors[0]
        return listing.names

    def read_metadata(self, name: str) -> RecordMetadata | None:
        """Return the `record.json` of record `name`, or None if it is encrypted and the store has no identity.

        Unlike `load`, this reads no image and checks no signature.
        """
        reader = RecordReader(self.directory / name)
        if not _is_encrypted(reader):
            return schema.decode_metadata(reader.read_file(schema.METADATA_FILE))
        if not self._decrypt:
            return None
        return schema.decode_metadata(self._decrypt(reader.read_file(schema.METADATA_FILE + encryption.SUFFIX)))

    def verify(self, name: str) -> Verification:
        """Check the checksums and the signature of record `name`, and, unless that needs an identity, its contents.

        Raises:
            RecordError: If the record is damaged, is not trusted, or is encrypted to another key than `identity`.
        """
        verification, _ = self._read_record(name)
        return verification

    def load(self, name: str) -> Record:
        """Verify and return record `name`.

        Raises:
            RecordError: As `verify` does, and if the record is encrypted and the store has no identity.
        """
        _, record = self._read_record(name)
        if record is None:
            raise IdentityError("it is encrypted; give --identity")
        return record

    def delete(self, name: str) -> None:
        """Delete the record or partial record `name`. It is hidden first, so a power failure leaves no half."""
        record_path = self.directory / name
        partial_path = discovery.get_partial_path(record_path)
        try:
            record_path.rename(partial_path)
            filesystem.sync_directory(record_path.parent)
            shutil.rmtree(partial_path)
        except OSError as error:
            raise RecordError(f"cannot delete it: {error.strerror}") from None

    def _select_recipients(self, capture: Capture) -> Sequence[str]:
        if self._recipients is not None:
            return self._recipients
        return capture.recipients or (self._config or load_config()).records.recipients

    def _load_device_key(self) -> DeviceKey | None:
        """Return None if the key is unavailable: an unsigned record is better than a lost capture."""
        try:
            return load_device_key(self._config or load_config())
        except IrisEdgeError as error:
            logger.warning("the record is not signed: %s", error)
            return None

    def _read_record(self, name: str) -> tuple[Verification, Record | None]:
        """The record is None if it is encrypted and the store has no identity."""
        reader = RecordReader(self.directory / name)
        files = {file_name: reader.read_file(file_name) for file_name in reader.file_names if file_name != ORIGIN_FILE}
        verification = reader.verify_signature(self._trusted_keys)
        if _is_encrypted(reader):
            if not self._decrypt:
                return verification, None
            files = {
                file_name.removesuffix(encryption.SUFFIX): self._decrypt(content)
                for file_name, content in files.items()
            }
        record = schema.decode_record(files)
        if record.metadata.device != verification.device:
            raise RecordError(f"it was made by device {record.metadata.device}, whose signature it does not have")
        return verification, record


def _is_encrypted(reader: RecordReader) -> bool:
    return schema.METADATA_FILE + encryption.SUFFIX in reader.file_names


def _write_record(record_path: Path, files: Mapping[str, bytes]) -> None:
    """Write and sync a hidden directory, then rename it. A rename never replaces a directory that has files."""
    partial_path = discovery.get_partial_path(record_path)
    filesystem.ensure_writable_directory(record_path.parent)
    with filesystem.translate_os_errors(record_path.parent):
        filesystem.create_directory(partial_path)
        try:
            for file_name, content in files.items():
                filesystem.write_private(partial_path / file_name, content, sync=True)
            filesystem.sync_directory(partial_path)
            partial_path.rename(record_path)
        except BaseException:
            shutil.rmtree(partial_path, ignore_errors=True)
            raise
        filesystem.sync_directory(record_path.parent)


def _create_save_result(summary: CaptureSummary, record_path: str | None) -> SaveResult:
    result: SaveResult = msgspec.to_builtins(summary) | {"record": record_path}
    return result
