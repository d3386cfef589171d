"""An index with a past, and with the shapes that lists and links get wrong."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from listwatch.ecosystems.python.wheel import dependency_entry
from listwatch.model.entry import Change, Entry, dir_entry, file_entry
from listwatch.text.purl import Purl
from tests.support.index import record
from tests.support.releases import release_entries, sha256
from tests.support.web import symbol

#: Neither falls on a whole second, and pages show them cut to the minute.
THEN = datetime(2026, 3, 1, 12, 0, 41, 500_000, UTC)
LATER = THEN + timedelta(days=1)
LINUX, WINDOWS = "cp312-cp312-manylinux_2_28_x86_64", "cp312-cp312-win_amd64"
EXTENSIONS = [f"e{letter}" for letter in "abcdefghijklm"]
ROWS = [file_entry(f"rows/row{n:03}.{EXTENSIONS[n % 13]}", size=n) for n in range(130)]


def wheel(name, version, tags="py3-none-any"):
    return str(Purl("pypi", name, version, f"{name}-{version}-{tags}.whl"))


def published(listing, files, *needs, **attrs):
    """A release, whose own digest is that of its listing's name."""
    release, *contents = release_entries(listing, files)
    release = replace(release, name=listing.partition("=")[2], sha256=sha256(listing), attrs=attrs)
    return [release, *contents, *(replace(dependency_entry(need), listing=listing) for need in needs)]


async def fill(database):
    """`tides` 1.0 to 1.4 and 14 hosts hold one file; 1.0 is delisted LATER and 1.1 yanked. The mirror changes too."""
    hosts = [Entry("file", f"h{n}/six.py", "six.py", "six.py", sha256=sha256("six"), host=f"h{n}") for n in range(14)]
    await record(database, "hosts", hosts, THEN)
    urls = ["Code, bugs, https://example.org/tides", "Bad, javascript:alert(1)"]
    tides = [published(wheel("tides", f"1.{n}"), {"six.py": "six"}, project_url=urls) for n in range(5)]
    many = {f"swell/part{n:02}.py": str(n) for n in range(3)} | {f"top{n:02}.py": str(n) for n in range(40)}
    swells = [published(wheel("swell", v, tags), many | {"v": v}) for v in ("2.0", "1.0") for tags in (LINUX, WINDOWS)]
    needs = ['tides>=1.2,<2; extra == "sea"', "swell==2.0"]
    hook = Entry("hook", "a.pth", "a.pth", size=9, listing=wheel("harbour", "1.0"))
    harbour = [*published(wheel("harbour", "1.0"), {"a.py": "a"}, *needs), hook]
    await record(database, "pypi", [entry for release in (*tides, *swells, harbour) for entry in release], THEN)

    notes, old = (file_entry(f"lib/{name}.txt", size=1, sha256=sha256(name)) for name in ("notes", "old"))
    near = [file_entry(path) for path in ("Lib/upper.txt", "other/lib/deep.txt", "lib-old/x.txt")]
    await record(database, "mirror", [dir_entry("lib"), notes, old, *near, *ROWS], THEN)
    values = [
        Entry("symbol", f"enumvalue {it}", it, attrs={"type": "enumvalue"}) for it in ("sea::Unit::Feet", "sea::Low")
    ]
    callees = ["sea::Feet", "Level::Low", "std::round", "land::Feet"]
    await record(database, "docs", [symbol("sea::to_metres", references=callees), *values], THEN)

    yanked = replace(tides[1][0], attrs={"yanked": True})
    await record(database, "pypi", [Change("removed", tides[0][0]), Change("changed", yanked, {"attrs": {}})], LATER)
    edited = Change("changed", replace(notes, size=2, sha256=sha256("edited")), {"size": 1, "sha256": notes.sha256})
    await record(database, "mirror", [edited, Change("removed", old), file_entry("lib/new.txt")], LATER)


async def crawl_rows(database):
    """Remove 15 of the 130 rows and add 3."""
    gone = [Change("removed", row) for row in ROWS[::9]]
    await record(database, "mirror", [*gone, *(file_entry(f"rows/row{n}.ea") for n in (200, 201, 202))])
