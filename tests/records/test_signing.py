import hashlib
import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

import pytest
from support.process import require_or_skip

import irisedge
from irisedge.records.signing import load_device_key

FORMAT_1_DIRECTORY = Path(__file__).parents[1] / "contract/released/records"


@pytest.fixture
def create_device(tmp_path, invoke_cli):
    """Return the store of a new device, whose public key is written to trusted/<name>.pub."""

    def create(name, recipients=()):
        config_path = tmp_path / f"{name}.toml"
        config_path.write_text(f'kiosk.credentials = "{tmp_path / name}"\nrecords.recipients = {list(recipients)}')
        (tmp_path / "trusted").mkdir(exist_ok=True)
        (tmp_path / f"trusted/{name}.pub").write_text(invoke_cli("--config", config_path, "records", "key").stdout)
        return irisedge.Store.from_config(irisedge.load_config(config_path), tmp_path / "store")

    return create


def test_record_has_audit_fields_of_format_2(create_device, pipeline, acceptable_capture, tmp_path):
    quality = irisedge.QualityConfig(preset="verification", min_sharpness=31)
    frames = [irisedge.Frame(acceptable_capture.samples[0].gray)]
    capture = irisedge.capture(frames, pipeline.with_quality(quality), irisedge.CaptureConfig(missing_eye="right"))
    metadata = json.loads(Path(create_device("a").save(capture)["record"], "record.json").read_bytes())
    assert metadata["format"] == 2
    assert f"Device: {metadata['device']}\n" in (tmp_path / "trusted/a.pub").read_text()
    assert metadata["software_version"] == version("irisedge")
    assert metadata["preset"] == "verification"
    assert metadata["thresholds"]["min_sharpness"] == 31
    assert "max_sharpness" not in metadata["thresholds"]
    assert metadata["missing_eyes"] == ["right"]


def test_openssl_checks_signature_and_derives_device_id(create_device, acceptable_capture, tmp_path):
    require_or_skip(shutil.which("openssl"), "openssl is not installed")
    record_path = Path(create_device("a").save(acceptable_capture)["record"])
    create_device("b")

    def run_openssl(command, key_name):
        arguments = ["openssl", *command.split(), tmp_path / f"trusted/{key_name}.pub"]
        return subprocess.run(arguments, cwd=record_path, capture_output=True)

    verify_command = "pkeyutl -verify -rawin -in SHA256SUMS -sigfile SHA256SUMS.sig -pubin -inkey"
    digest = hashlib.sha256(run_openssl("pkey -pubin -outform DER -in", "a").stdout).hexdigest()
    assert run_openssl(verify_command, "a").returncode == 0
    assert run_openssl(verify_command, "b").returncode == 1
    assert json.loads((record_path / "origin.json").read_bytes())["device"] == digest[:16]


def test_verify_with_trust_rejects_other_device_and_format_1(
    create_device, acceptable_capture, age_key_pair, invoke_cli, tmp_path
):
    for name in ("a", "b"):
        create_device(name, [age_key_pair[0]]).save(acceptable_capture)
    shutil.copytree(min(FORMAT_1_DIRECTORY.iterdir()), tmp_path / "store" / min(FORMAT_1_DIRECTORY.iterdir()).name)
    result = invoke_cli("records", "verify", tmp_path / "store", "--trust", tmp_path / "trusted/a.pub")
    assert result.exit_code == 1
    assert result.stdout == "1 sound, 0 damaged, 2 untrusted\n"
    assert "whose key is not trusted" in result.stderr
    assert "it is not signed" in result.stderr
    assert invoke_cli("records", "verify", tmp_path / "store").stdout == "3 sound, 0 damaged\n"


def test_trust_accepts_directory_and_concatenated_keys(create_device, acceptable_capture, invoke_cli, tmp_path):
    for name in ("a", "b"):
        create_device(name).save(acceptable_capture)
    all_keys = "".join(path.read_text() for path in (tmp_path / "trusted").iterdir())
    (tmp_path / "all.pem").write_text(all_keys, encoding="utf-8-sig", newline="\r\n")
    for keys_path in (tmp_path / "trusted", tmp_path / "all.pem"):
        result = invoke_cli("records", "verify", tmp_path / "store", "--trust", keys_path)
        assert result.stdout == "2 sound, 0 damaged, 0 untrusted\n"


@pytest.mark.parametrize("path", ["missing.pub", "a/device.key", "store"])
def test_trust_without_public_key_is_usage_error(create_device, acceptable_capture, invoke_cli, tmp_path, path):
    create_device("a").save(acceptable_capture)
    result = invoke_cli("records", "verify", tmp_path / "store", "--trust", tmp_path / path)
    assert result.exit_code == 2
    assert path in result.stderr


def test_export_with_trust_skips_untrusted_record(create_device, acceptable_capture, invoke_cli, tmp_path):
    create_device("a")
    create_device("b").save(acceptable_capture)
    options = ["--format", "png", "--out", tmp_path / "out", "--trust", tmp_path / "trusted/a.pub"]
    assert invoke_cli("records", "export", tmp_path / "store", *options).exit_code == 1
    assert list((tmp_path / "out").iterdir()) == []


def test_verify_rejects_changed_file_with_updated_checksums(store, acceptable_capture, rewrite_checksums):
    record_path = Path(store.save(acceptable_capture, "subject 17")["record"])
    metadata_path = record_path / "record.json"
    metadata_path.write_text(metadata_path.read_text().replace("subject 17", "subject 18"))
    rewrite_checksums(record_path)
    with pytest.raises(irisedge.RecordError, match="not a valid signature"):
        store.verify(record_path.name)


def test_verify_rejects_record_whose_signature_was_removed(store, acceptable_capture, rewrite_checksums):
    record_path = Path(store.save(acceptable_capture)["record"])
    (record_path / "SHA256SUMS.sig").unlink()
    with pytest.raises(irisedge.RecordError, match=r"SHA256SUMS\.sig: No such file"):
        store.verify(record_path.name)
    (record_path / "origin.json").unlink()
    rewrite_checksums(record_path)
    with pytest.raises(irisedge.RecordError, match="whose signature it does not have"):
        store.verify(record_path.name)


def test_verify_rejects_renamed_record(store, acceptable_capture):
    new_name = f"20270101T000000Z-{'a' * 12}"
    Path(store.save(acceptable_capture)["record"]).rename(store.directory / new_name)
    with pytest.raises(irisedge.RecordError, match="saved under the name"):
        store.verify(new_name)


def test_save_with_damaged_key_keeps_capture_unsigned(create_device, acceptable_capture, tmp_path, caplog):
    store = create_device("a")
    (tmp_path / "a/device.key").write_text("damaged")
    name = Path(store.save(acceptable_capture)["record"]).name
    assert store.load(name).metadata.device is None
    assert "the record is not signed" in caplog.text
    assert (tmp_path / "a/device.key").read_text() == "damaged"


def test_concurrent_first_uses_create_one_private_key(tmp_path):
    (tmp_path / "device.toml").write_text(f'records.device_key = "{tmp_path}/keys/own.key"')
    config = irisedge.load_config(tmp_path / "device.toml")
    with ThreadPoolExecutor(8) as executor:
        device_ids = set(executor.map(lambda _: load_device_key(config).device_id, range(8)))
    [key_path] = (tmp_path / "keys").iterdir()
    assert len(device_ids) == 1
    assert key_path.stat().st_mode & 0o777 == 0o600
