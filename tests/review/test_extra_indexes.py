"""Python locks that do not say which of several indexes a package comes from, and the settings of rarer installers."""

import pytest

from tests.support.incidents import npm, wheel
from tests.support.locks import FORMATS
from tests.support.package_site import PackageSite
from tests.support.reviewing import PASSWORD, RELEASES, USER, PrivateSite
from tests.support.server import Reply, Server

PIP = "requirements.txt"


def releases(name, *versions):
    return [wheel(name, version, requires=()) for version in versions]


@pytest.fixture
def site():
    """The default index, where somebody has published a namesake of the private package."""
    with PackageSite([*RELEASES, *releases("acme-ui", "99.0.0")]) as served:
        yield served


@pytest.fixture
def private():
    """It also has an old copy of a public package, as many an index has."""
    own = [*releases("acme-ui", "1.0.0", "1.0.1"), npm("@acme/ui", "1.0.0"), npm("@acme/ui", "1.0.1")]
    with PackageSite([*own, *releases("tide", "0.1.0")]) as served:
        yield served


def asked_for_acme(site):
    return [path for path in site.requests if "acme" in path]


def use_as_public(monkeypatch, index):
    monkeypatch.setattr("listwatch.ecosystems.python.registries.default_index", lambda: index)
    monkeypatch.setattr("listwatch.extract.sites.pypi.extractor.default_index", lambda: index)
    return index


def write_pip(checkout, private, *pins):
    lines = [f"--extra-index-url {private.url}/simple", *(pin.replace("@", "==") for pin in pins)]
    return [checkout.write(PIP, "\n".join(lines))]


def write_pdm(checkout, private, *pins):
    tables = ['[[package]]\nname = "{}"\nversion = "{}"\n'.format(*pin.split("@")) for pin in pins]
    source = f'[[tool.pdm.source]]\nname = "own"\nurl = "{private.url}/simple"\n'
    return [checkout.write("pdm.lock", "".join(tables)), checkout.write("pyproject.toml", source)]


@pytest.mark.parametrize("write", [write_pip, write_pdm])
def test_a_version_that_only_the_default_index_has_is_a_move(checkout, site, private, write):
    checkout.commit(*write(checkout, private, "acme-ui@1.0.0", "tide@1.4.0"))
    write(checkout, private, "acme-ui@1.0.1", "tide@1.4.1")
    assert "2 bumped" in checkout.run("review", "--base", "HEAD").stdout
    write(checkout, private, "acme-ui@99.0.0", "tide@1.4.0")
    assert checkout.high("--base", "HEAD") == {"acme-ui@99.0.0": ["registry-changed"]}
    assert asked_for_acme(site) == []
    checkout.run("review", "--base", "HEAD", "--accept")
    checkout.run("review", "--base", "HEAD")
    assert asked_for_acme(site)


@pytest.mark.parametrize("write", [write_pip, write_pdm])
@pytest.mark.parametrize("before", ["acme-ui@1.0.0", "acme-ui@0.9.0"])
def test_skipping_the_package_does_not_hide_that_move(checkout, site, private, write, before):
    options = ("--base", "HEAD", "--skip", "acme*")
    checkout.commit(*write(checkout, private, before))
    write(checkout, private, "acme-ui@1.0.1")
    checkout.run("review", *options)
    write(checkout, private, "acme-ui@99.0.0")
    assert checkout.high(*options) == {"acme-ui@99.0.0": ["registry-changed"]}
    checkout.run("review", *options, "--accept")
    checkout.run("review", *options)
    assert asked_for_acme(site) == []


def test_nor_does_it_if_the_environment_names_the_extra_index(checkout, site, private):
    checkout.env["PIP_EXTRA_INDEX_URL"] = f"{private.url}/simple/"
    base, lock = checkout.write("base.txt", "acme-ui==1.0.0"), checkout.write(PIP, "acme-ui==99.0.0")
    assert checkout.high(base, lock, "--skip", "acme*") == {"acme-ui@99.0.0": ["registry-changed"]}
    assert asked_for_acme(site) == []


def test_a_skipped_package_that_is_new_or_unchanged_is_asked_for_nowhere(checkout, site, private):
    checkout.commit(*write_pip(checkout, private, "acme-ui@1.0.0"))
    write_pip(checkout, private, "acme-ui@1.0.0", "acme-new@1.0.0")
    checkout.run("review", "--base", "HEAD", "--skip", "acme*")
    assert asked_for_acme(site) == asked_for_acme(private) == []


def test_a_skipped_bump_does_not_pass_while_the_extra_index_cannot_be_read(checkout, site):
    with Server(lambda _: Reply(status=401)) as locked:
        checkout.commit(*write_pip(checkout, locked, "acme-ui@1.0.0"))
        write_pip(checkout, locked, "acme-ui@99.0.0")
        assert "401" in checkout.run("review", "--base", "HEAD", "--skip", "acme*", status=1).stdout
    assert asked_for_acme(site) == []


@pytest.mark.parametrize("options", [(), ("--skip", "acme*")])
def test_so_is_a_version_that_only_another_extra_index_has(checkout, site, locked, options):
    with PrivateSite(releases("acme-ui", "1.0.0", "2.0.0")) as other:
        indexes = "".join(f"--extra-index-url {with_login(it)}\n" for it in (locked, other))
        checkout.commit(checkout.write(PIP, f"{indexes}acme-ui==1.0.0\n"))
        checkout.write(PIP, f"{indexes}acme-ui==1.0.1\n")
        checkout.run("review", "--base", "HEAD", *options)
        checkout.write(PIP, f"{indexes}acme-ui==2.0.0\n")
        assert checkout.high("--base", "HEAD", *options) == {"acme-ui@2.0.0": ["registry-changed"]}
    assert asked_for_acme(site) == []


@pytest.mark.parametrize("before", ["reed@2.0.0", "acme-ui@0.9.0"])
def test_so_it_is_if_the_base_had_no_version_that_an_index_still_has(checkout, private, before):
    checkout.commit(*write_pip(checkout, private, before))
    write_pip(checkout, private, "acme-ui@99.0.0")
    assert checkout.high("--base", "HEAD") == {"acme-ui@99.0.0": ["registry-changed"]}


@pytest.mark.parametrize("options", [(), ("--skip", "acme*"), ("--trust-project",)])
def test_an_extra_index_that_is_dropped_is_a_move(checkout, site, private, options):
    checkout.commit(*write_pip(checkout, private, "acme-ui@1.0.0"))
    checkout.write(PIP, "acme-ui==1.0.1")
    assert checkout.high("--base", "HEAD", *options) == {"acme-ui@1.0.1": ["registry-changed"]}
    assert asked_for_acme(site) == []


@pytest.mark.parametrize("write", [write_pip, write_pdm])
def test_a_package_that_comes_with_a_new_extra_index_is_not_asked_of_the_default(checkout, site, private, write):
    checkout.commit(checkout.write("README", ""))
    checkout.git("add", *write(checkout, private, "acme-ui@1.0.0"))
    assert "give --trust-project" in checkout.run("review", "--base", "HEAD", status=1).stdout
    checkout.run("review", "--base", "HEAD", "--trust-project")
    assert asked_for_acme(site) == []


@pytest.mark.parametrize("address", ["http://HOST/simple", "${OWN_INDEX}", "http://${OWN_HOST}/simple"])
def test_pipenvs_sources(checkout, site, private, address):
    host = private.url.removeprefix("http://")
    checkout.env |= {"OWN_INDEX": f"{private.url}/simple", "OWN_HOST": host}
    sources = {"all": f"{site.url}/simple", "own": address.replace("HOST/", f"{host}/")}

    def lock(version, index):
        meta = {"sources": [{"name": name, "url": url} for name, url in sources.items()]}
        return checkout.write(
            "Pipfile.lock", {"_meta": meta, "default": {"acme-ui": {"version": f"=={version}", "index": index}}}
        )

    pipfile = "".join(f'[[source]]\nname = "{name}"\nurl = "{url}"\n' for name, url in sources.items())
    checkout.commit(checkout.write("Pipfile", pipfile), lock("1.0.0", "own"))
    lock("1.0.1", "own")
    checkout.run("review", "--base", "HEAD")
    lock("99.0.0", "all")
    assert checkout.high("--base", "HEAD") == {"acme-ui@99.0.0": ["registry-changed"]}
    assert asked_for_acme(site) == []


def test_the_scopes_of_yarn_1(checkout, site, private):
    def lock(version):
        own = [it for it in private.releases if (it["name"], it["version"]) == ("@acme/ui", version)]
        return checkout.write("yarn.lock", FORMATS["yarn.lock"][1](private, own))

    checkout.commit(checkout.write(".yarnrc", f'"@acme:registry" "{private.url}/registry/"\n'), lock("1.0.0"))
    lock("1.0.1")
    assert "1 bumped" in checkout.run("review", "--base", "HEAD").stdout
    assert asked_for_acme(site) == []


def test_identify_and_diff_keep_a_name_that_an_extra_index_has(checkout, site, private):
    checkout.env["PIP_EXTRA_INDEX_URL"] = f"{private.url}/simple/"
    checkout.write("lib/acme_ui-99.0.0.dist-info/METADATA", "Name: acme-ui\nVersion: 99.0.0\n")
    checkout.run("identify", "--fetch", "lib", status=1)
    checkout.run("diff", "pkg:pypi/acme-ui@1.0.0", "pkg:pypi/acme-ui@99.0.0", status=2)
    assert asked_for_acme(site) == []


def test_the_public_index_as_the_extra_one_is_asked_last(checkout, site, private, monkeypatch):
    public = use_as_public(monkeypatch, f"{site.url}/simple/")
    options = f"--index-url {private.url}/simple --extra-index-url {public}\n"
    checkout.commit(checkout.write(PIP, f"{options}acme-ui==1.0.0\ntide==1.4.0\n"))
    checkout.write(PIP, f"{options}acme-ui==1.0.1\ntide==1.4.1\n")
    assert checkout.run("review", "--base", "HEAD").stderr == ""
    checkout.write(PIP, f"{options}acme-ui==99.0.0\ntide==1.4.0\n")
    assert checkout.high("--base", "HEAD") == {"acme-ui@99.0.0": ["registry-changed"]}
    assert asked_for_acme(site) == []


@pytest.fixture
def locked():
    with PrivateSite(releases("acme-ui", "1.0.0", "1.0.1")) as served:
        yield served


def with_login(site):
    return f"{site.url}/simple/".replace("://", f"://{USER}:{PASSWORD}@")


def bump_skipped(checkout, version="1.0.1", options="", **more):
    checkout.commit(checkout.write(PIP, f"{options}\nacme-ui==1.0.0\n"), ".")
    checkout.write(PIP, f"{options}\nacme-ui=={version}\n")
    return checkout.run("review", "--base", "HEAD", "--skip", "acme*", **more)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (PIP, "--index-url {private}\n--extra-index-url {public}"),
        (PIP, "--extra-index-url {public}\n--extra-index-url {private}"),
        ("uv.toml", 'index-url = "{private}"\nextra-index-url = ["{public}"]'),
        ("uv.toml", '[[index]]\nurl = "{public}"\n[[index]]\nurl = "{private}"\ndefault = true'),
        ("pyproject.toml", '[tool.poetry]\nsource = [{{name="a", url="{public}"}}, {{name="b", url="{private}"}}]'),
        ("pyproject.toml", '[tool.pdm]\nsource = [{{name="a", url="{public}"}}, {{name="b", url="{private}"}}]'),
    ],
)
def test_a_skipped_name_goes_to_no_index_that_may_be_a_public_one(checkout, site, private, file, text):
    del checkout.env["PIP_INDEX_URL"]
    text = text.format(private=f"{private.url}/simple", public=f"{site.url}/simple")
    checkout.write(file, text)
    shown = bump_skipped(checkout, options=text if file == PIP else "")
    assert asked_for_acme(site) == []
    assert f"acme-ui is skipped, and was not looked up at {site.url}/simple/" in shown.stderr


def test_nor_to_the_extra_index_beside_a_default_that_takes_a_login(checkout, site, locked):
    checkout.env |= {"PIP_INDEX_URL": with_login(locked), "PIP_EXTRA_INDEX_URL": f"{site.url}/simple/"}
    bump_skipped(checkout)
    assert asked_for_acme(site) == []


@pytest.mark.parametrize(("version", "status"), [("1.0.1", 0), ("99.0.0", 1)])
def test_of_several_extra_indexes_the_one_with_a_login_is_asked(checkout, site, locked, version, status):
    with PackageSite(RELEASES) as public:
        checkout.env["PIP_EXTRA_INDEX_URL"] = f"{public.url}/simple/ {with_login(locked)}"
        assert ("registry-changed" in bump_skipped(checkout, version, status=status).stdout) == bool(status)
        assert asked_for_acme(site) == asked_for_acme(public) == []


@pytest.mark.parametrize(("version", "status"), [("1.0.1", 0), ("99.0.0", 1)])
def test_a_private_default_beside_the_public_index_is_asked(checkout, site, private, monkeypatch, version, status):
    public = use_as_public(monkeypatch, f"{site.url}/simple/")
    options = f"--index-url {private.url}/simple\n--extra-index-url {public}"
    assert ("registry-changed" in bump_skipped(checkout, version, options, status=status).stdout) == bool(status)
    assert asked_for_acme(site) == []


@pytest.mark.parametrize("skip", [(), ("--skip", "acme*")])
@pytest.mark.parametrize("address", ["http://index.example.org/simple", "https://index.example.org/pypi"])
def test_the_public_index_is_known_by_its_host(checkout, private, monkeypatch, dead_end, address, skip):
    use_as_public(monkeypatch, "https://index.example.org/simple/")
    checkout.env |= {"PIP_INDEX_URL": f"{private.url}/simple/", "PIP_EXTRA_INDEX_URL": address}
    checkout.run("review", checkout.write("base.txt", "acme-ui==1.0.0"), checkout.write(PIP, "acme-ui==1.0.1"), *skip)
    assert not dead_end.requests


def test_an_extra_index_on_the_internet_hears_no_skipped_name_without_a_login(checkout, dead_end):
    shown = bump_skipped(checkout, options="--extra-index-url http://wheels.example.org/simple")
    assert "not looked up at http://wheels.example.org/simple/" in shown.stderr
    assert not dead_end.requests
