import hashlib
import json
from contextlib import suppress

import pytest

from listwatch.errors import NotRecognised
from listwatch.model.page import Page
from tests.support.fuzz import mutations
from tests.support.jsdelivr import Jsdelivr, extract, extractor, fetch

SITE = "https://cdn.example.org"
VERSIONS = ["0.9.0", "1.0.0", "1.2.0", "1.10.0", "2.0.0", "3.0.0-rc.1"]


@pytest.fixture
def cdn():
    cdn = Jsdelivr()
    for version in VERSIONS:
        cdn.publish("npm/tide", version, {"lib/a b#.js": "a"})
    cdn.tags["npm/tide"] = {"next": "3.0.0-rc.1"}
    return cdn


def version_list(cdn, *packages, **keys):
    reader = extractor(packages=packages, **{"api_url": SITE, "cdn_url": SITE} | keys)
    [link, *_] = reader.start().links
    return reader, extract(reader, cdn, fetch(cdn, link))


def chosen(cdn, *packages, **keys):
    return [entry.attrs["version"] for entry in version_list(cdn, *packages, **keys)[1].entries]


def file_list(cdn, spec, **keys):
    reader, result = version_list(cdn, spec, **keys)
    return reader, fetch(cdn, result.links[0])


def keys_of(result, kind):
    return {entry.key: entry for entry in result.entries if entry.kind == kind}


@pytest.mark.parametrize(
    ("packages", "versions", "expected"),
    [
        (["npm/tide"], 1, ["2.0.0"]),
        (["tide"], 3, ["1.2.0", "1.10.0", "2.0.0"]),
        (["npm/tide"], "all", VERSIONS),
        (["npm/tide"], ">=1.2", ["1.2.0", "1.10.0", "2.0.0"]),
        (["npm/tide@^1"], 2, ["1.2.0", "1.10.0"]),
        (["npm/tide@^1"], "<1.5", ["1.0.0", "1.2.0"]),
        (["npm/tide@^3.0.0-0"], 1, ["3.0.0-rc.1"]),
        (["npm/tide@next"], "all", ["3.0.0-rc.1"]),
        (["pkg:npm/tide@1.0.0", "npm/tide@v0.9.0", "npm/tide"], 1, ["0.9.0", "1.0.0", "2.0.0"]),
    ],
)
def test_specs_and_the_versions_option_choose_releases(cdn, packages, versions, expected):
    assert chosen(cdn, *packages, versions=versions) == expected


def test_newest_stops_at_the_latest_tag(cdn):
    cdn.tags["npm/tide"]["latest"] = "1.2.0"
    assert chosen(cdn, "npm/tide", versions=2) == ["1.0.0", "1.2.0"]
    assert chosen(cdn, "npm/tide@2") == ["2.0.0"]


def test_a_pre_release_is_newest_when_there_is_nothing_else(cdn):
    cdn.publish("npm/@sea/foam", "1.0.0-beta.2")
    cdn.publish("npm/@sea/foam", "1.0.0-beta.10")
    assert chosen(cdn, "npm/@sea/foam") == chosen(cdn, "pkg:npm/%40sea/foam@*") == ["1.0.0-beta.10"]


def test_chosen_versions_are_staged_oldest_first_and_the_rest_passed(cdn):
    _, result = version_list(cdn, "npm/tide", versions=2)
    assert [(link.listing, link.stage, link.immutable, link.api) for link in result.links] == [
        ("pkg:npm/tide@1.10.0", 1, True, True),
        ("pkg:npm/tide@2.0.0", 2, True, True),
    ]
    assert result.passed == [f"pkg:npm/tide@{version}" for version in ("0.9.0", "1.0.0", "1.2.0", "3.0.0-rc.1")]


def test_a_spec_that_matches_nothing_is_reported_outside_the_version_list(cdn):
    reader, result = version_list(cdn, "npm/tide@9.9.9")
    assert (result.entries, result.problems) == ([], [])
    [problem] = extract(reader, cdn, fetch(cdn, *result.links)).problems
    assert problem == "npm/tide lists no version that matches '9.9.9'"


def test_github_tags_commits_and_branches(cdn):
    for tag in ("1.9", "2.0-ro/1.1-it", "2.1-beta", "fonts"):
        cdn.publish("gh/Sea/Tide", tag, {"a": "a"})
    cdn.branches["gh/Sea/Tide"] = {"a1" * 20: {"a": b"b"}}
    assert chosen(cdn, "gh/Sea/Tide") == chosen(cdn, "gh/Sea/Tide@latest") == ["2.0-ro/1.1-it"]
    assert chosen(cdn, "gh/Sea/Tide@v1.9", "pkg:github/sea/tide@" + "a1" * 20) == ["a1" * 20, "1.9"]
    reader, page = file_list(cdn, "gh/Sea/Tide")
    assert page.url == f"{SITE}/v1/packages/gh/Sea/Tide@2.0-ro%2F1.1-it"
    assert [entry.key for entry in reader.extract(page).entries] == ["a"]
    [branch] = version_list(cdn, "gh/Sea/Tide@main")[1].links
    assert (branch.url, branch.immutable) == (f"{SITE}/gh/Sea/Tide@main/", False)


def test_tree_and_flat_lists_give_the_same_files_and_directories(cdn):
    reader, tree = file_list(cdn, "npm/tide")
    result = extract(reader, cdn, tree)
    file = keys_of(result, "file")["lib/a b#.js"]
    assert (file.size, file.size_exact, file.sha256) == (1, True, hashlib.sha256(b"a").hexdigest())
    assert file.url == f"{SITE}/npm/tide@2.0.0/lib/a%20b%23.js"
    assert list(keys_of(result, "dir")) == ["lib"]
    tree.link.url += "?structure=flat"
    flat = extract(reader, cdn, fetch(cdn, tree.link))
    assert {it.identity: it for it in flat.entries} == {it.identity: it for it in result.entries}


def test_package_json_gives_dependencies_and_hooks(cdn):
    cdn.publish(
        "npm/tide",
        "4.0.0",
        {"binding.gyp": "{}", "deep/binding.gyp": "{}"},
        scripts={"postinstall": "node x.js", "install": " ", "test": "t"},
        dependencies={"a": ">=1   <2", "b": "1", "c": "", "d": "npm:@sea/other@^2", "e": None},
        optionalDependencies={"b": "^1"},
        peerDependencies={"c": "*"},
        devDependencies={"z": "1"},
    )
    reader, page = file_list(cdn, "npm/tide")
    result = extract(reader, cdn, page)
    assert {key: entry.name for key, entry in keys_of(result, "dependency").items()} == {
        "a@>=1 <2": "a",
        "b@^1; optional": "b",
        "c@*": "c",
        "c@*; peer": "c",
        "d@npm:@sea/other@^2": "@sea/other",
    }
    assert {key: entry.attrs for key, entry in keys_of(result, "hook").items()} == {
        "postinstall": {"script": "node x.js"},
        "binding.gyp": {"file": "binding.gyp"},
    }


@pytest.mark.parametrize(
    ("listed", "served", "cause"),
    [(b"{}", b"", "missing"), (b"{}", b"[]", "SHA-256"), (b"{x", b"{x", "not valid JSON")],
)
def test_files_are_indexed_when_package_json_is_unusable(cdn, listed, served, cause):
    files = cdn.publish("npm/tide", "4.0.0", {"package.json": listed, "a.js": "a"})
    reader, page = file_list(cdn, "npm/tide")
    files["package.json"] = served
    result = extract(reader, cdn, page)
    assert set(keys_of(result, "file")) == {"package.json", "a.js"}
    assert cause in result.problems[0]


def test_a_private_api_alone_never_leads_to_the_public_cdn(cdn):
    reader, page = file_list(cdn, "npm/tide", cdn_url=None)
    result = reader.extract(page)
    assert reader.origins() == [f"{SITE}/v1"]
    assert ({entry.url for entry in result.entries}, result.problems) == ({None}, [])


@pytest.mark.parametrize(
    "edit",
    [
        {"name": "other"},
        {"version": "1.0.0"},
        {"files": []},
        {"files": None},
        {"files": [{"name": "/a", "size": 1}]},
        {"files": [{"name": "/a", "size": True, "hash": "0" * 64}]},
        {"files": [{"name": "/../a", "size": 1, "hash": "0" * 64}]},
        {"files": [{"name": "a", "size": size, "hash": "0" * 64} for size in (1, 2)]},
    ],
)
def test_a_wrong_or_unreadable_file_list_is_refused(cdn, edit):
    reader, page = file_list(cdn, "npm/tide")
    page.body = json.dumps(json.loads(page.body) | edit).encode()
    with pytest.raises(NotRecognised):
        reader.extract(page)


@pytest.mark.parametrize(
    "body",
    [
        b"<h1>Back soon</h1>",
        b"",
        b'{"status": 500, "message": "down"}',
        b'{"type": "npm", "name": "other", "versions": []}',
        b'{"type": "npm", "name": "tide"}',
        b'{"type": "npm", "name": "tide", "versions": [{"number": "1.0.0"}]}',
    ],
)
def test_another_page_is_never_an_empty_version_list(body):
    reader = extractor(packages=["npm/tide"], api_url=SITE)
    with pytest.raises(NotRecognised):
        reader.extract(Page(*reader.start().links, SITE, body))


def test_damaged_answers_are_read_or_refused(cdn):
    manifest = {"scripts": {"install": "x"}, "dependencies": {"a": "npm:b@1"}, "peerDependencies": ["c@1"]}
    files = cdn.publish("npm/tide", "4.0.0", {"a/b/c.js": "c"}, **manifest)
    reader, listed = file_list(cdn, "npm/tide", versions=">=4")
    for page in (listed, fetch(cdn, *reader.start().links)):
        for body in mutations(page.body, 1, 300):
            with suppress(NotRecognised):
                extract(reader, cdn, Page(page.link, page.url, body))
    for body in mutations(files["package.json"], 2, 200):
        files["package.json"] = body
        assert "a/b/c.js" in keys_of(extract(reader, cdn, fetch(cdn, listed.link)), "file")
