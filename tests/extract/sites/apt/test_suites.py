"""What is particular to apt: suites, architectures, flat repositories and Release's fields."""

import gzip
from dataclasses import replace
from datetime import timedelta
from email.utils import format_datetime

import pytest

from listwatch.errors import ConfigError
from listwatch.text.times import now
from tests.support.crawling import Watch, make_source
from tests.support.repositories.imitations import Apt, Package, paragraph, release, sha256
from tests.support.server import Reply, Server

FOO, DOC = Package("foo", depends=()), Package("doc", arch="all", depends=())
BOTH = ("amd64", "arm64")


@pytest.fixture
def apt():
    return Apt()


@pytest.fixture
def site(apt):
    with Server(apt) as site:
        yield site


@pytest.fixture
def watch(database, apt, site):
    return Watch(database, **apt.keys(site))


def listing(package):
    return f"pkg:deb/acme/{package.name}@{package.version}?arch={package.arch}"


async def test_two_architectures_are_two_listings_and_share_what_is_for_all(apt, watch):
    arm = replace(FOO, arch="arm64")
    apt.publish([FOO, arm, DOC], architectures=BOTH)
    assert await watch.crawl() == sorted(("added", listing(it)) for it in (FOO, arm, DOC))
    apt.publish([replace(FOO, version="2-1"), DOC], architectures=BOTH)
    await watch.crawl()
    successors = {it.entry.key: it.entry.attrs.get("replaced_by") for it in watch.changes if it.type == "removed"}
    assert successors == {listing(FOO): "2-1", listing(arm): None}


async def test_a_build_goes_only_when_its_last_suite_drops_it(apt, watch):
    watch.keys["suites"] = ["stable", "testing"]
    shared = replace(FOO, depends=("libc",))
    apt.publish([shared, DOC])
    apt.publish([shared, DOC], "testing")
    await watch.crawl()
    # Not even while the other suite cannot be read.
    apt.publish([DOC])
    del apt.files["dists/testing/InRelease"]
    assert await watch.crawl() == []
    assert "404" in watch.reasons
    apt.publish([DOC], "testing")
    assert await watch.crawl() == [("removed", "libc"), ("removed", listing(FOO))]


async def test_a_later_version_in_another_suite_replaces_nothing(apt, watch):
    watch.keys["suites"] = ["stable", "testing"]
    apt.publish([FOO, DOC])
    apt.publish([replace(FOO, version="2-1")], "testing")
    await watch.crawl()
    apt.publish([DOC])
    await watch.crawl()
    assert [change.entry.attrs.get("replaced_by") for change in watch.changes] == [None]


async def test_suites_with_different_files_under_one_version_each_have_theirs(apt, watch):
    watch.keys["suites"] = ["stable", "testing"]
    other, apart = replace(FOO, build="other", folder="pool/testing"), listing(FOO) + "&distro=testing"
    apt.publish([FOO, DOC])
    apt.publish([other], "testing")
    await watch.crawl()
    digests = {entry.listing: entry.sha256 for entry in await watch.entries()}
    assert digests == {listing(FOO): sha256(FOO.body), apart: sha256(other.body), listing(DOC): sha256(DOC.body)}
    assert (await watch.crawl(full=True), watch.reasons) == ([], "")
    apt.publish([DOC])
    assert await watch.crawl() == [("removed", listing(FOO))]
    apt.publish([replace(other, build="again")], "testing")
    await watch.crawl()
    assert [(it.entry.listing, it.mutated) for it in watch.changes] == [(apart, True)]


async def test_a_shared_build_that_is_rebuilt_elsewhere_is_one_mutation(apt, watch):
    watch.keys["suites"] = ["stable", "testing"]
    for package in (FOO, replace(FOO, build="other", folder="elsewhere")):
        apt.publish([package])
        apt.publish([package], "testing")
        await watch.crawl()
    assert ([(it.entry.listing, it.mutated) for it in watch.changes], watch.reasons) == ([(listing(FOO), True)], "")


async def test_editing_the_options_records_no_news(apt, watch):
    apt.publish([FOO, replace(FOO, arch="arm64"), DOC], architectures=BOTH)
    apt.publish([Package("bar")], "testing")
    for keys in ({"architectures": "amd64"}, {"architectures": []}, {"architectures": "arm64"}, {"suites": "testing"}):
        watch.keys |= keys
        await watch.crawl()
        assert all(change.baseline and change.type == "added" for change in watch.changes), keys


async def test_what_the_options_name_and_release_lacks_is_reported(apt, watch):
    apt.publish([FOO])
    watch.keys |= {"components": "updates/main extra", "architectures": ["amd64", "x86_64"]}
    assert await watch.crawl() == [("added", listing(FOO))]
    assert "no component extra, only main" in watch.reasons
    assert "no architecture x86_64, only amd64" in watch.reasons


async def test_a_partial_mirror_and_a_wrong_suite_name_the_remedy(apt, watch):
    apt.publish([FOO], architectures=BOTH)
    del apt.files["dists/stable/main/binary-arm64/Packages.xz"]
    watch.keys["suites"] = ["stable", "stabel"]
    assert await watch.crawl() == [("added", listing(FOO))]
    assert "set `architectures`" in watch.reasons
    assert "the suite stabel has no InRelease or Release" in watch.reasons


async def test_a_release_expires_though_it_is_unchanged(apt, watch, monkeypatch):
    apt.publish([FOO], Valid_Until=format_datetime(now() + timedelta(days=7)).replace("+0000", "UTC"))
    await watch.crawl()
    assert watch.reasons == ""
    later = now() + timedelta(days=8)
    for module in ("crawl.read.reading", "extract.sites.apt.extractor"):
        monkeypatch.setattr(f"listwatch.{module}.now", lambda: later)
    assert await watch.crawl() == []
    assert "the mirror has stopped" in watch.reasons
    watch.keys["check_valid_until"] = False
    await watch.crawl()
    assert watch.reasons == ""


async def test_a_new_date_alone_fetches_no_index_and_a_plain_release_costs_one_request(apt, site, watch):
    for day in (1, 2):
        apt.publish([FOO], Date=f"0{day} Mar 2026 12:00:00 UTC")
        apt.files["dists/stable/Release"] = apt.files.pop("dists/stable/InRelease")
        site.requests.clear()
        await watch.crawl()
    assert (site.targets, watch.changes) == (["/dists/stable/Release"], [])


async def test_by_hash_reads_an_index_whose_name_is_in_mid_update(apt, watch):
    apt.publish([FOO], Acquire_By_Hash="yes")
    folder = "dists/stable/main/binary-amd64/"
    index = apt.files[folder + "Packages.xz"]
    apt.files |= {f"{folder}by-hash/SHA256/{sha256(index)}": index, folder + "Packages.xz": b"half"}
    assert await watch.crawl() == [("added", listing(FOO))]


async def test_an_older_release_from_a_lagging_mirror_is_not_taken(apt, site, watch):
    def dated(day):
        def answer(request):
            reply = apt(request)
            reply.headers["Last-Modified"] = f"Mon, 0{day} Mar 2026 12:00:00 GMT"
            return reply

        return answer

    apt.publish([replace(FOO, version="2-1")])
    site.answer = dated(2)
    await watch.crawl()
    apt.publish([FOO])
    site.answer = dated(1)
    assert await watch.crawl() == []


async def test_a_server_may_send_a_gz_index_with_a_content_encoding(apt, site, watch):
    plain = paragraph(FOO).encode()
    packed, path = gzip.compress(plain), "main/binary-amd64/Packages"
    apt.files["dists/stable/Release"] = release({path: plain, f"{path}.gz": packed}, Origin="Acme").encode()
    site.answer = lambda it: Reply(packed, headers={"Content-Encoding": "gzip"}) if it.path.endswith(".gz") else apt(it)
    assert await watch.crawl() == [("added", listing(FOO))]


@pytest.mark.parametrize("has_release", [True, False])
async def test_a_flat_repository(apt, site, watch, has_release):
    def publish(*packages):
        apt.files = {"flat/Packages.gz": gzip.compress("".join(map(paragraph, packages)).encode(), mtime=0)}
        if has_release:
            apt.files["flat/Release"] = release({"Packages.gz": apt.files["flat/Packages.gz"]}).encode()

    watch.keys |= {"suites": ["flat/"], "vendor": "Acme", "architectures": ["amd64"]}
    publish(FOO, replace(FOO, arch="arm64"))
    assert await watch.crawl() == [("added", listing(FOO))]
    assert watch.changes[0].entry.url == f"{site.url}/pool/foo_1.2-1_amd64.deb"
    assert await watch.crawl() == []
    publish(DOC)
    assert await watch.crawl() == [("added", listing(DOC)), ("removed", listing(FOO))]
    assert watch.reasons == ""
    # Without its Release, a repository would lose its name and its digests.
    apt.files.pop("flat/Release" if has_release else "flat/Packages.gz")
    assert await watch.crawl() == []
    assert "404" in watch.reasons


@pytest.mark.parametrize(("suites", "cause"), [([], "suites"), ("../up", "not one suite")])
def test_wrong_suites_are_explained(suites, cause):
    with pytest.raises(ConfigError, match=cause):
        make_source(type="apt", url="https://example.org/", suites=suites)


async def test_contents_that_stop_or_start_are_no_news_and_hold_nothing_up(apt, watch):
    def without_contents():
        lines = apt.files[apt.top].splitlines(keepends=True)
        apt.files[apt.top] = b"".join(line for line in lines if b"Contents" not in line)

    watch.keys["files"] = True
    apt.publish([FOO, DOC])
    without_contents()
    await watch.crawl()
    assert "lists no Contents" in watch.reasons
    apt.publish([FOO, DOC])
    await watch.crawl()
    assert [change.baseline for change in watch.changes] == [True, True]
    apt.publish([FOO])
    without_contents()
    assert await watch.crawl() == [("removed", listing(DOC))]
