"""The packages that a project's package.json or package-lock.json names."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from listwatch.extract.sites.jsdelivr.package_json import parse_manifest, resolve_alias
from listwatch.extract.sites.jsdelivr.packages import Package, Spec, select

MANIFEST_NAMES = ("package.json", "package-lock.json", "npm-shrinkwrap.json")

_GROUPS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_MODULES = "node_modules/"


@dataclass(slots=True)
class Manifest:
    specs: set[Spec] = field(default_factory=set)
    #: What could not be used, each with its file and name.
    problems: list[str] = field(default_factory=list)

    def add(self, path: Path, alias: str, wanted: Any) -> None:
        if not isinstance(wanted, str):
            self.refuse(path, alias, "it has no version")
            return
        name, selector = resolve_alias(alias, wanted.strip())
        if any(mark in selector for mark in ":/") or selector.endswith((".tgz", ".tar.gz")) or selector[:1] == ".":
            self.refuse(path, alias, f"it comes from {_without_credentials(selector)[:200]!r}, not from the registry")
            return
        try:
            self.specs.add(select(Package("npm", name), selector))
        except ValueError as error:
            self.refuse(path, alias, str(error))

    def refuse(self, path: Path, name: str, reason: str) -> None:
        self.problems.append(f"{path}: {name[:214]!r} is not watched: {reason}")

    def load(self, path: Path) -> dict[str, Any]:
        try:
            return parse_manifest(path.read_bytes())
        except OSError as error:
            self.problems.append(f"{path} cannot be read ({error.strerror or error})")
        except ValueError as error:
            self.problems.append(f"{path} {error}: `from` takes a package.json or a package-lock.json")
        return {}

    def table(self, path: Path, document: dict[str, Any], key: str) -> dict[str, Any]:
        value = document.get(key) or {}
        if isinstance(value, dict):
            return value
        self.problems.append(f"{path}: `{key}` is not a JSON object")
        return {}


def read_manifest(path: Path) -> Manifest:
    """Never raises: a file that cannot be read is one of the problems."""
    manifest = Manifest()
    document = manifest.load(path)
    if "lockfileVersion" not in document and path.name.lower() not in MANIFEST_NAMES[1:]:
        _read_project(manifest, path, document)
    elif "packages" in document:
        _read_lock(manifest, path, manifest.table(path, document, "packages"))
    else:
        _read_first_lock_format(manifest, path, document)
    if not manifest.specs and not manifest.problems:
        manifest.problems.append(f"{path} names no dependencies")
    manifest.problems = list(dict.fromkeys(manifest.problems))
    return manifest


def _read_project(manifest: Manifest, path: Path, root: dict[str, Any]) -> None:
    members = {file: manifest.load(file) for file in _workspace_files(manifest, path, root)}
    own = {name for member in members.values() if isinstance(name := member.get("name"), str)}
    for file, document in {path: root, **members}.items():
        for group in _GROUPS:
            for name, wanted in manifest.table(file, document, group).items():
                if name not in own and not str(wanted).startswith("workspace:"):
                    manifest.add(file, name, wanted)


def _workspace_files(manifest: Manifest, path: Path, root: dict[str, Any]) -> list[Path]:
    found: set[Path] = set()
    for pattern in _workspace_patterns(root):
        try:
            files = set(path.parent.glob(f"{pattern.removeprefix('!')}/package.json"))
        except (OSError, ValueError, NotImplementedError):
            manifest.refuse(path, pattern, "it is not a pattern of workspaces")
            continue
        found = found - files if pattern.startswith("!") else found | files
    return sorted(file for file in found if "node_modules" not in file.relative_to(path.parent).parts)


def _workspace_patterns(root: Any) -> Iterator[str]:
    patterns = root.get("workspaces") if isinstance(root, dict) else None
    patterns = patterns.get("packages") if isinstance(patterns, dict) else patterns
    for pattern in patterns if isinstance(patterns, list) else ():
        if isinstance(pattern, str):
            yield pattern.removeprefix("./").rstrip("/")


def _read_lock(manifest: Manifest, path: Path, packages: dict[str, Any]) -> None:
    """Versions 2 and 3 key each copy by its place in the project."""
    workspaces = list(_workspace_patterns(packages.get("")))
    for place, item in packages.items():
        _, installed, name = f"/{place}".rpartition(f"/{_MODULES}")
        if not installed:
            continue
        if isinstance(item, dict) and item.get("link"):
            target = str(item.get("resolved"))
            if not any(fnmatchcase(target, pattern) for pattern in workspaces):
                manifest.add(path, name, f"file:{target}")
        else:
            _add_locked(manifest, path, name, item)


def _read_first_lock_format(manifest: Manifest, path: Path, root: dict[str, Any]) -> None:
    # This format does not mark workspaces, so the package.json beside it tells them from other local packages.
    workspaces = [f"file:{it}" for it in _workspace_patterns(Manifest().load(path.with_name("package.json")))]
    pending = [root]
    while pending:
        for name, item in manifest.table(path, pending.pop(), "dependencies").items():
            pending.append(details := item if isinstance(item, dict) else {})
            if not any(fnmatchcase(str(details.get("version")), pattern) for pattern in workspaces):
                _add_locked(manifest, path, name, details)


def _add_locked(manifest: Manifest, path: Path, name: str, item: Any) -> None:
    item = item if isinstance(item, dict) else {}
    version, resolved = item.get("version"), item.get("resolved")
    if isinstance(item.get("name"), str):
        name = item["name"]
    if isinstance(version, str) and isinstance(resolved, str) and resolved:
        name, version = resolve_alias(name, version)
        version = version if _is_registry_tarball(resolved, name, version) else resolved
    manifest.add(path, name, version or None)


def _is_registry_tarball(url: str, name: str, version: str) -> bool:
    """Whether a URL has the form in which a registry or its mirror serves that very release."""
    path = unquote(url.partition("#")[0].partition("?")[0])
    in_folder = f"/{name}/-/" in path or f"/{name}/download/" in path
    return not url.startswith("file:") and in_folder and path.endswith(f"/{name.rpartition('/')[2]}-{version}.tgz")


def _without_credentials(location: str) -> str:
    scheme, mark, rest = location.partition("?")[0].partition("://")
    host, slash, path = rest.partition("/")
    return scheme + mark + host.rpartition("@")[2] + slash + path
