"""An index of five million files: its size, and the time that searches take."""

import asyncio
import hashlib
import random
import re
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks import workload
from benchmarks.crawl import crawl
from benchmarks.nginx import serve
from benchmarks.processes import BUILD, LISTWATCH, ROOT, measure, median
from benchmarks.targets import Figure, percentile, show
from benchmarks.workload import require, select
from listwatch.query import parse_query, quote_term
from listwatch.store import open_database
from listwatch.store.search.entries import search

ENTRIES = 5_000_000
_SOURCES = 5
#: So many copies of the real paths make a fifth of the entries' paths distinct.
_COPIES = 21
_QUERIES = 100
_EXACT, _TEXT, _NARROWED = (5, 2), (30, 15), (73, 30)
_TARGETS = {"digest": _EXACT, "exact name": _EXACT, "word": _TEXT, "substring": _TEXT}


def five_million(scratch: Path, rounds: int) -> Iterator[Figure]:
    database = large_index()
    [(entries, paths)] = select(database, "SELECT (SELECT count(*) FROM version), (SELECT count(*) FROM label)")
    require("entries", entries, ENTRIES)
    show("index", f"{entries:,} entries, {paths:,} distinct paths, {database.stat().st_size / 1e6:,.0f} MB")
    yield Figure("5M entries: size", database.stat().st_size / entries, "B", 186, 160)
    for kind, times in asyncio.run(_time_queries(database, _queries(database))).items():
        slowest = max(times, key=lambda it: it[0])
        milliseconds = [it[0] for it in times]
        show(kind, f"median {percentile(milliseconds, 0.5):6.1f} ms, slowest {slowest[0]:6.1f} ms: {slowest[1]}")
        yield Figure(f"5M entries, p95: {kind}", percentile(milliseconds, 0.95), "ms", *_TARGETS.get(kind, _NARROWED))
    commands = ((LISTWATCH, "--db", database, "search", "migrations"), (sys.executable, "-c", "import aiohttp"))
    own, baseline = map(median, zip(*([measure(*it) for it in commands] for _ in range(5 * rounds)), strict=True))
    show("listwatch search migrations", own)
    show("python -c 'import aiohttp'", baseline)
    yield Figure("`listwatch search`: time against importing aiohttp", own.seconds / baseline.seconds, "x", 1, 0.5)


def large_index() -> Path:
    """Made by real crawls, which takes minutes, and kept until the schema changes."""
    schema = b"".join(map(Path.read_bytes, sorted(ROOT.glob("src/listwatch/store/sqlite/migrations/*.sql"))))
    statements = b"".join(re.sub(rb"--.*", b"", schema).split())
    kept = BUILD / f"large-{hashlib.sha256(statements).hexdigest()[:8]}.db"
    if not kept.exists():
        with tempfile.TemporaryDirectory(dir=BUILD) as folder:
            home, pages = Path(folder), ENTRIES // _SOURCES // workload.ROWS_A_PAGE
            for number in range(_SOURCES):
                workload.write_site(home / "site", workload.listings(pages, seed=number, copies=_COPIES))
                with serve(home / "site") as origin:
                    workload.add_source(home, origin, f"site-{number}")
                    show(f"crawling million {number + 1}", crawl(home, f"site-{number}"))
            shutil.move(home / "index.db", kept)
    return kept


def _queries(database: Path) -> Iterator[tuple[str, str]]:
    """Words come from random entries, so most are common. What narrows one comes from another entry."""
    rng = random.Random(1)
    ids = ",".join(str(rng.randrange(ENTRIES) + 1) for _ in range(_QUERIES))
    columns = "key, name, extension, size, sha256"
    rows = list(select(database, f"SELECT {columns} FROM version v JOIN label l ON l.id = label WHERE v.id IN ({ids})"))
    for (path, name, _, _, digest), (_, _, extension, size, _) in zip(rows, reversed(rows), strict=True):
        word, start = rng.choice(re.findall("[a-z]{3,}", path.lower())), rng.randrange(len(path) - 6)
        yield "digest", digest.hex()
        yield "exact name", quote_term("name", name)
        yield "word", word
        yield "substring", f'"{path[start : start + 6]}"'
        yield "word and kind", f"{word} kind:{rng.choice(('file', 'dir'))}"
        yield "word and extension", f"{word} extension:{extension or 'py'}"
        yield "word and source", f"{word} source:site-{rng.randrange(_SOURCES)}"
        yield "word and size", f"{word} size:>{size}" + rng.choice(("", f" size:<{2 * size + 2}"))


async def _time_queries(file: Path, queries: Iterator[tuple[str, str]]) -> dict[str, list[tuple[float, str]]]:
    with file.open("rb") as warming:
        while warming.read(2**24):
            pass
    times = defaultdict(list)
    async with open_database(file, create=False) as database:
        for kind, text in queries:
            began = time.perf_counter()
            found = await search(database, parse_query(text), limit=50)
            times[kind].append((1000 * (time.perf_counter() - began), text))
            if kind in _TARGETS:
                require(f"whether {text} finds the entry that it came from", bool(found.items), True)
    return times
