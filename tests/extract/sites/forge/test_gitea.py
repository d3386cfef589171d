"""`forge` against a real Gitea."""

import pytest

from tests.support.crawling import Watch
from tests.support.downloads.imitations import sha256, sums
from tests.support.downloads.real import Gitea
from tests.support.programs import call

pytestmark = pytest.mark.external


@pytest.fixture(scope="module")
def gitea():
    with Gitea.started() as server:
        yield server


async def test_releases_on_several_pages_are_watched(gitea, database):
    gitea.create("tool", public=True)
    tags = ["v1.0", "v1.1", "cli/v2+b", "v1.2-rc1"]
    releases = {tag: gitea.release("tool", tag, prerelease="rc" in tag) for tag in tags}
    assets = {tag: gitea.upload(release, "tool é+1.zip", tag.encode()) for tag, release in releases.items()}
    gitea.release("tool", "v9", draft=True)
    watch = Watch(database, type="forge", url=f"{gitea.url}/acme/tool/releases", token=gitea.token)
    await watch.crawl()
    assert watch.report.ok, watch.reasons
    entries = await watch.entries()
    assert len(tags) > gitea.PAGE_SIZE
    assert sorted(it.attrs["version"] for it in entries if it.kind == "release") == sorted(tags)
    assert sorted(call("GET", it.url).decode() for it in entries if it.kind == "file") == sorted(tags)
    assert gitea.call("GET", assets["v1.0"])["download_count"] == 1
    assert await watch.crawl() == []

    gitea.call("DELETE", assets["v1.0"])
    gitea.upload(releases["v1.0"], "tool é+1.zip", b"evil")
    gitea.upload(releases["v1.1"], "tool é+1.zip", b"twin")
    gitea.call("DELETE", releases["v1.2-rc1"])
    gitea.upload(gitea.release("tool", "v1.2"), "tool é+1.zip", b"v1.2")
    await watch.crawl()
    assert watch.report.ok, watch.reasons
    assert sorted((it.entry.package.partition("@")[2], it.entry.kind, it.type, it.mutated) for it in watch.changes) == [
        ("v1.0", "file", "changed", True),
        ("v1.1", "file", "added", True),
        ("v1.2", "file", "added", False),
        ("v1.2", "release", "added", False),
        ("v1.2-rc1", "release", "removed", False),
    ]
    assert not any(it.baseline for it in watch.changes)


async def test_a_private_repository_and_its_checksums_need_the_token(gitea, database):
    gitea.create("closed", public=False)
    release = gitea.release("closed", "v1")
    for name, body in {"a.zip": b"a", "checksums.txt": sums({"dist/a.zip": b"a"})}.items():
        gitea.upload(release, name, body)
    watch = Watch(database, type="forge", url=f"{gitea.url}/acme/closed.git", checksums=True)
    assert await watch.crawl() == []
    assert "needs a `token`" in watch.reasons
    watch.keys["token"] = gitea.token
    await watch.crawl()
    assert watch.report.ok, watch.reasons
    assert [(it.entry.key, it.entry.sha256, it.baseline) for it in watch.changes if it.entry.sha256] == [
        ("a.zip", sha256(b"a"), True)
    ]


def test_a_repository_s_page_is_told_and_a_download_identified(gitea, cli):
    gitea.create("App", public=True)
    release, body = gitea.release("App", "v3.0"), b"the bytes of a program, long enough to be evidence"
    for name, contents in {"app.bin": body, "app.exe": b"other", "app.bin.sha256": sums({"app.bin": body})}.items():
        gitea.upload(release, name, contents)
    assert "a forge source" in cli.run("add", f"{gitea.url}/acme/App/releases", "--name", "app").stderr
    file = cli.config / "sources" / "app.toml"
    file.write_text(f"checksums = true\n{file.read_text()}")
    cli.run("crawl")
    (cli.folder / "downloads").mkdir()
    (cli.folder / "downloads" / "app.bin").write_bytes(body)
    [found] = cli.records("identify", "downloads")
    assert (found["verdict"], found["package"]) == ("match", "pkg:generic/127.0.0.1/acme/app@v3.0")
