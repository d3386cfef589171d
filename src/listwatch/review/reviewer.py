"""Reading the releases that a lock change brings in, side by side, and gathering the reasons against each."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from listwatch.alerts.facts import Lookup, Update
from listwatch.alerts.judge import ArtefactJudgement, judge_artefact, judge_dependencies, naming_builds
from listwatch.alerts.lookups import DependencyLookups
from listwatch.alerts.withdrawals import GONE, withdrawn
from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.denylist import DenyList
from listwatch.ecosystems.manifest import BundledIn, Pin
from listwatch.errors import PageError
from listwatch.model.alert import Reason
from listwatch.model.entry import Entry
from listwatch.registry.client import RegistryClient, RegistryPackage
from listwatch.registry.locked import UnknownRegistry
from listwatch.registry.pool import NoSuchPackage
from listwatch.registry.sources import public_registry
from listwatch.review import mismatch
from listwatch.review.age import too_new, young_package
from listwatch.review.artefacts import Artefacts, installed
from listwatch.review.changes import LockChange, all_digests, compare_locks, is_bundled
from listwatch.review.denials import denied
from listwatch.review.sourcing import OneRegistry, Origins, PackageFinder, registry_changes
from listwatch.text.purl import Purl, parse_purl

_PACKAGES_AT_ONCE = 8


@dataclass(slots=True)
class ReleaseFindings:
    """What was found of one release."""

    change: LockChange
    reasons: list[Reason] = field(default_factory=list)
    #: Why it could not be judged, or not whole.
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    #: Whether its registry is to be asked about it.
    needs_registry: bool = False
    #: What an acceptance is bound to: the digests of the artefacts that the lock allows.
    digests: frozenset[str] = frozenset()
    #: When the newest of those artefacts was published, if the registry says.
    published: datetime | None = None
    #: For a release that was read: its package, and the listing of each artefact after that of its counterpart.
    package: RegistryPackage | None = None
    compared: list[tuple[str | None, str]] = field(default_factory=list)
    #: The comparisons that add dependencies, which are judged once every changed package has been read.
    updates: list[Update] = field(default_factory=list)
    #: The release as its dependents see it.
    lookup: Lookup | None = None
    #: Whether the registry answered that it has no such package.
    is_absent: bool = False
    #: Its purl as the registry spells it, such as 1.1 for a pin on 1.1.0. None if the registry did not list it.
    listed_as: str | None = None

    @property
    def has_moved(self) -> bool:
        return any(reason.rule == "registry-changed" for reason in self.reasons)


def check_offline(change: LockChange, deny: DenyList, base: Origins, new: Origins) -> ReleaseFindings:
    """What can be said without a request."""
    reasons = [*denied(deny, change), *registry_changes(change, base, new)]
    if change.sort != "unchanged":
        reasons += mismatch.without_registry(change)
    needs_registry = change.sort != "unchanged" and not all(pin.origin for pin in change.pins)
    return ReleaseFindings(change, reasons, needs_registry=needs_registry, digests=all_digests(change.pins))


async def judge_locks(base: Sequence[Pin], new: Sequence[Pin], client: RegistryClient) -> list[ReleaseFindings]:
    """Judge a change to a watched lock at its source's registry. Gives the releases that changed."""
    changes, _ = compare_locks(base, new)
    findings = [check_offline(change, DenyList(), Origins(), Origins()) for change in changes]
    foreign = await asyncio.to_thread(client.foreign_packages)
    for found in findings:
        found.needs_registry &= found.change.purl.name not in foreign
    # The source keeps watching a new release, so its age is no reason against it.
    reviewer = Reviewer(OneRegistry(client), DenyList(), mismatch.usual_hosts(base, new), min_age=timedelta())
    await reviewer.complete(findings)
    return [found for found in findings if found.change.sort != "unchanged"]


class Reviewer:
    """Completes the findings on the releases of one lock. `on_done` hears of each that has been read."""

    def __init__(
        self,
        finder: PackageFinder,
        deny: DenyList,
        usual_hosts: frozenset[str],
        *,
        min_age: timedelta | None = None,
        on_done: Callable[[], None] = lambda: None,
    ) -> None:
        self._finder = finder
        self._deny = deny
        self._usual_hosts = usual_hosts
        self._min_age = min_age
        self._on_done = on_done
        self._slots = asyncio.Semaphore(_PACKAGES_AT_ONCE)
        self._locked: dict[Purl, list[ReleaseFindings]] = {}
        self._bundles: dict[tuple[str, str], set[str]] = {}
        self._lookups: dict[RegistryClient, DependencyLookups] = {}

    async def complete(self, findings: Sequence[ReleaseFindings]) -> None:
        """`findings` has every release of the lock, also the unchanged."""
        for found in findings:
            self._locked.setdefault(found.change.purl.project, []).append(found)
        await asyncio.gather(*(self._find_and_judge(found) for found in findings if found.needs_registry))
        await asyncio.gather(*(self._judge_dependencies(found) for found in findings if found.updates))
        for found in findings:
            if found.is_absent and is_bundled(found.change.pins):
                await self._accept_if_bundled(found)

    async def _find_and_judge(self, found: ReleaseFindings) -> None:
        async with self._slots:
            try:
                package = await self._finder.find(found.change)
            except PageError as error:
                found.problems.append(str(error))
                found.is_absent = isinstance(error, NoSuchPackage)
                if isinstance(error, UnknownRegistry):
                    found.reasons += mismatch.unusual_addresses(found.change, self._usual_hosts)
            else:
                artefacts = Artefacts(package, found.problems)
                allowed = self._check_listing(found, artefacts)
                if allowed and found.change.sort != "checked":
                    await self._judge_contents(found, artefacts, allowed)
        self._on_done()

    def _check_listing(self, found: ReleaseFindings, artefacts: Artefacts) -> list[Entry]:
        """Hold the lock against what the registry lists. Gives the artefacts that the lock allows."""
        change, purl, client = found.change, found.change.purl, artefacts.package.client
        listed = artefacts.of_version(change.pins)
        statuses = [it for it in artefacts.statuses if it.key in (str(purl), str(purl.project))]
        if not listed:
            found.reasons += _not_listed(statuses)
            return []
        found.reasons += withdrawn(listed, [], statuses, pinned=True)
        # A service that only describes a registry's packages knows neither their addresses nor their digests.
        if client.source.type == purl.type:
            addresses = mismatch.Addresses(client.registry_of(purl.name), public_registry(purl.type), self._usual_hosts)
            found.reasons += mismatch.against_registry(change, listed, addresses)
            for host in mismatch.mirrors(change, listed, addresses):
                found.notes.append(f"the lock takes packages from {host}, which passes as a mirror where digests agree")
            found.problems += filter(None, [mismatch.uncheckable(change.pins, listed)])
        allowed = mismatch.allowed(change.pins, listed)
        found.listed_as = min((str(parse_purl(it.listing).release) for it in allowed), key=len)
        found.digests = mismatch.registry_digests(allowed) or found.digests
        found.reasons += denied(self._deny, change, allowed)
        self._check_age(found, artefacts.package, allowed)
        return allowed

    def _check_age(self, found: ReleaseFindings, package: RegistryPackage, allowed: Sequence[Entry]) -> None:
        found.published = max((it.modified for it in allowed if it.modified), default=None)
        if found.published:
            found.reasons += too_new(found.published, self._min_age)
        elif self._min_age:
            found.problems.append("the registry does not say when it was published, so --min-age cannot be held")
        if found.change.sort == "new" or found.has_moved:
            found.reasons += young_package(found.change.purl.name, package.first_published)

    async def _judge_contents(self, found: ReleaseFindings, artefacts: Artefacts, allowed: Sequence[Entry]) -> None:
        change = found.change
        before = mismatch.allowed(change.before, artefacts.of_version(change.before))
        if found.has_moved and not all_digests(change.before) & mismatch.registry_digests(before):
            # What this registry has under the base's version is not known to be what the base installed.
            before = []
        if change.before and not before:
            was = change.before[0].version or "base's"
            release = f"{change.purl.name} {change.purl.version}"
            found.notes.append(f"{release} is compared with nothing: the registry has no {was} version")
        new, old = installed(allowed), installed(before)
        if change.sort == "altered":
            new = [listing for listing in new if listing not in old]
        judgements = await asyncio.gather(*(self._judge_artefact(change, artefacts, it, old) for it in new))
        found.package = artefacts.package
        # In the order of the artefacts, not of their arrival, so that the answer is the same each time.
        found.reasons += naming_builds([reason for it in judgements if it for reason in it.reasons], new)
        for judgement in filter(None, judgements):
            update = judgement.update
            found.reasons += denied(self._deny, change, update.new.files)
            found.compared.append((str(update.old.purl) if update.old else None, str(update.new.purl)))
            slim = Update(replace(update.new, files=[]), update.old and replace(update.old, files=[]))
            if slim.added_dependencies:
                found.updates.append(slim)
            if found.lookup is None or update.new.hooks:
                found.lookup = Lookup(slim.new, artefacts.package.first_published)

    async def _judge_artefact(
        self, change: LockChange, artefacts: Artefacts, listing: str, earlier: list[str]
    ) -> ArtefactJudgement | None:
        is_late = change.sort == "altered" and artefacts.came_after(listing, earlier)
        publishers = artefacts.publishers_before(listing)
        return await judge_artefact(listing, earlier, artefacts.facts, is_late=is_late, publishers=publishers)

    async def _accept_if_bundled(self, found: ReleaseFindings) -> None:
        """A package that was never published by itself is judged as part of those whose archives really hold it."""
        purl = found.change.purl
        outers = [pin.bundled_in for pin in found.change.pins if pin.bundled_in]
        if all([outer.path in await self._files_of(purl.type, outer) for outer in outers]):
            found.problems.clear()
            found.notes.append(f"{purl.name} is not in the registry, and counts as part of {outers[0].name}")

    async def _files_of(self, purl_type: str, outer: BundledIn) -> set[str]:
        if (key := (outer.name, outer.version)) in self._bundles:
            return self._bundles[key]
        paths = self._bundles[key] = set()
        for found in self._locked.get(Purl(purl_type, outer.name), ()):
            if found.needs_registry and found.change.purl.version == outer.version:
                with suppress(PageError):
                    artefacts = Artefacts(await self._finder.find(found.change), found.problems)
                    for entry in artefacts.of_version(found.change.pins):
                        if facts := await artefacts.facts(entry.listing):
                            paths.update(file.key for file in facts.files)
        return paths

    async def _judge_dependencies(self, found: ReleaseFindings) -> None:
        purl_type = found.change.purl.type

        async def look_up(name: str, spec: str, dependent: str) -> Lookup:
            return await self._look_up(Purl(purl_type, name), spec, dependent, found.change)

        for update in found.updates:
            if update.old is None:
                # What a new package needs and the project already has is no news.
                needs = [it for it in update.new.dependencies if not self._was_locked(Purl(purl_type, it.name))]
                update = Update(replace(update.new, dependencies=needs), None)
            found.reasons += await judge_dependencies(update, look_up)

    def _was_locked(self, package: Purl) -> bool:
        return any(found.change.before for found in self._locked.get(package, ()))

    async def _look_up(self, package: Purl, spec: str, dependent: str, change: LockChange) -> Lookup:
        """The version that the lock brings in, where it has one: that is what will be installed."""
        locked = self._locked.get(package, [])
        for found in reversed(locked):
            if found.lookup and _fits(found.change.pins[0], spec):
                return found.lookup
        if any(found.has_moved for found in locked):
            return Lookup(problem="it comes from another registry than in the base")
        try:
            client = await self._finder.client_for(package, change)
        except PageError as error:
            return Lookup(problem=str(error))
        return await self._lookups.setdefault(client, DependencyLookups(client))(package.name, spec, dependent)


def _not_listed(statuses: Sequence[Entry]) -> list[Reason]:
    # A stand-in for the release's entry, since a status reads otherwise for a release that nobody saw.
    said = withdrawn([Entry("release", "-", "-")], [], statuses, pinned=True)
    return [*said, Reason("withdrawn", "high", "the registry does not list this version", None, GONE)]


def _fits(pin: Pin, spec: str) -> bool:
    try:
        return spec in ("", "*") or ecosystem_of(pin.type).range_test(spec)(pin.version)
    except ValueError:
        return False
