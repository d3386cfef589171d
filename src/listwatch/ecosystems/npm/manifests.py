"""The packages that an npm project names: the choice of reader, and package.json with its workspaces and catalogs."""

from pathlib import Path
from typing import Any

from listwatch.ecosystems.formats import holds_packages_of, read_file
from listwatch.ecosystems.manifest import Manifest, list_at, read_text, table_at, text_at
from listwatch.ecosystems.npm.locks import READERS, add_dependency, checked_table, load_json, workspace_patterns
from listwatch.ecosystems.npm.yaml_files import load_yaml

_NAMES = ("package.json", "package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock")
_GROUPS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
#: Where pnpm and Yarn keep catalogs. Bun keeps them in package.json.
_SETTINGS = ("pnpm-workspace.yaml", ".yarnrc.yml")


def is_manifest(path: Path) -> bool:
    return path.name.lower() in _NAMES or holds_packages_of("npm", path)


def read_manifest(path: Path, registry: str = "") -> Manifest:
    return read_file(path, "npm", registry)


def read_format(manifest: Manifest, path: Path, text: str, form: str, _registry: str) -> None:
    if form in READERS:
        READERS[form](manifest, path, text)
    else:
        _read_project(manifest, path, load_json(text))


def _read_project(manifest: Manifest, path: Path, root: dict[str, Any]) -> None:
    listed = list_at(_settings(manifest, path.with_name(_SETTINGS[0])), "packages")
    patterns = [*workspace_patterns(root), *workspace_patterns({"workspaces": listed})]
    members = {file: _load(manifest, file) for file in _workspace_files(manifest, path, patterns)}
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
        for settings in (*(_settings(manifest, folder / it) for it in _SETTINGS), project.get("workspaces"), project):
            default, named = table_at(settings, "catalog"), table_at(settings, "catalogs")
            if default or named:
                return {"default": default, **named}
    return {}


def _workspace_files(manifest: Manifest, path: Path, patterns: list[str]) -> list[Path]:
    found: set[Path] = set()
    for pattern in patterns:
        try:
            files = set(path.parent.glob(f"{pattern.removeprefix('!').removeprefix('./')}/package.json"))
        except (OSError, ValueError, NotImplementedError):
            manifest.report(path, None, f"{pattern[:214]!r} is not watched: it is not a pattern of workspaces")
            continue
        found = found - files if pattern.startswith("!") else found | files
    return sorted(file for file in found if "node_modules" not in file.relative_to(path.parent).parts)


def _settings(manifest: Manifest, path: Path) -> Any:
    try:
        return next(iter(load_yaml(read_text(path))), None) if path.is_file() else None
    except (OSError, ValueError) as error:
        manifest.report(path, None, str(error))
        return None


def _load(manifest: Manifest, path: Path) -> dict[str, Any]:
    try:
        return load_json(read_text(path))
    except ValueError as error:
        manifest.report(path, None, str(error))
        return {}
