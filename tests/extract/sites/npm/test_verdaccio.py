"""A real registry, to which real npm publishes."""

import hashlib
import json

import pytest

from tests.support.crawling import Watch
from tests.support.verdaccio import verdaccio

pytestmark = pytest.mark.external

NAME, PURL = "@sea/kelp", "pkg:npm/%40sea/kelp"


async def test_a_private_package_from_its_first_release_to_an_unpublish(database, tmp_path, monkeypatch):
    with verdaccio(tmp_path) as registry:
        registry.publish(NAME, "1.0.0", {"index.js": "1"})
        watch = Watch(database, type="npm", url=registry.url, packages=NAME)
        assert await watch.crawl() == []
        assert "401" in watch.reasons

        monkeypatch.setenv("NPM_TOKEN", registry.token)
        watch.keys["token"] = "${NPM_TOKEN}"
        assert await watch.crawl() == [("added", "index.js"), ("added", "package.json"), ("added", f"{PURL}@1.0.0")]
        assert await watch.crawl() == []
        assert watch.report.unchanged == 2

        reed = json.dumps({"name": "reed", "version": "2.0.0", "scripts": {"preinstall": "node r.js"}})
        files = {"cli.js": "2", "binding.gyp": "{}", f"{'d' * 160}/é.js": "3", "node_modules/reed/package.json": reed}
        manifest = {"bin": "./cli.js", "dependencies": {"reed": "^2"}, "bundleDependencies": ["reed"]}
        folder = registry.publish(NAME, "1.0.1", files, scripts={"postinstall": "./node_modules/.bin/x"}, **manifest)
        await watch.crawl()
        assert not watch.reasons
        news = [it.entry for it in watch.changes if not it.baseline]
        assert {it.key: it.sha256 for it in news if it.kind == "file"} == {
            path: hashlib.sha256((folder / path).read_bytes()).hexdigest() for path in (*files, "package.json")
        }
        assert sorted(it.key for it in news if it.kind in ("hook", "entry_point", "dependency")) == [
            *("bin:kelp", "binding.gyp", "node_modules/reed:preinstall", "postinstall", "reed@^2")
        ]
        [release] = [it for it in await watch.entries() if it.key == f"{PURL}@1.0.1"]
        assert release.attrs["verified"] is True
        assert release.modified

        registry.npm("unpublish", f"{NAME}@1.0.1")
        assert await watch.crawl() == [("removed", f"{PURL}@1.0.1")]
