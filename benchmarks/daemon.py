"""How long the daemon takes to answer while it crawls at full speed."""

import http.client
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Event

from benchmarks import workload
from benchmarks.crawl import PAGES
from benchmarks.nginx import free_port, listening, serve
from benchmarks.peers.sink import checksum
from benchmarks.processes import LISTWATCH
from benchmarks.targets import Figure, percentile, show
from benchmarks.workload import require, select

_ROUTES = {"/healthz": "/healthz", "a search": "/api/v1/search?q=modules&limit=50"}
_PAUSE = 0.05
_PATIENCE = 600


def while_crawling(scratch: Path, rounds: int) -> Iterator[Figure]:
    site, expected = workload.site(PAGES)
    times = defaultdict(list)
    with serve(site) as origin:
        for number in range(rounds):
            home = scratch / str(number)
            workload.add_source(home, origin)
            for name, found in _one_crawl(home).items():
                times[name] += found
            require("the daemon's rows", checksum(workload.indexed_rows(home / "index.db")), expected)
    for name, found in times.items():
        show(name, f"{len(found)} requests, median {percentile(found, 0.5):.0f} ms, slowest {max(found):.0f} ms")
        yield Figure(f"during a crawl, p99: {name}", percentile(found, 0.99), "ms", 250, 50)


def _one_crawl(home: Path) -> dict[str, list[float]]:
    port, database, stop = free_port(), home / "index.db", Event()
    options = ("--listen", f"127.0.0.1:{port}", "--log-level", "warning")
    with listening([LISTWATCH, "--config", home, "--db", database, "daemon", *options], port):
        _wait_for(database, "SELECT 1 FROM crawl")
        with ThreadPoolExecutor() as threads:
            probes = {name: threads.submit(_probe, port, route, stop) for name, route in _ROUTES.items()}
            try:
                _wait_for(database, "SELECT 1 FROM crawl WHERE finished IS NOT NULL")
            finally:
                stop.set()
    return {name: probe.result() for name, probe in probes.items()}


def _wait_for(database: Path, sql: str) -> None:
    give_up = time.monotonic() + _PATIENCE
    while not list(select(database, sql)):
        if time.monotonic() > give_up:
            raise SystemExit(f"after {_PATIENCE} s the daemon's index still has no row for: {sql}")
        time.sleep(0.1)


def _probe(port: int, route: str, stop: Event) -> list[float]:
    times = []
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        while not stop.wait(_PAUSE):
            began = time.perf_counter()
            connection.request("GET", route)
            response = connection.getresponse()
            response.read()
            times.append(1000 * (time.perf_counter() - began))
            require(f"the status of {route}", response.status, 200)
    return times
