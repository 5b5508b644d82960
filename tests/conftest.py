import os
from pathlib import Path

import pyrage
import pytest
from support.process import require_or_skip

import irisedge


@pytest.fixture(scope="session", autouse=True)
def home_directory(tmp_path_factory):
    """Keep the default state directories, which hold keys, tokens and the ledger, out of the user's home."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session")
def pipeline():
    return irisedge.Pipeline()


@pytest.fixture(scope="session")
def data():
    """Return the directory of the research sets, which may not be redistributed."""
    directory = Path(os.environ.get("IRISEDGE_DATA", "missing"))
    require_or_skip((directory / "streams.json").is_file(), "IRISEDGE_DATA does not name the research sets")
    return directory


@pytest.fixture
def age_key_pair(tmp_path):
    """Return an age recipient, and the path of its identity file."""
    identity = pyrage.x25519.Identity.generate()
    identity_path = tmp_path / "key.txt"
    identity_path.write_text(f"# a comment\n{identity}\n")
    return str(identity.to_public()), identity_path
