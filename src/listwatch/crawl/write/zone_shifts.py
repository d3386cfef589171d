"""Telling a change of the server's time zone, which moves every time on a page, from changes to the files."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta

from listwatch.model.compare import same_size, times_agree
from listwatch.model.entry import Entry

#: Zones lie whole quarter-hours apart. Beyond 14 hours, a nightly rebuild is likelier than a move round the world.
_ZONE_STEP, _LARGEST_SHIFT = timedelta(minutes=15), timedelta(hours=14)
_RECENT = timedelta(days=2)
_HOUR = timedelta(hours=1)
#: The months in which no zone's summer time begins or ends.
_SEASONS = (frozenset({12, 1, 2}), frozenset({5, 6, 7, 8}))


class ZoneShifts:
    """Finds the pages of one crawl whose times have all moved because the server's zone has."""

    def __init__(self, now: datetime, known: Iterable[int] = ()) -> None:
        """`known` are the offsets, in seconds, of a shift that an earlier crawl has seen on some pages only."""
        self._now = now
        #: The rows that have moved by each offset. One row alone is a change, unless other pages moved with it.
        self._rows: Counter[timedelta] = Counter()
        self.add_known(known)

    def add_known(self, offsets: Iterable[int]) -> None:
        self._rows |= Counter({timedelta(seconds=seconds): 2 for seconds in offsets})

    @property
    def known(self) -> list[int]:
        """The offsets, in seconds, by which the zone is taken to have moved."""
        return sorted(int(offset.total_seconds()) for offset, rows in self._rows.items() if rows > 1)

    def of_page(self, pairs: Iterable[tuple[Entry, Entry]], unchanged: Iterable[Entry] = ()) -> list[timedelta]:
        """The offset by which a page's rows have moved, if any, and a second where summer time makes one.

        Each pair is a stored entry and the page's. `unchanged` are its other rows, which are read only if need be.
        """
        moved: dict[timedelta, list[datetime]] = {}
        files, unmoved = 0, list[datetime]()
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
                    unmoved.append(seen.modified)
                    continue
                files += same_size(replace(stored, modified=seen.modified), seen)
        if not moved:
            return []
        unmoved += (it.modified for it in unchanged if it.modified and it.modified_slack < 3600 and it.kind != "dir")
        offset, times = max(moved.items(), key=lambda it: len(it[1]))
        # Files that a job rewrites every few hours move together too, but they are of one recent batch.
        is_batch = max(times) - min(times) < offset and self._now - max(times) < _RECENT
        if unmoved and (is_batch or abs(offset) != _HOUR or not _are_of_other_seasons(times, unmoved)):
            return []
        near = [it for it in moved if abs(it - offset) == _HOUR]
        near = [it for it in near if self._rows[it] > 1 or _are_of_other_seasons(times, moved[it])]
        offsets = [offset] if unmoved else [offset, *near[:1]]
        count = sum(len(moved[it]) for it in offsets)
        if count * 2 < files or (is_batch and not self._rows[offset]):
            return []
        for it in offsets:
            self._rows[it] += count
        return offsets if self._rows[offset] > 1 else []


def _seasons(times: list[datetime]) -> set[frozenset[int]]:
    months = {time.month for time in times}
    return {season for season in _SEASONS if season & months}


def _are_of_other_seasons(some: list[datetime], others: list[datetime]) -> bool:
    """Whether summer time can explain that the two groups have moved by an hour more or less."""
    a, b = _seasons(some), _seasons(others)
    return len(a) == len(b) == 1 and a != b


def shifted(entry: Entry, offset: timedelta) -> Entry:
    return replace(entry, modified=entry.modified and entry.modified + offset)


def in_new_zone(stored: Entry, seen: Entry, offsets: Iterable[timedelta]) -> Entry:
    """The stored entry, moved by the offset that explains its new time, if one does."""
    return next((there for it in offsets if times_agree(there := shifted(stored, it), seen)), stored)
