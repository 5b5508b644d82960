import dataclasses
import json
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from support.images import render_eye_frame, write_frames
from support.process import build_command, parse_json_lines, require_or_skip, run_cli

import irisedge

# Saves once in a child process for each file operation, and kills the child just before that operation.
KILL_AT_EACH_STEP = """
import itertools, os, pickle, signal, sys, irisedge
capture = pickle.load(sys.stdin.buffer)
irisedge.Store(f"{sys.argv[1]}/warm-up").save(capture)

def kill_at_step(function, steps, fatal_step):
    def wrapper(*arguments, **keywords):
        if next(steps) == fatal_step:
            os.kill(os.getpid(), signal.SIGKILL)
        return function(*arguments, **keywords)
    return wrapper

for fatal_step in itertools.count():
    if os.fork() == 0:
        steps = itertools.count()
        for name in ("mkdir", "open", "fsync", "rename"):
            setattr(os, name, kill_at_step(getattr(os, name), steps, fatal_step))
        irisedge.Store(f"{sys.argv[1]}/step{fatal_step:03}").save(capture)
        os._exit(0)
    if os.wait()[1] == 0:
        break
"""
SAVE_FROM_STDIN = "import irisedge, pickle, sys; irisedge.Store(sys.argv[1]).save(pickle.load(sys.stdin.buffer))"


@pytest.fixture
def run_on_small_disk(tmp_path):
    """Run a command with 64 kB mounted on `tmp_path`. Its output is its exit status, then the files that it left."""
    script = 'mount -t tmpfs -o size=64k none "$0" && "$@"; echo $?; ls -A "$0"'

    def run(*command, **options):
        return subprocess.run(
            ["unshare", "-rm", "sh", "-c", script, tmp_path, *command], capture_output=True, **options
        )

    require_or_skip(run("true").stdout == b"0\n", "cannot mount a tmpfs here")
    return run


def test_load_returns_saved_image_geometry_and_metadata(store, acceptable_capture, pipeline):
    store.save(acceptable_capture, reference="Zoë / 7")
    [name] = store.list_records()
    record = store.load(name)
    [sample] = record.samples
    assert np.array_equal(sample.gray, render_eye_frame())
    assert sample.eye.iris == pytest.approx(acceptable_capture.samples[0].eye.iris, abs=0.01)
    assert sample.eye.side == "left"
    assert record.metadata.reference == "Zoë / 7"
    assert record.metadata.models == pipeline.hashes
    assert 0 <= (datetime.now(UTC) - record.metadata.time).total_seconds() < 600


def test_save_with_umask_0_creates_private_files(store, acceptable_capture):
    previous_umask = os.umask(0)
    try:
        store.save(acceptable_capture)
    finally:
        os.umask(previous_umask)
    assert {path.stat().st_mode & 0o077 for path in [store.directory, *store.directory.rglob("*")]} == {0}


def test_save_writes_checksums_that_sha256sum_accepts(store, acceptable_capture):
    output = subprocess.check_output(
        ["sha256sum", "--check", "SHA256SUMS"], cwd=store.save(acceptable_capture)["record"]
    )
    assert b"left.png: OK" in output


def test_save_killed_at_any_step_leaves_whole_record_or_none(acceptable_capture, tmp_path):
    command = [sys.executable, "-c", KILL_AT_EACH_STEP, tmp_path]
    subprocess.run(command, input=pickle.dumps(acceptable_capture), check=True)
    stores = [irisedge.Store(directory) for directory in sorted(tmp_path.glob("step*"))]
    record_counts = [len([store.load(name) for name in store.list_records()]) for store in stores]
    assert len(record_counts) > 12
    assert record_counts == sorted(record_counts)
    assert record_counts[0] == 0
    assert record_counts[-2:] == [1, 1]
    assert list(tmp_path.glob("step*/.*.partial"))


def test_save_syncs_files_before_rename_and_store_after(store, acceptable_capture, monkeypatch):
    store.save(acceptable_capture)
    synced_paths = []
    monkeypatch.setattr(os, "fsync", lambda fd: synced_paths.append(Path(f"/proc/self/fd/{fd}").readlink()))
    record_path = Path(store.save(acceptable_capture)["record"])
    *file_paths, temporary_path, last_path = synced_paths
    assert {path.name for path in file_paths} == {path.name for path in record_path.iterdir()}
    assert temporary_path.name.endswith(".partial")
    assert last_path == store.directory


def test_save_with_repeated_name_keeps_both_records(store, acceptable_capture, blurred_capture, set_clock, monkeypatch):
    set_clock(day=0)
    random_parts = iter(["a" * 12, "a" * 12, "b" * 12])
    monkeypatch.setattr("secrets.token_hex", lambda _: next(random_parts))
    store.save(acceptable_capture)
    store.save(blurred_capture)
    assert [store.read_metadata(name).outcome for name in store.list_records()] == ["captured", "below_threshold"]


def test_concurrent_saves_each_create_a_record(store, acceptable_capture):
    with ThreadPoolExecutor(4) as executor:
        list(executor.map(lambda _: irisedge.Store(store.directory).save(acceptable_capture), range(8)))
    assert len([store.load(name) for name in store.list_records()]) == 8


def test_capture_on_full_disk_is_refused(run_on_small_disk, tmp_path):
    completed_process = run_on_small_disk(*build_command("capture", "--source", "demo", "--out", tmp_path))
    assert completed_process.stdout == b"1\n"
    [error_line] = completed_process.stderr.splitlines()
    assert b"is full" in error_line


def test_save_that_fills_disk_leaves_nothing(run_on_small_disk, acceptable_capture, tmp_path):
    command = [sys.executable, "-c", SAVE_FROM_STDIN, tmp_path]
    completed_process = run_on_small_disk(*command, input=pickle.dumps(acceptable_capture))
    assert completed_process.stdout == b"1\n"
    assert f"StorageError: cannot save in {tmp_path}: No space left".encode() in completed_process.stderr


def test_capture_with_recipient_writes_no_plaintext(age_key_pair, tmp_path):
    recipient, identity_path = age_key_pair
    config_path = tmp_path / "device.toml"
    config_path.write_text(f'[records]\nstore = "{tmp_path}/store"\nrecipients = ["{recipient}"]')
    frames = write_frames(tmp_path / "in", [render_eye_frame()])
    completed_process = run_cli(
        "capture", "--source", frames, "--config", config_path, "--reference", "secret", "--json"
    )
    record_path = Path(parse_json_lines(completed_process)[0]["record"])
    record = irisedge.Store(record_path.parent, identity=identity_path).load(record_path.name)
    assert "secret" not in completed_process.stdout + completed_process.stderr
    assert {path.name for path in record_path.iterdir() if not path.read_bytes().startswith(b"age-enc")} == {
        "SHA256SUMS",
        "SHA256SUMS.sig",
        "origin.json",
    }
    assert np.array_equal(record.samples[0].gray, render_eye_frame())


def test_age_command_decrypts_encrypted_record(age_key_pair, acceptable_capture, tmp_path):
    require_or_skip(shutil.which("age"), "age is not installed")
    recipient, identity_path = age_key_pair
    record_path = irisedge.Store(tmp_path, [recipient]).save(acceptable_capture, "secret")["record"]
    output = subprocess.check_output(["age", "-d", "-i", identity_path, f"{record_path}/record.json.age"])
    assert json.loads(output)["reference"] == "secret"


def test_load_config_refuses_private_key_without_printing_it(age_key_pair, tmp_path):
    private_key = age_key_pair[1].read_text().split()[-1]
    (tmp_path / "device.toml").write_text(f'[records]\nrecipients = ["{private_key}"]')
    with pytest.raises(irisedge.ConfigError, match=r"records\.recipients") as error:
        irisedge.load_config(tmp_path / "device.toml")
    assert private_key not in str(error.value)


@pytest.fixture
def system_config_path(tmp_path, monkeypatch):
    monkeypatch.setattr("irisedge.config.loader.SYSTEM_CONFIG_PATH", tmp_path / "system.toml")
    return tmp_path / "system.toml"


def test_store_encrypts_to_recipients_of_system_config(store, acceptable_capture, age_key_pair, system_config_path):
    system_config_path.write_text(f'records.recipients = ["{age_key_pair[0]}"]')
    assert store.save(acceptable_capture)["eyes"][0]["image"].endswith("left.png.age")
    assert list(store.directory.rglob("*.png")) == []


def test_store_encrypts_to_recipients_that_camera_ran_with(store, acceptable_capture, age_key_pair):
    capture = dataclasses.replace(acceptable_capture, recipients=(age_key_pair[0],))
    assert store.save(capture)["eyes"][0]["image"].endswith("left.png.age")


def test_store_with_empty_recipients_does_not_encrypt(acceptable_capture, age_key_pair, system_config_path, tmp_path):
    system_config_path.write_text(f'records.recipients = ["{age_key_pair[0]}"]')
    assert irisedge.Store(tmp_path, recipients=[]).save(acceptable_capture)["eyes"][0]["image"].endswith("left.png")


def test_save_with_invalid_system_config_writes_no_plaintext(store, acceptable_capture, system_config_path):
    system_config_path.write_text('records.recipient = ["age1"]')
    with pytest.raises(irisedge.ConfigError, match="recipient"):
        store.save(acceptable_capture)
    assert not store.directory.exists()


def test_from_config_without_recipients_needs_directory():
    with pytest.raises(irisedge.ConfigError, match="unencrypted"):
        irisedge.Store.from_config(irisedge.Config())


@pytest.mark.parametrize(
    "create_samples",
    [
        lambda sample: [sample._replace(eye=sample.eye._replace(side="L"))],
        lambda sample: [sample, sample],
        lambda sample: [sample._replace(gray=sample.gray.astype(float))],
        lambda sample: [sample._replace(frame=None)],
    ],
    ids=["invalid side", "one side twice", "float image", "no frame index"],
)
def test_save_refuses_capture_that_would_not_load(store, acceptable_capture, create_samples):
    capture = dataclasses.replace(acceptable_capture, samples=create_samples(acceptable_capture.samples[0]))
    with pytest.raises(irisedge.RecordError, match="cannot be saved"):
        store.save(capture)
    assert not store.directory.exists()


@pytest.mark.parametrize("reference", [17, "x" * 257], ids=["integer", "too long"])
def test_save_refuses_invalid_reference(store, acceptable_capture, reference):
    with pytest.raises(irisedge.ConfigError, match="reference"):
        store.save(acceptable_capture, reference)
