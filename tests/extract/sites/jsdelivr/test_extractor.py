import json
from contextlib import suppress
from pathlib import Path

import pytest
from pydantic import ValidationError

from listwatch.errors import NotRecognised
from listwatch.extract.documents.saved import load_saved
from listwatch.extract.sites.jsdelivr.extractor import JsdelivrExtractor
from listwatch.model.compare import sizes_agree
from listwatch.model.entry import file_entry
from listwatch.model.page import Link, Page
from listwatch.text.purl import Purl
from tests.support.captured import SITES, needs_captured
from tests.support.fuzz import mutations
from tests.support.jsdelivr import Jsdelivr, extractor, fetch

CAPTURED = SITES / "jsdelivr"
TEXT = (
    "@sea/tide CDN files\n\nbadge\n{crumbs}\n...\nmy dir\na b.js{gap}2 KB\nc.js{gap}7 B\n\nFree Open Source CDN for x"
)


def saved(text, media_type="text/plain"):
    return JsdelivrExtractor.read_saved(Page(Link(""), "", text.encode(), media_type))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({}, "give the `url`"),
        ({"url": "https://example.org/"}, "names no package"),
        ({"url": "https://example.org/npm/a/", "packages": ["a"]}, "set `api_url`"),
        ({"url": "https://example.org/npm/a/", "versions": 2}, "`versions` needs"),
        ({"packages": ["user/repo"]}, "gh/USER/REPO"),
        ({"packages": ["npm/.."]}, "not a package"),
        ({"packages": ["pkg:pypi/requests"]}, "not a package"),
        ({"packages": ["npm/a@one two"]}, "not a version, range or tag"),
        *(({"packages": ["a"], "versions": value}, "not a number of versions") for value in (0, True, 1.5, "new", "")),
    ],
)
def test_wrong_options_are_explained(keys, cause):
    with pytest.raises(ValidationError, match=cause):
        extractor(**keys)


def test_options_are_read_as_people_type_them():
    options = extractor(packages=" NPM/Tide@v1.0.0 ", versions=" ALL ", api_url="https://example.org/data/v1/").options
    assert (options.packages, options.versions) == (("npm/Tide@1.0.0",), "all")
    assert options.api == "https://example.org/data/v1"


def test_credentials_go_to_the_users_own_server():
    own = "https://example.org"
    assert extractor(packages=["a"], cdn_url=own).origins() == [own, "https://data.jsdelivr.com/v1"]
    assert extractor(url=f"{own}/npm/a/", cdn_url=own).origins() == [f"{own}/npm/a/"]


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://cdn.jsdelivr.net/npm/@a/b@1/lib?x", {"url": "https://cdn.jsdelivr.net/npm/@a/b@1/lib/"}),
        ("https://data.jsdelivr.com/v1/packages/npm/a@1.0.0?structure=flat", {"packages": ["npm/a@1.0.0"]}),
        ("https://data.jsdelivr.com/v1/packages/npm/a/resolved?specifier=^1", {"packages": ["npm/a@^1"]}),
        ("https://www.jsdelivr.com/package/gh/a/b?tab=files&version=2", {"packages": ["gh/a/b@2"]}),
        ("pkg:npm/%40a/b@1.0.0", {"packages": ["npm/@a/b@1.0.0"]}),
        ("pkg:github/a/b", {"packages": ["gh/a/b"]}),
        ("pkg:pypi/a", None),
        ("https://example.org/npm/a/", None),
        ("https://cdn.jsdelivr.net/", None),
        ("a", None),
    ],
)
def test_public_addresses_are_known_by_their_form(url, expected):
    assert JsdelivrExtractor.options_for_url(url) == expected


def test_pages_on_any_host_are_known_by_their_content():
    cdn, site = Jsdelivr(), "https://example.org"
    cdn.publish("npm/a", "1.0.0")
    found = [
        JsdelivrExtractor.options_for_page(fetch(cdn, Link(site + path)))
        for path in ("/npm/a@1/", "/v1/packages/npm/a", "/npm/a@1/package.json")
    ]
    assert found == [{"url": f"{site}/npm/a@1/"}, {"api_url": f"{site}/v1", "packages": ["npm/a"]}, None]


def test_manifests_are_known_by_name():
    names = ("package.json", "app/Package-Lock.json", "requirements.txt")
    assert [JsdelivrExtractor.reads_manifest(Path(name)) for name in names] == [True, True, False]


@pytest.mark.parametrize("gap", [" ", "\t", "\n"])
@pytest.mark.parametrize(
    "crumbs",
    [
        "@sea/tide@1.0.0 / lib / x\n@sea/tide@2.0.0\n@sea/tide@1.0.0",
        "  1. @sea/tide@1.0.0 /\n  2. lib /\n  3. x",
        "  1. @sea/tide@1.0.0\n  2. lib\n  3. x",
    ],
)
def test_copied_text_is_read_however_the_browser_lays_it_out(crumbs, gap):
    entries = saved(TEXT.format(crumbs=crumbs, gap=gap)).entries
    assert [(entry.kind, entry.key, entry.size) for entry in entries[1:]] == [
        ("dir", "lib/x/my dir", None),
        ("file", "lib/x/a b.js", 2048),
        ("file", "lib/x/c.js", 7),
    ]
    assert {entry.listing for entry in entries} == {entries[0].key} == {"pkg:npm/%40sea/tide@1.0.0"}


def test_damaged_text_is_read_or_refused():
    text = TEXT.format(crumbs="@sea/tide@1.0.0 / lib", gap=" ")
    with pytest.raises(NotRecognised, match="'c.js 7'"):  # noqa: RUF043
        saved(text.replace("7 B", "7"))
    for body in mutations(text.encode(), 5, 500):
        with suppress(NotRecognised):
            saved(body.decode(errors="replace"))


@needs_captured
def test_captured_pages_agree_with_their_tarballs():
    for name, expected in json.loads((CAPTURED / "expected.json").read_text()).items():
        page = load_saved(CAPTURED / "captured" / name)
        release, *entries = JsdelivrExtractor.read_saved(page).entries
        assert release.key == str(Purl("npm", expected["package"], expected["version"]))
        assert [(entry.key, entry.kind == "dir") for entry in entries] == [
            (f"{expected['directory'].rstrip('/')}/{row['name']}".lstrip("/"), row["is_dir"])
            for row in expected["rows"]
        ]
        for entry, row in zip(entries, expected["rows"], strict=True):
            assert (entry.size is None) == row["is_dir"]
            assert sizes_agree(entry, file_entry("", size=row.get("true_size")))
        assert JsdelivrExtractor.options_for_page(page) == {"url": expected["url"]}


@needs_captured
@pytest.mark.parametrize(
    ("name", "count"),
    [("page.txt", 104), ("api/flat-npm-jquery-3.2.1.json", 119), ("api/tree-gh-source-sans-pro.json", 88)],
)
def test_captured_text_and_file_lists_are_read(name, count):
    entries = JsdelivrExtractor.read_saved(load_saved(CAPTURED / name)).entries
    assert [entry.kind for entry in entries].count("file") == count


@needs_captured
@pytest.mark.parametrize("name", ["wheelodex/page.txt", "doxygen/page.txt", "leakix/results-1.txt"])
def test_other_sites_pages_are_refused(name):
    with pytest.raises(NotRecognised):
        JsdelivrExtractor.read_saved(load_saved(SITES / name))
