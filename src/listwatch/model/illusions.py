"""What makes a whole page look changed when nothing has: a shift of time zone, or a stale copy of the page."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from listwatch.model.compare import same_size, times_agree
from listwatch.model.entry import Entry
from listwatch.model.frontier import LastRead

#: Crawls in a row that must get a page older than the stored one before it is taken.
OLDER_CRAWLS = 3
#: Zones lie whole quarter-hours apart. Beyond 14 hours, a nightly rebuild is likelier than a move round the world.
_ZONE_STEP, _LARGEST_SHIFT = timedelta(minutes=15), timedelta(hours=14)
_RECENT = timedelta(days=2)


class ZoneShifts:
    """Finds the pages of one crawl whose times have all moved because the server's zone has."""

    def __init__(self, now: datetime) -> None:
        self._now = now
        #: The rows that have moved by each offset. One row alone is a change, unless other pages moved with it.
        self._rows: Counter[timedelta] = Counter()

    def of_page(self, pairs: Iterable[tuple[Entry, Entry]]) -> timedelta | None:
        """The offset by which a page's rows have moved, if any. Each pair is a stored entry and the page's."""
        moved: dict[timedelta, list[datetime]] = {}
        files = 0
        for stored, seen in pairs:
            if stored.modified is None or seen.modified is None or stored.modified_slack >= 3600:
                continue
            offset = round((seen.modified - stored.modified) / _ZONE_STEP) * _ZONE_STEP
            fits = (
                bool(offset) and abs(offset) <= _LARGEST_SHIFT and times_agree(there := shifted(stored, offset), seen)
            )
            if fits and (stored.kind == "dir" or same_size(there, seen)):
                moved.setdefault(offset, []).append(seen.modified)
            if stored.kind != "dir":
                if times_agree(stored, seen):
                    return None
                files += same_size(replace(stored, modified=seen.modified), seen)
        if not moved:
            return None
        offset, times = max(moved.items(), key=lambda it: len(it[1]))
        # Files that a job rewrites every few hours move together too, but they are of one recent batch.
        is_batch = max(times) - min(times) < offset and self._now - max(times) < _RECENT
        if len(times) * 2 < files or (is_batch and not self._rows[offset]):
            return None
        self._rows[offset] += len(times)
        return offset if self._rows[offset] > 1 else None


def shifted(entry: Entry, offset: timedelta) -> Entry:
    return replace(entry, modified=entry.modified and entry.modified + offset)


def is_older(stored: LastRead, seen: LastRead) -> bool:
    """Whether the page's `Last-Modified` has gone back, as it does when a mirror's node lags behind the others."""
    return stored.modified is not None and seen.modified is not None and seen.modified < stored.modified


def doubt_older(stored: LastRead, seen: LastRead, crawl: int) -> str | None:
    """Note in `stored` that `crawl` got an older, different page. Returns why it is not taken; None once it is."""
    if (seen.modified or 0) < stored.older_modified:
        stored.older_crawls = []
    stored.older_modified, stored.older_crawls = seen.modified or 0, sorted({*stored.older_crawls, crawl})
    if len(stored.older_crawls) >= OLDER_CRAWLS:
        return None
    # A 304 would not tell which of the two pages the next node has.
    stored.etag = stored.last_modified = None
    sent, known = (f"{datetime.fromtimestamp(it.modified or 0, UTC):%Y-%m-%d %H:%M:%S}" for it in (seen, stored))
    return (
        f"the server sent an older page than before (of {sent}, not {known}), as a stale mirror does; "
        f"it is taken once {OLDER_CRAWLS} crawls in a row get it"
    )
