"""The device's Ed25519 key, and the public keys that a reader trusts."""

import hashlib
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from irisedge import filesystem
from irisedge.config.loader import Config
from irisedge.errors import ConfigError, StorageError

PUBLIC_KEY_SUFFIXES = (".pem", ".pub")
_DEVICE_ID_LENGTH = 16  # hexadecimal digits
_PUBLIC_KEY_PATTERN = re.compile(rb"-----BEGIN PUBLIC KEY-----.*?-----END PUBLIC KEY-----", re.DOTALL)


class PublicKey:
    """The public key of a device.

    Attributes:
        pem: The key in the format of `openssl pkey -pubout`.
        device_id: The first digits of the SHA-256 of the key's DER encoding.
    """

    def __init__(self, key: Ed25519PublicKey) -> None:
        self._key = key
        self.pem = key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
        der = key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        self.device_id = hashlib.sha256(der).hexdigest()[:_DEVICE_ID_LENGTH]

    @classmethod
    def from_pem(cls, pem: bytes) -> Self:
        """Raise ValueError unless `pem` is an Ed25519 public key."""
        with suppress(ValueError, UnsupportedAlgorithm):
            key = serialization.load_pem_public_key(pem)
            if isinstance(key, Ed25519PublicKey):
                return cls(key)
        raise ValueError("not an Ed25519 public key")

    def is_valid_signature(self, signature: bytes, message: bytes) -> bool:
        try:
            self._key.verify(signature, message)
        except InvalidSignature:
            return False
        return True


class DeviceKey:
    """The private key that signs this device's records."""

    def __init__(self, key: Ed25519PrivateKey) -> None:
        self._key = key
        self.public_key = PublicKey(key.public_key())
        self.device_id = self.public_key.device_id

    def sign_message(self, message: bytes) -> bytes:
        return self._key.sign(message)


def load_device_key(config: Config) -> DeviceKey:
    """Return the device's key, creating it at the first use; raise StorageError if it is inaccessible or damaged."""
    path = Path(config.records.device_key or Path(config.kiosk.credentials, "device.key")).expanduser()
    try:
        try:
            pem = path.read_bytes()
        except FileNotFoundError:
            _create_key_file(path)
            pem = path.read_bytes()
    except OSError as error:
        raise StorageError(f"cannot access the device key {path}: {error.strerror}") from None
    with suppress(ValueError, TypeError, UnsupportedAlgorithm):
        key = serialization.load_pem_private_key(pem, password=None)
        if isinstance(key, Ed25519PrivateKey):
            return DeviceKey(key)
    raise StorageError(f"the device key {path} is not an Ed25519 private key; delete it to have a new one created")


def _create_key_file(path: Path) -> None:
    filesystem.ensure_writable_directory(path.parent)
    pem = Ed25519PrivateKey.generate().private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    with suppress(FileExistsError):  # another process created it first
        filesystem.write_new_file(path, pem)
    filesystem.sync_directory(path.parent)


def load_trusted_keys(paths: Iterable[str | os.PathLike[str]]) -> set[str]:
    """Return the PEM of each public key in `paths`: files of one or more keys, or directories of such files.

    Raises:
        ConfigError: If a path is unreadable, has no public key, or has one that is not Ed25519.
    """
    trusted_keys = set()
    for path in map(Path, paths):
        try:
            blocks = [
                block for file in _list_key_files(path) for block in _PUBLIC_KEY_PATTERN.findall(file.read_bytes())
            ]
            trusted_keys |= {PublicKey.from_pem(block).pem for block in blocks}
        except OSError as error:
            raise ConfigError(f"{error.filename}: {error.strerror}") from None
        except ValueError as error:
            raise ConfigError(f"{path}: {error}") from None
        if not blocks:
            raise ConfigError(f"{path}: has no public key in the format of `irisedge records key`")
    return trusted_keys


def _list_key_files(path: Path) -> list[Path]:
    if not os.path.isdir(path):
        return [path]
    return [file for file in path.iterdir() if file.suffix.lower() in PUBLIC_KEY_SUFFIXES]
