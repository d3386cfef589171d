"""What reviews have read of published files. It is no part of the record: no search, log or alert reads it."""

import json
import zlib
from datetime import timedelta
from operator import attrgetter

from listwatch.errors import StoreError
from listwatch.model.entry import Entry
from listwatch.store.database import Database
from listwatch.text.times import now, to_millis

_KEPT_FOR = timedelta(days=30)
#: The fields that are kept. A time of publication comes from a package's own page, which is never cached.
_FIELDS = ("kind", "key", "name", "path", "size", "sha256", "sha1", "url", "attrs", "listing", "summary")


class ArtefactCache:
    """Entries by a key that stands for all that they rest on.

    Without a database, or after the fault of it that `fault` gives, it has only what this run added.
    """

    def __init__(self, database: Database | None) -> None:
        self.fault: str | None = None
        self._database = database
        self._oldest = to_millis(now() - _KEPT_FOR)
        self._unsaved: dict[str, bytes] = {}

    async def get(self, key: str) -> list[Entry] | None:
        packed = self._unsaved.get(key) or await self._stored(key)
        if packed is None:
            return None
        return [Entry(**dict(zip(_FIELDS, it, strict=True))) for it in json.loads(zlib.decompress(packed))]

    async def _stored(self, key: str) -> bytes | None:
        if self._database is None or self.fault:
            return None
        try:
            async with self._database.read() as view:
                rows = await view.fetch("SELECT entries FROM artefact_cache WHERE id = ? AND at > ?", key, self._oldest)
        except StoreError as error:
            self.fault = str(error)
            return None
        return rows[0][0] if rows else None

    def add(self, key: str, entries: list[Entry]) -> None:
        self._unsaved[key] = zlib.compress(json.dumps(list(map(attrgetter(*_FIELDS), entries))).encode(), 1)

    async def save(self) -> None:
        """Store what was added, and drop what is old."""
        if self._database is None or self.fault or not self._unsaved:
            return
        try:
            async with self._database.write() as transaction:
                transaction.execute(
                    "DELETE FROM artefact_cache WHERE at <= ? OR id IN ?", self._oldest, list(self._unsaved)
                )
                rows = [(key, to_millis(transaction.began), packed) for key, packed in self._unsaved.items()]
                transaction.insert("artefact_cache", ("id", "at", "entries"), rows)
        except StoreError as error:
            self.fault = str(error)
