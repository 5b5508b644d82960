"""The store, and the commands that read it."""

from pathlib import Path

import pyrage

import irisedge
from command_timing.measurement import DurationRecorder, scale_count, time_command
from irisedge.config.kiosk import KioskConfig
from irisedge.sources.demo import render_demo_frame


def time_records(directory: Path, scale: float) -> None:
    """Time saving, exporting, listing, verifying and searching, in a store of one-eye records that grows."""
    capture = irisedge.capture([irisedge.Frame(render_demo_frame(50)[0])], irisedge.Pipeline())
    config = irisedge.Config(kiosk=KioskConfig(credentials=str(directory)))
    recipient = str(pyrage.x25519.Identity.generate().to_public())
    encrypted_store = irisedge.Store(directory / "encrypted", [recipient], config=config)
    _time_saving("save, encrypted", encrypted_store, capture, scale_count(100, scale))

    store = irisedge.Store(directory / "store", config=config)
    previous_count = 0
    for unscaled_count in (100, 1000, 10_000):
        record_count = scale_count(unscaled_count, scale)
        _time_saving(f"save, until there are {record_count}", store, capture, record_count - previous_count)
        previous_count = record_count
        if unscaled_count <= 1000:
            _time_export(store.directory, directory / f"export{unscaled_count}", record_count)
        if unscaled_count >= 1000:
            _time_searches(store.directory, record_count)
    first_name, *_, last_name = store.list_records()
    time_command("compare, two records", "compare", store.directory / first_name, store.directory / last_name)


def _time_saving(title: str, store: irisedge.Store, capture: irisedge.Capture, record_count: int) -> None:
    recorder = DurationRecorder()
    for _ in range(record_count):
        with recorder.measure(title):
            store.save(capture)
    recorder.print_medians()


def _time_export(store_directory: Path, output_directory: Path, record_count: int) -> None:
    formats = {"PNG": ["png"], "ISO": ["iso"], "ISO in JPEG 2000": ["iso", "--codec", "jp2"]}
    for name, format_options in formats.items():
        options = ["--out", str(output_directory / name), "--format", *format_options]
        time_command(f"records export, {record_count} as {name}", "records", "export", store_directory, *options)


def _time_searches(store_directory: Path, record_count: int) -> None:
    time_command(f"records list, {record_count}", "records", "list", store_directory)
    time_command(f"records verify, {record_count}", "records", "verify", store_directory)
    # All records hold the same iris, so at any other threshold it would print every pair.
    time_command(f"records duplicates, {record_count}", "records", "duplicates", store_directory, "--threshold", "0")
