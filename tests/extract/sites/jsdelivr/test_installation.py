"""Hooks where there are many package.json files to read, or no file list to find them in."""

import json

import pytest

from listwatch.extract.sites.jsdelivr import installation
from listwatch.extract.sites.jsdelivr.extractor import JsdelivrExtractor
from tests.support.crawling import Watch
from tests.support.incidents import npm
from tests.support.package_site import PackageSite
from tests.support.server import Reply, Server, pages

HOOKED = {"scripts": {"postinstall": "node x.js"}}


def watching(database, site):
    return Watch(database, type="jsdelivr", api_url=site.url, cdn_url=site.url, packages="kelp")


def answer(value, status=200):
    return Reply(json.dumps(value), status, "application/json")


async def test_what_an_upgrade_finds_in_an_old_release_is_baseline(database, monkeypatch):
    inner = {f"node_modules/p{number}/package.json": HOOKED for number in range(40)}
    with PackageSite([npm("kelp", "1.0.0", inner=inner, bin="index.js")]) as site:
        watch = watching(database, site)
        with monkeypatch.context() as before:
            before.setattr(JsdelivrExtractor, "version", 1)
            before.setattr(installation, "installation", lambda *_: [])
            await watch.crawl()
        added = await watch.crawl()
    assert {("added", "bin:kelp"), *(("added", f"node_modules/p{it}:postinstall") for it in range(40))} <= set(added)
    assert all(it.baseline for it in watch.changes)


@pytest.fixture
def too_large():
    table = {
        "/v1/packages/npm/kelp": answer({"type": "npm", "name": "kelp", "versions": [{"version": "1.0.0"}]}),
        "/v1/packages/npm/kelp@1.0.0": answer({"message": "Package size exceeded the configured limit."}, 403),
        "/npm/kelp@1.0.0/package.json": answer({**HOOKED, "bundleDependencies": ["reed", "../x"]}),
        "/npm/kelp@1.0.0/binding.gyp": answer({}),
        "/npm/kelp@1.0.0/node_modules/reed/package.json": answer(HOOKED),
    }
    with Server(pages(table)) as site:
        site.table = table
        yield site


async def test_hooks_are_read_where_the_file_list_is_refused(database, too_large):
    watch = watching(database, too_large)
    keys = ["binding.gyp", "node_modules/reed:postinstall", "pkg:npm/kelp@1.0.0", "postinstall"]
    assert await watch.crawl() == [("added", key) for key in keys]
    assert "Package size exceeded the configured limit" in watch.reasons
    too_large.table["/npm/kelp@1.0.0/package.json"] = Reply(status=403)
    assert await watch.crawl() == []
    assert "hooks are unknown too" in watch.reasons


async def test_another_refusal_is_a_failure(database, too_large):
    too_large.table["/v1/packages/npm/kelp@1.0.0"] = Reply("<h1>Blocked</h1>", 403)
    watch = watching(database, too_large)
    assert await watch.crawl() == [("added", "pkg:npm/kelp@1.0.0")]
    assert "HTTP 403" in watch.reasons
