import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner
from support.images import render_eye_frame

import irisedge
from irisedge.cli.main import main
from irisedge.records.clock import ClockReading


@pytest.fixture(scope="session")
def acceptable_capture(pipeline):
    return irisedge.capture([irisedge.Frame(render_eye_frame())], pipeline, irisedge.CaptureConfig(eyes="left"))


@pytest.fixture(scope="session")
def blurred_capture(pipeline):
    return irisedge.capture([irisedge.Frame(render_eye_frame(blur=5))], pipeline)


@pytest.fixture
def store(tmp_path):
    return irisedge.Store(tmp_path / "store")


@pytest.fixture
def set_clock(monkeypatch):
    """Simulate the clock that saving and purging read. `day` is the calendar's, and `uptime_days` the true one."""

    def set_reading(day, synchronized=True, boot_id="first", uptime_days=0):
        time = datetime(2027, 1, 1, tzinfo=UTC) + timedelta(days=day)
        reading = ClockReading(time, synchronized, boot_id, uptime_days * 86_400)
        for module in ("irisedge.records.store", "irisedge.cli.records.purge"):
            monkeypatch.setattr(f"{module}.read_clock", lambda: reading)

    return set_reading


@pytest.fixture(scope="session")
def rewrite_checksums():
    """Make a record's checksums match its edited files."""

    def rewrite(record_path):
        names = [path.name for path in record_path.iterdir() if not path.name.startswith("SHA256SUMS")]
        (record_path / "SHA256SUMS").write_bytes(subprocess.check_output(["sha256sum", *names], cwd=record_path))

    return rewrite


@pytest.fixture(scope="session")
def invoke_cli():
    """Run `irisedge` in this process."""
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
