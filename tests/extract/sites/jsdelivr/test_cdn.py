from contextlib import suppress

import pytest

from listwatch.errors import NotRecognised
from listwatch.model.compare import sizes_agree
from listwatch.model.entry import file_entry
from listwatch.model.page import Page
from tests.support.fuzz import mutations
from tests.support.jsdelivr import Jsdelivr, directory_page, extract, extractor, fetch

SITE = "https://cdn.example.org/mirror"
FILES = {"index.js": b"x" * 2048, "lib/100% a+b#é.js": b"x", "lib/deep/b.js": b"bb"}


@pytest.fixture
def cdn():
    cdn = Jsdelivr()
    for version in ("1.0.0", "1.1.0", "2.0.0-rc.1"):
        cdn.publish("npm/@sea/tide", version, FILES, scripts={"install": "make"}, dependencies={"a": "1"})
    cdn.branches["gh/sea/tide"] = {"main": FILES}

    def below_prefix(request):
        request.target = request.target.removeprefix("/mirror")
        return cdn(request)

    return below_prefix


def walk(cdn, path):
    reader = extractor(url=SITE + path)
    links, results = reader.start().links, []
    for link in links:
        results.append(extract(reader, cdn, fetch(cdn, link)))
        links += results[-1].links
    return links, results


def read(path, html):
    reader = extractor(url=SITE + path)
    [link] = reader.start().links
    return reader.extract(Page(link, link.url, html.encode()))


def test_an_exact_version_is_read_whole_one_scope_a_directory(cdn):
    links, results = walk(cdn, "/npm/@sea/tide@1.0.0")
    purl = "pkg:npm/%40sea/tide@1.0.0"
    assert [(*link.scope, link.path, link.immutable) for link in links] == [
        (purl, path, path, True) for path in ("", "lib", "lib/deep")
    ]
    assert links[0].url == f"{SITE}/npm/@sea/tide@1.0.0/"
    assert {(entry.kind, entry.key) for result in results for entry in result.entries} == {
        *(("file", path) for path in [*FILES, "package.json"]),
        *(("dir", "lib"), ("dir", "lib/deep"), ("release", purl), ("hook", "install"), ("dependency", "a@1")),
    }


@pytest.mark.parametrize("selector", ["", "@latest", "@1", "@^1.0.0"])
def test_a_moving_version_is_resolved_and_the_others_are_passed(cdn, selector):
    links, results = walk(cdn, f"/npm/@sea/tide{selector}/lib/")
    assert [(link.listing, link.immutable) for link in links[:2]] == [("", False), ("pkg:npm/%40sea/tide@1.1.0", True)]
    assert links[1].url == f"{SITE}/npm/@sea/tide@1.1.0/lib/"
    assert [entry.kind for result in results for entry in result.entries].count("release") == 1
    assert results[0].passed == ["pkg:npm/%40sea/tide@2.0.0-rc.1", "pkg:npm/%40sea/tide@1.0.0"]
    assert results[0].complete


def test_a_page_without_its_selector_removes_no_release():
    assert not read("/npm/tide/", directory_page("npm/tide", "1.0.0", "", FILES)).complete


def test_a_branch_is_never_immutable(cdn):
    links, _ = walk(cdn, "/gh/sea/tide@main/")
    assert [(link.listing, link.immutable) for link in links] == [("pkg:github/sea/tide@main", False)] * 3


def test_an_empty_page_proves_nothing(cdn):
    _, [result] = walk(cdn, "/npm/@sea/tide@1.0.0/index.js")
    assert (result.entries, result.complete) == ([], False)
    assert "names a directory" in result.problems[0]


def test_every_rounded_size_agrees_with_the_true_one_and_not_with_a_distant_one():
    sizes = [0, 1023, *range(1024, 1100), *range(2040, 2056), 2**20 - 1, 2**20, 2**20 + 5242, 2**20 + 5243]
    files = {str(size): bytes(size) for size in sizes}
    entries = read("/gh/a/b@1.0.0/", directory_page("gh/a/b", "1.0.0", "", files)).entries[:-1]
    assert len(entries) == len(sizes)
    for entry in entries:
        size = int(entry.key)
        assert sizes_agree(entry, file_entry("", size=size))
        assert not sizes_agree(entry, file_entry("", size=size + (12 if size < 2**20 else 10_500)))
        assert entry.size_exact == (size < 1024)


def test_a_link_that_the_page_did_not_escape_keeps_its_name():
    html = directory_page("gh/a/b", "main", "", {"a%20b?.js": b""}).replace("a%2520b%3F.js", "a%20b?.js")
    entry = read("/gh/a/b@main/", html).entries[0]
    assert (entry.key, entry.url) == ("a%20b?.js", f"{SITE}/gh/a/b@main/a%2520b%3F.js")


GOOD = directory_page("npm/tide", "1.0.0", "lib", FILES)


@pytest.mark.parametrize(
    ("html", "cause"),
    [
        (directory_page("npm/other", "1.0.0", "lib", FILES), "got that of npm/other"),
        (directory_page("npm/tide", "2.0.0", "lib", FILES), "got that of npm/tide@2.0.0"),
        (directory_page("npm/tide", "1.0.0", "", FILES), "got that of npm/tide@1.0.0/$"),
        ("<title>Back soon</title>", "Back soon"),
        (GOOD[: GOOD.rindex("<tr>")], "cut short"),
        (GOOD.replace('class="name"', 'class="file"'), "no link"),
        (GOOD.replace("/lib/deep/", "/other/deep/"), "outside its directory"),
    ],
    ids=range(7),
)
@pytest.mark.parametrize("selector", ["1.0.0", "1"])
def test_another_or_unreadable_page_is_refused(selector, html, cause):
    with pytest.raises(NotRecognised, match=cause):
        read(f"/npm/tide@{selector}/lib/", html)


def test_an_unreadable_size_is_refused_and_a_missing_one_is_unknown():
    with pytest.raises(NotRecognised, match="size of"):
        read("/npm/tide@1.0.0/lib/", GOOD.replace("1 B", "small"))
    assert {entry.size for entry in read("/npm/tide@1.0.0/lib/", GOOD.replace("1 B", "")).entries} == {None}


@pytest.mark.parametrize("path", ["/npm/@sea/tide@1.0.0/", "/npm/@sea/tide@1/lib/"])
def test_damaged_pages_are_read_or_refused(cdn, path):
    reader = extractor(url=SITE + path)
    page = fetch(cdn, *reader.start().links)
    for body in mutations(page.body, 3, 400):
        damaged = Page(page.link, page.url, body)
        reader.options_for_page(damaged)
        with suppress(NotRecognised):
            extract(reader, cdn, damaged)
