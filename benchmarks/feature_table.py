"""Every feature, how each interface asks for it, and what it must give. The rows run in order, on one index."""

import shlex
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.feature_inputs import FEW, MANY, SOME, Inputs
from listwatch import Index

_LARGE = ("pkg:npm/large@1.4.0", "pkg:npm/large@1.4.1")
#: The files that every npm release has besides those that it is given.
_USUAL_FILES = 5
#: The most items on a page of the JSON API, and in a feed.
_PAGE, _FEED = 1000, 100


class Feature(NamedTuple):
    name: str
    #: How many results there must be.
    expected: int
    #: The command's arguments. It runs in the folder of its index, which lies among the inputs.
    command: str = ""
    #: Gives the results, as a list or a stream.
    api: Callable[[Index], Any] | None = None
    route: str = ""
    #: Matches once for each result, in what the command prints and in the route's answer.
    pattern: str = r"\n"
    #: If given, this counts the results instead, in the index in `database`.
    sql: str = ""
    database: str = "index.db"
    #: The command's exit status.
    status: int = 0
    #: A file to POST.
    body: Path | None = None


def first_day(inputs: Inputs) -> Iterator[Feature]:
    few, many, some = (inputs.scale * it for it in (FEW, MANY, SOME))
    yield _crawl("directory", "mirror", few * MANY)
    yield _crawl("links", "downloads", many)
    yield _crawl("apt, with files", "apt", many * SOME)
    yield _crawl("rpm, with files", "rpm", many * SOME)
    yield _crawl("oci", "image", few, kind="tag")
    yield _crawl("a whole index", "index", some, kind="release")
    yield _crawl("npm", "watched", few + 1, kind="release")
    yield Feature("preview", many, "preview downloads --format jsonl", pattern='"sha256": ?"')
    yield Feature("check", 1, "check", pattern="7 sources")


def second_day(inputs: Inputs) -> Iterator[Feature]:
    few, many = inputs.scale * FEW, inputs.scale * MANY
    files = _count("mirror")
    yield Feature(
        "crawl --quick", few * (MANY + 1), "crawl --quick mirror", lambda it: it.crawl("mirror", quick=True), sql=files
    )
    alerts = "SELECT count(DISTINCT package) FROM alert WHERE package NOT LIKE '%/large@%'"
    yield Feature("crawl, judging new releases", few, "crawl watched", lambda it: it.crawl("watched"), sql=alerts)
    yield Feature("crawl of all, unchanged", few * (MANY + 1), "crawl", lambda it: it.crawl(), sql=files)
    yield from _searches(inputs)
    yield from _comparisons(inputs)
    yield Feature("alerts", few, "alerts --format jsonl", Index.alerts, f"/api/v1/alerts?limit={_PAGE}", '"reasons"')
    yield Feature("status", 7, "status --format jsonl", Index.status, "/api/v1/sources", '"last_crawl"')
    yield Feature("the alerts' feed", min(few, _FEED), route="/alerts.atom", pattern="<entry>")
    yield Feature("the changes' feed", min(few, _FEED), route="/feed.atom?q=name:news.tar.gz", pattern="<entry>")
    for route in ("/", "/alerts", "/changes", "/sources", "/?q=tar.gz", "/package?purl=pkg:npm/large"):
        yield Feature(f"the page {route}", 1, route=route, pattern="<h1")
    yield Feature("metrics", 7, route="/metrics", pattern=r"\nlistwatch_\w*entries\{")
    ids = range(1, few + 1)
    acknowledged = "SELECT count(*) FROM alert WHERE acknowledged IS NOT NULL"
    yield Feature("ack", few, f"ack {' '.join(map(str, ids))}", lambda it: it.ack(*ids), sql=acknowledged)
    saved = shlex.join(map(str, (inputs.folder / "saved").iterdir()))
    yield Feature("ingest", few * MANY, f"ingest {saved}", sql=_count("ingested"))
    yield Feature("backup", many * SOME, "backup backup.db", sql=_count("apt"), database="backup.db")
    yield Feature("copy", many * SOME, "copy copy.db", sql=_count("apt"), database="copy.db")
    yield Feature("forget", many * SOME, "forget rpm --yes", sql=f"{_count('apt')} OR s.name = 'rpm'")
    yield Feature("prune", 0, "prune --history 0s --yes", sql="SELECT count(*) FROM version WHERE until IS NOT NULL")


def _searches(inputs: Inputs) -> Iterator[Feature]:
    few, many = inputs.scale * FEW, inputs.scale * MANY
    yield _search("search, a word", "news.tar", few)
    yield _search("search module:", "module:project000005", 1)
    yield _search("search command:", "command:run-project000005", 1)
    yield _search("search, exporting a source", "source:apt kind:file", many * SOME)
    yield _search("search --sort size", "source:rpm kind:release", many, sort="size")
    yield _search("search --sort version", "source:apt kind:release", many, sort="version")
    yield _search("search --at", "source:mirror kind:file", few * (MANY + 1), at="0s")
    yield Feature("search --count-by", 7, "search --count-by source --format jsonl")
    yield Feature(
        "search --by-package",
        few,
        "search name:setup.js --by-package --format jsonl",
        lambda it: it.search_packages("name:setup.js"),
        f"/api/v1/search/packages?q=name:setup.js&limit={_PAGE}",
        '"releases"',
    )
    yield Feature(
        "changes",
        few * (MANY + 1),
        "changes source:mirror kind:file --format jsonl",
        lambda it: it.changes("source:mirror kind:file"),
        "/api/v1/changes/export?format=jsonl&q=source:mirror kind:file",
    )
    yield Feature("changes, folded", few + 1, "changes --limit 0", pattern="1.4.0 → 1.4.1")
    yield Feature("changes --count-by", 7, "changes --count-by source --format jsonl")


def _comparisons(inputs: Inputs) -> Iterator[Feature]:
    few, many, folder = inputs.scale * FEW, inputs.scale * MANY, inputs.folder
    # package.json changes too.
    changed, sides = many // SOME + 1, "a={}&b={}".format(*_LARGE)
    diff = f"diff {' '.join(_LARGE)} --registry {inputs.registry}"
    yield Feature(
        "diff of releases",
        changed,
        f"{diff} --format jsonl",
        lambda it: _part(it.diff(*_LARGE, registry=inputs.registry), lambda diff: diff.rows),
        f"/api/v1/diff?{sides}",
        '"type": ?"changed"',
    )
    yield Feature(
        "diff --patch",
        changed,
        f"{diff} --patch",
        lambda it: _part(it.diff(*_LARGE, registry=inputs.registry, patch=True), lambda diff: diff.patch.files),
        pattern=r"\n\+\+\+ ",
    )
    yield Feature(
        "diff of sources",
        few * (MANY + 2) + many,
        "diff mirror downloads --format jsonl",
        lambda it: _part(it.diff("mirror", "downloads"), lambda diff: diff.rows),
    )
    yield Feature(
        "identify",
        many + _USUAL_FILES,
        "identify ../node_modules --all --format jsonl",
        lambda it: _part(it.identify(folder / "node_modules"), lambda found: found.findings),
        "/api/v1/identify",
        '"verdict"',
        body=folder / "SHA256SUMS",
    )
    old, new = (folder / side / "package-lock.json" for side in ("old", "new"))
    yield Feature(
        "review",
        few,
        f"review ../old/{old.name} ../new/{new.name} --registry {inputs.registry} --format jsonl",
        lambda it: _part(it.review(new, old, registry=inputs.registry), lambda review: review.alerts),
        pattern='"reasons"',
        status=1,
    )


def _crawl(title: str, source: str, expected: int, kind: str = "file") -> Feature:
    return Feature(
        f"crawl: {title}", expected, f"crawl {source}", lambda it: it.crawl(source), sql=_count(source, kind)
    )


def _count(source: str, kind: str = "file") -> str:
    return (
        "SELECT count(*) FROM version v JOIN label l ON l.id = v.label JOIN listing g ON g.id = v.listing "
        f"JOIN source s ON s.id = g.source WHERE v.until IS NULL AND l.kind = '{kind}' AND s.name = '{source}'"
    )


def _search(name: str, query: str, expected: int, **options: str) -> Feature:
    flags = "".join(f" --{option} {value}" for option, value in options.items())
    parameters = "".join(f"&{option}={value}" for option, value in options.items())
    return Feature(
        name,
        expected,
        f"search {query}{flags} --format jsonl",
        lambda it: it.search(query, **options),
        f"/api/v1/search/export?format=jsonl&q={query}{parameters}",
    )


async def _part(result: Awaitable[Any], choose: Callable[[Any], list[Any]]) -> list[Any]:
    return choose(await result)
