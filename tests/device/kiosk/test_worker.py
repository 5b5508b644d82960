import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.images import render_empty_frame, render_eye_frame, write_frames
from support.process import wait_until

from irisedge.errors import RecordError
from irisedge.server import worker
from irisedge.server.jobs import Job


def read_attempt_log(server):
    server.stop()  # flushes the log
    return [json.loads(line) for line in (server.directory / "attempts.jsonl").read_text().splitlines()]


def cancel_after_save(server, monkeypatch):
    """Send DELETE once the record is on the disk, but before the job has ended. Return the response's body."""
    store = server.worker.store
    save = store.save
    saved = threading.Event()

    def save_and_wait(*arguments):
        summary = save(*arguments)
        saved.set()
        wait_until(lambda: server.worker.current_job.cancelled)
        return summary

    monkeypatch.setattr(store, "save", save_and_wait)
    path = server.start_capture()
    wait_until(saved.is_set)
    assert len(store.list_records()) == 1
    return server.send_request(path, "DELETE").body


def test_cancellation_during_save_leaves_nothing_stored(start_in_process, store_settings, monkeypatch):
    server = start_in_process(store_settings).wait_until_healthy()
    status = cancel_after_save(server, monkeypatch)
    assert (status["state"], status["record"], status["eyes"]) == ("cancelled", None, [])
    assert list(server.worker.store.directory.iterdir()) == []


def test_cancellation_is_not_acknowledged_if_record_cannot_be_deleted(start_in_process, store_settings, monkeypatch):
    def fail(name):
        raise RecordError("cannot delete it")

    server = start_in_process(store_settings).wait_until_healthy()
    monkeypatch.setattr(server.worker.store, "delete", fail)
    status = cancel_after_save(server, monkeypatch)
    assert status["state"] == "failed"
    assert [status["record"]] == server.worker.store.list_records()


def test_concurrent_starts_admit_one_capture(start_in_process, configure_fake_camera):
    configure_fake_camera(render_empty_frame())
    server = start_in_process().wait_until_healthy()
    with ThreadPoolExecutor(4) as executor:
        responses = list(executor.map(lambda _: server.send_request("/api/captures", "POST"), range(4)))
    assert sorted(response.status for response in responses) == [202, 409, 409, 409]


def test_subject_can_cancel_capture_that_api_started(start_in_process, configure_fake_camera, store_settings):
    configure_fake_camera(render_eye_frame(blur=5))
    server = start_in_process(store_settings).wait_until_healthy()
    assert server.send_request("/api/screen/cancel", "POST", role="display").status == 404
    path = server.start_capture(timeout=60)
    wait_until(lambda: server.send_request(path).body["best"])
    assert server.send_request("/api/screen/cancel", "POST", role="display").status == 202
    assert server.wait_until_finished(path)["state"] == "cancelled"
    assert server.worker.store.list_records() == []


def test_retry_of_api_capture_is_reserved_for_its_caller(start_in_process, store_settings, tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "RESULT_DISPLAY_SECONDS", 600)
    source = write_frames(tmp_path / "frames", [render_empty_frame()])
    server = start_in_process(store_settings, source).wait_until_healthy()
    server.wait_until_finished(server.start_capture(reference="7"))
    state = server.get_screen_state()
    assert (state["screen"], state["can_start"], state["awaits_caller"]) == ("no_eye", False, True)
    assert server.send_request("/api/screen/start", "POST", role="display").status == 409
    assert server.wait_until_finished(server.start_capture(reference="7"))["outcome"] == "no_eye"
    monkeypatch.setattr(worker, "RESULT_DISPLAY_SECONDS", 0)
    assert server.get_screen_state()["screen"] == "ready"
    assert server.send_request("/api/screen/start", "POST", role="display").status == 202


def test_attempt_log_has_every_attempt_and_no_reference(start_in_process, configure_fake_camera, store_settings):
    configure_fake_camera(render_eye_frame(blur=5))
    server = start_in_process(store_settings).wait_until_healthy()
    path = server.start_capture(reference="subject-17", timeout=60)
    wait_until(lambda: server.send_request(path).body["best"])
    server.send_request("/api/screen/start", "POST", role="display")
    server.send_request(path, "DELETE")
    path = server.start_capture(reference="subject-17", timeout=60)
    wait_until(lambda: server.send_request(path).body["best"])
    entries = read_attempt_log(server)
    assert [(entry["trigger"], entry["outcome"]) for entry in entries] == [
        ("screen", "refused"),
        ("api", "cancelled"),
        ("api", "below_threshold"),
    ]
    assert [entries[-1]["record"]] == server.worker.store.list_records()
    assert "subject-17" not in str(entries)


def test_preview_job_stores_and_reports_nothing(start_in_process, store_settings):
    server = start_in_process(store_settings).wait_until_healthy()
    job = Job(server.worker.device.capture_config, server.worker.config.quality, is_preview=True)
    server.worker.start_job(job)
    wait_until(lambda: job.state == "finished")
    assert job.progress.best
    assert job.capture is None
    assert server.worker.store.list_records() == []
    assert server.get_screen_state()["screen"] == "ready"
    assert server.get_console_state()["attempts"] == []


@pytest.mark.parametrize(
    ("settings", "expected"), [({"eyes": "both"}, ["left", "right"]), ({"eyes": "right"}, ["right"])]
)
def test_screen_lists_requested_sides(start_in_process, configure_fake_camera, settings, expected):
    configure_fake_camera(render_empty_frame())
    server = start_in_process().wait_until_healthy()
    server.start_capture(**settings)
    assert server.wait_for_screen("capturing")["requested_sides"] == expected


def test_screen_is_starting_until_first_frame(start_in_process, configure_fake_camera, tmp_path):
    (tmp_path / "stuck").touch()
    configure_fake_camera(stuck_while=str(tmp_path / "stuck"))
    server = start_in_process()
    screen = server.get_screen_state()["screen"]
    (tmp_path / "stuck").unlink()
    assert screen == "starting"
    server.wait_for_screen("waiting")


def test_screen_shows_wait_and_no_start_while_budget_is_spent(
    start_in_process, store_settings, illuminator_settings, tmp_path
):
    (tmp_path / "lamp.json").write_text("a damaged ledger counts as a spent budget")
    server = start_in_process(store_settings + illuminator_settings)
    state = server.wait_for_screen("resting")
    assert state["can_start"] is False
    assert 0 < state["wait_seconds"] <= 600
    assert server.send_request("/api/screen/start", "POST", role="display").status == 429
    assert 0 < server.send_request("/healthz").body["wait_seconds"] <= state["wait_seconds"]
