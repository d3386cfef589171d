"""Gathering the settings of the installer that a project uses: from the environment, the project, and the user."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from listwatch.ecosystems.formats import format_of
from listwatch.ecosystems.manifest import text_or_empty
from listwatch.ecosystems.npm.registries import files
from listwatch.ecosystems.registries import Checkout, config_home, home, unreadable_settings

#: ${NAME}, npm's ${NAME?}, and Yarn's ${NAME-default} and ${NAME:-default}.
VARIABLE = re.compile(r"\$\{([^${}?:-]+)(?:(\?)|:?-([^{}]*))?\}")
_ENVIRONMENT = "the environment"
_VARIABLES = {
    "npm": {},
    "yarn 1": {"YARN_REGISTRY": "registry"},
    "yarn": {
        "YARN_NPM_REGISTRY_SERVER": "registry",
        "YARN_NPM_AUTH_TOKEN": "*:_authToken",
        "YARN_NPM_AUTH_IDENT": "*:_ident",
    },
    "pnpm": {"PNPM_CONFIG_REGISTRY": "registry", "pnpm_config_registry": "registry"},
    "bun": {"BUN_CONFIG_REGISTRY": "registry", "BUN_CONFIG_TOKEN": ":_authToken", "NPM_CONFIG_TOKEN": ":_authToken"},
}
_INSTALLERS = {"package-lock.json": "npm", "yarn.lock": "yarn 1", "pnpm-lock.yaml": "pnpm", "bun.lock": "bun"}
_Reader = Callable[[str], files.Pairs]


class Setting(NamedTuple):
    #: As written, with any ${NAME} still in it.
    text: str
    #: The file that has it.
    origin: str
    is_trusted: bool
    #: Another file of the project has another value, and which of them wins depends on the installer's version.
    is_contested: bool = False

    @property
    def is_usable(self) -> bool:
        """A checkout that is not trusted may use no variable: it could send any secret to a host of its choice."""
        return self.is_trusted or not VARIABLE.search(self.text)


def read_settings(project: Checkout | None) -> dict[str, list[Setting]]:
    """By the keys that `files` describes, each value that is set, the strongest first. Raises ValueError."""
    found: dict[str, list[Setting]] = {}
    for pairs, origin, is_trusted in _layers(project):
        for key, text in pairs.items():
            if text:
                found.setdefault(expand(key) if is_trusted else key, []).append(Setting(text, origin, is_trusted))
    if project and _installers_of(project) in (["pnpm"], ["bun"]):
        origins = {str(project.folders[0] / name) for name in (".npmrc", "pnpm-workspace.yaml", "bunfig.toml")}
        for settings in found.values():
            if (
                settings[0].origin in origins
                and len({it.text.rstrip("/") for it in settings if it.origin in origins}) > 1
            ):
                settings[0] = settings[0]._replace(is_contested=True)
    return found


def expand(text: str) -> str:
    """Replace each variable. As in npm, one that is not set and has no default stays as it is."""

    def value(match: re.Match[str]) -> str:
        name, is_optional, default = match.groups()
        return os.environ.get(name) or ("" if is_optional else match[0] if default is None else default)

    return VARIABLE.sub(value, text)


def _layers(project: Checkout | None) -> Iterator[tuple[dict[str, str], str, bool]]:
    """Each set of settings, where it stands and whether it is trusted, the strongest first."""
    installers = _installers_of(project)
    for installer in installers:
        variables = _VARIABLES[installer].items()
        yield {key: value for name, key in variables if (value := os.environ.get(name))}, _ENVIRONMENT, True
    npm_variables = _npm_variables()
    if installers != ["yarn"]:
        yield npm_variables, _ENVIRONMENT, True

    user_files = dict(_user_files(installers))
    named = npm_variables.get("userconfig")
    user_npmrc = _path(named) if named else home() / ".npmrc"
    if project:
        for path, reader in _project_files(project, installers):
            if project.is_home or not (path in user_files or path == user_npmrc):
                yield _read(path, project.read(path), reader), str(path), project.is_trusted

    is_own_home = project is None or not project.is_home
    for path, reader in user_files.items():
        yield _read(path, text_or_empty(path), reader), str(path), is_own_home
    # Yarn 2 and later never read npm's settings. Failing their own, the user's beat the public registry.
    if installers == ["yarn"]:
        yield npm_variables, _ENVIRONMENT, True
    user = _read(user_npmrc, text_or_empty(user_npmrc), files.read_npmrc)
    yield user, str(user_npmrc), is_own_home or bool(named)
    if machine := npm_variables.get("globalconfig") or (is_own_home and user.get("globalconfig")):
        yield _read(_path(machine), text_or_empty(_path(machine)), files.read_npmrc), machine, True


def _installers_of(project: Checkout | None) -> list[str]:
    """The one that wrote the lock; or else all, since a file of settings shows that its installer is in use."""
    if project and project.lock:
        text = project.read(project.lock)
        form = format_of(project.lock, text)
        if installer := form and _INSTALLERS.get(form.name):
            return ["yarn" if installer == "yarn 1" and "__metadata" in text else installer]
    return list(_VARIABLES)


def _project_files(project: Checkout, installers: list[str]) -> Iterator[tuple[Path, _Reader]]:
    # A lock lies in its project's root, even below a workspace that the project is no member of.
    roots = [project.folders[0]] if len(installers) == 1 else []
    for root in dict.fromkeys([*roots, _workspace_root(project)]):
        if "pnpm" in installers:
            yield root / "pnpm-workspace.yaml", files.read_pnpm
        if "bun" in installers:
            yield root / "bunfig.toml", files.read_bunfig
        if installers != ["yarn"]:
            yield root / ".npmrc", files.read_npmrc
    for folder in project.folders:
        if "yarn" in installers:
            yield folder / ".yarnrc.yml", files.read_yarn
        if "yarn 1" in installers:
            yield folder / ".yarnrc", files.read_yarn_1


def _user_files(installers: list[str]) -> Iterator[tuple[Path, _Reader]]:
    if "pnpm" in installers:
        yield config_home() / "pnpm" / "config.yaml", files.read_pnpm
        yield config_home() / "pnpm" / "auth.ini", files.read_npmrc
        yield config_home() / "pnpm" / "rc", files.read_npmrc
    if "bun" in installers:
        yield Path(os.environ.get("XDG_CONFIG_HOME") or home(), ".bunfig.toml"), files.read_bunfig
    if "yarn" in installers:
        yield home() / ".yarnrc.yml", files.read_yarn
    if "yarn 1" in installers:
        yield home() / ".yarnrc", files.read_yarn_1


def _workspace_root(project: Checkout) -> Path:
    """The nearest folder with a package.json, or the root of the workspace that it lies in."""
    folder = project.folders[0]
    roots = [it for it in project.folders if project.read(it / "package.json")]
    if project.read(folder / ".npmrc") and folder not in roots:
        return folder
    for candidate in project.folders:
        has_members = '"workspaces"' in project.read(candidate / "package.json")
        if has_members or project.read(candidate / "pnpm-workspace.yaml"):
            return candidate
    return roots[0] if roots else folder


def _read(path: Path, text: str, reader: _Reader) -> dict[str, str]:
    try:
        return {key: value for key, value in reader(text) if value} if text.strip() else {}
    except ValueError as error:
        raise unreadable_settings(path, error) from None


def _npm_variables() -> dict[str, str]:
    found = {}
    for name, value in os.environ.items():
        prefix, key = name[: len("npm_config_")], name[len("npm_config_") :]
        if prefix.lower() == "npm_config_" and value.strip():
            found[key if key.startswith("//") else re.sub("(?!^)_", "-", key).lower()] = value.strip()
    return found


def _path(text: str) -> Path:
    return Path(os.path.expanduser(expand(text)))  # noqa: PTH111 (Path's own raises where there is no home)
