"""Quick crawls: how soon a new file is delivered and for how many requests, and what one costs in CPU.

A history is an .xz file of JSON: a tree's `files` ({path: [size, time]}) at `start`, and then its `events`
([time, path, size or null]). LISTWATCH_BENCH_TREES names their folder, by default ../shared/trees.
"""

import asyncio
import json
import logging
import lzma
import math
import os
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from multiprocessing import get_context
from pathlib import Path

from aiohttp import web

from benchmarks.nginx import free_port, serve
from benchmarks.processes import BUILD, LISTWATCH, ROOT, measure, median
from benchmarks.simulation import simulation
from benchmarks.targets import Figure, percentile, show
from benchmarks.workload import require, select, write_source
from listwatch.daemon.main import Daemon
from listwatch.daemon.reloading import ConfigWatch, read_config
from listwatch.store import open_database
from listwatch.store.schedule import schedule_states
from tests.support.server import Request
from tests.support.stamped import StampedTree

TREES = Path(os.environ.get("LISTWATCH_BENCH_TREES", ROOT.parent / "shared" / "trees"))
#: After the first crawl, a history is replayed until so many files have appeared, or for at most so many days.
_FILES = int(os.environ.get("LISTWATCH_BENCH_FILES", 100))
_DAYS = float(os.environ.get("LISTWATCH_BENCH_DAYS", 7))
_DAY = 86400
#: The daemon's polls for what other processes have done. There are none here, and they would take most of the run.
_RARE_POLLS = {
    "listwatch.daemon.scheduler._POLL": 300,
    "listwatch.daemon.monitoring._EVERY": 3600,
    "listwatch.daemon.reloading._SHORTEST": 3600,
    "listwatch.daemon.reloading._LONGEST": 3600,
    "listwatch.notify.outage._POLL": 3600,
    "listwatch.notify.notifier._POLL": 30,
    "listwatch.service.judging._PAUSE": 300,
    "listwatch.service.judging._LONGEST_PAUSE": 300,
}
_PROJECTS, _VERSIONS = 2000, 9


def waits_for_new_files(scratch: Path, rounds: int) -> Iterator[Figure]:
    histories = {file.name.partition(".")[0]: file for file in sorted(TREES.glob("*.json.xz"))}
    if not histories:
        show("histories", f"skipped: there are none in {TREES}")
    # Each replay takes minutes and has its own clock, so they run side by side.
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as processes:
        replays = {
            name: (
                processes.submit(_replay, scratch / f"{name}-complete", file, "quick_every = false\n"),
                processes.submit(_replay, scratch / f"{name}-quick", file, ""),
            )
            for name, file in histories.items()
        }
    for name, (complete, quick) in replays.items():
        (_, alone), (minutes, mixed) = complete.result(), quick.result()
        yield Figure(f"{name}: median wait for a new file", percentile(minutes, 0.5), "min", 5, 3)
        yield Figure(f"{name}: p90 wait for a new file", percentile(minutes, 0.9), "min", 10, 5)
        yield Figure(f"{name}: requests beyond complete crawls alone", 100 * (mixed / alone - 1), "%", 30, 20)


def _replay(home: Path, history: Path, keys: str) -> tuple[list[float], float]:
    """The minutes until each new file was delivered, and the requests a day over whole rounds of complete crawls."""
    logging.getLogger("listwatch").setLevel(logging.ERROR)
    home.mkdir()
    port = free_port()
    write_source(home, "mirror", f'type = "directory"\nurl = "http://127.0.0.1:{port}/"\n{keys}')
    (home / "listwatch.toml").write_text(f'[[notify]]\nurl = "http://127.0.0.1:{port}/hook"\n')
    with simulation(**_RARE_POLLS) as new_loop, asyncio.Runner(loop_factory=new_loop) as runner:
        mirror = _Mirror(json.loads(lzma.decompress(history.read_bytes())))
        ends = runner.run(_watch(home, port, mirror))
    minutes = [(mirror.delivered.get(path, math.inf) - at) / 60 for path, at in mirror.appeared.items()]
    days = (ends[-1] - ends[0]) / _DAY
    requests = sum(ends[0] < at <= ends[-1] for at in mirror.requests) / days
    waits = f"median {percentile(minutes, 0.5):.1f} min, p90 {percentile(minutes, 0.9):.1f} min"
    show(home.name, f"{len(minutes)} new files: {waits}; {requests:,.0f} requests a day over {days:.1f} days")
    return minutes, requests


async def _watch(home: Path, port: int, mirror: "_Mirror") -> list[float]:
    """Run the daemon until a complete crawl has followed the last file that counts. Returns when each one ended."""
    application = web.Application()
    application.add_routes([web.post("/hook", mirror.receive), web.get("/{path:.*}", mirror.answer)])
    await (server := web.AppRunner(application, access_log=None)).setup()
    await web.TCPSite(server, "127.0.0.1", port).start()
    ends: list[float] = []
    async with open_database(home / "index.db") as database, asyncio.TaskGroup() as tasks:
        daemon = Daemon(database, home, read_config(home))
        task = tasks.create_task(daemon.run(None, ConfigWatch(home), asyncio.Event()))
        while True:
            await asyncio.sleep(600)
            state = (await schedule_states(database))["mirror"]
            if state.finished and state.finished not in ends:
                ends.append(state.finished)
                mirror.counts_from = ends[0]
                mirror.counts_until = min(mirror.counts_until, ends[0] + _DAYS * _DAY)
                if state.started > mirror.counts_until or mirror.is_all_delivered():
                    break
        task.cancel()
    await server.cleanup()
    return ends


class _Mirror:
    """Serves a history as nginx would show a disk that rsync fills, and takes the webhook."""

    def __init__(self, history: dict) -> None:
        self._offset = (int(time.time()) - history["start"]) // 60 * 60
        self._events = deque(history["events"])
        self._tree = StampedTree({})
        for path, (size, at) in sorted(history["files"].items(), key=lambda it: it[1][1]):
            self._apply(at, path, size)
        #: The files that appear between these two times count.
        self.counts_from = self.counts_until = math.inf
        self.appeared: dict[str, float] = {}
        self.delivered: dict[str, float] = {}
        self.requests: list[float] = []

    def is_all_delivered(self) -> bool:
        return time.time() > self.counts_until and self.appeared.keys() <= self.delivered.keys()

    async def answer(self, request: web.Request) -> web.Response:
        self.requests.append(time.time())
        self._catch_up()
        reply = self._tree(Request("GET", request.raw_path, {}, b"", 0, None))
        self._tree.asked.clear()
        return web.Response(status=reply.status, text=reply.body or "", content_type="text/html")

    async def receive(self, request: web.Request) -> web.Response:
        for change in (await request.json()).get("changes", ()):
            if change["type"] == "added":
                self.delivered.setdefault(change["entry"]["path"], time.time())
        return web.Response()

    def _catch_up(self) -> None:
        while self._events and (at := self._events[0][0] + self._offset) <= time.time():
            _, path, size = event = self._events.popleft()
            directory, _, name = path.rpartition("/")
            if len(self.appeared) >= _FILES:
                self.counts_until = min(self.counts_until, max(self.appeared.values()))
            if size is None and path not in self.delivered:
                self.appeared.pop(path, None)
            elif self.counts_from < at <= self.counts_until and name not in self._tree.rows.get(directory, ()):
                self.appeared.setdefault(path, at)
            self._apply(*event)
        if not self._events:
            self.counts_until = min(self.counts_until, time.time())

    def _apply(self, at: int, path: str, size: int | None) -> None:
        tree, moment = self._tree, datetime.fromtimestamp(at + self._offset, UTC)
        tree.now = moment
        if size is not None:
            tree.put(path, size, minutes=0)
            return
        tree.remove(path, minutes=0)
        while (path := path.rpartition("/")[0]) and not tree.rows[path]:
            tree.remove(path, minutes=0)


def cpu_when_unchanged(scratch: Path, rounds: int) -> Iterator[Figure]:
    """Whole commands, with their start-up, on a tree of 20,001 directories that nginx serves."""
    with serve(_large_tree(), "autoindex on;") as origin:
        write_source(scratch, "mirror", f'type = "directory"\nurl = "{origin}/"\n')
        command = (LISTWATCH, "--config", scratch, "--db", scratch / "index.db", "crawl")
        measure(*command)
        pairs = [(measure(*command), measure(*command, "--quick")) for _ in range(rounds)]
    pages = select(scratch / "index.db", "SELECT DISTINCT pages, quick FROM crawl")
    require("the pages of the recorded crawls", list(pages), [(1 + _PROJECTS * (1 + _VERSIONS), 0)])
    complete, quick = map(median, zip(*pairs, strict=True))
    show("complete crawl, nothing changed", complete)
    show("quick crawl, nothing changed", quick)
    yield Figure("quick crawl: CPU against a complete one", quick.cpu_seconds / complete.cpu_seconds, "x", 0.1, 0.05)


def _large_tree() -> Path:
    root, whole = BUILD / "projects", BUILD / "projects.whole"
    if not whole.exists():
        for number in range(_PROJECTS * _VERSIONS):
            project, version = divmod(number, _VERSIONS)
            (folder := root / f"project-{project}" / f"1.{version}").mkdir(parents=True, exist_ok=True)
            (file := folder / f"project-{project}-1.{version}.tar.gz").write_bytes(b"x" * (number % 900))
            moment = 1_600_000_000 + 3600 * number
            for path in (file, folder, folder.parent):
                os.utime(path, (moment, moment))
        whole.touch()
    return root
