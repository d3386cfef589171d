"""nginx on loopback, serving a folder."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

_CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{ worker_connections 4096; }}
http {{
    access_log off; log_not_found off; default_type text/html; charset utf-8; sendfile on;
    keepalive_requests 1000000;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{ listen 127.0.0.1:{port}; root "{root}"; {directives} }}
}}
"""
#: Every page is sent whole, whatever the request's conditions.
NO_VALIDATORS = 'etag off; if_modified_since off; add_header Last-Modified "";'
#: Lets `requests_served` ask.
COUNTING = "location = /.status { stub_status; }"


@contextmanager
def serve(root: Path, directives: str = "") -> Iterator[str]:
    """Yields the origin."""
    program = shutil.which("nginx", path=f"{os.environ.get('PATH', '')}{os.pathsep}/usr/sbin")
    if program is None:
        raise SystemExit("the benchmarks need nginx: install it")
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "nginx.conf").write_text(_CONFIG.format(port=port, root=root.resolve(), directives=directives))
        with listening([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"], port):
            yield f"http://127.0.0.1:{port}"


def requests_served(origin: str) -> int:
    """How many requests the server has had, this one included."""
    with closing(HTTPConnection(origin.removeprefix("http://"))) as connection:
        connection.request("GET", "/.status")
        return int(connection.getresponse().read().splitlines()[2].split()[2])


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def listening(command: list[object], port: int) -> Iterator[None]:
    """Start a server, wait until it accepts connections, and end it afterwards."""
    with subprocess.Popen(list(map(str, command))) as process:
        try:
            while not _accepts(port):
                if process.poll() is not None:
                    raise SystemExit(f"{command[0]} exited with {process.returncode}")
                time.sleep(0.02)
            yield
        finally:
            process.terminate()


def _accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
