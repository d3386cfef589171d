"""Storing what was judged, in the transaction that takes the work off its queue."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from listwatch.alerts.judge import at_set_levels, shortened
from listwatch.alerts.watching.merging import Observation, merge
from listwatch.alerts.watching.tasks import Attempt, is_overdue, unreadable
from listwatch.model.alert import Alert, RuleLevels, Topic
from listwatch.store.alerts.affected import watchers_of, with_watchers
from listwatch.store.alerts.pending import delete_pending, save_pending
from listwatch.store.alerts.queue import Queued, dequeue, still_queued
from listwatch.store.alerts.records import save_verdicts, verdicts_on
from listwatch.store.database import Database, WriteTransaction
from listwatch.text.purl import project_of
from listwatch.text.times import now


class Judged(NamedTuple):
    """What was found of some releases, and the queued items that this settles. It is stored whole or not at all."""

    observations: Sequence[Observation] = ()
    attempts: Sequence[Attempt] = ()
    items: Sequence[Queued] = ()


class Recorder:
    """Records for one source. `on_alert` is told of each alert that is raised or opened again."""

    def __init__(self, database: Database, source: str, levels: RuleLevels, on_alert: Callable[[Alert], None]) -> None:
        self._database = database
        self._source = source
        self._levels = levels
        self._on_alert = on_alert

    async def record(self, judged: Sequence[Judged]) -> None:
        """In one transaction. A part is left out if another process has meanwhile judged any of its items."""
        async with self._database.write() as transaction:
            waiting = await still_queued(transaction, [item for part in judged for item in part.items])
            own = [part for part in judged if waiting.issuperset(part.items)]
            dequeue(transaction, [item for part in own for item in part.items])
            observations: list[Observation] = []
            for part in own:
                observations += part.observations
                observations += [seen for it in part.attempts for seen in self._settle(transaction, it, now())]
            done = [attempt.task for part in own for attempt in part.attempts if not attempt.problems]
            delete_pending(transaction, self._source, done)
            raised = await self.save(transaction, observations)
        self.announce(raised)

    async def keep_recording(self, ready: asyncio.Queue[Judged | None]) -> None:
        """Record all that is ready together, until None comes. So nothing waits for what is still being judged."""
        while True:
            taken = [await ready.get()]
            taken += [ready.get_nowait() for _ in range(ready.qsize())]
            if judged := [part for part in taken if part is not None]:
                await self.record(judged)
            if taken[-1] is None:
                return

    async def save(self, transaction: WriteTransaction, observations: Sequence[Observation]) -> list[Alert]:
        """Returns the alerts to `announce` once the transaction has committed."""
        joined = _joined(observations)
        for seen in joined:
            seen.reasons = shortened(at_set_levels(seen.reasons, self._levels, seen.package))
        raised = []
        for run in _runs_of_distinct_packages([seen for seen in joined if not seen.is_empty]):
            raised += await self._save(transaction, run)
        return raised

    def announce(self, alerts: Sequence[Alert]) -> None:
        for alert in alerts:
            self._on_alert(alert)

    async def _save(self, transaction: WriteTransaction, observations: Sequence[Observation]) -> list[Alert]:
        packages = [seen.package for seen in observations if seen.package]
        verdicts = await verdicts_on(transaction, packages)
        watchers = await watchers_of(transaction, set(map(project_of, packages)))
        changed = []
        for seen in observations:
            recorded = verdicts.get(seen.package, [])
            own = {self._source: [], **watchers[project_of(seen.package)]} if seen.package else {}
            merged = merge(seen, self._source, recorded, transaction.began)
            changed += [replace(it, alert=with_watchers(it.alert, own)) for it in merged if it not in recorded]
        if not changed:
            return []
        saved = await save_verdicts(transaction, changed)
        return [alert for verdict, alert in zip(changed, saved, strict=True) if not verdict.alert.sequence]

    def _settle(self, transaction: WriteTransaction, attempt: Attempt, at: datetime) -> list[Observation]:
        """Keep the attempt's task if it is not done, and give all that is to be said of it now."""
        task, observations = attempt.task, list(attempt.observations)
        is_told = bool(attempt.problems) and is_overdue(task, at)
        if is_told:
            for release, problem in attempt.problems.items():
                observations.append(Observation(release, "release", 0, [unreadable(task, problem)]))
        # What an earlier try took for likely goes only when its release has been judged whole.
        provisional = {release: set(ids) for release, ids in task.provisional.items() if release in attempt.problems}
        for release, ids in task.provisional.items():
            if release not in attempt.problems and release not in attempt.abandoned:
                topic: Topic = next((seen.topic for seen in observations if seen.package == release), "release")
                observations.append(Observation(release, topic, 0, retracted=frozenset(ids)))
        for seen in observations:
            if seen.package in attempt.problems:
                reasons = (*seen.reasons, *shortened(seen.reasons))
                provisional.setdefault(seen.package, set()).update(it.finding.id for it in reasons if it.provisional)
        if attempt.problems:
            problem = next(iter(attempt.problems.values()))
            kept = {release: sorted(ids) for release, ids in provisional.items()}
            save_pending(transaction, self._source, replace(task, problem=problem, provisional=kept, is_told=is_told))
        return observations


def _runs_of_distinct_packages(observations: Sequence[Observation]) -> Iterator[list[Observation]]:
    """A package's second observation must meet the alerts that its first has left, so it starts another run."""
    run, packages = list[Observation](), set[str | None]()
    for seen in observations:
        if seen.package and seen.package in packages:
            yield run
            run, packages = [], set()
        run.append(seen)
        packages.add(seen.package)
    if run:
        yield run


def _joined(observations: Sequence[Observation]) -> list[Observation]:
    """One observation for each release and topic, so that all builds of a release make one message."""
    joined: dict[object, Observation] = {}
    for number, seen in enumerate(observations):
        key = (seen.package, seen.topic) if seen.package else number
        if (first := joined.get(key)) is None:
            joined[key] = replace(seen, reasons=list(seen.reasons))
            continue
        first.reasons += seen.reasons
        first.crawl, first.previous = max(first.crawl, seen.crawl), first.previous or seen.previous
        first.undone |= seen.undone
        first.retracted |= seen.retracted
        first.corrections += seen.corrections
    return list(joined.values())
