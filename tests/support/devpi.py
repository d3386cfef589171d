"""A real devpi on loopback, which mirrors nothing."""

import base64
import json
import subprocess
import sys
from contextlib import contextmanager
from importlib.util import find_spec

from tests.support.programs import call, free_port, require, running
from tests.support.simple_index import build_wheel

LOGIN = {"Authorization": "Basic " + base64.b64encode(b"root:secret").decode(), "Accept": "application/json"}


@contextmanager
def devpi(home):
    """The short URL of an empty index."""
    require(find_spec("devpi_server"), "devpi-server")
    folder, port = home / "state", free_port()
    url = f"http://127.0.0.1:{port}"

    def command(module, function, *args):
        code = f"import sys, devpi_server.{module} as it; sys.exit(it.{function}())"
        return [sys.executable, "-c", code, "--serverdir", str(folder), *args]

    subprocess.run(
        command("init", "init", "--no-root-pypi", "--root-passwd", "secret"), check=True, capture_output=True
    )
    serve = command("main", "main", "--offline-mode", "--host", "127.0.0.1", "--port", str(port))
    with running(serve, lambda: call("GET", f"{url}/+api")):
        settings = json.dumps({"bases": [], "volatile": True})
        call("PUT", f"{url}/root/dev", settings, LOGIN | {"Content-Type": "application/json"})
        yield f"{url}/root/dev/"


def upload(index, name, version, files=None):
    file_name, wheel = build_wheel(name, version, files)
    fields = {":action": "file_upload", "name": name, "version": version}
    parts = [f'name="{key}"\r\n\r\n{value}'.encode() for key, value in fields.items()]
    parts.append(f'name="content"; filename="{file_name}"\r\n\r\n'.encode() + wheel)
    body = b"".join(b"--cut\r\nContent-Disposition: form-data; " + part + b"\r\n" for part in parts) + b"--cut--\r\n"
    call("POST", index, body, LOGIN | {"Content-Type": "multipart/form-data; boundary=cut"})
