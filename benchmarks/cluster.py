"""PostgreSQL: a million entries crawled, searched and copied, and 1, 2 and 4 daemons on slow hosts.

The server is a throw-away one on this machine, with PostgreSQL's default settings.
"""

import argparse
import asyncio
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from benchmarks import workload
from benchmarks.nginx import serve
from benchmarks.processes import LISTWATCH, measure
from benchmarks.targets import Figure, show
from benchmarks.workload import require
from listwatch.query import parse_query
from listwatch.store import open_database
from listwatch.store.search.entries import count_by, search
from listwatch.store.search.log import read_changes
from tests.support.autoindex import autoindex
from tests.support.postgres import Postgres, programs
from tests.support.server import Server

_COPIES = 10
_QUERIES = (
    *("__init__.py", "test", "migrations", "lambdify", "nosuchword", "lambdify OR nosuchword", "*.so", "extension:py"),
    *("size:>5MB", "test extension:py -path:tests size:>10KB", "listing:=/l/777.html", "source:site"),
)
#: Each source is one host that takes `_LATENCY` seconds for each of its pages, and a node crawls `_AT_ONCE` of them.
_SOURCES, _PAGES, _ROWS, _LATENCY, _AT_ONCE = 32, 12, 20, 0.5, 4


def main(arguments: Sequence[str] = ()) -> list[Figure]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["index", "nodes"])
    parser.add_argument("--entries", type=int, default=1_000_000)
    options = parser.parse_args(arguments)
    if not programs():
        raise SystemExit("this benchmark needs PostgreSQL's server: install it")
    figures: list[Figure] = []
    with Postgres(durable=True) as server, tempfile.TemporaryDirectory() as scratch:
        if options.only != "nodes":
            large_index(server, server.empty_database(), Path(scratch), options.entries // workload.ROWS_A_PAGE)
        if options.only != "index":
            figures += nodes(server, Path(scratch))
    return figures


def large_index(server: Postgres, location: str, scratch: Path, pages: int) -> None:
    entries = pages * workload.ROWS_A_PAGE
    workload.write_site(scratch / "site", workload.listings(pages, copies=_COPIES))
    with serve(scratch / "site") as origin:
        workload.add_source(scratch, origin)
        usage = measure(LISTWATCH, "--config", scratch, "--db", location, "crawl")
    require("entries", _entries(server, location), entries)
    show(f"PostgreSQL: crawl of {entries:,} entries", f"{usage}  {entries / usage.seconds:,.0f} entries/s")
    show("distinct paths", f"{int(server.sql('SELECT count(*) FROM label', location)):,}")
    asyncio.run(queries(location, server.sql("SELECT encode(sha256, 'hex') FROM version LIMIT 1 OFFSET 99", location)))
    show("copy to SQLite", measure(LISTWATCH, "--db", location, "copy", scratch / "copy.db"))
    show("copy to PostgreSQL", measure(LISTWATCH, "--db", scratch / "copy.db", "copy", server.empty_database()))


async def queries(location: str, digest: str) -> None:
    """The first page of each, in a process that is already running, as the web server is."""
    async with open_database(location) as database:
        show("size", f"{(await database.sizes())[0] / 1e6:,.0f} MB")
        everything = parse_query("", changes=True)
        cases = {f"search {it[:44]}": lambda it=it: search(database, parse_query(it)) for it in (digest, *_QUERIES)}
        cases["search, largest first"] = lambda: search(database, parse_query(""), sort="-size")
        cases["count by extension"] = lambda: count_by(database, parse_query(""), "extension")
        cases["the newest changes"] = lambda: read_changes(database, everything, newest=True)
        for name, case in cases.items():
            times = []
            for _ in range(5):
                began = time.perf_counter()
                await case()
                times.append(time.perf_counter() - began)
            show(name, f"{1000 * statistics.median(times):7.1f} ms")


def nodes(server: Postgres, scratch: Path) -> Iterator[Figure]:
    tree = {f"d{page}": {f"f{page}-{row}": row for row in range(_ROWS)} for page in range(_PAGES - 1)}

    def slowly(request):
        time.sleep(_LATENCY)
        return autoindex(tree)(request)

    config, rates = scratch / "nodes", {}
    with ExitStack() as stack:
        sites = [stack.enter_context(Server(slowly, f"127.0.0.{number + 2}")) for number in range(_SOURCES)]
        for number, site in enumerate(sites):
            keys = f'type = "directory"\nurl = "{site.url}/"\nconcurrency = 1\nrate = 10\nevery = "1d"\n'
            workload.write_source(config, f"s{number}", keys)
        (config / "listwatch.toml").write_text(f"max_crawls = {_AT_ONCE}\n")
        for count in (1, 2, 4):
            location = server.new_index()
            seconds = _crawl_all(server, location, config, count, sites)
            require("entries", _entries(server, location), _SOURCES * (_PAGES - 1) * (_ROWS + 1))
            require("pages fetched", sum(len(site.targets) for site in sites), _SOURCES * _PAGES)
            rates[count] = _SOURCES * _PAGES / seconds
            show(f"PostgreSQL: nodes on slow hosts: {count}", f"{seconds:7.2f} s {rates[count]:7.1f} pages/s")
    yield Figure("PostgreSQL: throughput of 4 nodes against 1", rates[4] / rates[1], "x", 2, 3, True)


def _crawl_all(server: Postgres, location: str, config: Path, count: int, sites: list[Server]) -> float:
    """The seconds from the first request until every crawl has finished."""
    for site in sites:
        site.requests.clear()
    command = [LISTWATCH, "--config", config, "--db", location, "daemon"]
    with ExitStack() as stack:
        daemons = [stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL)) for _ in range(count)]
        for daemon in daemons:
            stack.callback(daemon.terminate)
        while int(server.sql("SELECT count(finish) FROM crawl", location)) < _SOURCES:
            require("daemons running", sum(daemon.poll() is None for daemon in daemons), count)
            time.sleep(0.25)
        return time.monotonic() - min(site.requests[0].at for site in sites)


def _entries(server: Postgres, location: str) -> int:
    return int(server.sql("SELECT count(*) FROM version WHERE until IS NULL", location))


if __name__ == "__main__":
    import sys

    for figure in main(sys.argv[1:]):
        print(figure)
