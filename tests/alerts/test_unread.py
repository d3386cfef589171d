"""What could not be read is said, is judged later, and never counts as passed."""

from datetime import timedelta

import pytest

from listwatch.alerts.watching import tasks
from listwatch.store.alerts.acknowledging import acknowledge
from tests.support.alerts import source_keys
from tests.support.incidents import HOOK, LINUX, MAC, PTH, npm, wheel
from tests.support.package_site import PackageSite

OLD = npm("tide", "1.4.0")
GROWN = {"files": {"index.js": 90_000}}


def tarball(version):
    return f"/registry/tide/-/tide-{version}.tgz"


@pytest.fixture
def node(watched):
    watched.kind = "npm"
    return watched


def test_the_hook_in_the_metadata_is_told_and_the_rest_fails_the_exit_code(cli):
    with PackageSite([OLD]) as site:
        cli.source("deps", **source_keys("npm", site, cli.folder, {"tide": "1.4.0"}))
        cli.run("crawl")
        site.releases = [OLD, npm("tide", "1.4.1", **HOOK)]
        site.broken.add(tarball("1.4.1"))
        cli.run("crawl", status=1)
        assert "node setup.js" in cli.run("alerts").stdout
        cli.run("ack", 1)
        said = cli.run("alerts", "--exit-code", status=1).stderr
        assert "1 release not judged yet" in said
        assert "pkg:npm/tide@1.4.1: HTTP 403" in said
        cli.run("alerts", "--exit-code", "--package", "pkg:npm/other")
        site.broken.clear()
        cli.run("crawl")
    cli.run("alerts", "--exit-code")


@pytest.mark.parametrize("failing", ["1.4.0", "1.4.1"])
async def test_a_failed_download_skips_no_rule_and_leaves_no_false_reason(node, failing):
    both = {"record": {"registry_only": {"scripts": {"install": "node build.js"}}}}
    old, new = npm("tide", "1.4.0", **both), npm("tide", "1.4.1", **both, **GROWN)
    node.site.broken.add(tarball(failing))
    await node.crawl(old)
    assert await node.crawl(old, new) == []
    assert await node.waiting() == {"deps": 1}
    node.site.broken.clear()
    assert await node.crawl() == [("1.4.1", "high", "file-grew")]
    assert await node.waiting() == {}


@pytest.mark.parametrize(("contents", "finally_"), [({}, ("low", "unreadable")), (GROWN, ("high", "file-grew"))])
async def test_after_an_hour_it_is_an_alert_until_it_is_read(node, monkeypatch, contents, finally_):
    monkeypatch.setattr(tasks, "PATIENCE", timedelta(0))
    await node.crawl(OLD)
    node.site.broken.add(tarball("1.4.1"))
    assert await node.crawl(OLD, npm("tide", "1.4.1", **contents)) == [("1.4.1", "high", "unreadable")]
    assert await node.waiting() == {}
    await acknowledge(node.database, [1], None)
    await node.crawl()
    assert node.alerts[0].acknowledged
    node.site.broken.clear()
    assert await node.crawl() == [("1.4.1", *finally_)]
    assert node.alerts[0].acknowledged == (not contents)


async def test_a_release_that_the_crawls_have_left_behind_is_fetched_for_its_judgement(node):
    node.keys = {"catch_up": False}
    await node.crawl(OLD)
    node.site.broken.add(tarball("1.4.1"))
    await node.crawl(OLD, bad := npm("tide", "1.4.1", **GROWN))
    node.site.broken.clear()
    assert await node.crawl(OLD, bad, npm("tide", "1.4.2")) == [("1.4.1", "high", "file-grew")]
    assert await node.waiting() == {}


async def test_a_release_that_is_unpublished_unread_waits_no_longer(node):
    await node.crawl(OLD)
    node.site.broken.add(tarball("1.4.1"))
    await node.crawl(OLD, npm("tide", "1.4.1", **HOOK))
    assert await node.crawl(OLD) == [("1.4.1", "high", "hook-added"), ("1.4.1", "low", "withdrawn")]
    assert await node.waiting() == {}


async def test_a_change_to_the_lock_waits_for_its_registry(node):
    await node.crawl(OLD, npm("tide", "1.4.1", **HOOK))
    node.pins["tide"] = "1.4.1"
    node.site.broken.add("/registry/tide")
    assert await node.crawl() == []
    assert await node.waiting() == {"deps": 1}
    node.site.broken.clear()
    assert await node.crawl() == [("1.4.1", "high", "hook-added")]
    assert await node.waiting() == {}


@pytest.mark.parametrize(
    ("record", "rule"),
    [
        ({"registry_only": {"dependencies": {"reed": "^2.0.0", "rush": "^4"}}}, "dependency-added"),
        ({"registry_only": {"dependencies": {"reed": "example/reed"}}}, "dependency-source"),
        ({"registry_only": {"bin": {"npm": "index.js"}}}, "command-added"),
        ({"provenance": False}, "provenance-lost"),
    ],
)
async def test_whatever_changes_in_a_published_version_is_judged(node, record, rule):
    await node.crawl(OLD)
    node.site.broken.add("/registry/rush")
    await node.crawl(npm("tide", "1.4.0", record=record))
    node.site.broken.clear()
    assert await node.crawl() == [("1.4.0", "high", rule)]
    assert await node.waiting() == {}


async def test_latest_without_versions_is_a_failure_and_no_withdrawal(node, monkeypatch):
    await node.crawl(OLD)
    monkeypatch.setattr(
        node.site, "answer", lambda *_: {"name": "tide", "dist-tags": {"latest": "1.4.0"}, "versions": {}}
    )
    assert await node.crawl() == await node.crawl() == []


async def test_a_finding_names_the_build_that_alone_has_it(watched):
    old = [wheel("tide", "1.4.0", tag=tag) for tag in (LINUX, MAC)]
    await watched.crawl(*old)
    await watched.crawl(*old, wheel("tide", "1.4.1", tag=LINUX), bad := wheel("tide", "1.4.1", tag=MAC, **PTH))
    [reason] = watched.alerts[0].reasons
    assert reason.text.endswith(f"(seen in {bad['filename']})")
    assert reason.listing.endswith(bad["filename"])


async def test_a_finding_names_the_first_build_to_be_uploaded(watched):
    await watched.crawl(old := wheel("tide", "1.4.0", tag=MAC))
    await watched.crawl(old, bad := wheel("tide", "1.4.1", tag=MAC, **PTH))
    assert watched.alerts[0].reasons[0].text.endswith(f"(seen in {bad['filename']})")


async def test_builds_whose_hooks_differ_are_each_named(watched):
    await watched.crawl(*(old := [wheel("tide", "1.4.0", tag=tag) for tag in (LINUX, MAC)]))
    new = [wheel("tide", "1.4.1", {"a.pth": size}, tag=tag) for tag, size in ((LINUX, 20), (MAC, 9_000))]
    await watched.crawl(*old, *new)
    named = {reason.text.partition("(seen in ")[2] for reason in watched.alerts[0].reasons}
    assert named == {f"{build['filename']})" for build in new}


async def test_an_install_script_that_every_release_stamps_is_high_only_once(node):
    def stamped(version):
        release = npm("tide", version, scripts=HOOK["scripts"])
        return release | {"files": [*release["files"], ["setup.js", 900, version]]}

    await node.crawl(stamped("1.4.0"))
    assert await node.crawl(*map(stamped, ("1.4.0", "1.4.1", "1.4.2"))) == [
        ("1.4.1", "high", "hook-changed"),
        ("1.4.2", "low", "hook-changed"),
    ]


async def test_an_alert_about_a_release_that_was_never_read_stays_when_it_goes(watched, monkeypatch):
    monkeypatch.setattr(tasks, "PATIENCE", timedelta(0))
    await watched.crawl(old := wheel("tide", "1.4.0"))
    watched.site.broken.add("/files/tide/tide-1.4.1-py3-none-any.whl")
    await watched.crawl(old, wheel("tide", "1.4.1"))
    assert await watched.crawl(old) == [("1.4.1", "high", "unreadable"), ("1.4.1", "low", "withdrawn")]


async def test_a_source_that_reads_no_tarballs_still_has_its_lock_judged(node):
    node.keys = {"files": False}
    await node.crawl(OLD, npm("tide", "1.4.1", **HOOK))
    node.pins["tide"] = "1.4.1"
    assert await node.crawl() == [("1.4.1", "high", "hook-added")]
    assert await node.waiting() == {}


async def test_two_sources_that_see_two_builds_replaced_raise_one_alert(watched):
    for size in (1_000, 2_000):
        builds = [wheel("tide", "1.4.0", {"pkg/a.py": size + n}, tag=tag) for n, tag in enumerate((LINUX, MAC))]
        for name in "ab":
            found = await watched.crawl(*builds, name=name)
    assert [it[:3] for it in found] == [("1.4.0", "high", "mutated")]
    assert watched.alerts[0].ended_at is None
