"""The service keeps its released routes, keys, error codes and metrics."""

import http.client
import json
import os
import re
import subprocess
from typing import NamedTuple

import pytest
from support.process import build_command, wait_until

METRICS = [
    "irisedge_camera_up ",
    'irisedge_captures_total{outcome="captured"}',
    "irisedge_frames_total{gate=",
    "irisedge_dropped_frames_total ",
    "irisedge_stage_seconds_count{stage=",
    "process_resident_memory_bytes ",
]


class Client(NamedTuple):
    address: str
    tokens: dict[str, str]

    def send_request(self, method, path, body=None, role="api", **headers):
        """Return the status and the body of the response."""
        if role:
            headers["Authorization"] = f"Bearer {self.tokens[role]}"
        connection = http.client.HTTPConnection(self.address, timeout=60)
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        content = response.read()
        connection.close()
        return response.status, content

    def run_capture(self):
        """Return the capture's path and its event stream."""
        body = '{"eyes": "one", "side": null, "timeout": 60, "preset": "enrolment", "reference": "subject 17"}'
        status, content = self.send_request("POST", "/api/captures", body)
        assert status == 202
        path = f"/api/captures/{json.loads(content)['id']}"
        return path, self.send_request("GET", f"{path}/events")[1].decode()


@pytest.fixture(scope="module")
def client(released, tmp_path_factory):
    """A service with the released translation. It uses the released models."""
    home = tmp_path_factory.mktemp("home")
    config_path = home / "device.toml"
    config_path.write_text(f'[kiosk]\nwords = "{released}/words.json"')
    options = ["--source", released / "frames", "--models", released / "models", "--config", config_path, "--port", 0]
    environment = os.environ | {"HOME": str(home)}
    with subprocess.Popen(build_command("serve", *options), stdout=subprocess.PIPE, env=environment) as process:
        try:
            address = re.search(r"http://([\d.:]+)/#", process.stdout.readline().decode())[1]
            state_directory = home / ".local/state/irisedge"
            tokens = {role: (state_directory / f"{role}.token").read_text().strip() for role in ("api", "display")}
            client = Client(address, tokens)
            wait_until(lambda: client.send_request("GET", "/healthz")[0] == 200)
            yield client
        finally:
            process.terminate()


def test_capture_status_keeps_released_keys(client, assert_released_keys):
    path, events = client.run_capture()
    status = json.loads(client.send_request("GET", path)[1])
    assert "event: end" in events
    assert status["state"] == "finished"
    assert status["outcome"] == "captured"
    [side] = status["best"]
    assert_released_keys(status | {"best": {"left": status["best"][side]}}, "output/api-capture.json")


def test_capture_files_keep_released_routes(client):
    path, _ = client.run_capture()
    [side] = json.loads(client.send_request("GET", path)[1])["best"]
    other_side = "right" if side == "left" else "left"
    for suffix in (".png", "-mask.png", "-unwrapped.png", "-unwrapped-mask.png"):
        assert client.send_request("GET", f"{path}/{side}{suffix}")[1].startswith(b"\x89PNG")
    query = "type=7&codec=jp2&include_below_threshold=true"
    assert client.send_request("GET", f"{path}/{side}.iso?{query}")[1].startswith(b"IIR\0")
    assert json.loads(client.send_request("GET", f"{path}/{other_side}.png")[1])["error"] == "no_such_file"
    assert client.send_request("DELETE", path)[0] == 200
    assert client.send_request("GET", path)[0] == 404


@pytest.mark.parametrize(
    ("options", "expected_status", "expected_code"),
    [
        ({"body": '{"eyes": "three"}'}, 400, "bad_request"),
        ({"role": None}, 401, "unauthorized"),
        ({"role": "display"}, 403, "forbidden"),
        ({"Host": "other.invalid"}, 403, "foreign_host"),
        ({"Origin": "http://other.invalid"}, 403, "foreign_origin"),
        ({"method": "GET", "path": "/api/captures/missing"}, 404, "no_such_capture"),
    ],
)
def test_error_keeps_released_status_and_code(client, options, expected_status, expected_code):
    status, content = client.send_request(**{"method": "POST", "path": "/api/captures"} | options)
    error = json.loads(content)
    assert status == expected_status
    assert error["error"] == expected_code
    assert error["message"]


@pytest.mark.parametrize("path", ["/", "/operator"])
def test_page_keeps_released_route(client, path):
    assert b"<html" in client.send_request("GET", path, role=None)[1]


def test_monitoring_keeps_released_keys_and_metrics(client, assert_released_keys):
    client.run_capture()
    metrics = client.send_request("GET", "/metrics", role=None)[1].decode()
    assert [metric for metric in METRICS if metric not in metrics] == []
    assert_released_keys(json.loads(client.send_request("GET", "/healthz", role=None)[1]), "output/healthz.json")
