"""Long runs, outside the test suite: `pytest -s tests/device/kiosk/soak.py`.

Both tests count work, bytes and CPU time, never elapsed time, so that a busy machine makes them slower but not wrong.
"""

import itertools
import json
import os
import signal
import statistics
import threading
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest
from support.images import render_eye_frame
from support.process import wait_until

import irisedge
from irisedge.server.kiosk.preview import VIEWER_TIMEOUT_SECONDS

WARM_UP_CAPTURE_COUNT = 150  # fills the job registry, the console's history and yarl's caches of 128 URLs
CAPTURE_COUNT = int(os.environ.get("SOAK_CAPTURE_COUNT", "300"))
MAX_PYTHON_BLOCK_GROWTH = 50
MAX_MALLOC_GROWTH_BYTES = 24_000
MAX_PRIVATE_GROWTH_BYTES = 3_000_000  # resident pages, which also grow with the heap's fragmentation
MAX_PEAK_RESIDENT_BYTES = 150_000_000

VIEWER_INTERVAL_SECONDS = 0.07
ROUND_COUNT = 3
FRAMES_PER_ROUND = 150
MAX_VIEWER_CPU_RATIO = 1.3


@pytest.fixture
def install_memory_probe(monkeypatch, tmp_path, configure_fake_camera):
    """Make new processes load memory_probe.py after the fakes' `sitecustomize`."""
    paths = [Path(os.environ["PYTHONPATH"]) / "sitecustomize.py", Path(__file__).with_name("memory_probe.py")]
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("\n".join(path.read_text() for path in paths))
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}/site:{os.environ['PYTHONPATH']}")
    monkeypatch.setenv("MEMORY_PROBE_OUTPUT", str(tmp_path / "heap.json"))
    monkeypatch.setenv("MALLOC_ARENA_MAX", "1")  # as in the systemd unit
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0")  # mallinfo2 counts cached chunks as in use


def read_process_status(server, key):
    lines = Path(f"/proc/{server.process.pid}/status").read_text().splitlines()
    return int(dict(line.split(":", 1) for line in lines)[key].split()[0])


def read_resource_usage(server):
    output_path = server.directory / "heap.json"
    output_path.unlink(missing_ok=True)
    server.process.send_signal(signal.SIGUSR2)
    wait_until(output_path.exists)
    usage = json.loads(output_path.read_text())
    usage["private_bytes"] = read_process_status(server, "RssAnon") * 1024
    usage["threads"] = read_process_status(server, "Threads")
    usage["descriptors"] = len(list(Path(f"/proc/{server.process.pid}/fd").iterdir()))
    return usage


def measure_idle_usage(server):
    """Return the minimum of several readings, which excludes what a camera probe or a health check holds briefly."""
    readings = []
    for _ in range(20):
        time.sleep(0.1)
        readings.append(read_resource_usage(server))
    return {key: min(reading[key] for reading in readings) for key in readings[0]}


def read_cpu_ticks(stat_path):
    user_ticks, system_ticks = Path(stat_path).read_text().rpartition(")")[2].split()[11:13]
    return int(user_ticks) + int(system_ticks)


def read_worker_cpu_ticks(server):
    """Return the CPU time of all threads but the event loop's."""
    pid = server.process.pid
    return read_cpu_ticks(f"/proc/{pid}/stat") - read_cpu_ticks(f"/proc/{pid}/task/{pid}/stat")


def read_frame_count(server):
    lines = server.send_request("/metrics").body.decode().splitlines()
    return sum(float(line.split()[1]) for line in lines if line.startswith("irisedge_frames_total"))


def abandon_request(server, path):
    connection = server.open_connection()
    connection.request("GET", path, headers={"Authorization": f"Bearer {server.tokens['api']}"})
    connection.close()


@contextmanager
def run_viewer(server):
    """Poll as the page and the console do, and abandon some requests."""
    stop = threading.Event()

    def poll():
        for index in itertools.count():
            if stop.wait(VIEWER_INTERVAL_SECONDS):
                return
            server.send_request("/api/screen", role="display")
            server.send_request("/api/preview", role="display")
            if index % 10 == 0:
                server.send_request("/api/operator", role="display")
                abandon_request(server, "/api/preview")

    thread = threading.Thread(target=poll)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def run_captures(server, indices):
    with run_viewer(server):
        for index in indices:
            path = server.wait_until_healthy().start_capture(reference=str(index), timeout=120)
            if index % 5 == 0:
                abandon_request(server, f"{path}/events")
            assert server.wait_until_finished(path)["outcome"] == "captured"


@pytest.mark.usefixtures("install_memory_probe")
def test_resource_usage_does_not_grow_over_captures_with_viewer_and_camera_stalls(
    start_server, configure_fake_camera, illuminator_settings, store_settings, read_pin_levels, age_key_pair, tmp_path
):
    configure_fake_camera(fault="stalls", frames=1000)
    _, identity_path = age_key_pair
    server = start_server(settings=f"{illuminator_settings}duty_cycle = 1\n{store_settings}")
    total_count = WARM_UP_CAPTURE_COUNT + CAPTURE_COUNT

    run_captures(server, range(WARM_UP_CAPTURE_COUNT))
    initial_usage = measure_idle_usage(server)
    run_captures(server, range(WARM_UP_CAPTURE_COUNT, total_count))
    final_usage = measure_idle_usage(server)

    growth = {key: final_usage[key] - initial_usage[key] for key in initial_usage}
    peak_resident_bytes = read_process_status(server, "VmHWM") * 1024
    print(f"\ngrowth over {CAPTURE_COUNT} captures: {growth}; peak resident size {peak_resident_bytes / 1e6:.0f} MB")
    assert growth["python_blocks"] <= MAX_PYTHON_BLOCK_GROWTH
    assert growth["malloc_bytes"] <= MAX_MALLOC_GROWTH_BYTES
    assert growth["private_bytes"] <= MAX_PRIVATE_GROWTH_BYTES
    assert growth["threads"] <= 0
    assert growth["descriptors"] <= 0
    assert peak_resident_bytes < MAX_PEAK_RESIDENT_BYTES
    assert read_pin_levels()[-1] == 0
    store = irisedge.Store(tmp_path / "store", identity=identity_path)
    references = [int(store.read_metadata(name).reference) for name in store.list_records()]
    assert sorted(references) == list(range(total_count))


def measure_cpu_ticks_per_frame(server, with_viewer):
    """Run a capture that cannot succeed for FRAMES_PER_ROUND frames, and return the worker's CPU time per frame."""
    with run_viewer(server) if with_viewer else nullcontext():
        initial_ticks = read_worker_cpu_ticks(server)
        initial_frame_count = read_frame_count(server)
        path = server.start_capture(timeout=120)
        wait_until(lambda: read_frame_count(server) >= initial_frame_count + FRAMES_PER_ROUND, 120)
        server.send_request(path, "DELETE")
    return (read_worker_cpu_ticks(server) - initial_ticks) / (read_frame_count(server) - initial_frame_count)


def test_viewer_adds_little_to_capture_loop(start_server, configure_fake_camera):
    configure_fake_camera(render_eye_frame(blur=5))
    server = start_server().wait_until_healthy()
    ratios = []
    for _ in range(ROUND_COUNT):
        ticks_without_viewer = measure_cpu_ticks_per_frame(server, with_viewer=False)
        ratios.append(measure_cpu_ticks_per_frame(server, with_viewer=True) / ticks_without_viewer)
        time.sleep(VIEWER_TIMEOUT_SECONDS)
    print(f"\nCPU time of the capture loop per frame, with a viewer / without: {statistics.median(ratios):.2f}")
    assert statistics.median(ratios) < MAX_VIEWER_CPU_RATIO
