"""Readiness and the watchdog on a real NOTIFY_SOCKET, and the unit files."""

import asyncio
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from listwatch.daemon import scheduler, systemd
from tests.support.daemon import daemon_process, daemon_task, eventually
from tests.support.programs import program

UNITS = Path(__file__).parents[2] / "systemd"


@pytest.fixture
def manager(monkeypatch):
    """The socket that systemd would listen on. pytest's own folders are too deep for a socket's name."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.bind(f"{folder}/notify")
        channel.settimeout(30)
        monkeypatch.setenv("NOTIFY_SOCKET", f"{folder}/notify")
        monkeypatch.setenv("WATCHDOG_USEC", "200000")
        yield channel


def next_message(manager):
    while (message := manager.recv(4096).decode()) == "WATCHDOG=1":
        pass
    return message


def pings(manager):
    """How many have come since the last call."""
    manager.setblocking(False)
    count = 0
    with suppress(BlockingIOError):
        while True:
            count += manager.recv(4096) == b"WATCHDOG=1"
    return count


def test_it_tells_when_it_is_ready_reloading_and_stopping(manager, cli):
    with daemon_process(cli) as daemon:
        assert next_message(manager) == "READY=1\nSTATUS=watching 0 sources"
        assert manager.recv(4096) == b"WATCHDOG=1"
        daemon.send_signal(signal.SIGHUP)
        assert re.fullmatch(r"RELOADING=1\nMONOTONIC_USEC=\d+", next_message(manager))
        assert next_message(manager).startswith("READY=1\n")
        daemon.terminate()
        assert next_message(manager) == "STOPPING=1"
        assert daemon.wait(5) == 0


async def assert_stuck(daemon, manager, part):
    # A check that had already passed that part may still ping.
    await asyncio.sleep(0.1)
    await eventually(lambda: f"the {part} has not answered" in (daemon.unhealthy() or ""))
    pings(manager)
    await asyncio.sleep(0.3)
    assert not pings(manager)


async def test_the_pings_stop_while_the_writer_is_stuck(manager, database, cli, caplog):
    async with daemon_task(database, cli.config) as daemon:
        await eventually(lambda: pings(manager))
        async with database.write():
            await assert_stuck(daemon, manager, "writer")
        await eventually(lambda: pings(manager))
        await eventually(lambda: daemon.unhealthy() is None)
    assert "the writer has not answered" in caplog.text


async def test_the_pings_stop_while_the_scheduler_is_stuck(manager, database, cli, monkeypatch):
    moving, activity = asyncio.Event(), scheduler.activity

    async def stalling(database):
        await moving.wait()
        return await activity(database)

    monkeypatch.setattr(scheduler, "activity", stalling)
    monkeypatch.setattr(scheduler, "_POLL", 0.02)
    moving.set()
    async with daemon_task(database, cli.config) as daemon:
        await eventually(lambda: pings(manager))
        moving.clear()
        await assert_stuck(daemon, manager, "scheduler")
        moving.set()
        await eventually(lambda: pings(manager))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has abstract sockets")
def test_an_abstract_socket_is_understood(monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.bind("")
        monkeypatch.setenv("NOTIFY_SOCKET", "@" + channel.getsockname()[1:].decode())
        systemd.notify("READY=1")
        assert channel.recv(100, socket.MSG_DONTWAIT) == b"READY=1"


@pytest.mark.parametrize(
    ("micros", "offset", "expected"), [("3000000", 0, 3), ("3000000", 1, None), ("0", 0, None), ("soon", 0, None)]
)
def test_only_a_watchdog_meant_for_this_process_counts(monkeypatch, micros, offset, expected):
    monkeypatch.setenv("WATCHDOG_USEC", micros)
    monkeypatch.setenv("WATCHDOG_PID", str(os.getpid() + offset))
    assert systemd.watchdog_seconds() == expected


@pytest.fixture
def analyze(tmp_path):
    """Runs systemd-analyze on a copy of a unit that starts a program which exists here."""
    program("systemd-analyze")
    for unit in (*UNITS.rglob("*.service"), *UNITS.glob("*.timer")):
        copy = tmp_path / unit.relative_to(UNITS)
        copy.parent.mkdir(exist_ok=True)
        copy.write_text(re.sub(r"(?m)^ExecStart=\S+", f"ExecStart={sys.executable}", unit.read_text()))

    def run(unit, *arguments):
        env = os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)}
        done = subprocess.run(["systemd-analyze", *arguments, tmp_path / unit], capture_output=True, text=True, env=env)
        # A misspelt key is only a warning.
        assert (done.returncode, Path(unit).name in done.stderr) == (0, False), done.stdout + done.stderr

    return run


@pytest.mark.external
@pytest.mark.parametrize("unit", ["listwatch.service", "listwatch-crawl.service", "listwatch-crawl.timer"])
def test_the_system_units_verify(analyze, unit):
    analyze(unit, "verify")


@pytest.mark.external
def test_the_user_unit_verifies(analyze):
    analyze("user/listwatch.service", "--user", "verify")


@pytest.mark.external
@pytest.mark.parametrize("unit", ["listwatch.service", "listwatch-crawl.service"])
def test_the_services_exposure_is_rated_2_or_lower(analyze, unit):
    analyze(unit, "security", "--offline=true", "--threshold=20")
