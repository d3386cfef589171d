"""Whole crawls of one large listing. Time and memory must grow linearly, and a row cost what it does on small pages."""

import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import timedelta
from itertools import cycle, islice
from pathlib import Path

from benchmarks import tree, workload
from benchmarks.crawl import crawl, last_changes, medians
from benchmarks.nginx import serve
from benchmarks.processes import BUILD, Usage
from benchmarks.targets import Figure, show
from benchmarks.workload import require, write_source
from tests.support import autoindex, wheelodex

#: The name of a crawl, and how many entries it must find added, changed and removed.
Step = tuple[str, tuple[int, int, int]]
#: Serves a site of some size and writes the source "site" for it. It yields whenever the site is to be crawled.
Case = Callable[[Path, int], Iterator[Step]]
FILES = 200_000


def one_directory(scratch: Path, rounds: int) -> Iterator[Figure]:
    """The files of the `tree` benchmark in one directory, against that tree."""
    runs = defaultdict(list)
    for number in range(rounds):
        runs["the tree"].append(_crawls(scratch / f"tree-{number}", _tree, FILES)["first"])
        for step, usage in _crawls(scratch / f"flat-{number}", real_directory, FILES).items():
            runs[f"one directory, {step}"].append(usage)
    _, first, again = medians(runs)
    yield Figure("one directory, first: peak memory", first.megabytes, "MB", 400, 250)
    yield Figure("one directory, again: peak memory", again.megabytes, "MB", 400, 250)


def large_listings(scratch: Path, rounds: int) -> Iterator[Figure]:
    cases: list[tuple[str, Case, int]] = [
        ("files in one directory", _directory, 20_000),
        ("rows on a Wheelodex page", wheel_page, 12_248),
        ("pages of one list", _paged_list, 200),
    ]
    for name, case, size in cases:
        usual, large = (_crawls(scratch / f"{case.__name__}-{count}", case, count) for count in (size, 10 * size))
        for step in usual:
            show(f"{size:,} {name}, {step}", usual[step])
            show(f"{10 * size:,} {name}, {step}", large[step])
            # As for the standard site: deeper indexes may cost each row up to 1.7 times as much.
            growth = large[step].seconds / usual[step].seconds
            yield Figure(f"ten times the {name}, {step}: time", growth, "x", 17, 13)
            growth = large[step].megabytes / usual[step].megabytes
            yield Figure(f"ten times the {name}, {step}: memory", growth, "x", 10, 10)


def _crawls(home: Path, case: Case, count: int) -> dict[str, Usage]:
    (home / "site").mkdir(parents=True)
    usages = {}
    for step, changes in case(home, count):
        usages[step] = crawl(home)
        require("added, changed and removed", last_changes(home), changes)
    shutil.rmtree(home)
    return usages


def _tree(home: Path, count: int) -> Iterator[Step]:
    root, files = tree.tree()
    with serve(root, tree.AUTOINDEX) as origin:
        _add_directory(home, origin)
        yield "first", (count + len({path.rpartition("/")[0] for path in files}), 0, 0)


def real_directory(home: Path, count: int, form: str = "html") -> Iterator[Step]:
    """Each file is named by its path in the tree. For the second crawl 1% of them change, and 1% go."""
    files = {path.replace("/", "-"): file for path, file in islice(tree.tree()[1].items(), count)}
    root, whole = BUILD / f"directory-{count}", BUILD / f"directory-{count}.whole"
    if not whole.exists():
        root.mkdir(exist_ok=True)
        tree.write_files(root, files)
    whole.unlink(missing_ok=True)
    changed = tree.changes_to(files)
    removed = [name for name in files if name not in changed][::99]
    try:
        with serve(root, f"{tree.AUTOINDEX} autoindex_format {form};") as origin:
            _add_directory(home, origin)
            yield "first", (count, 0, 0)
            tree.write_files(root, changed)
            for name in removed:
                (root / name).unlink()
            yield "again", (0, len(changed), len(removed))
    finally:
        tree.write_files(root, {name: files[name] for name in (*changed, *removed)})
        whole.touch()


def json_directory(home: Path, count: int) -> Iterator[Step]:
    return real_directory(home, count, "json")


def _directory(home: Path, count: int) -> Iterator[Step]:
    names = [f"package-{number}.tar.gz" for number in range(count)]
    files = {name: (1000 + n, autoindex.MODIFIED + timedelta(minutes=7 * n)) for n, name in enumerate(names)}
    (home / "site" / "index.html").write_text(autoindex.render("/", files))
    with serve(home / "site") as origin:
        _add_directory(home, origin)
        yield "first", (count, 0, 0)
        for changed, removed in zip(names[::100], names[1::100], strict=True):
            files[changed] = (1, autoindex.MODIFIED)
            del files[removed]
        (home / "site" / "index.html").write_text(autoindex.render("/", files))
        yield "again", (0, count // 100, count // 100)


def _add_directory(home: Path, origin: str) -> None:
    write_source(home, "site", f'type = "directory"\nurl = "{origin}/"\nrate = 0\nconcurrency = 32\n')


def wheel_page(home: Path, count: int) -> Iterator[Step]:
    wheel = "demo-1.0-py3-none-any.whl"
    folder = home / "site" / "projects" / "demo" / "wheels" / wheel
    folder.mkdir(parents=True)
    paths = islice(cycle(workload.real_paths()), count)
    files = {f"demo{number // 10_000}/{path}": b"%d" % number for number, (path, _) in enumerate(paths)}
    (folder / "index.html").write_text(wheelodex.wheel_page("demo", [wheel], files), "utf-8")
    with serve(home / "site") as origin:
        write_source(home, "site", f'type = "wheelodex"\nurl = "{origin}/projects/demo/wheels/{wheel}/"\n')
        yield "first", (count + 1, 0, 0)


def custom_page(home: Path, count: int) -> Iterator[Step]:
    """For the second crawl, a tenth of the rows go and all the others change."""
    rows = _rows(count // workload.ROWS_A_PAGE)
    workload.write_listing(home / "site" / "index-0.html", rows)
    with serve(home / "site") as origin:
        workload.add_source(home, origin)
        yield "first", (count, 0, 0)
        kept = [(path, digest[::-1], size + 1) for path, digest, size in rows[count // 10 :]]
        workload.write_listing(home / "site" / "index-0.html", kept)
        yield "again", (0, len(kept), count // 10)


def _paged_list(home: Path, count: int) -> Iterator[Step]:
    """The first row goes, so every other row slides, and the list is read twice."""
    rows = _rows(count)
    with serve(home / "site") as origin:
        workload.add_source(home, origin)
        steps = (("first", rows, (len(rows), 0, 0)), ("again", rows[1:], (0, 0, 1)))
        for second, (step, listed, changes) in enumerate(steps, 1):
            for number in range(count):
                file, start = home / "site" / f"index-{number}.html", number * workload.ROWS_A_PAGE
                onward = workload.next_link(number) if number + 1 < count else ""
                workload.write_listing(file, listed[start : start + workload.ROWS_A_PAGE], onward)
                # nginx makes an ETag of the size and the second. An earlier one would be a stale mirror's.
                os.utime(file, (second, second))
            yield step, changes


def _rows(pages: int) -> list[workload.Row]:
    listings = enumerate(workload.listings(pages))
    return [(f"{number}/{path}", digest, size) for number, page in listings for path, digest, size in page]
