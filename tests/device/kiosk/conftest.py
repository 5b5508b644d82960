import asyncio
import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.server import TIMEOUT_SECONDS, KioskClient, KioskServer, write_config

from irisedge.acquisition.device import open_device
from irisedge.config.loader import load_config
from irisedge.server import app
from irisedge.server.auth import AccessControl
from irisedge.server.worker import CaptureWorker


class InProcessServer(KioskClient):
    """The service in a thread of the test's process, where a test can patch it. It starts in milliseconds."""

    def __init__(self, directory, settings, pipeline, source, port):
        config = load_config(write_config(directory, settings, port))
        source_kind = source if source in ("camera", "demo") else "files"
        self.worker = CaptureWorker(open_device(str(source), config), pipeline, config, source_kind)
        self._stop = threading.Event()
        urls = queue.SimpleQueue()
        coroutine = app.serve(self.worker, AccessControl(config.kiosk), None, self._stop, urls.put)
        executor = ThreadPoolExecutor(max_workers=1)
        self._future = executor.submit(asyncio.run, coroutine)
        self._future.add_done_callback(urls.put)
        executor.shutdown(wait=False)
        url = urls.get(timeout=TIMEOUT_SECONDS)
        if url is self._future:
            self._future.result()  # raises the start-up error
        super().__init__(directory, url)
        self.screen_url = f"{url}/#{self.tokens['display']}"
        self.console_url = f"{url}/operator#{self.tokens['display']}"

    def stop(self):
        self._stop.set()
        self._future.result(TIMEOUT_SECONDS)


@pytest.fixture
def start_in_process(tmp_path, pipeline, configure_fake_camera):
    """Start the service in this process. `settings` is TOML that continues the `[kiosk]` section."""
    servers = []

    def start(settings="", source="camera", port=0):
        servers.append(InProcessServer(tmp_path, settings, pipeline, source, port))
        return servers[-1]

    configure_fake_camera()
    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def start_server(tmp_path):
    """Start `irisedge serve` with `options`. `settings` is TOML that continues the `[kiosk]` section."""
    servers = []

    def start(*options, settings=""):
        servers.append(KioskServer(tmp_path, settings, options))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def illuminator_settings(tmp_path):
    return f'[illuminator]\npin = 17\nledger = "{tmp_path}/lamp.json"\n'


@pytest.fixture
def store_settings(tmp_path, age_key_pair):
    """Store encrypted records in `tmp_path / "store"`, which also lets the screen and the button start captures."""
    return f'[records]\nstore = "{tmp_path}/store"\nrecipients = ["{age_key_pair[0]}"]\n'
