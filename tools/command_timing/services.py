"""The HTTP API and the SBI gateway, on loopback."""

import json
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from urllib.request import Request, urlopen

import click
import cv2
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from command_timing.measurement import IRISEDGE, DurationRecorder, format_memory, print_row, scale_count
from irisedge.core.arrays import GrayImage
from irisedge.sources.demo import render_demo_face, render_demo_frame

FRAME_INDICES = range(50, 60)  # of the demo, in focus
SBI_CAPTURE_REQUEST = {
    "purpose": "Registration",
    "specVersion": "0.9.5",
    "timeout": 30_000,
    "transactionId": "timing",
    "bio": [
        {"type": "Iris", "count": 1, "bioSubType": ["Right"], "requestedScore": 0, "deviceId": "1", "deviceSubId": 2}
    ],
}


class Service(NamedTuple):
    url: str
    pid: int

    def send_request(self, method: str, path: str, body: bytes | None = None, token: str | None = None) -> bytes:
        headers = {"Content-Type": "application/json"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        with urlopen(Request(self.url + path, body, headers, method=method), timeout=60) as response:
            content: bytes = response.read()
        return content

    def print_memory(self, title: str) -> None:
        status = Path(f"/proc/{self.pid}/status").read_text()
        kib = {name: int(value) for name, value in re.findall(r"(\w+):\s+(\d+) kB", status)}
        print_row(
            title, f"{format_memory(kib['VmHWM'])} at the peak, {format_memory(kib['RssAnon']).strip()} private now"
        )


def time_services(directory: Path, scale: float) -> None:
    """Time requests, and report memory, with a source of 0.3, 3 and 12 megapixels."""
    _write_signing_files(directory)
    eyes = [render_demo_frame(frame_index)[0] for frame_index in FRAME_INDICES]
    faces = [render_demo_face(frame_index)[0] for frame_index in FRAME_INDICES]
    _time_source(directory, eyes, "eye", scale_count(50, scale))
    _time_source(directory, faces, "face", scale_count(50, scale))
    _time_source(directory, [cv2.resize(face, None, fx=2, fy=2) for face in faces], "face", scale_count(50, scale))


def _time_source(directory: Path, frames: list[GrayImage], view: str, capture_count: int) -> None:
    height, width = frames[0].shape
    size = f"{width}x{height}"
    source = directory / size
    source.mkdir()
    for index, gray in enumerate(frames):
        cv2.imwrite(str(source / f"{index}.pgm"), gray)  # uncompressed, like a camera's frames
    config_path = directory / "device.toml"
    config_path.write_text(f'[kiosk]\ncredentials = "{directory}"\nport = 0')
    token_path = directory / "api.token"

    with _start_service("serve", "--source", source, "--view", view, "--config", config_path) as service:
        probe = cv2.imencode(".png", frames[-1])[1].tobytes()
        _time_api(service, token_path.read_text().strip(), probe, size, capture_count)
        signing_options: list[str | Path] = ["--certificate", directory / "sbi.pem", "--key", directory / "sbi.key"]
        with _start_service(
            "sbi", "--url", service.url, "--token-file", token_path, "--port", "0", *signing_options
        ) as gateway:
            _time_gateway(gateway, size, capture_count)
            gateway.print_memory(f"SBI, {size}: memory")
        service.print_memory(f"serve, {size}: memory")


def _time_api(service: Service, token: str, probe: bytes, size: str, capture_count: int) -> None:
    recorder = DurationRecorder()

    def time_request(title: str, method: str, path: str, body: bytes | None = None) -> bytes:
        with recorder.measure(f"API, {size}: {title}"):
            return service.send_request(method, path, body, token)

    for _ in range(capture_count):
        path = f"/api/captures/{json.loads(time_request('start', 'POST', '/api/captures', b'{}'))['id']}"
        time_request("events, until the end", "GET", f"{path}/events")
        status = json.loads(time_request("status", "GET", path))
        if status["outcome"] != "captured":
            raise click.ClickException(f"a capture at {size} failed: {status}")
        side = status["eyes"][0]["side"]
        time_request("list", "GET", "/api/captures")
        time_request("PNG", "GET", f"{path}/{side}.png")
        time_request("ISO type 7 in JPEG 2000", "GET", f"{path}/{side}.iso?type=7&codec=jp2")
        time_request("verify against a PNG of that size", "POST", f"{path}/verify", probe)
    recorder.print_medians()


def _time_gateway(gateway: Service, size: str, capture_count: int) -> None:
    recorder = DurationRecorder()
    for _ in range(capture_count):
        with recorder.measure(f"SBI, {size}: discovery"):
            gateway.send_request("MOSIPDISC", "/device", b'{"type": "Iris"}')
        with recorder.measure(f"SBI, {size}: info"):
            gateway.send_request("MOSIPDINFO", "/info")
        with recorder.measure(f"SBI, {size}: capture of one eye"):
            response = gateway.send_request("RCAPTURE", "/capture", json.dumps(SBI_CAPTURE_REQUEST).encode())
        error = json.loads(response)["biometrics"][0]["error"]
        if error["errorCode"] != "0":
            raise click.ClickException(f"an SBI capture at {size} failed: {error}")
    recorder.print_medians()


@contextmanager
def _start_service(*arguments: str | Path) -> Iterator[Service]:
    """Run `irisedge` with `arguments`, which prints its URL once it listens."""
    command: list[str | Path] = [IRISEDGE, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            assert process.stdout
            url = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())
            if url is None:
                raise click.ClickException(f"irisedge {arguments[0]} did not start")
            yield Service(url[0], process.pid)
        finally:
            process.terminate()


def _write_signing_files(directory: Path) -> None:
    """Write a self-signed device certificate, sbi.pem, and its key, sbi.key."""
    key = rsa.generate_private_key(65537, 2048)
    name = x509.Name.from_rfc4514_string("CN=timing,O=irisedge")
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
    pem = serialization.Encoding.PEM
    (directory / "sbi.pem").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem))
    key_path = directory / "sbi.key"
    key_path.touch(0o600)
    key_path.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
