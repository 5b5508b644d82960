"""The SBI gateway in front of the fake camera and its illuminator."""

from contextlib import closing

import pytest
from support.process import wait_until
from support.sbi import Authority, GatewayProcess, create_capture_request, read_stream_frame

LEFT_EYE = {"count": "1", "deviceSubId": "1", "bioSubType": ["Left"]}


@pytest.fixture(scope="module")
def authority():
    return Authority()


def test_illuminator_is_off_once_stream_capture_or_gateway_has_gone(
    start_server, configure_fake_camera, illuminator_settings, read_pin_levels, authority, tmp_path
):
    configure_fake_camera()
    server = start_server(settings=illuminator_settings).wait_until_healthy()

    def wait_for_illuminator(state, level):
        """The timeout is below that of a preview or a capture, so neither can have ended by itself."""
        wait_until(lambda: server.send_request("/api/device").body["state"] == state, timeout_seconds=15)
        wait_until(lambda: read_pin_levels()[-1:] == [level], timeout_seconds=15)

    options = [*authority.issue_certificate(tmp_path), "--environment", "Production"]
    with GatewayProcess.for_server(server, *options) as gateway:
        with gateway.open_stream():
            wait_for_illuminator("previewing", 1)
        wait_for_illuminator("ready", 0)

        endless_request = create_capture_request(LEFT_EYE | {"requestedScore": "100"})
        with closing(gateway.open_request("RCAPTURE", "/capture", endless_request)):
            wait_for_illuminator("busy", 1)
        wait_for_illuminator("ready", 0)

        [entry] = gateway.run_capture(create_capture_request(LEFT_EYE))
        assert authority.verify_jws(entry["data"])[0]["env"] == "Production"

        stream = gateway.open_stream()
        read_stream_frame(stream)
        wait_for_illuminator("previewing", 1)
    wait_for_illuminator("ready", 0)
    stream.close()
