"""The device key and its certificate, which sign messages as JWS."""

import base64
import logging
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from joserfc import jws
from joserfc.jwk import RSAKey

from irisedge.errors import ConfigError
from irisedge.sbi.schemas import Message

logger = logging.getLogger(__name__)

MIN_KEY_BITS = 2048


class Signer:
    """Signs with one key.

    Attributes:
        organization: That of the certificate's subject, which MOSIP requires to be the device provider.
    """

    def __init__(self, key: rsa.RSAPrivateKey, chain: list[x509.Certificate]) -> None:
        self._certificate = chain[0]
        subject = self._certificate.subject
        organizations = subject.get_attributes_for_oid(x509.NameOID.ORGANIZATION_NAME)
        self.organization = str(organizations[0].value) if organizations else subject.rfc4514_string()
        self._key = RSAKey.import_key(key)
        der_chain = [certificate.public_bytes(serialization.Encoding.DER) for certificate in chain]
        self._header = {"alg": "RS256", "typ": "JWT", "x5c": [base64.b64encode(der).decode() for der in der_chain]}

    @property
    def validity_error(self) -> str | None:
        """Why the certificate is not valid now; None if it is."""
        start = self._certificate.not_valid_before_utc
        end = self._certificate.not_valid_after_utc
        if start <= datetime.now(UTC) <= end:
            return None
        return f"the certificate is valid only from {start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M} UTC"

    def sign_message(self, message: Message) -> str:
        """Return `message` as a compact JWS."""
        return jws.serialize_compact(self._header, msgspec.json.encode(message), self._key)


class SignerFiles:
    """A certificate file and a key file, which may be replaced to rotate the key."""

    def __init__(self, certificate_path: Path, key_path: Path) -> None:
        """Raise ConfigError unless the files contain a certificate and its unencrypted RSA key."""
        self._certificate_path = certificate_path
        self._key_path = key_path
        self._contents = self._read_files()
        self._signer = self._parse_files(*self._contents)

    def get_signer(self) -> Signer:
        """Return the signer of the files' current contents or, while those are not a usable pair, the previous one."""
        try:
            contents = self._read_files()
            if contents != self._contents:
                self._contents = contents
                self._signer = self._parse_files(*contents)
                logger.info("%s: loaded a new certificate", self._certificate_path)
        except ConfigError as error:
            logger.warning("%s; the previous key stays in use", error)
        return self._signer

    def _read_files(self) -> tuple[bytes, bytes]:
        try:
            return self._certificate_path.read_bytes(), self._key_path.read_bytes()
        except OSError as error:
            raise ConfigError(f"{error.filename}: {error.strerror}") from None

    def _parse_files(self, certificate_pem: bytes, key_pem: bytes) -> Signer:
        try:
            chain = x509.load_pem_x509_certificates(certificate_pem)
        except ValueError:
            raise ConfigError(f"{self._certificate_path}: not a PEM certificate") from None
        try:
            key = serialization.load_pem_private_key(key_pem, password=None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            raise ConfigError(f"{self._key_path}: not a PEM private key without a passphrase") from None
        if not isinstance(key, rsa.RSAPrivateKey) or key.key_size < MIN_KEY_BITS:
            raise ConfigError(f"{self._key_path}: SBI requires an RSA key of at least {MIN_KEY_BITS} bits")
        if key.public_key() != chain[0].public_key():
            raise ConfigError(f"{self._key_path}: not the key of the first certificate in {self._certificate_path}")
        return Signer(key, chain)


def encode_unsigned(message: Message) -> str:
    """Return the JSON of `message` in base64url."""
    return encode_base64url(msgspec.json.encode(message))


def encode_base64url(content: bytes) -> str:
    return base64.urlsafe_b64encode(content).decode().rstrip("=")
