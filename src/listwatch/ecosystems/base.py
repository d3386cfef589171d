"""The rules that an ecosystem supplies. The defaults hold for a purl type that is not in the table."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from listwatch.ecosystems.installing import Installer
from listwatch.ecosystems.manifest import Manifest
from listwatch.ecosystems.version_order import natural_key
from listwatch.text.purl import Purl


@dataclass(frozen=True, slots=True)
class Ecosystem:
    #: A sort key that accepts any string.
    version_key: Callable[[str], tuple[Any, ...]] = natural_key
    #: Whether an artefact is a source archive, whose files are not listed, or one of a version's several builds.
    is_source_archive: Callable[[Purl], bool] = lambda _: False
    is_build: Callable[[Purl], bool] = lambda _: False
    #: How alike two artefacts were built; higher is closer. None stands for the most usual build.
    likeness: Callable[[Purl | None, Purl], tuple[int, ...]] = lambda _, __: ()
    #: Whether a path has the name of a manifest or lock file.
    is_manifest: Callable[[Path], bool] = lambda _: False
    #: Reads one, given the URL at which its packages will be looked up. Never raises: faults go into `problems`.
    read_manifest: Callable[[Path, str], Manifest] = lambda path, _: Manifest(problems=[f"{path} cannot be read"])
    installer: type[Installer] = Installer
