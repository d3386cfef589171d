"""Storing what was judged, in the transaction that takes the work off its queue."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime

from listwatch.alerts.judge import at_set_levels, shortened
from listwatch.alerts.watching.merging import Observation, merge
from listwatch.alerts.watching.tasks import Attempt, is_overdue, unreadable
from listwatch.model.alert import Alert, RuleLevels, Topic
from listwatch.store.alerts.affected import watchers_of, with_watchers
from listwatch.store.alerts.pending import delete_pending, save_pending
from listwatch.store.alerts.queue import Queued, dequeue
from listwatch.store.alerts.records import save_verdict, verdicts_on
from listwatch.store.database import Database, WriteTransaction
from listwatch.text.purl import project_of
from listwatch.text.times import now


class Recorder:
    """Records for one source. `on_alert` is told of each alert that is raised or opened again."""

    def __init__(self, database: Database, source: str, levels: RuleLevels, on_alert: Callable[[Alert], None]) -> None:
        self._database = database
        self._source = source
        self._levels = levels
        self._on_alert = on_alert

    async def record(
        self, observations: Sequence[Observation], attempts: Sequence[Attempt] = (), judged: Sequence[Queued] = ()
    ) -> None:
        """Nothing is stored if another process has meanwhile judged any of `judged`."""
        async with self._database.write() as transaction:
            if not await dequeue(transaction, judged):
                return
            of_attempts = [seen for attempt in attempts for seen in self._settle(transaction, attempt, now())]
            raised = await self.save(transaction, [*observations, *of_attempts])
        self.announce(raised)

    async def save(self, transaction: WriteTransaction, observations: Sequence[Observation]) -> list[Alert]:
        """Returns the alerts to `announce` once the transaction has committed."""
        raised = []
        for seen in _joined(observations):
            seen.reasons = shortened(at_set_levels(seen.reasons, self._levels, seen.package))
            if not seen.is_empty:
                raised += await self._save(transaction, seen)
        return raised

    def announce(self, alerts: Sequence[Alert]) -> None:
        for alert in alerts:
            self._on_alert(alert)

    async def _save(self, transaction: WriteTransaction, seen: Observation) -> list[Alert]:
        recorded = await verdicts_on(transaction, seen.package) if seen.package else []
        changed = [it for it in merge(seen, self._source, recorded, transaction.began) if it not in recorded]
        watchers = {}
        if changed and seen.package:
            project = project_of(seen.package)
            watchers = {self._source: [], **(await watchers_of(transaction, [project]))[project]}
        raised = []
        for verdict in changed:
            saved = await save_verdict(transaction, replace(verdict, alert=with_watchers(verdict.alert, watchers)))
            if not verdict.alert.sequence:
                raised.append(saved)
        return raised

    def _settle(self, transaction: WriteTransaction, attempt: Attempt, at: datetime) -> list[Observation]:
        """Keep or drop the attempt's task, and give all that is to be said of it now."""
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
        else:
            delete_pending(transaction, self._source, task)
        return observations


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
