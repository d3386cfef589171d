"""`add`, `crawl PURL` and `identify` reach the registries that npm is configured with."""

import json
import tomllib

import pytest

from listwatch.crawl.crawler import Crawler
from listwatch.errors import UsageError
from listwatch.extract.sites.jsdelivr import options as jsdelivr_options
from listwatch.fetch.pacing import LocalBudget
from listwatch.registry.sources import make_source
from listwatch.service.sources import add_source
from listwatch.service.targets import package_source, source_at
from listwatch.service.workspace import Locations
from listwatch.store import open_database
from listwatch.text.purl import Purl
from tests.support.incidents import npm
from tests.support.package_site import PackageSite

A, B, C = (f"https://{it}.example.org/npm/" for it in "abc")


class Project:
    """A folder with a package.json, and a user with an .npmrc."""

    def __init__(self, folder):
        self.folder, self.user, self.sources = folder / "app", folder / "user.npmrc", folder / "config" / "sources"
        self.manifest, self.npmrc = self.folder / "package.json", self.folder / ".npmrc"
        self.index = str(folder / "index.db")
        self.locations = Locations(folder / "config", self.index)
        self.folder.mkdir()
        self.sources.mkdir(parents=True)
        self.manifest.write_text(json.dumps({"dependencies": {"kelp": "1.0.0"}}))

    async def add(self, address=None, name=None, registry=None):
        """The keys that were written, but for the schedule's."""
        manifest = None if address else self.manifest
        self.added = await add_source(
            self.locations, address, manifest, name, pytest.fail, registry, trust_project=True
        )
        keys = tomllib.loads(self.added.file.read_text())
        return {key: value for key, value in keys.items() if key not in ("every", "catch_up", "from")}

    async def source_at(self, address):
        return await source_at(self.locations.load_config(), address, LocalBudget(), {})


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project(tmp_path)
    monkeypatch.setenv("npm_config_userconfig", str(project.user))
    monkeypatch.chdir(project.folder)
    return project


async def test_the_option_then_the_environment_then_the_project_then_the_user(project, monkeypatch):
    assert await project.add(name="public") == {"type": "npm"}
    project.user.write_text(f"registry={A}")
    assert (await project.add(name="user"))["url"] == A
    project.npmrc.write_text(f"registry={B}")
    assert (await project.add(name="project"))["url"] == B
    monkeypatch.setenv("NPM_CONFIG_REGISTRY", C)
    assert (await project.add(name="environment"))["url"] == C
    assert (await project.add(name="option", registry=A))["url"] == A
    assert (await project.add("pkg:npm/kelp?repository_url=b.example.org/npm/"))["url"] == B


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_an_npmrc_as_people_write_it(project, monkeypatch, encoding):
    monkeypatch.setenv("HOST", "a.example.org")
    lines = ["; registry=x", ' registry = "https://${HOST}/npm" ', f"@sea:registry={B} # ours", "[x]", f"registry={C}"]
    project.npmrc.write_text("\r\n".join(lines), encoding)
    assert await project.add() == {"type": "npm", "url": A, "scopes": {"@sea": B}}


async def test_a_workspace_has_the_settings_of_its_root(project):
    (project.folder.parent / "package.json").write_text('{"workspaces": ["app"]}')
    (project.folder.parent / ".npmrc").write_text(f"registry={A}")
    assert (await project.add())["url"] == A


async def test_a_variable_is_written_and_a_secret_never(project, monkeypatch):
    monkeypatch.setenv("A_TOKEN", "s3cret-a")
    project.npmrc.write_text(
        f"registry={A}\n@sea:registry={B}\n@sky:registry={C}\n@sun:registry=https://u:s3cret@example.org"
    )
    project.user.write_text(
        "//a.example.org/:_authToken=${A_TOKEN}\n//b.example.org/npm/:_authToken=s3cret-b\n"
        "//b.example.org/:_authToken=other\n//c.example.org/npm/:_authToken=${UNSET}"
    )
    assert await project.add() == {
        "type": "npm",
        "url": A,
        "token": "${A_TOKEN}",
        "scopes": {"@sea": B, "@sky": C, "@sun": "https://example.org/"},
        "scope_tokens": {"@sky": "${UNSET}"},
    }
    assert project.added.lacking_keys == ["scope_tokens"]
    source = await project.source_at("pkg:npm/%40sea/kelp")
    assert (source.options.url, source.options.token.get_secret_value()) == (B, "s3cret-b")
    assert await project.add("pkg:npm/%40sea/kelp") == {"type": "npm", "packages": ["@sea/kelp"], "url": B}
    assert project.added.lacking_keys == ["token"]
    assert not any("s3cret" in file.read_text() for file in project.sources.iterdir())


@pytest.mark.parametrize(
    "settings",
    [
        "registry=https://ann:pw@a.example.org/npm/",
        f"registry={A}\n//a.example.org/npm/:_auth=YW5uOnB3",
        f"registry={A}\n//a.example.org/:username=ann\n//a.example.org/:_password=cHc=",
    ],
)
async def test_a_user_and_password(project, settings):
    project.user.write_text(settings)
    source = await project.source_at("pkg:npm/kelp")
    assert (source.options.url, source.username, source.password) == (A, "ann", "pw")


@pytest.mark.parametrize(
    ("settings", "said"), [("registry=nowhere", "`registry` is not a valid"), ("@a:registry=${NO}", "variable NO,")]
)
async def test_a_bad_setting_never_means_the_public_registry(project, settings, said):
    project.npmrc.write_text(settings)
    with pytest.raises(UsageError, match=said):
        await project.add()


async def test_the_address_of_a_packument(project):
    with PackageSite([npm("@sea/kelp", "1.0.0")]) as site:
        for number, name in enumerate(("@sea/kelp", "@sea%2fkelp")):
            keys = await project.add(f"{site.url}/registry/{name}", f"s{number}")
            assert keys == {"type": "npm", "url": f"{site.url}/registry/", "packages": ["@sea/kelp"]}


async def test_a_jsdelivr_source_file_carries_on(project):
    (project.sources / "old.toml").write_text('type = "jsdelivr"\npackages = ["npm/kelp"]')
    (project.sources / "app.toml").write_text(f'type = "jsdelivr"\nfrom = "{project.manifest}"')
    assert (await project.source_at("pkg:npm/kelp")).name == "old"
    for address in ("pkg:npm/kelp", None):
        with pytest.raises(UsageError, match="already exists for this"):
            await project.add(address)
    assert (await project.add("pkg:npm/kelp", "new"))["type"] == "npm"


async def test_a_jsdelivr_source_in_the_index_carries_on(project, monkeypatch):
    with PackageSite([npm("kelp", "1.0.0")]) as site:
        monkeypatch.setattr(jsdelivr_options, "PUBLIC_API", f"{site.url}/v1")
        monkeypatch.setattr(jsdelivr_options, "PUBLIC_CDN", site.url)
        keys = {"type": "jsdelivr", "packages": "kelp"}
        async with open_database(project.index) as database:
            await Crawler(database).crawl(make_source(project.locations.load_config(), "npm-kelp", keys))
    assert await project.add("pkg:npm/kelp") == {"type": "jsdelivr", "packages": ["npm/kelp"]}
    assert (project.added.name, project.added.was_crawled) == ("npm-kelp", True)


async def test_identify_asks_jsdelivr_only_about_what_may_be_public(project):
    async def source(name="kelp", given=None, **options):
        return await package_source(project.locations.load_config(), Purl("npm", name), 1, given, None, **options)

    project.user.write_text(f"@sea:registry={B}")
    assert (await source()).type == "jsdelivr"
    assert (await source("@sea/kelp")).options.url == B
    assert (await source(given=C, is_registry=True)).options.url == C
    (project.sources / "own.toml").write_text(f'type = "npm"\nurl = "{A}"\ntoken = "t0ken"\npackages = "reed"')
    options = (await source()).options
    assert (options.url, options.token.get_secret_value()) == (A, "t0ken")
    assert (await source(given=C)).type == "jsdelivr"
