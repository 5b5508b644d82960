"""Encryption with age. A device needs only recipients, which are public keys; readers hold the identities."""

from collections.abc import Callable, Sequence
from pathlib import Path

from irisedge.errors import ConfigError, RecordError

SUFFIX = ".age"
_IDENTITY_PREFIX = "AGE-SECRET-KEY-"


class IdentityError(RecordError):
    """A record is encrypted, and no identity that decrypts it was given. The record itself may be sound."""


def create_encryptor(recipients: Sequence[str]) -> Callable[[bytes], bytes]:
    """Return a function that encrypts to `recipients`; raise ConfigError if one is not an age public key."""
    import pyrage  # imported on first use, to shorten start-up on devices that do not encrypt

    try:
        keys = [pyrage.x25519.Recipient.from_str(recipient) for recipient in recipients]
    except pyrage.RecipientError:
        raise ConfigError("`records.recipients` has an entry that is not an age public key (age1...)") from None
    return lambda content: bytes(pyrage.encrypt(content, keys))


def create_decryptor(identity_path: Path) -> Callable[[bytes], bytes]:
    """Return a function that decrypts with the keys in `identity_path`; raise ConfigError if it has none."""
    import pyrage

    try:
        tokens = identity_path.read_text(encoding="utf-8-sig", errors="replace").split()
        keys = [pyrage.x25519.Identity.from_str(token) for token in tokens if token.startswith(_IDENTITY_PREFIX)]
    except OSError as error:
        raise ConfigError(f"{identity_path}: {error.strerror}") from None
    except pyrage.IdentityError:
        keys = []
    if not keys:
        raise ConfigError(f"{identity_path}: not an identity file in the format of age-keygen")

    def decrypt(content: bytes) -> bytes:
        try:
            return bytes(pyrage.decrypt(content, keys))
        except pyrage.DecryptError as error:
            if _is_wrong_key_error(error):
                raise IdentityError(f"it is encrypted to another key than {identity_path}") from None
            raise RecordError(f"an encrypted file is damaged: {error}") from None

    return decrypt


def _is_wrong_key_error(error: Exception) -> bool:
    """pyrage has one exception class, and distinguishes the causes only in its message."""
    return "No matching keys" in str(error)
