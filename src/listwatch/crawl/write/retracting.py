"""Taking entries out of the index although nothing has happened on the site. Their removals are baseline."""

from collections.abc import Iterable

from listwatch.batching import BATCH, batches
from listwatch.model.entry import Change
from listwatch.model.frontier import Absence, scope_key
from listwatch.model.members import SCOPE, Member
from listwatch.model.tables import ChangeTable
from listwatch.store.write.crawls import CrawlTransaction

#: Scopes whose contents are held in memory together.
_SCOPES_LOADED = 500


async def retract(transaction: CrawlTransaction, members: Iterable[Member]) -> None:
    """Retract these entries, and all that lies in or below the scopes among them. Those scopes' pages are forgotten."""
    scopes = await _retract_entries(transaction, set(members))
    while scopes:
        keys, scopes = scopes[:_SCOPES_LOADED], scopes[_SCOPES_LOADED:]
        pages = [page.id for own in (await transaction.pages.in_scopes(keys)).values() for page in own]
        below: set[Member] = set()
        for content in (await transaction.pages.contents(pages)).values():
            below.update(content.members, content.dropped)
        for absence in (await transaction.pages.absences(keys)).values():
            below.update(absence.missing)
        transaction.pages.delete(pages)
        transaction.pages.save_absences({key: Absence() for key in keys})
        scopes += await _retract_entries(transaction, below)


async def _retract_entries(transaction: CrawlTransaction, members: set[Member]) -> list[int]:
    """Returns the keys of the scopes among the members."""
    for batch in batches(sorted(member for member in members if not member[1].startswith("/")), BATCH):
        stored = await transaction.entries.current(batch)
        await transaction.log([ChangeTable.of([Change("removed", entry, baseline=True) for entry in stored.values()])])
    return [scope_key((listing, section)) for listing, kind, section in members if kind == SCOPE]
