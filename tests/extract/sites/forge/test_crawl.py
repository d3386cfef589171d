"""`forge` against imitations of GitHub and GitLab."""

import os
import random
import time
from contextlib import suppress
from datetime import timedelta

import pytest

from listwatch.errors import PageError
from listwatch.extract.detection import keys_for_page, keys_for_url
from listwatch.extract.sites.forge import ForgeExtractor
from listwatch.identify.identify import identify_files
from listwatch.identify.inputs import gather
from listwatch.model.page import Link, Page, PartNeeded
from listwatch.present.wording import what_changed
from listwatch.text.times import now
from tests.support.alerts import all_alerts, crawl
from tests.support.crawling import Watch, make_source
from tests.support.downloads.imitations import Forge, sha256, spoil, sums
from tests.support.fuzz import mutations
from tests.support.server import Reply, Request, Server

SEEDS = int(os.environ.get("LISTWATCH_FAULT_SEEDS", 2))


def forge_with(count, kind="github", **options):
    forge = Forge(kind, **options)
    for number in range(count):
        forge.publish(f"v1.{number}", {"tool.zip": b"v%d" % number, "notes.txt": b"notes"})
    return forge


def watching(database, site, **keys):
    return Watch(database, type="forge", url=f"{site.url}/acme/tool", **keys)


def news(watch):
    """The version, name, type and being mutated of each change."""
    return sorted(
        (it.entry.package.partition("@")[2], it.entry.path or "", it.type, it.mutated)
        for it in watch.changes
        if not it.baseline
    )


async def versions(watch):
    return sorted(it.attrs["version"] for it in await watch.entries() if it.kind == "release")


@pytest.mark.parametrize("digests", [True, False])
async def test_whatever_happens_to_a_published_asset_is_a_mutation(database, digests):
    forge = forge_with(7, digests=digests)
    with Server(forge) as site:
        watch = watching(database, site, api_url=f"{site.url}/api/v3")
        await watch.crawl()
        assert len(site.requests) == 3
        assert await watch.crawl() == []
        forge.upload("v1.0", "tool.zip", b"XX")
        forge.upload("v1.1", "tool.zip", b"v1")
        forge.upload("v1.2", "extra.sh", b"")
        del forge.releases["v1.3"][1]["notes.txt"]
        await watch.crawl()
    assert news(watch) == [
        ("v1.0", "tool.zip", "changed", True),
        # The same bytes again, which only a digest can show.
        ("v1.1", "tool.zip", "changed", not digests),
        ("v1.2", "extra.sh", "added", True),
        ("v1.3", "notes.txt", "removed", True),
    ]


@pytest.mark.parametrize("kind", ["github", "gitlab"])
@pytest.mark.parametrize(("minutes", "is_late"), [(10, False), (180, True)])
async def test_the_first_uploads_of_a_new_release_are_no_mutation(database, kind, minutes, is_late):
    forge, published = forge_with(1, kind), (now() - timedelta(minutes=minutes)).isoformat()
    with Server(forge) as site:
        watch = watching(database, site)
        await watch.crawl()
        forge.publish("v2", {"a.zip": b"a"}, published_at=published, released_at=published)
        await watch.crawl()
        forge.upload("v2", "b.zip", b"b")
        del forge.releases["v2"][1]["a.zip"]
        await watch.crawl()
        assert news(watch) == [("v2", "a.zip", "removed", True), ("v2", "b.zip", "added", is_late)]
        forge.upload("v2", "a.zip", b"X")
        await watch.crawl()
    assert news(watch) == [("v2", "a.zip", "added", True)]


async def test_a_new_release_is_compared_with_the_one_before_and_a_deleted_one_is_kept(database):
    forge = forge_with(3)
    with Server(forge) as site:
        watch = watching(database, site)
        await watch.crawl()
        forge.publish("v1.10", {"tool.zip": b"ten", "notes.txt": b"notes", "new.sh": b""})
        forge.publish("v2", draft=True)
        await watch.crawl()
        deltas = {it.entry.name: it.delta for it in watch.changes if it.entry.kind == "file"}
        assert deltas == {"tool.zip": "changed", "notes.txt": "same", "new.sh": "new"}
        del forge.releases["v1.0"]
        assert await watch.crawl() == [("removed", "pkg:generic/127.0.0.1/acme/tool@v1.0")]
        forge.publish("v1.0", {"tool.zip": b"XX", "notes.txt": b"notes"})
        await watch.crawl()
    assert [it for it in news(watch) if it[3]] == [("v1.0", "tool.zip", "changed", True)]


async def test_an_asset_of_the_same_size_without_a_digest_is_not_called_the_same(database):
    with Server(forge_with(2, digests=False)) as site:
        watch = watching(database, site)
        await watch.crawl()
    assert {it.delta for it in watch.changes if it.entry.package.endswith("v1.1")} == {"changed"}


async def test_assets_that_were_not_downloaded_are_not_missing(database, tmp_path):
    forge, files = Forge(), {name: name.encode() * 20 for name in ("a.zip", "b.zip", "c.zip")}
    forge.publish("v1", files)
    with Server(forge) as site:
        await watching(database, site).crawl()
    (folder := tmp_path / "downloads").mkdir()
    for name in ("a.zip", "b.zip"):
        (folder / name).write_bytes(files[name])
    found = await identify_files(database, await gather(database, [folder]))
    assert [it.verdict for it in found.findings] == ["match", "match"]


async def test_each_swap_of_an_asset_is_an_alert(database):
    forge = Forge(digests=False)
    forge.publish("v1", {"a.zip": b"good", "SHA256SUMS": sums({"a.zip": b"good"})})
    with Server(forge) as site:
        keys = watching(database, site, checksums=True).keys
        await crawl(database, keys)
        for body in (b"evil", b"vile"):
            forge.upload("v1", "a.zip", body)
            await crawl(database, keys)
    reasons = [reason for alert in await all_alerts(database) for reason in alert.reasons]
    assert [(it.rule, "its listed checksum did not change" in it.text) for it in reasons] == [("mutated", True)] * 2


async def test_on_gitlab_a_moved_tag_and_a_repointed_link_are_mutations(database):
    forge = forge_with(4, "gitlab")
    forge.publish("v2", {"a.zip": b"a", "SHA256SUMS": sums({"a.zip": b"a"})}, commit={"id": "a" * 40})
    with Server(forge) as site:
        watch = watching(database, site, checksums=True)
        await watch.crawl()
        assert watch.report.ok, watch.reasons
        assert [it.sha256 for it in await watch.entries() if it.name == "a.zip"] == [sha256(b"a")]
        forge.releases["v2"][0]["commit"] = {"id": "b" * 40}
        site.answer = lambda request: (reply := forge(request)) and _replaced(reply, "files/v1.0/tool", "elsewhere")
        await watch.crawl()
    assert news(watch) == [("v1.0", "tool.zip", "changed", True), ("v2", "", "changed", True)]


def _replaced(reply, old, new):
    reply.body = reply.body.replace(old, new) if isinstance(reply.body, str) else reply.body
    return reply


@pytest.mark.parametrize("digests", [True, False])
async def test_a_swap_that_the_checksum_asset_does_not_follow_is_said(database, digests):
    forge = Forge(digests=digests)
    forge.publish("v1", {"a.zip": b"good", "SHA256SUMS": sums({"a.zip": b"good"})})
    with Server(forge) as site:
        watch = watching(database, site, api_url=f"{site.url}/api/v3", token="hush")
        await watch.crawl()
        watch.keys["checksums"] = True
        assert await watch.crawl() == []
        assert site.requests[-1].headers["Authorization"] == "Bearer hush"
        site.requests.clear()
        assert await watch.crawl() == []
        assert len(site.requests) == 1
        forge.upload("v1", "a.zip", b"evil")
        await watch.crawl()
    [change] = watch.changes
    assert (change.mutated, change.entry.sha256) == (True, sha256(b"evil") if digests else None)
    assert "its listed checksum did not change" in what_changed(change)


@pytest.mark.parametrize(
    ("keys", "selected"),
    [
        ({"versions": 4}, ["tool-2.1", "v1.2", "v1.3", "v1.4"]),
        ({"versions": ">=1.4"}, ["tool-2.1", "v1.4"]),
        ({"skip": ["v1.[0-3]", "nightly"]}, ["tool-2.1", "v1.4"]),
    ],
)
async def test_versions_and_skip_select_and_widening_them_is_no_news(database, keys, selected):
    forge = forge_with(5)
    forge.publish("tool-2.1")
    forge.publish("nightly", prerelease=True)
    with Server(forge) as site:
        watch = watching(database, site, **keys)
        await watch.crawl()
        assert await versions(watch) == selected
        watch.keys |= {"versions": "all", "skip": []}
        await watch.crawl()
    assert await versions(watch) == sorted(forge.releases)
    assert news(watch) == []


@pytest.mark.parametrize("catch_up", [True, False])
async def test_catch_up_reads_every_release_between_two_crawls(database, catch_up):
    forge = forge_with(5)
    with Server(forge) as site:
        watch = watching(database, site, versions=1, catch_up=catch_up)
        await watch.crawl()
        for tag in ("v1.2.1", "v2.0", "v2.1", "v2.2"):
            forge.publish(tag, {"tool.zip": tag.encode()})
        forge.publish("v3-rc1", prerelease=True)
        forge.upload("v1.4", "tool.zip", b"XX")
        await watch.crawl()
        assert [it[0] for it in news(watch) if not it[1]] == ["v1.2.1", "v2.0", "v2.1", "v2.2"][0 if catch_up else 3 :]
        assert ("v1.4", "tool.zip", "changed", True) in news(watch)
        assert await watch.crawl() == []


async def test_what_slides_past_the_cap_is_not_removed(database):
    forge = forge_with(6, cap=6)
    with Server(forge) as site:
        watch = watching(database, site)
        await watch.crawl()
        forge.publish("v2")
        await watch.crawl()
        assert news(watch) == [("v2", "", "added", False)]
        assert "only the newest 6 releases" in watch.reasons
        watch.keys["versions"] = 6
        assert await watch.crawl() == []
    assert watch.report.ok


async def test_a_full_page_without_a_link_header_is_not_taken_for_the_last(database):
    forge = Forge(page_size=100)
    for number in range(101):
        forge.publish(f"v{number}")
    with Server(lambda request: Reply(forge(request).body)) as site:
        watch = watching(database, site, api_url=f"{site.url}/api/v3", versions="<1")
        await watch.crawl()
    assert await versions(watch) == ["v0"]


@pytest.mark.parametrize("status", [200, 403, 429])
@pytest.mark.parametrize("seconds", [1, 3000])
async def test_a_spent_rate_limit_is_waited_out_or_said(database, status, seconds):
    forge = forge_with(4)

    def answer(request):
        reply = forge(request)
        if len(site.requests) == 1:
            reply = reply if status == 200 else Reply('{"message": "API rate limit exceeded"}', status)
            reply.headers |= {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + seconds + 1}
        return reply

    with Server(answer) as site:
        watch = watching(database, site, api_url=f"{site.url}/api/v3", retries=1)
        await watch.crawl()
    if seconds == 1:
        assert watch.report.ok, watch.reasons
        assert site.requests[1].at - site.requests[0].at > 0.9
    else:
        assert (len(site.requests), watch.report.ok) == (1, False)


@pytest.mark.parametrize("seed", range(SEEDS))
async def test_no_change_is_false_when_later_pages_fail(database, seed):
    rng, forge, weather = random.Random(seed), forge_with(10, ["github", "gitlab"][seed % 2]), {"rate": 0}

    def answer(request):
        rate = weather["rate"] * (1 if "page" in request.query else 0.3)
        return spoil(forge(request), rng) if rng.random() < rate else forge(request)

    with Server(answer) as site:
        watch, failures = watching(database, site), 0
        for number in range(8):
            await watch.crawl()
            failures += not watch.report.ok
            for version, _, change, mutated in news(watch):
                assert (change, mutated) == ("added" if version in forge.releases else "removed", False)
            del forge.releases[rng.choice(list(forge.releases))]
            forge.publish(f"v2.{number}", {"tool.zip": b""})
            weather["rate"] = 0.3
        weather["rate"] = 0
        await watch.crawl()
    assert failures
    assert await versions(watch) == sorted(forge.releases)


@pytest.mark.parametrize(("kind", "api"), [("github", "v3"), ("gitlab", "v4")])
def test_a_damaged_page_is_read_or_refused(kind, api):
    source = make_source(type="forge", url="http://127.0.0.1/acme/tool", api_url=f"http://127.0.0.1/api/{api}")
    extractor = ForgeExtractor(source.options)
    [link] = extractor.start().links
    body = forge_with(2, kind)(
        Request("GET", link.url.removeprefix("http://127.0.0.1"), {"Host": "x"}, b"", 0, None)
    ).body
    read = 0
    for mutant in mutations(body.encode(), seed=17, count=500):
        with suppress(PageError, PartNeeded):
            for release in extractor.extract(Page(link, link.url, mutant)).links:
                read += len(extractor.extract(Page(release, release.url, b"")).entries)
    assert read


@pytest.mark.parametrize(
    ("url", "first_request"),
    [
        ("https://github.com/a/b/releases/tag/v1", "https://api.github.com/repos/a/b/releases?per_page=100"),
        ("https://www.github.com/a/b.git", "https://api.github.com/repos/a/b/releases?per_page=100"),
        ("https://api.github.com/repos/a/b/releases", "https://api.github.com/repos/a/b/releases?per_page=100"),
        ("https://gitlab.com/a/b/c/-/releases", "https://gitlab.com/api/v4/projects/a%2Fb%2Fc/releases?per_page=100"),
        ("https://codeberg.org/a/releases", "https://codeberg.org/api/v1/repos/a/releases/releases?limit=50"),
        ("https://github.com/a", None),
    ],
)
def test_the_public_forges_are_told_by_their_hosts(url, first_request):
    keys = keys_for_url(url)
    assert (keys and ForgeExtractor(make_source(**keys).options).start().links[0].url) == first_request


@pytest.mark.parametrize(
    ("path", "body"),
    [
        (
            "/lab/a/b/c/-/releases",
            '<meta content="GitLab" property="og:site_name"><body data-project-full-path="a/b/c">',
        ),
        ("/lab/api/v4/projects/a%2Fb%2Fc/releases", '[{"tag_name": "v1", "assets": {"links": []}}]'),
    ],
)
def test_a_gitlab_below_a_path_is_told_by_its_page(path, body):
    url = f"https://git.example.org{path}"
    keys = keys_for_page(Page(Link(url), url, body.encode()))
    [link] = ForgeExtractor(make_source(**keys).options).start().links
    assert link.url == "https://git.example.org/lab/api/v4/projects/a%2Fb%2Fc/releases?per_page=100"
