"""Start, command and supervise the fail-safe process."""

import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress

from irisedge.errors import HardwareError
from irisedge.hardware import failsafe

START_TIMEOUT_SECONDS = 30.0
REPLY_TIMEOUT_SECONDS = 5.0


class FailsafeClient:
    """Switches `pin` through a fail-safe process, which starts in the background."""

    def __init__(self, pin: int) -> None:
        self._pin = pin
        self._is_ready = False
        self._connection, child_connection = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with child_connection:
            self._process = self._start_process(child_connection.fileno())
        self._supervisor = threading.Thread(target=self._supervise_process, daemon=True)
        self._supervisor.start()

    def check_running(self) -> None:
        """Wait until the process holds the pin. Raises HardwareError if it cannot claim the pin, or has exited."""
        if not self._is_ready:
            self._receive_acknowledgment(START_TIMEOUT_SECONDS)
            self._is_ready = True
        if self._process.returncode is not None:
            raise self._create_error()

    def set_deadline(self, deadline: float) -> None:
        """Drive the pin high until `deadline` on the monotonic clock, or low if that has passed.

        Raises:
            HardwareError: The process did not acknowledge it.
        """
        self.check_running()
        with suppress(OSError):  # the missing acknowledgment reports it
            self._connection.send(repr(deadline).encode(), socket.MSG_NOSIGNAL)
        self._receive_acknowledgment(REPLY_TIMEOUT_SECONDS)

    def close(self) -> None:
        """Make the process drive the pin low and exit, and wait for that."""
        with self._connection:
            self._connection.shutdown(socket.SHUT_WR)
            self._supervisor.join(START_TIMEOUT_SECONDS)

    def _start_process(self, descriptor: int) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-P", "-m", failsafe.__name__, str(self._pin)]
        return subprocess.Popen(command, stdin=descriptor, stdout=descriptor, cwd="/", start_new_session=True)

    def _supervise_process(self) -> None:
        """If the process is itself stopped or killed, start another, which drives the pin low and exits."""
        with suppress(ChildProcessError):  # another thread has reaped it
            os.waitid(os.P_PID, self._process.pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT)
        self._process.kill()
        if self._process.wait() != 0:
            self._start_process(subprocess.DEVNULL).wait()

    def _receive_acknowledgment(self, timeout_s: float) -> None:
        self._connection.settimeout(timeout_s)
        try:
            reply = self._connection.recv(failsafe.MAX_MESSAGE_BYTES)
        except OSError:
            self._process.kill()
            raise self._create_error() from None
        if not reply:
            raise self._create_error()
        if reply != failsafe.ACKNOWLEDGMENT:
            raise HardwareError(reply.decode())

    def _create_error(self) -> HardwareError:
        return HardwareError(f"the fail-safe process of the illuminator on GPIO {self._pin} has stopped responding")
