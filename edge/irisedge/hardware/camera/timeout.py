"""Timeouts for opening and closing a camera, because a call into its driver cannot be interrupted."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Generic, TypeVar

from irisedge.errors import HardwareError

OPEN_TIMEOUT_SECONDS = 10.0
CLOSE_TIMEOUT_SECONDS = 3.0

T = TypeVar("T")


class DeviceOpener(Generic[T]):
    """Calls `open_function` and `close_function` on threads that it can abandon."""

    def __init__(self, open_function: Callable[[], T], close_function: Callable[[T], None]) -> None:
        self._open_function = open_function
        self._close_function = close_function
        self._abandoned_open: Future[T] | None = None

    def open_device(self) -> T:
        """Return the open device. One that opens only after the timeout is closed again.

        Raises:
            HardwareError: This call timed out, or an earlier one is still blocked.
        """
        if self._abandoned_open is None or self._abandoned_open.done():
            future = _start_thread(self._open_function)
            try:
                wait([future], OPEN_TIMEOUT_SECONDS)
            finally:  # also on KeyboardInterrupt
                self._abandoned_open = None if future.done() else future
                if self._abandoned_open:
                    future.add_done_callback(self._close_abandoned_device)
            if self._abandoned_open is None:
                return future.result()
        raise HardwareError(f"the camera did not open within {OPEN_TIMEOUT_SECONDS:g} s: check its cable")

    def close_device(self, device: T) -> None:
        """Close `device`. A failure is ignored, so that it cannot mask the error that led to the call."""
        wait([_start_thread(lambda: self._close_function(device))], CLOSE_TIMEOUT_SECONDS)

    def _close_abandoned_device(self, future: Future[T]) -> None:
        if future.exception() is None:
            self.close_device(future.result())


def _start_thread(function: Callable[[], T]) -> Future[T]:
    """Run `function` on a daemon thread; the interpreter would wait at exit for an executor's threads."""
    future: Future[T] = Future()

    def run_function() -> None:
        try:
            future.set_result(function())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run_function, daemon=True).start()
    return future
