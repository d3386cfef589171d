"""Telling a repository's lock files by their names alone, as their installers do."""

import re
from pathlib import PurePath

from listwatch.ecosystems import type_of_lock

#: Manifests that name ranges, and so do not say what is installed.
RANGES_ONLY = ("package.json", "pyproject.toml")
#: By purl type, the lock files that hold such packages. Some, such as bun.lockb, cannot be read.
_NAMES = {
    "npm": r"(?:package-lock|npm-shrinkwrap)\.json|(?:pnpm-lock|shrinkwrap)\.yaml|(?:yarn|bun|deno)\.lock|bun\.lockb",
    "pypi": r"(?:uv|poetry|pdm|pipfile)\.lock|pylock(?:\.[^.]+)?\.toml|.*(?:requirements|constraints).*\.(?:txt|lock)",
}
_OF_OTHER_ECOSYSTEMS = re.compile(
    r"(?:cargo|composer|flake|gemfile|mix|pixi|podfile|pubspec)\.lock"
    r"|go\.sum|gradle\.lockfile|package\.resolved|packages\.lock\.json|conda-lock\.yml"
)
#: What is read beside a lock, in its folder or one above. A requirements file may include a file of any name.
_READ_BESIDE = frozenset(
    {".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", "pnpm-workspace.yaml", "package.json"}
    | {"pyproject.toml", "uv.toml", "poetry.toml", "pipfile"}
)
#: What lies in these is installed, and no project's own.
_INSTALL_FOLDERS = frozenset({"node_modules", "site-packages"})


def may_bear_on(file: PurePath, lock: PurePath) -> bool:
    """Whether a change to a file could alter what a lock installs."""
    if lock.suffix.lower() == ".txt" or "requirements" in lock.name.lower():
        return True
    return file == lock or (file.name.lower() in _READ_BESIDE and file.parent in lock.parents)


def lock_type(path: PurePath) -> str | None:
    """The purl type of a lock file's packages; empty for an ecosystem that is not read, and None for another file."""
    name = path.name.lower()
    if name.endswith(".txt") and "requirements" in (folder.lower() for folder in path.parts[-3:-1]):
        name = "requirements.txt"
    found = next((purl_type for purl_type, names in _NAMES.items() if re.fullmatch(names, name)), None)
    found = found or type_of_lock(name)
    if found is None and _OF_OTHER_ECOSYSTEMS.fullmatch(name):
        found = ""
    return found if _INSTALL_FOLDERS.isdisjoint(path.parts) else None
