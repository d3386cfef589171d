"""`bucket` against real MinIO and Azurite."""

import pytest

from tests.support.crawling import Watch
from tests.support.downloads.imitations import sha256, sums
from tests.support.downloads.real import Azurite, Minio

pytestmark = pytest.mark.external

AWKWARD = [
    "a b.txt",
    "a+b.txt",
    "100%.txt",
    "%2F.txt",
    "é/日本語 😀.bin",
    "<&>\"'.xml",
    "q?x=1#y",
    " lead",
    "tab\there",
]


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    with Minio.started(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture(scope="module")
def azurite(tmp_path_factory):
    with Azurite.started(tmp_path_factory.mktemp("azurite")) as server:
        yield server


async def files_of(watch):
    return {it.path: it for it in await watch.entries() if it.kind == "file"}


async def test_a_public_bucket_of_two_pages_is_watched_in_both_versions(minio, database):
    files = {f"{number % 7}/{number}.bin": b"x" * (number % 5) for number in range(1005)}
    minio.create("public", public=True)
    minio.put_many("public", {f"night ly/{key}": body for key, body in files.items()})
    for key in [*(f"night ly/{it}" for it in [*AWKWARD, "bell\a"]), "night ly.txt", "other/x"]:
        minio.put("public", key, b"odd")
    minio.put("public", "night ly/empty/", b"")
    expected = {key: len(body) for key, body in files.items()} | dict.fromkeys([*AWKWARD, "bell\a"], 3)
    watch = Watch(database, type="bucket", url=f"{minio.url}/public/night ly", immutable=["*.bin"])
    await watch.crawl()
    assert (watch.report.ok, watch.report.pages) == (True, 2), watch.reasons
    assert {path: it.size for path, it in (await files_of(watch)).items()} == expected
    assert {it.path for it in await watch.entries() if it.kind == "dir"} == {*"0123456", "é", "empty"}
    assert await watch.crawl() == []

    minio.put("public", "night ly/6/993.bin", b"yyy")
    minio.put("public", "night ly/0/new.bin", b"")
    for key in ("0/0.bin", "bell%07"):
        minio.call("DELETE", f"/public/night%20ly/{key}")
    news = [("added", "0/new.bin"), ("changed", "6/993.bin"), ("removed", "0/0.bin"), ("removed", "bell\a")]
    assert await watch.crawl() == news
    assert [it.entry.key for it in watch.changes if it.mutated] == ["6/993.bin"]

    watch.keys["service"] = "s3v1"
    assert await watch.crawl() == []
    assert (watch.report.ok, watch.report.pages) == (True, 2), watch.reasons


async def test_a_private_bucket_is_read_with_its_keys_alone(minio, database, monkeypatch):
    files = {name: name.encode() for name in AWKWARD[:6]}
    minio.create("private", public=False)
    for key, body in (files | {"SHA256SUMS": sums(files), "x+ y": b"x", "x+ y.sha256": sums({"-": b"x"})}).items():
        minio.put("private", f"a+b é/{key}", body)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", minio.ACCESS_KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", minio.SECRET_KEY)
    watch = Watch(database, type="bucket", url=f"{minio.url}/private/a+b é/", checksums=True)
    assert await watch.crawl() == []
    assert "403 Forbidden (AccessDenied)" in watch.reasons
    assert "`access_key`" in watch.reasons

    watch.keys |= {"access_key": "${AWS_ACCESS_KEY_ID}", "secret_key": "not the secret"}
    assert await watch.crawl() == []
    assert "SignatureDoesNotMatch" in watch.reasons

    watch.keys["secret_key"] = "${AWS_SECRET_ACCESS_KEY}"
    await watch.crawl()
    assert watch.report.ok, watch.reasons
    assert all(it.baseline for it in watch.changes)
    digests = {path: it.sha256 for path, it in (await files_of(watch)).items() if it.sha256}
    assert digests == {name: sha256(body) for name, body in (files | {"x+ y": b"x"}).items()}


def test_a_folder_s_address_is_told_for_a_bucket(minio, cli):
    minio.create("detected", public=True)
    minio.put("detected", "tools/a.zip", b"a")
    assert "a bucket source, with 1 entry" in cli.run("add", f"{minio.url}/detected/tools/").stderr
    cli.run("crawl")
    assert [it["path"] for it in cli.records("search")] == ["a.zip"]


@pytest.mark.parametrize("public", [True, False])
async def test_an_azure_container_is_watched(azurite, database, public):
    name, files = f"container-{public}".lower(), {it: it.encode() for it in AWKWARD[:7]}
    azurite.create(name, public=public)
    for key, body in (files | {"SHA256SUMS": sums(files)}).items():
        azurite.put(name, f"out/{key}", body)
    watch = Watch(database, type="bucket", url=f"{azurite.url}/{name}/out/", checksums=True)
    if not public:
        assert await watch.crawl() == []
        assert "`sas_token`" in watch.reasons
        watch.keys["sas_token"] = f"?{azurite.sas_token}"
    await watch.crawl()
    assert watch.report.ok, watch.reasons
    found = await files_of(watch)
    assert {path: it.sha256 for path, it in found.items()} == {it: sha256(files[it]) for it in files} | {
        "SHA256SUMS": None
    }
    assert not any("sig=" in it.url for it in found.values())

    azurite.put(name, "out/a b.txt", b"A B.TXT")
    azurite.call("DELETE", f"{name}/out/a%2Bb.txt")
    assert await watch.crawl() == [("changed", "a b.txt"), ("removed", "a+b.txt")]
