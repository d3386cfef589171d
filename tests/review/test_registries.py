"""Projects that take packages from several registries, and registries with addresses of their own."""

import json
import re
from urllib.parse import urlsplit

import pytest
from packageurl.contrib.url2purl import purl_router

from listwatch.ecosystems.npm.registries import default_registry
from listwatch.ecosystems.python.registries import default_index
from tests.support.incidents import HOOK, npm, wheel
from tests.support.locks import FORMATS
from tests.support.package_site import PackageSite, archive
from tests.support.reviewing import BASIC, PASSWORD, RELEASES, USER, Checkout, PrivateSite

NPM, PNPM, UV, PIP = "package-lock.json", "pnpm-lock.yaml", "uv.lock", "requirements.txt"
OWN = [
    make(name, version, **keys)
    for make, name, keys in ((npm, "@acme/ui", {"dependencies": {}}), (wheel, "acme-ui", {"requires": ()}))
    for version in ("1.0.0", "1.0.1")
]


@pytest.fixture
def private():
    with PackageSite(OWN) as served:
        yield served


def lock_of(checkout, name, *parts, side=""):
    """A lock of releases that several sites serve. Each part is a site and one release, such as "tide@1.4.0"."""
    texts = []
    for site, release in parts:
        own = [
            it for it in site.releases if (it["type"], f"{it['name']}@{it['version']}") == (FORMATS[name][0], release)
        ]
        texts.append(FORMATS[name][1](site, own))
    if name == NPM:
        packages = {place: item for text in texts for place, item in json.loads(text)["packages"].items()}
        text = json.dumps({"lockfileVersion": 3, "packages": packages})
    else:
        head = FORMATS[name][1](parts[0][0], [])
        text = head + "".join(it.removeprefix(head) for it in texts)
    return checkout.write(f"{side}/{name}".lstrip("/"), text)


def asked_for_acme(site):
    return [path for path in site.requests if "acme" in path]


@pytest.mark.parametrize("login", [f"_auth={BASIC}", f"username={USER}\nHOST:_password=bWFkZS11cC1wYXNzd29yZA=="])
def test_a_scopes_registry_gets_its_user_and_password(checkout, site, login):
    with PrivateSite(OWN) as private:
        host = f"{private.url.removeprefix('http:')}/"
        checkout.write(".npmrc", f"@acme:registry=http:{host}registry/\n{host}:{login.replace('HOST', host)}")
        lock = lock_of(checkout, NPM, (site, "tide@1.4.0"), (private, "@acme/ui@1.0.0"))
        assert "2 checked" in checkout.run("review", lock).stdout
        checkout.source(
            "own",
            f'scopes = {{ "@acme" = "http:{host}registry/" }}\nscope_tokens = {{ "@acme" = "Basic {BASIC}" }}',
            type="npm",
            url=f"{site.url}/registry/",
            packages=["@acme/ui"],
        )
        checkout.run("crawl")
    assert asked_for_acme(site) == []


@pytest.mark.parametrize(("name", "package"), [(NPM, "@acme/ui"), (UV, "acme-ui")])
def test_a_name_from_a_registry_that_no_setting_has_goes_nowhere(checkout, site, private, name, package):
    base, lock = (
        lock_of(checkout, name, (site, "tide@1.4.0"), (private, f"{package}@{version}"), side=side)
        for side, version in (("old", "1.0.0"), ("new", "1.0.1"))
    )
    for files in ([base, lock], [lock]):
        assert "which no setting in force names" in checkout.run("review", *files, status=1).stdout
    assert (asked_for_acme(site), private.requests) == ([], [])
    url = f"{private.url}/{'registry' if name == NPM else 'simple'}/"
    checkout.source("own", type=FORMATS[name][0], url=url, **{"packages" if name == NPM else "projects": ["other"]})
    assert "1 bumped" in checkout.run("review", base, lock).stdout


@pytest.mark.parametrize(("name", "package"), [(NPM, "@acme/ui"), (UV, "acme-ui")])
def test_a_package_that_moves_is_judged_against_nothing_once_the_move_is_accepted(
    checkout, site, private, name, package
):
    hook = {"files": {"x.pth": 9}} if name == UV else HOOK
    make = wheel if name == UV else npm
    site.releases = [*RELEASES, make(package, "1.0.0", **hook), make(package, "99.0.0", **hook)]
    base = lock_of(checkout, name, (private, f"{package}@1.0.0"), side="old")
    lock = lock_of(checkout, name, (site, f"{package}@99.0.0"), side="new")
    for skip in ((), ("--skip", "*acme*")):
        assert list(checkout.high(base, lock, *skip).values()) == [["registry-changed"]]
    assert asked_for_acme(site) == []
    checkout.run("review", base, lock, "--skip", "*acme*", "--accept")
    shown = checkout.run("review", base, lock, status=1).stdout
    assert re.search(r"hook-added: .*registry-changed: .*\(accepted\)", shown, re.DOTALL)


def test_a_skipped_package_that_leaves_the_registry_fails(checkout, site):
    base, lock = checkout.change(NPM, "1.4.0", "1.4.1")
    checkout.edit(lock, site.tarball_url(npm("tide", "1.4.1")), "git+https://git.example.org/tide.git#0a1b")
    assert checkout.high(base, lock, "--skip", "tide") == {"tide@1.4.1": ["registry-changed"]}


def test_a_change_to_the_settings_alone_is_reviewed(checkout, site, private):
    checkout.write(".npmrc", f"@acme:registry={private.url}/registry/")
    checkout.commit(".npmrc", lock_of(checkout, PNPM, (site, "tide@1.4.0"), (private, "@acme/ui@1.0.0")))
    checkout.write(".npmrc", "")
    # The file of another installer does not make up for it.
    checkout.write("bunfig.toml", f'[install.scopes]\nacme = "{private.url}/registry/"')
    assert checkout.high("--base", "HEAD") == {"%40acme/ui@1.0.0": ["registry-changed"]}


def test_a_scope_that_only_the_change_routes_is_looked_up_nowhere(checkout, site, private):
    checkout.commit(lock_of(checkout, PNPM, (site, "tide@1.4.0")))
    lock = lock_of(checkout, PNPM, (site, "tide@1.4.0"), (private, "@acme/ui@1.0.0"))
    checkout.git("add", checkout.write(".npmrc", f"@acme:registry={private.url}/registry/"))
    for arguments in (["--base", "HEAD"], [lock, "--registry", f"{site.url}/registry/"]):
        assert "NOT JUDGED  @acme/ui 1.0.0" in checkout.run("review", *arguments, status=1).stdout
    assert private.requests == []
    assert "1 new" in checkout.run("review", "--base", "HEAD", "--trust-project").stdout
    assert asked_for_acme(site) == []


def test_a_second_file_that_contradicts_the_first_is_a_change(checkout, site, private):
    checkout.write("pnpm-workspace.yaml", f"registries:\n  '@acme': {private.url}/registry/")
    checkout.commit("pnpm-workspace.yaml", lock_of(checkout, PNPM, (private, "@acme/ui@1.0.0")))
    checkout.git("add", checkout.write(".npmrc", f"@acme:registry={site.url}/registry/"))
    assert checkout.high("--base", "HEAD") == {"%40acme/ui@1.0.0": ["registry-changed"]}


def test_a_project_below_a_workspace_has_settings_of_its_own(checkout, site, private):
    checkout.write("package.json", {"workspaces": ["packages/*"]})
    checkout.write("tools/package.json", {})
    checkout.write("tools/.npmrc", f"@acme:registry={private.url}/registry/")
    checkout.run("review", lock_of(checkout, PNPM, (private, "@acme/ui@1.0.0"), side="tools"))
    assert site.requests == []


def test_identify_keeps_the_names_that_its_lock_takes_from_an_unknown_registry(checkout, site, private):
    lock = lock_of(checkout, NPM, (site, "tide@1.4.0"), (private, "@acme/ui@1.0.0"))
    checkout.write("node_modules/@acme/ui/package.json", {"name": "@acme/ui", "version": "1.0.0"})
    assert "may be private" in checkout.run("identify", "--fetch", "node_modules", "--lock", lock, status=1).stderr
    assert (site.requests, private.requests) == ([], [])


def test_a_named_registry_that_the_settings_lack_is_not_replaced_by_the_default(checkout, site, private):
    lock = lock_of(checkout, PNPM, (private, "@acme/ui@1.0.0"))
    checkout.edit(lock, "@1.0.0", "@work:1.0.0")
    assert "the registry named 'work:'" in checkout.run("review", lock, status=1).stdout
    checkout.write("pnpm-workspace.yaml", f"namedRegistries:\n  work: {private.url}/registry/")
    checkout.run("review", lock)
    assert site.requests == []


def test_the_indexes_of_a_requirements_file_are_the_bases(checkout, site):
    with PrivateSite(OWN) as private:
        index = f"{private.url}/simple".replace("://", f"://{USER}:${{PASS}}@")
        checkout.env["PASS"] = PASSWORD
        checkout.commit(checkout.write(PIP, f"--extra-index-url {index}\ntide==1.4.0\nacme-ui==1.0.0\n"))
        checkout.edit(PIP, ".0\n", ".1\n")
        assert "no address in it is fetched" in checkout.run("review", PIP, status=1).stdout
        assert private.logins == []
        passed = checkout.run("review", PIP, "--base", "HEAD")
    assert (passed.stdout.endswith("2 bumped.\n"), passed.stderr, asked_for_acme(site)) == (True, "", [])


def test_an_install_is_looked_up_where_uv_would(checkout, site, private):
    index = f'[[tool.uv.index]]\nname = "own"\nurl = "{private.url}/simple"\nexplicit = true\n'
    checkout.write("pyproject.toml", index + '[tool.uv.sources]\nacme_ui = { index = "own" }')
    for name, version in (("acme_ui", "1.0.0"), ("tide", "1.4.0")):
        checkout.write(f"lib/{name}-{version}.dist-info/METADATA", f"Name: {name}\nVersion: {version}\n")
    checkout.run("identify", "--fetch", "lib")
    assert (asked_for_acme(site), private.requests[0], site.requests[0]) == ([], "/simple/acme-ui/", "/simple/tide/")


def test_identify_finds_a_package_of_any_version_among_pips_extra_indexes(checkout, site, private):
    checkout.env["PIP_EXTRA_INDEX_URL"] = f"{private.url}/simple/"
    checkout.write("lib/a.py", "")
    for name in ("acme-ui", "tide"):
        checkout.run("identify", "--package", f"pkg:pypi/{name}", "lib")
    assert (asked_for_acme(site), site.requests[0]) == ([], "/simple/tide/")


class OddSite(PackageSite):
    def tarball_url(self, release):
        return f"{self.url}/registry/{release['name']}/~/{release['version']}/download.tgz"

    def answer(self, path, query):
        release = next(
            (it for it in self.releases if it["type"] == "npm" and self.tarball_url(it).endswith(path)), None
        )
        return archive(release) if release and "~" in path else super().answer(path, query)


@pytest.mark.parametrize("name", [NPM, "yarn.lock", "bun.lock"])
def test_the_registrys_own_address_passes_in_any_form(tmp_path, name):
    with OddSite(RELEASES) as site:
        checkout = Checkout(tmp_path, site)
        base, lock = checkout.change(name, "1.4.0", "1.4.1")
        assert "1 bumped" in checkout.run("review", base, lock).stdout
        checkout.source("app", type="npm", url=f"{site.url}/registry/", **{"from": str(tmp_path / lock)})
        checkout.run("crawl")
        checkout.edit(lock, "/~/1.4.1/", "/~/1.4.2/")
        assert checkout.high(base, lock) == {"tide@1.4.1": ["lock-mismatch"]}
        checkout.edit(lock, f"{site.url}/registry/tide", "https://files.example.org/tide")
        assert "files.example.org" in checkout.run("crawl", status=1).stderr


def test_a_dependency_that_is_asked_for_by_its_address_is_not_looked_up(checkout, site):
    url, lock = "https://files.example.org/own.tgz", checkout.lock(NPM, "tide@1.4.0")
    checkout.edit(lock, site.tarball_url(npm("tide", "1.4.0")), url)
    checkout.edit(lock, '"": {}', json.dumps({"": {"dependencies": {"tide": url}}})[1:-1])
    assert (checkout.high(lock), site.requests) == ({"tide@1.4.0": ["lock-mismatch"]}, [])


def yarns_host():
    """The second host of npm's public registry, from the purl library's own list."""
    [pattern] = [it for it in purl_router.keys() if it.startswith("https?://registry.y")]  # noqa: SIM118
    return urlsplit(pattern.replace("?", "")).netloc


def test_the_second_host_of_the_public_registry_is_that_registry(checkout, site):
    base, lock = checkout.change("yarn.lock", "1.4.0", "1.4.1")
    checkout.edit(base, f"{site.url}/registry/", default_registry())
    checkout.edit(lock, f"{site.url}/registry/", f"https://{yarns_host()}/")
    for files in ([base, lock], [lock]):
        assert checkout.run("review", *files).stderr == ""
    checkout.edit(lock, yarns_host(), f"{yarns_host()}.example.org")
    assert checkout.high(lock) == {"reed@2.0.0": ["lock-mismatch"], "tide@1.4.1": ["lock-mismatch"]}


def test_the_public_indexs_files_may_lie_on_its_second_host(checkout, site):
    lock = checkout.lock(UV, "tide@1.4.0")
    checkout.edit(lock, f"{site.url}/simple/", default_index())
    checkout.edit(lock, f"{site.url}/files/tide", "https://mypython.example.org/packages/ab/cd/ef")
    checkout.run("review", lock)
    checkout.edit(lock, "mypython", "files")
    assert checkout.high(lock) == {"tide@1.4.0": ["lock-mismatch"]}


@pytest.mark.parametrize(("name", "package", "path"), [(NPM, "@acme/ui", "registry"), (UV, "acme-ui", "simple")])
def test_a_source_reports_a_package_of_another_registry_and_leaves_its_namesake(
    checkout, site, private, name, package, path
):
    site.releases = [*RELEASES, *OWN]
    lock = lock_of(checkout, name, (site, "tide@1.4.0"), (private, f"{package}@1.0.0"))
    keys = {"type": FORMATS[name][0], "url": f"{site.url}/{path}/", "from": str(checkout.folder / lock)}
    checkout.source("app", **keys)
    assert f"{package} is not watched: it comes from {private.url}/{path}" in checkout.run("crawl", status=1).stderr
    checkout.source(
        "app", **keys, **({"skip": "@acme/*"} if name == NPM else {"skip_indexes": f"{private.url}/simple"})
    )
    checkout.run("crawl")
    assert asked_for_acme(site) == []
    checkout.source("app", **keys, mirrors=f"{private.url}/{path}")
    checkout.run("crawl")
    assert asked_for_acme(site)
    assert private.requests == []


def test_a_source_reports_a_scope_that_only_the_projects_settings_route(checkout, site, private):
    checkout.write(".npmrc", f"@acme:registry={private.url}/registry/")
    lock = lock_of(checkout, PNPM, (site, "tide@1.4.0"), (private, "@acme/ui@1.0.0"))
    checkout.source("app", type="npm", url=f"{site.url}/registry/", **{"from": str(checkout.folder / lock)})
    assert "@acme/ui is not watched" in checkout.run("crawl", status=1).stderr
    checkout.run("add", "--from", lock, "--name", "added")
    checkout.run("crawl", "added")
    assert asked_for_acme(site) == []


def test_a_watched_lock_that_moves_a_package_raises_an_alert(checkout, site, private):
    site.releases = [*RELEASES, npm("@acme/ui", "99.0.0", dependencies={})]
    lock = lock_of(checkout, NPM, (site, "tide@1.4.0"), (private, "@acme/ui@1.0.0"))
    keys = {"type": "npm", "url": f"{site.url}/registry/", "from": str(checkout.folder / lock)}
    checkout.source("app", f'scopes = {{ "@acme" = "{private.url}/registry/" }}', **keys)
    checkout.run("crawl")
    lock_of(checkout, NPM, (site, "tide@1.4.0"), (site, "@acme/ui@99.0.0"))
    checkout.run("crawl", status=None)
    assert "registry-changed" in checkout.run("alerts", status=None).stdout
    assert asked_for_acme(site) == []


@pytest.mark.parametrize(
    ("name", "file", "text"), [(PNPM, "pnpm-workspace.yaml", "a: b\n\tc: s3cret"), (UV, "uv.toml", "a = 1\nb = s3cret")]
)
def test_faulty_settings_are_named_by_their_line_and_never_mean_the_default(checkout, site, name, file, text):
    checkout.write(file, text)
    refused = checkout.run("review", checkout.lock(name, "tide@1.4.0"), status=2).stderr
    assert refused == f"listwatch: the installer's settings in {file} cannot be read: line 2 is not valid\n"
    assert site.requests == []


def test_a_packument_may_be_larger_than_other_pages(checkout, site, monkeypatch):
    packument = site._packument
    monkeypatch.setattr(site, "_packument", lambda found: packument(found) | {"readme": "x" * 100_000_000})
    checkout.run("review", checkout.lock(NPM, "tide@1.4.0"))


def test_settings_may_give_a_mapping_an_alias(checkout, site, private):
    scopes = f"npmScopes:\n  other: &own\n    npmRegistryServer: {private.url}/registry/\n  acme: *own\n"
    checkout.commit(
        checkout.write("berry/.yarnrc.yml", scopes), lock_of(checkout, "berry/yarn.lock", (private, "@acme/ui@1.0.0"))
    )
    lock_of(checkout, "berry/yarn.lock", (private, "@acme/ui@1.0.1"))
    assert "1 bumped" in checkout.run("review", "--base", "HEAD").stdout
    assert asked_for_acme(site) == []
