"""Judging what a source's crawls have queued, and recording the verdicts.

A crawl queues a release in the transaction that logs its changes, and the transaction that records its alert takes it
off the queue. So each is judged once, whenever a process dies and however many share the index.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from listwatch.alerts.facts import ReleaseFacts, Update
from listwatch.alerts.judge import LookUp, at_set_levels, judge_dependencies, judge_update, shortened
from listwatch.alerts.late_artefacts import late_artefact
from listwatch.alerts.merging import merge
from listwatch.alerts.mutations import is_mutation, mutated, undone
from listwatch.alerts.project import Project
from listwatch.alerts.withdrawals import GONE
from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.releases import closest
from listwatch.model.alert import Alert, Reason, RuleLevels, Topic, Verdict
from listwatch.model.entry import Change
from listwatch.store.alerts.affected import watchers_of, with_watchers
from listwatch.store.alerts.evidence import Evidence
from listwatch.store.alerts.pins import save_pins
from listwatch.store.alerts.queue import Queued, dequeue, queued
from listwatch.store.alerts.records import save_verdict, verdicts_on
from listwatch.store.database import Database
from listwatch.text.purl import parse_purl
from listwatch.text.times import now

#: How long a release stays in the queue for a dependency, or the only release to compare it with, to become readable.
_PATIENCE = timedelta(hours=1)
_PROJECTS_AT_ONCE = 8


@dataclass(slots=True)
class _Case:
    """A verdict in the making: the reasons known so far, and the updates that the rules have yet to see."""

    topic: Topic
    reasons: list[Reason] = field(default_factory=list)
    updates: list[Update] = field(default_factory=list)


class _Wait(Exception):
    """The release cannot be judged yet, and stays in the queue."""


class Assessor:
    """Judges for one source. `pins` are the purls of the releases that its lock file names.

    `on_alert` is told of each alert that is recorded or added to.
    """

    def __init__(
        self,
        database: Database,
        source: str,
        levels: RuleLevels,
        pins: Iterable[str],
        look_up: LookUp,
        on_alert: Callable[[Alert], None],
    ) -> None:
        self._database = database
        self._source = source
        self._levels = levels
        self._look_up = look_up
        self._on_alert = on_alert
        self._put_off: set[Queued] = set()
        self._pins: dict[str, list[str]] = defaultdict(list)
        for pin in pins:
            self._pins[_project_of(pin)].append(pin)

    async def judge_queued(self, *, again: bool = False) -> None:
        """Judge all that is whole. A project with a page in the frontier waits for it.

        What an earlier call left in the queue for want of a page is tried only if asked for `again`.
        """
        async with self._database.read() as view:
            items = [it for it in await queued(view, self._source) if again or it not in self._put_off]
            if not items:
                return
            evidence = Evidence(view, self._database.dialect, self._source)
            pending, unread = await evidence.unfinished() if any(it.subject for it in items) else (set(), set())
        projects: dict[str, list[Queued]] = defaultdict(list)
        for item in items:
            projects[_project_of(item.subject)].append(item)
        if files := projects.pop("", None):
            await self._judge_files(files)
        busy = set(map(_project_of, pending))
        ready = iter([(project, its) for project, its in projects.items() if project not in busy])

        async def work() -> None:
            for project, its in ready:
                await self._judge_project(project, its, unread)

        try:
            async with asyncio.TaskGroup() as tasks:
                for _ in range(_PROJECTS_AT_ONCE):
                    tasks.create_task(work())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from errors.exceptions[0].__cause__

    async def judge_pins(self) -> None:
        """Raise the pins that were withdrawn already when they were first indexed or first pinned."""
        if not self._pins:
            return
        verdicts = []
        async with self._database.read() as view:
            evidence = Evidence(view, self._database.dialect, self._source)
            suspects = set(map(_project_of, await evidence.perhaps_withdrawn())) & self._pins.keys()
            start = await evidence.alerts_start()
            for name in sorted(suspects):
                project = await self._project(evidence, name)
                for pin in project.pins:
                    # What an index knew before it had alerts is no news.
                    rows = project.of_release(pin)
                    held = {*replace(project, statuses=()).standing(pin)} if rows else set()
                    old = {it.subject for it in held} if all(it.entry.change_id <= start for it in rows) else set()
                    reasons = [it for it in project.standing(pin) if it.level == "high" and it.subject not in old]
                    verdicts.append(Verdict(Alert(self._source, pin, reasons, None, pin), "withdrawn", 0))
        await self._record(verdicts, [])

    async def _judge_files(self, items: Sequence[Queued]) -> None:
        """Files that belong to no release have an alert each."""
        for item in items:
            async with self._database.read() as view:
                changes = await Evidence(view, self._database.dialect, self._source).changes([item])
            alerts = [(Alert(self._source, None, [mutated(it)]), it.crawl) for it in changes]
            await self._record([Verdict(alert, "mutated", crawl) for alert, crawl in alerts], [item])

    async def _judge_project(self, name: str, items: Sequence[Queued], unread: set[str]) -> None:
        for subject in dict.fromkeys(item.subject for item in items):
            own = [item for item in items if item.subject == subject]
            async with self._database.read() as view:
                evidence = Evidence(view, self._database.dialect, self._source)
                project, changes = await self._project(evidence, name, unread), await evidence.changes(own)
                try:
                    cases = await _cases(evidence, project, changes)
                except _Wait:
                    self._put_off.update(own)
                    continue
            crawl = max((change.crawl for change in changes), default=0)
            for case in cases:
                for update in case.updates:
                    case.reasons += judge_update(update).reasons + await judge_dependencies(update, self._look_up)
            verdicts = [self._verdict(project, subject, case, crawl) for case in cases]
            if corrections := project.corrections(changes):
                verdicts.append(Verdict(Alert(self._source, subject, []), "release", crawl, corrections=corrections))
            for release in project.pins or [subject] if subject == name else [subject]:
                reasons = project.withdrawals(release, changes)
                alert = Alert(self._source, release, reasons, None, project.pin_for(release))
                verdicts.append(Verdict(alert, "withdrawn", crawl, all(it.subject != GONE for it in reasons)))
            if any(reason.provisional for case in cases for reason in case.reasons) and _is_recent(changes[0]):
                # What is known is said at once, and a later try adds to it.
                self._put_off.update(own)
                own = []
            await self._record(verdicts, own)

    async def _project(self, evidence: Evidence, name: str, unread: Iterable[str] = ()) -> Project:
        artefacts, statuses = await evidence.artefacts(name), await evidence.statuses(name)
        return Project(name, artefacts, statuses, self._pins.get(name, []), artefacts.keys() & unread)

    def _verdict(self, project: Project, release: str, case: _Case, crawl: int) -> Verdict:
        olds = [update.old.purl.release for update in case.updates if update.old and case.topic == "release"]
        previous = str(Counter(olds).most_common(1)[0][0]) if olds else None
        alert = Alert(self._source, release, case.reasons, previous, project.pin_for(release))
        return Verdict(alert, case.topic, crawl, case.topic == "mutated")

    async def _record(self, verdicts: Iterable[Verdict], items: Sequence[Queued]) -> None:
        kept = []
        for verdict in verdicts:
            alert = verdict.alert
            reasons = at_set_levels(alert.reasons, self._levels, alert.package)
            if reasons or verdict.corrections:
                kept.append(replace(verdict, alert=replace(alert, reasons=shortened(reasons))))
        if not kept and not items:
            return
        saved = []
        async with self._database.write() as transaction:
            if not await dequeue(transaction, items):
                return
            await save_pins(transaction, self._source, [pin for pins in self._pins.values() for pin in pins])
            for verdict in kept:
                package = verdict.alert.package
                recorded = await verdicts_on(transaction, package) if package else []
                if result := merge(verdict, recorded, transaction.began):
                    watchers = (await watchers_of(transaction, [_project_of(package or "")])).popitem()[1]
                    saved.append(
                        await save_verdict(transaction, replace(result, alert=with_watchers(result.alert, watchers)))
                    )
        for alert in saved:
            self._on_alert(alert)


async def _cases(evidence: Evidence, project: Project, changes: Sequence[Change]) -> list[_Case]:
    """What the changes to one release's artefacts call for. Raises _Wait."""
    cases = {topic: _Case(topic) for topic in list[Topic](("release", "late", "mutated"))}
    listings: dict[str, list[Change]] = defaultdict(list)
    for change in changes:
        if change.entry.kind != "status":
            listings[change.entry.listing].append(change)
    loaded: dict[str, ReleaseFacts] = {}

    async def load(listing: str) -> ReleaseFacts:
        if listing not in loaded:
            delisted = [it.entry] if (it := project.artefacts.get(listing)) and not it.is_listed else []
            loaded[listing] = ReleaseFacts.from_entries(parse_purl(listing), delisted + await evidence.entries(listing))
        return loaded[listing]

    for listing, own in sorted(listings.items()):
        purl, artefact = parse_purl(listing), project.artefacts.get(listing)
        cases["mutated"].reasons += [mutated(it) for it in own if is_mutation(it)]
        if not ecosystem_of(purl.type).is_judged:
            continue
        if amendments := _amendments(own):
            entries = await evidence.entries(listing)
            old = ReleaseFacts.from_entries(purl, undone(entries, amendments))
            cases["mutated"].updates.append(Update(ReleaseFacts.from_entries(purl, entries), old))
        elif any(it.type == "added" for it in own) and not (artefact and artefact.is_baseline):
            await _add_artefact(cases, project, listing, load, own[0])
    return list(cases.values())


async def _add_artefact(
    cases: dict[Topic, _Case],
    project: Project,
    listing: str,
    load: Callable[[str], Awaitable[ReleaseFacts]],
    first: Change,
) -> None:
    new = await load(listing)
    if new.ecosystem.is_build(new.purl) and not new.files:
        # It is queued again when its files are read.
        return
    if there := project.there_before(listing):
        cases["late"].reasons.append(late_artefact(new, [await load(it) for it in there]))
        cases["late"].updates.append(Update(new, await load(closest(listing, there))))
        return
    before = project.before(listing)
    if before in project.unread and _is_recent(first):
        raise _Wait
    old = await load(before) if before else None
    cases["release"].updates.append(Update(new, old, publishers=project.publishers_before(listing)))


def _is_recent(change: Change) -> bool:
    return change.at is not None and now() - change.at < _PATIENCE


def _amendments(changes: Sequence[Change]) -> list[Change]:
    """Those of an artefact's changes that altered it after it was first read.

    Any other addition is a part of it that could not be read before.
    """
    if any(it.entry.kind == "release" and it.type == "added" and not it.mutated for it in changes):
        return []
    if any(map(is_mutation, changes)):
        return list(changes)
    return [it for it in changes if _is_registrys_doing(it)]


def _is_registrys_doing(change: Change) -> bool:
    """Whether a change can alter what is installed while the artefact stays as it is."""
    entry = change.entry
    if entry.kind == "release":
        return "verified" in (change.before or {}).get("attrs", ())
    if entry.kind != "hook" or change.type == "removed":
        return False
    return change.type == "changed" or bool(entry.attrs.get("registry_only")) or entry.attrs.get("type") == "build"


def _project_of(purl: str) -> str:
    return purl.partition("?")[0].partition("@")[0]
