"""The base class of the source types that ask a registry for packages by name, and the keys that they share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field

from listwatch.config.common import Text
from listwatch.config.values import Url
from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.manifest import Manifest, Wanted
from listwatch.ecosystems.other_registries import leave_out_foreign
from listwatch.extract.base import LaterKey, TableExtractor
from listwatch.model.entry import Entry
from listwatch.model.page import Extraction, Link, Page
from listwatch.text.purl import Purl, name_folding

#: Requests a second to a package registry, for `default_rate`. Installers ask for more, and an unchanged package is
#: one conditional request.
REGISTRY_RATE = 10
#: For messages that ask for a package.
PURL_EXAMPLES = "pkg:pypi/NAME, pkg:npm/NAME or pkg:github/USER/REPO"
#: The statuses by which a registry says that it has no such package.
ABSENT = (404, 410)
#: The keys under which the link to an artefact keeps the digests that its registry gives.
_DIGEST_KEYS = ("integrity", "sha256", "sha1")

OneOrMany = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
#: None means true. It is the default of some types, whose stored fingerprints would change with another.
CatchUp = Annotated[
    bool | None,
    LaterKey,
    Field(description="Read every release that appears after a package's first crawl, whatever `versions` says."),
]
Mirrors = Annotated[
    tuple[Url, ...],
    OneOrMany,
    LaterKey,
    Field(description="Other addresses of the same registry, from which the `from` file may take packages."),
]
Skip = Annotated[
    tuple[Text, ...],
    OneOrMany,
    LaterKey,
    Field(description='Globs of package names that are neither looked up nor reported, such as "acme-*".'),
]


def _npm_versions(value: object) -> int | str:
    # Every crawl loads this module, and most need nothing of npm's.
    from listwatch.ecosystems.npm.versions import is_range

    if isinstance(value, str):
        value = " ".join(value.split())
        if value.isascii() and value.isdigit():
            value = int(value[:18])
        elif value.lower() == "all":
            return "all"
        elif value and is_range(value):
            return str(value)
    if type(value) is int and value > 0:
        return value
    raise ValueError(f'{value!r} is not a number of versions from 1 up, an npm range such as ">=2.1 <4", or "all"')


#: The key `versions`, where ranges are written as npm's.
NpmVersions = Annotated[int | str, BeforeValidator(_npm_versions)]


def is_skipped(name: str, skip: Iterable[str], normalise: Callable[[str], str] = str.lower) -> bool:
    """Whether one of the globs fits the name. `normalise` gives the one spelling of a name, and so of a glob."""
    return any(fnmatchcase(normalise(name), normalise(glob)) for glob in skip)


def without_skipped(manifest: Manifest, skip: Sequence[str], normalise: Callable[[str], str] = str.lower) -> Manifest:
    """The manifest less what `skip` names. A problem that is about one package gains the line that accepts it."""
    problems = []
    for problem in manifest.problems:
        if (name := manifest.subjects.get(problem)) is None:
            problems.append(problem)
        elif not is_skipped(name, skip, normalise):
            problems.append(f"{problem}; {skip_advice(name)}")
    wanted = [it for it in manifest.wanted if not is_skipped(it.name, skip, normalise)]
    pins = [pin for pin in manifest.pins if not is_skipped(pin.name, skip, normalise)]
    return replace(manifest, wanted=wanted, pins=pins, problems=problems)


def skip_advice(name: str) -> str:
    return f'to leave it unwatched, add skip = ["{name}"] to the source'


@dataclass(frozen=True, slots=True)
class PackageRequest:
    """What is wanted of one package. A selector is a version, a range or a tag; an empty one means any version."""

    name: str
    #: The selectors to which the key `versions` applies.
    watched: Sequence[str] = ()
    #: Selectors for one version each, the one that an installer would take. They come from the `from` file or a lookup.
    pinned: Sequence[str] = ()
    #: It is asked outside a crawl, so that an absent package is an answer and no failure.
    is_lookup: bool = False
    #: Every artefact of the versions is wanted, whatever the source's keys leave out, and nothing beside them.
    all_artefacts: bool = False
    #: Nobody named it: a glob found it on the registry's list. It is no fault if it has no version to read.
    is_listed: bool = False

    @property
    def is_from_file(self) -> bool:
        """Whether the `from` file names the package. Its newest versions are then read beside the pinned ones."""
        return bool(self.pinned) and not self.is_lookup

    @property
    def all_watched(self) -> list[str]:
        """`watched`, with the selector for any version if the `from` file names the package."""
        return sorted({*self.watched, ""} if self.is_from_file else self.watched)


def is_absent(page: Page) -> bool:
    """Whether the registry says that it lacks the package. That is a failure unless it was looked up or listed."""
    return page.status in ABSENT


def absent_package(page: Page, request: PackageRequest) -> Extraction | None:
    """What the page of an absent package lists: nothing. None where its absence is a failure."""
    if request.is_lookup:
        return Extraction()
    if request.is_listed and not (page.history and page.history.shown):
        # The list may be ahead of the page. A stamp other than the link's has quick crawls come back to it.
        return Extraction(stamp="absent")
    return None


class PackageExtractor(TableExtractor):
    """A type that reads a page for each package, which owns the package's releases and links their contents.

    Its options have `skip`, `manifest` (the key `from`) and the keys that `registry_key` and `packages_key` name. A
    subclass sets `purl_type` and defines `extract_table`, with the help of `request_of` and `release_choice`. The
    defaults suit a registry that serves a package at its address plus the name.
    """

    #: The ecosystem of its packages.
    purl_type: ClassVar[str]
    #: The keys that hold the registry's address, and the packages that the user names.
    registry_key: ClassVar[str] = "url"
    packages_key: ClassVar[str] = "packages"
    #: The key that holds globs for the builds to read, in a type whose versions have several.
    builds_key: ClassVar[str] = ""
    #: An older type that reads the same packages. This one is chosen before it, but for a source that it already has.
    supersedes: ClassVar[str] = ""
    #: Whether the registry can say that a release has other hooks or dependencies while its artefact stays the same.
    metadata_may_change: ClassVar[bool] = True
    history_roles: ClassVar[tuple[str, ...]] = ("package",)

    # What the crawl and the registry client ask.

    def start(self) -> Extraction:
        manifest = self.manifest() or Manifest()
        pins = {
            str(Purl(self.purl_type, name, version))
            for name, selector in manifest.wanted
            if (version := self.exact_version(selector))
        }
        return Extraction(
            links=self.start_links(self._requests(manifest)), problems=manifest.problems, pins=sorted(pins)
        )

    def manifest(self) -> Manifest | None:
        """What the `from` file names, less what `skip` names. None if the source has no such file."""
        if self.options.manifest is None:
            return None
        return without_skipped(self.read_manifest(), self.options.skip, self.normalise)

    def declared(self, link: Link) -> list[Entry] | None:
        """What the package's page says that an artefact installs, for when it cannot be fetched. None if nothing."""
        return None

    def lookup(self, name: str, spec: str) -> Link | None:
        """The page of a package that a release depends on, which selects just what an installer takes for `spec`.

        None if the source does not look that package up. An absent package's page lists nothing.
        """
        if self.skips(name):
            return None
        try:
            wanted = self.clean_dependency(name, spec)
        except ValueError:
            return None
        return self._lookup_link(PackageRequest(wanted.name, pinned=[wanted.specifier], is_lookup=True))

    def package_link(self, name: str, versions: Iterable[str]) -> Link:
        """The page of a package, which selects all artefacts of these versions. An absent package's lists nothing."""
        selectors = sorted({self.selector_of(version) for version in versions})
        return self._lookup_link(PackageRequest(name, pinned=selectors, is_lookup=True, all_artefacts=True))

    def reads_package(self, name: str) -> bool:
        """Whether the source's keys or its `from` file name the package."""
        return self.normalise(name) in self.package_names() or self.fits_narrow_glob(name)

    @cached_property
    def globs(self) -> list[Wanted]:
        """The globs among the names of its packages. A source that has any reads its registry's list."""
        return []

    def fits_narrow_glob(self, name: str) -> bool:
        """Whether a glob such as "acme-*" fits. A bare star says nothing about where a package is from."""
        narrow = (self.normalise(glob.name) for glob in self.globs if glob.name.strip("*"))
        return any(fnmatchcase(self.normalise(name), glob) for glob in narrow) and not self.skips(name)

    def package_names(self) -> set[str]:
        """The normalised names that the source's keys and its `from` file give, less those that it skips."""
        wanted = (*self.named_packages(), *self.read_manifest().wanted)
        return {self.normalise(it.name) for it in wanted if not self.skips(it.name)}

    def registry_keys(self) -> dict[str, Any]:
        """The keys with which another source reaches the same registry."""
        return {self.registry_key: getattr(self.options, self.registry_key)}

    def registry_of(self, name: str) -> str:
        """The address of the registry that is asked for a package."""
        return str(self.registry_keys()[self.registry_key])

    def cache_key(self, link: Link) -> str | None:
        """All that the reading of an artefact depends on. None unless the registry gave the artefact's digest."""
        if link.immutable and any(map(link.data.get, _DIGEST_KEYS)):
            return ascii((link.url, link.listing, link.data))
        return None

    @classmethod
    def public_registry(cls) -> str:
        """The registry that the ecosystem's installer asks by default. Empty if there is none."""
        return ""

    @classmethod
    def keys_for_releases(cls, releases: Iterable[Purl]) -> dict[str, Any]:
        """The keys of a source that reads exactly these releases."""
        wanted = {cls.spell_wanted(Wanted(it.name, cls.selector_of(it.version or ""))) for it in releases}
        keys: dict[str, Any] = {cls.packages_key: sorted(wanted)}
        if "catch_up" in cls.Options.model_fields:
            keys["catch_up"] = False
        return keys

    @classmethod
    def reads_manifest(cls, path: Path) -> bool:
        return ecosystem_of(cls.purl_type).is_manifest(path)

    # How the type spells names and versions.

    @classmethod
    def normalise(cls, name: str) -> str:
        """The form in which two names, or a name and a glob, are compared."""
        return name_folding(cls.purl_type)(name)

    @classmethod
    def parse_wanted(cls, text: str) -> Wanted:
        """Read one item of the key that names packages."""
        from listwatch.ecosystems.npm.versions import split_name

        return Wanted(*split_name(text))

    @classmethod
    def spell_wanted(cls, wanted: Wanted) -> str:
        """The reverse of `parse_wanted`."""
        return "@".join(filter(None, wanted))

    @classmethod
    def selector_of(cls, version: str) -> str:
        """The selector that means this version and no other."""
        return version

    @classmethod
    def exact_version(cls, selector: str) -> str | None:
        """The reverse of `selector_of`. None for a range or a tag."""
        return selector or None

    @classmethod
    def clean_dependency(cls, name: str, spec: str) -> Wanted:
        """What to ask for, given a dependency as a release declares it. Raises ValueError if no registry has such."""
        return Wanted(name, spec)

    # How the type's pages are linked.

    def link_for(self, request: PackageRequest) -> Link:
        """The link to a package's page. Indexes store such links, so their form is part of the storage format."""
        data: dict[str, Any] = {"name": request.name, "watch": request.all_watched, "pins": list(request.pinned)}
        if request.is_lookup:
            data |= {"lookup": True, "all_artefacts": request.all_artefacts}
        url = self.registry_of(request.name) + request.name.replace("/", "%2f")
        return Link(url, section=self.section_of(request.name), role=self.history_roles[0], data=data, api=True)

    def request_of(self, link: Link) -> PackageRequest:
        """The reverse of `link_for`."""
        data = link.data
        flags = (data.get(flag, False) for flag in ("lookup", "all_artefacts"))
        return PackageRequest(data["name"], data["watch"], data["pins"], *flags)

    def section_of(self, name: str) -> str:
        return f"{self.purl_type}/{name}"

    def start_links(self, requests: Sequence[PackageRequest]) -> list[Link]:
        return [self.link_for(request) for request in requests]

    def named_packages(self) -> list[Wanted]:
        return [self.parse_wanted(text) for text in getattr(self.options, self.packages_key)]

    def read_manifest(self) -> Manifest:
        """What the `from` file names, if the source has one."""
        if self.options.manifest is None:
            return Manifest()
        path = self.options.manifest
        manifest = ecosystem_of(self.purl_type).read_manifest(path, self.registry_of(""))
        if public := self.public_upstream():
            pins = [it for it in manifest.pins if it.type == self.purl_type and not (it.origin or self.skips(it.name))]
            leave_out_foreign(manifest, path, pins, public, self.upstream_of, getattr(self.options, "mirrors", ()))
        return manifest

    def upstream_of(self, name: str) -> str:
        """The registry whose package of this name the source describes."""
        return self.registry_of(name)

    def public_upstream(self) -> str:
        """The ecosystem's public registry. Empty if a lock's addresses cannot be held against `upstream_of`."""
        return self.public_registry() if self.registry_key == "url" else ""

    def skips(self, name: str) -> bool:
        return is_skipped(name, self.options.skip, self.normalise)

    def _requests(self, manifest: Manifest) -> list[PackageRequest]:
        """One request for each package, however often it is named."""
        watched: dict[str, set[str]] = {}
        pinned: dict[str, set[str]] = {}
        for name, selector in self.named_packages():
            if not self.skips(name):
                watched.setdefault(name, set()).add(selector)
        for name, selector in manifest.wanted:
            watched.setdefault(name, set())
            pinned.setdefault(name, set()).add(selector)
        return [PackageRequest(name, sorted(watched[name]), sorted(pinned.get(name, ()))) for name in watched]

    def _lookup_link(self, request: PackageRequest) -> Link:
        return replace(self.link_for(request), tolerated=ABSENT)
