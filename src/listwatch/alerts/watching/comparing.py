"""Judging indexed artefacts against each other, as far as they could be read.

What is unread is never taken for empty. A comparison that lacks something says what it can, marks that as provisional,
and names the problem, so that it is tried again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

from listwatch.alerts.facts import ReleaseFacts, Update
from listwatch.alerts.hooks import command_of
from listwatch.alerts.judge import ArtefactJudgement, judge_artefact, judge_dependencies, judge_update
from listwatch.alerts.mutations import undone
from listwatch.alerts.watching.merging import Observation
from listwatch.alerts.watching.planning import comparison_of
from listwatch.alerts.watching.source import WatchedSource
from listwatch.alerts.watching.stored import StoredProject
from listwatch.alerts.watching.tasks import ArtefactTask, Attempt, is_overdue
from listwatch.model.entry import Change, Entry
from listwatch.store.alerts.pending import Pending, new_pending
from listwatch.text.purl import parse_purl
from listwatch.text.times import now

#: Releases are judged from the oldest, so that the one just read is the next one's predecessor.
_READINGS_KEPT = 4


class Extent(Enum):
    """How much is known of an artefact."""

    NOTHING = 0
    #: Its own hooks, dependencies and commands, as its package's page declares them.
    DECLARED = 1
    FILES = 2


@dataclass(frozen=True, slots=True)
class KnownArtefact:
    facts: ReleaseFacts
    extent: Extent = Extent.FILES
    #: Why more may be known later. None if it was read whole, or never will be.
    problem: str | None = None


class Comparer:
    """Makes the comparisons of one project."""

    def __init__(self, source: WatchedSource, stored: StoredProject) -> None:
        self._source = source
        self._stored = stored
        self._project = stored.project
        self._readings: dict[str, KnownArtefact] = {}

    async def attempt(self, task: Pending, comparison: ArtefactTask, crawl: int) -> Attempt:
        listing, attempt = comparison.listing, Attempt(task)
        if listing not in self._project.artefacts:
            attempt.abandoned.add(comparison.release)
            return attempt
        if not all(earlier in self._project.artefacts for earlier in comparison.earlier):
            # It was pruned meanwhile.
            comparison = comparison_of(self._project, listing)
        new = await self._read(listing)
        earlier, problem = await self._read_earlier(comparison, is_overdue(task, now()))
        problem = new.problem or problem
        if judgement := await self._judge(comparison, new, earlier, may_wait=not is_overdue(task, now())):
            seen, lookup_problem = await self._observation(judgement, comparison, crawl)
            if problem:
                seen.reasons = [replace(reason, provisional=True) for reason in seen.reasons]
            attempt.observations.append(seen)
            problem = problem or lookup_problem
        if not self._project.artefacts[listing].is_listed:
            attempt.abandoned.add(comparison.release)
        elif problem:
            attempt.problems[comparison.release] = problem
        return attempt

    async def attempt_amended(self, listing: str, amendments: Sequence[Change]) -> Attempt:
        """Judge a published artefact against what it was before these changes."""
        purl, entries = parse_purl(listing), await self._entries(listing)
        if (page := self._project.unread.get(listing)) and not page.has_contents:
            entries = _unverified(entries)
        old = ReleaseFacts.from_entries(purl, undone(entries, amendments))
        judgement = judge_update(Update(ReleaseFacts.from_entries(purl, entries), old))
        added = tuple(dependency.name for dependency in judgement.update.added_dependencies)
        rest, release = ArtefactTask(listing, "mutated", dependencies=added), str(purl.release)
        seen, problem = await self._observation(judgement, rest, amendments[-1].crawl)
        return Attempt(new_pending(release, rest.to_text()), [seen], {release: problem} if problem else {})

    async def _read_earlier(self, comparison: ArtefactTask, is_overdue: bool) -> tuple[list[KnownArtefact], str | None]:
        """What to compare with, and why that may not be final."""
        readings = [await self._read(listing) for listing in comparison.earlier]
        lacking = [reading for reading in readings if reading.problem or reading.extent != Extent.FILES]
        if not lacking:
            return readings, None
        first = lacking[0]
        if comparison.topic == "release" and (is_overdue or not first.problem):
            if first.extent == Extent.FILES:
                return readings, None
            if whole := self._project.before(comparison.listing, whole=True):
                return [await self._read(whole)], None
        name = first.facts.purl.file_name or first.facts.purl.version
        return readings, first.problem and f"{name}, which it is compared with, could not be read: {first.problem}"

    async def _judge(
        self, comparison: ArtefactTask, new: KnownArtefact, earlier: Sequence[KnownArtefact], *, may_wait: bool
    ) -> ArtefactJudgement | None:
        """None if too little is known to say anything."""
        facts = new.facts
        if new.extent == Extent.NOTHING:
            return None
        if facts.ecosystem.is_build(facts.purl) and not facts.files:
            # Its site has not analysed it yet. It is queued again when its files are listed.
            return None
        if comparison.dependencies:
            others = [it for it in facts.dependencies if it.name not in comparison.dependencies]
            return ArtefactJudgement(Update(facts, replace(facts, dependencies=others)), [])
        if may_wait and any(reading.problem and reading.extent == Extent.NOTHING for reading in earlier):
            return None
        known = {str(it.facts.purl): it.facts for it in earlier if it.extent != Extent.NOTHING}
        if may_wait and any(reading.problem and reading.extent == Extent.DECLARED for reading in earlier):
            # A hook that no metadata shows may have been there before.
            facts = replace(facts, hooks=[it for it in facts.hooks if command_of(it) and not it.attrs.get("bundled")])

        async def load(wanted: str) -> ReleaseFacts:
            return facts if wanted == comparison.listing else known.get(wanted) or (await self._read(wanted)).facts

        listing, is_late = comparison.listing, comparison.topic == "late"
        if is_late or not known:
            return await judge_artefact(listing, list(known), load, is_late=is_late)
        publishers, older = self._project.publishers_before(listing), self._project.before(next(iter(known)))
        return await judge_artefact(listing, list(known), load, publishers=publishers, older=older)

    async def _observation(
        self, judgement: ArtefactJudgement, comparison: ArtefactTask, crawl: int
    ) -> tuple[Observation, str | None]:
        """The judgement with what the registry says of new dependencies, and why one of them could not be read."""
        update = judgement.update
        on_dependencies = await judge_dependencies(update, self._source.look_up)
        previous = str(update.old.purl.release) if update.old and comparison.topic == "release" else None
        reasons = [*judgement.reasons, *on_dependencies]
        seen = Observation(str(update.new.purl.release), comparison.topic, crawl, reasons, previous)
        return seen, next((reason.text for reason in on_dependencies if reason.provisional), None)

    async def _read(self, listing: str) -> KnownArtefact:
        reading = self._readings.pop(listing, None) or await self._read_anew(listing)
        self._readings[listing] = reading
        if len(self._readings) > _READINGS_KEPT:
            del self._readings[next(iter(self._readings))]
        return reading

    async def _read_anew(self, listing: str) -> KnownArtefact:
        purl, page = parse_purl(listing), self._project.unread.get(listing)
        entries = await self._entries(listing)
        if page is None:
            return KnownArtefact(ReleaseFacts.from_entries(purl, entries))
        problem = page.problem if self._project.artefacts[listing].is_listed else None
        if page.problem is None and self._project.artefacts[listing].is_listed:
            # The crawls no longer come by this artefact, so nothing else will read it.
            fetched, problem = await self._source.read_artefact(listing)
            if not problem:
                return KnownArtefact(ReleaseFacts.from_entries(purl, fetched))
        if page.has_contents:
            return KnownArtefact(ReleaseFacts.from_entries(purl, entries), Extent.FILES, problem)
        declared = self._source.declared(page.link)
        known = {entry.identity: entry for entry in (*(declared or ()), *entries)}
        is_described = declared is not None or any(entry.kind != "release" for entry in entries)
        extent = Extent.DECLARED if is_described else Extent.NOTHING
        return KnownArtefact(ReleaseFacts.from_entries(purl, known.values()), extent, problem)

    async def _entries(self, listing: str) -> list[Entry]:
        entries = await self._stored.entries(listing)
        artefact = self._project.artefacts[listing]
        return entries if artefact.is_listed else [artefact.entry, *entries]


def _unverified(entries: Sequence[Entry]) -> list[Entry]:
    """A published artefact whose second download was cut short fails its digest, and has not changed for that."""
    return [
        replace(entry, attrs=entry.attrs | {"verified": None}) if entry.kind == "release" else entry
        for entry in entries
    ]
