"""Marking each entry of a new release as new, changed or the same against the version before."""

from collections.abc import Sequence

from listwatch.model.difference import Predecessor
from listwatch.model.entry import Change
from listwatch.model.releases import preceding
from listwatch.store.entries import EntryWriter
from listwatch.store.interning import project_of


async def mark_deltas(entries: EntryWriter, additions: Sequence[Change]) -> None:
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
        filled = known | {name: known.get(name) or _has_contents(changes) for name, changes in releases.items()}
        announced = dict.fromkeys(filled, True)
        for listing, changes in releases.items():
            # A release entry comes before any files, its predecessor's included.
            if previous := preceding(listing, filled if _has_contents(changes) else announced):
                compared[listing] = previous
                await _mark(entries, changes, previous, releases.get(previous, []))
    await entries.set_previous(compared)


async def _mark(entries: EntryWriter, changes: list[Change], previous: str, unlogged: list[Change]) -> None:
    before = await entries.of_listing(previous) if _has_contents(changes) else []
    predecessor = Predecessor([*before, *(change.entry for change in unlogged)])
    for change, delta in zip(changes, predecessor.deltas([change.entry for change in changes]), strict=True):
        change.delta = "changed" if change.entry.kind == "release" else delta


def _has_contents(changes: Sequence[Change]) -> bool:
    return any(change.entry.kind != "release" for change in changes)
