"""Whole crawls of the standard site: against the peers, again with little or nothing changed, and at ten times."""

import random
import shutil
import venv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks import workload
from benchmarks.nginx import NO_VALIDATORS, serve
from benchmarks.peers.sink import checksum
from benchmarks.processes import BUILD, LISTWATCH, Usage, measure, median, pip
from benchmarks.released import COMMIT, speed_against_release
from benchmarks.targets import Figure, show
from benchmarks.workload import require, select

PAGES = 2000
_PEERS = Path(__file__).with_name("peers")


def against_peers(scratch: Path, rounds: int) -> Iterator[Figure]:
    python, (site, expected) = _install_peers(), workload.site(PAGES)
    runs = defaultdict(list)
    with serve(site) as origin:
        for number in range(rounds):
            runs["listwatch"].append(_checked_crawl(scratch / f"own-{number}", origin, expected))
            for peer in ("Crawlee", "Scrapy"):
                database = scratch / f"{peer}-{number}.db"
                runs[peer].append(
                    measure(python, _PEERS / f"peer_{peer.lower()}.py", origin + workload.START, database)
                )
                require(f"{peer}'s rows", checksum(select(database, "SELECT path, sha256, size FROM entry")), expected)
        own, crawlee, scrapy = medians(runs)
        speed = speed_against_release(
            lambda home, program: _checked_crawl(home, origin, expected, program), scratch, rounds
        )
    yield Figure(f"first crawl: speed against {COMMIT}", speed, "x", 1, 1, True)
    yield Figure("first crawl: speed against Crawlee", crawlee.seconds / own.seconds, "x", None, 2, True)
    yield Figure("first crawl: speed against Scrapy", scrapy.seconds / own.seconds, "x", None, 2, True)
    yield Figure("first crawl: peak memory", own.megabytes, "MB", 200, 130)


def again(scratch: Path, rounds: int) -> list[Figure]:
    site, expected = workload.site(PAGES)
    for name, directives in (("with ETags", ""), ("without validators", NO_VALIDATORS)):
        runs = defaultdict(list)
        with serve(site, directives) as origin:
            for number in range(rounds):
                home = scratch / f"{name}-{number}"
                runs[f"first crawl, {name}"].append(_checked_crawl(home, origin, expected))
                runs[f"nothing changed, {name}"].append(_checked_crawl(home, origin, expected))
                require("changes found", last_changes(home), (0, 0, 0))
        medians(runs)
    firsts, seconds = zip(*(_with_changes(scratch / f"changed-{number}") for number in range(rounds)), strict=True)
    medians({"first crawl": list(firsts), "1% of rows changed": list(seconds)})
    return []


def ten_times(scratch: Path, rounds: int) -> Iterator[Figure]:
    runs = defaultdict(list)
    # The long crawl runs once, with the short ones on both sides of it.
    for number, pages in enumerate([*[PAGES] * (rounds // 2), 10 * PAGES, *[PAGES] * (rounds - rounds // 2)]):
        site, expected = workload.site(pages)
        with serve(site) as origin:
            runs[pages].append(_checked_crawl(scratch / str(number), origin, expected))
    usual, large = medians({f"{pages:,} pages": runs[pages] for pages in sorted(runs)})
    yield Figure("ten times the pages: time per row", large.seconds / usual.seconds / 10, "x", 1.7, 1.3)
    yield Figure("ten times the pages: peak memory", large.megabytes / usual.megabytes, "x", 1.5, 1.1)


def crawl(home: Path, *sources: str, program: Path = LISTWATCH) -> Usage:
    """`home` holds the configuration and the index."""
    return measure(program, "--config", home, "--db", home / "index.db", "crawl", *sources)


def last_changes(home: Path) -> tuple[int, int, int]:
    [counts] = select(home / "index.db", "SELECT added, changed, removed FROM crawl ORDER BY id DESC LIMIT 1")
    return counts


def _checked_crawl(home: Path, origin: str, expected: list[int], program: Path = LISTWATCH) -> Usage:
    workload.add_source(home, origin)
    usage = crawl(home, program=program)
    require("listwatch's rows", checksum(workload.indexed_rows(home / "index.db")), expected)
    return usage


def _with_changes(home: Path) -> tuple[Usage, Usage]:
    """A first crawl, and one after a change. The changed rows are spread at random, so most pages have one."""
    original, expected = workload.site(PAGES)
    site = shutil.copytree(original, home / "site")
    rng, pages, width = random.Random(2), list(workload.listings(PAGES)), workload.ROWS_A_PAGE
    changed = [divmod(it, width) for it in rng.sample(range(PAGES * width), PAGES * width // 100)]
    with serve(site) as origin:
        first = _checked_crawl(home, origin, expected)
        for page, row in changed:
            path, _, size = pages[page][row]
            pages[page][row] = (path, rng.randbytes(32), size + 1)
            workload.write_listing(site / "l" / f"{page}.html", pages[page])
        usage = _checked_crawl(home, origin, checksum(row for rows in pages for row in rows))
    require("changes found", last_changes(home), (0, len(changed), 0))
    return first, usage


def medians(runs: dict[str, list[Usage]]) -> list[Usage]:
    for name, usages in runs.items():
        show(name, f"{median(usages)}  ({', '.join(f'{it.seconds:.2f}' for it in usages)})")
    return [median(usages) for usages in runs.values()]


def _install_peers() -> Path:
    python = BUILD / "peers" / "bin" / "python"
    if not python.exists():
        venv.create(BUILD / "peers", with_pip=True, symlinks=True)
    pip(python, "install", "--requirement", _PEERS / "requirements.txt")
    return python
