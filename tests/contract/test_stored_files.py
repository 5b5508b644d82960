"""Files that users made with the released version still open."""

import json
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from support.process import parse_json_lines, run_cli

import irisedge
from irisedge_tools.datasets.labels import read_labels

PLAIN_RECORD = "20270104T223912Z-04817f2e8752"
ENCRYPTED_RECORD = "20270104T223912Z-c5f048d53202"
PROFILES = ["module3-noir", "module3-noir-binned", "module2-noir", "hq", "mono-global-shutter"]


def test_records_list_reads_format_1(workspace, assert_released_keys):
    rows = parse_json_lines(run_cli("records", "list", "records", "--identity", "identity.txt", "--json"))
    assert [row["reference"] for row in rows] == ["sample", "sample", "camera"]
    assert_released_keys(rows[-1], "output/records-list.json")


def test_records_verify_accepts_format_1(workspace):
    completed_process = run_cli("records", "verify", "records", "--identity", "identity.txt", check=True)
    assert completed_process.stdout == "3 sound, 0 damaged\n"


def test_records_export_of_format_1_keeps_names_pixels_and_metadata(workspace):
    for options in (["png"], ["iso", "--type", 7]):
        run_cli("records", "export", "records", "--identity", "identity.txt", "--out", "out", "--format", *options)
    suffixes = [".png", "-mask.png", "-unwrapped.png", "-unwrapped-mask.png", "-type7.iso", ".json"]
    expected_names = {f"{name}-left{suffix}" for name in (PLAIN_RECORD, ENCRYPTED_RECORD) for suffix in suffixes}
    assert {path.name for path in (workspace / "out").iterdir()} >= expected_names
    assert np.array_equal(cv2.imread(f"out/{PLAIN_RECORD}-left.png"), cv2.imread(f"records/{PLAIN_RECORD}/left.png"))
    exported_metadata = (workspace / "out" / f"{PLAIN_RECORD}-left.json").read_bytes()
    assert exported_metadata == (workspace / "records" / PLAIN_RECORD / "record.json").read_bytes()


def test_records_purge_deletes_format_1(workspace):
    run_cli("records", "purge", "records", "--older-than", 0, check=True)
    assert PLAIN_RECORD not in [path.name for path in (workspace / "records").iterdir()]


def test_released_model_directory_gives_released_result(workspace):
    expected = json.loads((workspace / "output/inspect.json").read_bytes())["eyes"][0]
    [line] = parse_json_lines(run_cli("--models", "models", "inspect", "frames", "--json"))
    [eye] = line["eyes"]
    assert eye["iris"] == pytest.approx(expected["iris"], abs=1)
    assert eye["pupil"] == pytest.approx(expected["pupil"], abs=1)
    assert eye["quality"]["acceptable"] is True


def test_released_model_directory_captures_and_is_named_in_record(workspace):
    [summary] = parse_json_lines(run_cli("capture", "--source", "frames", "--models", "models", "--out", ".", "--json"))
    manifest = json.loads((workspace / "models/manifest.json").read_bytes())
    metadata = json.loads((workspace / summary["record"] / "record.json").read_bytes())
    assert summary["outcome"] == "captured"
    assert metadata["models"].items() >= {(name, entry["sha256"]) for name, entry in manifest["models"].items()}


def test_load_config_reads_released_device_toml(released):
    config = irisedge.load_config(released / "device.toml")
    assert config.camera.profile == "module3-noir"
    assert config.illuminator.ledger == "/var/lib/irisedge/lamp.json"
    assert config.records.store == "/var/lib/irisedge/captures"
    assert config.kiosk.credentials == "/var/lib/irisedge"


def test_load_config_accepts_every_released_key(released):
    assert irisedge.load_config(released / "every-key.toml").quality.max_gaze_angle == 30


@pytest.mark.parametrize("profile", PROFILES)
def test_load_config_accepts_released_profile(profile, tmp_path):
    (tmp_path / "device.toml").write_text(f'[camera]\nprofile = "{profile}"')
    assert irisedge.load_config(tmp_path / "device.toml").camera.profile == profile


def test_capture_prints_instructions_of_released_translation(workspace):
    (workspace / "translated.toml").write_text('[kiosk]\nwords = "words.json"')
    assert "¡Hold still!" in run_cli("capture", "--config", "translated.toml", "--out", "captures").stderr


@pytest.mark.parametrize(("on_seconds", "expected_status"), [(0.06, 0), (300, 1)])
def test_capture_counts_on_time_in_released_ledger(workspace, on_seconds, expected_status):
    """The released file's values are replaced with a span that ends now. A damaged file counts as a spent budget."""
    ledger = json.loads((workspace / "lamp.json").read_bytes())
    ledger["boot"] = Path("/proc/sys/kernel/random/boot_id").read_text()
    ledger["spans"] = [[time.monotonic() - on_seconds, time.monotonic()]]
    (workspace / "lamp.json").write_text(json.dumps(ledger))
    (workspace / "lamp.toml").write_text('[illuminator]\npin = 17\nledger = "lamp.json"')
    assert run_cli("capture", "--config", "lamp.toml", "--out", "captures").returncode == expected_status
    assert json.loads((workspace / "lamp.json").read_bytes()).keys() >= ledger.keys()


def test_label_table_of_released_draft_is_read(released):
    [row] = read_labels(released / "frames/labels.csv")
    assert row.image_name == "eye.png"
    assert row.geometry.iris == pytest.approx((200.15, 150.29, 90.01), abs=0.01)
    assert row.geometry.upper_lid == pytest.approx((0.00285, -1.13685, 189.082), rel=1e-3)
