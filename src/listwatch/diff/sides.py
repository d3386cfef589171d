"""`diff`: what each of two arguments names, be it a release, a directory or a source, and how the two differ."""

import asyncio
from dataclasses import dataclass, field, replace
from datetime import datetime
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path

from listwatch.ecosystems.difference import (
    Difference,
    Pair,
    differences,
    lacks_own_digest,
    metadata_difference,
    pair_identical,
    pair_releases,
    shared_digest,
)
from listwatch.ecosystems.installing import text_of
from listwatch.ecosystems.releases import closest, is_same_release, is_sdist, listing_key
from listwatch.errors import ListwatchError, UsageError
from listwatch.identify.evidence import merge
from listwatch.identify.files import existing_path, read_local
from listwatch.model.entry import Entry, package_of
from listwatch.store.browse.releases import ReleaseReader
from listwatch.store.database import Database
from listwatch.text.purl import parse_purl
from listwatch.text.strings import counted, printable
from listwatch.text.times import now, parse_as_of

_MOST_CHOICES = 20


@dataclass(frozen=True, slots=True)
class ReleaseSide:
    #: The artefacts that the purl fits.
    listings: list[str]


@dataclass(frozen=True, slots=True)
class SourceSide:
    name: str
    at: datetime


@dataclass(frozen=True, slots=True)
class LocalSide:
    #: The directory's own name.
    name: str
    files: list[Entry]
    notes: list[str] = field(default_factory=list)


Side = ReleaseSide | SourceSide | LocalSide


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
    return LocalSide(root.split("/")[-2], files, notes)


async def _indexed_side(reader: ReleaseReader, text: str, wheel: str | None) -> Side | None:
    """The release or source that `text` names, if it has the form of one."""
    text = printable(text.strip())
    if text[:4].lower() == "pkg:":
        return ReleaseSide(await _artefacts(reader, "pkg:" + text[4:], wheel))
    sources = await reader.sources()
    if text in sources:
        return SourceSide(text, now())
    name, _, when = text.rpartition("@")
    if name not in sources:
        return None
    try:
        return SourceSide(name, parse_as_of(when))
    except ValueError as error:
        raise UsageError(f"{text}: {error}") from None


def _choices(names: list[str]) -> str:
    more = [f"and {len(names) - _MOST_CHOICES:,} more"] if len(names) > _MOST_CHOICES else []
    return "".join(f"\n  {name}" for name in [*names[:_MOST_CHOICES], *more])


async def _artefacts(reader: ReleaseReader, text: str, wheel: str | None) -> list[str]:
    try:
        purl = parse_purl(text)
    except ValueError as error:
        raise UsageError(str(error)) from None
    indexed = await reader.listings([str(purl.project)])
    listings = sorted(indexed, key=listing_key, reverse=True)
    of_version = [listing for listing in listings if is_same_release(parse_purl(listing), purl)]
    if not of_version:
        versions = list(dict.fromkeys(str(parse_purl(listing).release) for listing in listings))
        fault = f"{purl.release} is not in the index: `listwatch crawl {purl.release}` reads it"
        raise UsageError(
            (fault if purl.version else f"{purl} needs a version")
            + (f". Indexed:{_choices(versions)}" if versions else "")
        )
    pattern = wheel if wheel and parse_purl(of_version[0]).file_name else "*"
    fitting = [
        listing
        for listing in of_version
        if (name := parse_purl(listing).file_name or "") == purl.file_name
        or (not purl.file_name and fnmatchcase(name, f"*{pattern}*"))
    ]
    if not fitting:
        raise UsageError(
            f"no artefact of {purl.release} fits {purl.file_name or pattern}. Indexed:{_choices(of_version)}"
        )
    if filled := [listing for listing in fitting if indexed[listing]]:
        return filled
    reason = "only an sdist is indexed" if all(is_sdist(parse_purl(it)) for it in fitting) else "crawl it again"
    raise UsageError(f"the files of {purl} are not known, so there is nothing to compare: {reason}")


@dataclass(slots=True)
class Diff:
    #: What was compared: each side as given, or for a release the artefact chosen.
    a: str
    b: str
    rows: list[Difference] = field(default_factory=list)
    #: Bytes in the files of `b` less those of `a`, and whether no size in that was rounded or unknown.
    size_difference: int = 0
    size_exact: bool = True
    #: What weakens the comparison or was left out of it, and where sources disagree.
    notes: list[str] = field(default_factory=list)


async def diff(
    database: Database,
    a: str | Path,
    b: str | Path,
    *,
    wheel: str | None = None,
    callers: bool = False,
    allow_local: bool = True,
) -> Diff:
    """Compare two sides, each a purl, SOURCE, SOURCE@WHEN or a directory.

    `wheel` is a glob for a part of a wheel's name. With `callers`, a symbol's callers and callees count. Without
    `allow_local` the file system is never touched.
    """
    old, new = [await _side(database, given, wheel, allow_local) for given in (a, b)]
    result = Diff(str(a), str(b))
    async with database.read() as view:
        before, after = await _read_sides(ReleaseReader(view, database.dialect), old, new, result)
    await asyncio.to_thread(_compare, old, new, before, after, result, callers)
    return result


async def _side(database: Database, given: str | Path, wheel: str | None, allow_local: bool) -> Side:
    async with database.read() as view:
        reader = ReleaseReader(view, database.dialect)
        side = await _indexed_side(reader, given, wheel) if isinstance(given, str) else None
        sources = await reader.sources()
    if side:
        return side
    if allow_local and (path := existing_path(str(given))):
        return await _read_directory(path)
    near = get_close_matches(str(given).partition("@")[0].lower(), sources, 1)
    advice = f"did you mean {near[0]}?" if near else "`listwatch status` lists the sources"
    kinds = "a purl, a crawled source or a directory" if allow_local else "a purl or a crawled source"
    raise UsageError(f"'{printable(str(given))}' is not {kinds}: {advice}")


async def _read_sides(reader: ReleaseReader, old: Side, new: Side, result: Diff) -> tuple[list[Entry], list[Entry]]:
    if isinstance(old, SourceSide) and isinstance(new, SourceSide) and old.name == new.name:
        return (
            await reader.source_entries(old.name, old.at, unless=new.at),
            await reader.source_entries(new.name, new.at, unless=old.at),
        )
    before = None if isinstance(old, ReleaseSide) else await _entries(reader, old, result)
    after = None if isinstance(new, ReleaseSide) else await _entries(reader, new, result)
    if isinstance(new, ReleaseSide):
        only = old.listings[0] if isinstance(old, ReleaseSide) and len(old.listings) == 1 else None
        result.b, after = await _release(reader, new, only, before, result)
    if isinstance(old, ReleaseSide):
        like = result.b if isinstance(new, ReleaseSide) else None
        result.a, before = await _release(reader, old, like, None if isinstance(new, ReleaseSide) else after, result)
    assert before is not None
    assert after is not None
    return before, after


def _compare(old: Side, new: Side, before: list[Entry], after: list[Entry], result: Diff, callers: bool) -> None:
    if isinstance(old, SourceSide) and isinstance(new, SourceSide) and old.name == new.name:
        result.rows = differences(pair_identical(before, after), callers=callers, times=True)
    else:
        pairs = _pair(old, new, before, after, result)
        result.notes += _weaknesses(pairs)
        result.rows += differences(pairs, callers=callers)
    _add_sizes(result)


def _pair(old: Side, new: Side, before: list[Entry], after: list[Entry], result: Diff) -> list[Pair]:
    listings = [sorted({entry.listing for entry in side}) for side in (before, after)]
    are_sources = isinstance(old, SourceSide) and isinstance(new, SourceSide)
    if are_sources and max(map(len, listings)) > 1:
        return pair_identical(before, after)
    for name, held in zip((result.a, result.b), listings, strict=True):
        if len(held) > 1:
            raise UsageError(
                f"{name} holds several listings: compare it with a source, or name a purl.{_choices(held)}"
            )
    are_releases = any(package_of(listing) for held in listings for listing in held)
    if isinstance(old, LocalSide):
        before, after = _align(old, after, result)
    if isinstance(new, LocalSide):
        after, before = _align(new, before, result)
    if are_releases or not (isinstance(old, SourceSide) or isinstance(new, SourceSide)):
        if metadata := metadata_difference(before, after):
            result.rows.append(metadata)
        return pair_releases(*([it for it in side if it.kind not in ("release", "dir")] for side in (before, after)))
    for entry in chain(before, after):
        entry.listing = ""
    return pair_identical(before, after)


async def _entries(reader: ReleaseReader, side: SourceSide | LocalSide, result: Diff) -> list[Entry]:
    if isinstance(side, SourceSide):
        return await reader.source_entries(side.name, side.at)
    result.notes += side.notes
    return side.files


async def _release(
    reader: ReleaseReader, side: ReleaseSide, like: str | None, other: list[Entry] | None, result: Diff
) -> tuple[str, list[Entry]]:
    """The artefact that shares most files with the `other` side where that is known, else the one most `like`."""
    listings = side.listings
    if other is not None and len(listings) > 1:
        digests = {entry.sha256 for entry in other if entry.sha256}
        shared = {name: sum(it.sha256 in digests for it in await reader.entries(name)) for name in listings}
        listings = [name for name in listings if shared[name] == max(shared.values())]
    chosen = closest(like, listings)
    if others := [name.partition("=")[2] for name in side.listings if name != chosen]:
        # The command, the page, the API and Python all show this note, and each spells the option in its own way.
        wheels = counted(len(others), "other wheel")
        result.notes.append(f"{package_of(chosen)} has {wheels}, such as {others[0]}: the wheel option chooses")
    release = await asyncio.to_thread(merge, chosen, await reader.entries(chosen))
    result.notes += release.disagreements()
    return chosen, release.entries


def _align(local: LocalSide, other: list[Entry], result: Diff) -> tuple[list[Entry], list[Entry]]:
    """The files of both sides under common paths: a directory may wrap a release, or be one package of it."""
    theirs = [entry for entry in other if entry.kind == "file"]
    paths = {entry.key for entry in theirs}
    tops = {entry.key.partition("/")[0] for entry in local.files}
    shifts = [("", ""), ("", local.name + "/"), *([(f"{min(tops)}/", "")] if len(tops) == 1 else [])]
    strip, add = max(shifts, key=lambda it: sum(it[1] + file.key.removeprefix(it[0]) in paths for file in local.files))
    ours = [replace(it, key=(path := add + it.key.removeprefix(strip)), path=path) for it in local.files]
    if add:
        theirs = [entry for entry in theirs if entry.key.startswith(add)]
        result.notes.append(f"the directory stands for {add} of the other side, so the rest of that is left out")
    kept = [it for it in ours if it.key in paths or not (it.key.endswith(".pyc") and "__pycache__/" in it.key)]
    if len(kept) < len(ours):
        result.notes.append(f"left out {counted(len(ours) - len(kept), '.pyc file')} in __pycache__")
    return kept, theirs


def _weaknesses(pairs: list[Pair]) -> list[str]:
    rounded = exact = unsized = 0
    for old, new in pairs:
        if old and new and new.kind == "file" and not shared_digest(old, new) and not lacks_own_digest(new):
            unsized += old.size is None or new.size is None
            rounded += old.size is not None and new.size is not None and bool(old.size_slack or new.size_slack)
            exact += bool(old.size_exact and new.size_exact)
    return [
        f"the comparison is weaker for {counted(count, 'file')} without a digest on both sides: compared by {means}"
        for count, means in ((rounded, "rounded size"), (exact, "size"), (unsized, "name alone"))
        if count
    ]


def _add_sizes(result: Diff) -> None:
    for row in result.rows:
        if row.entry.kind == "file" and row.type != "moved":
            known = [entry for entry in (row.before, row.after) if entry]
            result.size_exact &= all(entry.size_exact for entry in known)
            if all(entry.size is not None for entry in known):
                before, after = ((entry.size or 0) if entry else 0 for entry in (row.before, row.after))
                result.size_difference += after - before
