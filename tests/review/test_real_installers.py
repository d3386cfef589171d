"""Locks that the current installers write for a workspace with a private and a public registry."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.incidents import npm, wheel
from tests.support.package_site import PackageSite
from tests.support.programs import free_port
from tests.support.reviewing import BASIC, PASSWORD, TOKEN, USER, Checkout, PrivateSite, current_program

pytestmark = pytest.mark.external


class Workspace:
    """A project whose member needs the public `tide` and a private package. Subclasses write one installer's files."""

    def __init__(self, checkout, home, public, private):
        self.checkout, self.home, self.public, self.private = checkout, home, public, private

    def lock(self, version, private_version, *, is_private=True):
        self.write(version, private_version, is_private)
        program, *arguments = self.command
        path = Path(sys.executable).with_name("uv") if program == "uv" else current_program(program)
        # Nothing answers at this proxy, so an installer can reach loopback alone.
        proxy = f"http://127.0.0.1:{free_port()}"
        env = self.checkout.env | {"PATH": f"{path.parent}:{self.checkout.env['PATH']}", "CI": ""}
        for name, value in {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": "127.0.0.1"}.items():
            env |= {name: value, name.upper(): value}
        done = subprocess.run([path, *arguments], cwd=self.checkout.folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        self.public.requests.clear()


class Npm(Workspace):
    private_name = "@acme/ui"
    command = ("npm", "install", "--package-lock-only", "--no-audit", "--no-fund", "--no-update-notifier")

    def write(self, version, private_version, is_private):
        needs = {"tide": version, self.private_name: private_version}
        self.checkout.write("package.json", {"name": "root", "private": True, "workspaces": ["packages/*"]})
        self.checkout.write("packages/app/package.json", {"name": "app", "version": "1.0.0", "dependencies": needs})
        public, private = (f"{it.url}/registry/" for it in (self.public, self.private))
        self.write_settings(public, private if is_private else None)

    def write_settings(self, public, private):
        login = f"{self.private.url.removeprefix('http:')}/registry/:_authToken=${{ACME_TOKEN}}\n"
        self.checkout.write(
            ".npmrc", f"registry={public}\n" + (f"@acme:registry={private}\n{login}" if private else "")
        )


class Pnpm(Npm):
    command = ("pnpm", "install", "--lockfile-only")

    def write_settings(self, public, private):
        (self.home / ".npmrc").write_text(f"{self.private.url.removeprefix('http:')}/registry/:_auth={BASIC}\n")
        own = f"  {private}:\n    scopes: ['@acme']\n" if private else ""
        registries = f"registries:\n  {public}:\n    scopes: ['@']\n{own}"
        settings = "packages: ['packages/*']\nupdateNotifier: false\nminimumReleaseAge: 0\n"
        self.checkout.write("pnpm-workspace.yaml", settings + registries)


class PnpmNamed(Pnpm):
    private_name = "acme-ui"

    def write(self, version, private_version, is_private):
        super().write(version, f"work:{private_version}" if is_private else private_version, True)
        self.checkout.edit("pnpm-workspace.yaml", "scopes: ['@acme']", "prefix: work")


class Yarn(Npm):
    command = ("yarn", "install", "--mode", "update-lockfile")

    def write_settings(self, public, private):
        own = f"npmScopes:\n  acme:\n    npmRegistryServer: {private}\n    npmAuthToken: ${{ACME_TOKEN:-}}\n"
        settings = f"npmRegistryServer: {public}\nunsafeHttpWhitelist: [127.0.0.1]\nenableTelemetry: false\n"
        self.checkout.write(".yarnrc.yml", settings + (own if private else ""))


class Bun(Npm):
    command = ("bun", "install", "--lockfile-only", "--no-cache")

    def write_settings(self, public, private):
        own = f'[install.scopes]\nacme = {{ url = "{private}", username = "{USER}", password = "$ACME_PASSWORD" }}\n'
        self.checkout.write("bunfig.toml", f'[install]\nregistry = "{public}"\n' + (own if private else ""))


class Uv(Workspace):
    private_name = "acme-ui"
    command = ("uv", "lock", "--no-cache", "--no-python-downloads", "--python", sys.executable)
    project = '[project]\nname = "{}"\nversion = "1.0"\nrequires-python = ">=3.11"\ndependencies = [{}]\n'

    def write(self, version, private_version, is_private):
        needs = f'"tide=={version}", "acme-ui=={private_version}"'
        self.checkout.write("packages/app/pyproject.toml", self.project.format("app", needs))
        settings = f"""
            [tool.uv.workspace]
            members = ["packages/*"]
            [[tool.uv.index]]
            name = "acme"
            url = "{self.private.url}/simple/"
            explicit = true
            [[tool.uv.index]]
            url = "{self.public.url}/simple/"
            default = true
            [tool.uv.sources]
            app = {{ workspace = true }}
        """
        source = 'acme-ui = { index = "acme" }' if is_private else ""
        self.checkout.write("pyproject.toml", self.project.format("root", '"app"') + settings + source)


class Poetry(Uv):
    command = ("poetry", "lock", "--no-cache", "--no-interaction")

    def write(self, version, private_version, is_private):
        self.checkout.env |= {"POETRY_KEYRING_ENABLED": "false", "POETRY_VIRTUALENVS_CREATE": "false"}
        self.checkout.write("packages/app/pyproject.toml", self.project.format("app", f'"tide=={version}"'))
        settings = f"""
            [tool.poetry]
            package-mode = false
            [tool.poetry.dependencies]
            python = ">=3.11"
            app = {{ path = "packages/app", develop = true }}
            acme-ui = {{ version = "{private_version}", source = "{"acme" if is_private else "public"}" }}
            [[tool.poetry.source]]
            name = "public"
            url = "{self.public.url}/simple/"
            [[tool.poetry.source]]
            name = "acme"
            url = "{self.private.url}/simple/"
            priority = "explicit"
        """
        self.checkout.write("pyproject.toml", settings)


def releases(name, *versions):
    return [it for each in versions for it in (npm(name, each, dependencies={}), wheel(name, each, requires=()))]


@pytest.mark.parametrize("installer", [Npm, Pnpm, PnpmNamed, Yarn, Bun, Uv, Poetry], ids=lambda it: it.__name__)
def test_an_honest_bump_passes_and_a_swap_fails(tmp_path, installer):
    name = installer.private_name
    with (
        PackageSite([*releases("tide", "1.4.0", "1.4.1"), *releases(name, "99.0.0")]) as public,
        PrivateSite(releases(name, "1.0.0", "1.0.1")) as private,
    ):
        checkout = Checkout(tmp_path / "project", public, tmp_path / "index.db")
        checkout.without_registries(tmp_path / "home")
        checkout.env |= {"ACME_TOKEN": TOKEN, "ACME_PASSWORD": PASSWORD}
        for prefix in ("UV_INDEX_ACME", "POETRY_HTTP_BASIC_ACME"):
            checkout.env |= {f"{prefix}_USERNAME": USER, f"{prefix}_PASSWORD": PASSWORD}
        workspace = installer(checkout, tmp_path / "home", public, private)
        workspace.lock("1.4.0", "1.0.0")
        checkout.commit(".")

        workspace.lock("1.4.1", "1.0.1")
        passed = checkout.run("review", "--base", "HEAD")
        rows = [line.split()[:5] for line in passed.stdout.splitlines() if line.startswith("  ")]
        assert rows == [["bumped", name, "1.0.0", "→", "1.0.1"], ["bumped", "tide", "1.4.0", "→", "1.4.1"]]
        assert (passed.stderr, [path for path in public.requests if "acme" in path]) == ("", [])

        workspace.lock("1.4.1", "99.0.0", is_private=False)
        for skip in ((), ("--skip", "*acme*")):
            [(release, rules)] = checkout.high("--base", "HEAD", *skip).items()
            assert release.endswith("ui@99.0.0")
            assert "registry-changed" in rules
        assert [path for path in public.requests if "acme" in path] == []
