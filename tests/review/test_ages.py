"""How lately a release, or a whole package, was published."""

from datetime import timedelta

import pytest

from listwatch.text.times import now, rfc3339
from tests.support.incidents import LINUX, NATIVE, npm, wheel
from tests.support.locks import write_lock
from tests.support.reviewing import RELEASES

NPM, UV = "package-lock.json", "uv.lock"


def published(name, version, **age):
    moment = rfc3339(now() - timedelta(**age))
    return [npm(name, version, record={"published": moment}), wheel(name, version, published=moment)]


@pytest.mark.parametrize("name", [NPM, UV])
def test_a_fresh_release_is_noted_and_fails_under_a_minimum_age(checkout, site, name):
    site.releases = [*RELEASES, *published("tide", "1.4.3", hours=5), *published("tide", "1.4.4", days=4)]
    files = checkout.change(name, "1.4.0", "1.4.3")
    shown = checkout.run("review", *files).stdout
    assert shown.startswith(
        "LOW  tide 1.4.3 (was 1.4.0)\n    too-new: it was published 5 hours ago, which is under 3 d"
    )
    assert "bumped  tide  1.4.0 → 1.4.3  5 hours old" in shown
    assert "too-new" not in checkout.run("review", *files, "--min-age", "4h").stdout
    assert checkout.high(*files, "--min-age", "1d") == {"tide@1.4.3": ["too-new"]}
    files = checkout.change(name, "1.4.0", "1.4.4")
    assert "too-new" not in checkout.run("review", *files).stdout
    assert checkout.high(files[1], "--min-age", "7d") == {"tide@1.4.4": ["too-new"]}
    assert "not a duration" in checkout.run("review", *files, "--min-age", "soon", status=2).stderr


def test_a_minimum_age_is_not_met_by_a_registry_that_gives_no_time(checkout, site):
    site.releases = [{key: value for key, value in it.items() if key != "published"} for it in RELEASES]
    files = checkout.change(UV, "1.4.0", "1.4.1")
    checkout.run("review", *files)
    assert "does not say when" in checkout.run("review", *files, "--min-age", "1d", status=1).stdout


@pytest.mark.parametrize("name", [NPM, UV])
def test_a_package_that_is_days_old_fails_when_the_lock_gains_it(checkout, site, name):
    site.releases = [*RELEASES, *published("fresh", "1.0.0", days=5), *published("fresh", "1.0.1", days=4)]
    base, lock = checkout.lock(name, "reed@2.0.0", side="old"), checkout.lock(name, "reed@2.0.0", "fresh@1.0.1")
    assert checkout.high(base, lock) == {"fresh@1.0.1": ["dependency-added"]}
    checkout.run("review", checkout.lock(name, "reed@2.0.0", "fresh@1.0.0", side="old"), lock)


def test_an_old_package_whose_old_versions_were_dropped_is_not_young(checkout, site, monkeypatch):
    site.releases = [*RELEASES, *published("pruned", "1.0.0", days=5)]
    packument = site._packument

    def created_long_ago(found):
        document = packument(found)
        return document | {"time": document["time"] | {"created": "2020-01-01T00:00:00Z"}}

    monkeypatch.setattr(site, "_packument", created_long_ago)
    checkout.run(
        "review", checkout.lock(NPM, "reed@2.0.0", side="old"), checkout.lock(NPM, "reed@2.0.0", "pruned@1.0.0")
    )


def test_a_wheel_that_was_uploaded_hours_after_its_siblings_is_not_late(checkout, site):
    first = wheel("tide", "1.4.0", NATIVE, tag="cp38-abi3-manylinux2014_x86_64", published="2025-01-10T09:00:00Z")
    site.releases = [
        first,
        wheel("tide", "1.4.0", dict.fromkeys(NATIVE, 9_000), tag=LINUX, published="2025-01-10T20:00:00Z"),
    ]
    base = write_lock(checkout.folder / "old", UV, site, [first])
    assert checkout.run("review", base, checkout.lock(UV, "tide@1.4.0"), "--format", "jsonl").stdout == ""


def test_a_passing_review_lists_every_sort_of_change(checkout):
    base = checkout.lock(NPM, "tide@1.4.1", "rush@4.2.0", side="old")
    lock = checkout.lock(NPM, "tide@1.4.0", "reed@2.0.0", "sedge@3.0.0")
    shown = checkout.run("review", base, lock, "--skip", "sedge").stdout
    rows = [line.split()[:3] for line in shown.splitlines() if line.startswith("  ")]
    assert rows == [
        ["new", "reed", "2.0.0"],
        ["downgraded", "tide", "1.4.1"],
        ["skipped", "sedge", "3.0.0"],
        ["removed", "rush", "4.2.0"],
    ]
    assert "| downgraded | tide | 1.4.1 → 1.4.0 | " in checkout.run("review", base, lock, "--format", "markdown").stdout
