"""The projects that a requirements file, a pyproject.toml or a lock file names."""

import re
from pathlib import Path

from listwatch.extract.sites.pypi.manifests.locks import read_lock
from listwatch.extract.sites.pypi.manifests.manifest import Manifest
from listwatch.extract.sites.pypi.manifests.pyproject import read_pyproject
from listwatch.extract.sites.pypi.manifests.requirements import read_requirements

__all__ = ["is_manifest", "read_manifest"]

_NAMES = re.compile(
    r"pyproject\.toml|(?:uv|poetry|pdm)\.lock|pylock(?:\.[^.]+)?\.toml|.*(?:requirements|constraints).*\.(?:txt|in|lock)"
)


def is_manifest(path: Path) -> bool:
    in_folder = path.parent.name.lower() == "requirements" and path.suffix.lower() in (".txt", ".in")
    return in_folder or bool(_NAMES.fullmatch(path.name.lower()))


def read_manifest(path: Path, index: str) -> Manifest:
    """Never raises: whatever cannot be read or used is among the result's problems. `index` is the source's URL."""
    manifest = Manifest()
    name = path.name.lower()
    if name.endswith(".toml") or (name.endswith(".lock") and "requirements" not in name):
        if file := manifest.open_toml(path):
            is_lock = name.endswith(".lock") or {"package", "packages", "lock-version"} & file.tables.keys()
            (read_lock if is_lock else read_pyproject)(file)
    else:
        read_requirements(manifest, path, index)
    if not manifest.wanted and not manifest.problems:
        # An emptied file is more likely one that is half written than a wish to forget every project.
        manifest.report(path, None, "the file names no project")
    return manifest
