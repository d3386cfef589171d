"""The changes that the alert rules have yet to see."""

from collections.abc import Sequence
from typing import NamedTuple

from listwatch.model.entry import Change, package_of
from listwatch.store.database import ReadTransaction, WriteTransaction


class Queued(NamedTuple):
    """What one transaction logged about one subject lies between two ids of the log."""

    first_change: int
    last_change: int
    #: The purl of a release or a project; empty for files that belong to none.
    subject: str


def queue_changes(transaction: WriteTransaction, source: int, changes: Sequence[Change], ids: range) -> None:
    """Queue those of the changes, which are being logged under `ids`, that may raise an alert."""
    spans: dict[str, list[int]] = {}
    for number, change in zip(ids, changes, strict=True):
        if (change.mutated or not change.baseline) and (subject := subject_of(change)) is not None:
            spans.setdefault(subject, [number, number])[1] = number
    rows = [(first, last, source, subject) for subject, (first, last) in spans.items()]
    transaction.insert("unjudged", ("first_change", "last_change", "source", "subject"), rows)


def subject_of(change: Change) -> str | None:
    """None for a change that no rule reads."""
    entry = change.entry
    if entry.kind == "status" and entry.key.startswith("pkg:"):
        return entry.key
    return package_of(entry.listing) or ("" if change.mutated else None)


async def queued(view: ReadTransaction, source: str) -> list[Queued]:
    rows = await view.fetch_many(
        ("u.first_change", "u.last_change", "u.subject"),
        "FROM unjudged u JOIN source s ON s.id = u.source WHERE s.name = ?",
        source,
    )
    return sorted(Queued(*row) for row in rows)


async def unjudged_counts(view: ReadTransaction) -> dict[str, int]:
    """For each source that has any, how many subjects wait."""
    rows = await view.fetch(
        "SELECT s.name, count(DISTINCT u.subject) FROM unjudged u JOIN source s ON s.id = u.source GROUP BY s.name"
    )
    return {row[0]: row[1] for row in rows}


async def has_unjudged(view: ReadTransaction) -> bool:
    return bool(await view.fetch("SELECT 1 FROM unjudged LIMIT 1"))


async def dequeue(transaction: WriteTransaction, items: Sequence[Queued]) -> bool:
    """False, and nothing is done, if another process has judged any of them meanwhile."""
    if not (ids := [item.first_change for item in items]):
        return True
    [(count,)] = await transaction.fetch("SELECT count(*) FROM unjudged WHERE first_change IN ?", ids)
    if count == len(ids):
        transaction.execute("DELETE FROM unjudged WHERE first_change IN ?", ids)
    return bool(count == len(ids))
