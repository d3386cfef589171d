"""How long the front page takes at five million entries, and whether their number matters."""

import asyncio
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing
from datetime import timedelta
from http.client import HTTPConnection
from pathlib import Path

from benchmarks import workload
from benchmarks.crawl import crawl
from benchmarks.nginx import free_port, listening, serve
from benchmarks.processes import LISTWATCH
from benchmarks.search import ENTRIES, large_index
from benchmarks.targets import Figure, percentile, show
from benchmarks.workload import require
from listwatch.model.alert import Alert, Reason, Verdict
from listwatch.store import open_database
from listwatch.store.alerts.records import save_verdict
from listwatch.store.targets import register_targets
from listwatch.store.write.ids import Counters
from listwatch.text.times import now, to_millis

#: What the page does read: sources, their hourly crawls, and alerts. Every tenth source fails, and alert is open.
_SOURCES, _HOURS, _ALERTS = 100, 30 * 24, 2000
_SMALL = 1000
_REQUESTS = 40


def front_page(scratch: Path, rounds: int) -> Iterator[Figure]:
    small, large = scratch / "small", scratch / "large"
    workload.write_site(small / "site", workload.listings(_SMALL // workload.ROWS_A_PAGE))
    with serve(small / "site") as origin:
        workload.add_source(small, origin)
        crawl(small)
    shutil.rmtree(small / "sources")
    large.mkdir()
    shutil.copyfile(large_index(), large / "index.db")
    times = defaultdict(list)
    with ExitStack() as stack:
        connections = {}
        for entries, home in ((_SMALL, small), (ENTRIES, large)):
            asyncio.run(_add_a_busy_month(home))
            port = free_port()
            command = [LISTWATCH, "--config", home, "--db", home / "index.db", "serve", "--listen", port]
            stack.enter_context(listening(command, port))
            connections[entries] = stack.enter_context(closing(HTTPConnection("127.0.0.1", port, timeout=60)))
        for _ in range(1 + _REQUESTS * rounds):
            for entries, connection in connections.items():
                times[entries].append(_time_page(connection, entries))
    for entries, (first, *later) in times.items():
        spread = f"median {percentile(later, 0.5):.1f} ms, slowest {max(later):.1f} ms"
        show(f"{entries:,} entries", f"{spread}; the first, which compiles the templates, {first:.0f} ms")
    yield Figure("5M entries, p95: the front page", percentile(times[ENTRIES][1:], 0.95), "ms", 100, 50)
    growth = percentile(times[ENTRIES], 0.5) / percentile(times[_SMALL], 0.5)
    yield Figure(f"the front page, 5M entries against {_SMALL:,}: time", growth, "x", 1.5, 1.2)


def _time_page(connection: HTTPConnection, entries: int) -> float:
    began = time.perf_counter()
    connection.request("GET", "/")
    page = connection.getresponse().read().decode()
    milliseconds = 1000 * (time.perf_counter() - began)
    for text in (f"{entries:,} entries", f"{_ALERTS // 10} open alerts", f"{_SOURCES // 10} sources need", "team-chat"):
        require(f"whether the page says {text!r}", text in page, True)
    return milliseconds


async def _add_a_busy_month(home: Path) -> None:
    """The records of crawls and alerts, without entries, and a target that has heard of none of them."""
    (home / "listwatch.toml").write_text('[[notify]]\nname = "team-chat"\nurl = "http://127.0.0.1:9/"\n')
    columns = ("id", "source", "fingerprint", "started", "finished", "finish", "failed", "added", "changed", "removed")
    async with open_database(home / "index.db") as database:
        await register_targets(database, ["team-chat"])
        async with database.write() as transaction:
            counters = Counters(transaction)
            sources = await counters.take("source", _SOURCES)
            transaction.insert("source", ("id", "name", "type"), [(it, f"busy-{it}", "custom") for it in sources])
            for hour in reversed(range(_HOURS)):
                at = to_millis(now() - timedelta(hours=hour))
                ids, finishes = await counters.take("crawl", _SOURCES), await counters.take("finish", _SOURCES)
                crawls = zip(ids, sources, finishes, strict=True)
                rows = [(it, of, "", at, at, finish, int(of % 10 == 0), 30, 2, 1) for it, of, finish in crawls]
                transaction.insert("crawl", columns, rows)
            for number in range(_ALERTS):
                reason = Reason("hook-added", "high", "it gained the install script postinstall: `node setup.js`")
                alert = Alert(f"busy-{sources[number % _SOURCES]}", f"pkg:npm/package-{number}@1.0.1", [reason])
                alert.acknowledged_at = now() if number % 10 else None
                await save_verdict(transaction, Verdict(alert, "release", ids[0]))
