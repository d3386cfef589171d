"""Ids, which are never reused."""

from listwatch.store.database import Writing


class Counters:
    """The `counter` table within one transaction. Writers take turns, so what it reads stays true until it ends."""

    def __init__(self, transaction: Writing) -> None:
        self._transaction = transaction
        self._values: dict[str, int] = {}

    async def last(self, name: str) -> int:
        if not self._values:
            self._values = {row[0]: row[1] for row in await self._transaction.fetch("SELECT name, value FROM counter")}
        return self._values[name]

    async def take(self, name: str, count: int = 1) -> range:
        """The next `count` ids."""
        first = await self.last(name) + 1
        if count:
            self._values[name] += count
            self._transaction.execute("UPDATE counter SET value = ? WHERE name = ?", self._values[name], name)
        return range(first, first + count)
