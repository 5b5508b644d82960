"""The real fail-safe process, on mock pins whose log shows the level."""

import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from support.process import run_cli, wait_until

import irisedge
from irisedge.hardware.failsafe_client import FailsafeClient


def read_writer_id(pin=17):
    """Return the ID of the process that last wrote to `pin`."""
    lines = Path(os.environ["PIN_LOG"]).read_text().splitlines()
    return next(int(line.split()[0]) for line in reversed(lines) if f"GPIO{pin} " in line)


def test_failsafe_drives_the_pin_low_at_the_deadline(read_pin_levels):
    with closing(FailsafeClient(17)) as failsafe:
        failsafe.check_running()
        deadline = time.monotonic() + 0.5
        failsafe.set_deadline(deadline)
        wait_until(lambda: read_pin_levels() == [0, 1, 0], timeout_seconds=3)
        assert time.monotonic() >= deadline


def test_close_drives_the_pin_low_before_it_returns(read_pin_levels):
    with closing(FailsafeClient(17)) as failsafe:
        failsafe.set_deadline(time.monotonic() + 600)
        assert read_pin_levels() == [0, 1]
    assert read_pin_levels() == [0, 1, 0]


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGSTOP], ids=lambda number: number.name)
def test_parent_drives_the_pin_low_when_the_failsafe_itself_is_signaled(read_pin_levels, signal_number):
    with closing(FailsafeClient(17)) as failsafe:
        failsafe.set_deadline(time.monotonic() + 600)
        os.kill(read_writer_id(), signal_number)
        wait_until(lambda: read_pin_levels() == [0, 1, 0])
        with pytest.raises(irisedge.HardwareError, match="fail-safe process"):
            failsafe.check_running()


def test_failsafe_reports_why_it_cannot_claim_the_pin(monkeypatch):
    monkeypatch.setenv("GPIOZERO_PIN_FACTORY", "absent")
    with closing(FailsafeClient(17)) as failsafe, pytest.raises(irisedge.HardwareError, match=r"GPIO 17 .*absent"):
        failsafe.check_running()


def test_failsafe_imports_no_library_but_gpiozero():
    command = [sys.executable, "-X", "importtime", "-m", "irisedge.hardware.failsafe", "17"]
    completed_process = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True)
    modules = {line.rpartition("|")[2].strip() for line in completed_process.stderr.splitlines()}
    assert "gpiozero" in modules
    assert modules.isdisjoint({"numpy", "cv2", "ai_edge_litert", "click", "msgspec"})


@pytest.mark.parametrize(
    "config_text",
    [
        "[illuminator]\npin = 17",
        "[camera]\nexposure = 5\n[illuminator]\npin = 17  # a comment",
        '[camera\ngain = = "2\n[illuminator]\nduty_cycle = 50\npin = 17\n[panel]\npin = 22',
        "\ufeffilluminator = { pin = 17 }\r\n[records]\r\nstore = C:\\captures",
    ],
)
def test_lamp_off_drives_the_pin_low_despite_other_errors_in_the_config(read_pin_levels, tmp_path, config_text):
    (tmp_path / "device.toml").write_text(config_text)
    assert run_cli("lamp-off", "--config", tmp_path / "device.toml").returncode == 0
    assert read_pin_levels() == [0]
    assert read_pin_levels(22) == []


def test_lamp_off_with_an_invalid_pin_reports_it(tmp_path):
    (tmp_path / "device.toml").write_text('[illuminator]\npin = "17"')
    completed_process = run_cli("lamp-off", "--config", tmp_path / "device.toml")
    assert "illuminator.pin" in completed_process.stderr
    assert completed_process.returncode == 2
