"""The longest that `/healthz` waits while the daemon crawls one very large page, or answers six large requests."""

import hashlib
import json
import time
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import timedelta
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

from benchmarks import identify, limits, workload
from benchmarks.crawl import crawl, last_changes
from benchmarks.daemon import probing, running, wait_for
from benchmarks.nginx import serve
from benchmarks.targets import Figure, show
from benchmarks.workload import require, write_source
from listwatch.service.comparing import MOST_COMPARED, MOST_IDENTIFIED
from tests.support import autoindex

_AT_ONCE = 6
_PAUSE = 0.005
_SIDE = MOST_COMPARED // 2
LARGE_PAGES = (
    ("files in one directory", limits.real_directory, limits.FILES),
    ("files in nginx's JSON", limits.json_directory, limits.FILES),
    ("rows on a custom page", limits.custom_page, limits.FILES),
    ("rows on a Wheelodex page", limits.wheel_page, 122_480),
)


def longest_stalls(scratch: Path, rounds: int) -> Iterator[Figure]:
    yield from large_requests(scratch / "requests")
    for name, case, count in LARGE_PAGES:
        yield from large_page(scratch / case.__name__, f"{count:,} {name}", case, count)


def large_page(home: Path, name: str, case: limits.Case, count: int) -> Iterator[Figure]:
    (home / "site").mkdir(parents=True)
    with ExitStack() as stack:
        origin = None
        for number, (step, changes) in enumerate(case(home, count), 1):
            origin = origin or stack.enter_context(running(home))
            with probing(origin, "/healthz", _PAUSE) as times:
                if number > 1:
                    _answer(origin, "/sources/crawl", b"name=site")
                wait_for(home, f"SELECT 1 FROM crawl WHERE finish = {number}")
                # What the crawl leaves is freed after its last commit.
                time.sleep(2)
            require("added, changed and removed", last_changes(home), changes)
            yield _stall(f"{name}, {step}", times)


def large_requests(home: Path) -> Iterator[Figure]:
    """Each request is as large as the server takes, or of the two largest wheels."""
    prepare_requests(home)
    with running(home) as origin:
        for name, route, body, is_right in requests():
            with probing(origin, "/healthz", _PAUSE) as times, ThreadPoolExecutor(_AT_ONCE) as threads:
                answers = list(threads.map(partial(_answer, origin, route), [body] * _AT_ONCE))
            require(f"{name}: right answers", sum(map(is_right, answers)), _AT_ONCE)
            yield _stall(f"six {name}", times)


def prepare_requests(home: Path) -> None:
    """Index the wheels, and two directories which share half their names, with other sizes."""
    site = identify.write_simple_index(home / "site")
    with serve(site) as origin:
        projects = json.dumps(identify.projects())
        write_source(home, "wheels", f'type = "pypi"\nurl = "{origin}/simple/"\nprojects = {projects}\n')
        for name, first in (("a", 0), ("b", _SIDE // 2)):
            files = {
                f"package-{n}.tar.gz": (n + first, autoindex.MODIFIED + timedelta(minutes=n))
                for n in range(first, first + _SIDE)
            }
            (site / name).mkdir()
            (site / name / "index.html").write_text(autoindex.render(f"/{name}/", files))
            write_source(home, name, f'type = "directory"\nurl = "{origin}/{name}/"\n')
        crawl(home)


def requests() -> list[tuple[str, str, bytes | None, Callable[[bytes], bool]]]:
    """The name, route and body of each, and a check of its answer."""
    sums, rows = _checksums(), _SIDE * 3 // 2
    releases = urlencode({"a": "pkg:pypi/ansible@10.3.0", "b": "pkg:pypi/plotly@5.24.1"})

    def all_match(answer: bytes) -> bool:
        verdicts = Counter(item["verdict"] for item in json.loads(answer)["items"])
        return verdicts["match"] + verdicts["empty"] == MOST_IDENTIFIED

    return [
        ("diffs of sources", f"/api/v1/diff?a=a&b=b&cursor={rows - 1}", None, lambda it: it.count(b'"fields"') == 1),
        ("diff pages of sources", "/diff?a=a&b=b", None, lambda it: f"{rows:,}".encode() in it),
        ("diffs of releases", f"/api/v1/diff?{releases}", None, lambda it: json.loads(it)["next"] == 1000),
        ("identifies", "/api/v1/identify", sums.encode(), all_match),
        ("identify pages", "/identify", urlencode({"digests": sums}).encode(), lambda it: b"ansible@10.3.0" in it),
    ]


def _checksums() -> str:
    lines = []
    for wheel in workload.wheels():
        with zipfile.ZipFile(wheel) as archive:
            names = [name for name in archive.namelist() if not name.endswith(("/", "/RECORD"))]
            for name in names[: MOST_IDENTIFIED - len(lines)]:
                lines.append(f"{hashlib.sha256(archive.read(name)).hexdigest()}  {name}\n")
    return "".join(lines)


def _answer(origin: str, route: str, body: bytes | None) -> bytes:
    with closing(HTTPConnection(origin.removeprefix("http://"))) as connection:
        connection.request("POST" if body else "GET", route, body)
        response = connection.getresponse()
        require(f"{route} was refused with {response.status}", response.status >= 400, False)
        return response.read()


def _stall(name: str, times: list[float]) -> Figure:
    show(name, f"{len(times)} probes, the slowest {', '.join(f'{it:.0f}' for it in sorted(times)[:-4:-1])} ms")
    return Figure(f"longest stall: {name}", max(times), "ms", 1000, 1000)
