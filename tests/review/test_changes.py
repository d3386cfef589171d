"""What a review says of each kind of change, in each format."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.daemon import until
from tests.support.incidents import HOOK, LINUX, NATIVE, NOW, npm, wheel
from tests.support.locks import FORMATS, sha256, write_lock
from tests.support.package_site import PackageSite, integrity
from tests.support.reviewing import RELEASES

NPM, UV = "package-lock.json", "uv.lock"


def zeroed(text):
    text = re.sub(r"sha512-[\w+/]+==", f"sha512-{'A' * 86}==", text)
    return re.sub(r"\b[0-9a-f]{64,128}\b", lambda match: "0" * len(match[0]), text)


@pytest.mark.parametrize("name", FORMATS)
def test_each_format(checkout, site, name):
    untouched = checkout.run("review", *checkout.change(name, "1.4.0", "1.4.0"))
    assert (untouched.stdout, site.requests) == ("Passed: no high alert. Packages: 2 unchanged.\n", [])

    bumped = checkout.run("review", *checkout.change(name, "1.4.0", "1.4.1"))
    assert re.fullmatch(
        rf"new/{name}\n  bumped  tide  1.4.0 → 1.4.1  \d+ \w+ old\n\n"
        r"Passed: no high alert. Packages: 1 bumped, 1 unchanged.\n",
        bumped.stdout,
    )
    assert [path for path in site.requests if "tide" not in path] == []
    assert checkout.high(*checkout.change(name, "1.4.0", "1.4.2")) == {"tide@1.4.2": ["hook-added"]}

    base, lock = checkout.change(name, "1.4.0", "1.4.0")
    assert checkout.run("review", lock).stdout == "Passed: no high alert. Packages: 2 checked.\n"
    (checkout.folder / lock).write_text(zeroed((checkout.folder / lock).read_text()))
    expected = {"reed@2.0.0": ["lock-mismatch"], "tide@1.4.0": ["lock-mismatch"]}
    assert checkout.high(base, lock) == expected
    if not name.startswith("berry"):
        assert checkout.high(lock) == expected


@pytest.mark.parametrize("name", [NPM, UV])
def test_a_downgrade_a_new_package_and_a_removal(checkout, name):
    assert "1 downgraded" in checkout.run("review", *checkout.change(name, "1.4.2", "1.4.0")).stdout
    base = checkout.lock(name, "tide@1.4.0", "reed@2.0.0", side="old")
    lock = checkout.lock(name, "reed@2.0.0", "sedge@3.0.0", "rush@4.2.0")
    shown = checkout.run("review", base, lock, status=1).stdout
    assert shown.startswith("HIGH  rush 4.2.0 (new)\n    hook-added: ")
    assert shown.endswith("Failed: 1 high alert. Packages: 2 new, 1 removed, 1 unchanged.\n")


def test_a_downgrade_is_compared_with_the_base(checkout, site):
    site.releases = [*RELEASES, npm("tide", "1.5.0")]
    assert checkout.high(*checkout.change(NPM, "1.5.0", "1.4.2")) == {"tide@1.4.2": ["hook-added"]}


@pytest.mark.parametrize("name", [NPM, "yarn.lock", "bun.lock", UV, "pylock.toml", "Pipfile.lock"])
@pytest.mark.parametrize("version", ["1.4.0", "1.4.1"])
def test_another_address_fails_and_is_never_fetched(checkout, site, name, version):
    base, lock = checkout.change(name, "1.4.0", version)
    with PackageSite(RELEASES) as other:
        checkout.edit(lock, site.url, other.url)
        expected = {"reed@2.0.0": ["lock-mismatch"], f"tide@{version}": ["lock-mismatch"]}
        assert checkout.high(lock) == expected
        assert checkout.high(base, lock) == {release: ["lock-mismatch", "registry-changed"] for release in expected}
    assert other.requests == []


@pytest.mark.parametrize("name", [NPM, UV])
def test_the_mirror_of_the_base_passes_only_with_the_registrys_digests(checkout, site, name):
    base, lock = checkout.change(name, "1.4.0", "1.4.1")
    for path in (base, lock):
        checkout.edit(path, site.url, "https://mirror.example.org")
    assert "mirror.example.org, which passes as a mirror" in checkout.run("review", base, lock).stderr
    text = re.sub(r',\s*(hash = |"integrity": )"[^"]*"', "", (checkout.folder / lock).read_text())
    (checkout.folder / lock).write_text(text)
    assert checkout.high(base, lock) == {"reed@2.0.0": ["lock-mismatch"], "tide@1.4.1": ["lock-mismatch"]}


def test_a_package_from_git_fails_without_showing_its_password(checkout, site):
    base, lock = checkout.change(NPM, "1.4.0", "1.4.0")
    checkout.edit(lock, site.tarball_url(npm("tide", "1.4.0")), "git+https://me:s3cret@git.example.org/tide.git#0a1b")
    shown = checkout.run("review", base, lock, status=1).stdout
    assert "lock-mismatch: it comes from `git+https://***@git.example.org/tide.git#0a1b`" in shown
    checkout.run("review", lock, lock)
    assert site.requests == []


@pytest.mark.parametrize("skip", [(), ("--skip", "sedge")])
def test_another_package_under_an_old_name_fails_even_if_it_is_skipped(checkout, skip):
    base, lock = checkout.lock(NPM, "reed@2.0.0", side="old"), checkout.lock(NPM, "sedge@3.0.0")
    checkout.edit(lock, '"node_modules/sedge": {', '"node_modules/reed": {"name": "sedge",')
    assert checkout.high(base, lock, *skip) == {"sedge@3.0.0": ["dependency-source"]}


def test_a_replaced_tarball_fails_whether_or_not_the_lock_follows(checkout, site):
    base = checkout.lock(NPM, "tide@1.4.0", side="old")
    site.releases = [npm("tide", "1.4.0", files={"index.js": 4_300})]
    assert checkout.high(base, checkout.lock(NPM, "tide@1.4.0")) == {"tide@1.4.0": ["mutated"]}
    assert checkout.high(base) == {"tide@1.4.0": ["lock-mismatch"]}


def test_a_second_version_is_compared_with_the_nearest(checkout, site):
    base, lock = checkout.lock(NPM, "tide@1.4.0", side="old"), checkout.lock(NPM, "tide@1.4.0")
    nested = {"version": "1.4.2", "integrity": integrity(RELEASES[-2])}
    checkout.edit(lock, '"": {},', f'"": {{}}, "node_modules/a/node_modules/tide": {json.dumps(nested)},')
    assert "HIGH  tide 1.4.2 (was 1.4.0)" in checkout.run("review", base, lock, status=1).stdout


def lock_with_bundle(checkout, site, form, inner):
    """A lock as npm writes it, of reed and of a package that by the lock's word bundles `inner`."""
    manifests = {f"node_modules/{it}/package.json": {"name": it, "version": "2.0.0"} for it in ("reed", "private")}
    site.releases = [*RELEASES, npm("outer", "1.0.0", inner=manifests, bundleDependencies=["reed", "private"])]
    lock = checkout.lock(NPM, "reed@2.0.0", "outer@1.0.0")
    packages = json.loads((checkout.folder / lock).read_text())["packages"]
    if form == 1:
        packages["node_modules/outer"]["dependencies"] = {inner: {"version": "2.0.0", "bundled": True}}
        tables = {"dependencies": {place.split("/")[1]: it for place, it in packages.items() if place}}
    else:
        bundled = {f"node_modules/outer/node_modules/{inner}": {"version": "2.0.0", "inBundle": True}}
        tables = {"packages": packages | bundled}
    (checkout.folder / lock).write_text(json.dumps({"lockfileVersion": form, **tables}))
    return lock


@pytest.mark.parametrize("form", [1, 3])
def test_a_bundled_package_needs_no_digest_and_need_not_be_published(checkout, site, form):
    base = checkout.lock(NPM, "reed@2.0.0", side="old")
    assert checkout.high(base, lock_with_bundle(checkout, site, form, "reed"), status=0) == {}
    lock = lock_with_bundle(checkout, site, form, "private")
    for files in ([base, lock], [lock]):
        assert "private is not in the registry, and counts as part of outer" in checkout.run("review", *files).stderr
    lock = lock_with_bundle(checkout, site, form, "not-in-the-tarball")
    assert "NOT JUDGED  not-in-the-tarball" in checkout.run("review", base, lock, status=1).stdout


def test_a_package_that_was_only_bundled_is_new_once_it_is_downloaded(checkout, site):
    base = (checkout.folder / lock_with_bundle(checkout, site, 3, "private")).rename(checkout.folder / "base.json")
    site.releases = [*site.releases, npm("private", "2.0.0", **HOOK)]
    lock = checkout.lock(NPM, "reed@2.0.0", "outer@1.0.0", "private@2.0.0")
    assert checkout.high(base, lock) == {"private@2.0.0": ["hook-added"]}


def test_every_wheel_that_the_lock_allows_is_read(checkout, site):
    site.releases = [*RELEASES, wheel("tide", "1.4.1", {"x.pth": 9}, tag="cp312-cp312-win_amd64")]
    assert checkout.high(*checkout.change(UV, "1.4.0", "1.4.1")) == {"tide@1.4.1": ["hook-added"]}


def test_a_lock_that_leaves_only_the_sdist_gains_a_build_step(checkout, site):
    own, sdist = wheel("tide", "1.4.0"), wheel("tide", "1.4.0", filename="tide-1.4.0.tar.gz")
    site.releases = [own, sdist]
    base, lock = checkout.lock("requirements.txt", "tide@1.4.0", side="old"), checkout.folder / "requirements.txt"
    lock.write_text(f"tide==1.4.0 --hash=sha256:{sha256(sdist)}\n")
    assert checkout.high(base, lock) == {"tide@1.4.0": ["hook-added"]}


@pytest.mark.parametrize(("upload", "expected"), [({}, {}), ({"published": NOW}, {"tide@1.4.0": ["late-artefact"]})])
def test_a_wheel_that_the_lock_gains_is_late_only_if_it_was_uploaded_late(checkout, site, upload, expected):
    first = wheel("tide", "1.4.0", NATIVE, tag="cp38-abi3-manylinux2014_x86_64")
    site.releases = [first, wheel("tide", "1.4.0", dict.fromkeys(NATIVE, 9_000), tag=LINUX, **upload)]
    base = write_lock(checkout.folder / "old", UV, site, [first])
    assert checkout.high(base, checkout.lock(UV, "tide@1.4.0"), status=len(expected)) == expected


def test_alone_it_finds_what_was_withdrawn_and_reads_no_file(checkout, site):
    locks = [checkout.lock(name, "tide@1.4.0", "rush@4.2.0") for name in (NPM, UV)]
    site.releases = [it for it in RELEASES if it["version"] != "1.4.0"] + [wheel("tide", "1.4.0", yanked=True)]
    assert [checkout.high(lock) for lock in locks] == [{"tide@1.4.0": ["withdrawn"]}] * 2
    assert sorted(site.requests) == ["/registry/rush", "/registry/tide", "/simple/rush/", "/simple/tide/"]


@pytest.mark.parametrize("name", [NPM, UV])
def test_a_bump_away_from_an_unpublished_version_is_judged_against_nothing(checkout, site, name):
    files = checkout.change(name, "1.4.0", "1.4.1")
    site.releases = [it for it in RELEASES if it["version"] != "1.4.0"]
    assert "tide 1.4.1 is compared with nothing" in checkout.run("review", *files).stderr


@pytest.mark.parametrize(
    ("name", "path", "why"),
    [
        (NPM, "/registry/tide", "could not be read: HTTP 403"),
        (NPM, "/registry/tide/-/tide-1.4.0.tgz", "1.4.0 could not be read: HTTP 403"),
        (UV, "/simple/tide/", "could not be read: HTTP 403"),
        (UV, "/files/tide/tide-1.4.1-py3-none-any.whl", "any.whl could not be read: HTTP 403"),
        (NPM, None, "does not have the package"),
        (UV, None, "does not have the package"),
    ],
)
def test_what_cannot_be_read_is_listed_and_fails_until_it_is_skipped(checkout, site, name, path, why):
    files = checkout.change(name, "1.4.0", "1.4.1")
    site.broken, site.releases = {path}, RELEASES if path else []
    shown = checkout.run("review", *files, "--accept", status=1).stdout
    assert shown.startswith("NOT JUDGED  tide 1.4.1\n")
    assert why in shown
    assert "Not judged: tide 1.4.1" in checkout.run("review", *files, "--format", "csv", status=1).stderr
    site.requests.clear()
    assert "1 unchanged, 1 skipped" in checkout.run("review", *files, "--skip", "TI*").stdout
    assert site.requests == []


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("sedge>=3", "not pinned to one version"),
        ("sedge==3.0.0; os_name == 'nt'\nsedge; os_name != 'nt'", "not pinned to one version"),
        ("--find-links https://other.example.org/simple", "is not followed"),
        ("-r https://other.example.org/more.txt", "is not fetched"),
        ("-r ../../secret.txt", "outside the project"),
    ],
)
def test_a_line_that_pins_nothing_fails_unless_the_base_had_it(checkout, line, why):
    base, lock = checkout.change("requirements.txt", "1.4.0", "1.4.0")
    checkout.edit(lock, "tide==", f"{line}\ntide==")
    assert why in checkout.run("review", base, lock, status=1).stdout
    assert re.search(f"as in the base, and not judged: .*{why}", checkout.run("review", lock, lock).stderr)


def test_an_sbom_is_judged_in_both_ecosystems_and_names_what_is_in_neither(checkout, site):
    base = write_lock(checkout.folder / "old", "bom.json", site, [it for it in RELEASES if it["version"] == "1.4.0"])
    lock = write_lock(checkout.folder, "bom.json", site, RELEASES[-2:])
    checkout.edit(lock, '"components": [', '"components": [{"name": "ebb", "purl": "pkg:cargo/ebb@1.0.0"},')
    shown = checkout.run("review", base, lock, status=1).stdout
    assert "Failed: 2 high alerts, 1 not judged." in shown
    assert "not judged" not in checkout.run("review", base, lock, "--skip", "pkg:cargo/*", status=1).stdout


def test_packages_are_read_side_by_side(checkout, site):
    base = checkout.lock(NPM, "reed@2.0.0", side="old")
    lock = checkout.lock(NPM, "reed@2.0.0", "tide@1.4.0", "sedge@3.0.0")
    site.held = dict.fromkeys(("/registry/tide", "/registry/sedge"), gate := threading.Event())
    with ThreadPoolExecutor() as pool:
        running = pool.submit(checkout.run, "review", base, lock)
        try:
            until(lambda: site.held.keys() <= set(site.requests))
        finally:
            gate.set()
        running.result()


def test_a_registry_that_refuses_everything_is_not_asked_for_every_package(checkout, site):
    releases = [npm(f"p{number}", "1.0.0") for number in range(40)]
    site.broken = {f"/registry/{it['name']}" for it in releases}
    assert "40 not judged" in checkout.run("review", write_lock(checkout.folder, NPM, site, releases), status=1).stdout
    assert len(site.requests) < 20
