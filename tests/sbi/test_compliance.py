"""MOSIP's own test cases and schemas, run against the face demo."""

import json
import re
import socket
import time
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path

import jsonschema
import pytest
from support import mosip_validators as validators
from support.process import wait_until
from support.sbi import GatewayProcess, create_capture_request, read_stream_frame
from support.server import KioskServer

import irisedge
from irisedge.sources.demo import render_demo_face

MANUAL_PATH = Path(__file__).parents[2] / "docs/sbi.md"
FOCUSED_DEMO_FRAME = 50

DEVICE_TYPES_BY_CASE = {"SBI1000": "Iris", "SBI1196": "IrisXXX"}
STATUS_CASES = ["SBI1001", "SBI1026", "SBI1027", "SBI1028", "SBI1029"]
CAPTURE_CASES = ["SBI1009", "SBI1010", "SBI1050", "SBI1064", "SBI1077", "SBI1085", "SBI1198"]
ERROR_CODES_BY_CASE = {
    "SBI1011": "109",
    "SBI1036": "109",
    "SBI1037": "109",
    "SBI1038": "109",
    "SBI1097": "501",
    "SBI1099": "501",
    "SBI1110": "112",
}
NO_INPUT_CASE = "SBI1041"
KEY_ROTATION_CASE = "SBI1061"
STREAM_CASE = "SBI1073"
HASH_CASE = "SBI1104"


class Kit:
    """The cases by ID, and the schemas that they name."""

    def __init__(self, directory, authority):
        self._directory = directory
        self._authority = authority
        self.cases = {case["testId"]: case for case in json.loads((directory / "iris_test_cases.json").read_text())}

    def create_capture_request(self, case_id):
        attributes = self.cases[case_id]["otherAttributes"]
        bio = {
            "count": attributes["bioCount"],
            "bioSubType": attributes["segments"],
            "exception": attributes["exceptions"],
            "requestedScore": attributes["requestedScore"],
            "deviceSubId": attributes["deviceSubId"],
        }
        request = create_capture_request(bio, transactionId=attributes.get("transactionId") or f"{case_id}-1234")
        request["timeout"] = attributes.get("timeout") or request["timeout"]
        if invalid_attribute := attributes.get("invalidRequestAttribute"):
            container = request["bio"][0] if invalid_attribute.startswith("bio[0].") else request
            key = invalid_attribute.removeprefix("bio[0].")
            container[f"{key}XXX"] = container.pop(key)
        return request

    def run_case(self, gateway, case_id, method, path, request=None):
        """Send `request`, check both messages against the case's schemas, and return the response's entries."""
        case = self.cases[case_id]
        if request is not None:
            self._validate(request, case["requestSchema"])
        start_time = time.monotonic()
        response = gateway.send_request(method, path, request)
        if any(validator["name"] == "TimeoutValidator" for validator in case["validatorDefs"][0]):
            assert time.monotonic() - start_time >= int(request["timeout"]) / 1000
        assert response.status == 200
        entries = response.body["biometrics"] if path == "/capture" else response.body
        assert entries
        for entry in entries:  # the schemas check only the first element of an array
            decoded = [validators.add_decoded_fields(entry, self._authority)]
            self._validate({"biometrics": decoded} if path == "/capture" else decoded, case["responseSchema"])
        return entries

    def run_capture_case(self, gateway, case_id, request):
        """Run a case that must return samples, and return their entries and their images."""
        entries = self.run_case(gateway, case_id, "RCAPTURE", "/capture", request)
        expected_sub_types = self.cases[case_id]["otherAttributes"]["segments"] or ["Left", "Right"]
        return entries, validators.check_samples(entries, request, expected_sub_types, self._authority)

    def _validate(self, message, schema_names):
        [name] = schema_names
        schema = json.loads((self._directory / "schemas" / f"{name}.json").read_text())
        jsonschema.Draft201909Validator(schema).validate(message)


@pytest.fixture(scope="module")
def kit(data, authority):
    return Kit(data / "sbi", authority)


@pytest.fixture(scope="module")
def server(kit, tmp_path_factory):
    server = KioskServer(tmp_path_factory.mktemp("service"), "", ["--source", "demo", "--view", "face"])
    yield server.wait_until_healthy()
    server.stop()


@pytest.fixture(scope="module")
def gateway(server, signing_options):
    with GatewayProcess.for_server(server, *signing_options) as gateway:
        yield gateway


@pytest.fixture(scope="module")
def demo_templates(pipeline):
    """The templates of the demo's subject, by the sides that the renderer gave the eyes."""
    gray, geometries = render_demo_face(FOCUSED_DEMO_FRAME)
    eyes = irisedge.judge(pipeline, gray).eyes
    templates = {}
    for side, geometry in geometries.items():
        eye = min(eyes, key=lambda eye: eye.iris.compute_center_distance(geometry.iris))
        templates[side.capitalize()] = irisedge.create_template(gray, eye)
    return templates


@contextmanager
def keep_busy(gateway):
    request = create_capture_request({"requestedScore": "100"})
    with closing(gateway.open_request("RCAPTURE", "/capture", request)):
        wait_until(lambda: gateway.get_status() == "Busy")
        yield gateway
    wait_until(lambda: gateway.get_status() == "Ready", timeout_seconds=15)  # well before the request's timeout


@contextmanager
def start_disconnected_gateway(server, signing_options):
    with socket.socket() as closed_port:  # bound, so that nothing else takes the port, but not listening
        closed_port.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed_port.getsockname()[1]}"
        with GatewayProcess(url, server.directory / "api.token", "--port", 0, *signing_options) as gateway:
            yield gateway


def test_tests_and_manual_account_for_every_case(kit):
    tested_cases = {*DEVICE_TYPES_BY_CASE, *STATUS_CASES, *CAPTURE_CASES, *ERROR_CODES_BY_CASE}
    tested_cases |= {NO_INPUT_CASE, KEY_ROTATION_CASE, STREAM_CASE, HASH_CASE}
    attributes = {case_id: case["otherAttributes"] for case_id, case in kit.cases.items()}
    registration_cases = {case_id for case_id in attributes if "Registration" in attributes[case_id]["purpose"]}
    cases_with_people = {case_id for case_id in registration_cases if "ageGroup" in attributes[case_id]}
    assert tested_cases == registration_cases - cases_with_people

    manual_rows = re.findall(r"(?m)^\| (passed|not run|not applicable)\b(.*)", MANUAL_PATH.read_text())
    listed_cases = {"passed": set(), "not run": set(), "not applicable": set()}
    for result, row in manual_rows:
        listed_cases[result] |= {f"SBI{number}" for number in re.findall(r"\b1\d{3}\b", row)}
    assert listed_cases["passed"] == tested_cases
    assert listed_cases["not run"] == cases_with_people
    assert listed_cases["not applicable"] == set(kit.cases) - registration_cases


@pytest.mark.parametrize(("case_id", "device_type"), DEVICE_TYPES_BY_CASE.items())
def test_discovery_case_passes(kit, gateway, case_id, device_type):
    kit.run_case(gateway, case_id, "MOSIPDISC", "/device", {"type": device_type})


@pytest.mark.parametrize("case_id", ["SBI1001", "SBI1026"])
def test_ready_status_case_passes(kit, gateway, authority, case_id):
    [entry] = kit.run_case(gateway, case_id, "MOSIPDINFO", "/info")
    validators.check_signatures(entry, authority)
    info = validators.decode_message(entry["deviceInfo"], authority)
    assert info["certification"] == "L0"
    assert info["purpose"] == "Registration"
    assert info["env"] == "Developer"
    assert info["callbackId"] == gateway.base_url
    assert info["digitalIdDecoded"]["deviceSubType"] == "Double"


@pytest.mark.parametrize(
    ("case_id", "expected_status", "expected_code"),
    [("SBI1027", "Busy", "111"), ("SBI1028", "Not Ready", "202"), ("SBI1029", "Not Registered", "100")],
)
def test_unavailable_status_case_passes_and_nothing_is_captured(
    kit, server, gateway, authority, signing_options, case_id, expected_status, expected_code
):
    contexts = {
        "Busy": lambda: keep_busy(gateway),
        "Not Ready": lambda: start_disconnected_gateway(server, signing_options),
        "Not Registered": lambda: GatewayProcess.for_server(server),
    }
    with contexts[expected_status]() as unavailable_gateway:
        [entry] = kit.run_case(unavailable_gateway, case_id, "MOSIPDINFO", "/info")
        assert validators.decode_message(entry["deviceInfo"], authority)["deviceStatus"] == expected_status
        assert entry["error"]["errorCode"] == expected_code
        assert unavailable_gateway.get_status() == expected_status
        assert unavailable_gateway.get_capture_error(create_capture_request())[0] == expected_code
        assert json.load(unavailable_gateway.open_stream())["error"]["errorCode"] == expected_code


@pytest.mark.parametrize("case_id", CAPTURE_CASES)
def test_capture_case_passes_with_irises_of_labeled_sides(kit, gateway, authority, pipeline, demo_templates, case_id):
    entries, images = kit.run_capture_case(gateway, case_id, kit.create_capture_request(case_id))
    for entry in entries:
        assert int(authority.verify_jws(entry["data"])[0]["qualityScore"]) >= 40
    for sub_type, image in images.items():
        [eye] = pipeline.process(image, use_gate=False).eyes
        [distances] = irisedge.compute_distances([irisedge.create_template(image, eye)], list(demo_templates.values()))
        is_match = distances < irisedge.MATCH_THRESHOLD
        assert is_match.tolist() == [side == sub_type for side in demo_templates]


@pytest.mark.parametrize(("case_id", "expected_code"), ERROR_CODES_BY_CASE.items())
def test_error_case_passes_with_specific_code(kit, gateway, case_id, expected_code):
    [entry] = kit.run_case(gateway, case_id, "RCAPTURE", "/capture", kit.create_capture_request(case_id))
    assert entry["error"]["errorCode"] == expected_code
    assert entry["data"] == ""


def test_no_input_case_passes_before_subject_has_arrived(kit, gateway):
    [entry] = kit.run_case(gateway, NO_INPUT_CASE, "RCAPTURE", "/capture", kit.create_capture_request(NO_INPUT_CASE))
    # By the timeout, the demo has shown no eye, one eye at the frame's edge, or two distant ones.
    assert entry["error"]["errorCode"] in ("101", "505", "506")
    assert entry["data"] == ""


def test_key_rotation_case_passes_without_restart(kit, server, authority, tmp_path):
    public_keys = []
    with GatewayProcess.for_server(server, *authority.issue_certificate(tmp_path)) as gateway:
        for _ in range(2):
            [entry] = kit.run_case(gateway, KEY_ROTATION_CASE, "MOSIPDINFO", "/info")
            public_keys.append(authority.verify_jws(entry["deviceInfo"])[1].public_key())
            authority.issue_certificate(tmp_path)
    assert public_keys[0] != public_keys[1]


def test_stream_case_passes_and_capture_ends_stream(kit, gateway):
    with gateway.open_stream() as stream:
        assert stream.headers["Content-Type"] == "multipart/x-mixed-replace; boundary=--BoundaryString"
        first_frame = read_stream_frame(stream)
        wait_until(lambda: read_stream_frame(stream) != first_frame)
        assert gateway.get_status() == "Ready"
        kit.run_capture_case(gateway, STREAM_CASE, kit.create_capture_request(STREAM_CASE))
        stream.read()  # returns only if the stream has ended


def test_hash_case_passes_across_two_captures(kit, gateway):
    entries, _ = kit.run_capture_case(gateway, HASH_CASE, kit.create_capture_request(HASH_CASE))
    request = kit.create_capture_request(HASH_CASE)
    request["bio"][0]["previousHash"] = entries[-1]["hash"]
    kit.run_capture_case(gateway, HASH_CASE, request)


def test_desktop_client_request_is_served_and_signed_as_developer(gateway, server, authority):
    request = create_capture_request(
        {"count": "1", "bioSubType": None, "exception": ["Right"], "previousHash": None, "requestedScore": "60"},
        env="Production",
        captureTime=datetime.now().isoformat(),
    )
    entries = gateway.run_capture(request, **{"Content-Type": "Content-Type; charset=UTF-8"})
    validators.check_samples(entries, request, ["Left"], authority)
    data, _ = authority.verify_jws(entries[0]["data"])
    assert data["env"] == "Developer"
    assert int(data["qualityScore"]) >= 60
    assert not any(status["eyes"] for status in server.send_request("/api/captures").body["captures"])
