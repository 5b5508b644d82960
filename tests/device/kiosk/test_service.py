import os
import signal
import socket

import pytest
from support.process import wait_until

import irisedge


def test_button_and_screen_starts_store_encrypted_records(
    start_server, configure_fake_camera, tmp_path, monkeypatch, age_key_pair, read_pin_levels
):
    configure_fake_camera()
    monkeypatch.setenv("PRESS_ON_SIGUSR1", "GPIO27")
    recipient, identity_path = age_key_pair
    settings = f'[panel]\nbutton_pin = 27\nled_pin = 22\n[records]\nstore = "{tmp_path}"\nrecipients = ["{recipient}"]'
    server = start_server(settings=settings).wait_until_healthy()
    store = irisedge.Store(tmp_path, identity=identity_path)
    wait_until(lambda: read_pin_levels(22)[-1] == 1)
    server.process.send_signal(signal.SIGUSR1)
    wait_until(lambda: server.send_request("/api/screen").body["screen"] == "captured")
    assert server.send_request("/api/screen/start", "POST", role="display").status == 202
    wait_until(lambda: len(store.list_records()) == 2)
    for name in store.list_records():
        assert store.load(name).eyes
        assert {path.suffix for path in (tmp_path / name).glob("*.png*")} == {".age"}


def test_button_and_screen_without_recipient_start_nothing(start_server, configure_fake_camera, monkeypatch):
    configure_fake_camera()
    monkeypatch.setenv("PRESS_ON_SIGUSR1", "GPIO27")
    server = start_server(settings="[panel]\nbutton_pin = 27").wait_until_healthy()
    server.process.send_signal(signal.SIGUSR1)
    wait_until(lambda: "button ignored" in server.read_log())
    assert server.send_request("/api/screen/start", "POST", role="display").status == 403
    assert server.wait_for_screen("waiting")["can_start"] is False
    server.wait_until_finished(server.start_capture())
    assert server.read_log().count("capture ended") == 1


def test_watchdog_is_not_notified_while_worker_is_stuck(start_server, configure_fake_camera, monkeypatch, tmp_path):
    configure_fake_camera(stuck_while=str(tmp_path / "stuck"))
    monkeypatch.setenv("NOTIFY_SOCKET", f"@irisedge-test-{os.getpid()}")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify_socket:
        notify_socket.bind(f"\0irisedge-test-{os.getpid()}")
        notify_socket.settimeout(60)
        server = start_server()
        assert [notify_socket.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        (tmp_path / "stuck").touch()
        notify_socket.settimeout(3)
        with pytest.raises(TimeoutError):
            for _ in range(20):
                notify_socket.recv(99)
    wait_until(lambda: server.send_request("/healthz").status == 503)
    (tmp_path / "stuck").unlink()
