"""What differs between package ecosystems, in a table keyed by purl type.

The layers above ask `ecosystem_of` and name no ecosystem themselves. Only a source type imports its own directly.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from listwatch.ecosystems.installing import Installer
from listwatch.ecosystems.manifest import Manifest, Pin
from listwatch.ecosystems.version_order import natural_key, semver_key
from listwatch.text.purl import Purl

#: The subpackage whose ECOSYSTEM holds a type's rules, imported on first use. npm also installs from GitHub's tags.
_SUBPACKAGES = {"pypi": "python", "npm": "npm", "github": "npm"}
#: Of these types nothing is known but that their versions follow SemVer.
_SEMVER_TYPES = ("cargo", "golang", "hex", "pub")


@dataclass(frozen=True, slots=True)
class Ecosystem:
    """The rules of one ecosystem. The defaults hold for a purl type that is not in the table."""

    #: A sort key that accepts any string.
    version_key: Callable[[str], tuple[Any, ...]] = natural_key
    #: The version of which one is a build, where several versions make up one release.
    public_version: Callable[[str], str] = str
    #: Whether an installer takes the first version for a pin on the second.
    fits_pin: Callable[[str, str], bool] = str.__eq__
    #: The test for a version or range in a deny list, which takes pre-releases too. Raises ValueError.
    range_test: Callable[[str], Callable[[str], bool]] = lambda text: text.__eq__
    #: Whether an artefact is a source archive, whose files are not listed, or one of a version's several builds.
    is_source_archive: Callable[[Purl], bool] = lambda _: False
    is_build: Callable[[Purl], bool] = lambda _: False
    #: How alike two artefacts were built; higher is closer. None stands for the most usual build.
    likeness: Callable[[Purl | None, Purl], tuple[int, ...]] = lambda _, __: ()
    #: Whether a path has the name of a manifest or lock file.
    is_manifest: Callable[[Path], bool] = lambda _: False
    #: Reads one, given the URL at which its packages will be looked up. Never raises: faults go into `problems`.
    read_manifest: Callable[[Path, str], Manifest] = lambda path, _: Manifest(problems=[f"{path} cannot be read"])
    #: Adds to a manifest what a file's text names, given its format and that URL. May raise ValueError.
    read_format: Callable[[Manifest, Path, str, str, str], None] = lambda *_: None
    #: Adds a package of an SBOM to a manifest.
    add_pin: Callable[[Manifest, Path, Pin], None] = lambda manifest, _, pin: manifest.pins.append(pin)
    installer: type[Installer] = Installer


@cache
def ecosystem_of(purl_type: str) -> Ecosystem:
    if purl_type not in _SUBPACKAGES:
        return Ecosystem(version_key=semver_key) if purl_type in _SEMVER_TYPES else Ecosystem()
    ecosystem: Ecosystem = import_module(f"{__name__}.{_SUBPACKAGES[purl_type]}").ECOSYSTEM
    return ecosystem


def all_ecosystems() -> list[Ecosystem]:
    """Each ecosystem once, for questions about a file whose purl is not known."""
    return list(dict.fromkeys(map(ecosystem_of, _SUBPACKAGES)))
