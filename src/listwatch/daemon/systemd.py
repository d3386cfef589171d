"""Talking to systemd, as sd_notify(3) and sd_watchdog_enabled(3) describe. Without systemd, nothing is sent."""

import logging
import os
import socket

log = logging.getLogger(__name__)


def notify(*assignments: str) -> None:
    address = os.environ.get("NOTIFY_SOCKET", "")
    if not address.startswith(("/", "@")):
        return
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.setblocking(False)
            channel.sendto("\n".join(assignments).encode(), "\0" + address[1:] if address[0] == "@" else address)
    except OSError as error:
        log.warning("cannot send %s to NOTIFY_SOCKET: %s", assignments[0], error.strerror or error)


def watchdog_seconds() -> float | None:
    """How long systemd waits for a ping from this process, if it does."""
    micros, process = os.environ.get("WATCHDOG_USEC", ""), os.environ.get("WATCHDOG_PID")
    if not micros.isdecimal() or process not in (None, str(os.getpid())):
        return None
    return int(micros) / 1e6 or None
