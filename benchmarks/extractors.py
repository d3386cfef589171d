"""Each built-in extractor's rows a second, without fetching or storing."""

import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks import identify, workload
from benchmarks.targets import Figure, show
from listwatch import Extraction, Extractor, Link, Page
from listwatch.extract.documents.saved import load_saved
from listwatch.extract.registry import extractor_class
from listwatch.model.page import PartNeeded
from tests.support.captured import SITES

_ORIGIN = "https://site.example.org"
_SECONDS = 0.5

Reading = Callable[[], Extraction]


def rows_a_second(scratch: Path, rounds: int) -> list[Figure]:
    cases = dict(_generated(scratch))
    if SITES.is_dir():
        cases |= _captured()
    else:
        show("captured pages", f"skipped: there are none at {SITES} (set LISTWATCH_TEST_SITES)")
    for name, readings in cases.items():
        rows = sum(len(read().entries) for read in readings)
        workload.require(f"whether {name} lists anything", rows > 0, True)
        seconds = sorted(_seconds(readings) for _ in range(rounds))[rounds // 2]
        show(name, f"{rows / seconds:9,.0f} rows/s  ({rows:,} rows on {len(readings)} pages)")
    return []


def _seconds(readings: list[Reading]) -> float:
    began, passes = time.process_time(), 0
    while time.process_time() - began < _SECONDS:
        for read in readings:
            read()
        passes += 1
    return (time.process_time() - began) / passes


def _generated(scratch: Path) -> Iterator[tuple[str, list[Reading]]]:
    workload.write_site(scratch / "custom", workload.listings(100))
    selectors = _extractor("custom", url=_ORIGIN + workload.START, **workload.SELECTORS)
    yield "custom: the standard site", _walk(selectors, _files(scratch / "custom"))
    wheels = _extractor("pypi", url=f"{_ORIGIN}/simple/", projects=identify.projects())
    yield "pypi: real wheels", _walk(wheels, _files(identify.write_simple_index(scratch / "pypi")))


def _captured() -> Iterator[tuple[str, list[Reading]]]:
    for style in ("nginx-exact", "nginx-json", "apache-table", "caddy"):
        directory = _extractor("directory", url=f"{_ORIGIN}/pub/")
        yield f"directory: {style}", _walk(directory, _replayed(SITES / "autoindex" / style))
    yield "doxygen", _walk(_extractor("doxygen", url=f"{_ORIGIN}/index.html"), _files(SITES / "doxygen/1.18.0/v1"))
    yield "filesearch: copied text", _saved("filesearch", "leakix/results-*.txt")
    yield "jsdelivr: directory pages", _saved("jsdelivr", "jsdelivr/captured/*.html")
    yield "wheelodex", _walk(_extractor("wheelodex", url=f"{_ORIGIN}/"), _replayed(SITES / "wheelodex" / "before"))


def _extractor(kind: str, /, **options: object) -> Extractor:
    return extractor_class(kind)(extractor_class(kind).Options(**options))


def _saved(kind: str, pattern: str) -> list[Reading]:
    return [partial(extractor_class(kind).read_saved, load_saved(file)) for file in sorted(SITES.glob(pattern))]


def _files(folder: Path) -> Callable[[str], Path | None]:
    def find(url: str) -> Path | None:
        file = folder / urlsplit(url).path[1:]
        return file / "index.html" if file.is_dir() else file if file.exists() else None

    return find


def _replayed(folder: Path) -> Callable[[str], Path | None]:
    replies = json.loads((folder / "index.json").read_text())
    return {_ORIGIN + target: folder / it["file"] for target, it in replies.items() if it["status"] == 200}.get


def _walk(extractor: Extractor, find: Callable[[str], Path | None]) -> list[Reading]:
    """A reading of each page that a crawl would reach."""

    def fetch(link: Link) -> Page:
        body = find(link.url).read_bytes()
        return Page(link, link.url, body, total_size=len(body))

    readings, links = {}, extractor.start().links
    for link in links:
        if link.url not in readings and find(link.url):
            page = fetch(link)
            while link.url not in readings:
                try:
                    links += extractor.extract(page).links
                    readings[link.url] = partial(extractor.extract, page)
                except PartNeeded as needed:
                    page.parts.append(fetch(needed.link))
    return list(readings.values())
