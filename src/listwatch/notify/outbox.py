"""The messages that lie between a target's position and the end of the log, in order."""

from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from dataclasses import replace

from listwatch.config.settings import NotifyTarget
from listwatch.model.entry import Change
from listwatch.notify import messages
from listwatch.notify.messages import Message
from listwatch.notify.senders import takes_records
from listwatch.present.folding import fold_changes
from listwatch.present.timeline import single_line
from listwatch.query import parse_query
from listwatch.query.tree import Query, all_of
from listwatch.store.alerts.records import alerts_in_sequence
from listwatch.store.browse.timeline import read_timeline, selects_entries
from listwatch.store.database import Database
from listwatch.store.search.log import count_changes_by, previous_listings, read_changes, read_history
from listwatch.store.targets import FinishedCrawl, TargetPosition, finished_crawls

#: The most changes in one webhook's body.
BATCH = 500
_CRAWLS = _ALERTS = 1000
_LINES_COUNTED = 1000

#: A message, and the position once it is delivered.
Step = tuple[Message, TargetPosition]


def news_query(target: NotifyTarget) -> Query:
    query = parse_query(target.query, changes=True)
    return replace(query, root=all_of(query.root, parse_query("baseline:false", changes=True).root))


def is_due(start: TargetPosition, end: TargetPosition, crashing: Mapping[str, int], *, gathering: bool) -> bool:
    """Whether there may be messages after `start`. While `gathering`, changes wait for their crawl to finish."""
    has_events = start.last_finish < end.last_finish or not start.crashing.issuperset(crashing)
    return has_events or start.last_alert < end.last_alert or (start.last_change < end.last_change and not gathering)


class Outbox:
    """One target's messages.

    They come from streams, each with its own fields in `TargetPosition`. A stream is a method that moves `position`
    past a message and then yields the message. It is listed in `steps`, and `is_due` tells when it has news.
    """

    def __init__(self, database: Database, target: NotifyTarget, failing_after: int) -> None:
        self._database = database
        self._target = target
        self._failing_after = failing_after
        self._query = news_query(target)
        #: The most changes in the next message.
        self.batch = BATCH
        #: Where the target stands once all steps given so far are delivered.
        self.position = TargetPosition()

    async def steps(
        self, start: TargetPosition, end: TargetPosition, crashing: Mapping[str, int] | None = None
    ) -> AsyncGenerator[Step, None]:
        """`crashing` holds the unclean exits of sources as they stood at `end`. Such a crawl never gets to finish."""
        self.position = replace(start, last_change=await self._unpruned(start))
        for stream in (
            self._alerts(end.last_alert),
            self._crawls(end.last_finish),
            self._changes(end.last_change),
            self._crashes(crashing or {}),
        ):
            async for message in stream:
                if message.fields["event"] in self._target.events:
                    yield message, self.position

    async def backlog(self, start: TargetPosition, end: TargetPosition, crashing: Mapping[str, int]) -> tuple[int, int]:
        """How many changes wait, and how many messages of other events."""
        after, changes = await self._unpruned(start), 0
        if after < end.last_change and "changes" in self._target.events:
            changes = sum(n for _, n in await count_changes_by(self._database, self._query, "change", after=after))
        return changes, len(await self._other_events(start, end, crashing))

    async def newest(self, start: TargetPosition, end: TargetPosition) -> list[Message]:
        """The last change that waits, as a message of its own, and the last message of any other event."""
        found = (await self._other_events(start, end, {}))[-1:]
        if "changes" in self._target.events:
            after, before = await self._unpruned(start), end.last_change + 1
            if last := await read_changes(
                self._database, self._query, after=after, before=before, limit=1, newest=True
            ):
                found.insert(0, await self._about(last))
        return found

    async def _other_events(
        self, start: TargetPosition, end: TargetPosition, crashing: Mapping[str, int]
    ) -> list[Message]:
        target = replace(self._target, events=tuple(event for event in self._target.events if event != "changes"))
        return [it async for it, _ in Outbox(self._database, target, self._failing_after).steps(start, end, crashing)]

    async def _unpruned(self, start: TargetPosition) -> int:
        """A target that was out of the configuration for a while may have been pruned past."""
        async with self._database.read() as view:
            return max(start.last_change, (await read_history(view)).start_id)

    async def _alerts(self, until: int) -> AsyncIterator[Message]:
        """Alerts go first, so that no backlog of changes holds one up."""
        while "alert" in self._target.events:
            async with self._database.read() as view:
                alerts = await alerts_in_sequence(view, self.position.last_alert, until, _ALERTS)
            for alert in alerts:
                self.position = replace(self.position, last_alert=alert.sequence)
                if self._target.level in ("low", alert.level):
                    yield messages.about_alert(alert, self._target.web_url)
            if len(alerts) < _ALERTS:
                break
        self.position = replace(self.position, last_alert=max(until, self.position.last_alert))

    async def _crawls(self, until: int) -> AsyncIterator[Message]:
        """The events of finished crawls, each after the changes that came before it."""
        while crawls := await finished_crawls(self._database, self.position.last_finish, until, _CRAWLS):
            for crawl in crawls:
                events, failing = self._events(crawl)
                if events:
                    async for message in self._changes(crawl.last_change):
                        yield message
                for event in events[:-1]:
                    yield event
                crashing = self.position.crashing - {crawl.report.source}
                self.position = replace(self.position, last_finish=crawl.finish, failing=failing, crashing=crashing)
                for event in events[-1:]:
                    yield event
        self.position = replace(self.position, last_finish=until)

    def _events(self, crawl: FinishedCrawl) -> tuple[list[Message], frozenset[str]]:
        """A crawl's messages, and the sources that the target knows as failing after them."""
        report, failing, least = crawl.report, self.position.failing, self._failing_after
        events = [messages.about_baseline(report)] if crawl.is_first else []
        if not crawl.failures:
            events += [messages.about_recovery(report)] if report.source in failing else []
            failing -= {report.source}
        elif not report.failed:
            # A quick crawl that went well has no word on the failing pages that it did not read.
            pass
        elif crawl.failures == least or (crawl.failures > least and report.source not in failing):
            events.append(messages.about_failure(report, crawl.failures))
            failing |= {report.source}
        elif new := crawl.later_problems.get(least):
            events.append(messages.about_failure(replace(report, problems=new), least))
        return [event for event in events if event.fields["event"] in self._target.events], failing

    async def _crashes(self, crashing: Mapping[str, int]) -> AsyncIterator[Message]:
        for source in sorted(crashing.keys() - self.position.crashing):
            told = self.position
            self.position = replace(told, failing=told.failing | {source}, crashing=told.crashing | {source})
            yield messages.about_crashes(source, crashing[source])

    async def _changes(self, until: int) -> AsyncIterator[Message]:
        while (after := self.position.last_change) < until:
            message, reached = None, until
            if "changes" in self._target.events:
                read = self._records if takes_records(self._target) or self.batch < BATCH else self._digest
                message, reached = await read(after, until)
            self.position = replace(self.position, last_change=reached)
            if message:
                yield message

    async def _records(self, after: int, until: int) -> tuple[Message | None, int]:
        changes = await read_changes(self._database, self._query, after=after, before=until + 1, limit=self.batch)
        if not changes:
            return None, until
        return await self._about(changes), changes[-1].id if len(changes) == self.batch else until

    async def _about(self, changes: list[Change]) -> Message:
        previous = await previous_listings(self._database, {(it.entry.source, it.entry.listing) for it in changes})
        named = selects_entries(self._query)
        lines = [single_line(change, previous) for change in changes] if named else fold_changes(changes, previous)
        return replace(messages.about_changes(lines, changes), changes=len(changes))

    async def _digest(self, after: int, until: int) -> tuple[Message | None, int]:
        lines, is_cut = await read_timeline(
            self._database, self._query, after=after, before=until + 1, limit=_LINES_COUNTED
        )
        return messages.about_changes(lines, is_cut=is_cut) if lines else None, until
