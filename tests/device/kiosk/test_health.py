import errno
import os
import shutil
import threading

import pytest
from prometheus_client.parser import text_string_to_metric_families
from support.process import wait_until

from irisedge import filesystem
from irisedge.diagnostics import system_info
from irisedge.server.kiosk import console


def read_metrics(server):
    families = text_string_to_metric_families(server.send_request("/metrics", role=None).body.decode())
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


def raise_os_error(code):
    def fail(*arguments, **options):
        raise OSError(code, os.strerror(code))

    return fail


def fill_disk(patch):
    usage = shutil.disk_usage("/")._replace(free=1000)
    patch.setattr(shutil, "disk_usage", lambda path: usage)


def make_disk_read_only(patch):
    patch.setattr(filesystem, "TemporaryFile", raise_os_error(errno.EROFS))


def test_health_follows_camera_disconnection_and_recovery(start_in_process, configure_fake_camera, tmp_path):
    configure_fake_camera(unplugged_while=str(tmp_path / "unplugged"))
    server = start_in_process().wait_until_healthy()
    (tmp_path / "unplugged").touch()
    wait_until(lambda: "not found" in server.send_request("/healthz", role=None).body["camera"])
    assert server.send_request("/healthz").status == 503
    assert server.send_request("/api/captures", "POST").status == 503
    assert server.get_screen_state()["screen"] == "camera_down"
    assert server.get_console_state()["health"]["camera"]["status"] == "fault"
    assert read_metrics(server)["irisedge_camera_up",] == 0
    (tmp_path / "unplugged").unlink()
    server.wait_until_healthy()
    assert server.wait_until_finished(server.start_capture())["outcome"] == "captured"


@pytest.mark.parametrize(("break_disk", "cause"), [(fill_disk, "full"), (make_disk_read_only, "Read-only")])
def test_health_follows_disk_fault_and_recovery(
    start_in_process, store_settings, illuminator_settings, monkeypatch, break_disk, cause
):
    server = start_in_process(store_settings + illuminator_settings).wait_until_healthy()
    with monkeypatch.context() as patch:
        break_disk(patch)
        response = server.send_request("/healthz", role=None)
        assert response.status == 503
        assert cause in response.body["storage"]
        assert server.wait_for_screen("out_of_service")["can_start"] is False
        assert server.send_request("/api/captures", "POST").status == 507
        assert server.get_console_state()["health"]["storage"]["status"] == "fault"
        metrics = read_metrics(server)
        assert metrics["irisedge_healthy",] == 0
        assert metrics["irisedge_refused_starts_total", "cannot_save"] == 1
    server.wait_for_screen("ready")


def test_health_stays_down_after_failed_save_until_disk_accepts_data(start_in_process, store_settings, monkeypatch):
    server = start_in_process(store_settings).wait_until_healthy()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", raise_os_error(errno.EIO))
        status = server.wait_until_finished(server.start_capture())
        assert status["state"] == "failed"
        assert server.send_request(status["eyes"][0]["image"]).status == 200
        assert server.send_request("/healthz").status == 503
    assert server.send_request("/healthz").status == 200


def test_health_without_store_is_down_while_ledger_disk_is_full(start_in_process, illuminator_settings, monkeypatch):
    with monkeypatch.context() as patch:
        fill_disk(patch)
        server = start_in_process(illuminator_settings)
        server.wait_for_screen("camera_down")
        response = server.send_request("/healthz")
        assert response.status == 503
        assert "ledger" in response.body["camera"]
        assert server.get_console_state()["activity"] == "out_of_service"
    server.wait_until_healthy()


def test_metrics_report_time_to_capture_free_space_and_budget(start_in_process, store_settings, illuminator_settings):
    server = start_in_process(f"{store_settings}{illuminator_settings}duty_cycle = 0.5").wait_until_healthy()
    assert read_metrics(server)["irisedge_illuminator_budget_seconds",] == 300
    server.wait_until_finished(server.start_capture())
    metrics = read_metrics(server)
    assert metrics["irisedge_time_to_capture_seconds_count",] == 1
    assert metrics["irisedge_time_to_capture_seconds_sum",] > 0
    assert metrics["irisedge_store_free_bytes",] == pytest.approx(shutil.disk_usage(server.directory).free, rel=0.2)
    assert 270 < metrics["irisedge_illuminator_budget_seconds",] < 300
    assert metrics["irisedge_illuminator_wait_seconds",] == 0


def test_console_responds_while_power_check_hangs(start_in_process, monkeypatch):
    release = threading.Event()
    calls = []

    def hang():
        calls.append(None)
        release.wait()
        return system_info.UNDER_VOLTAGE_NOW

    monkeypatch.setattr(system_info, "read_throttling_flags", hang)
    monkeypatch.setattr(console, "CHECK_TIMEOUT_SECONDS", 0.1)
    server = start_in_process()
    try:
        wait_until(lambda: "does not respond" in server.get_console_state()["health"]["power"]["detail"])
        wait_until(lambda: calls)
        assert len(calls) == 1
    finally:
        release.set()
    wait_until(lambda: server.get_console_state()["health"]["power"]["status"] == "fault")
