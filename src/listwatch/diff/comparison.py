"""Comparing two sides: which artefacts stand for a release, how their paths line up, and what differs."""

import asyncio
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from listwatch.diff.merging import merge
from listwatch.diff.rows import (
    Difference,
    Pair,
    differences,
    metadata_difference,
    pair_builds,
    pair_identical,
    pair_releases,
)
from listwatch.diff.sides import LocalSide, ReleaseSide, Side, SideReader, SourceSide, choices
from listwatch.ecosystems import all_ecosystems
from listwatch.ecosystems.difference import lacks_own_digest
from listwatch.ecosystems.releases import closest, is_source_archive
from listwatch.errors import UsageError
from listwatch.model.compare import shared_digest
from listwatch.model.entry import Entry, package_of
from listwatch.model.patch import Patch
from listwatch.store.browse.releases import ReleaseReader
from listwatch.text.purl import is_repository_build, parse_purl
from listwatch.text.strings import counted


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
    #: The changed lines, if they were asked for.
    patch: Patch | None = None


@dataclass(slots=True)
class ComparedSides:
    """A diff, with the sides and entries that it was made from."""

    diff: Diff
    old: Side
    new: Side
    #: Under the paths by which they were paired.
    before: list[Entry] = field(default_factory=list)
    after: list[Entry] = field(default_factory=list)


async def compare(reader: SideReader, a: str | Path | None, b: str | Path, *, callers: bool = False) -> ComparedSides:
    """Compare two sides, each a purl, SOURCE, SOURCE@WHEN or a directory. Without `a`, all of `b` is added.

    With `callers`, a symbol's callers and callees count.
    """
    old = LocalSide() if a is None else await reader.read(a)
    found = ComparedSides(Diff(str(a or ""), str(b)), old, await reader.read(b))
    found.before, found.after = await _read_sides(found.old, found.new, found.diff)
    await asyncio.to_thread(_compare, found, callers)
    return found


async def _read_sides(old: Side, new: Side, result: Diff) -> tuple[list[Entry], list[Entry]]:
    if isinstance(old, SourceSide) and isinstance(new, SourceSide):
        async with old.database.read() as view:
            reader, is_one = ReleaseReader(view, old.database.dialect), old.name == new.name
            return (
                await reader.source_entries(old.name, old.at, unless=new.at if is_one else None),
                await reader.source_entries(new.name, new.at, unless=old.at if is_one else None),
            )
    before = [] if isinstance(old, ReleaseSide) else await _entries(old, result)
    if isinstance(new, ReleaseSide):
        only = old.listings[0] if isinstance(old, ReleaseSide) and len(old.listings) == 1 else None
        result.b, after = await _release(new, only, before, result)
    else:
        after = await _entries(new, result)
    if isinstance(old, ReleaseSide):
        like, other = (result.b, []) if isinstance(new, ReleaseSide) else (None, after)
        result.a, before = await _release(old, like, other, result)
    return before, after


def _compare(found: ComparedSides, callers: bool) -> None:
    old, new, result = found.old, found.new, found.diff
    if isinstance(old, SourceSide) and isinstance(new, SourceSide) and old.name == new.name:
        pair = pair_builds if _are_repositories(found) else pair_identical
        result.rows = differences(pair(found.before, found.after), callers=callers, times=True)
    else:
        pairs = _pair(found)
        result.notes += _notes_on_missing_digests(pairs)
        result.rows += differences(pairs, callers=callers)
    _add_sizes(result)


def _are_repositories(found: ComparedSides) -> bool:
    return all(is_repository_build(entry.listing) for entry in chain(found.before, found.after))


def _pair(found: ComparedSides) -> list[Pair]:
    old, new, before, after, result = found.old, found.new, found.before, found.after, found.diff
    listings = [sorted({entry.listing for entry in side}) for side in (before, after)]
    are_sources = isinstance(old, SourceSide) and isinstance(new, SourceSide)
    if are_sources and _are_repositories(found):
        return pair_builds(before, after)
    if are_sources and max(map(len, listings)) > 1:
        return pair_identical(before, after)
    for name, held in zip((result.a, result.b), listings, strict=True):
        if len(held) > 1:
            raise UsageError(f"{name} holds several listings: compare it with a source, or name a purl.{choices(held)}")
    are_releases = any(package_of(listing) for held in listings for listing in held)
    if isinstance(old, LocalSide) and result.a:
        before, after = _align(old, after, result)
    if isinstance(new, LocalSide):
        after, before = _align(new, before, result)
    # Lining a directory up leaves only files, but a patch also needs the artefact's own entry and its hooks.
    found.before = _with_files(found.before, before)
    found.after = _with_files(found.after, after)
    if are_releases or not (isinstance(old, SourceSide) or isinstance(new, SourceSide)):
        if metadata := metadata_difference(before, after):
            result.rows.append(metadata)
        return pair_releases(*([it for it in side if it.kind not in ("release", "dir")] for side in (before, after)))
    for entry in chain(before, after):
        entry.listing = ""
    return pair_identical(before, after)


def _with_files(entries: list[Entry], aligned: list[Entry]) -> list[Entry]:
    return entries if entries is aligned else [*(entry for entry in entries if entry.kind != "file"), *aligned]


async def _entries(side: SourceSide | LocalSide, result: Diff) -> list[Entry]:
    if isinstance(side, SourceSide):
        async with side.database.read() as view:
            return await ReleaseReader(view, side.database.dialect).source_entries(side.name, side.at)
    result.notes += side.notes
    return side.files


async def _release(side: ReleaseSide, like: str | None, other: list[Entry], result: Diff) -> tuple[str, list[Entry]]:
    """The artefact that shares most files with the `other` side where that is known, else the one most `like`."""
    # A source archive is compared with another, or where the version has nothing else.
    wants_source = like is not None and is_source_archive(parse_purl(like))
    listings = [name for name in side.listings if is_source_archive(parse_purl(name)) == wants_source] or side.listings
    if other and len(listings) > 1:
        digests = {entry.sha256 for entry in other if entry.sha256}
        shared = {name: sum(it.sha256 in digests for it in await side.entries(name)) for name in listings}
        listings = [name for name in listings if shared[name] == max(shared.values())]
    chosen = closest(like, listings)
    builds = [parse_purl(name) for name in side.listings if name != chosen]
    if builds and is_repository_build(chosen):
        result.notes.append(f"{package_of(chosen)} has other builds: name one in full, such as {builds[0]}")
    elif others := [purl.file_name for purl in builds if not is_source_archive(purl)]:
        # The command, the page, the API and Python all show this note, and each spells the option in its own way.
        wheels = counted(len(others), "other wheel")
        result.notes.append(f"{package_of(chosen)} has {wheels}, such as {others[0]}: the wheel option chooses")
    release = await asyncio.to_thread(merge, chosen, await side.entries(chosen))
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
    installers = [ecosystem.installer() for ecosystem in all_ecosystems()]
    kept = [file for file in ours if file.key in paths or not any(it.is_cache(file.key) for it in installers)]
    if len(kept) < len(ours):
        result.notes.append(f"left out {counted(len(ours) - len(kept), 'cache file')} of compiled code")
    return kept, theirs


def _notes_on_missing_digests(pairs: list[Pair]) -> list[str]:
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
