"""A checkout's own settings get no secret of the user's sent anywhere, unless the user vouches for them."""

import base64

import pytest

from tests.support.incidents import npm
from tests.support.reviewing import PASSWORD, RELEASES, TOKEN, USER, Checkout, PrivateSite

NPM, BERRY, UV = "package-lock.json", "berry/yarn.lock", "uv.lock"
SECRETS = {
    "SECRET": TOKEN,
    "PASS": PASSWORD,
    "PAIR": base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode(),
    **{f"{prefix}_USERNAME": USER for prefix in ("UV_INDEX_OWN", "POETRY_HTTP_BASIC_OWN")},
    **{f"{prefix}_PASSWORD": PASSWORD for prefix in ("UV_INDEX_OWN", "POETRY_HTTP_BASIC_OWN")},
}
#: A lock, and the checkout's files. HOST is the registry's, and ~ the user's home.
ROUTES = {
    "token": (NPM, {".npmrc": "registry=http://HOST/registry/\n//HOST/:_authToken=${SECRET}"}),
    "pair": (NPM, {".npmrc": "registry=http://HOST/registry/\n//HOST/:_auth=${PAIR}"}),
    "address": (NPM, {".npmrc": f"registry=http://{USER}:${{PASS}}@HOST/registry/"}),
    "pnpm": ("pnpm-lock.yaml", {"pnpm-workspace.yaml": f"registry: http://{USER}:${{PASS}}@HOST/registry/"}),
    "yarn": (BERRY, {".yarnrc.yml": "npmRegistryServer: http://HOST/registry/\nnpmAuthToken: ${SECRET:-none}"}),
    "yarn's token for any registry": (
        BERRY,
        {".yarnrc.yml": "npmRegistryServer: http://HOST/registry/", "~/.yarnrc.yml": f"npmAuthToken: {TOKEN}"},
    ),
    "bun": ("bun.lock", {"bunfig.toml": '[install.registry]\nurl = "http://HOST/registry/"\ntoken = "$SECRET"'}),
    "uv": (UV, {"pyproject.toml": '[[tool.uv.index]]\nname = "own"\nurl = "http://HOST/simple"'}),
    "poetry": (UV, {"pyproject.toml": '[[tool.poetry.source]]\nname = "own"\nurl = "http://HOST/simple"'}),
    "defaults": (
        NPM,
        {
            ".npmrc": "registry=http://HOST/registry/",
            "config/listwatch.toml": '[defaults]\nheaders = { Authorization = "Bearer ${SECRET}" }',
        },
    ),
}


@pytest.fixture
def site():
    with PrivateSite(RELEASES) as served:
        yield served


@pytest.fixture
def checkout(tmp_path, site):
    checkout = Checkout(tmp_path / "project", site)
    checkout.without_registries(tmp_path / "home")
    checkout.env |= SECRETS
    return checkout


def write_settings(checkout, files):
    for path, text in files.items():
        host = checkout.site.url.removeprefix("http://")
        checkout.write(path.replace("~", checkout.env["HOME"]), text.replace("HOST", host))


@pytest.mark.parametrize(("name", "files"), ROUTES.values(), ids=ROUTES)
def test_review_sends_a_secret_only_for_a_trusted_project_or_a_base(checkout, site, name, files):
    write_settings(checkout, files)
    lock = checkout.lock(name, "tide@1.4.0")
    refused = checkout.run("review", lock, status=1).stdout
    assert not any(site.logins)
    assert "--trust-project" in refused or "[defaults]" in str(files)
    checkout.run("review", lock, "--trust-project")
    checkout.commit(".")
    assert "1 bumped" in checkout.run("review", checkout.lock(name, "tide@1.4.1"), "--base", "HEAD").stdout


@pytest.mark.parametrize("route", ["token", "address", "yarn", "bun", "defaults"])
def test_no_other_command_sends_one(checkout, site, route):
    write_settings(checkout, ROUTES[route][1])
    checkout.write("node_modules/tide/package.json", {"name": "tide", "version": "1.4.0"})
    commands = ("identify --fetch node_modules", "crawl pkg:npm/tide", "preview pkg:npm/tide")
    for command in commands:
        assert checkout.run(*command.split(), status=None).returncode
    if checkout.run("add", "pkg:npm/tide", status=None).returncode == 0:
        checkout.run("crawl", status=1)
    assert not any(site.logins)
    for file in (checkout.config / "sources").iterdir():
        file.unlink()
    for command in commands:
        checkout.run(*command.split(), "--trust-project")


def test_a_change_gets_no_secret_by_altering_the_settings(checkout, site):
    write_settings(checkout, ROUTES["token"][1])
    checkout.commit(".npmrc", checkout.lock("pnpm-lock.yaml", "tide@1.4.0"))
    with PrivateSite(RELEASES) as other:
        checkout.edit(".npmrc", site.url.removeprefix("http:"), other.url.removeprefix("http:"))
        lock = checkout.lock("pnpm-lock.yaml", "tide@1.4.1")
        assert checkout.high(lock, "--base", "HEAD") == {"tide@1.4.1": ["registry-changed"]}
        checkout.write(".npmrc", "registry=https://${SECRET}.example.org/")
        shown = checkout.run("review", lock, "--base", "HEAD", status=1).stdout
    assert (other.logins, TOKEN in shown) == ([], False)


@pytest.mark.parametrize("key", ["userconfig", "globalconfig"])
def test_a_checkout_cannot_pass_a_file_off_as_the_users(checkout, site, key):
    write_settings(checkout, {".npmrc": f"registry=http://HOST/registry/\n{key}=own", "own": "//HOST/:_auth=${PAIR}"})
    checkout.run("review", checkout.lock(NPM, "tide@1.4.0"), status=1)
    assert site.logins == [None]


def test_a_home_that_is_the_checkout_is_the_checkouts(checkout, site):
    checkout.env["HOME"] = str(checkout.folder)
    write_settings(checkout, ROUTES["token"][1])
    checkout.run("preview", "pkg:npm/tide")
    site.logins.clear()
    checkout.run("review", checkout.lock(NPM, "tide@1.4.0"), status=1)
    assert site.logins == [None]


@pytest.mark.parametrize(
    ("name", "files"),
    [
        (NPM, {".npmrc": "registry=http://HOST/registry/", "~/.npmrc": "//HOST/:_authToken=${SECRET}"}),
        (NPM, {".npmrc": f"registry=http://HOST/registry/\n//HOST/:_authToken={TOKEN}"}),
        (
            UV,
            {
                "uv.toml": 'index-url = "http://HOST/simple"',
                "~/.netrc": f"machine 127.0.0.1 login {USER} password {PASSWORD}",
            },
        ),
    ],
)
def test_credentials_that_are_tied_to_the_address_need_no_trust(checkout, name, files):
    write_settings(checkout, files)
    checkout.run("review", checkout.lock(name, "tide@1.4.0"))


def test_yarns_token_for_a_scope_goes_to_the_default_registry(checkout):
    settings = f"npmRegistryServer: http://HOST/registry/\nnpmScopes:\n  acme:\n    npmAuthToken: {TOKEN}"
    write_settings(checkout, {"~/.yarnrc.yml": settings})
    checkout.site.releases = [npm("@acme/ui", "1.0.0")]
    checkout.run("review", checkout.lock(BERRY, "@acme/ui@1.0.0"))


def test_the_default_entry_of_netrc_goes_to_no_host(checkout, site):
    netrc = f"default login {USER} password {PASSWORD}"
    write_settings(checkout, {"uv.toml": 'index-url = "http://HOST/simple"', "~/.netrc": netrc})
    checkout.run("review", checkout.lock(UV, "tide@1.4.0"), status=1)
    assert site.logins == [None]
