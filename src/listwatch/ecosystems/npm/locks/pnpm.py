"""pnpm-lock.yaml, in formats 5 to 9."""

import posixpath
import re
from pathlib import Path
from typing import Any

from listwatch.ecosystems.manifest import (
    Manifest,
    table_at,
    text_at,
)
from listwatch.ecosystems.npm.locks.pins import add_dependency, add_locked, checked_table, locked_tarball
from listwatch.ecosystems.npm.versions import exact_version
from listwatch.ecosystems.npm.yaml_files import load_yaml

#: "/name/1.0.0_peers" in format 5; "/name@1.0.0(peers)" in 6, and without the slash in 9. A host may come first.
_PNPM_5_KEY = re.compile(r"[^/]*/((?:@[^/]+/)?[^/@]+)/(\d[^/_(]*)(?:[_(].*)?")
_PNPM_KEY = re.compile(r"(?:[^/@]*/)?((?:@[^/]+/)?[^/@]+)@([^(]+)(?:\(.*)?")
#: "work:1.0.0" is a version at the registry that the settings call work.
_NAMED_REGISTRY = re.compile(r"((?!(?:file|link|npm|workspace):)[A-Za-z][\w.-]*:)(\d.*)")
_PNPM_GROUPS = ("dependencies", "devDependencies", "optionalDependencies")


def read_pnpm_lock(manifest: Manifest, path: Path, text: str) -> None:
    # The newest pnpm puts a document for its own tools before the project's.
    for document in filter(None, load_yaml(text)):
        major = text_at(document, "lockfileVersion").partition(".")[0]
        if major not in ("5", "6", "7", "9"):
            raise ValueError(f"the file is not a pnpm-lock.yaml of format 5 to 9: its lockfileVersion is {major!r}")
        pattern = _PNPM_5_KEY if major == "5" else _PNPM_KEY
        aliases = _pnpm_aliases(document, pattern)
        packages = checked_table(manifest, path, document, "packages")
        for key, item in packages.items():
            match, resolution = pattern.fullmatch(key), table_at(item, "resolution")
            name, version = (match[1], match[2]) if match else (key, "")
            if version.startswith("runtime:"):
                # Node.js itself, which is no package.
                continue
            if _is_injected_member(manifest, path, document, resolution):
                continue
            origin = "#".join(filter(None, (text_at(resolution, it) for it in ("repo", "commit", "directory", "url"))))
            file = locked_tarball(text_at(resolution, "integrity"), text_at(resolution, "tarball"))
            aliases_of_key = aliases.get((name, version), ())
            named = _NAMED_REGISTRY.fullmatch(version)
            if named and exact_version(named[2]):
                registry, version = named.groups()
            else:
                registry = None
            if not exact_version(version):
                # Only for a package from elsewhere does pnpm go by these fields and not by the key.
                name, version = text_at(item, "name") or name, text_at(item, "version") or version
                origin = origin or file.url or key
            for alias in sorted({name, *aliases_of_key, *aliases.get((name, version), ())}):
                add_locked(manifest, path, alias, name, version, file, origin, registry=registry)
        _add_foreign_links(manifest, path, document)
        for key, item in table_at(document, "snapshots").items():
            if isinstance(item, dict) and "resolution" in item:
                manifest.report(path, None, f"the snapshot {key[:214]!r} has a resolution of its own")


def _is_injected_member(manifest: Manifest, path: Path, document: dict[str, Any], resolution: dict[str, Any]) -> bool:
    """A member that is copied into node_modules, and not linked, stands among the packages."""
    is_folder = resolution.keys() == {"directory", "type"} and resolution["type"] == "directory"
    return is_folder and _is_in_member(manifest, path, document, text_at(resolution, "directory"))


def _is_in_member(manifest: Manifest, path: Path, document: dict[str, Any], folder: str) -> bool:
    """A member may be installed from a folder of its own, such as its dist/."""
    folder, members = posixpath.normpath(folder), table_at(document, "importers")
    is_listed = folder == "." or any(folder == member or folder.startswith(f"{member}/") for member in members)
    return is_listed and manifest.is_in_project(path, folder)


def _add_foreign_links(manifest: Manifest, path: Path, document: dict[str, Any]) -> None:
    """A link to a folder stands only among the dependencies of what uses it. Add those that lead to no member."""
    users = [(".", document), *table_at(document, "importers").items()]
    users += [(".", item) for table in ("packages", "snapshots") for item in table_at(document, table).values()]
    for start, user in users:
        for group in _PNPM_GROUPS:
            for name, wanted in table_at(user, group).items():
                version = wanted if isinstance(wanted, str) else text_at(wanted, "version")
                if not version.startswith("link:"):
                    continue
                folder = posixpath.normpath(posixpath.join(start, version.removeprefix("link:")))
                # Where each member has a lock of its own, only the specifier tells of the others.
                specifier = text_at(wanted, "specifier") or text_at(table_at(user, "specifiers"), name)
                is_sibling = specifier.startswith("workspace:") and manifest.is_in_project(path, folder)
                if not (is_sibling or _is_in_member(manifest, path, document, folder)):
                    add_dependency(manifest, path, name, f"link:{folder}")


def _pnpm_aliases(document: dict[str, Any], pattern: re.Pattern[str]) -> dict[tuple[str, str], set[str]]:
    """By name and version, the other names under which the project or a package installs a release."""
    found: dict[tuple[str, str], set[str]] = {}
    users = [it for table in ("importers", "packages", "snapshots") for it in table_at(document, table).values()]
    for user in (document, *users):
        for alias, wanted in (it for group in _PNPM_GROUPS for it in table_at(user, group).items()):
            if match := pattern.fullmatch(wanted if isinstance(wanted, str) else text_at(wanted, "version")):
                found.setdefault((match[1], match[2]), set()).add(alias)
    return found
