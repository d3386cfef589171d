"""The options of `review`, its output, its cache and its place in the Python API."""

import csv
import hashlib
import io
import json
import os
import pty
import subprocess
import zipfile
from contextlib import suppress

import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

import listwatch
from listwatch.model.review import REVIEWED_FILE, Review, Unjudged
from listwatch.present.review import markdown
from tests.support.incidents import HOOK, npm
from tests.support.locks import sha256
from tests.support.package_site import PackageSite, contents
from tests.support.reviewing import RELEASES, Checkout

NPM, UV = "package-lock.json", "uv.lock"


@pytest.mark.parametrize("name", [NPM, UV])
def test_an_acceptance_holds_for_one_release_and_its_findings(checkout, name):
    files = checkout.change(name, "1.4.0", "1.4.2")
    checkout.run("review", *files, "--accept")
    checkout.edit(REVIEWED_FILE, "date =", 'note = "Read it"  # by me\ndate =')
    written = (checkout.folder / REVIEWED_FILE).read_text()
    shown = checkout.run("review", *files, "--accept").stdout
    assert shown.startswith("ACCEPTED  tide 1.4.2 (was 1.4.0)")
    assert "note: Read it" in shown
    assert (checkout.folder / REVIEWED_FILE).read_text() == written
    checkout.run("review", *files)
    (checkout.folder / "deny.txt").write_text("pkg:npm/tide\npkg:pypi/tide\n")
    checkout.run("review", *files, "--deny", "deny.txt", status=1)


def test_an_acceptance_lapses_with_the_digest(checkout, site):
    checkout.run("review", *checkout.change(NPM, "1.4.0", "1.4.2"), "--accept")
    site.releases = [*RELEASES[:-2], npm("tide", "1.4.2", **HOOK | {"files": {"setup.js": 901}})]
    assert checkout.high(*checkout.change(NPM, "1.4.0", "1.4.2")) == {"tide@1.4.2": ["hook-added"]}


def test_one_accepted_address_does_not_accept_the_next(checkout, site):
    base, lock = checkout.change(NPM, "1.4.0", "1.4.0")
    checkout.edit(lock, site.url, "https://one.example.org")
    checkout.run("review", base, lock, "--accept")
    checkout.edit(lock, "one.example", "two.example")
    checkout.run("review", base, lock, status=1)


@pytest.mark.parametrize(
    "text", ["[[reviewed]", 'reviewed = "all"', '[reviewed]\npackage = "x"', "[[reviewed]]\nx = 1"]
)
def test_a_faulty_file_of_acceptances_is_refused(checkout, text):
    (checkout.folder / REVIEWED_FILE).write_text(text)
    failed = checkout.run("review", checkout.lock(NPM, "tide@1.4.0"), status=2)
    assert f"{REVIEWED_FILE} cannot be used" in failed.stderr


def test_a_deny_list_of_any_form_holds_for_unchanged_packages_too(checkout, site):
    lock, folder = checkout.lock(UV, "tide@1.4.0", "reed@2.0.0"), checkout.folder
    filler = "".join(f"pkg:pypi/other-{number}@>=1.{number}\n" for number in range(10_000))
    affected = {"package": {"ecosystem": "PyPI", "name": "Tide"}, "versions": ["1.4.0"]}
    (folder / "osv").mkdir()
    (folder / "osv" / "MAL-1.json").write_text(json.dumps({"id": "MAL-1", "affected": [affected]}))
    with zipfile.ZipFile(folder / "osv.zip", "w") as archive:
        archive.write(folder / "osv" / "MAL-1.json", "MAL-1.json")
    (folder / "purls.txt").write_text(filler + "pkg:pypi/tide@<1.4.1\n")
    (folder / "digests.txt").write_text(sha256(RELEASES[-4]))
    for deny in ("purls.txt", "digests.txt", "osv/MAL-1.json", "osv", "osv.zip"):
        assert checkout.high(lock, lock, "--deny", deny) == {"tide@1.4.0": ["denied"]}, deny
    checkout.run("review", *checkout.change(UV, "1.4.0", "1.4.1"), "--deny", "purls.txt")
    assert "cannot be used" in checkout.run("review", lock, "--deny", "absent.txt", status=2).stderr


def test_a_deny_list_for_other_ecosystems_says_so(checkout):
    affected = [{"package": {"ecosystem": it, "name": "tide"}, "versions": ["1.4.0"]} for it in ("PyPI", "Go")]
    (checkout.folder / "osv.json").write_text(json.dumps({"id": "MAL-1", "affected": affected}))
    notes = checkout.run("review", checkout.lock(NPM, "tide@1.4.0"), "--deny", "osv.json").stderr
    assert "1 entry, beside 1 for ecosystems that are not read" in notes
    assert "names no package of the type npm" in notes


def test_the_digest_of_a_file_within_a_release_is_denied(checkout):
    (checkout.folder / "deny.txt").write_text(hashlib.sha256(contents(RELEASES[-2])["setup.js"]).hexdigest())
    shown = checkout.run("review", *checkout.change(NPM, "1.4.0", "1.4.2"), "--deny", "deny.txt", status=1).stdout
    assert "denied: the digest of setup.js is on the deny list (deny.txt, line 1)" in shown
    alone = checkout.run("review", checkout.lock(NPM, "tide@1.4.2"), "--deny", "deny.txt")
    assert "a denied digest is found only if" in alone.stderr


def test_the_base_comes_from_git_with_what_it_includes(checkout):
    (checkout.folder / "all.txt").write_text("-r deps/requirements.txt\n")
    checkout.commit("all.txt", checkout.lock("requirements.txt", "tide@1.4.0", side="deps"))
    checkout.lock("requirements.txt", "tide@1.4.2", side="deps")
    assert "tide 1.4.2 (was 1.4.0)" in checkout.run("review", "all.txt", "--base", "HEAD", status=1).stdout
    assert "every package is new" in checkout.run("review", checkout.lock(NPM, "reed@2.0.0"), "--base", "HEAD").stderr
    assert "no revision 'nowhere'" in checkout.run("review", "all.txt", "--base", "nowhere", status=2).stderr

    checkout.run("review", "all.txt", "--base", "HEAD", "--accept")
    assert f"also alters {REVIEWED_FILE}" in checkout.run("review", "all.txt", "--base", "HEAD").stderr
    checkout.commit(REVIEWED_FILE)
    assert checkout.run("review", "all.txt", "--base", "HEAD").stderr == ""


def test_a_link_within_the_project_is_followed_at_the_revision_too(checkout):
    (checkout.folder / NPM).symlink_to(checkout.lock(NPM, "tide@1.4.0", side="app"))
    checkout.commit(NPM, "app")
    checkout.lock(NPM, "tide@1.4.1", side="app")
    assert checkout.run("review", NPM, "--base", "HEAD").stdout.endswith("Packages: 1 bumped.\n")


def test_a_change_cannot_choose_the_registry_but_an_untracked_npmrc_can(checkout, site):
    npmrc, user = checkout.folder / ".npmrc", checkout.folder / "user.npmrc"
    user.write_text(f"registry={checkout.env.pop('npm_config_registry')}\n")
    checkout.env["npm_config_userconfig"] = str(user)
    checkout.commit(checkout.lock(NPM, "tide@1.4.0"))
    lock = checkout.lock(NPM, "tide@1.4.1")
    with PackageSite() as other:
        npmrc.write_text(f"registry={other.url}/registry/\n")
        assert f"{other.url}/registry/ does not have" in checkout.run("review", lock, "--base", "HEAD", status=1).stdout
        other.requests.clear()
        checkout.git("add", ".npmrc")
        assert "names a registry that was not asked" in checkout.run("review", lock, "--base", "HEAD").stderr
        assert other.requests == []


def test_the_index_is_the_one_in_pips_configuration(checkout):
    file = checkout.folder / "pip.conf"
    index = checkout.env.pop("PIP_INDEX_URL").replace("://", "://me:s3cret@")
    file.write_text(f"[global]\nindex-url = {checkout.site.url}/other/\n[install]\nindex_url = {index}\n")
    checkout.env["PIP_CONFIG_FILE"] = str(file)
    files = checkout.change(UV, "1.4.0", "1.4.2")
    assert checkout.high(*files) == {"tide@1.4.2": ["hook-added"]}
    file.write_text(f"index-url = {index}")
    refused = checkout.run("review", *files, status=2).stderr
    assert refused == f"listwatch: pip's configuration {file} is not a valid INI file\n"


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        (NPM, None, "cannot be read"),
        (NPM, "", "not valid JSON"),
        (NPM, '{"lockfileVersion": 3, "packages": {', "not valid JSON"),
        (UV, "<<<<<<< HEAD\n", "merge conflict"),
        ("requirements.txt", "\n", "names no packages"),
        ("package.json", '{"dependencies": {"tide": "^1"}}', "names ranges"),
        ("Cargo.lock", "version = 3", "Cargo's lock file"),
    ],
)
def test_what_is_no_lock_file_never_passes(checkout, name, text, why):
    if text is not None:
        (checkout.folder / name).write_text(text)
    assert why in checkout.run("review", checkout.lock(NPM, "tide@1.4.0", side="old"), name, status=2).stderr


def test_a_link_out_of_the_project_is_not_read(tmp_path, site):
    checkout = Checkout(tmp_path / "project", site)
    (tmp_path / "secret").write_text("the password\n")
    (checkout.folder / "requirements.txt").symlink_to(tmp_path / "secret")
    assert "outside the project" in checkout.run("review", "requirements.txt", status=2).stderr


def test_levels_come_from_the_configuration(checkout):
    (checkout.config / "listwatch.toml").write_text('[alerts]\nhook-added = "low"\n')
    assert checkout.run("review", *checkout.change(NPM, "1.4.0", "1.4.2")).stdout.startswith("LOW  tide")


def test_csv_has_the_rows_of_jsonl(checkout):
    files = checkout.change(NPM, "1.4.0", "1.4.2")
    record = json.loads(checkout.run("review", *files, "--format", "jsonl", status=1).stdout)
    [row] = csv.DictReader(io.StringIO(checkout.run("review", *files, "--format", "csv", status=1).stdout))
    assert list(row) == list(record)
    assert [row[it] for it in ("package", "previous", "level")] == ["pkg:npm/tide@1.4.2", "pkg:npm/tide@1.4.0", "high"]


def test_text_stays_text_in_markdown_and_on_a_terminal(checkout, site):
    script = r"` | [a](https://example.org) ![b](c) <img src=x> **d** _e_ ~~f~~ @team #1 &amp; \| <!-- $g$ :+1:"
    site.releases = [*RELEASES, npm("tide", "1.4.3", scripts={"install": f"{script}\n/close\x1b[2J"})]
    files = checkout.change(NPM, "1.4.0", "1.4.3")
    shown = checkout.run("review", *files, "--format", "markdown", status=1).stdout
    page = LexborHTMLParser(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(shown))
    assert [it.text() for it in page.css("td")][:3] == ["HIGH", "tide 1.4.3 (was 1.4.0)", "hook-added"]
    assert script in page.css("td")[3].text().replace("\u200b", "")
    assert (len(page.css("td")), page.css("td *")) == (9, [])
    assert [it for it in ("@team", "#1", "https://", "\n/close", "\x1b") if it in shown] == []
    assert "\x1b" not in checkout.run("review", *files, status=1).stdout


def test_markdown_fits_a_comment_and_says_what_is_left_out():
    shown = markdown(Review(unjudged=[Unjudged(f"p{number}", "<" * 200) for number in range(2_000)]))
    assert len(shown) < 65_536
    assert "2,000 not judged" in shown
    assert "more do not fit" in shown


def test_a_terminal_shows_progress_and_no_index_is_made(checkout):
    del checkout.env["LISTWATCH_DB"], checkout.env["LISTWATCH_CONFIG"]
    home = checkout.folder / "home"
    checkout.env |= dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(home)) | {"TERM": "xterm"}
    ours, theirs = pty.openpty()
    shown = b""
    with checkout.start(
        "review", *checkout.change(NPM, "1.4.0", "1.4.1"), stderr=theirs, stdin=subprocess.DEVNULL
    ) as it:
        os.close(theirs)
        with suppress(OSError):
            while piece := os.read(ours, 4096):
                shown += piece
        os.close(ours)
        assert it.wait() == 0
        assert it.stdout.read().endswith("Passed: no high alert. Packages: 1 bumped, 1 unchanged.\n")
    assert b"Reading packages" in shown
    assert b"1/1" in shown
    assert not home.exists()


async def test_a_program_reviews_with_the_index_as_its_cache(checkout, site, location, monkeypatch):
    monkeypatch.chdir(checkout.folder)
    registries = {"registry": f"{site.url}/registry/", "index_url": f"{site.url}/simple/"}
    async with listwatch.open_index(location, config=checkout.config) as index:
        for name, page in ((NPM, "/registry/tide"), (UV, "/simple/tide/")):
            base, lock = checkout.change(name, "1.4.0", "1.4.2")
            first = await index.review(lock, base, **registries)
            assert (first.passed, first.counts, first.notes) == (False, {"bumped": 1, "unchanged": 1}, [])
            assert [(it.package[-5:], it.reasons[0].rule) for it in first.alerts] == [("1.4.2", "hook-added")]
            site.requests.clear()
            assert await index.review(lock, base, **registries) == first
            assert site.requests == [page]
            assert (await index.review(str(lock), str(base), skip="tide", **registries)).passed

        site.releases = [*RELEASES[:-2], npm("tide", "1.4.2")]
        base, lock = checkout.change(NPM, "1.4.0", "1.4.2")
        assert (await index.review(lock, base, **registries)).passed
        assert ([it async for it in index.changes()], await index.alerts(all=True), await index.status()) == (
            [],
            [],
            [],
        )


def test_an_index_that_cannot_be_used_changes_no_answer(checkout):
    (checkout.folder / "index.db").write_text("not a database, and long enough to be told from one")
    assert "could not be used as a cache" in checkout.run("review", *checkout.change(NPM, "1.4.0", "1.4.1")).stderr
    assert checkout.high(*checkout.change(NPM, "1.4.0", "1.4.2")) == {"tide@1.4.2": ["hook-added"]}
