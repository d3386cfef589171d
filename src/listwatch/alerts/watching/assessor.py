"""Judging what a source's crawls have queued, and what earlier judgements left pending.

A crawl queues a release in the transaction that logs its changes. The transaction that records what was found takes it
off the queue, and keeps as pending whatever could not be judged whole. So nothing is judged twice or dropped, whenever
a process dies and however many share the index.
"""

import asyncio
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from listwatch.alerts.judge import naming_builds
from listwatch.alerts.mutations import mutated
from listwatch.alerts.watching.comparing import Comparer
from listwatch.alerts.watching.lock_changes import changes_between, changes_since_upgrade, lock_of, review_changes
from listwatch.alerts.watching.merging import Observation
from listwatch.alerts.watching.pins import PackagePages, look_at_pin
from listwatch.alerts.watching.planning import plan_work
from listwatch.alerts.watching.project import Project, order_of
from listwatch.alerts.watching.recording import Judged, Recorder
from listwatch.alerts.watching.source import WatchedSource
from listwatch.alerts.watching.stored import StoredProject, read_ahead, read_projects
from listwatch.alerts.watching.tasks import ArtefactTask, Attempt
from listwatch.batching import batches
from listwatch.errors import raise_first
from listwatch.model.alert import Alert, RuleLevels
from listwatch.store.alerts.affected import projects_newly_listed, renew_affected
from listwatch.store.alerts.evidence import Evidence, TroubledPage
from listwatch.store.alerts.pending import Pending, new_pending, pending_of, save_pending
from listwatch.store.alerts.pins import pins_of, save_lock, save_pins, save_withdrawn, stored_lock
from listwatch.store.alerts.queue import Queued, queued
from listwatch.store.database import Database, ReadTransaction
from listwatch.text.purl import project_of

_PROJECTS_AT_ONCE = 8
#: Projects that are read from the index together.
_PROJECTS_READ = 32
#: Releases of one project that are recorded together, and how many such parts may share a transaction.
_RELEASES_AT_ONCE = 50
_RECORDED_AT_ONCE = 64


class _Backlog(NamedTuple):
    """What waits to be judged of one release, or of a project as a whole."""

    subject: str
    queued: list[Queued]
    pending: dict[ArtefactTask, Pending]


class Assessor:
    """Judges beside one crawl of one source. `on_alert` is told of each alert that is raised or opened again."""

    def __init__(
        self, database: Database, source: WatchedSource, levels: RuleLevels, on_alert: Callable[[Alert], None]
    ) -> None:
        self._database = database
        self._source = source
        self._recorder = Recorder(database, source.name, levels, on_alert)
        self._has_taken_lock = False
        self._pins: dict[str, list[str]] = {}

    async def judge_queued(self) -> None:
        """Judge what the crawl has queued so far. A project with a page in the frontier waits for it."""
        await self._judge(retry=False)

    async def finish(self) -> None:
        """Judge all that is left once the crawl has ended, and try again what is pending."""
        await self._judge(retry=True)
        await self._judge_pins()
        async with self._database.read() as view:
            tasks, lock = await pending_of(view, self._source.name), await stored_lock(view, self._source.name)
            newly_listed = await projects_newly_listed(view, self._source.name)
        if attempts := await review_changes(self._source, json.loads(lock or "{}"), tasks):
            await self._recorder.record([Judged(attempts=attempts)])
        if newly_listed:
            async with self._database.write() as transaction:
                await renew_affected(transaction, newly_listed, reopen=False)

    async def _take_lock(self) -> None:
        """Store what the `from` file pins, and a task for each project in which it has changed since the last crawl."""
        name, pins, manifest = self._source.name, self._source.pins, await asyncio.to_thread(self._source.manifest)
        async with self._database.read() as view:
            stored, stored_text = await pins_of(view, name), await stored_lock(view, name)
            is_inherited = await self._evidence(view).has_inherited_pins()
        earlier = None if stored_text is None else json.loads(stored_text)
        lock = await asyncio.to_thread(lock_of, manifest, earlier) if manifest else None
        known = {pin.package for own in stored.values() for pin in own}
        if pins is None:
            pins = list(known)
            if not (manifest and manifest.pins):
                lock = earlier
        if set(pins) != known or lock != earlier or (is_inherited and self._source.pins is not None):
            changes = []
            if lock is not None and earlier is not None:
                changes = changes_between(earlier, lock)
            elif lock is not None and is_inherited and stored:
                changes = changes_since_upgrade(stored, pins, lock)
            async with self._database.write() as transaction:
                reopened = await save_pins(transaction, name, pins, moved={task.subject for task in changes})
                save_lock(transaction, name, None if lock is None else json.dumps(lock))
                for task in changes:
                    save_pending(transaction, name, task)
            self._recorder.announce(reopened)
        for pin in pins:
            self._pins.setdefault(project_of(pin), []).append(pin)

    async def _judge(self, *, retry: bool) -> None:
        if not self._has_taken_lock:
            async with self._database.read() as view:
                if not await self._evidence(view).is_registered():
                    return
            await self._take_lock()
            self._has_taken_lock = True
        async with self._database.read() as view:
            items = await queued(view, self._source.name)
            tasks = await pending_of(view, self._source.name) if items or retry else []
            if not items and not tasks:
                return
            has_releases = bool(tasks) or any(item.subject for item in items)
            busy = await self._evidence(view).listings_in_frontier(with_due=not retry) if has_releases else set()
            unread = await self._evidence(view).unread_artefacts() if has_releases else {}
        for item in items:
            if not item.subject:
                await self._judge_files(item)
        projects = _by_project(items, tasks, retry=retry)
        ready = sorted(projects.keys() - set(map(project_of, busy)))
        try:
            async with asyncio.TaskGroup() as group:
                judged = asyncio.Queue[Judged | None](_RECORDED_AT_ONCE)
                group.create_task(self._recorder.keep_recording(judged))
                await self._judge_projects({name: projects[name] for name in ready}, unread, judged)
                await judged.put(None)
        except ExceptionGroup as errors:
            raise_first(errors)

    async def _judge_projects(
        self,
        projects: Mapping[str, Sequence[_Backlog]],
        unread: Mapping[str, TroubledPage],
        judged: asyncio.Queue[Judged | None],
    ) -> None:
        """Several are judged side by side, since one may have to wait for its registry."""
        room = asyncio.Semaphore(_PROJECTS_AT_ONCE)

        async def judge(stored: StoredProject) -> None:
            comparer = Comparer(self._source, stored)
            backlogs = sorted(projects[stored.project.purl], key=lambda it: order_of(it.subject))
            for releases in batches(backlogs, _RELEASES_AT_ONCE):
                await judged.put(await self._judge_releases(stored, comparer, releases))
            room.release()

        async with asyncio.TaskGroup() as group:
            for names in batches(projects, _PROJECTS_READ):
                async with self._database.read() as view:
                    evidence = self._evidence(view)
                    read = await read_projects(evidence, names, self._pins, unread)
                    stored = [StoredProject(self._database, self._source.name, project) for project in read]
                    releases = [(own, it.subject, it.queued) for own in stored for it in projects[own.project.purl]]
                    await read_ahead(evidence, releases)
                for own in stored:
                    await room.acquire()
                    group.create_task(judge(own))

    async def _judge_files(self, item: Queued) -> None:
        """Files that belong to no release have an alert each."""
        async with self._database.read() as view:
            changes = (await self._evidence(view).changes([item]))[item.subject]
        observations = [Observation(None, "mutated", change.crawl, [mutated(change)]) for change in changes]
        await self._recorder.record([Judged(observations, items=[item])])

    async def _judge_releases(self, stored: StoredProject, comparer: Comparer, releases: Sequence[_Backlog]) -> Judged:
        project = stored.project
        observations: list[Observation] = []
        attempts: dict[str, Attempt] = {}
        for release, items, due in releases:
            changes = await stored.changes(release, items)
            unfinished = {comparison.listing for comparison in due if not comparison.dependencies}
            may_change = self._source.metadata_may_change
            work = plan_work(project, release, changes, unfinished, metadata_may_change=may_change)
            observations += work.observations
            for comparison in work.comparisons:
                due.setdefault(comparison, new_pending(comparison.release, comparison.to_text()))
            crawl = max((change.crawl for change in changes), default=0)
            tried = [await comparer.attempt(task, comparison, crawl) for comparison, task in due.items()]
            tried += [await comparer.attempt_amended(listing, own) for listing, own in work.amendments.items()]
            _name_builds(tried, project.builds_of(release))
            attempts |= {attempt.task.key: attempt for attempt in tried}
        return Judged(observations, list(attempts.values()), [item for it in releases for item in it.queued])

    async def _judge_pins(self) -> None:
        """Raise the pins that are withdrawn though no change said so, and note those that no longer are."""
        if not self._pins:
            return
        observations, withdrawn_pins = list[Observation](), dict[str, frozenset[str]]()
        async with self._database.read() as view:
            evidence, pins = self._evidence(view), await pins_of(view, self._source.name)
            troubled = self._of_packages(await evidence.troubled_pages())
            pages = PackagePages.of(troubled, pins, self._source.package_count)
            suspects = {project_of(purl) for purl in await evidence.perhaps_withdrawn()} | troubled.keys()
            for name, own in sorted(pins.items()):
                if name in suspects or any(pin.withdrawn for pin in own):
                    [project] = await read_projects(evidence, [name], self._pins, {})
                else:
                    project = Project(name, {})
                for pin in own:
                    news, subjects = look_at_pin(project, pin, pages)
                    if subjects != pin.withdrawn:
                        observations += news
                        withdrawn_pins[pin.package] = subjects
        if withdrawn_pins:
            async with self._database.write() as transaction:
                save_withdrawn(transaction, self._source.name, withdrawn_pins)
                raised = await self._recorder.save(transaction, observations)
            self._recorder.announce(raised)

    def _of_packages(self, pages: Iterable[TroubledPage]) -> dict[str, TroubledPage]:
        return {project: page for page in pages if (project := self._source.project_at(page.link))}

    def _evidence(self, view: ReadTransaction) -> Evidence:
        return Evidence(view, self._database.dialect, self._source.name)


def _by_project(items: Iterable[Queued], tasks: Iterable[Pending], *, retry: bool) -> dict[str, list[_Backlog]]:
    """Unless all are to be tried again, only the tasks of releases that have changed since are taken."""
    backlogs: dict[str, _Backlog] = {}
    for item in items:
        if item.subject:
            backlogs.setdefault(item.subject, _Backlog(item.subject, [], {})).queued.append(item)
    for task in tasks:
        if (retry or task.subject in backlogs) and (comparison := ArtefactTask.from_text(task.task)):
            backlogs.setdefault(task.subject, _Backlog(task.subject, [], {})).pending[comparison] = task
    projects = defaultdict(list)
    for subject, backlog in backlogs.items():
        projects[project_of(subject)].append(backlog)
    return projects


def _name_builds(attempts: Sequence[Attempt], builds: Sequence[str]) -> None:
    observations = [seen for attempt in attempts for seen in attempt.observations]
    named = iter(naming_builds([reason for seen in observations for reason in seen.reasons], builds))
    for seen in observations:
        seen.reasons = [next(named) for _ in seen.reasons]
