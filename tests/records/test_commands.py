import json
import shutil
from pathlib import Path

import pytest

import irisedge

RELEASED_DIRECTORY = Path(__file__).parents[1] / "contract/released"
FORMAT_1_NAME = "20270104T223912Z-04817f2e8752"


@pytest.mark.parametrize(
    ("corrupt", "expected_cause"),
    [
        (lambda record_path: (record_path / "left.png").write_bytes(b"x"), "left.png does not match"),
        (lambda record_path: (record_path / "left-mask.png").unlink(), "left-mask.png: No such file"),
        (lambda record_path: (record_path / "SHA256SUMS").write_text(""), "SHA256SUMS is damaged"),
    ],
)
def test_verify_names_damage_and_continues(store, acceptable_capture, invoke_cli, corrupt, expected_cause):
    record_path = Path(store.save(acceptable_capture)["record"])
    corrupt(record_path)
    store.save(acceptable_capture)
    result = invoke_cli("records", "verify", store.directory)
    assert result.exit_code == 1
    assert result.stdout == "1 sound, 1 damaged\n"
    assert f"{record_path.name}: {expected_cause}" in result.stderr


def test_encrypted_record_without_identity_is_listed_and_verified_but_not_exported(
    acceptable_capture, age_key_pair, invoke_cli, tmp_path
):
    irisedge.Store(tmp_path, [age_key_pair[0]]).save(acceptable_capture)
    assert json.loads(invoke_cli("records", "list", tmp_path, "--json").stdout)["outcome"] == "encrypted"
    assert invoke_cli("records", "verify", tmp_path).exit_code == 0
    assert "give --identity" in invoke_cli("records", "export", tmp_path, "--format", "png", "--out", tmp_path).stderr


@pytest.mark.parametrize(("reference", "expected"), [("a\n\x1b[2Jb", r"a\n\x1b[2Jb"), ("caf\udce9", r"caf\udce9")])
def test_list_escapes_unprintable_characters_in_reference(store, acceptable_capture, invoke_cli, reference, expected):
    store.save(acceptable_capture, reference)
    assert invoke_cli("records", "list", store.directory).stdout.endswith(f"{expected}\n")


def test_commands_accept_directory_of_one_record(store, acceptable_capture, invoke_cli, tmp_path, monkeypatch):
    record_path = store.save(acceptable_capture)["record"]
    other_path = Path(store.save(acceptable_capture)["record"])
    monkeypatch.chdir(record_path)
    assert invoke_cli("records", "verify", ".").stdout == "1 sound, 0 damaged\n"
    assert invoke_cli("records", "export", ".", "--format", "iso", "--out", tmp_path).stdout.startswith("1 exported")
    monkeypatch.chdir(tmp_path)
    invoke_cli("records", "purge", record_path, "--older-than", 0)
    assert store.list_records() == [other_path.name]


def test_list_of_empty_directory_reports_no_records(invoke_cli, tmp_path):
    assert "holds no records" in invoke_cli("records", "list", tmp_path).stderr


@pytest.mark.parametrize("command", [["verify"], ["duplicates"], ["export", "--format", "png", "--out", "out"]])
def test_command_without_records_fails(invoke_cli, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    result = invoke_cli("records", *command, ".")
    assert result.exit_code == 1
    assert "holds no records" in result.stderr


def test_commands_process_subdirectories_once_despite_link_loop(acceptable_capture, invoke_cli, tmp_path):
    archive = tmp_path / "archive"
    for site in ("site-a", "north/site-b", ".Trash"):
        irisedge.Store(archive / site).save(acceptable_capture)
    (archive / "site-a/loop").symlink_to(archive)
    (archive / "self").symlink_to("self")
    assert invoke_cli("records", "verify", archive).stdout == "2 sound, 0 damaged\n"
    assert "north/site-b/" in invoke_cli("records", "list", archive).stdout
    assert invoke_cli("records", "export", archive, "--format", "iso", "--out", tmp_path).stdout.startswith(
        "2 exported"
    )


def test_verify_with_wrong_identity_counts_record_as_sound(acceptable_capture, age_key_pair, invoke_cli, tmp_path):
    irisedge.Store(tmp_path, [age_key_pair[0]]).save(acceptable_capture)
    result = invoke_cli("records", "verify", tmp_path, "--identity", RELEASED_DIRECTORY / "identity.txt")
    assert result.exit_code == 1
    assert result.stdout == "1 sound, 0 damaged; 1 encrypted to another key\n"


@pytest.mark.parametrize(
    "command", [["list"], ["verify"], ["duplicates"], ["export", "--format", "iso", "--out", "out"]]
)
@pytest.mark.parametrize(
    "corrupt",
    [
        lambda text: "",
        lambda text: "[]",
        lambda text: "[" * 100_000,
        lambda text: '{"format": 1, "eyes": 3}',
        lambda text: text.replace('"format": 1', '"format": 99'),
        lambda text: text.replace('"sample"', "17"),
        lambda text: text.replace('"quality"', '"other"'),
        lambda text: text.replace('"side": "left"', '"side": "../left"'),
    ],
)
def test_command_reports_damaged_metadata_with_valid_checksum(
    invoke_cli, rewrite_checksums, tmp_path, monkeypatch, command, corrupt
):
    monkeypatch.chdir(tmp_path)
    record_path = Path(shutil.copytree(RELEASED_DIRECTORY / "records" / FORMAT_1_NAME, FORMAT_1_NAME))
    (record_path / "record.json").write_text(corrupt((record_path / "record.json").read_text()))
    rewrite_checksums(record_path)
    result = invoke_cli("records", *command, ".")
    assert result.exit_code == 1
    assert result.stderr.startswith(f"error: {FORMAT_1_NAME}: ")


@pytest.mark.parametrize("radius", ["0", "-5", "NaN", "Infinity", "1e30"])
def test_export_reports_impossible_geometry(invoke_cli, rewrite_checksums, tmp_path, radius):
    record_path = shutil.copytree(RELEASED_DIRECTORY / "records" / FORMAT_1_NAME, tmp_path / FORMAT_1_NAME)
    metadata_path = record_path / "record.json"
    metadata_path.write_text(metadata_path.read_text().replace('"r": 86.04', f'"r": {radius}'))
    rewrite_checksums(record_path)
    result = invoke_cli("records", "export", record_path, "--format", "iso", "--type", 7, "--out", tmp_path)
    assert "record.json is damaged" in result.stderr
