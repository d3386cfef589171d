"""Whole crawls of the same files in several layouts of index page, each against nginx's own."""

import shutil
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks import tree
from benchmarks.crawl import crawl, medians
from benchmarks.nginx import serve
from benchmarks.peers.sink import checksum
from benchmarks.processes import Usage
from benchmarks.targets import Figure
from benchmarks.workload import require, select, write_source
from tests.support.index_layouts import LAYOUTS

FILES = 50_000
_STOCK, _OTHERS = "nginx", ("banner", "table", "list", "table with queries", "described table")

#: As in `tests.support.autoindex`: a file is its size and its time, and a directory is a dict.
Directory = dict[str, Any]


def against_stock(scratch: Path, rounds: int) -> Iterator[Figure]:
    files = dict(islice(tree.tree()[1].items(), FILES))
    one_page = {path.replace("/", "-"): file for path, file in files.items()}
    for form, listed in (("500 directories", files), ("one page", one_page)):
        site = scratch / "site"
        for layout in (_STOCK, *_OTHERS):
            _write_pages(site / layout, f"/{layout}/", _nested(listed), layout)
        runs = defaultdict(list)
        with serve(site) as origin:
            for _ in range(rounds):
                for layout in (_STOCK, *_OTHERS):
                    runs[f"{form}, {layout}"].append(_checked_crawl(scratch / "home", f"{origin}/{layout}/", listed))
        shutil.rmtree(site)
        stock, *others = medians(runs)
        for layout, usage in zip(_OTHERS, others, strict=True):
            yield Figure(f"{form}, {layout}: time against stock pages", usage.seconds / stock.seconds, "x", 2, 1.2)
        if listed is one_page:
            yield Figure("one page in any layout: peak memory", max(it.megabytes for it in others), "MB", 250, 150)


def _nested(files: tree.Files) -> Directory:
    top: Directory = {}
    for path, (size, time) in files.items():
        *parents, name = path.split("/")
        directory = top
        for parent in parents:
            directory = directory.setdefault(parent, {})
        directory[name] = (size, datetime.fromtimestamp(time, UTC))
    return top


def _write_pages(folder: Path, path: str, directory: Directory, layout: str) -> None:
    folder.mkdir(parents=True)
    (folder / "index.html").write_text(LAYOUTS[layout](path, directory), "utf-8")
    for name, item in directory.items():
        if isinstance(item, dict):
            _write_pages(folder / name, f"{path}{name}/", item, layout)


def _checked_crawl(home: Path, url: str, files: tree.Files) -> Usage:
    """Sizes are not compared, since the table rounds them."""
    home.mkdir()
    write_source(home, "site", f'type = "directory"\nurl = "{url}"\nrate = 0\nconcurrency = 32\n')
    usage = crawl(home)
    stored = select(
        home / "index.db",
        "SELECT key, size IS NOT NULL, modified / 60000 FROM version JOIN label ON label.id = label "
        "WHERE kind = 'file'",
    )
    require("rows", checksum(stored), checksum((path, 1, time // 60) for path, (_, time) in files.items()))
    shutil.rmtree(home)
    return usage
