import errno
import os

import pytest

import irisedge
from irisedge import filesystem
from irisedge.records.attempts import AttemptLog

SERVICE_OWNER = (987, 986)


def get_owner(path):
    return path.lstat().st_uid, path.lstat().st_gid


@pytest.fixture
def read_owner(monkeypatch):
    """Return a function that gives a path's owner. Unless this is root, ownership is simulated on top of fchown."""
    owners_by_inode = {}
    real_fstat = os.fstat

    def simulate_fstat(descriptor):
        status = real_fstat(descriptor)
        owner = owners_by_inode.get(status.st_ino, (0, 0))
        return os.stat_result((*status[:4], *owner, *status[6:]))

    if os.geteuid() == 0:
        return get_owner
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setattr(os, "fstat", simulate_fstat)
    monkeypatch.setattr(os, "fchown", lambda fd, *owner: owners_by_inode.update({real_fstat(fd).st_ino: owner}))
    return lambda path: owners_by_inode.get(path.lstat().st_ino, (0, 0))


@pytest.fixture
def state_directory(tmp_path, read_owner):
    """A directory that the service's user owns."""
    directory = tmp_path / "state"
    directory.mkdir()
    descriptor = os.open(directory, os.O_RDONLY)
    os.fchown(descriptor, *SERVICE_OWNER)
    os.close(descriptor)
    return directory


def test_files_created_by_root_get_owner_of_state_directory(state_directory, read_owner, acceptable_capture, tmp_path):
    (tmp_path / "device.toml").write_text(f'kiosk.credentials = "{state_directory}"')
    config = irisedge.load_config(tmp_path / "device.toml")
    irisedge.Store.from_config(config, state_directory / "site/captures").save(acceptable_capture)
    AttemptLog.from_config(config).append(trigger="command", outcome="captured")
    filesystem.write_atomically(state_directory / "lamp.json", b"{}", mode=0o644)
    paths = list(state_directory.rglob("*"))
    assert {path.name for path in paths} >= {"captures", "record.json", "device.key", "attempts.jsonl", "lamp.json"}
    assert {read_owner(path) for path in paths} == {SERVICE_OWNER}


def test_write_private_replaces_link_without_touching_its_target(state_directory, read_owner, tmp_path):
    (tmp_path / "target").write_bytes(b"original")
    (state_directory / "link").symlink_to(tmp_path / "target")
    filesystem.write_private(state_directory / "link", b"new")
    assert (tmp_path / "target").read_bytes() == b"original"
    assert read_owner(tmp_path / "target") != SERVICE_OWNER


def test_write_atomically_replaces_stale_temporary_file(tmp_path):
    (tmp_path / ".file.partial").touch(mode=0o400)
    filesystem.write_atomically(tmp_path / "file", b"new", mode=0o644)
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
    assert (tmp_path / "file").stat().st_mode & 0o777 == 0o644


@pytest.mark.parametrize("has_hard_links", [True, False])
def test_write_new_file_never_replaces(tmp_path, monkeypatch, has_hard_links):
    def refuse_link(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    if not has_hard_links:
        monkeypatch.setattr(os, "link", refuse_link)
    filesystem.write_new_file(tmp_path / "file", b"first")
    with pytest.raises(FileExistsError):
        filesystem.write_new_file(tmp_path / "file", b"second")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"first"]
