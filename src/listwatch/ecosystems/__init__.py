"""What differs between package ecosystems, in a table keyed by purl type.

The layers above ask `ecosystem_of` and name no ecosystem themselves. Only a source type imports its own directly.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from listwatch.ecosystems.contents import (
    Dependency,
    entry_point_names,
    no_entries,
    own_file,
    plain_dependency,
    plain_hook_description,
)
from listwatch.ecosystems.installing import Installer
from listwatch.ecosystems.manifest import Manifest, Pin
from listwatch.ecosystems.registries import RegistryRules
from listwatch.ecosystems.version_order import natural_key, semver_key
from listwatch.model.entry import Entry
from listwatch.query.tree import Glob, Node
from listwatch.text.purl import Purl

#: The subpackage whose ECOSYSTEM holds a type's rules, imported on first use.
_SUBPACKAGES = {"pypi": "python", "npm": "npm", "deb": "deb", "rpm": "rpm"}
#: Types that are no ecosystem of their own, but whose releases another installs, as npm does GitHub's tags.
_BORROWED = {"github": "npm"}
#: Of these types nothing is known but that their versions follow SemVer.
_SEMVER_TYPES = ("cargo", "golang", "hex", "pub")


def _likeness_by_arch(own: Purl | None, other: Purl) -> tuple[int, ...]:
    return own is not None and own.arch == other.arch, other.arch in ("amd64", "x86_64"), other.arch != "src"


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
    #: Whether a build is for every platform.
    runs_anywhere: Callable[[Purl], bool] = lambda _: True
    #: How alike two artefacts were built; higher is closer. None stands for the most usual build.
    likeness: Callable[[Purl | None, Purl], tuple[int, ...]] = _likeness_by_arch
    #: The `arch` of a package that runs on any machine.
    any_architecture: str | None = None
    #: The names of its lock files, in lower case, where `formats` does not know them. `read_format` reads them.
    lock_names: tuple[str, ...] = ()
    #: Whether a path has the name of a manifest or lock file.
    is_manifest: Callable[[Path], bool] = lambda _: False
    #: Reads one, given the URL at which its packages will be looked up. Never raises: faults go into `problems`.
    read_manifest: Callable[[Path, str], Manifest] = lambda path, _: Manifest(problems=[f"{path} cannot be read"])
    #: Adds to a manifest what a file's text names, given its format and that URL. May raise ValueError.
    read_format: Callable[[Manifest, Path, str, str, str], None] = lambda *_: None
    #: Adds a package of an SBOM to a manifest.
    add_pin: Callable[[Manifest, Path, Pin], None] = lambda manifest, _, pin: manifest.pins.append(pin)
    #: By name, the version of the project in a folder and of its workspace's members. An SBOM may list them too.
    own_packages: Callable[[Manifest, Path], dict[str, str]] = lambda _, __: {}
    installer: type[Installer] = Installer
    registries: RegistryRules = field(default_factory=RegistryRules)

    # What the alert rules ask.
    #: Whether a new release is judged by what it installs. If not, only mutations and withdrawals raise alerts.
    is_judged: bool = False
    read_dependency: Callable[[Entry], Dependency] = plain_dependency
    #: The commands that an artefact with these entries puts on the PATH.
    command_names: Callable[[Iterable[Entry]], set[str]] = entry_point_names
    #: A hook's short name, and a phrase that says what it runs.
    name_hook: Callable[[Entry], str] = lambda hook: hook.name
    describe_hook: Callable[[Entry], str] = plain_hook_description
    #: The files that a hook runs, given the paths of its artefact.
    hook_files: Callable[[Entry, Collection[str]], list[str]] = lambda hook, _: own_file(hook)
    #: The hook that a source archive has when it is what gets installed.
    source_hook: Callable[[Purl], Entry | None] = lambda _: None
    #: Whether an installer may take the first file of a version where it could take the second. Both are names.
    displaces: Callable[[str, str], bool] = lambda _, __: False
    #: Whether a path is among those that every build writes anew about itself.
    is_build_record: Callable[[str], bool] = lambda _: False
    #: What a version's builds and its source archive are called.
    build_noun: str = "build"
    source_noun: str = "source archive"

    # What search asks.
    #: For `module:` and `command:`: queries for the entries by which a release has a module or a command of some name.
    module_entries: Callable[[Glob], list[Node]] = no_entries
    command_entries: Callable[[Glob], list[Node]] = no_entries
    #: The outermost modules of an artefact with these paths.
    module_names: Callable[[Iterable[str]], list[str]] = lambda _: []

    def files_run_at_install(self, entries: Collection[Entry]) -> list[str]:
        """The paths that the hooks among one artefact's entries run."""
        paths = {entry.key for entry in entries if entry.kind == "file"}
        hooks = [entry for entry in entries if entry.kind == "hook"]
        return list(dict.fromkeys(path for hook in hooks for path in self.hook_files(hook, paths)))


@cache
def ecosystem_of(purl_type: str) -> Ecosystem:
    if purl_type in _BORROWED:
        return replace(ecosystem_of(_BORROWED[purl_type]), is_judged=False)
    if purl_type not in _SUBPACKAGES:
        return Ecosystem(version_key=semver_key) if purl_type in _SEMVER_TYPES else Ecosystem()
    ecosystem: Ecosystem = import_module(f"{__name__}.{_SUBPACKAGES[purl_type]}").ECOSYSTEM
    return ecosystem


def all_ecosystems() -> list[Ecosystem]:
    """Each ecosystem once, for questions about a file whose purl is not known."""
    return list(map(ecosystem_of, _SUBPACKAGES))


def type_of_lock(name: str) -> str | None:
    """The purl type of the ecosystem whose `lock_names` has this one."""
    return next((purl_type for purl_type in _SUBPACKAGES if name in ecosystem_of(purl_type).lock_names), None)
