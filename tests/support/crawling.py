"""Crawling in the test's own process, and reading back what was recorded."""

from listwatch.config.loading import source_from_keys
from listwatch.config.settings import Settings
from listwatch.crawl.crawler import Crawler
from listwatch.extract.registry import known_types, options_model
from listwatch.query import parse_query
from listwatch.store.search.entries import stream
from listwatch.store.search.log import read_changes


def make_source(name="site", **keys):
    return source_from_keys(name, {"retries": 0} | keys, Settings(), options_model, known_types())


class Watch:
    """One source in one index. `keys` may be edited between crawls, as its file would be."""

    def __init__(self, database, name="site", **keys):
        self.database, self.name, self.keys = database, name, keys
        self.report = None
        #: What the last crawl recorded.
        self.changes = []
        self._read_to = 0

    async def crawl(self, **options):
        """Returns the type and key of each change that it recorded, sorted."""
        self.report = await Crawler(self.database).crawl(make_source(self.name, **self.keys), **options)
        self.changes = await self.log(after=self._read_to)
        self._read_to = self.changes[-1].id if self.changes else self._read_to
        return sorted((change.type, change.entry.key) for change in self.changes)

    async def committed(self):
        """Queue behind the writer of a crawl that waits for a page, until it has committed those before."""
        for _ in range(3):
            async with self.database.write() as transaction:
                await transaction.fetch("SELECT 1")

    async def log(self, after=None):
        query = parse_query(f"source:{self.name}", changes=True)
        return await read_changes(self.database, query, after=after, limit=0)

    async def entries(self):
        return [entry async for entry in stream(self.database, parse_query(f"source:{self.name}"))]

    @property
    def reasons(self):
        return " | ".join(map(str, self.report.problems))


async def step_clock(database, seconds):
    """Make it as if the clock had jumped, by moving the stored times the other way. PostgreSQL's cannot be set."""
    columns = {"version": ("at", "until", "first_seen"), "crawl": ("started", "finished"), "page": ("read_at",)}
    async with database.write() as transaction:
        for table, names in columns.items():
            moves = ", ".join(f"{name} = {name} - ({seconds * 1000:d})" for name in names)
            transaction.execute(f"UPDATE {table} SET {moves}")


def failing(answer, faults):
    """`answer`, but for the paths in the dict `faults`, which the test may go on changing."""
    return lambda request: faults[request.path] if request.path in faults else answer(request)
