"""Reading what the index holds of the projects that wait to be judged, with a few statements for many of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from listwatch.alerts.watching.project import Project
from listwatch.model.entry import Change, Entry
from listwatch.store.alerts.evidence import Evidence, TroubledPage
from listwatch.store.alerts.queue import Queued
from listwatch.store.database import Database

#: Up to this many releases, and as many artefacts, are read ahead together.
_MOST_AHEAD = 100
#: One with more rows than this is read when its turn comes, so that few large ones are in memory at a time.
_MOST_ROWS = 200


@dataclass(slots=True)
class StoredProject:
    """One project of one source. What was not read ahead is read when it is asked for."""

    database: Database
    source: str
    project: Project
    #: By subject, and by listing.
    changes_ahead: dict[str, list[Change]] = field(default_factory=dict)
    entries_ahead: dict[str, list[Entry]] = field(default_factory=dict)

    async def changes(self, subject: str, items: Sequence[Queued]) -> list[Change]:
        """The changes that these items of one subject queued, in order."""
        if subject in self.changes_ahead or not items:
            return self.changes_ahead.pop(subject, [])
        async with self.database.read() as view:
            return (await Evidence(view, self.database.dialect, self.source).changes(items))[subject]

    async def entries(self, listing: str) -> list[Entry]:
        if listing in self.entries_ahead:
            return self.entries_ahead.pop(listing)
        async with self.database.read() as view:
            return (await Evidence(view, self.database.dialect, self.source).entries([listing]))[listing]


async def read_projects(
    evidence: Evidence, names: Sequence[str], pins: Mapping[str, Sequence[str]], unread: Mapping[str, TroubledPage]
) -> list[Project]:
    artefacts, statuses = await evidence.artefacts(names), await evidence.statuses(names)
    return [Project(name, artefacts[name], statuses[name], pins.get(name, []), unread) for name in names]


async def read_ahead(evidence: Evidence, releases: Sequence[tuple[StoredProject, str, Sequence[Queued]]]) -> None:
    """Read what judging will ask for, where that is small. Each release comes with its project and its queued items."""
    small = [(stored, subject, items) for stored, subject, items in releases if _is_small(items)][:_MOST_AHEAD]
    changes = await evidence.changes([item for _, _, items in small for item in items])
    for stored, subject, _ in small:
        stored.changes_ahead[subject] = changes.get(subject, [])

    compared = ((listing, stored) for stored, subject, _ in small for listing in _compared(stored.project, subject))
    owners = dict(islice(compared, _MOST_AHEAD))
    listings = await evidence.small_listings(list(owners), _MOST_ROWS)
    for listing, entries in (await evidence.entries(listings)).items():
        owners[listing].entries_ahead[listing] = entries


def _is_small(items: Sequence[Queued]) -> bool:
    return sum(len(item.ids) for item in items) <= _MOST_ROWS


def _compared(project: Project, release: str) -> Iterator[str]:
    """The artefacts of a release, and those that they are likely to be compared with."""
    if not project.ecosystem.is_judged:
        return
    for artefact in project.of_release(release):
        yield artefact.entry.listing
        if before := project.before(artefact.entry.listing):
            yield before
