"""Passing the unfinished judgements of a source that is to be forgotten on to others that list the same releases."""

from collections import defaultdict

from listwatch.alerts.watching.lock_changes import for_another_source
from listwatch.alerts.watching.planning import plan_work
from listwatch.alerts.watching.project import Project
from listwatch.alerts.watching.tasks import ArtefactTask
from listwatch.ecosystems.releases import is_pinned_by
from listwatch.model.entry import package_of
from listwatch.store.alerts.affected import watchers_of
from listwatch.store.alerts.evidence import Evidence
from listwatch.store.alerts.pending import Pending, new_pending, pending_of, save_pending
from listwatch.store.alerts.pins import pins_of
from listwatch.store.alerts.queue import Queued, queued
from listwatch.store.database import Database, ReadTransaction
from listwatch.store.dialect import Dialect
from listwatch.text.purl import project_of


async def hand_over(database: Database, source: str) -> None:
    """Each other source that lists a release finishes its judgement at its own next crawl, at its own registry."""
    async with database.write() as transaction:
        tasks = await pending_of(transaction, source) + await _unplanned(transaction, database.dialect, source)
        by_project = defaultdict(list)
        for task in tasks:
            by_project[project_of(task.subject)].append(task)
        if not by_project:
            return
        for project, watchers in (await watchers_of(transaction, by_project)).items():
            for heir in sorted(watchers.keys() - {source}):
                artefacts = await Evidence(transaction, database.dialect, heir).artefacts([project])
                listings = set(artefacts[project])
                for task in by_project[project]:
                    if inherited := _inherited(task, listings):
                        save_pending(transaction, heir, inherited)


def _inherited(task: Pending, listings: set[str]) -> Pending | None:
    """The task for a source that has these artefacts of its project; None if it concerns none of them."""
    if comparison := ArtefactTask.from_text(task.task):
        return task if comparison.listing in listings else None
    change, pins = for_another_source(task)
    releases = filter(None, map(package_of, listings))
    return change if any(is_pinned_by(release, pin) for release in releases for pin in pins) else None


async def _unplanned(view: ReadTransaction, dialect: Dialect, source: str) -> list[Pending]:
    """The comparisons that the source's queue calls for. A crawl that was cut short leaves such a queue."""
    releases: dict[str, list[Queued]] = defaultdict(list)
    for item in await queued(view, source):
        if item.subject:
            releases[item.subject].append(item)
    evidence, pins, tasks = Evidence(view, dialect, source), await pins_of(view, source), []
    for release, items in releases.items():
        name = project_of(release)
        artefacts, changes = await evidence.artefacts([name]), await evidence.changes(items)
        project = Project(name, artefacts[name], pins=[pin.package for pin in pins.get(name, ())])
        work = plan_work(project, release, changes[release], (), metadata_may_change=False)
        tasks += [new_pending(comparison.release, comparison.to_text()) for comparison in work.comparisons]
    return tasks
