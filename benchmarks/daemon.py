"""How long the daemon takes to answer while it crawls at full speed."""

import http.client
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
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
        yield Figure(f"during a crawl, p99: {name}", percentile(found, 0.99), "ms", 1000, 250)


def _one_crawl(home: Path) -> dict[str, list[float]]:
    with running(home) as origin, ExitStack() as probes:
        wait_for(home, "SELECT 1 FROM crawl")
        times = {name: probes.enter_context(probing(origin, route, _PAUSE)) for name, route in _ROUTES.items()}
        wait_for(home, "SELECT 1 FROM crawl WHERE finished IS NOT NULL")
    return times


@contextmanager
def running(home: Path) -> Iterator[str]:
    """Run a daemon on the configuration and the index in `home`. Yields its origin."""
    port = free_port()
    options = ("--listen", f"127.0.0.1:{port}", "--log-level", "error")
    with listening([LISTWATCH, "--config", home, "--db", home / "index.db", "daemon", *options], port):
        yield f"http://127.0.0.1:{port}"


def wait_for(home: Path, sql: str) -> None:
    give_up = time.monotonic() + _PATIENCE
    while not list(select(home / "index.db", sql)):
        if time.monotonic() > give_up:
            raise SystemExit(f"after {_PATIENCE} s the daemon's index still has no row for: {sql}")
        time.sleep(0.1)


@contextmanager
def probing(origin: str, route: str, pause: float) -> Iterator[list[float]]:
    """Ask for a route again and again, `pause` seconds apart. Yields the list that gets each answer's milliseconds."""
    times, stop = [], Event()

    def probe() -> None:
        with closing(http.client.HTTPConnection(origin.removeprefix("http://"), timeout=60)) as connection:
            while not stop.wait(pause):
                began = time.perf_counter()
                connection.request("GET", route)
                response = connection.getresponse()
                response.read()
                times.append(1000 * (time.perf_counter() - began))
                require(f"the status of {route}", response.status, 200)

    with ThreadPoolExecutor() as threads:
        probed = threads.submit(probe)
        try:
            yield times
        finally:
            stop.set()
    probed.result()
