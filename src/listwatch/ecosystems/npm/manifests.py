"""The packages that a project's package.json or package-lock.json names."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from listwatch.ecosystems.manifest import Manifest, Wanted, read_text
from listwatch.ecosystems.npm.package_json import parse_manifest
from listwatch.ecosystems.npm.versions import NAME, clean_selector, resolve_alias

_LOCK_NAMES = ("package-lock.json", "npm-shrinkwrap.json")
_GROUPS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_MODULES = "node_modules/"


def is_manifest(path: Path) -> bool:
    return path.name.lower() in ("package.json", *_LOCK_NAMES)


def read_manifest(path: Path, _registry: str = "") -> Manifest:
    manifest = Manifest()
    document = _load(manifest, path)
    if "lockfileVersion" not in document and path.name.lower() not in _LOCK_NAMES:
        _read_project(manifest, path, document)
    elif "packages" in document:
        _read_lock(manifest, path, _table(manifest, path, document, "packages"))
    else:
        _read_first_lock_format(manifest, path, document)
    if not manifest.wanted and not manifest.problems:
        manifest.report(path, None, "the file names no dependencies")
    # A lock file names a package once for each place that it is installed in.
    return Manifest(list(dict.fromkeys(manifest.wanted)), list(dict.fromkeys(manifest.problems)), manifest.subjects)


def _read_project(manifest: Manifest, path: Path, root: dict[str, Any]) -> None:
    members = {file: _load(manifest, file) for file in _workspace_files(manifest, path, root)}
    own = {name for member in members.values() if isinstance(name := member.get("name"), str)}
    for file, document in {path: root, **members}.items():
        for group in _GROUPS:
            for name, wanted in _table(manifest, file, document, group).items():
                if name not in own and not str(wanted).startswith("workspace:"):
                    _add(manifest, file, name, wanted)


def _workspace_files(manifest: Manifest, path: Path, root: dict[str, Any]) -> list[Path]:
    found: set[Path] = set()
    for pattern in _workspace_patterns(root):
        try:
            files = set(path.parent.glob(f"{pattern.removeprefix('!')}/package.json"))
        except (OSError, ValueError, NotImplementedError):
            manifest.report(path, None, f"{pattern[:214]!r} is not watched: it is not a pattern of workspaces")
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
                _add(manifest, path, name, f"file:{target}")
        else:
            _add_locked(manifest, path, name, item)


def _read_first_lock_format(manifest: Manifest, path: Path, root: dict[str, Any]) -> None:
    # This format does not mark workspaces, so the package.json beside it tells them from other local packages.
    workspaces = [f"file:{it}" for it in _workspace_patterns(_load(Manifest(), path.with_name("package.json")))]
    pending = [root]
    while pending:
        for name, item in _table(manifest, path, pending.pop(), "dependencies").items():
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
    _add(manifest, path, name, version or None)


def _is_registry_tarball(url: str, name: str, version: str) -> bool:
    """Whether a URL has the form in which a registry or its mirror serves that very release."""
    path = unquote(url.partition("#")[0].partition("?")[0])
    in_folder = f"/{name}/-/" in path or f"/{name}/download/" in path
    return not url.startswith("file:") and in_folder and path.endswith(f"/{name.rpartition('/')[2]}-{version}.tgz")


def _add(manifest: Manifest, path: Path, alias: str, wanted: Any) -> None:
    try:
        if not isinstance(wanted, str):
            raise ValueError("it has no version")
        name, selector = resolve_alias(alias, wanted.strip())
        if any(mark in selector for mark in ":/") or selector.endswith((".tgz", ".tar.gz")) or selector[:1] == ".":
            raise ValueError(f"it comes from {selector!r}, not from the registry")
        if not NAME.fullmatch(name):
            raise ValueError(f"{name[:80]!r} is not the name of a package")
        manifest.wanted.append(Wanted(name, clean_selector(selector, name)))
    except ValueError as error:
        manifest.report(path, None, f"{alias[:214]!r} is not watched: {error}", alias)


def _load(manifest: Manifest, path: Path) -> dict[str, Any]:
    text = None
    try:
        return parse_manifest(text := read_text(path))
    except ValueError as error:
        wrong_kind = f"the file {error}: `from` takes a package.json or a package-lock.json"
        manifest.report(path, None, str(error) if text is None else wrong_kind)
        return {}


def _table(manifest: Manifest, path: Path, document: dict[str, Any], key: str) -> dict[str, Any]:
    value = document.get(key) or {}
    if isinstance(value, dict):
        return value
    manifest.report(path, None, f"`{key}` is not a JSON object")
    return {}
