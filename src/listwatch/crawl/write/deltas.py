"""Marks each entry of a new release as new, changed or the same against the version before."""

from collections.abc import Mapping, Sequence
from itertools import islice

from listwatch.batching import batches, call_aside
from listwatch.ecosystems.difference import Predecessor
from listwatch.ecosystems.releases import ProjectReleases
from listwatch.model.entry import Delta, Entry, package_of
from listwatch.model.tables import ChangeTable, EntryTable
from listwatch.store.write.entries import EntryWriter
from listwatch.text.purl import is_repository_build, project_of

#: Releases whose entries one statement reads. Any of them may be large.
_LOADED_AT_ONCE = 32
#: From so many listings on, a project's are kept between commits; and of how many projects.
_MANY_LISTINGS, _PROJECTS_KEPT = 32, 64

#: By project, the listings of those that have many. Releases are committed one by one, and would each load them all.
KeptReleases = dict[str, ProjectReleases]


class _Release:
    """What is being added to one listing, perhaps by several pages."""

    def __init__(self, additions: Sequence[ChangeTable]) -> None:
        self._additions = additions
        self.entries = EntryTable.joined([it.entries for it in additions])
        self.has_contents = self.entries.kind.count("release") < len(self.entries)
        self.is_baseline = additions[0].baseline[0]
        #: The positions of the entries whose delta is not yet known to be "same".
        self._unsettled: Sequence[int] = range(len(self.entries))

    def settle(self, before: Mapping[tuple[str, str, str], int]) -> set[int]:
        """Set aside the directories and files that are as they were, and return the ids of the others in `before`.

        That has the id of each earlier entry by kind, key and SHA-256. Most files of a release are settled by these.
        """
        table = self.entries
        ids = [
            before.get((kind, key, digest or "")) if not attrs and (kind == "dir" or (digest and kind == "file")) else 0
            for kind, key, digest, attrs in zip(table.kind, table.key, table.sha256, table.attrs, strict=True)
        ]
        self._unsettled = [position for position, number in enumerate(ids) if not number]
        return set(before.values()).difference(ids)

    def mark(self, before: Sequence[Entry]) -> None:
        """`before` are the predecessor's entries, less those that `settle` has paired."""
        deltas: list[Delta | None] = ["same"] * len(self.entries)
        found = Predecessor(before).deltas(list(self.entries.rows(self._unsettled)))
        for position, delta in zip(self._unsettled, found, strict=True):
            deltas[position] = delta
        remaining = iter(deltas)
        for addition in self._additions:
            addition.delta = list(islice(remaining, len(addition)))


async def mark_deltas(
    entries: EntryWriter, additions: Sequence[ChangeTable], crawl: int, kept: KeptReleases | None = None
) -> None:
    """Set `delta` before the changes are logged, so that no reader of the log ever sees one without it.

    Each table holds additions to one listing. Stages see to it that a crawl commits a package's older versions first.
    `kept` is filled here, and holds for as long as nothing else adds to the source's releases.
    """
    by_listing: dict[str, list[ChangeTable]] = {}
    for table in additions:
        by_listing.setdefault(table.entries.listing[0], []).append(table)
    added = {listing: _Release(tables) for listing, tables in by_listing.items()}
    previous, siblings = await _predecessors(entries, added, {} if kept is None else kept)
    for group in batches(previous.items(), _LOADED_AT_ONCE):
        compared = {listing: before for listing, before in group if added[listing].has_contents}
        digests = await entries.digests_in(compared.values())
        unpaired = {listing: added[listing].settle(digests[before]) for listing, before in compared.items()}
        stored = await entries.with_ids(set[int]().union(*unpaired.values()))
        for listing, before in group:
            earlier = [stored[number] for number in sorted(unpaired.get(listing, ()))]
            earlier += added[before].entries if before in added else ()
            await call_aside(len(earlier), added[listing].mark, earlier)
    for listing, sibling in siblings.items():
        # A build slipped into a version that is pinned must not pass for want of an earlier version.
        contents = (await entries.of_listings([sibling]))[sibling]
        counts = await entries.count_before([sibling], crawl)
        if counts[sibling] > sum(it.kind == "release" for it in contents):
            added[listing].mark(contents)
            previous[listing] = sibling
    await entries.set_previous(previous)


async def _predecessors(
    entries: EntryWriter, added: Mapping[str, _Release], kept: KeptReleases
) -> tuple[dict[str, str], dict[str, str]]:
    """The version before each listing; and, for a new one that has none, another build of its own version."""
    projects: dict[str, dict[str, bool]] = {}
    for listing, release in added.items():
        projects.setdefault(project_of(package_of(listing) or ""), {})[listing] = release.has_contents
    previous: dict[str, str] = {}
    siblings: dict[str, str] = {}
    stored = await entries.releases_of([project for project in projects if project not in kept])
    for project, new in projects.items():
        if project in stored and len(new.keys() | stored[project].keys()) == 1:
            continue
        versions = ProjectReleases(stored[project]) if project in stored else kept[project]
        for listing, has_contents in new.items():
            versions.add(listing, is_filled=has_contents)
        if len(versions) >= _MANY_LISTINGS and len(kept) < _PROJECTS_KEPT:
            kept[project] = versions
        for listing, has_contents in new.items():
            # A release entry comes before any files, its predecessor's included.
            if before := versions.before(listing, needs_contents=has_contents and not is_repository_build(listing)):
                previous[listing] = before
            elif has_contents and not added[listing].is_baseline and (sibling := versions.beside(listing)):
                siblings[listing] = sibling
    return previous, siblings
