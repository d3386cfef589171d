"""Marks each entry of a new release as new, changed or the same against the version before."""

from collections.abc import Sequence

from listwatch.batching import batches
from listwatch.ecosystems.difference import Predecessor
from listwatch.ecosystems.releases import ProjectReleases
from listwatch.model.entry import Change, Entry
from listwatch.store.write.entries import EntryWriter
from listwatch.store.write.ids import project_of

#: Releases whose entries one statement reads. Any of them may be large.
_LOADED_AT_ONCE = 16


async def mark_deltas(entries: EntryWriter, additions: Sequence[Change], crawl: int) -> None:
    """Set `delta` before the changes are logged, so that no reader of the log ever sees one without it.

    Stages see to it that a crawl commits a package's older versions first.
    """
    added: dict[str, list[Change]] = {}
    for change in additions:
        added.setdefault(change.entry.listing, []).append(change)
    projects: dict[str, dict[str, bool]] = {}
    for listing, changes in added.items():
        projects.setdefault(project_of(listing) or "", {})[listing] = _has_contents(changes)
    previous: dict[str, str] = {}
    siblings: dict[str, str] = {}
    for project, known in (await entries.releases_of(list(projects))).items():
        new = projects[project]
        versions = ProjectReleases(known | {name: known.get(name) or filled for name, filled in new.items()})
        for listing, has_contents in new.items():
            # A release entry comes before any files, its predecessor's included.
            if before := versions.before(listing, needs_contents=has_contents):
                previous[listing] = before
            elif has_contents and not added[listing][0].baseline and (sibling := versions.beside(listing)):
                siblings[listing] = sibling
    async for group in batches(previous.items(), _LOADED_AT_ONCE):
        stored = await entries.of_listings(before for listing, before in group if _has_contents(added[listing]))
        for listing, before in group:
            _mark(added[listing], [*stored.get(before, ()), *(change.entry for change in added.get(before, ()))])
    for listing, sibling in siblings.items():
        # A build slipped into a version that is pinned must not pass for want of an earlier version.
        contents = (await entries.of_listings([sibling]))[sibling]
        earlier = await entries.count_before([sibling], crawl)
        if earlier[sibling] > sum(it.kind == "release" for it in contents):
            _mark(added[listing], contents)
            previous[listing] = sibling
    await entries.set_previous(previous)


def _mark(changes: list[Change], before: list[Entry]) -> None:
    deltas = Predecessor(before).deltas([change.entry for change in changes])
    for change, delta in zip(changes, deltas, strict=True):
        change.delta = delta


def _has_contents(changes: Sequence[Change]) -> bool:
    return any(change.entry.kind != "release" for change in changes)
