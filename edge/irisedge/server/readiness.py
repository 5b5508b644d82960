"""Whether a capture could be taken and stored."""

import logging
import math
import os
import threading
from tempfile import TemporaryFile
from time import monotonic

from irisedge import filesystem
from irisedge.acquisition.device import CaptureDevice
from irisedge.errors import HardwareError, StorageError
from irisedge.records.store import Store

logger = logging.getLogger(__name__)

FRAME_TIMEOUT_SECONDS = 3.0
STORAGE_CHECK_INTERVAL_SECONDS = 10.0  # each check creates a file, which wears an SD card
_TEST_FILE_BYTES = 10**6  # more than a record's largest file


class Readiness:
    """The faults of the camera, including its illuminator, and of the store. Each is a message, or None.

    Any thread may read them and call `check_storage`; the other methods belong to the worker's thread.
    """

    def __init__(self, device: CaptureDevice, store: Store | None) -> None:
        self.is_starting = True  # until the first probe has ended
        self.probe_fault: str | None = "the camera is starting"
        self.storage_fault: str | None = None
        self._device = device
        self._store = store
        self._last_frame_time = monotonic()
        self._last_check_time = -math.inf
        self._needs_write_test = False

    @property
    def camera_fault(self) -> str | None:
        """The fault of the latest probe or capture, or a stall that the camera's driver has not reported yet."""
        if self.probe_fault is None and monotonic() - self._last_frame_time > FRAME_TIMEOUT_SECONDS:
            return "no frames are arriving"
        return self.probe_fault

    @property
    def is_healthy(self) -> bool:
        return not (self.camera_fault or self.storage_fault)

    @property
    def wait_seconds(self) -> int:
        """The time until the illuminator's budget admits a capture."""
        budget = self._device.get_illuminator_budget()
        return math.ceil(budget.wait_seconds) if budget else 0

    def probe(self, stop: threading.Event) -> None:
        """Read one frame, and check the store if that is due."""
        if self.storage_fault or monotonic() - self._last_check_time >= STORAGE_CHECK_INTERVAL_SECONDS:
            self.check_storage()
            self._last_check_time = monotonic()
        try:
            self._device.probe_camera(stop)
        except HardwareError as fault:
            self.record_camera_fault(fault)
        else:
            if self.probe_fault:
                logger.info("the camera is ready")
            self.record_frame()
            self.probe_fault = None
        self.is_starting = False

    def record_frame(self) -> None:
        self._last_frame_time = monotonic()

    def record_camera_fault(self, fault: HardwareError) -> None:
        _log_new_fault(fault, self.probe_fault)
        self.probe_fault = str(fault)
        self._device.close()  # the next probe reopens it

    def record_save_failure(self, error: StorageError) -> None:
        """Keep the store faulty until it accepts data: a quota or a failing card still shows free space."""
        self._needs_write_test = True
        self.storage_fault = str(error)

    def check_storage(self) -> str | None:
        """Update and return `storage_fault`."""
        if self._store is None:
            return None
        try:
            self._store.check_free_space()
            if self._needs_write_test:
                _write_test_file(self._store)
                self._needs_write_test = False
        except StorageError as fault:
            _log_new_fault(fault, self.storage_fault)
            self.storage_fault = str(fault)
        else:
            self.storage_fault = None
        return self.storage_fault


def _write_test_file(store: Store) -> None:
    with filesystem.translate_os_errors(store.directory), TemporaryFile(dir=store.directory) as file:
        file.write(bytes(_TEST_FILE_BYTES))
        file.flush()
        os.fsync(file.fileno())


def _log_new_fault(fault: Exception, previous_fault: str | None) -> None:
    if str(fault) != previous_fault:
        logger.error("%s", fault)
