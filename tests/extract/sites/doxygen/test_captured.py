"""One library as three releases of Doxygen render it, against Doxygen's own XML."""

import json
import random
import shutil

import pytest

from listwatch.extract.sites.doxygen.extractor import DoxygenExtractor
from listwatch.model.page import Link, Page
from tests.support.captured import SITES, needs_captured
from tests.support.cli import Cli
from tests.support.doxygen import ROOT, merge, walk
from tests.support.server import Server, static

pytestmark = needs_captured

SITE = SITES / "doxygen"
RELEASES = ["1.9.1", "1.9.4", "1.18.0"]
EDITS = sorted(
    [("added", f"tide::{name}") for name in ("surge", "predict", "mean")]
    + [("removed", f"tide::{name}") for name in ("almanac_height", "predict")]
    + [("changed", f"tide::{name}") for name in ("phase_of", "to_metres", "tags::Level", "tags::level")]
    + [("changed", f"tide::detail::{name}") for name in ("touch", "math::square")]
)


def indexed(release, version, start="index.html"):
    index = {}
    merge(index, walk(SITE / release / version, start).values())
    return index


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("release", RELEASES)
def test_every_symbol_agrees_with_the_xml(release, version):
    found = {entry.url.removeprefix(ROOT): entry for entry in indexed(release, version).values()}
    expected = json.loads((SITE / "expected.json").read_text())[version]
    assert len(found) == len(expected)
    for symbol in expected:
        [entry] = [found[url] for url in symbol["urls"][release] if url in found]
        callers = symbol.get("referenced_by_override", {}).get(release, symbol["referenced_by"])
        assert (entry.name, entry.attrs["type"]) == (symbol["qualified_name"], symbol["kind"])
        assert entry.attrs["brief"] == symbol["brief"]
        assert entry.attrs["referenced_by"] == sorted(set(callers) - {entry.name})
        assert entry.name + symbol["args"] in entry.attrs["signature"]


@pytest.mark.parametrize("release", RELEASES)
def test_the_next_version_gives_its_edits_once_in_any_order_of_pages(release):
    old, new = (list(walk(SITE / release / version).values()) for version in ("v1", "v2"))
    rng = random.Random(0)
    for _ in range(10):
        index = {}
        assert {type_ for type_, _ in merge(index, rng.sample(old, len(old)))} == {"added"}
        assert merge(index, rng.sample(old, len(old))) == []
        assert merge(index, rng.sample(new, len(new))) == EDITS


def test_neither_the_release_of_doxygen_nor_the_first_page_changes_a_key_or_signature():
    def declared(*args):
        return {key: (entry.attrs["signature"], entry.attrs["brief"]) for key, entry in indexed(*args).items()}

    assert declared("1.9.1", "v1") == declared("1.9.4", "v1", "tide_8cpp_source.html") == declared("1.18.0", "v1")


def test_a_crawl_records_the_edits_and_nothing_for_the_same_pages(tmp_path):
    cli, served = Cli(tmp_path, tmp_path / "index.db"), tmp_path / "site"
    shutil.copytree(SITE / "1.9.4" / "v1", served)
    with Server(static(served)) as server:
        cli.source("tide", type="doxygen", url=f"{server.url.rstrip('/')}/index.html")
        cli.run("crawl")
        shutil.copytree(SITE / "1.9.4" / "v2", served, dirs_exist_ok=True, copy_function=shutil.copy)
        cli.run("crawl")
        cli.run("crawl", "--full")
    changes = cli.records("changes", "--after", "0")
    assert sorted((it["type"], it["entry"]["name"]) for it in changes if not it["baseline"]) == EDITS


def test_the_copied_page_has_all_its_functions_and_callers():
    entries = DoxygenExtractor.read_saved(Page(Link(""), "", (SITE / "page.txt").read_bytes())).entries
    functions = [entry for entry in entries if entry.attrs["type"] == "function"]
    assert len(functions) == 156
    assert sum(len(entry.attrs["referenced_by"]) for entry in functions) == 2959
