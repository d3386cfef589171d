"""A seeded static site: paged index pages that link to listing pages like a wheel's RECORD.

Paths and sizes are runs of consecutive rows from the RECORD files of real wheels. Digests are random.
"""

import base64
import csv
import html
import io
import json
import random
import sqlite3
import sys
import tomllib
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cache
from pathlib import Path

from benchmarks.peers.sink import checksum
from benchmarks.processes import BUILD, pip

WHEELS = (
    *("ansible==10.3.0", "babel==2.16.0", "botocore==1.35.20", "django==5.1.1", "pandas==2.2.2", "plotly==5.24.1"),
    *("scipy==1.14.1", "sympy==1.13.2", "transformers==4.44.2", "twisted==24.7.0"),
)
ROWS_A_PAGE = 100
START = "/index-0.html"

#: Path, SHA-256 and size.
Row = tuple[str, bytes, int]

_LINKS_A_PAGE = 100
_PAGE = (
    '<!doctype html>\n<html><head><meta charset="utf-8"><title>{0}</title></head>\n'
    "<body><h1>{0}</h1>\n{1}\n</body></html>\n"
)
_SELECTORS = """\
follow = "a.listing"
next = "a.next"
rows = "#record tbody tr"
kind = "file"

[fields]
path = "td:nth-child(1)"
sha256 = "td:nth-child(2)"
size = "td:nth-child(3)"
"""
SELECTORS = tomllib.loads(_SELECTORS)


def wheels() -> list[Path]:
    folder = BUILD / "wheels"
    if len(list(folder.glob("*.whl"))) != len(WHEELS):
        platform = ("--platform", "manylinux2014_x86_64", "--python-version", "3.11", "--only-binary", ":all:")
        pip(sys.executable, "download", "--no-deps", *platform, "--dest", folder, *WHEELS)
    return sorted(folder.glob("*.whl"))


@cache
def real_paths() -> list[tuple[str, int]]:
    """Each distinct path in the wheels, with its size."""
    sizes = {}
    for wheel in wheels():
        with zipfile.ZipFile(wheel) as archive:
            name = next(it for it in archive.namelist() if it.endswith(".dist-info/RECORD") and it.count("/") == 1)
            rows = csv.reader(io.StringIO(archive.read(name).decode()))
            sizes |= {row[0]: int(row[2]) for row in rows if len(row) == 3 and row[2]}
    return list(sizes.items())


def listings(pages: int, *, seed: int = 1, copies: int = 1) -> Iterator[list[Row]]:
    """The rows of each page. With `copies`, each real path occurs under that many top-level names."""
    rng, pool = random.Random(seed), real_paths()
    for _ in range(pages):
        start = rng.randrange(len(pool) - ROWS_A_PAGE + 1)
        prefix = f"v{rng.randrange(copies)}_" if copies > 1 else ""
        yield [(prefix + path, rng.randbytes(32), size) for path, size in pool[start : start + ROWS_A_PAGE]]


def site(pages: int) -> tuple[Path, list[int]]:
    """The folder of the standard site with this many listings, and the checksum of its rows."""
    folder = BUILD / f"site-{pages}"
    expected = folder / "expected.json"
    if not expected.exists():
        write_site(folder, listings(pages))
        expected.write_text(json.dumps(checksum(row for rows in listings(pages) for row in rows)))
    return folder, json.loads(expected.read_text())


def write_site(folder: Path, pages: Iterable[list[Row]]) -> None:
    (folder / "l").mkdir(parents=True, exist_ok=True)
    links = []
    for number, rows in enumerate(pages):
        write_listing(folder / "l" / f"{number}.html", rows)
        links.append(f'<li><a class="listing" href="/l/{number}.html">Listing {number}</a></li>\n')
    for number, first in enumerate(range(0, len(links), _LINKS_A_PAGE)):
        body = f"<ul>\n{''.join(links[first : first + _LINKS_A_PAGE])}</ul>"
        onward = next_link(number) if first + _LINKS_A_PAGE < len(links) else ""
        (folder / f"index-{number}.html").write_text(_PAGE.format(f"Index {number}", body + onward), "utf-8")


def write_listing(file: Path, rows: list[Row], foot: str = "") -> None:
    lines = [
        f"<tr>\n <td>{html.escape(path)}</td>\n <td>sha256={base64.urlsafe_b64encode(digest).decode()[:-1]}</td>\n"
        f" <td>{size}</td>\n</tr>\n"
        for path, digest, size in rows
    ]
    head = "<thead><tr><th>Path</th><th>Digest</th><th>Size</th></tr></thead>"
    table = f'<table id="record">{head}<tbody>\n{"".join(lines)}</tbody></table>'
    file.write_text(_PAGE.format(f"Listing {file.stem}", table + foot), "utf-8")


def next_link(number: int) -> str:
    return f'<a class="next" href="/index-{number + 1}.html">Next</a>'


def add_source(config: Path, origin: str, name: str = "site") -> None:
    write_source(config, name, f'type = "custom"\nurl = "{origin}{START}"\nrate = 0\nconcurrency = 32\n{_SELECTORS}')


def write_source(config: Path, name: str, text: str) -> None:
    (config / "sources").mkdir(parents=True, exist_ok=True)
    (config / "sources" / f"{name}.toml").write_text(text)


def select(database: Path, sql: str) -> Iterator[tuple]:
    with closing(sqlite3.connect(database)) as connection:
        yield from connection.execute(sql)


def indexed_rows(database: Path) -> Iterator[tuple]:
    return select(database, "SELECT key, sha256, size FROM version JOIN label ON label.id = label WHERE until IS NULL")


def require(what: str, found: object, expected: object) -> None:
    """A wrong result has no speed."""
    if found != expected:
        raise SystemExit(f"{what}: expected {expected}, found {found}")
