"""The removals that a source holds, and what will confirm them."""

from dataclasses import dataclass
from datetime import datetime

from listwatch.model.entry import Identity
from listwatch.service.status import statuses
from listwatch.service.workspace import Workspace
from listwatch.store.browse.holds import held_absences


@dataclass(frozen=True, slots=True)
class HeldRemovals:
    count: int
    #: The listing, kind and key of the first few, in order.
    entries: list[Identity]
    #: When the latest of them was first missed; None if an older release of listwatch held them.
    since: datetime | None
    #: A sentence on what will record them.
    confirmed_by: str


async def held_removals(workspace: Workspace, source: str, *, limit: int = 100) -> HeldRemovals | None:
    """What the source holds; None if nothing. Raises UsageError for an unknown source."""
    [status] = await statuses(workspace, [source], problems=0)
    absences = await held_absences(workspace.database, source)
    entries = sorted(set[Identity]().union(*(absence.held_entries for absence in absences)))
    if not entries:
        return None
    since = max((absence.held_at for absence in absences if absence.held_at), default=None)
    by_hand = f"`listwatch crawl {source}`"
    scheduled = f"the daemon's next crawl at the source's usual interval, or by {by_hand}"
    confirmed_by = f"They are recorded by {scheduled if status.next_run else by_hand}, if they are still missing then."
    return HeldRemovals(len(entries), entries[:limit], since, confirmed_by)
