"""From a release's publication to its alert's delivery, with the real daemon on a clock that skips its waits.

The worst case is arranged: each release appears just after its package was looked at, many appear in the same round,
and the wait between crawls is the longest that its jitter allows.
"""

import asyncio
import hashlib
import json
import logging
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

from aiohttp import web

from benchmarks.nginx import free_port
from benchmarks.processes import LISTWATCH, measure
from benchmarks.simulation import simulation
from benchmarks.targets import Figure, show
from benchmarks.workload import require
from listwatch.daemon.main import Daemon
from listwatch.daemon.reloading import ConfigWatch, read_config
from listwatch.extract.packages import REGISTRY_RATE
from listwatch.store import open_database
from listwatch.text.purl import parse_purl
from tests.support import simple_index, tarballs
from tests.support.server import Request

PACKAGES = [f"package{number:04}" for number in range(2000)]
#: These gain a release with an install hook. The last is read after all the others.
_ATTACKED = set(PACKAGES[9::10])
_PINNED, _BAD = "1.0.0", "1.0.1"
#: Seconds that the registry takes over each answer.
_ROUND_TRIP = 0.1
#: Simulated seconds after which an alert counts as lost.
_PATIENCE = 3 * 3600


def to_delivery(scratch: Path, rounds: int) -> Iterator[Figure]:
    # The daemon logs each alert as a warning.
    logging.getLogger("listwatch").setLevel(logging.ERROR)
    for registry in (_Npm(), _Pypi()):
        home, port = scratch / registry.type, free_port()
        home.mkdir()
        lock, origin = registry.write_lock(home), f"http://127.0.0.1:{port}"
        locations = ("--config", home, "--db", home / "index.db")
        measure(LISTWATCH, *locations, "add", "--from", lock, "--registry", f"{origin}/simple/")
        (home / "listwatch.toml").write_text(f'[[notify]]\nurl = "{origin}/hook"\nevents = ["alert"]\n')
        longest_waits = {"listwatch.daemon.schedule.random": SimpleNamespace(uniform=max)}
        with simulation(**longest_waits) as new_loop, asyncio.Runner(loop_factory=new_loop) as runner:
            runner.run(_watch(home, port, registry))
        require("packages with an alert", set(registry.delivered), _ATTACKED)
        minutes = [(registry.delivered[name] - registry.published[name]) / 60 for name in _ATTACKED]
        show(f"{registry.type}: {len(minutes)} alerts", f"after {min(minutes):.1f} to {max(minutes):.1f} min")
        busiest = max(Counter(int(it) for it in registry.requests).values())
        show(f"{registry.type}: requests", f"{len(registry.requests):,}, and at most {busiest} in a second")
        require("whether the requests kept to the rate", busiest <= REGISTRY_RATE + 1, True)
        yield Figure(f"{registry.type}, {len(PACKAGES):,} packages: publication to alert", max(minutes), "min", 20, 10)


async def _watch(home: Path, port: int, registry: "_Registry") -> None:
    application = web.Application()
    application.add_routes([web.post("/hook", registry.receive), web.get("/{folder}/{name:.+}", registry.answer)])
    await (server := web.AppRunner(application, access_log=None)).setup()
    await web.TCPSite(server, "127.0.0.1", port).start()
    async with open_database(home / "index.db") as database, asyncio.TaskGroup() as tasks:
        daemon = tasks.create_task(
            Daemon(database, home, read_config(home)).run(None, ConfigWatch(home), asyncio.Event())
        )
        await asyncio.wait([tasks.create_task(registry.all_delivered.wait())], timeout=_PATIENCE)
        require("whether all alerts came", registry.all_delivered.is_set(), True)
        daemon.cancel()
    await server.cleanup()


class _Registry:
    """Serves the packages and takes the webhook. A package's second look is the last before its bad release."""

    type: str

    def __init__(self) -> None:
        self.published: dict[str, float] = {}
        self.delivered: dict[str, float] = {}
        self.all_delivered = asyncio.Event()
        #: When each request for a page or a file came.
        self.requests: list[float] = []
        self._looked_at: set[str] = set()
        self._files: dict[str, bytes] = {}

    def write_lock(self, folder: Path) -> Path:
        raise NotImplementedError

    def page(self, name: str, versions: list[str]) -> web.Response:
        """The package's page. The files that it links are put into `_files`."""
        raise NotImplementedError

    async def answer(self, request: web.Request) -> web.Response:
        self.requests.append(time.monotonic())
        name = request.match_info["name"].rstrip("/")
        if request.match_info["folder"] == "files":
            response = web.Response(body=self._files[name])
        else:
            response = self.page(name, [_PINNED, _BAD] if name in self.published else [_PINNED])
            tag = f'"{hashlib.sha256(response.body).hexdigest()}"'
            response = web.Response(status=304) if request.headers.get("If-None-Match") == tag else response
            response.headers["ETag"] = tag
            if name in _ATTACKED and name in self._looked_at:
                self.published.setdefault(name, time.monotonic())
            self._looked_at.add(name)
        await asyncio.sleep(_ROUND_TRIP)
        return response

    async def receive(self, request: web.Request) -> web.Response:
        alert = (await request.json())["alert"]
        require("an alert's rules", [it["rule"] for it in alert["reasons"]], ["hook-added"])
        self.delivered.setdefault(parse_purl(alert["package"]).name, time.monotonic())
        if len(self.delivered) == len(_ATTACKED):
            self.all_delivered.set()
        await asyncio.sleep(_ROUND_TRIP)
        return web.Response()


class _Npm(_Registry):
    type = "npm"

    def write_lock(self, folder: Path) -> Path:
        packages = {f"node_modules/{name}": {"version": _PINNED} for name in PACKAGES}
        (lock := folder / "package-lock.json").write_text(json.dumps({"lockfileVersion": 3, "packages": packages}))
        return lock

    def page(self, name: str, versions: list[str]) -> web.Response:
        manifests = {}
        for version in versions:
            scripts = {"postinstall": "node setup.js"} if version == _BAD else {}
            manifest, file = {"name": name, "version": version, "scripts": scripts}, f"{name}-{version}.tgz"
            self._files[file] = tarballs.packed(tarballs.member("package/package.json", json.dumps(manifest).encode()))
            dist = {"tarball": f"/files/{file}", "shasum": hashlib.sha1(self._files[file]).hexdigest()}
            manifests[version] = manifest | {"dist": dist}
        return web.json_response({"name": name, "dist-tags": {"latest": versions[-1]}, "versions": manifests})


class _Pypi(_Registry):
    type = "pypi"

    def write_lock(self, folder: Path) -> Path:
        (lock := folder / "requirements.txt").write_text("".join(f"{name}=={_PINNED}\n" for name in PACKAGES))
        return lock

    def page(self, name: str, versions: list[str]) -> web.Response:
        index = simple_index.SimpleIndex()
        for version in versions:
            files = {f"{name}/__init__.py": ""} | ({"setup.pth": "import os"} if version == _BAD else {})
            file, self._files[file] = simple_index.build_wheel(name, version, files)
            index.add(file, self._files[file])
        reply = index(Request("GET", f"/simple/{name}/", {"Accept": simple_index.JSON_TYPE}, b"", 0, None))
        return web.Response(body=reply.body.encode(), content_type=reply.content_type)
