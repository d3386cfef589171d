"""One loopback registry for wheels and npm tarballs, and real package managers that know of no other."""

import base64
import hashlib
import io
import json
import os
import subprocess
import tarfile

from tests.support.releases import as_bytes
from tests.support.server import Reply
from tests.support.simple_index import SimpleIndex


def build_tarball(name, version, files=None, **manifest):
    members = {"package.json": json.dumps({"name": name, "version": version, **manifest}), **(files or {})}
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for path, data in members.items():
            member = tarfile.TarInfo(f"package/{path}")
            member.size = len(as_bytes(data))
            archive.addfile(member, io.BytesIO(as_bytes(data)))
    return buffer.getvalue()


class Registries(SimpleIndex):
    """A simple index at /simple/, and an npm registry at /npm/."""

    def __init__(self):
        super().__init__()
        #: By name and version: the package.json and the tarball.
        self.packages = {}

    def publish(self, tarball):
        with tarfile.open(fileobj=io.BytesIO(tarball)) as archive:
            manifest = json.load(
                archive.extractfile(next(it for it in archive if it.name.partition("/")[2] == "package.json"))
            )
        self.packages.setdefault(manifest["name"], {})[manifest["version"]] = manifest, tarball

    def __call__(self, request):
        if not request.path.startswith("/npm/"):
            return super().__call__(request)
        name, _, file = request.path.removeprefix("/npm/").partition("/-/")
        versions, stem = self.packages.get(name, {}), name.rpartition("/")[2]
        if (version := file.removeprefix(f"{stem}-").removesuffix(".tgz")) in versions:
            return Reply(versions[version][1], content_type="application/octet-stream")
        if file or not versions:
            return Reply(status=404)
        listed = {}
        for version, (manifest, tarball) in versions.items():
            dist = {
                "tarball": f"http://{request.headers['Host']}/npm/{name}/-/{stem}-{version}.tgz",
                "integrity": "sha512-" + base64.b64encode(hashlib.sha512(tarball).digest()).decode(),
                "shasum": hashlib.sha1(tarball).hexdigest(),
            }
            listed[version] = manifest | {"dist": dist}
        times = dict.fromkeys(listed, "2025-01-02T03:04:05.000Z")
        packument = {"name": name, "versions": listed, "dist-tags": {"latest": version}, "time": times}
        return Reply(json.dumps(packument), content_type="application/json")


def installer_environment(home, url):
    """Settings under which pip, uv, npm, pnpm and Yarn ask the `Registries` at `url` and nothing else."""
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_INDEX_URL": f"{url}/simple/",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "UV_NO_CONFIG": "1",
        "UV_DEFAULT_INDEX": f"{url}/simple/",
        "UV_PYTHON_DOWNLOADS": "never",
        "npm_config_registry": f"{url}/npm/",
        "npm_config_userconfig": str(home / "user.npmrc"),
        "npm_config_globalconfig": str(home / "global.npmrc"),
        "npm_config_update_notifier": "false",
        "npm_config_audit": "false",
        "npm_config_fund": "false",
        "YARN_REGISTRY": f"{url}/npm/",
        "YARN_DISABLE_SELF_UPDATE_CHECK": "true",
    }


def run(command, folder, environment):
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
