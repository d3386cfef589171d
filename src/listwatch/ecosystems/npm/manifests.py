"""The packages that an npm project names: the choice of reader, and package.json with its workspaces and catalogs."""

from pathlib import Path
from typing import Any

from listwatch.ecosystems.formats import holds_packages_of, read_file
from listwatch.ecosystems.manifest import Manifest, read_text, table_at, text_at
from listwatch.ecosystems.npm.locks.bun import read_bun_lock
from listwatch.ecosystems.npm.locks.package_lock import read_package_lock
from listwatch.ecosystems.npm.locks.pins import add_dependency, checked_table, load_json
from listwatch.ecosystems.npm.locks.pnpm import read_pnpm_lock
from listwatch.ecosystems.npm.locks.yarn import read_yarn_lock
from listwatch.ecosystems.npm.workspaces import member_files, read_settings

_NAMES = ("package.json", "package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock")
_LOCK_READERS = {
    "package-lock.json": read_package_lock,
    "yarn.lock": read_yarn_lock,
    "pnpm-lock.yaml": read_pnpm_lock,
    "bun.lock": read_bun_lock,
}
_GROUPS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
#: Where pnpm and Yarn keep catalogs. Bun keeps them in package.json.
_SETTINGS = ("pnpm-workspace.yaml", ".yarnrc.yml")


def is_manifest(path: Path) -> bool:
    return path.name.lower() in _NAMES or holds_packages_of("npm", path)


def read_manifest(path: Path, registry: str = "") -> Manifest:
    return read_file(path, "npm", registry)


def read_format(manifest: Manifest, path: Path, text: str, form: str, _registry: str) -> None:
    if form in _LOCK_READERS:
        _LOCK_READERS[form](manifest, path, text)
    else:
        _read_project(manifest, path, load_json(text))


def _read_project(manifest: Manifest, path: Path, root: dict[str, Any]) -> None:
    members = {file: _load(manifest, file) for file in member_files(manifest, path, root)}
    own = {name for member in members.values() if isinstance(name := member.get("name"), str)}
    catalogs = None
    for file, document in {path: root, **members}.items():
        for group in _GROUPS:
            for name, wanted in checked_table(manifest, file, document, group).items():
                if isinstance(wanted, str) and wanted.startswith("catalog:"):
                    catalogs = _catalogs(manifest, path, root) if catalogs is None else catalogs
                    catalog = wanted.removeprefix("catalog:").strip() or "default"
                    if not (wanted := text_at(catalogs.get(catalog), name)):
                        reason = f"{name[:214]!r} is not watched: the catalog {catalog!r} does not have it"
                        manifest.report(file, None, reason, name)
                        continue
                if name not in own and not (isinstance(wanted, str) and wanted.startswith("workspace:")):
                    add_dependency(manifest, file, name, wanted)


def _catalogs(manifest: Manifest, path: Path, root: dict[str, Any]) -> dict[str, Any]:
    """By name, the catalogs of the nearest workspace that has any: `from` may name one of its members."""
    for folder in path.absolute().parents:
        project = root if folder == path.absolute().parent else _load(Manifest(), folder / "package.json")
        files = (read_settings(manifest, folder / name) for name in _SETTINGS)
        for settings in (*files, project.get("workspaces"), project):
            default, named = table_at(settings, "catalog"), table_at(settings, "catalogs")
            if default or named:
                return {"default": default, **named}
    return {}


def _load(manifest: Manifest, path: Path) -> dict[str, Any]:
    try:
        return load_json(read_text(path))
    except ValueError as error:
        manifest.report(path, None, str(error))
        return {}
