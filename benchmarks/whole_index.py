"""Following a whole simple index: 20,000 projects with a million files, and a list of 700,000 names."""

import asyncio
import hashlib
import json
import multiprocessing
import random
import time
import urllib.request
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path

from aiohttp import web
from tenacity import Retrying, stop_after_delay, wait_fixed

from benchmarks import workload
from benchmarks.processes import LISTWATCH, Usage, measure
from benchmarks.targets import Figure, percentile, show
from benchmarks.workload import require, select
from listwatch.query import parse_query
from listwatch.store import open_database
from listwatch.store.search.entries import search
from tests.support.programs import free_port
from tests.support.simple_index import JSON_TYPE, build_wheel

PROJECTS, FILES_A_PROJECT, NAMES = 20_000, 50, 700_000
_QUERIES = 200
_COUNT_FILES = "SELECT count(*) FROM version v JOIN label l ON l.id = v.label WHERE l.kind = 'file'"
#: One project in so many has a command, and one in so many ships its tests at the top, as careless ones do.
_WITH_COMMAND, _WITH_TESTS = 5, 20


def twenty_thousand(scratch: Path, rounds: int) -> Iterator[Figure]:
    with serve_index(PROJECTS // 10) as origin:
        small = _crawl(_home(scratch / "small", origin))
    show(f"first crawl of {PROJECTS // 10:,} projects", small)
    with serve_index(PROJECTS) as origin:
        home = _home(scratch / "large", origin)
        show(f"first crawl of {PROJECTS:,} projects", large := _crawl(home))
        [(files,)] = select(home / "index.db", _COUNT_FILES)
        require("files", files, PROJECTS * FILES_A_PROJECT)
        yield Figure("whole index: memory for ten times the projects", large.megabytes / small.megabytes, "x", 1.5, 1.2)
        _ask(origin, "requests")
        show("unchanged quick crawl", _crawl(home, "--quick"))
        yield Figure("whole index: requests of an unchanged quick crawl", _ask(origin, "requests"), "", 1, 1)
        _ask(origin, "upload")
        show("quick crawl after one upload", _crawl(home, "--quick"))
        yield Figure("whole index: requests of a quick crawl after an upload", _ask(origin, "requests"), "", 6, 3)
    require("new releases", len(asyncio.run(_time(home / "index.db", ["project000000==1.1"]))), 1)
    for kind, queries in _queries().items():
        times = asyncio.run(_time(home / "index.db", queries))
        show(kind, f"median {percentile(times, 0.5):6.1f} ms, slowest {max(times):6.1f} ms")
        yield Figure(f"whole index, p95: {kind}", percentile(times, 0.95), "ms", 50 if len(times) > 10 else None, 25)


def long_list(scratch: Path, rounds: int) -> Iterator[Figure]:
    """Under the default limits. With a star only the list is read, by `check`: its projects would take a day."""
    with serve_index(NAMES) as origin:
        for form in ("simple", "html/simple"):
            home = _home(scratch / form.replace("/", "-"), origin, "project0000*", form)
            show(f"{form}: crawl of 100 projects among {NAMES:,}", usage := _crawl(home))
            require("releases", len(list(select(home / "index.db", "SELECT 1 FROM listing WHERE package > ''"))), 100)
            yield Figure(f"list of {NAMES:,} names at /{form}/: memory", usage.megabytes, "MB", None, 1000)
        home = _home(scratch / "all", origin)
        show(f"`check` of a source for all {NAMES:,}", _run(home, "check"))


def _home(home: Path, origin: str, glob: str = "*", path: str = "simple") -> Path:
    (home / "sources").mkdir(parents=True)
    (home / "sources" / "index.toml").write_text(f'type = "pypi"\nurl = "{origin}/{path}/"\nprojects = ["{glob}"]\n')
    return home


def _crawl(home: Path, *options: str) -> Usage:
    return _run(home, "crawl", *options)


def _run(home: Path, *arguments: str) -> Usage:
    return measure(LISTWATCH, "--config", home, "--db", home / "index.db", *arguments)


def _queries() -> dict[str, list[str]]:
    numbers = random.Random(1).sample(range(0, PROJECTS, _WITH_COMMAND), _QUERIES)
    inner = (next(path for path in _files(number) if path.endswith(".py")) for number in numbers)
    return {
        "module:": [f"module:{_name(number)}" for number in numbers],
        "module: with a dotted name": ["module:" + path.removesuffix(".py").replace("/", ".") for path in inner],
        "command:": [f"command:run-{_name(number)}" for number in numbers],
        "module:tests, which 1,000 wheels have": ["module:tests"] * 3,
    }


async def _time(file: Path, queries: list[str]) -> list[float]:
    times = []
    async with open_database(file, create=False) as database:
        await search(database, parse_query("module:warming"))
        for text in queries:
            began = time.perf_counter()
            found = await search(database, parse_query(text), limit=50)
            times.append(1000 * (time.perf_counter() - began))
            require(f"whether {text} finds its release", bool(found.items), True)
    return times


def _name(number: int) -> str:
    return f"project{number:06}"


@cache
def _real_paths() -> list[str]:
    """The paths of real wheels, below their top folder."""
    paths = (name.partition("/")[2] for wheel in workload.wheels() for name in zipfile.ZipFile(wheel).namelist())
    return list(dict.fromkeys(path for path in paths if path.endswith(".py") and path.count(".") == 1))


def _files(number: int) -> list[str]:
    """Three more are in .dist-info, and a fourth if the project has a command."""
    count, pool = FILES_A_PROJECT - 3 - (number % _WITH_COMMAND == 0), _real_paths()
    start = random.Random(number).randrange(len(pool) - count)
    paths = [f"{_name(number)}/{path}" for path in pool[start : start + count]]
    if number % _WITH_TESTS == 0:
        paths[-5:] = [f"tests/test_{_name(number)}_{part}.py" for part in range(5)]
    return paths


@lru_cache(maxsize=4096)
def _wheel(number: int, version: str) -> tuple[str, bytes]:
    name = _name(number)
    command = f"[console_scripts]\nrun-{name} = {name}:main\n" if number % _WITH_COMMAND == 0 else ""
    return build_wheel(name, version, {path: f"# {path} {version}\n" for path in _files(number)}, entry_points=command)


class _Index:
    """Makes each page and wheel when it is asked for. /upload adds a version, and /requests counts since last time."""

    def __init__(self, projects: int) -> None:
        self._projects = projects
        self._uploads: Counter[int] = Counter()
        self._requests = 0

    async def answer(self, request: web.Request) -> web.Response:
        match request.path.strip("/").split("/"):
            case ["upload"]:
                self._uploads[0] += 1
                return web.json_response(0)
            case ["requests"]:
                count, self._requests = self._requests, 0
                return web.json_response(count)
            case parts:
                self._requests += 1
                return self._page(parts)

    def _page(self, parts: list[str]) -> web.Response:
        numbers = range(self._projects)
        match parts:
            case ["simple"]:
                return _json(projects=[{"name": _name(it), "_last-serial": 1 + self._uploads[it]} for it in numbers])
            case ["html", "simple"]:
                rows = "".join(f'<a href="/html/simple/{name}/">{name}</a>\n' for name in map(_name, numbers))
                return web.Response(text=f"<html><body>{rows}</body></html>", content_type="text/html")
            case [*_, "simple", name]:
                number = int(name.removeprefix("project"))
                versions = [f"1.{minor}" for minor in range(1 + self._uploads[number])]
                return _json({"_last-serial": len(versions)}, name=name, files=[_row(number, it) for it in versions])
            case ["files", number, version, _]:
                return web.Response(body=_wheel(int(number), version)[1])
        raise web.HTTPNotFound


def _row(number: int, version: str) -> dict[str, object]:
    name, data = _wheel(number, version)
    digests = {"sha256": hashlib.sha256(data).hexdigest()}
    return {"filename": name, "url": f"/files/{number}/{version}/{name}", "hashes": digests, "size": len(data)}


def _json(meta: dict[str, int] | None = None, **page: object) -> web.Response:
    document = {"meta": {"api-version": "1.1", **(meta or {})}, **page}
    return web.Response(text=json.dumps(document), content_type=JSON_TYPE)


def _serve(projects: int, port: int) -> None:
    application = web.Application()
    application.router.add_get("/{path:.*}", _Index(projects).answer)
    web.run_app(application, host="127.0.0.1", port=port, print=None, access_log=None)


@contextmanager
def serve_index(projects: int) -> Iterator[str]:
    _real_paths()
    port = free_port()
    # A fork would inherit what earlier sections have left in this process, and then may never listen.
    server = multiprocessing.get_context("spawn").Process(target=_serve, args=(projects, port))
    server.start()
    try:
        origin = f"http://127.0.0.1:{port}"
        Retrying(wait=wait_fixed(0.1), stop=stop_after_delay(30), reraise=True)(_ask, origin, "requests")
        yield origin
    finally:
        server.kill()
        server.join()


def _ask(origin: str, path: str) -> int:
    with urllib.request.urlopen(f"{origin}/{path}") as answer:
        return int(json.load(answer))
