"""Finding the real programs that some tests need, and running a server on loopback."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest

#: The test that is running, which conftest.py sets. None in a benchmark.
current_test = None
_reserved = []


def require(found, name):
    """Give `found`, or skip the test for want of it. In CI nothing may be missing, so there the test fails."""
    if current_test and not current_test.get_closest_marker("external"):
        pytest.fail(f"this test needs {name}, so mark it with @pytest.mark.external")
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed; .ci/run shows how to get it")
    return found


def program(name):
    return Path(require(shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin"), name)).resolve()


def free_port():
    """A port that stays reserved, so that nothing else is given it before the server has started, or restarted.

    Linux hands out no port that a socket is bound to, yet lets a server that sets SO_REUSEADDR listen on it.
    """
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    _reserved.append(holder)
    return holder.getsockname()[1]


def call(method, url, body=b"", headers=None):
    """The body of a successful answer."""
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc, timeout=120)
    try:
        connection.request(method, f"{parts.path}?{parts.query}".removesuffix("?"), body, headers or {})
        answer = connection.getresponse()
        body = answer.read()
    finally:
        connection.close()
    assert answer.status < 300, (method, url, answer.status, body)
    return body


@contextmanager
def own_folder():
    """A folder, and the options that run a program in it, as another user if we are root."""
    # Not under pytest's folder, which only its user may enter.
    with tempfile.TemporaryDirectory(prefix="listwatch-server-") as folder:
        options = {"cwd": folder, "env": {"PATH": os.environ["PATH"], "HOME": folder}}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        yield Path(folder), options


@contextmanager
def running(command, is_ready, **options):
    """`is_ready` raises until the server can be used."""
    with tempfile.TemporaryFile() as log, subprocess.Popen(command, stdout=log, stderr=log, **options) as process:
        try:
            give_up = time.monotonic() + 120
            while True:
                with suppress(OSError, AssertionError):
                    is_ready()
                    break
                if process.poll() is not None or time.monotonic() > give_up:
                    log.seek(0)
                    pytest.fail(f"{command[0]} did not start: {log.read()[-2000:].decode(errors='replace')}")
                time.sleep(0.1)
            yield
        finally:
            process.kill()
