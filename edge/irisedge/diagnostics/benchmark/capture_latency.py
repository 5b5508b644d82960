"""The time from the first eye to the saved record."""

import tempfile
import time
from collections.abc import Callable, Iterable, Iterator

import pyrage

from irisedge.acquisition.loop import Observer
from irisedge.config.kiosk import KioskConfig
from irisedge.config.loader import Config
from irisedge.config.records import RecordsConfig
from irisedge.core.capture import Capture
from irisedge.core.frame import Frame
from irisedge.core.results import Result
from irisedge.diagnostics.benchmark.report import CaptureLatency
from irisedge.records.signing import load_device_key
from irisedge.records.store import Store


def measure_capture_latency(run_capture: Callable[[Observer], Capture]) -> CaptureLatency | None:
    """Time `run_capture`, which takes an observer, and the saving of its result; return None if it finds no eye.

    The record goes to a temporary directory, encrypted to a key that is discarded, so no iris can be recovered.
    """
    result_times: list[float] = []  # from the first eye on

    def record_result_time(frame: Frame, result: Result, capture: Capture) -> None:
        if result_times or result.eyes:
            result_times.append(time.perf_counter())

    with tempfile.TemporaryDirectory() as directory:
        recipient = str(pyrage.x25519.Identity.generate().to_public())
        config = Config(records=RecordsConfig(recipients=(recipient,)), kiosk=KioskConfig(credentials=directory))
        store = Store.from_config(config, directory)
        load_device_key(config)  # creates it, which a device does only once
        capture = run_capture(record_result_time)
        if not capture.samples:
            return None
        save_start = time.perf_counter()
        store.save(capture)
        end = time.perf_counter()
    return CaptureLatency(
        first_eye_to_record_ms=round(1000 * (end - result_times[0])),
        save_ms=round(1000 * (end - save_start), 1),
        frames=len(result_times),
        outcome=capture.outcome,
    )


def play_in_real_time(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Yield each of `frames` no earlier than its `timestamp_ns` implies, as a camera would."""
    clock_offset_ns = None
    for frame in frames:
        assert frame.timestamp_ns is not None
        if clock_offset_ns is None:
            clock_offset_ns = time.monotonic_ns() - frame.timestamp_ns
        time.sleep(max(frame.timestamp_ns + clock_offset_ns - time.monotonic_ns(), 0) / 1e9)
        yield frame
