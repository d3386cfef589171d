"""Lock files in TOML: uv.lock, poetry.lock, pdm.lock and pylock.toml."""

from typing import Any

from listwatch.ecosystems.python.artefacts import parse_version
from listwatch.extract.sites.pypi.manifests.manifest import TomlFile

_ELSEWHERE = ("git", "vcs", "url", "path", "file", "directory", "archive")


def read_lock(file: TomlFile) -> None:
    key = "packages" if "packages" in file.tables else "package"
    for package in file.items(key, file.tables.get(key, [])):
        if not isinstance(package, dict) or not isinstance(name := package.get("name"), str):
            file.report(key, "a package has no name")
            continue
        source = package["source"] if isinstance(package.get("source"), dict) else {}
        version = package.get("version")
        if "editable" in source or "virtual" in source:
            # The project that was locked, or a member of its workspace.
            continue
        if origin := _origin(package, source):
            file.report(name, f"{name} does not come from an index (its source is `{origin}`)")
        elif isinstance(version, str):
            file.want(f"{name}{'==' if parse_version(version) else '==='}{version}", name)
        else:
            file.report(name, f"{name} has no version")


def _origin(package: dict[str, Any], source: dict[str, Any]) -> str | None:
    if "type" in source:
        # Poetry calls every index but the default one "legacy".
        return str(source["type"]) if source["type"] in _ELSEWHERE else None
    return next((key for key in _ELSEWHERE if key in source or key in package), None)
