import os
import sys
from pathlib import Path

import pytest
from support.fake_device import create_fake_device_environment
from support.images import render_empty_frame, render_eye_frame, write_frames


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """A working and home directory with the frames that the manual assumes, and the fake device."""
    for name in ("eyes", "my-eyes"):
        write_frames(tmp_path / name, [render_empty_frame(), render_eye_frame()])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for name, value in (create_fake_device_environment(tmp_path) | {"HOME": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    return tmp_path
