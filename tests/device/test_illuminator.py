"""The illuminator's budget and pulses, on a simulated clock. `test_failsafe.py` tests the real process."""

import json
import math
import random
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from irisedge import DutyCycleExceededError, HardwareError
from irisedge.acquisition.device import open_device
from irisedge.acquisition.pulsing import GAP_SECONDS, HOLD_SECONDS, SETTLING_SECONDS
from irisedge.acquisition.session import start_session
from irisedge.config.hardware import CameraConfig, IlluminatorConfig
from irisedge.config.loader import Config
from irisedge.core.frame import Frame, FrameMetadata
from irisedge.core.results import GateResult, Result
from irisedge.hardware.illuminator import Illuminator

EYE_RESULT = Result(GateResult(True, 1.0), "no_iris", [], {})
EMPTY_RESULT = Result(GateResult(False, 0.0), "gate_rejected", [], {})


class SimulatedHardware:
    """A clock, a fail-safe process that logs its pulses, and a camera whose frames advance the clock."""

    frame_period_s = 1 / 14
    max_timestamp_lag_s = 0.008

    def __init__(self):
        self.now = 5000.0
        self.pulses = []  # [start, end]
        self.config = CameraConfig(metering=False)
        self.gray = np.zeros((2, 2), np.uint8)

    def set_deadline(self, deadline):
        if self.pulses:
            self.pulses[-1][1] = min(self.pulses[-1][1], self.now)
        if deadline > self.now:
            self.pulses.append([self.now, deadline])

    def read_frames(self, should_stop):
        while not should_stop():
            timestamp_ns = round(self.now * 1e9)  # of a frame whose readout starts now
            self.now += self.frame_period_s
            yield Frame(self.gray, timestamp_ns=timestamp_ns, metadata=FrameMetadata(timestamp_ns, 8000, 8, None, 0))

    def compute_on_time(self, start=-math.inf, end=math.inf):
        return sum(max(min(end, off_time) - max(start, on_time), 0) for on_time, off_time in self.pulses)

    def compute_max_window_on_time(self):
        return max(self.compute_on_time(off_time - 600, off_time) for _, off_time in self.pulses)

    def ignore_call(self, *arguments):
        pass

    open = close = check_running = set_exposure = ignore_call


@pytest.fixture
def hardware(monkeypatch):
    simulated = SimulatedHardware()
    for module in ("hardware.duty_cycle", "hardware.illuminator", "acquisition.session"):
        monkeypatch.setattr(f"irisedge.{module}.monotonic", lambda: simulated.now)
    monkeypatch.setattr("irisedge.hardware.illuminator.FailsafeClient", lambda pin: simulated)
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    return simulated


@pytest.fixture
def illuminator_config(tmp_path):
    return IlluminatorConfig(pin=17, ledger=str(tmp_path / "lamp.json"))


@pytest.fixture
def illuminator(illuminator_config, hardware):
    return Illuminator(illuminator_config)


def run_illuminator(illuminator, hardware, duration_s=30):
    with illuminator.reserve_time(30, min_on_time_s=30) as reservation:
        reservation.turn_on()
        hardware.now += duration_s


def run_capture(illuminator, hardware, arrival_s=0, in_view_s=6):
    """Run a 20 s capture, which ends `in_view_s` after an eye is first seen. Returns whether it reached that end."""
    arrival_time = hardware.now + arrival_s
    end_time = math.inf
    with start_session(hardware, illuminator, 20, None, is_capture=True) as session:
        for frame in session.frames:
            has_eye = hardware.now >= arrival_time
            session.process_result(frame, EYE_RESULT if has_eye else EMPTY_RESULT)
            if has_eye:
                end_time = min(end_time, hardware.now + in_view_s)
            if hardware.now >= end_time:
                return True
    return False


def test_queue_with_a_start_every_15_seconds_runs_for_an_hour_without_a_refusal(illuminator, hardware):
    start_time = hardware.now
    for index in range(240):
        hardware.now = max(hardware.now, start_time + 15 * index)  # an empty capture delays the next by 5 s
        has_subject = index % 5 != 4
        assert run_capture(illuminator, hardware, arrival_s=0 if has_subject else math.inf) == has_subject
    assert hardware.now - start_time < 3600 + 15
    assert hardware.compute_max_window_on_time() <= 300


def test_random_captures_never_exceed_the_duty_cycle(illuminator, hardware):
    generator = random.Random(0)
    hardware.frame_period_s = 0.2
    for _ in range(400):
        hardware.now += generator.choice([0, 0.5, 2, 10])
        with suppress(DutyCycleExceededError):
            run_capture(illuminator, hardware, generator.choice([0, 4, math.inf]), generator.uniform(1, 25))
    assert 280 < hardware.compute_max_window_on_time() <= 300 + 1e-6


def test_capture_with_nobody_in_view_pulses(illuminator, hardware):
    run_capture(illuminator, hardware, arrival_s=math.inf)
    assert hardware.compute_on_time() < 0.4 * 20
    assert illuminator.get_budget(1).remaining_seconds == pytest.approx(300 - hardware.compute_on_time(), abs=0.11)


@pytest.mark.parametrize("arrival_s", [3, 3.3, 3.6, 3.9])
def test_subject_who_arrives_between_pulses_is_lit_continuously_within_a_second(illuminator, hardware, arrival_s):
    arrival_time = hardware.now + arrival_s
    assert run_capture(illuminator, hardware, arrival_s)
    on_time, off_time = hardware.pulses[-1]
    assert on_time - arrival_time < GAP_SECONDS + 2 * hardware.frame_period_s
    assert off_time - on_time >= 6


def test_illuminator_stays_on_for_the_hold_time_after_an_eye_is_lost(illuminator, hardware):
    with start_session(hardware, illuminator, 20, None, is_capture=True) as session:
        for frame in session.frames:
            session.process_result(frame, EYE_RESULT if frame.number == 0 else EMPTY_RESULT)
    on_time, off_time = hardware.pulses[0]
    assert off_time - on_time == pytest.approx(HOLD_SECONDS, abs=0.3)


def test_overexposed_pulses_last_until_the_exposure_can_settle(illuminator, hardware):
    hardware.config = CameraConfig()
    hardware.gray = np.full((2, 2), 255, np.uint8)
    run_capture(illuminator, hardware, arrival_s=math.inf)
    on_time, off_time = hardware.pulses[3]
    assert off_time - on_time == pytest.approx(SETTLING_SECONDS, abs=0.15)


def test_session_yields_only_frames_whose_exposure_began_within_a_pulse(illuminator, hardware):
    with start_session(hardware, illuminator, 5, None, is_capture=True) as session:
        for frame in session.frames:
            on_time, _ = hardware.pulses[-1]
            assert frame.timestamp_ns / 1e9 - frame.metadata.exposure_us / 1e6 >= on_time
            session.process_result(frame, EMPTY_RESULT)
    assert len(hardware.pulses) > 3


def test_capture_is_admitted_with_part_of_its_timeout_and_ends_with_the_budget(illuminator, hardware):
    for _ in range(10):
        run_illuminator(illuminator, hardware, 29)
        hardware.now += 1
    assert not run_capture(illuminator, hardware, in_view_s=20)
    assert hardware.compute_on_time() == pytest.approx(300)
    with pytest.raises(DutyCycleExceededError):
        run_capture(illuminator, hardware)


def test_device_reports_the_remaining_budget_and_the_wait(illuminator, illuminator_config, hardware):
    device = open_device("camera", Config(illuminator=illuminator_config))
    for _ in range(9):
        run_illuminator(illuminator, hardware)
    budget = device.get_illuminator_budget()
    assert (budget.total_seconds, budget.remaining_seconds, budget.wait_seconds) == (300, 30, 0)
    run_illuminator(illuminator, hardware)
    budget = device.get_illuminator_budget()
    assert (budget.remaining_seconds, budget.wait_seconds) == (0, 300)
    with pytest.raises(DutyCycleExceededError, match="300 s"):
        device.check_illuminator_budget(device.capture_config)
    assert open_device("camera", Config()).get_illuminator_budget() is None


def test_probe_with_the_ledger_on_a_full_disk_raises(illuminator_config, hardware, monkeypatch):
    monkeypatch.setattr("irisedge.acquisition.camera_device.create_camera", lambda config: hardware)
    device = open_device("camera", Config(illuminator=illuminator_config))
    device.probe_camera(threading.Event())
    monkeypatch.setattr("irisedge.hardware.duty_cycle._MIN_FREE_BYTES", 2**62)
    with pytest.raises(HardwareError, match="read-only or full"):
        device.probe_camera(threading.Event())


def test_ledger_below_a_file_counts_as_exhausted_and_fails_the_probe(hardware, tmp_path):
    (tmp_path / "file").touch()
    device = open_device("camera", Config(illuminator=IlluminatorConfig(pin=17, ledger=tmp_path / "file/lamp.json")))
    assert device.get_illuminator_budget().remaining_seconds == 0
    with pytest.raises(HardwareError, match="file is not a directory"):
        device.probe_camera(threading.Event())


def test_illuminator_turns_off_when_the_block_raises(illuminator, hardware):
    with pytest.raises(KeyboardInterrupt), illuminator.reserve_time(10, min_on_time_s=10) as reservation:
        reservation.turn_on()
        hardware.now += 1
        raise KeyboardInterrupt
    assert hardware.pulses == [[5000, 5001]]


def test_deadline_is_limited_to_max_on_seconds(illuminator, hardware):
    with illuminator.reserve_time(1000, min_on_time_s=1000) as reservation:
        reservation.turn_on()
        assert hardware.pulses == [[5000, 5030]]


def test_exhausted_budget_refuses_with_the_exact_wait(illuminator, hardware):
    for _ in range(10):
        run_illuminator(illuminator, hardware)
    with pytest.raises(DutyCycleExceededError, match="300 s"):
        run_illuminator(illuminator, hardware)
    hardware.now += 299
    with pytest.raises(DutyCycleExceededError, match=" 1 s"):
        run_illuminator(illuminator, hardware)
    assert hardware.compute_on_time() == 300
    hardware.now += 1
    run_illuminator(illuminator, hardware)


def test_ledger_from_an_earlier_boot_counts_no_off_time(illuminator, illuminator_config, hardware):
    Path(illuminator_config.ledger).write_text(json.dumps({"boot": "an earlier one", "spans": [[9000, 9300]]}))
    hardware.now = 20
    with pytest.raises(DutyCycleExceededError, match="280 s"):
        run_illuminator(illuminator, hardware)


def test_corrupt_ledger_counts_as_exhausted_until_the_wait_has_passed(illuminator, illuminator_config, hardware):
    Path(illuminator_config.ledger).write_text("{")
    with pytest.raises(DutyCycleExceededError) as refusal:
        run_illuminator(illuminator, hardware)
    hardware.now += refusal.value.wait_seconds
    run_illuminator(illuminator, hardware)


def test_reserve_time_records_the_full_duration_in_advance(illuminator, illuminator_config, hardware):
    with illuminator.reserve_time(30, min_on_time_s=30):
        ledger = json.loads(Path(illuminator_config.ledger).read_text())
    assert ledger["spans"] == [[hardware.now, hardware.now + 30]]
