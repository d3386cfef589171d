"""The nine captured styles of one tree, against what the file system said of it."""

import json
from datetime import datetime
from urllib.parse import unquote, urlsplit

import pytest

from listwatch.errors import NotRecognised
from listwatch.extract.sites.directory.extractor import DirectoryExtractor
from listwatch.extract.sites.directory.index import is_name
from listwatch.model.page import Link, Page
from tests.support.captured import SITES, needs_captured
from tests.support.fuzz import mutations

pytestmark = needs_captured

ROOT = "http://mirror.example.org/pub/"
BARE = ["apache-plain", "python"]
EXACT = ["nginx-exact", "nginx-json", "caddy"]
STYLES = [*BARE, *EXACT, "nginx-human", "apache-fancy", "apache-table", "lighttpd"]

extractor = DirectoryExtractor(DirectoryExtractor.Options(url=ROOT))


def replies(style):
    folder = SITES / "autoindex" / style
    index = json.loads((folder / "index.json").read_text())
    return {
        unquote(target): ((folder / reply["file"]).read_bytes(), reply["content_type"] or "")
        for target, reply in index.items()
    }


def walk(style):
    saved, links, entries = replies(style), extractor.start().links, []
    while links:
        link = links.pop()
        found = extractor.extract(Page(link, link.url, *saved[unquote(urlsplit(link.url).path)]))
        entries += found.entries
        links += found.links
    return entries


def read(body, content_type, link=None):
    link = link or Link(ROOT)
    return extractor.extract(Page(link, link.url, body, content_type))


@pytest.mark.parametrize("style", STYLES)
def test_the_tree_is_read_at_the_precision_of_its_pages(style):
    expected = json.loads((SITES / "autoindex" / "expected.json").read_text())
    truth = {item["path"]: item for item in expected["entries"] if item["path"] not in expected["not_listed"][style]}
    entries = walk(style)
    assert sorted(entry.path for entry in entries) == sorted(truth)
    for entry in entries:
        item = truth[entry.path]
        assert entry.kind == {"directory": "dir", "file": "file"}[item["type"]]
        assert unquote(entry.url).rstrip("/") == ROOT + entry.path
        if style in BARE:
            assert (entry.size, entry.modified) == (None, None)
            continue
        error = abs(entry.modified - datetime.fromisoformat(item["mtime"])).total_seconds()
        assert error < max(entry.modified_slack, 1) <= 60
        if entry.kind == "dir" or style in EXACT:
            assert (entry.size, entry.size_slack) == (item["size"], 0)
        else:
            assert abs(entry.size - item["size"]) < max(entry.size_slack, 1)


@pytest.mark.parametrize("style", ["apache-fancy", "apache-table", "caddy"])
def test_another_sort_order_has_the_same_signature(style):
    pages = [reply for target, reply in replies(style).items() if target.partition("?")[0] == "/pub/"]
    assert len(pages) == 5
    assert len({read(*reply).signature for reply in pages}) == 1


@pytest.mark.parametrize("style", STYLES)
def test_an_error_page_sent_with_status_200_is_refused(style):
    with pytest.raises(NotRecognised):
        read(*replies(style)["/pub/missing/"])


@pytest.mark.parametrize("style", [style for style in STYLES if style != "nginx-json"])
@pytest.mark.parametrize("served", ["/", "/pub/", "/pub/empty/", "/pub/nested/deeper/"])
def test_the_index_of_another_directory_is_refused(style, served):
    with pytest.raises(NotRecognised):
        read(*replies(style)[served], Link(ROOT + "nested/", section="nested"))


@pytest.mark.parametrize("style", STYLES)
def test_a_page_cut_anywhere_is_refused_or_read_in_full(style):
    body, content_type = replies(style)["/pub/nested/"]
    whole = read(body, content_type).entries
    for end in range(0, len(body), 1 + len(body) // 400):
        try:
            entries = read(body[:end], content_type).entries
        except NotRecognised:
            continue
        assert entries == whole, body[:end][-80:]


@pytest.mark.parametrize("style", STYLES)
def test_a_saved_page_is_read_without_its_address(style):
    body, _ = replies(style)["/pub/nested/"]
    entries = DirectoryExtractor.read_saved(Page(Link(""), "", body)).entries
    assert [(entry.kind, entry.path, entry.url) for entry in entries] == [
        ("dir", "deeper", None),
        ("file", "one.txt", None),
    ]


@pytest.mark.parametrize("style", STYLES)
def test_damage_raises_only_not_recognised(style):
    body, content_type = replies(style)["/pub/"]
    for mutant in mutations(body, seed=1, count=25):
        try:
            entries = read(mutant, content_type).entries
        except NotRecognised:
            continue
        assert all(all(map(is_name, entry.path.split("/"))) and entry.path.endswith(entry.name) for entry in entries)
