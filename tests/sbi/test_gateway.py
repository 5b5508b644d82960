"""What MOSIP's cases leave out: unusable eyes, access, TLS and start-up. The service plays files, over TLS."""

import asyncio
import http.client
import io
import json
import shutil
import socket
import ssl
import subprocess
import time
from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path
from unittest.mock import Mock

import pytest
from click.testing import CliRunner
from PIL import Image
from support import mosip_validators as validators
from support.images import render_empty_frame, render_eye_frame, render_face_frame, write_frames
from support.sbi import GatewayProcess, create_capture_request, read_stream_frame
from support.server import KioskServer

from irisedge.cli.main import main
from irisedge.core.geometry import Circle
from irisedge.sbi import capture, client, schemas
from irisedge.sbi.errors import ErrorCode, SbiError

ALLOWED_ORIGIN = "https://registration.example"
LEFT_EYE = {"count": "1", "deviceSubId": "1", "bioSubType": ["Left"]}


def render_subject(seed=2, radius=112, closures=(0, 0)):
    return render_face_frame((Circle(1152, 648, radius), seed, closures))[0]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("service")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-out", "tls.pem", "-keyout", "tls.key"], cwd=directory, check=True)
    settings = f'certificate = "{directory}/tls.pem"\nkey = "{directory}/tls.key"'
    server = KioskServer(directory, settings, ["--source", write_frames(directory / "frames", [render_empty_frame()])])
    context = ssl.create_default_context(cafile=directory / "tls.pem")
    server.open_connection = lambda: http.client.HTTPSConnection(server.address.netloc, context=context)
    yield server.wait_until_healthy()
    server.stop()


@pytest.fixture(scope="module")
def tls_options(server):
    return ["--ca-certificate", server.directory / "tls.pem"]


@pytest.fixture(scope="module")
def gateway(server, signing_options, tls_options):
    options = ["--allow-origin", f"{ALLOWED_ORIGIN.upper()}:443/", "--provider-id", "partner-7"]
    with GatewayProcess.for_server(server, *signing_options, *tls_options, *options) as gateway:
        yield gateway


@pytest.fixture
def set_frames(server):
    def replace_frames(frames):
        shutil.rmtree(server.directory / "frames")
        write_frames(server.directory / "frames", frames)

    return replace_frames


def test_capture_over_tls_with_json_numbers_and_lower_case_hash_succeeds(gateway, set_frames, authority):
    set_frames([render_subject()] * 3)
    bio = {"count": 2, "deviceId": 1, "deviceSubId": 3, "requestedScore": 40.5, "previousHash": "ab" * 32}
    request = create_capture_request(bio, timeout=30000)
    response = gateway.send_request("RCAPTURE", "/capture", request)
    validators.check_samples(response.body["biometrics"], request, ["Left", "Right"], authority)
    assert response.headers["Cache-Control"] == "no-store"
    assert response.headers["Location"] == gateway.base_url
    assert response.headers["Connection"] == "close"
    assert "Content-Length" in response.headers
    data = validators.decode_message(response.body["biometrics"][0]["data"], authority)
    assert data["env"] == "Developer"
    assert data["digitalIdDecoded"]["deviceProviderId"] == "partner-7"


def test_capture_of_subject_with_one_eye_succeeds_only_with_exception(gateway, set_frames, authority):
    set_frames([render_subject(closures=(1, 0))] * 3)
    assert gateway.get_capture_error(create_capture_request(timeout="1500"))[0] in ("101", "505")
    request = create_capture_request({"count": "1", "bioSubType": None, "exception": ["Right"]}, timeout="9000")
    validators.check_samples(gateway.run_capture(request), request, ["Left"], authority)


def test_capture_of_poor_eye_returns_it_at_timeout(gateway, set_frames, authority):
    set_frames([render_eye_frame(blur=5)] * 2)
    request = create_capture_request(LEFT_EYE | {"requestedScore": "90"}, timeout="700")
    start_time = time.monotonic()
    entries = gateway.run_capture(request)
    assert time.monotonic() - start_time >= 0.7
    validators.check_samples(entries, request, ["Left"], authority)
    assert int(authority.verify_jws(entries[0]["data"])[0]["qualityScore"]) < 90


@pytest.mark.parametrize(
    ("render_frames", "expected_code", "expected_cause"),
    [
        (lambda: [render_empty_frame()], "101", "no left eye"),
        (lambda: [render_subject(radius=95)] * 3, "506", "under 210 px"),
        (lambda: [render_subject(2, closures=(1, 0))] * 3 + [render_subject(3)] * 6, "504", "subject changed"),
    ],
    ids=["nobody", "small irises", "two subjects"],
)
def test_capture_without_two_usable_eyes_of_one_subject_is_an_error(
    gateway, set_frames, render_frames, expected_code, expected_cause
):
    set_frames(render_frames())
    code, message = gateway.get_capture_error(create_capture_request(timeout="1500"))
    assert expected_cause in message
    assert code == expected_code


@pytest.mark.parametrize(
    ("side", "failed_metrics", "expected_code"),
    [("unknown", [], ErrorCode.UNKNOWN_SIDE), ("left", ["rotation"], ErrorCode.WRONG_ORIENTATION)],
)
def test_capture_of_eye_without_side_or_upside_down_fetches_no_record(side, failed_metrics, expected_code):
    eye = client.Eye(side, client.Circle(r=110), client.Quality(score=80, failed=failed_metrics))
    status = client.CaptureStatus("id", "finished", "camera", instruction=None, best={}, eyes=[eye])
    api = Mock(client.ApiClient)
    api.run_capture.return_value = nullcontext(status)
    api.wait_until_ended.return_value = status
    body = json.dumps(create_capture_request(LEFT_EYE)).encode()
    plan = capture.plan_capture(schemas.parse_request(body, schemas.CaptureRequest))
    with pytest.raises(SbiError) as error:
        asyncio.run(capture.capture_samples(api, plan, "Developer"))
    assert error.value.code == expected_code
    api.fetch_registration_record.assert_not_called()


@pytest.mark.parametrize(
    ("request_body", "expected_code", "expected_cause"),
    [
        (b"", "501", "truncated"),
        (b"\xff{", "501", "malformed"),
        (b'{"customOpts": ' + b"[" * 8000, "501", "invalid request"),
        (create_capture_request(customOpts={"x": "y" * 9000}), "501", "8192 bytes"),
        (create_capture_request(purpose="Auth"), "501", "purpose"),
        (create_capture_request(specVersion="1.0.0"), "501", "specVersion"),
        (create_capture_request(timeout="0"), "501", "timeout"),
        (create_capture_request(transactionId="abcd\n"), "112", "transactionId"),
        (create_capture_request(transactionId=None), "112", "transactionId"),
        (create_capture_request({"type": "Face"}), "501", "type"),
        (create_capture_request({"deviceId": "2"}), "106", "deviceId"),
        (create_capture_request({"deviceSubId": "1"}), "501", "bioSubType"),
        (create_capture_request({"requestedScore": "nan"}), "501", "requestedScore"),
        (create_capture_request({"previousHash": "xyz"}), "501", "previousHash"),
        (create_capture_request({"exception": ["Left"]}), "109", "count is 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_capture_with_invalid_request_names_cause(gateway, request_body, expected_code, expected_cause):
    code, message = gateway.get_capture_error(request_body)
    assert expected_cause in message
    assert code == expected_code


def test_authentication_capture_is_refused(gateway):
    [entry] = gateway.send_request("CAPTURE", "/capture", create_capture_request(purpose="Auth")).body["biometrics"]
    assert entry["error"]["errorCode"] == "502"
    assert entry["data"] == ""


@pytest.mark.parametrize(("device_type", "expected_count"), [("Biometric Device", 1), ("Iris", 1), ("Finger", 0)])
def test_discovery_lists_device_only_for_its_types(gateway, device_type, expected_count):
    assert len(gateway.send_request("MOSIPDISC", "/device", {"type": device_type}).body) == expected_count


@pytest.mark.parametrize("method", ["OPTIONS", "RCAPTURE"])
@pytest.mark.parametrize(
    "headers",
    [{"Host": "other.example"}, {"Origin": "null"}, {"Origin": f"{ALLOWED_ORIGIN}.other.example"}],
    ids=str,
)
def test_request_with_foreign_host_or_origin_is_refused(gateway, method, headers):
    response = gateway.send_request(method, "/capture", create_capture_request(), **headers)
    assert response.status == 403
    assert list(response.body) == ["error"]
    assert "Access-Control-Allow-Origin" not in response.headers


def test_request_from_named_origin_passes_preflight(gateway):
    preflight = gateway.send_request("OPTIONS", "/info", Origin=ALLOWED_ORIGIN)
    assert preflight.headers["Access-Control-Allow-Origin"] == ALLOWED_ORIGIN
    assert preflight.headers["Access-Control-Allow-Methods"] == "MOSIPDISC, MOSIPDINFO, STREAM, RCAPTURE"
    assert preflight.headers["Access-Control-Allow-Headers"] == "Content-Type"
    response = gateway.send_request("MOSIPDINFO", "/info", Origin=ALLOWED_ORIGIN)
    assert response.headers["Access-Control-Allow-Origin"] == ALLOWED_ORIGIN
    assert response.body[0]["error"]["errorCode"] == "0"


def test_stream_ends_at_its_timeout_or_when_another_starts(gateway, set_frames):
    set_frames([render_eye_frame()])
    with gateway.open_stream() as first_stream, gateway.open_stream(timeout="300") as second_stream:
        assert Image.open(io.BytesIO(read_stream_frame(second_stream))).width == 400
        first_stream.read()  # each returns only when its stream has ended
        second_stream.read()


def test_file_frames_are_not_signed_for_production(server, signing_options, tls_options):
    with GatewayProcess.for_server(server, *signing_options, *tls_options, "--environment", "Production") as gateway:
        assert gateway.get_status() == "Not Ready"
        code, message = gateway.get_capture_error(create_capture_request())
    assert code == "110"
    assert "only as Developer" in message


def test_device_with_untrusted_tls_certificate_is_not_connected(server, signing_options):
    with GatewayProcess.for_server(server, *signing_options) as gateway:
        code, message = gateway.get_capture_error(create_capture_request())
    assert code == "202"
    assert "CERTIFICATE_VERIFY_FAILED" in message


def test_half_rotated_key_keeps_previous_one_and_expired_key_is_reported(server, authority, tls_options, tmp_path):
    with GatewayProcess.for_server(server, *authority.issue_certificate(tmp_path), *tls_options) as gateway:
        (tmp_path / "sbi.key").write_text("being replaced")
        validators.check_signatures(gateway.get_info(), authority)
        assert gateway.get_status() == "Ready"
        authority.issue_certificate(tmp_path, lifetime=timedelta(days=-1))
        assert gateway.get_status() == "Not Ready"
        assert gateway.get_capture_error(create_capture_request())[0] == "107"


def test_gateway_loads_no_vision_or_gpio_library(gateway, set_frames):
    set_frames([render_eye_frame()])
    with gateway.open_stream() as stream:
        read_stream_frame(stream)
    assert gateway.run_capture(create_capture_request(LEFT_EYE))[0]["data"]
    mapped_files = Path(f"/proc/{gateway.process.pid}/maps").read_text()
    assert "/PIL/" in mapped_files
    for library in ("/cv2/", "/numpy/", "litert", "gpio"):
        assert library not in mapped_files


def test_start_with_unusable_option_names_cause(server, authority, signing_options, tmp_path):
    weak_options = authority.issue_certificate(tmp_path, key_size=1024)
    (tmp_path / "other").mkdir()
    other_key_path = authority.issue_certificate(tmp_path / "other")[-1]
    (tmp_path / "utf-16.token").write_text("token", encoding="utf-16")
    with socket.create_server(("127.0.0.1", 0)) as occupied_port:
        for options, expected_cause in [
            (["--url", "http://kiosk.invalid:8080"], "needs https"),
            (["--url", "localhost:8080"], "expected a URL"),
            (["--token-file", tmp_path / "utf-16.token"], "one line of ASCII"),
            (signing_options[:2], "given together"),
            (weak_options, "at least 2048 bits"),
            ([*signing_options, "--key", other_key_path], "not the key of"),
            ([*signing_options, "--certificate", other_key_path], "not a PEM certificate"),
            (["--allow-origin", "*"], "expected an origin"),
            (["--port", occupied_port.getsockname()[1]], "cannot listen"),
        ]:
            required_options = ["--url", server.address.geturl(), "--token-file", server.directory / "api.token"]
            arguments = [str(argument) for argument in ("sbi", *required_options, "--port", 0, *options)]
            result = CliRunner(env={"AIOHTTP_NO_EXTENSIONS": None}).invoke(main, arguments)  # restores the variable
            assert expected_cause in result.stderr
            assert result.exit_code == 2
