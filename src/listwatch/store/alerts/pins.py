"""What each source's `from` file pins. It comes from the file, whether or not the registry has the releases."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Set
from typing import NamedTuple

from listwatch.model.alert import Alert
from listwatch.store.alerts.affected import renew_affected
from listwatch.store.database import ReadTransaction, WriteTransaction
from listwatch.text.purl import project_of

_SOURCE = "(SELECT id FROM source WHERE name = ?)"


class StoredPin(NamedTuple):
    package: str
    #: The subjects of the `withdrawn` findings that held at the last look. None if an earlier format took that look.
    withdrawn: frozenset[str] | None


async def pins_of(view: ReadTransaction, source: str) -> dict[str, list[StoredPin]]:
    """By project."""
    found = defaultdict(list)
    rows = await view.fetch_many(("project", "package", "withdrawn"), f"FROM pin WHERE source = {_SOURCE}", source)
    for project, package, withdrawn in rows:
        found[project].append(StoredPin(package, None if withdrawn is None else frozenset(json.loads(withdrawn))))
    return dict(found)


async def save_pins(
    transaction: WriteTransaction, source: str, pins: Collection[str], *, moved: Set[str]
) -> list[Alert]:
    """Make these the source's pins. Returns the alerts that are open again because it has come to pin them.

    The pins that format 2 kept are incomplete, so against those only the projects that are known to have `moved` count.
    """
    [(number, are_inherited)] = await transaction.fetch("SELECT id, pins_inherited FROM source WHERE name = ?", source)
    stored = {row[0] for row in await transaction.fetch_many(["package"], "FROM pin WHERE source = ?", number)}
    added, removed = sorted(set(pins) - stored), sorted(stored - set(pins))
    if removed:
        transaction.execute("DELETE FROM pin WHERE source = ? AND package IN ?", number, removed)
    rows = [(number, pin, project_of(pin), None if are_inherited else "[]") for pin in added]
    transaction.insert("pin", ("source", "package", "project", "withdrawn"), rows)
    projects = {project_of(pin) for pin in added + removed}
    if are_inherited:
        transaction.execute("UPDATE source SET pins_inherited = 0 WHERE id = ?", number)
        await renew_affected(transaction, projects - moved, reopen=False)
        projects &= moved
    return await renew_affected(transaction, projects, reopen=True)


def save_withdrawn(transaction: WriteTransaction, source: str, subjects: Mapping[str, Collection[str]]) -> None:
    """Keep `StoredPin.withdrawn` for each of these pins."""
    for pin, own in subjects.items():
        statement = f"UPDATE pin SET withdrawn = ? WHERE source = {_SOURCE} AND package = ?"
        transaction.execute(statement, json.dumps(sorted(own)), source, pin)


async def stored_lock(view: ReadTransaction, source: str) -> str | None:
    rows = await view.fetch(f"SELECT pins FROM lock_file WHERE source = {_SOURCE}", source)
    return rows[0][0] if rows else None


def save_lock(transaction: WriteTransaction, source: str, pins: str | None) -> None:
    transaction.execute(f"DELETE FROM lock_file WHERE source = {_SOURCE}", source)
    if pins is not None:
        transaction.execute(
            "INSERT INTO lock_file (source, pins) SELECT id, ? FROM source WHERE name = ?", pins, source
        )
