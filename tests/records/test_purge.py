import shutil
import subprocess
from pathlib import Path

import pytest
from support.process import require_or_skip

FORMAT_1_DIRECTORY = Path(__file__).parents[1] / "contract/released/records"


@pytest.fixture
def run_purge(invoke_cli, store):
    return lambda *options: invoke_cli("records", "purge", store.directory, *options)


@pytest.fixture
def save_record(store, acceptable_capture):
    return lambda: Path(store.save(acceptable_capture)["record"]).name


def test_purge_with_synchronized_clocks_deletes_only_old_records(store, save_record, set_clock, run_purge):
    set_clock(day=0)
    old_name = save_record()
    set_clock(day=2, uptime_days=2)
    recent_name = save_record()
    (store.directory / "notes").mkdir()
    set_clock(day=31, boot_id="second")
    assert run_purge("--older-than", 30, "--dry-run").stdout == f"would delete {old_name}\n"
    assert run_purge("--older-than", 30).stdout == f"deleted {old_name}\n"
    assert {path.name for path in store.directory.iterdir()} == {recent_name, "notes"}


@pytest.mark.parametrize("boot_id", ["first", "second"])
def test_purge_keeps_record_saved_under_slow_clock_until_it_is_old(store, save_record, set_clock, run_purge, boot_id):
    set_clock(day=0, synchronized=False)
    name = save_record()
    set_clock(day=400, boot_id=boot_id)
    assert "kept 1 dated earlier" in run_purge("--older-than", 30).stderr
    set_clock(day=429, boot_id="third")
    run_purge("--older-than", 30)
    assert store.list_records() == [name]
    set_clock(day=431, boot_id="fourth")
    run_purge("--older-than", 30)
    assert list(store.directory.iterdir()) == []


def test_purge_under_fast_clock_keeps_fresh_record(store, save_record, set_clock, run_purge):
    set_clock(day=0)
    name = save_record()
    set_clock(day=4000, synchronized=False, boot_id="second")
    run_purge("--older-than", 30)
    assert store.list_records() == [name]


def test_purge_without_any_synchronization_sums_uptime(store, save_record, set_clock, run_purge):
    set_clock(day=0, synchronized=False)
    save_record()
    record_counts = []
    for boot_id, uptime_days in [("first", 20), ("second", 1), ("second", 10), ("second", 12)]:
        set_clock(day=0, synchronized=False, boot_id=boot_id, uptime_days=uptime_days)
        run_purge("--older-than", 30)
        record_counts.append(len(store.list_records()))
    assert record_counts == [1, 1, 1, 0]


def test_purge_deletes_format_1_and_partial_records_by_name_only_with_trust_clock(store, set_clock, run_purge):
    shutil.copytree(FORMAT_1_DIRECTORY, store.directory)
    (store.directory / f".20270101T000000Z-{'b' * 12}.partial").mkdir()
    set_clock(day=35)
    assert run_purge("--older-than", 30).stdout == ""
    assert run_purge("--older-than", 30, "--trust-clock").stdout.count("deleted") == 3
    assert store.list_records() == ["20270107T165020Z-d00ffce8c78e"]


def test_purge_dry_run_writes_nothing(store, run_purge):
    shutil.copytree(FORMAT_1_DIRECTORY, store.directory)
    run_purge("--older-than", 30, "--dry-run")
    assert sorted(path.name for path in store.directory.iterdir()) == store.list_records()


def test_purge_enters_subdirectories_only_with_recursive(store, run_purge):
    shutil.copytree(FORMAT_1_DIRECTORY, store.directory / "site-a")
    assert "kept 3 in subdirectories" in run_purge("--older-than", 0).stderr
    assert len(store.list_records()) == 3
    run_purge("--older-than", 0, "--recursive")
    assert store.list_records() == []


def test_purge_without_condition_is_usage_error(store, save_record, run_purge):
    name = save_record()
    assert run_purge().exit_code == 2
    assert store.list_records() == [name]


def test_rsync_recipe_purges_only_what_archive_has(store, save_record, run_purge, invoke_cli, tmp_path):
    require_or_skip(shutil.which("rsync"), "rsync is not installed")
    archive = tmp_path / "archive"
    receipt_path = tmp_path / "receipt.jsonl"

    def copy_records():
        options = ["--recursive", "--checksum", "--fsync", "--perms", "--exclude", ".*"]
        subprocess.run(["rsync", *options, f"{store.directory}/", archive], check=True)

    def verify_and_purge():
        receipt_path.write_text(invoke_cli("records", "verify", archive, "--json").stdout)
        run_purge("--receipt", receipt_path)

    copied_name = save_record()
    damaged_name = save_record()
    copy_records()
    damaged_path = archive / damaged_name / "left.png"
    damaged_path.write_bytes(bytes(damaged_path.stat().st_size))
    late_name = save_record()
    verify_and_purge()
    assert set(store.list_records()) == {damaged_name, late_name}
    copy_records()
    verify_and_purge()
    assert store.list_records() == []
    assert {path.name for path in archive.iterdir()} == {copied_name, damaged_name, late_name}


def test_purge_refuses_receipt_of_store_itself(store, save_record, run_purge, invoke_cli, tmp_path):
    name = save_record()
    (tmp_path / "link").symlink_to(store.directory)
    (tmp_path / "receipt").write_text(invoke_cli("records", "verify", tmp_path / "link", "--json").stdout)
    assert "lists this record itself" in run_purge("--receipt", tmp_path / "receipt").stderr
    assert store.list_records() == [name]


def test_purge_with_receipt_and_age_needs_both(store, save_record, run_purge, invoke_cli, tmp_path):
    name = save_record()
    shutil.copytree(store.directory, tmp_path / "archive")
    (tmp_path / "receipt").write_text(invoke_cli("records", "verify", tmp_path / "archive", "--json").stdout)
    run_purge("--receipt", tmp_path / "receipt", "--older-than", 1)
    assert store.list_records() == [name]


def test_purge_keeps_record_whose_copy_has_other_checksums(store, run_purge, invoke_cli, rewrite_checksums, tmp_path):
    for directory in (store.directory, tmp_path / "archive"):
        shutil.copytree(FORMAT_1_DIRECTORY, directory)
    name = store.list_records()[0]
    (tmp_path / "archive" / name / "left-mask.png").write_bytes(b"other")
    rewrite_checksums(tmp_path / "archive" / name)
    (tmp_path / "receipt").write_text(invoke_cli("records", "verify", tmp_path / "archive", "--json").stdout)
    run_purge("--receipt", tmp_path / "receipt")
    assert store.list_records() == [name]


@pytest.mark.parametrize(("content", "expected_status"), [("", 0), ("1 sound, 0 damaged\n", 2), ('{"name": "2027', 2)])
def test_purge_with_empty_or_invalid_receipt_deletes_nothing(
    store, save_record, run_purge, tmp_path, content, expected_status
):
    name = save_record()
    (tmp_path / "receipt").write_text(content)
    assert run_purge("--receipt", tmp_path / "receipt").exit_code == expected_status
    assert store.list_records() == [name]
