"""The changes that the alert rules have yet to see."""

from collections.abc import Sequence
from typing import NamedTuple

from listwatch.model.alert import Waiting
from listwatch.model.entry import REPLACED_BY, Identity, package_of
from listwatch.model.tables import ChangeTable
from listwatch.store.database import ReadTransaction, WriteTransaction
from listwatch.text.purl import is_repository_build


class Queued(NamedTuple):
    """What one transaction logged about one subject lies between two ids of the log."""

    first_change: int
    last_change: int
    #: The purl of a release or a project; empty for files that belong to none.
    subject: str

    @property
    def ids(self) -> range:
        return range(self.first_change, self.last_change + 1)


def queue_changes(transaction: WriteTransaction, source: int, changes: ChangeTable, ids: range) -> None:
    """Queue those of the changes, which are being logged under `ids`, that may raise an alert."""
    if all(changes.baseline) and not any(changes.mutated):
        return
    spans: dict[str, list[int]] = {}
    marked = zip(ids, changes.entries.identities(), changes.baseline, changes.mutated, strict=True)
    for position, (number, identity, baseline, mutated) in enumerate(marked):
        if not mutated and (baseline or _is_routine(changes, position)):
            continue
        if (subject := subject_of(identity, mutated)) is not None:
            spans.setdefault(subject, [number, number])[1] = number
    rows = [(first, last, source, subject) for subject, (first, last) in spans.items()]
    transaction.insert("unjudged", ("first_change", "last_change", "source", "subject"), rows)


def _is_routine(changes: ChangeTable, position: int) -> bool:
    """Whether a change is part of a repository's everyday updates. Of these, only a withdrawal concerns any rule."""
    entries = changes.entries
    if not is_repository_build(entries.listing[position]):
        return False
    has_gone = changes.type[position] == "removed" and entries.kind[position] == "release"
    return not has_gone or REPLACED_BY in entries.attrs[position]


def subject_of(identity: Identity, mutated: bool) -> str | None:
    """The subject of a change to this entry; None if no rule reads it."""
    listing, kind, key = identity
    if kind == "status" and key.startswith("pkg:"):
        return key
    return package_of(listing) or ("" if mutated else None)


async def queued(view: ReadTransaction, source: str) -> list[Queued]:
    rows = await view.fetch_many(
        ("u.first_change", "u.last_change", "u.subject"),
        "FROM unjudged u JOIN source s ON s.id = u.source WHERE s.name = ?",
        source,
    )
    return sorted(Queued(*row) for row in rows)


async def waiting_releases(view: ReadTransaction) -> list[Waiting]:
    """All that is not judged yet and has no alert that says so, in order."""
    rows = await view.fetch(
        "SELECT s.name, w.subject, max(w.problem) FROM "
        "(SELECT source, subject, '' AS problem FROM unjudged "
        "UNION ALL SELECT source, subject, problem FROM pending WHERE is_told = 0) w "
        "JOIN source s ON s.id = w.source GROUP BY s.name, w.subject"
    )
    return sorted(Waiting(*row) for row in rows)


async def has_unjudged(view: ReadTransaction) -> bool:
    return bool(await view.fetch("SELECT 1 FROM unjudged UNION ALL SELECT 1 FROM pending WHERE is_told = 0 LIMIT 1"))


async def still_queued(view: ReadTransaction, items: Sequence[Queued]) -> set[Queued]:
    """Those that no other process has judged meanwhile."""
    if not (by_id := {item.first_change: item for item in items}):
        return set()
    rows = await view.fetch_many(["first_change"], "FROM unjudged WHERE first_change IN ?", list(by_id))
    return {by_id[row[0]] for row in rows}


def dequeue(transaction: WriteTransaction, items: Sequence[Queued]) -> None:
    if items:
        transaction.execute("DELETE FROM unjudged WHERE first_change IN ?", [item.first_change for item in items])
