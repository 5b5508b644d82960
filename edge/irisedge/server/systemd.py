"""systemd's `sd_notify` protocol."""

import os
import socket
from contextlib import suppress


def send_notification(state: str) -> None:
    """Send `state`, such as `READY=1`, to the service manager. Without NOTIFY_SOCKET, do nothing."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    if address.startswith("@"):  # the abstract namespace
        address = "\0" + address[1:]
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify_socket:
        notify_socket.sendto(state.encode(), socket.MSG_DONTWAIT, address)
