"""The Python API: what `listwatch crawl`, `search` and `changes` do, for programs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from os import PathLike, environ, fspath
from pathlib import Path

from listwatch.config.paths import default_config_directory, default_database, expand_home
from listwatch.errors import ConfigError, UsageError
from listwatch.model.entry import Change, Entry
from listwatch.model.report import CrawlReport
from listwatch.query import parse_query
from listwatch.store import open_database
from listwatch.store.browse.sources import source_statuses
from listwatch.store.database import Database
from listwatch.store.search.entries import stream
from listwatch.store.search.log import stream_changes
from listwatch.text.times import parse_when


class Index:
    """An open index; get one from `open_index`. Every fault is raised as a ListwatchError."""

    def __init__(self, database: Database, config: Path) -> None:
        self._database = database
        self._config = config

    async def crawl(self, *targets: str, full: bool = False, accept_removals: bool = False) -> list[CrawlReport]:
        """Crawl sources by name, URL or purl, one after another; by default every enabled source.

        A page that cannot be read raises nothing: it is in its report's `problems`.
        """
        from listwatch.config.loading import load_config
        from listwatch.crawl.crawler import Crawler
        from listwatch.extract.registry import known_types, options_model
        from listwatch.service.targets import is_address, named_source, source_at

        config = load_config(self._config, options_model, known_types())
        if config.problems:
            raise ConfigError(*config.problems)
        crawler = Crawler(self._database)
        crawler.share_hosts(config.sources.values())
        enabled = [name for name, source in config.sources.items() if source.enabled]
        reports = []
        for target in targets or [*enabled, *config.unusable, *config.broken]:
            if is_address(target):
                indexed = {status.name: status for status in await source_statuses(self._database, problems=0)}
                source = await source_at(config, target, crawler.budget, indexed)
            elif target in config.unusable:
                reports.append(await crawler.record_failure(target, config.unusable[target]))
                continue
            else:
                source = named_source(config, target)
            reports.append(await crawler.crawl(source, full=full, accept_removals=accept_removals))
        return reports

    def search(
        self, query: str = "", *, at: datetime | str | None = None, sort: str | None = None, limit: int = 0
    ) -> AsyncIterator[Entry]:
        """The entries that match, as they are or as they were `at` some time. A `limit` of 0 is all."""
        return stream(self._database, parse_query(query), at=_moment(at), sort=sort, limit=limit)

    def changes(
        self, query: str = "", *, since: datetime | str | None = None, after: int | None = None, limit: int = 0
    ) -> AsyncIterator[Change]:
        """The log, oldest first. A limit keeps the newest changes, or with `after` (a change's id) the next."""
        return stream_changes(
            self._database,
            parse_query(query, changes=True),
            since=_moment(since),
            after=after,
            limit=limit,
            newest=after is None,
        )


@asynccontextmanager
async def open_index(
    db: str | PathLike[str] | None = None, *, config: str | PathLike[str] | None = None
) -> AsyncIterator[Index]:
    """Open an index, creating it if need be. `db` and `config` are as --db and --config, with the same defaults."""
    location = fspath(db or environ.get("LISTWATCH_DB") or default_database())
    directory = expand_home(fspath(config or environ.get("LISTWATCH_CONFIG") or default_config_directory()))
    async with open_database(location) as database:
        yield Index(database, directory)


def _moment(when: datetime | str | None) -> datetime | None:
    if not isinstance(when, str):
        return when.replace(tzinfo=UTC) if when and not when.tzinfo else when
    try:
        return parse_when(when)
    except ValueError as error:
        raise UsageError(str(error)) from None
