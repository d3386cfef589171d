"""Whole crawls of one large listing, at a usual size and at ten times that. Time and memory must grow linearly."""

import os
from collections.abc import Callable, Iterator
from datetime import timedelta
from itertools import cycle, islice
from pathlib import Path

from benchmarks import workload
from benchmarks.crawl import crawl, last_changes
from benchmarks.nginx import serve
from benchmarks.processes import Usage
from benchmarks.targets import Figure, show
from benchmarks.workload import require, write_source
from tests.support import autoindex, wheelodex

#: Writes a site and its source, and measures the crawls that it names.
Case = Callable[[Path, str, int], Iterator[tuple[str, Usage]]]


def large_listings(scratch: Path, rounds: int) -> Iterator[Figure]:
    cases: list[tuple[str, Case, int]] = [
        ("files in one directory", _directory, 20_000),
        ("rows on a Wheelodex page", _wheel_page, 12_248),
        ("pages of one list", _paged_list, 200),
    ]
    for name, case, size in cases:
        usual, large = (_run(scratch / f"{case.__name__}-{count}", name, case, count) for count in (size, 10 * size))
        for step in usual:
            # As for the standard site: deeper indexes may cost each row up to 1.7 times as much.
            growth = large[step].seconds / usual[step].seconds
            yield Figure(f"ten times the {name}, {step}: time", growth, "x", 17, 13)
            growth = large[step].megabytes / usual[step].megabytes
            yield Figure(f"ten times the {name}, {step}: memory", growth, "x", 10, 10)


def _run(home: Path, name: str, case: Case, count: int) -> dict[str, Usage]:
    (home / "site").mkdir(parents=True)
    with serve(home / "site") as origin:
        usages = dict(case(home, origin, count))
    for step, usage in usages.items():
        show(f"{count:,} {name}, {step}", usage)
    return usages


def _directory(home: Path, origin: str, count: int) -> Iterator[tuple[str, Usage]]:
    write_source(home, "site", f'type = "directory"\nurl = "{origin}/"\n')
    names = [f"package-{number}.tar.gz" for number in range(count)]
    files = {name: (1000 + n, autoindex.MODIFIED + timedelta(minutes=7 * n)) for n, name in enumerate(names)}
    (home / "site" / "index.html").write_text(autoindex.render("/", files))
    yield "first", _checked(home, (count, 0, 0))
    for changed, removed in zip(names[::100], names[1::100], strict=True):
        files[changed] = (1, autoindex.MODIFIED)
        del files[removed]
    (home / "site" / "index.html").write_text(autoindex.render("/", files))
    yield "again", _checked(home, (0, count // 100, count // 100))


def _wheel_page(home: Path, origin: str, count: int) -> Iterator[tuple[str, Usage]]:
    wheel = "demo-1.0-py3-none-any.whl"
    folder = home / "site" / "projects" / "demo" / "wheels" / wheel
    folder.mkdir(parents=True)
    paths = islice(cycle(workload.real_paths()), count)
    files = {f"demo{number // 10_000}/{path}": b"%d" % number for number, (path, _) in enumerate(paths)}
    (folder / "index.html").write_text(wheelodex.wheel_page("demo", [wheel], files), "utf-8")
    write_source(home, "site", f'type = "wheelodex"\nurl = "{origin}/projects/demo/wheels/{wheel}/"\n')
    yield "first", _checked(home, (count + 1, 0, 0))


def _paged_list(home: Path, origin: str, count: int) -> Iterator[tuple[str, Usage]]:
    """The first row goes, so every other row slides, and the list is read twice."""
    workload.add_source(home, origin)
    pages = enumerate(workload.listings(count))
    rows = [(f"{number}/{path}", digest, size) for number, page in pages for path, digest, size in page]
    for step, listed, changes in (("first", rows, (len(rows), 0, 0)), ("again", rows[1:], (0, 0, 1))):
        for number in range(count):
            file, start = home / "site" / f"index-{number}.html", number * workload.ROWS_A_PAGE
            onward = workload.next_link(number) if number + 1 < count else ""
            workload.write_listing(file, listed[start : start + workload.ROWS_A_PAGE], onward)
            # nginx makes an ETag of the size and the second.
            os.utime(file, (len(listed), len(listed)))
        yield step, _checked(home, changes)


def _checked(home: Path, changes: tuple[int, int, int]) -> Usage:
    usage = crawl(home)
    require("added, changed and removed", last_changes(home), changes)
    return usage
