"""The registries that npm is configured with here: by the environment, the project's .npmrc, and the user's."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from listwatch.ecosystems.manifest import text_or_empty

_PREFIX = "npm_config_"
_VARIABLE = re.compile(r"\$\{([^${}?]+)(\?)?\}")
_QUOTED = re.compile(r"""(["'])(.*)\1""")
_COMMENT = re.compile(r"(?<!\\)[;#].*")
_SCOPE_KEY = re.compile(r"(@[^:/\s]+):registry")


@dataclass(frozen=True, slots=True, repr=False)
class NpmConfig:
    #: As written, with any ${NAME} still in them.
    values: dict[str, str] = field(default_factory=dict)

    @property
    def registry(self) -> str | None:
        return expand(self.values.get("registry", "")) or None

    @property
    def scopes(self) -> dict[str, str]:
        """The registry of each scope that has its own."""
        found = ((_SCOPE_KEY.fullmatch(key), expand(value)) for key, value in self.values.items())
        return {match[1]: url for match, url in found if match and url}

    def credential(self, registry: str, name: str) -> str | None:
        """A key such as `_authToken`, as written. npm takes the one whose address is the longest start of the URL."""
        address = registry.partition("://")[2].rstrip("/")
        while address:
            for key in (f"//{address}/:{name}", f"//{address}:{name}"):
                if value := self.values.get(key):
                    return value
            address = address.rpartition("/")[0]
        return None


def read_npm_config(project: Path | None) -> NpmConfig:
    """npm's settings for a command run in the folder `project`. With None, no project's .npmrc is read."""
    values = {
        _key_of_variable(name[len(_PREFIX) :]): value.strip()
        for name, value in os.environ.items()
        if name.lower().startswith(_PREFIX) and value.strip()
    }
    if project:
        values = dict(_read_file(_project_root(project.absolute()) / ".npmrc")) | values
    user = _path(values.get("userconfig", "~/.npmrc"))
    values = dict(_read_file(user)) | values
    if machine := values.get("globalconfig"):
        values = dict(_read_file(_path(machine))) | values
    return NpmConfig(values)


def expand(text: str) -> str:
    """Replace each ${NAME}. As in npm, one that is not set stays as it is, unless it is written ${NAME?}."""
    return _VARIABLE.sub(lambda match: os.environ.get(match[1], "" if match[2] else match[0]), text)


def _path(text: str) -> Path:
    return Path(os.path.expanduser(expand(text)))  # noqa: PTH111 (Path's own raises where there is no home)


def _project_root(folder: Path) -> Path:
    """The nearest folder with a package.json, or the root of the workspace that it lies in."""
    roots = [it for it in (folder, *folder.parents) if text_or_empty(it / "package.json")]
    workspaces = (it for it in roots[1:] if '"workspaces"' in text_or_empty(it / "package.json"))
    if text_or_empty(folder / ".npmrc") and (not roots or roots[0] != folder):
        return folder
    return next(workspaces, roots[0] if roots else folder)


def _key_of_variable(name: str) -> str:
    return name if name.startswith("//") else re.sub("(?!^)_", "-", name).lower()


def _read_file(path: Path) -> Iterator[tuple[str, str]]:
    for line in text_or_empty(path).splitlines():
        if line.strip().startswith("["):
            # What follows belongs to a section, and npm reads none.
            return
        key, equals, value = line.partition("=")
        if equals and (key := _unquote(key)):
            yield expand(key), _unquote(value)


def _unquote(text: str) -> str:
    quoted = _QUOTED.fullmatch(text.strip())
    return quoted[2] if quoted else re.sub(r"\\([;#\\])", r"\1", _COMMENT.sub("", text)).strip()
