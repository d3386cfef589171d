"""`pypi` against a real devpi, which mirrors nothing."""

import pytest

from tests.support.crawling import Watch
from tests.support.devpi import LOGIN, devpi, upload
from tests.support.programs import call

pytestmark = pytest.mark.external


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    with devpi(tmp_path_factory.mktemp("devpi")) as url:
        yield url


@pytest.mark.parametrize(("name", "path"), [("kelp", "+simple/"), ("reed", "")])
async def test_uploads_overwrites_and_deletions_are_seen(database, index, name, path):
    def news():
        found = [it for it in watch.changes if it.entry.kind in ("release", "hook") and not it.baseline]
        assert watch.reasons == ""
        return sorted({(it.type, it.entry.kind, it.entry.package.partition("@")[2], it.mutated) for it in found})

    watch = Watch(database, type="pypi", url=index + path, projects=name, catch_up=True)
    for version in ("1.0", "2.0"):
        upload(index, name, version)
    assert ("added", f"{name}/__init__.py") in await watch.crawl(), watch.reasons
    assert await watch.crawl() == []

    upload(index, name, "1.1", {"start.pth": "import os"})
    upload(index, name, "2.1")
    await watch.crawl()
    assert news() == [("added", "hook", "1.1", False), *(("added", "release", it, False) for it in ("1.1", "2.1"))]

    upload(index, name, "1.0", {"sitecustomize.py": "import os"})
    call("DELETE", f"{index}{name}/1.1", headers=LOGIN)
    await watch.crawl()
    assert news() == [
        ("added", "hook", "1.0", False),
        ("changed", "release", "1.0", True),
        ("removed", "release", "1.1", False),
    ]

    watch.keys["projects"] = [name, "absent"]
    assert await watch.crawl() == []
    assert 'skip = ["absent"]' in watch.reasons
