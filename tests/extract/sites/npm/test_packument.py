"""What a packument gives, from the public registry's form down to a bare mirror's."""

import json
from contextlib import suppress
from datetime import UTC, datetime

import pytest

from listwatch.crawl.read.cleaning import clean_entries
from listwatch.errors import ConfigError, NotRecognised
from listwatch.extract.sites.npm.extractor import NpmExtractor
from listwatch.extract.sites.npm.options import default_registry
from listwatch.model.page import Page
from listwatch.model.tables import EntryTable
from tests.support.crawling import make_source
from tests.support.fuzz import mutations

URL = "https://npm.example.org/"


def extractor(**keys):
    return NpmExtractor(make_source(type="npm", **{"url": URL, "packages": "kelp", **keys}).options)


def read(document, link=None, **keys):
    source = extractor(**keys)
    link = link or source.start().links[0]
    body = document if isinstance(document, bytes) else json.dumps(document).encode()
    return source.extract(Page(link, link.url, body, "application/json"))


def version(dist=None, **fields):
    return {"dist": {"tarball": f"{URL}kelp/-/kelp.tgz", **(dist or {})}, **fields}


def packument(*versions, latest=None, **more):
    listed = {it: version() for it in versions}
    return {"name": "kelp", "dist-tags": {"latest": latest or versions[-1]}, "versions": listed, **more}


FULL = {
    "name": "kelp",
    "dist-tags": {"latest": "1.2.0"},
    "time": {"created": "2025-01-01T00:00:00Z", "1.0.0": "2025-01-01T10:00:00.500Z", "1.1.1": "2025-02-01T00:00:00Z"},
    "versions": {
        "1.0.0": version({"shasum": "AB" * 20}, _npmUser={"name": "ann"}, deprecated="use 1.2"),
        "1.1.0": version(deprecated=True, bin="cli.js", directories={"bin": "b"}, bundleDependencies=True),
        "1.2.0": version(
            {"integrity": "sha512-AAAA", "attestations": {"url": URL}},
            _npmUser={"name": "GitHub Actions"},
            scripts={"install": "node-gyp rebuild", "postinstall": "node x"},
            dependencies={"reed": "npm:sedge@^1"},
            peerDependencies={"rush": "*"},
            peerDependenciesMeta={"rush": {"optional": True}},
            bin={"kelp": "./cli.js"},
        ),
    },
}


def test_every_version_is_described_whether_it_is_read_or_not():
    found = read(FULL)
    [status, new], [old, middle] = found.entries, found.updates
    assert (status.key, status.name, status.modified.month) == ("pkg:npm/kelp@1.1.1", "unpublished", 2)
    assert (old.modified, old.sha1) == (datetime(2025, 1, 1, 10, 0, 0, 500_000, UTC), "ab" * 20)
    facts = ("publisher", "trusted_publisher", "provenance", "deprecated", "integrity")
    assert [[it.attrs.get(name) for name in facts] for it in (old, middle, new)] == [
        ["ann", False, False, "use 1.2", None],
        [None, None, False, "deprecated", None],
        ["GitHub Actions", True, True, "", "sha512-AAAA"],
    ]


def test_what_a_mirror_drops_is_unknown():
    [release] = read({"versions": {"1.0.0": version()}}).entries
    assert (release.modified, release.attrs) == (None, {"name": "kelp", "version": "1.0.0", "deprecated": ""})


def test_without_files_the_metadata_gives_what_it_can():
    [link] = read(FULL, files=False).links
    assert link.inline
    assert {(it.kind, it.key): it.attrs for it in read(b"", link).entries} == {
        ("dependency", "reed@npm:sedge@^1"): {"type": "runtime", "range": "^1"},
        ("dependency", "rush@*; peer"): {"type": "peer", "range": "*", "optional": True},
        ("entry_point", "bin:kelp"): {"group": "bin", "value": "cli.js"},
        ("hook", "binding.gyp"): {"file": "binding.gyp"},
        ("hook", "postinstall"): {"script": "node x"},
    }


@pytest.mark.parametrize(
    ("latest", "keys", "chosen"),
    [
        ("1.1.0", {}, ["1.1.0"]),
        ("2.0.0-rc.1", {}, ["2.0.0-rc.1"]),
        ("1.1.0", {"versions": 2}, ["1.0.0", "1.1.0"]),
        ("1.1.0", {"packages": ["kelp@~1.0", "pkg:npm/kelp@9.0.0"]}, ["1.0.0", "9.0.0"]),
    ],
)
def test_which_tarballs_are_read(latest, keys, chosen):
    found = read(packument("9.0.0", "1.0.0", "1.1.0", "2.0.0-rc.1", latest=latest), **keys)
    assert [it.data["version"] for it in found.links] == chosen


def test_a_lookup_takes_what_npm_would():
    source, document = extractor(versions="all", skip="acme-*"), packument("1.0.0", "1.1.0", "2.0.0")
    for spec, chosen in (("^1", "1.1.0"), ("", "2.0.0"), ("*", "2.0.0"), ("latest", "2.0.0"), ("v1.0.0", "1.0.0")):
        assert [it.data["version"] for it in read(document, source.lookup("kelp", spec)).links] == [chosen]
    assert [source.lookup(*it) for it in (("acme-x", "1"), ("../x", "1"), ("kelp", "github:a/b"))] == [None] * 3


def test_a_package_that_was_unpublished_whole():
    found = read({"name": "kelp", "time": {"unpublished": {"time": "2025-03-01T00:00:00Z", "versions": ["1.0.0"]}}})
    assert [(it.key, it.name) for it in found.entries] == [("pkg:npm/kelp", "unpublished")]
    assert found.unmet == ["kelp was unpublished"]


@pytest.mark.parametrize(
    ("document", "keys", "said"),
    [
        (packument("1.0.0"), {"packages": "kelp@2.0.0"}, "kelp@2.0.0 is not in the registry"),
        (packument("1.0.0"), {"packages": "kelp@next"}, "no version that matches 'next'"),
        (packument("1.0.0"), {"versions": "^2"}, "no version that matches versions = '^2'"),
        (packument("a b", "1.0.0"), {}, "lists 'a b', which is not a version"),
        ({"versions": {"1.0.0": version({"tarball": "file:///x"})}}, {}, "no http(s) address for the tarball"),
    ],
)
def test_what_cannot_be_read_is_said(document, keys, said):
    [problem] = read(document, **keys).unmet
    assert said in problem


@pytest.mark.parametrize(
    ("document", "said"),
    [
        (b"<title>Log in</title>", "expected JSON"),
        (json.dumps(FULL).encode()[:-9], "not valid JSON"),
        ({"error": "no such package"}, "it says 'no such package'"),
        (FULL | {"name": "other"}, "about 'other'"),
        ([], "not an npm registry's answer"),
    ],
)
def test_another_answer_is_never_an_empty_list(document, said):
    with pytest.raises(NotRecognised, match=said):
        read(document)


def test_a_mirror_is_asked_for_a_tarball_that_it_places_on_the_public_registry():
    document = {"versions": {"1.0.0": version({"tarball": f"{default_registry()}kelp/-/kelp-1.0.0.tgz"})}}
    assert read(document, url=f"{URL}all").links[0].url == f"{URL}all/kelp/-/kelp-1.0.0.tgz"


def test_a_token_is_not_sent_to_a_lookalike_or_in_the_clear():
    source = extractor(token="a", scopes={"@sea": f"{URL}sea/"}, scope_tokens={"sea": "b"})
    for url, token in {f"{URL}kelp": "a", f"{URL}sea/x": "b", "https://npm.example.org:443/x": "a"}.items():
        assert source.credentials(url).headers == {"Authorization": f"Bearer {token}"}
    for url in ("http://npm.example.org/", "https://npm.example.org:444/", "https://npm.example.org.example.com/"):
        assert source.credentials(url) is None


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"packages": []}, "for all"),
        ({"packages": "gh/user/repo"}, "is not a package"),
        ({"url": f"{URL}?a=b"}, "has no query"),
        ({"scope_tokens": {"@sea": "x"}}, "gives no registry"),
        ({"max_unpacked_size": 0}, "max_unpacked_size"),
    ],
)
def test_bad_keys(keys, said):
    with pytest.raises(ConfigError, match=said):
        extractor(**keys)


@pytest.mark.parametrize("files", [True, False])
def test_a_damaged_packument_is_read_or_refused(files):
    source, accepted = extractor(versions="all", files=files), 0
    [link] = source.start().links
    for body in mutations(json.dumps(FULL).encode(), 3, 600):
        with suppress(NotRecognised):
            found = source.extract(Page(link, link.url, body))
            clean_entries(EntryTable.of(found.entries), "", [])
            assert not found.problems
            json.dumps([it.data for it in found.links], allow_nan=False)
            for inline in (it for it in found.links if it.inline):
                entries = source.extract(Page(inline, inline.url, b"")).entries
                clean_entries(EntryTable.of(entries), inline.listing, [])
            accepted += 1
    assert accepted > 100
