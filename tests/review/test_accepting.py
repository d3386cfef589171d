"""Accepting covers the findings that were seen, and no others."""

import pytest

from listwatch.model.review import REVIEWED_FILE
from tests.support.incidents import npm
from tests.support.reviewing import RELEASES

NPM = "package-lock.json"


def advise(checkout, name, fixed, introduced="0"):
    events = [{"introduced": introduced}, {"fixed": fixed}]
    affected = {"package": {"ecosystem": "npm", "name": "tide"}, "ranges": [{"type": "SEMVER", "events": events}]}
    checkout.write(f"osv/{name}.json", {"id": name, "summary": f"Flaw {name[-1]}.", "affected": [affected]})


@pytest.mark.parametrize("name", [NPM, "berry/yarn.lock"])
def test_an_accepted_advisory_stays_accepted_and_a_later_one_fails(checkout, name):
    base, lock = checkout.change(name, "1.4.0", "1.4.1")
    advise(checkout, "TEST-1", "2.0.0")
    checkout.run("review", base, lock, "--deny", "osv", "--accept")
    for files in ([base, lock], [lock, lock], [lock]):
        checkout.run("review", *files, "--deny", "osv")
    advise(checkout, "TEST-2", "1.4.2", "1.4.1")
    assert checkout.run("review", base, lock, "--deny", "osv", status=1).stdout.splitlines()[1:3] == [
        "    denied: it is on the deny list (TEST-2 in osv): Flaw 2; fixed in 1.4.2; it is new in this change",
        "    denied: it is on the deny list (TEST-1 in osv): Flaw 1; fixed in 2.0.0; the base had it too (accepted)",
    ]
    checkout.run("review", base, lock, "--deny", "osv", "--accept")
    assert (checkout.folder / REVIEWED_FILE).read_text().count("TEST-") == 2


def test_many_advisories_are_all_shown(checkout):
    for number in range(15):
        advise(checkout, f"TEST-{number}", "2.0.0")
    assert (
        checkout.run("review", checkout.lock(NPM, "tide@1.4.0"), "--deny", "osv", status=1).stdout.count("TEST-") == 15
    )


def test_an_accepted_command_does_not_cover_another_under_the_same_digest(checkout, site):
    def with_script(command):
        return [*RELEASES, npm("tide", "1.4.3", record={"registry_only": {"scripts": {"install": command}}})]

    site.releases = with_script("node a.js")
    files = checkout.change(NPM, "1.4.0", "1.4.3")
    checkout.run("review", *files, "--accept")
    assert "node a.js" in (checkout.folder / REVIEWED_FILE).read_text()
    site.releases = with_script("node b.js")
    assert checkout.high(*files) == {"tide@1.4.3": ["hook-added"]}


def test_an_entry_may_name_a_finding_in_the_archive_by_its_rule_and_subject(checkout):
    files = checkout.change(NPM, "1.4.0", "1.4.2")
    checkout.run("review", *files, "--accept")
    text = (checkout.folder / REVIEWED_FILE).read_text()
    checkout.write(REVIEWED_FILE, text[: text.index(": node setup.js")] + '"]\n')
    checkout.run("review", *files)


def test_an_added_dependency_may_be_named_by_its_rule_and_subject(checkout, site):
    site.releases = [*RELEASES, npm("tide", "1.4.3", dependencies={"rush": "4.2.0"})]
    files = checkout.change(NPM, "1.4.0", "1.4.3")
    checkout.run("review", *files, "--accept")
    text = (checkout.folder / REVIEWED_FILE).read_text()
    checkout.write(REVIEWED_FILE, text[: text.index("findings = ")] + 'findings = ["dependency-added rush"]\n')
    assert "1 accepted" in checkout.run("review", *files).stdout
