import http.client
import ssl
import subprocess

import pytest
from support.images import render_eye_frame
from support.process import run_cli, wait_until

from irisedge.server import limits


@pytest.fixture
def server(start_in_process):
    return start_in_process().wait_until_healthy()


def test_tokens_are_private_and_authorize_only_their_own_routes(server, tmp_path):
    assert server.address.hostname == "127.0.0.1"
    assert [(tmp_path / f"{role}.token").stat().st_mode & 0o777 for role in server.tokens] == [0o600, 0o600]
    path = server.start_capture()
    image_path = server.wait_until_finished(path)["eyes"][0]["image"]
    api_endpoints = [
        ("POST", "/api/captures"),
        ("GET", path),
        ("GET", f"{path}/events"),
        ("GET", image_path),
        ("DELETE", path),
    ]
    for method, endpoint in api_endpoints:
        statuses = [server.send_request(endpoint, method, role=role).status for role in (None, "wrong", "é", "display")]
        assert statuses == [401, 401, 401, 403], endpoint
    for endpoint in ("/api/screen", "/api/preview", "/api/operator"):
        assert server.send_request(endpoint, role=None).status == 401
        assert server.send_request(endpoint, role="display").status in (200, 204)
    for endpoint in ("/api/screen/start", "/api/screen/cancel"):
        assert server.send_request(endpoint, "POST", role=None).status == 401


def test_serve_prints_both_links_without_the_token_of_a_real_device(start_server, configure_fake_camera):
    configure_fake_camera()
    server = start_server()
    output = server.screen_url + server.process.stdout.readline() + server.process.stdout.readline()
    assert f"console: http://{server.address.netloc}/operator#TOKEN" in output
    assert server.tokens["display"] not in output


def test_display_routes_omit_id_and_reference_during_and_after_capture(start_in_process, configure_fake_camera):
    configure_fake_camera(render_eye_frame(blur=5))
    server = start_in_process().wait_until_healthy()
    path = server.start_capture(timeout=60, reference="subject-17")

    def read_display_routes():
        return str(
            [server.send_request(endpoint, role="display").body for endpoint in ("/api/screen", "/api/operator")]
        )

    wait_until(lambda: server.send_request(path).body["best"])
    text = read_display_routes()
    assert "capturing" in text
    server.send_request(path, "DELETE")
    text += read_display_routes()
    assert path.rpartition("/")[2] not in text
    assert "subject-17" not in text


def test_foreign_host_or_origin_is_rejected(server):
    for host in ("rebound.example", "localhost.rebound.example", "localhost:port"):
        assert server.send_request("/", Host=host).body["error"] == "foreign_host"
    assert server.send_request("/api/captures", "POST", Origin="http://other.example").body["error"] == "foreign_origin"
    for host in ("LOCALHOST:1", "[::1]:8080"):
        assert server.send_request("/", Host=host).status == 200
    assert server.send_request("/", Origin=f"http://{server.address.netloc}").status == 200


def test_connections_beyond_limit_are_rejected_until_others_close(server):
    def is_rejected():
        try:
            server.send_request("/healthz")
        except ConnectionError:
            return True
        return False

    idle_connections = [server.open_connection() for _ in range(limits.MAX_CONNECTIONS)]
    for connection in idle_connections:
        connection.connect()
    wait_until(is_rejected)
    for connection in idle_connections:
        connection.close()
    wait_until(lambda: not is_rejected())


def test_connection_without_request_is_closed_after_timeout(server, monkeypatch):
    monkeypatch.setattr(limits, "CLIENT_TIMEOUT_SECONDS", 0.1)
    connection = server.open_connection()
    connection.connect()
    assert connection.sock.recv(1) == b""
    connection.close()


def test_serve_on_non_loopback_address_without_tls_fails(tmp_path):
    (tmp_path / "device.toml").write_text(f'[kiosk]\ncredentials = "{tmp_path}"')
    completed_process = run_cli("serve", "--source", "demo", "--host", "0.0.0.0", "--config", tmp_path / "device.toml")
    assert completed_process.returncode == 2
    assert "needs TLS" in completed_process.stderr


def test_serve_with_certificate_uses_tls(start_server, tmp_path):
    certificate_path = tmp_path / "certificate.pem"
    key_path = tmp_path / "key.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-out", certificate_path, "-keyout", key_path], check=True, capture_output=True)
    server = start_server("--source", "demo", settings=f'certificate = "{certificate_path}"\nkey = "{key_path}"')
    context = ssl.create_default_context(cafile=certificate_path)
    server.open_connection = lambda: http.client.HTTPSConnection(server.address.netloc, context=context)
    assert server.address.scheme == "https"
    assert server.wait_until_healthy().send_request("/api/screen").status == 200
