"""The files in `released/` were made by commit b5406c6, from rendered eyes. Never regenerate them."""

import json
import os
import shutil
from pathlib import Path

import pytest
from support.fake_device import create_fake_device_environment


@pytest.fixture(scope="session")
def released():
    return Path(__file__).with_name("released")


@pytest.fixture
def workspace(released, tmp_path, monkeypatch):
    """A working and home directory with a copy of the released files, and the fake device."""
    shutil.copytree(released, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    for name, value in (create_fake_device_environment(tmp_path) | {"HOME": os.fspath(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    return tmp_path


@pytest.fixture(scope="session")
def assert_released_keys(released):
    """Assert that a JSON value has every key of a released file, at any depth. New keys are allowed."""

    def assert_keys(actual, file_name):
        expected = json.loads((released / file_name).read_bytes())
        assert list_key_paths(expected) - list_key_paths(actual) == set()

    return assert_keys


def list_key_paths(value, prefix=""):
    if isinstance(value, list):
        return {path for item in value for path in list_key_paths(item, f"{prefix}[]")}
    if isinstance(value, dict):
        paths = {f"{prefix}.{key}" for key in value}
        return paths.union(*(list_key_paths(item, f"{prefix}.{key}") for key, item in value.items()))
    return set()
