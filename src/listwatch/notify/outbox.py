"""The messages that lie between a target's position and the end of the log, in order."""

from collections.abc import AsyncIterator, Mapping
from dataclasses import replace

from listwatch.config.settings import NotifyTarget
from listwatch.notify import messages
from listwatch.notify.messages import Message
from listwatch.notify.senders import is_webhook
from listwatch.present.timeline import fold_changes, single_line
from listwatch.query import parse_query
from listwatch.query.tree import Query, all_of
from listwatch.store.browse.timeline import read_timeline, selects_entries
from listwatch.store.database import Database
from listwatch.store.search.log import previous_listings, read_changes, read_history
from listwatch.store.targets import FinishedCrawl, TargetPosition, finished_crawls

#: The most changes in one webhook's body.
BATCH = 500
_CRAWLS = 1000
_LINES_COUNTED = 1000

#: A message, and the position once it is delivered.
Step = tuple[Message, TargetPosition]


def news_query(target: NotifyTarget) -> Query:
    query = parse_query(target.query, changes=True)
    return replace(query, root=all_of(query.root, parse_query("baseline:false", changes=True).root))


class Outbox:
    def __init__(self, database: Database, target: NotifyTarget, failing_after: int, batch: int = BATCH) -> None:
        self._database = database
        self._target = target
        self._failing_after = failing_after
        self._batch = batch
        self._query = news_query(target)
        #: Where the target stands once all steps given so far are delivered.
        self.position = TargetPosition()

    async def steps(
        self, start: TargetPosition, end: TargetPosition, crashing: Mapping[str, int] | None = None
    ) -> AsyncIterator[Step]:
        """`crashing` holds the unclean exits of sources as they stood at `end`. Such a crawl never gets to finish."""
        async with self._database.read() as view:
            # A target that was out of the configuration for a while may have been pruned past.
            self.position = replace(start, last_change=max(start.last_change, (await read_history(view)).start_id))
        while crawls := await finished_crawls(self._database, self.position.last_finish, end.last_finish, _CRAWLS):
            for crawl in crawls:
                events, failing = self._events(crawl)
                if events:
                    async for step in self._changes(crawl.last_change):
                        yield step
                for event in events[:-1]:
                    yield event, self.position
                self.position = replace(self.position, last_finish=crawl.finish, failing=failing)
                for event in events[-1:]:
                    yield event, self.position
        self.position = replace(self.position, last_finish=end.last_finish)
        async for step in self._changes(end.last_change):
            yield step
        for source, crashes in sorted((crashing or {}).items()):
            if source not in self.position.failing:
                self.position = replace(self.position, failing=self.position.failing | {source})
                if "failing" in self._target.events:
                    yield messages.about_crashes(source, crashes), self.position

    def _events(self, crawl: FinishedCrawl) -> tuple[list[Message], frozenset[str]]:
        report, failing = crawl.report, self.position.failing
        events = [messages.about_baseline(report)] if crawl.is_first else []
        if crawl.failures >= self._failing_after and report.source not in failing:
            events.append(messages.about_failure(report, crawl.failures))
            failing |= {report.source}
        elif not crawl.failures and report.source in failing:
            events.append(messages.about_recovery(report))
            failing -= {report.source}
        return [event for event in events if event.fields["event"] in self._target.events], failing

    async def _changes(self, until: int) -> AsyncIterator[Step]:
        while (after := self.position.last_change) < until:
            message, reached = None, until
            if "changes" in self._target.events:
                read = self._records if is_webhook(self._target) else self._digest
                message, reached = await read(after, until)
            self.position = replace(self.position, last_change=reached)
            if message:
                yield message, self.position

    async def _records(self, after: int, until: int) -> tuple[Message | None, int]:
        changes = await read_changes(self._database, self._query, after=after, before=until + 1, limit=self._batch)
        if not changes:
            return None, until
        previous = await previous_listings(self._database, {(it.entry.source, it.entry.listing) for it in changes})
        named = selects_entries(self._query)
        lines = [single_line(change, previous) for change in changes] if named else fold_changes(changes, previous)
        return messages.about_changes(lines, changes), changes[-1].id if len(changes) == self._batch else until

    async def _digest(self, after: int, until: int) -> tuple[Message | None, int]:
        lines, is_cut = await read_timeline(
            self._database, self._query, after=after, before=until + 1, limit=_LINES_COUNTED
        )
        return messages.about_changes(lines, is_cut=is_cut) if lines else None, until
