"""Run `irisedge serve`, and send it requests."""

import http.client
import json
import subprocess
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from support.process import build_command, wait_until

TIMEOUT_SECONDS = 60


class Response(NamedTuple):
    status: int
    body: Any  # parsed if it is JSON, else bytes


def write_config(directory, settings, port=0):
    config_path = directory / "kiosk.toml"
    config_path.write_text(f'[kiosk]\ncredentials = "{directory}"\nport = {port}\n{settings}')
    return config_path


class KioskClient:
    """An HTTP client for the service at `url`, whose tokens are in `directory`."""

    def __init__(self, directory, url):
        self.directory = directory
        self.address = urlsplit(url)
        self.tokens = {role: (directory / f"{role}.token").read_text().strip() for role in ("api", "display")}

    def open_connection(self):
        return http.client.HTTPConnection(self.address.netloc, timeout=TIMEOUT_SECONDS)

    def send_request(self, path, method="GET", body=None, role="api", **headers):
        """Send a dict `body` as JSON. `role` is "api", "display", a literal token, or None for no token."""
        if role:
            headers["Authorization"] = f"Bearer {self.tokens.get(role, role)}"
        connection = self.open_connection()
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
        response = connection.getresponse()
        content = response.read()
        connection.close()
        is_json = "json" in response.getheader("Content-Type", "")
        return Response(response.status, json.loads(content) if is_json else content)

    def wait_until_healthy(self):
        wait_until(lambda: self.send_request("/healthz").status == 200)
        return self

    def start_capture(self, **body):
        """Return the path of the new capture."""
        response = self.send_request("/api/captures", "POST", body)
        assert response.status == 202, response.body
        return f"/api/captures/{response.body['id']}"

    def wait_until_finished(self, path):
        """Return the final status of the capture at `path`."""

        def get_final_status():
            status = self.send_request(path).body
            return None if status["state"] == "running" else status

        return wait_until(get_final_status)

    def get_screen_state(self):
        return self.send_request("/api/screen", role="display").body

    def wait_for_screen(self, screen):
        """Return the first state that shows `screen`."""
        return wait_until(lambda: (state := self.get_screen_state())["screen"] == screen and state)

    def get_console_state(self):
        return self.send_request("/api/operator", role="display").body


class KioskServer(KioskClient):
    """An `irisedge serve` process."""

    def __init__(self, directory, settings, options):
        with (directory / "log").open("w") as log_file:
            command = build_command("serve", "--config", write_config(directory, settings), *options)
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log_file, text=True)
        first_line = self.process.stdout.readline()
        assert first_line, (directory / "log").read_text()
        self.screen_url = first_line.split()[1]
        super().__init__(directory, self.screen_url)

    def read_log(self):
        return (self.directory / "log").read_text()

    def stop(self):
        """Terminate the process, and assert that it exits cleanly."""
        self.process.terminate()
        self.process.communicate(timeout=TIMEOUT_SECONDS)
        assert "Traceback" not in self.read_log()
        assert self.process.returncode == 0
