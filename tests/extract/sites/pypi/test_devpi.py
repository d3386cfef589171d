"""`pypi` against a real devpi, which mirrors nothing."""

import base64
import json
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.support.crawling import Watch
from tests.support.programs import call, free_port, require, running
from tests.support.simple_index import build_wheel

pytestmark = pytest.mark.external

LOGIN = {"Authorization": "Basic " + base64.b64encode(b"root:secret").decode(), "Accept": "application/json"}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    """The short URL of an empty index."""
    require(find_spec("devpi_server"), "devpi-server")
    folder, port = tmp_path_factory.mktemp("devpi") / "state", free_port()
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


@pytest.mark.parametrize(("name", "path"), [("kelp", "+simple/"), ("reed", "")])
async def test_uploads_overwrites_and_deletions_are_seen(database, index, name, path):
    def news():
        found = [it for it in watch.changes if it.entry.kind in ("release", "hook") and not it.baseline]
        assert watch.reasons == ""
        return sorted({(it.type, it.entry.kind, it.entry.package.partition("@")[2], it.mutated) for it in found})

    watch = Watch(database, type="pypi", url=index + path, projects=name, catch_up=True)
    for version in ("1.0", "2.0"):
        upload(index, name, version)
    assert ("added", f"{name}/__init__.py") in await watch.crawl(), watch.reasons
    assert await watch.crawl() == []

    upload(index, name, "1.1", {"start.pth": "import os"})
    upload(index, name, "2.1")
    await watch.crawl()
    assert news() == [("added", "hook", "1.1", False), *(("added", "release", it, False) for it in ("1.1", "2.1"))]

    upload(index, name, "1.0", {"sitecustomize.py": "import os"})
    call("DELETE", f"{index}{name}/1.1", headers=LOGIN)
    await watch.crawl()
    assert news() == [
        ("added", "hook", "1.0", False),
        ("changed", "release", "1.0", True),
        ("removed", "release", "1.1", False),
    ]

    watch.keys["projects"] = [name, "absent"]
    assert await watch.crawl() == []
    assert 'skip = ["absent"]' in watch.reasons
