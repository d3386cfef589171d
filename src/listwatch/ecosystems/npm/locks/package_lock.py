"""npm's package-lock.json and npm-shrinkwrap.json, in formats 1 to 3."""

from pathlib import Path
from typing import Any

from listwatch.ecosystems.manifest import (
    BundledIn,
    Manifest,
    read_text,
    table_at,
    text_at,
)
from listwatch.ecosystems.npm.locks.pins import add_dependency, add_locked, checked_table, load_json, locked_tarball
from listwatch.ecosystems.npm.versions import resolve_alias
from listwatch.ecosystems.npm.workspaces import is_member, package_json_in, workspace_patterns

_MODULES = "node_modules/"
_GROUPS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")


def read_package_lock(manifest: Manifest, path: Path, text: str) -> None:
    """Reads the npm-shrinkwrap.json beside it too, from which npm 11 and earlier install instead."""
    read_npm_lock_text(manifest, path, text)
    shrinkwrap = path.with_name("npm-shrinkwrap.json")
    if path.name.lower() != "package-lock.json":
        return
    try:
        is_admitted = manifest.admits(shrinkwrap)
        if not shrinkwrap.exists():
            return
        if not (is_admitted and shrinkwrap.is_file()):
            raise ValueError("the file is a link to something outside the project, and is not read")
        read_npm_lock_text(manifest, shrinkwrap, read_text(shrinkwrap))
    except ValueError as error:
        manifest.report(path, None, f"npm installs from the {shrinkwrap.name} beside it, and {error}")


def read_npm_lock_text(manifest: Manifest, path: Path, text: str) -> None:
    document = load_json(text)
    if "packages" not in document:
        _read_first_lock_format(manifest, path, document)
        return
    # Versions 2 and 3 key each copy by its place in the project.
    packages = checked_table(manifest, path, document, "packages")
    workspaces = workspace_patterns(packages.get(""))
    addresses = _addresses_asked_for(packages)
    for place, item in packages.items():
        _, installed, name = f"/{place}".rpartition(f"/{_MODULES}")
        if not installed:
            continue
        if isinstance(item, dict) and item.get("link"):
            target = text_at(item, "resolved")
            if not is_member(manifest, path, target, workspaces):
                add_dependency(manifest, path, name, f"file:{target}")
        else:
            _add_installed(manifest, path, name, place, packages, name in addresses)


def _addresses_asked_for(packages: dict[str, Any]) -> set[str]:
    """The names under which the project or a package asks for a URL or a repository, and not for a version."""
    wanted = (it for item in packages.values() for group in _GROUPS for it in table_at(item, group).items())
    return {name for name, spec in wanted if isinstance(spec, str) and "/" in spec and not spec.startswith("npm:")}


def _read_first_lock_format(manifest: Manifest, path: Path, root: dict[str, Any]) -> None:
    # This format does not mark workspaces, so the package.json beside it tells them from other local packages.
    workspaces = workspace_patterns(package_json_in(manifest, path.parent))
    pending, packages = [("", root)], {}
    while pending:
        folder, parent = pending.pop()
        for name, item in checked_table(manifest, path, parent, "dependencies").items():
            packages[place := f"{folder}{_MODULES}{name}"] = item
            pending.append((f"{place}/", item if isinstance(item, dict) else {}))
            scheme, _, folder = text_at(item, "version").partition(":")
            if not (scheme == "file" and is_member(manifest, path, folder, workspaces)):
                _add_installed(manifest, path, name, place, packages)


def _add_installed(
    manifest: Manifest, path: Path, alias: str, place: str, packages: dict[str, Any], is_address: bool = False
) -> None:
    item = packages[place]
    file = locked_tarball(text_at(item, "integrity"), text_at(item, "resolved"))
    name, bundled_in = text_at(item, "name") or alias, None if any(file) else _bundled_in(place, packages)
    add_locked(
        manifest, path, alias, name, text_at(item, "version"), file, "", bundled_in, is_asked_by_address=is_address
    )


def _bundled_in(place: str, packages: dict[str, Any]) -> BundledIn | None:
    outer = place
    while outer and any(table_at(packages, outer).get(flag) for flag in ("inBundle", "bundled")):
        outer = outer.rpartition(f"/{_MODULES}")[0]
    # What the project itself or a workspace bundles is downloaded like any other package.
    if outer == place or _MODULES not in outer:
        return None
    item = packages.get(outer)
    name, version = resolve_alias(text_at(item, "name") or outer.rpartition(_MODULES)[2], text_at(item, "version"))
    return BundledIn(name, version, f"{place[len(outer) + 1 :]}/package.json")
