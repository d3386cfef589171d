"""Repositories made by apt-ftparchive and createrepo_c, and a real docker-registry, against their own clients."""

import hashlib

import pytest

from listwatch.text.purl import parse_purl
from tests.support.crawling import Watch
from tests.support.repositories.real import RealApt, RealRegistry, RealRpm
from tests.support.server import Server, static

pytestmark = pytest.mark.external


@pytest.mark.parametrize("tools", [RealApt, RealRpm])
async def test_the_index_is_what_the_package_manager_reports(database, tmp_path, tools):
    repository = tools(tmp_path)
    old = repository.build("libfoo", "1.2-1", tools.arch)
    doc = repository.build("doc", "1:2.0~rc1+b-1", tools.portable, requires="libfoo")
    repository.build("bar++", "3-1", tools.arch, requires="libfoo")

    async def events():
        await watch.crawl()
        releases = [change for change in watch.changes if change.entry.kind == "release"]
        return sorted(
            (it.type, it.entry.package.rpartition("/")[2], it.mutated, it.entry.attrs.get("replaced_by"))
            for it in releases
        )

    async def assert_as_reported():
        entries = await watch.entries()
        releases = [(parse_purl(entry.listing), entry) for entry in entries if entry.kind == "release"]
        indexed = {(purl.name.removeprefix("acme/"), purl.full_version, purl.arch, it.size) for purl, it in releases}
        assert (indexed, watch.reasons) == (repository.reported(site.url), "")
        for _, entry in releases:
            file = repository.root / entry.url.removeprefix(f"{site.url}/")
            assert entry.sha256 == hashlib.sha256(file.read_bytes()).hexdigest()
        paths = {entry.path for entry in entries if entry.kind == "file"}
        assert paths == {f"usr/share/{name}/read me" for name, *_ in indexed}
        assert [entry.name for entry in entries if entry.kind == "dependency"] == ["libfoo"] * (len(indexed) - 1)

    with Server(static(repository.root)) as site:
        watch = Watch(database, url=site.url, files=True, **dict(tools.keys))
        repository.index()
        assert len(await events()) == 3
        await assert_as_reported()

        repository.index()
        assert await watch.crawl() == []

        old.unlink()
        repository.build("libfoo", "1.2-2", tools.arch)
        repository.index()
        assert await events() == [("added", "libfoo@1.2-2", False, None), ("removed", "libfoo@1.2-1", False, "1.2-2")]

        repository.build("libfoo", "1.2-2", tools.arch, text="rebuilt")
        repository.index()
        assert await events() == [("changed", "libfoo@1.2-2", True, None)]
        assert len(watch.changes) == 1

        # The new top file has arrived, and the old indexes are still there.
        before = {file: file.read_bytes() for file in repository.root.rglob("*.[gx]z")}
        doc.unlink()
        repository.index()
        after = {file: file.read_bytes() for file in repository.root.rglob("*.[gx]z")}
        swap(after, before)
        assert await watch.crawl() == []
        assert watch.reasons
        swap(before, after)
        assert [(kind, name[:3], successor) for kind, name, _, successor in await events()] == [
            ("removed", "doc", None)
        ]
        await assert_as_reported()


def swap(going, coming):
    for file in going:
        file.unlink()
    for file, data in coming.items():
        file.write_bytes(data)


async def test_the_tags_are_what_skopeo_reports(database, tmp_path):
    with RealRegistry.started(tmp_path) as registry:
        registry.push("1.0", "one")
        registry.push("1.1", "two", form="v2s2")
        registry.push("1.2", "three", platforms=("amd64", "arm64"))
        registry.push("latest", "four", form="v2s2", platforms=("amd64", "arm64"))
        watch = Watch(database, type="oci", url=f"{registry.url}/acme/tool", immutable=["1.*"])
        await watch.crawl()
        entries = await watch.entries()
        assert {entry.key: entry.sha256 for entry in entries} == registry.reported()
        assert len({entry.attrs["media_type"] for entry in entries}) == 4
        assert await watch.crawl() == []

        registry.delete("1.0")
        registry.push("1.1", "pushed again")
        registry.push("1.3", "five")
        registry.push("latest", "five")
        assert await watch.crawl() == [("added", "1.3"), ("changed", "1.1"), ("changed", "latest"), ("removed", "1.0")]
        assert [change.entry.key for change in watch.changes if change.mutated] == ["1.1"]
        assert {entry.key: entry.sha256 for entry in await watch.entries()} == registry.reported()
        assert watch.reasons == ""
