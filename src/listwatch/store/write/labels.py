"""The labels of entries: finding their ids, and making and indexing the new ones."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import compress, repeat
from operator import not_

from listwatch.model.tables import EntryTable
from listwatch.store.database import Row, WriteTransaction
from listwatch.store.rows import search_texts, text_hashes
from listwatch.store.write.columns import naming_columns, search_columns
from listwatch.store.write.ids import Counters

#: Kind, key, name and path. Most labels are those of files that their path describes in full, and go by that alone.
LabelKey = tuple[str, str, str, str | None] | str

#: About 10 MB of ordinary paths.
_REMEMBERED = 60_000


@dataclass(slots=True)
class RecentLabels:
    """Label ids that earlier transactions found or made. Whoever keeps them must clear them when one fails."""

    ids: dict[LabelKey, int] = field(default_factory=dict)
    #: The counter `label_sweeps` when they were taken. Once it has risen, any of them may be gone.
    sweeps: int = 0


class Labels:
    """Labels within one transaction. New ones are written apart, so that no lookup waits for them to be indexed."""

    def __init__(self, transaction: WriteTransaction, counters: Counters, recent: RecentLabels) -> None:
        self._transaction = transaction
        self._counters = counters
        self._recent = recent
        #: The ids of new labels, an entry for each, and the hashes of their keys.
        self._unwritten: list[tuple[range, EntryTable, list[int]]] = []
        #: The hash of each key that `with_known_key` has looked up. All its labels are among the recent ones.
        self._looked_up: dict[str, int] = {}

    async def with_known_key(self, entries: EntryTable) -> list[int]:
        """The positions of the entries whose key some label has. None of the others can be in the index.

        What this finds spares `ids` a look of its own.
        """
        recent, hashes = await self._recent_ids(), text_hashes(entries.key)
        rows = await self._with_hashes(hashes)
        recent |= _ids_by_key(rows)
        self._looked_up.update(zip(entries.key, hashes, strict=True))
        known = {row[1] for row in rows}
        return [position for position, key in enumerate(entries.key) if key in known] if known else []

    async def ids(self, entries: EntryTable) -> list[int]:
        """The id of each entry's label, in their order. `write_new` must follow."""
        recent = await self._recent_ids()
        keys = _label_keys(zip(*naming_columns(entries).values(), strict=True))
        ids = list(map(recent.get, keys, repeat(0)))
        if all(ids):
            return ids
        unknown = sorted(dict(compress(zip(keys, range(len(keys)), strict=True), map(not_, ids))).values())
        found = await self._find_or_number(list(map(keys.__getitem__, unknown)), entries.rows(unknown))
        recent |= found
        return list(map(found.get, keys, ids))

    async def _recent_ids(self) -> dict[LabelKey, int]:
        recent, sweeps = self._recent, await self._counters.last("label_sweeps")
        if sweeps != recent.sweeps or (len(recent.ids) > _REMEMBERED and not self._unwritten):
            recent.ids, recent.sweeps = {}, sweeps
            self._looked_up.clear()
        return recent.ids

    async def _with_hashes(self, hashes: list[int]) -> list[Row]:
        return await self._transaction.fetch_many(
            ("kind", "key", "name", "path", "id"), "FROM label WHERE key_hash IN ?", hashes
        )

    async def _find_or_number(self, keys: list[LabelKey], entries: EntryTable) -> dict[LabelKey, int]:
        try:
            hashes, ids = list(map(self._looked_up.__getitem__, entries.key)), dict[LabelKey, int]()
        except KeyError:
            hashes = text_hashes(entries.key)
            ids = _ids_by_key(await self._with_hashes(hashes))
        if ids:
            new = [position for position, key in enumerate(keys) if key not in ids]
            keys, entries, hashes = [keys[it] for it in new], entries.rows(new), [hashes[it] for it in new]
        if keys:
            numbers = await self._counters.take("label", len(keys))
            self._unwritten.append((numbers, entries, hashes))
            ids.update(zip(keys, numbers, strict=True))
        return ids

    async def write_new(self) -> None:
        """The database works on each part while the next is prepared."""
        for ids, entries, _ in self._unwritten:
            self._transaction.index_labels(ids, search_texts(entries.name, entries.path))
            await self._transaction.send()
        for ids, entries, hashes in self._unwritten:
            columns = {"id": ids, "key_hash": hashes, **naming_columns(entries), **search_columns(entries)}
            self._transaction.insert_columns("label", columns)
            await self._transaction.send()
        self._unwritten.clear()


def _ids_by_key(rows: list[Row]) -> dict[LabelKey, int]:
    return dict(zip(_label_keys(row[:4] for row in rows), [row[4] for row in rows], strict=True))


def _label_keys(labels: Iterable[Row]) -> list[LabelKey]:
    """From the columns that `naming_columns` gives."""
    return [
        key if path is None and kind == "file" and key.rpartition("/")[2] == name else (kind, key, name, path)
        for kind, key, name, path in labels
    ]
