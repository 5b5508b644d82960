"""An `irisedge sbi` process, a client for it, and a test authority."""

import base64
import http.client
import json
import subprocess
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from support.process import build_command

PROVIDER = "Test Provider"
SOCKET_TIMEOUT_SECONDS = 10  # that of MOSIP's desktop client


class Authority:
    """A self-signed authority that issues device certificates."""

    def __init__(self):
        self._key = rsa.generate_private_key(65537, 2048)
        self.certificate = self._sign_certificate("authority", self._key, timedelta(days=1))

    def issue_certificate(self, directory, lifetime=timedelta(days=1), key_size=2048):
        """Write a new key and its certificate to `directory`, and return the gateway's options for them."""
        key = rsa.generate_private_key(65537, key_size)
        certificate = self._sign_certificate("device", key, lifetime)
        pem = serialization.Encoding.PEM
        key_pem = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        (directory / "sbi.key").write_bytes(key_pem)
        (directory / "sbi.pem").write_bytes(certificate.public_bytes(pem))
        return ["--certificate", directory / "sbi.pem", "--key", directory / "sbi.key"]

    def verify_jws(self, token):
        """Check `token` without a JOSE library, and return its payload and its signer's certificate."""
        assert "=" not in token
        signed_text, _, signature = token.rpartition(".")
        header, payload = (json.loads(decode_base64url(part)) for part in signed_text.split("."))
        assert header["alg"] == "RS256"
        assert header["typ"] == "JWT"
        certificate = x509.load_der_x509_certificate(base64.b64decode(header["x5c"][0], validate=True))
        certificate.verify_directly_issued_by(self.certificate)
        public_key = certificate.public_key()
        public_key.verify(decode_base64url(signature), signed_text.encode(), padding.PKCS1v15(), hashes.SHA256())
        return payload, certificate

    def _sign_certificate(self, common_name, key, lifetime):
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string(f"CN=authority,O={PROVIDER}"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={common_name},O={PROVIDER}"),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=2),
            not_valid_after=now + lifetime,
        )
        return builder.sign(self._key, hashes.SHA256())


class SbiResponse(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: Any


class GatewayProcess:
    """`irisedge sbi` in front of the service at `url`. As a context manager, it checks for a clean exit."""

    def __init__(self, url, token_path, *options):
        command = build_command("sbi", "--url", url, "--token-file", token_path, *options)
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        first_line = self.process.stdout.readline()
        assert first_line, self.process.stderr.read()
        self.base_url = first_line.split()[-1]

    @classmethod
    def for_server(cls, server, *options):
        url = f"{server.address.scheme}://{server.address.netloc}"
        return cls(url, server.directory / "api.token", "--port", 0, *options)

    def __enter__(self):
        return self

    def __exit__(self, *exception_info):
        self.process.terminate()
        _, log = self.process.communicate(timeout=60)
        assert "Traceback" not in log, log
        assert self.process.returncode == 0

    def open_request(self, method, path, body=None, **headers):
        """Send a request, with a dict `body` as JSON, and return its connection."""
        connection = http.client.HTTPConnection(urlsplit(self.base_url).netloc, timeout=SOCKET_TIMEOUT_SECONDS)
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
        return connection

    def send_request(self, method, path, body=None, **headers):
        with closing(self.open_request(method, path, body, **headers)) as connection:
            response = connection.getresponse()
            content = response.read()
        return SbiResponse(response.status, response.headers, json.loads(content) if content else None)

    def open_stream(self, **fields):
        return self.open_request("STREAM", "/stream", {"deviceId": "1", "deviceSubId": "3"} | fields).getresponse()

    def get_status(self):
        return self.send_request("MOSIPDISC", "/device", {"type": "Iris"}).body[0]["deviceStatus"]

    def get_info(self):
        [entry] = self.send_request("MOSIPDINFO", "/info").body
        return entry

    def run_capture(self, request, **headers):
        return self.send_request("RCAPTURE", "/capture", request, **headers).body["biometrics"]

    def get_capture_error(self, request):
        """Return the code and the message of a capture that must fail, and so must carry no sample."""
        [entry] = self.run_capture(request)
        assert entry["data"] == ""
        assert entry["hash"] == ""
        return entry["error"]["errorCode"], entry["error"]["errorInfo"]


def create_capture_request(bio=(), **fields):
    """Return a valid RCAPTURE request for both eyes, with `fields` and the fields of `bio` replaced."""
    default_bio = {
        "type": "Iris",
        "count": "2",
        "bioSubType": ["Left", "Right"],
        "exception": [],
        "requestedScore": "40",
        "deviceId": "1",
        "deviceSubId": "3",
        "previousHash": "",
    }
    request = {
        "env": "Developer",
        "purpose": "Registration",
        "specVersion": "0.9.5",
        "timeout": "30000",
        "captureTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "transactionId": "test-1234",
        "bio": [default_bio | dict(bio)],
        "customOpts": None,
    }
    return request | fields


def read_stream_frame(response):
    """Return the next JPEG of a stream, whose framing must be exactly what MOSIP's desktop client parses."""
    assert response.readline() == b"--BoundaryString\r\n"
    assert response.readline() == b"Content-Type: image/jpeg\r\n"
    name, length = response.readline().split()
    assert name == b"Content-Length:"
    assert response.readline() == b"\r\n"
    jpeg = response.read(int(length))
    assert response.read(2) == b"\r\n"
    return jpeg


def decode_base64url(text):
    return base64.b64decode(text + "=" * (-len(text) % 4), altchars="-_", validate=True)
