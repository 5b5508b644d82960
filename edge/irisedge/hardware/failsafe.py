"""The process that owns the illuminator's pin: `python -m irisedge.hardware.failsafe PIN`.

It imports only the GPIO library and runs in a session of its own, so whatever stops, blocks or kills its parent
leaves it running. Each message on standard input is a deadline on the monotonic clock: the pin is high until the latest
deadline, and low otherwise. The start and each message are answered with `ACKNOWLEDGMENT`, or the start with an error.
Exit status 0 means that the pin was not left high.
"""

import os
import select
import signal
import sys
from contextlib import suppress
from time import monotonic
from typing import Any

from irisedge.errors import HardwareError
from irisedge.hardware import gpio

ACKNOWLEDGMENT = b"ok"
MAX_MESSAGE_BYTES = 4096
_PARENT_POLL_SECONDS = 0.2
# A service manager sends these to the parent too, which then ends its capture and closes the connection.
_IGNORED_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


def main() -> None:
    for signal_number in _IGNORED_SIGNALS:
        signal.signal(signal_number, signal.SIG_IGN)
    parent_id = os.getppid()
    with suppress(ConnectionError):
        try:
            output = gpio.claim_output(int(sys.argv[1]))
        except HardwareError as error:
            _send_reply(str(error).encode())
            return
        with output:
            try:
                _send_reply(ACKNOWLEDGMENT)
                _enforce_deadlines(output, parent_id)
            finally:
                _set_level(output, is_high=False)


def _enforce_deadlines(output: Any, parent_id: int) -> None:
    """Serve messages until the connection closes or the parent exits; its forked children may keep the former open."""
    deadline = 0.0
    while os.getppid() == parent_id:
        remaining_s = deadline - monotonic()
        if remaining_s <= 0:
            _set_level(output, is_high=False)
        timeout_s = min(remaining_s, _PARENT_POLL_SECONDS) if remaining_s > 0 else _PARENT_POLL_SECONDS
        readable, _, _ = select.select([sys.stdin], [], [], timeout_s)
        if not readable:
            continue
        message = os.read(sys.stdin.fileno(), MAX_MESSAGE_BYTES)
        if not message:
            return
        deadline = float(message)
        _set_level(output, is_high=monotonic() < deadline)
        _send_reply(ACKNOWLEDGMENT)


def _set_level(output: Any, is_high: bool) -> None:
    if output.is_active != is_high:
        output.value = is_high


def _send_reply(message: bytes) -> None:
    os.write(sys.stdout.fileno(), message)


if __name__ == "__main__":
    main()
