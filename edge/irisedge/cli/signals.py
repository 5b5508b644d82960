"""Signal handling."""

import signal
import threading

# SIGTSTP (Ctrl-Z) is included because it would suspend the process with the illuminator on.
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP)


def create_stop_event() -> threading.Event:
    """Return an event that any of STOP_SIGNALS sets, so that the caller can turn the illuminator off and save."""
    stop = threading.Event()
    for signal_number in STOP_SIGNALS:
        signal.signal(signal_number, lambda *_: stop.set())
    return stop
