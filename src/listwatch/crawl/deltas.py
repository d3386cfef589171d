"""Marks each entry of a new release as new, changed or the same against the version before."""

from collections.abc import Sequence

from listwatch.ecosystems.difference import Predecessor
from listwatch.ecosystems.releases import ProjectReleases
from listwatch.model.entry import Change, Entry
from listwatch.store.write.entries import EntryWriter
from listwatch.store.write.ids import project_of


async def mark_deltas(entries: EntryWriter, additions: Sequence[Change], crawl: int) -> None:
    """Set `delta` before the changes are logged, so that no reader of the log ever sees one without it.

    Stages see to it that a crawl commits a package's older versions first.
    """
    projects: dict[str | None, dict[str, list[Change]]] = {}
    for change in additions:
        listing = change.entry.listing
        projects.setdefault(project_of(listing), {}).setdefault(listing, []).append(change)
    compared: dict[str, str] = {}
    for releases in projects.values():
        known = await entries.releases_beside(next(iter(releases)))
        versions = ProjectReleases(
            known | {name: known.get(name) or _has_contents(it) for name, it in releases.items()}
        )
        for listing, changes in releases.items():
            # A release entry comes before any files, its predecessor's included.
            has_contents = _has_contents(changes)
            if previous := versions.before(listing, needs_contents=has_contents):
                stored = await entries.of_listing(previous) if has_contents and previous in known else []
                _mark(changes, [*stored, *(change.entry for change in releases.get(previous, ()))])
                compared[listing] = previous
            elif has_contents and not changes[0].baseline and (sibling := versions.beside(listing)):
                # A build slipped into a version that is pinned must not pass for want of an earlier version.
                stored = await entries.of_listing(sibling)
                earlier = await entries.count_before([sibling], crawl)
                if earlier[sibling] > sum(it.kind == "release" for it in stored):
                    _mark(changes, stored)
                    compared[listing] = sibling
    await entries.set_previous(compared)


def _mark(changes: list[Change], before: list[Entry]) -> None:
    deltas = Predecessor(before).deltas([change.entry for change in changes])
    for change, delta in zip(changes, deltas, strict=True):
        change.delta = delta


def _has_contents(changes: Sequence[Change]) -> bool:
    return any(change.entry.kind != "release" for change in changes)
