import json

import pytest

import irisedge
from irisedge.records.attempts import AttemptLog
from irisedge.records.signing import load_device_key


@pytest.fixture
def config(tmp_path):
    (tmp_path / "device.toml").write_text(f'kiosk.credentials = "{tmp_path}/state"')
    return irisedge.load_config(tmp_path / "device.toml")


def test_append_writes_only_documented_keys(config, blurred_capture, tmp_path):
    log = AttemptLog.from_config(config)
    log.append(trigger="api", outcome="below_threshold", capture=blurred_capture, record="a/b", duration_seconds=1.5)
    attempt = json.loads((tmp_path / "state/attempts.jsonl").read_bytes())
    assert attempt.pop("time").endswith("+00:00")
    assert "sharpness" in attempt.pop("failed_metrics")
    assert attempt == {
        "device": load_device_key(config).device_id,
        "trigger": "api",
        "outcome": "below_threshold",
        "duration_seconds": 1.5,
        "frames": 1,
        "accepted": 1,
        "record": "b",
        "error": None,
    }
    assert log.path.stat().st_mode & 0o777 == 0o600


def test_append_logs_class_of_error_without_its_message(config):
    log = AttemptLog.from_config(config)
    log.append(trigger="command", outcome="refused", error=irisedge.StorageError("cannot save in subject 17"))
    assert json.loads(log.path.read_bytes())["error"] == "StorageError"
    assert "subject 17" not in log.path.read_text()


def test_append_after_truncated_line_starts_new_line(config):
    log = AttemptLog.from_config(config)
    log.append(trigger="button", outcome="no_eye")
    log.path.write_bytes(log.path.read_bytes()[:20])
    log.append(trigger="button", outcome="cancelled")
    assert json.loads(log.path.read_text().splitlines()[1])["outcome"] == "cancelled"


def test_append_to_unwritable_path_warns_and_returns(config, tmp_path, caplog):
    (tmp_path / "state").write_text("a file")
    AttemptLog.from_config(config).append(trigger="screen", outcome="failed")
    assert "the attempt is not logged" in caplog.text
