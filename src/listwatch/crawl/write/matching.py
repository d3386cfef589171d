"""Finding which of the entries that pages list are stored, and which of those are stored otherwise."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, compress, filterfalse

from listwatch.model.compare import is_as_stored
from listwatch.model.entry import Entry
from listwatch.model.tables import EntryTable, regrouped
from listwatch.store.write.entries import EntryWriter

_LOOKED_UP_AT_ONCE = 16_384


@dataclass(slots=True)
class PageMatch:
    """One page's entries, set against the index."""

    entries: EntryTable
    #: The page was read before, so most of its entries are likely to be stored as they are.
    is_known: bool
    #: The positions of the entries that are stored just as they are listed. There is nothing to write about those.
    same: set[int] = field(default_factory=set)
    #: By position, the stored entries that differ from the page's.
    differing: dict[int, Entry] = field(default_factory=dict)

    def unmatched(self) -> Sequence[int]:
        """The positions of the others. Once matching is done, these are the new entries."""
        positions = range(len(self.entries))
        if not (self.same or self.differing):
            return positions
        return [it for it in filterfalse(self.same.__contains__, positions) if it not in self.differing]

    def pairs(self) -> list[tuple[Entry, Entry]]:
        """Each stored entry that differs, with the page's."""
        return [(stored, self.entries.row(position)) for position, stored in self.differing.items()]


async def match_stored(store: EntryWriter, matches: Sequence[PageMatch]) -> None:
    """Fill in `same` and `differing`, with a few statements for all the pages."""
    listings = [dict.fromkeys(it.entries.listing) for it in matches]
    known = await store.known_listings(name for names in listings for name in names)
    matches = [match for match, names in zip(matches, listings, strict=True) if not known.isdisjoint(names)]
    await _find_same(store, [it for it in matches if it.is_known])
    await _load_others(store, matches)


async def _find_same(store: EntryWriter, matches: Sequence[PageMatch]) -> None:
    are_same: list[bool] = []
    for part in regrouped([it.entries for it in matches], _LOOKED_UP_AT_ONCE):
        are_same += map(set(await store.as_stored(part)).__contains__, range(len(part)))
    start = 0
    for match in matches:
        count = len(match.entries)
        match.same.update(compress(range(count), are_same[start : start + count]))
        start += count


async def _load_others(store: EntryWriter, matches: Sequence[PageMatch]) -> None:
    wanted = [it.unmatched() for it in matches]
    starts = [0, *accumulate(map(len, wanted))]
    tables = (match.entries.rows(positions) for match, positions in zip(matches, wanted, strict=True))
    for number, part in enumerate(regrouped(tables, _LOOKED_UP_AT_ONCE)):
        for row, stored in (await store.current_of(part)).items():
            page = bisect_right(starts, overall := number * _LOOKED_UP_AT_ONCE + row) - 1
            match, position = matches[page], wanted[page][overall - starts[page]]
            if is_as_stored(stored, part.row(row)):
                match.same.add(position)
            else:
                match.differing[position] = stored
