"""Which folders are members of a project's workspace, by the patterns that npm, Yarn, pnpm and Bun share."""

import posixpath
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import bracex

from listwatch.ecosystems.manifest import Manifest, list_at, read_text, text_at, text_or_empty
from listwatch.ecosystems.npm.package_json import parse_manifest
from listwatch.ecosystems.npm.yaml_files import load_settings

_MOST_ALTERNATIVES = 1000


def workspace_patterns(project: Any) -> list[str]:
    """The patterns of a package.json, with "{a,b}" spelled out. One that starts with "!" excludes."""
    written = project.get("workspaces") if isinstance(project, dict) else None
    written = written.get("packages") if isinstance(written, dict) else written
    if not isinstance(written, list):
        return []
    patterns = [pattern for text in written if isinstance(text, str) for pattern in _alternatives(text)]
    return [pattern.replace("!./", "!", 1).removeprefix("./").rstrip("/") for pattern in patterns]


def is_member(manifest: Manifest, lock: Path, folder: str, patterns: list[str]) -> bool:
    """Whether a folder, given from that of the lock file, fits the patterns and lies within the project."""
    folder, fits = posixpath.normpath(folder), False
    for pattern in patterns:
        # To fnmatch, "*" spans folders, so "**/" says nothing more.
        if fnmatchcase(folder, pattern.removeprefix("!").replace("**/", "*")):
            fits = not pattern.startswith("!")
    return fits and manifest.is_in_project(lock, folder)


def member_files(manifest: Manifest, path: Path, project: dict[str, Any]) -> list[Path]:
    """The package.json of each member of the project whose own is at `path`."""
    listed = list_at(read_settings(manifest, path.with_name("pnpm-workspace.yaml")), "packages")
    found: set[Path] = set()
    for pattern in [*workspace_patterns(project), *workspace_patterns({"workspaces": listed})]:
        try:
            files = set(path.parent.glob(f"{pattern.removeprefix('!')}/package.json"))
        except (OSError, ValueError, NotImplementedError):
            manifest.report(path, None, f"{pattern[:214]!r} is not watched: it is not a pattern of workspaces")
            continue
        found = found - files if pattern.startswith("!") else found | files
    return sorted(file for file in found if "node_modules" not in file.relative_to(path.parent).parts)


def package_json_in(manifest: Manifest, folder: Path) -> dict[str, Any]:
    """A folder's package.json; empty if it has none that may be read."""
    path = folder / "package.json"
    try:
        return parse_manifest(text_or_empty(path)) if manifest.admits(path) else {}
    except ValueError:
        return {}


def own_packages(manifest: Manifest, folder: Path) -> dict[str, str]:
    """The version of the project in a folder and of each member, by name and, as syft has it, by folder."""
    project = package_json_in(manifest, folder)
    own = {text_at(project, "name"): text_at(project, "version")}
    for file in member_files(Manifest(), folder / "package.json", project):
        member = package_json_in(manifest, file.parent)
        names = (text_at(member, "name"), file.parent.relative_to(folder).as_posix())
        own |= dict.fromkeys(names, text_at(member, "version"))
    return own


def read_settings(manifest: Manifest, path: Path) -> Any:
    """A YAML file of pnpm or Yarn; None if there is none."""
    try:
        return load_settings(read_text(path)) if path.is_file() else None
    except (OSError, ValueError) as error:
        manifest.report(path, None, str(error))
        return None


def _alternatives(pattern: str) -> list[str]:
    try:
        return bracex.expand(pattern, limit=_MOST_ALTERNATIVES)
    except (bracex.ExpansionLimitException, RecursionError):
        return [pattern]
