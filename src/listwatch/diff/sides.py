"""What an argument of `diff` names: a release, a source at some time, or a directory."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from listwatch.diff.local_files import existing_path, read_local
from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.installing import InputFile, text_of
from listwatch.ecosystems.releases import is_same_release, is_source_archive, listing_key
from listwatch.errors import ListwatchError, PageError, UsageError
from listwatch.model.entry import Entry
from listwatch.query.pasted import pinned_release
from listwatch.store.browse.releases import ReleaseReader
from listwatch.store.database import Database
from listwatch.text.purl import REPOSITORY_TYPES, Purl, is_repository_build, parse_purl
from listwatch.text.strings import printable
from listwatch.text.times import now, parse_as_of

if TYPE_CHECKING:
    from listwatch.registry.client import RegistryPackage

_MOST_CHOICES = 20

#: Asks a registry for a release, given the sources that list its project. Raises PageError.
AskRegistry = Callable[[Purl, Sequence[str]], Awaitable["RegistryPackage"]]


@dataclass(frozen=True, slots=True)
class ReleaseSide:
    #: The artefacts that the purl fits.
    listings: list[str]
    #: Gives the entries of one of them, from every source that lists it.
    entries: Callable[[str], Awaitable[list[Entry]]]


@dataclass(frozen=True, slots=True)
class SourceSide:
    name: str
    at: datetime
    database: Database


@dataclass(frozen=True, slots=True)
class LocalSide:
    #: The directory's own name.
    name: str = ""
    files: list[Entry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    #: Where some file with each SHA-256 can be read.
    by_digest: dict[str, InputFile] = field(default_factory=dict)


Side = ReleaseSide | SourceSide | LocalSide


@dataclass(frozen=True, slots=True)
class SideReader:
    """Where the sides are looked for. Without `allow_local` the file system is never touched."""

    database: Database | None
    ask: AskRegistry | None = None
    #: A glob for a part of the name of a release's artefact.
    build: str | None = None
    allow_local: bool = True

    async def read(self, given: str | Path) -> Side:
        """Raises UsageError if `given` names nothing."""
        text = printable(given.strip()) if isinstance(given, str) else ""
        if is_purl(given):
            return await self._release(_purl_of("pkg:" + text[4:]))
        sources: list[str] = []
        if self.database:
            async with self.database.read() as view:
                sources = sorted(await ReleaseReader(view, self.database.dialect).sources())
            if side := _source_side(text, sources, self.database):
                return side
        if self.allow_local and (path := existing_path(str(given))):
            return await _read_directory(path)
        if (purl := pinned_release(text)) and not _may_mean_source(text):
            return await self._release(parse_purl(str(purl)))
        near = get_close_matches(str(given).partition("@")[0].lower(), sources, 1)
        advice = f"did you mean {near[0]}?" if near else "`listwatch status` lists the sources"
        kinds = "a purl, a crawled source or a directory" if self.allow_local else "a purl or a crawled source"
        raise UsageError(f"'{printable(str(given))}' is not {kinds}: {advice}")

    async def _release(self, purl: Purl) -> ReleaseSide:
        indexed: dict[str, bool] = {}
        sources: list[str] = []
        if self.database:
            async with self.database.read() as view:
                reader = ReleaseReader(view, self.database.dialect)
                indexed, sources = (
                    await reader.listings([str(purl.project)]),
                    await reader.sources_of(str(purl.project)),
                )
        try:
            return ReleaseSide(_indexed_artefacts(purl, indexed, self.build), self._indexed_entries)
        except UsageError as fault:
            if self.ask is None or not purl.version or not ecosystem_of(purl.type).is_judged:
                raise
            try:
                package = await self.ask(purl.release, sources)
            except PageError as error:
                known = f"\n{fault}" if indexed else ""
                raise UsageError(f"{purl.release} could not be read: {error}{known}") from None
        listings = [entry.listing for entry in package.artefacts_of(purl)]
        if not listings:
            raise UsageError(f"{package.client.registry_of(purl.name)} does not have {purl.release}")
        return ReleaseSide(_fitting(purl, listings, self.build, "Published"), partial(_published_entries, package))

    async def _indexed_entries(self, listing: str) -> list[Entry]:
        assert self.database is not None
        async with self.database.read() as view:
            reader = ReleaseReader(view, self.database.dialect)
            entries = await reader.entries(listing)
            # A repository drops a version when the next one comes.
            if not entries and is_repository_build(listing) and not (entries := await reader.last_entries(listing)):
                raise UsageError(f"{listing} has left its repository, and its history has been pruned")
            return entries


def names_release(side: str | Path) -> bool:
    """Whether a side has the form of a purl, or of a pin such as requests==2.32.4."""
    return is_purl(side) or (isinstance(side, str) and bool(pinned_release(side)) and not _may_mean_source(side))


def is_purl(side: str | Path) -> bool:
    return isinstance(side, str) and side.strip()[:4].lower() == "pkg:"


def _purl_of(text: str) -> Purl:
    try:
        return parse_purl(text)
    except ValueError as error:
        raise UsageError(str(error)) from None


def _source_side(text: str, sources: Sequence[str], database: Database) -> SourceSide | None:
    if text in sources:
        return SourceSide(text, now(), database)
    name, _, when = text.rpartition("@")
    if name not in sources:
        return None
    try:
        return SourceSide(name, parse_as_of(when), database)
    except ValueError as error:
        raise UsageError(f"{text}: {error}") from None


def _may_mean_source(text: str) -> bool:
    """Whether text has the form SOURCE@WHEN, as a mistyped mirror@7d has and lit@3.1.4 has not."""
    _, at, when = text.rpartition("@")
    return bool(at) and not re.match(r"[0-9]+\.[0-9]+\.[0-9]", when)


async def _read_directory(path: Path) -> LocalSide:
    if not path.is_dir():
        raise UsageError(
            f"{text_of(str(path))} is not a directory: unpack an archive first, or use `listwatch identify`"
        )
    inputs = await read_local([path], sha1=True)
    if inputs.problems:
        # What could not be read would look removed.
        raise ListwatchError("\n".join(inputs.problems))
    [root] = inputs.directories
    files, notes = [], []
    for file in inputs.files:
        if file.entry.sha256:
            inside = file.entry.key.removeprefix(root)
            files.append(replace(file.entry, key=inside, path=inside))
        else:
            notes.append(f"left out {file.shown}: {file.note}")
    return LocalSide(root.split("/")[-2], files, notes, {file.entry.sha256 or "": file for file in inputs.files})


def choices(names: list[str]) -> str:
    more = [f"and {len(names) - _MOST_CHOICES:,} more"] if len(names) > _MOST_CHOICES else []
    return "".join(f"\n  {name}" for name in [*names[:_MOST_CHOICES], *more])


def _indexed_artefacts(purl: Purl, indexed: dict[str, bool], build: str | None) -> list[str]:
    """Those that the purl fits and whose files are known. `indexed` says that of each of the project's listings."""
    listings = sorted(indexed, key=listing_key, reverse=True)
    of_version = [listing for listing in listings if is_same_release(parse_purl(listing), purl)]
    if not of_version:
        versions = list(dict.fromkeys(str(parse_purl(listing).release) for listing in listings))
        advice = "" if purl.type in REPOSITORY_TYPES else f": `listwatch crawl {purl.release}` reads it"
        fault = f"{purl.release} is not in the index{advice}"
        raise UsageError(
            (fault if purl.version else f"{purl} needs a version")
            + (f". Indexed:{choices(versions)}" if versions else "")
        )
    if purl.type in REPOSITORY_TYPES:
        return _builds(purl, of_version)
    fitting = _fitting(purl, of_version, build, "Indexed")
    if filled := [listing for listing in fitting if indexed[listing]]:
        return filled
    reason = (
        "only an sdist is indexed" if all(is_source_archive(parse_purl(it)) for it in fitting) else "crawl it again"
    )
    raise UsageError(f"the files of {purl} are not known, so there is nothing to compare: {reason}")


def _builds(purl: Purl, listings: list[str]) -> list[str]:
    """Those of a version's builds in a repository that have the purl's qualifiers."""
    if str(purl) in listings:
        return [str(purl)]
    wanted = {key: value for key in ("arch", "distro", "epoch") if (value := getattr(purl, key))}
    if fitting := [it for it in listings if (build := parse_purl(it)) == replace(build, **wanted)]:
        return [it for it in fitting if parse_purl(it).distro == purl.distro] or fitting
    raise UsageError(f"{purl} is not in the index. Indexed:{choices(listings)}")


def _fitting(purl: Purl, listings: list[str], build: str | None, heading: str) -> list[str]:
    """Those of a version's artefacts that have the purl's file name, or else fit the glob `build`."""
    names = {listing: parse_purl(listing).file_name or "" for listing in listings}
    if purl.file_name:
        fitting = [listing for listing, name in names.items() if name == purl.file_name]
    else:
        fitting = [
            listing for listing, name in names.items() if not (build and name) or fnmatchcase(name, f"*{build}*")
        ]
    if not fitting:
        raise UsageError(f"no artefact of {purl.release} fits {purl.file_name or build}. {heading}:{choices(listings)}")
    return fitting


async def _published_entries(package: "RegistryPackage", listing: str) -> list[Entry]:
    try:
        entries, problems = await package.contents(listing)
    except PageError as error:
        problems = [str(error)]
    if problems:
        # What could not be read would look removed.
        raise ListwatchError(f"{listing} could not be read: {'; '.join(problems)}")
    return entries
