"""`make soak`: the real daemon against changing, faulty loopback sites; then its cost when idle. Linux only."""

import argparse
import json
import os
import random
import sqlite3
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from subprocess import Popen
from typing import NamedTuple

from tests.support.autoindex import autoindex
from tests.support.cli import Cli
from tests.support.server import Reply, Server

MB = 1024**2
#: How much the last third of the run may exceed the middle third. The first is for caches to fill.
GROWTH = {"memory": 8 * MB, "descriptors": 10, "wal": 4 * MB}
IDLE_SHARE = 0.01


class Sample(NamedTuple):
    memory: int
    descriptors: int
    wal: int


class Sites:
    """A small tree for each source, and a webhook. While `is_faulty`, about 1 answer in 12 goes wrong."""

    def __init__(self, count: int) -> None:
        self.chance = random.Random(1)
        self.trees = {f"s{number}": self._tree() for number in range(count)}
        self.is_faulty = True
        self.faults = 0
        #: The ids of the changes that the webhook has taken, in order.
        self.delivered: list[int] = []
        self._listing = autoindex(self.trees)

    def _tree(self) -> dict:
        return {name: {f"f{n}": self.chance.randrange(10**6) for n in range(20)} for name in ("a", "b")}

    def change(self) -> None:
        tree = self.chance.choice(list(self.trees.values()))
        folder, name = self.chance.choice("ab"), f"f{self.chance.randrange(25)}"
        files = tree[folder] | {name: self.chance.randrange(10**6)}
        if self.chance.random() < 0.2:
            del files[name]
        tree[folder] = files

    def files(self) -> set[tuple[str, str, int]]:
        return {
            (source, f"{folder}/{name}", size)
            for source, tree in self.trees.items()
            for folder, files in tree.items()
            for name, size in files.items()
        }

    def __call__(self, request):
        if self.is_faulty and self.chance.random() < 1 / 12:
            self.faults += 1
            return self._fault(request)
        if request.method == "POST":
            self.delivered += [change["id"] for change in json.loads(request.body).get("changes", ())]
            return Reply()
        return self._listing(request)

    def _fault(self, request):
        kind = self.chance.choice(["error", "hang up"] + ["stall", "maintenance", "cut"] * (request.method == "GET"))
        if kind == "stall":
            time.sleep(3)
        if kind == "cut":
            request.handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 900\r\n\r\n<html><title>Index of /")
        return {"error": Reply(status=500), "maintenance": "<h1>Back soon</h1>"}.get(kind)


@contextmanager
def daemon(cli: Cli, *options: str) -> Iterator[Popen]:
    with (cli.folder / "log").open("w") as log, cli.start("daemon", *options, stdout=log, stderr=log) as process:
        try:
            yield process
        finally:
            process.kill()


def sample(process: Popen, cli: Cli) -> Sample:
    if process.poll() is not None:
        sys.exit(f"the daemon ended with {process.returncode}:\n{(cli.folder / 'log').read_text()[-2000:]}")
    folder, wal = Path(f"/proc/{process.pid}"), Path(f"{cli.location}-wal")
    memory = int((folder / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return Sample(memory, len(list((folder / "fd").iterdir())), wal.stat().st_size if wal.exists() else 0)


def cpu_seconds(process: Popen) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def count(cli: Cli, sql: str) -> int:
    with closing(sqlite3.connect(f"file:{cli.location}?mode=ro", uri=True)) as connection:
        return connection.execute(sql).fetchone()[0]


def stop(process: Popen) -> tuple[str, bool]:
    began = time.monotonic()
    process.terminate()
    status, took = process.wait(30), time.monotonic() - began
    return f"SIGTERM: exit status {status} after {took:.2f} s", status == 0 and took < 5


def soak(cli: Cli, sources: int, minutes: float) -> Iterator[tuple[str, bool]]:
    sites, samples = Sites(sources), []
    with Server(sites) as server:
        settings = f'[defaults]\ntimeout = "2s"\nretries = 1\n[[notify]]\nurl = "{server.url}/hook"\n'
        (cli.config / "listwatch.toml").write_text(settings)
        files = [
            cli.source(name, type="directory", url=f"{server.url}/{name}/", every=["10s", "30s"])
            for name in sites.trees
        ]
        with daemon(cli) as process:
            for second in range(round(minutes * 60)):
                time.sleep(1)
                for _ in range(3):
                    sites.change()
                if second % 60 == 59:
                    sites.chance.choice(files).touch()
                server.requests.clear()
                samples.append(sample(process, cli))
            busy = cpu_seconds(process) / (minutes * 60)
            yield stop(process)
        crawls = count(cli, "SELECT count(finish) FROM crawl")
        yield f"{crawls:,} crawls met {sites.faults:,} faults, using {busy:.0%} of a core", crawls > sources
        sites.is_faulty = False
        cli.run("crawl")
    yield from flatness(samples)
    yield "no traceback in the log", "Traceback" not in (cli.folder / "log").read_text()
    indexed = {(it["source"], it["path"], it["size"]) for it in cli.records("search", "kind:file")}
    yield f"the index equals the sites' {len(indexed):,} files", indexed == sites.files()
    logged = [change["id"] for change in cli.records("changes", "baseline:false")]
    repeats = len(sites.delivered) - len(arrived := list(Counter(sites.delivered)))
    yield f"the webhook got all {len(logged):,} changes in order, {repeats:,} of them twice", arrived == logged


def flatness(samples: list[Sample]) -> Iterator[tuple[str, bool]]:
    third = len(samples) // 3
    for name, allowed in GROWTH.items():
        values = [getattr(it, name) for it in samples]
        first, middle, last = (statistics.median(values[n * third : (n + 1) * third]) for n in range(3))
        scale, unit = (1, "") if name == "descriptors" else (MB, " MB")
        medians = ", ".join(f"{value / scale:.1f}" for value in (first, middle, last))
        yield f"{name}: medians by third {medians}{unit}; peak {max(values) / scale:.1f}", last - middle <= allowed


def idle(cli: Cli, sources: int, seconds: float) -> Iterator[tuple[str, bool]]:
    with Server(autoindex({"a": 1})) as server:
        (cli.config / "listwatch.toml").write_text(f'[[notify]]\nurl = "{server.url}/hook"\nevents = ["changes"]\n')
        for number in range(sources):
            cli.source(f"s{number}", type="directory", url=f"{server.url}/")
        # The usual limit, and no way to raise it.
        cli.prefix = ["prlimit", "--nofile=1024:1024"]
        with daemon(cli) as process:
            began, done, peak = time.monotonic(), 0, 0
            while done < sources and time.monotonic() < began + 300:
                time.sleep(0.5)
                now = sample(process, cli)
                peak = max(peak, now.descriptors)
                if "started" in (cli.folder / "log").read_text():
                    done = count(cli, "SELECT count(next_run) FROM source WHERE failures = 0")
            took = time.monotonic() - began
            yield f"{done:,} sources due at once: {took:.0f} s, at most {peak} descriptors", done == sources
            time.sleep(5)
            before = cpu_seconds(process)
            time.sleep(seconds)
            share, memory = (cpu_seconds(process) - before) / seconds, sample(process, cli).memory / MB
            yield f"idle with {sources:,} sources: {share:.2%} of a core, {memory:.0f} MB", share < IDLE_SHARE
            yield stop(process)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sources", type=int, default=200)
    parser.add_argument("--minutes", type=float, default=15, help="0 leaves the soak out")
    parser.add_argument("--idle-sources", type=int, default=1000)
    parser.add_argument("--idle-seconds", type=float, default=60, help="0 leaves the idle run out")
    options, passed = parser.parse_args(), True
    runs = ((soak, options.sources, options.minutes), (idle, options.idle_sources, options.idle_seconds))
    for run, sources, length in runs:
        with tempfile.TemporaryDirectory() as folder:
            for finding, holds in run(Cli(folder, Path(folder, "index.db")), sources, length) if length else ():
                print(f"{'ok  ' if holds else 'FAIL'} {finding}", flush=True)
                passed &= holds
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
