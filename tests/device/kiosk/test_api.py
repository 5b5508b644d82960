"""The HTTP API. Every response in these tests is also checked against the service's OpenAPI document."""

import io
from concurrent.futures import ThreadPoolExecutor

import cv2
import jsonschema
import numpy as np
import pytest
from PIL import Image
from support.images import IRIS, render_empty_frame, render_eye_frame, render_face_frame, write_frames
from support.openapi import OpenApiChecker, parse_events
from support.process import wait_until

from irisedge.core.geometry import Circle
from irisedge.records.iso19794 import decode_iso_record
from irisedge.records.signing import load_device_key
from irisedge.server import jobs
from irisedge.server.api.routes import CaptureRoutes
from irisedge.server.api.verification import MAX_UPLOAD_BYTES

FACE = (Circle(1152, 648, 112), 2, (0, 0))


@pytest.fixture
def start_api(start_in_process, tmp_path):
    """Start a checked service that plays `frames` or, without them, uses the fake camera."""

    def start(frames=None, settings=""):
        source = write_frames(tmp_path / "frames", frames) if frames else "camera"
        server = start_in_process(settings, source).wait_until_healthy()
        server.checker = OpenApiChecker(server)
        return server

    return start


@pytest.fixture
def server(start_api):
    return start_api([render_empty_frame(), render_eye_frame()])


def run_capture(server, **body):
    """Return the path and the final status of a new capture."""
    path = server.start_capture(**body)
    return path, server.wait_until_finished(path)


def post_with_key(server, key, body):
    return server.send_request("/api/captures", "POST", body, **{"Idempotency-Key": key})


def encode_image(gray, suffix=".png"):
    return cv2.imencode(suffix, gray)[1].tobytes()


def get_error(response):
    return response.status, response.body["error"]


def test_every_documented_operation_succeeds_and_needs_api_token(server):
    path, _ = run_capture(server, side="left")
    operations = sorted(server.checker.list_operations(), key=lambda operation: operation[0] == "DELETE")
    for method, template, _ in operations:
        url = template.format(id=path.rpartition("/")[2], side="left")
        body = encode_image(render_eye_frame()) if url.endswith("verify") else None
        assert get_error(server.send_request(url, method, role=None)) == (401, "unauthorized")
        assert get_error(server.send_request(url, method, role="display")) == (403, "forbidden")
        server.send_request(url, method, body)
    assert server.checker.successful_operations == {operation["operationId"] for _, _, operation in operations}


def test_openapi_document_has_every_route_and_valid_schemas(server):
    documented = {(method, path) for method, path, _ in server.checker.list_operations()}
    for route in CaptureRoutes(server.worker, access=None, jobs=None).get_routes():
        path = route.path.replace(":left|right|unknown", "").replace("{suffix}", ".png")
        assert (route.method, path) in documented | {("GET", "/api/openapi.json")}
    for schema in server.checker.document["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)


def test_capture_without_recipient_is_served_from_memory_only(server, tmp_path):
    paths_before = set(tmp_path.rglob("*"))
    path = server.start_capture(eyes="left", reference="<b>7", preset="verification")
    assert server.checker.headers["Location"] == path
    event_name, status = parse_events(server.send_request(f"{path}/events").body)[-1]
    assert event_name == "end"
    assert status["outcome"] == "captured"
    assert status["reference"] == "<b>7"
    assert status["record"] is None
    png = server.send_request(status["eyes"][0]["image"]).body
    assert np.array_equal(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED), render_eye_frame())
    for file_name in ("right.png", "left.gif"):
        assert get_error(server.send_request(f"{path}/{file_name}")) == (404, "no_such_file")
    assert server.send_request(path, "DELETE").status == 200
    assert get_error(server.send_request(path)) == (404, "no_such_capture")
    assert set(tmp_path.rglob("*")) - paths_before <= {tmp_path / "attempts.jsonl", tmp_path / "device.key"}


@pytest.mark.parametrize(
    ("body", "expected_status", "expected_cause"),
    [
        ({"eyes": "three"}, 400, "eyes"),
        ({"timeout": -1}, 400, "timeout"),
        ({"color": 1}, 400, "unknown field `color`"),
        ({"eyes": "left", "side": "right"}, 400, "side is"),
        ({"eyes": "left", "missing_eye": "left"}, 400, "missing_eye is left"),
        (b"\xff{", 400, "malformed"),
        (b'{"reference": "\xff"}', 400, "utf-8"),
        ({"reference": "x" * 300}, 400, "reference"),
        ({"reference": "x" * 5000}, 413, "4096 bytes"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_post_with_invalid_body_names_cause(server, body, expected_status, expected_cause):
    response = server.send_request("/api/captures", "POST", body)
    assert response.status == expected_status
    assert expected_cause in response.body["message"].lower()


def test_post_with_same_idempotency_key_returns_same_capture(server):
    with ThreadPoolExecutor(4) as executor:
        responses = list(executor.map(lambda _: post_with_key(server, "k1", {"reference": "a"}), range(4)))
    assert {response.status for response in responses} == {202}
    [capture_id] = {response.body["id"] for response in responses}
    status = server.wait_until_finished(f"/api/captures/{capture_id}")
    assert post_with_key(server, "k1", {"reference": "a"}) == (202, status)
    assert server.send_request("/api/captures").body == {"captures": [status]}
    assert get_error(post_with_key(server, "k1", {"reference": "b"})) == (422, "key_reused")
    assert get_error(post_with_key(server, "k" * 256, {})) == (400, "bad_request")
    assert post_with_key(server, "k2", {"reference": "a"}).body["id"] != capture_id


def test_post_with_key_of_removed_capture_starts_nothing(server):
    path = f"/api/captures/{post_with_key(server, 'k1', {}).body['id']}"
    server.wait_until_finished(path)
    server.send_request(path, "DELETE")
    assert get_error(post_with_key(server, "k1", {})) == (410, "expired")
    assert server.send_request("/api/captures").body == {"captures": []}


def test_refused_post_leaves_its_idempotency_key_unused(start_api):
    server = start_api()
    path = server.start_capture(min_score=100)
    assert get_error(post_with_key(server, "k1", {})) == (409, "busy")
    server.send_request(path, "DELETE")
    assert post_with_key(server, "k1", {}).status == 202


def test_list_returns_captures_oldest_first(server):
    statuses = [run_capture(server, reference=reference)[1] for reference in "abc"]
    assert server.send_request("/api/captures").body == {"captures": statuses}


def test_missing_eye_makes_one_eye_a_complete_capture(start_api):
    server = start_api([render_face_frame(FACE)[0]] * 3)
    _, status = run_capture(server, eyes="both", missing_eye="left")
    assert status["outcome"] == "captured"
    assert [eye["side"] for eye in status["eyes"]] == ["right"]
    assert status["missing_eyes"] == ["left"]


def test_min_iris_radius_raises_threshold_but_never_lowers_it(start_api):
    server = start_api([render_eye_frame()], settings=f"[quality]\nmin_iris_radius = {IRIS.r + 10}")
    assert run_capture(server, min_iris_radius=50)[1]["eyes"][0]["quality"]["failed"] == ["iris_radius"]
    server = start_api([render_eye_frame()])
    assert run_capture(server, min_iris_radius=IRIS.r - 10)[1]["outcome"] == "captured"
    assert run_capture(server, min_iris_radius=IRIS.r + 10)[1]["outcome"] == "below_threshold"


def test_iso_record_with_ratio_is_that_many_times_smaller(server):
    path, _ = run_capture(server, side="left")
    [lossless] = decode_iso_record(server.send_request(f"{path}/left.iso?codec=jp2").body)
    assert np.array_equal(lossless.gray, render_eye_frame())
    lossy_record = server.send_request(f"{path}/left.iso?codec=jp2&ratio=20").body
    assert len(lossy_record) == pytest.approx(lossless.gray.size / 20, rel=0.1)


@pytest.mark.parametrize(("purpose", "expected_type"), [("registration", 3), ("authentication", 7)])
def test_iso_record_for_mosip_has_its_image_type_in_jpeg_2000(server, purpose, expected_type):
    path, _ = run_capture(server, side="left")
    record = server.send_request(f"{path}/left.iso?mosip={purpose}").body
    [image] = decode_iso_record(record)
    assert (image.image_type, image.side) == (expected_type, "left")
    assert b"jP  \r\n\x87\n" in record


def test_iso_record_with_invalid_query_names_cause(server):
    path, _ = run_capture(server)
    for query, expected_cause in {
        "type=1": "type",
        "ratio=5": "jp2",
        "codec=jp2&ratio=nan": "ratio",
        "codec=jp2&ratio=0.5": "ratio",
        "mosip=registration&type=2": "mosip",
    }.items():
        response = server.send_request(f"{path}/unknown.iso?{query}")
        assert response.status == 400
        assert expected_cause in response.body["message"]
    assert get_error(server.send_request(f"{path}/unknown.iso?mosip=registration")) == (409, "unsuitable_eye")


def test_verify_matches_only_same_iris(server):
    path, _ = run_capture(server, side="left")
    other_pose = {"iris": Circle(300, 250, 95), "blur": 1.0}
    for content, expected_match in [
        (encode_image(render_eye_frame(**other_pose), ".jpg"), True),
        (encode_image(render_face_frame(FACE)[0]), True),
        (server.send_request(f"{path}/left.iso?mosip=registration").body, True),
        (server.send_request(f"{path}/left.iso?mosip=authentication").body, True),
        (encode_image(render_eye_frame(seed=3)), False),
        (encode_image(render_eye_frame(side="right")), False),
    ]:
        result = server.send_request(f"{path}/verify", "POST", content).body
        assert result["match"] == expected_match
        assert (result["distance"] < result["threshold"]) == expected_match
        assert result["side"] == "left"


def test_verify_with_unusable_upload_is_an_error_and_not_a_mismatch(server):
    path, _ = run_capture(server, side="left")
    three_pages = io.BytesIO()
    page = Image.fromarray(render_eye_frame())
    page.save(three_pages, "TIFF", save_all=True, append_images=[page, page])
    for content, expected_error in [
        (b"", (400, "bad_request")),
        (b"not an image", (400, "bad_request")),
        (encode_image(render_eye_frame())[:5000], (400, "bad_request")),
        (server.send_request(f"{path}/left.iso").body[:5000], (400, "bad_request")),
        (three_pages.getvalue(), (400, "bad_request")),
        (encode_image(render_empty_frame()), (422, "no_iris")),
        (bytes(MAX_UPLOAD_BYTES + 1), (413, "too_large")),
    ]:
        assert get_error(server.send_request(f"{path}/verify", "POST", content)) == expected_error


def test_eye_below_threshold_is_used_only_on_request(start_api):
    server = start_api([render_eye_frame(blur=5)])
    path, status = run_capture(server)
    for url, method, body in [
        (status["eyes"][0]["image"], "GET", None),
        (f"{path}/verify", "POST", encode_image(render_eye_frame())),
    ]:
        assert get_error(server.send_request(url, method, body)) == (409, "below_threshold")
        assert server.send_request(f"{url}?include_below_threshold=true", method, body).status == 200


def test_result_expires_after_result_seconds(server, monkeypatch):
    path, _ = run_capture(server)
    now = jobs.monotonic()
    monkeypatch.setattr(jobs, "monotonic", lambda: now + 60)
    assert server.send_request(path).status == 200
    monkeypatch.setattr(jobs, "monotonic", lambda: now + 121)
    assert server.send_request(path).status == 404


def test_full_registry_evicts_only_fetched_results(server):
    statuses = [run_capture(server)[1] for _ in range(jobs.MAX_RETAINED_JOBS)]
    assert get_error(server.send_request("/api/captures", "POST")) == (409, "busy")
    assert server.send_request(statuses[3]["eyes"][0]["image"]).status == 200
    server.start_capture()
    assert server.send_request(statuses[3]["eyes"][0]["image"]).status == 404
    assert server.send_request(statuses[0]["eyes"][0]["image"]).status == 200


def test_running_capture_blocks_second_one_and_delete_turns_illuminator_off(
    start_server, configure_fake_camera, illuminator_settings, read_pin_levels
):
    configure_fake_camera(render_eye_frame(blur=5))
    server = start_server(settings=illuminator_settings).wait_until_healthy()
    OpenApiChecker(server)
    assert 1 not in read_pin_levels()
    path = server.start_capture(timeout=30, reference="subject 7")
    wait_until(lambda: server.send_request(path).body["best"])
    assert server.send_request("/api/device").body["state"] == "busy"
    expected_error = {"error": "busy", "message": "a capture is already running"}
    assert server.send_request("/api/captures", "POST") == (409, expected_error)
    assert get_error(server.send_request(f"{path}/unknown.png")) == (409, "running")
    status = server.send_request(path, "DELETE").body
    assert status["state"] == "cancelled"
    assert status["eyes"] == []
    assert read_pin_levels()[-2:] == [1, 0]
    assert "subject 7" not in server.read_log()


@pytest.mark.parametrize(
    ("is_end_reported", "delay_seconds", "expected_state", "expected_record_count"),
    [(False, 0, "cancelled", 0), (True, 0, "finished", 1), (False, 3, "finished", 1)],
    ids=["believed to be running", "known to have ended", "ended long ago"],
)
def test_delete_after_end_keeps_record_unless_client_believed_capture_was_running(
    start_api, store_settings, monkeypatch, is_end_reported, delay_seconds, expected_state, expected_record_count
):
    server = start_api(settings=store_settings)
    monkeypatch.setattr(jobs, "monotonic", lambda: 0)
    path = server.start_capture()
    wait_until(lambda: server.worker.store.list_records())
    wait_until(lambda: server.worker.current_job is None)
    if is_end_reported:
        server.wait_until_finished(path)
    monkeypatch.setattr(jobs, "monotonic", lambda: delay_seconds)
    status = server.send_request(path, "DELETE").body
    assert status["state"] == expected_state
    assert len(status["eyes"]) == expected_record_count
    assert len(server.worker.store.list_records()) == expected_record_count


def test_preview_has_no_result_and_yields_to_capture(start_api, store_settings):
    server = start_api(settings=store_settings)
    preview_path = server.start_capture(preview=True, timeout=30)
    wait_until(lambda: server.send_request(preview_path).body["best"].get("unknown", {}).get("acceptable"))
    assert server.send_request("/api/device").body["state"] == "previewing"
    _, status = run_capture(server)
    assert server.send_request(preview_path).body["state"] == "cancelled"
    _, preview_status = run_capture(server, preview=True, timeout=0.5)
    assert preview_status["state"] == "finished"
    assert preview_status["eyes"] == []
    assert server.worker.store.list_records() == [status["record"]]


def test_preview_leaves_illuminator_budget_for_capture(start_api, illuminator_settings, monkeypatch):
    server = start_api(settings=illuminator_settings)
    budget = server.worker.device.get_illuminator_budget()

    def set_remaining_seconds(seconds):
        reduced_budget = type(budget)(budget.total_seconds, seconds, wait_seconds=0)
        monkeypatch.setattr(server.worker.device, "get_illuminator_budget", lambda: reduced_budget)

    set_remaining_seconds(22)
    assert get_error(server.send_request("/api/captures", "POST", {"preview": True})) == (429, "resting")
    set_remaining_seconds(32)
    server.start_capture(preview=True, timeout=30)
    assert server.worker.current_job.capture_config.timeout_seconds == 12


def test_exhausted_duty_cycle_shows_in_device_state_and_refuses_post(start_api, illuminator_settings, tmp_path):
    (tmp_path / "lamp.json").write_text("a corrupt ledger counts as an exhausted budget")
    server = start_api(settings=illuminator_settings)
    assert server.send_request("/api/device").body["state"] == "resting"
    response = server.send_request("/api/captures", "POST")
    assert get_error(response) == (429, "resting")
    assert f"{server.checker.headers['Retry-After']} s" in response.body["message"]


def test_device_reports_source_and_id_of_its_signing_key(start_api):
    server = start_api()
    device = server.send_request("/api/device").body
    assert device["source"] == "camera"
    assert device["state"] == "ready"
    assert device["id"] == load_device_key(server.worker.config).device_id
