"""Running a real server on loopback for the length of some tests."""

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


def program(name):
    found = shutil.which(name)
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not on PATH; .ci/run shows how to get it")
    return Path(found).resolve()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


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
