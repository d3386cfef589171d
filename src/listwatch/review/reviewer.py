"""Reading the releases that a lock change brings in, side by side, and gathering the reasons against each."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import NamedTuple, Protocol

from listwatch.alerts.facts import Lookup, ReleaseFacts, Update
from listwatch.alerts.judge import judge_artefact, judge_dependencies
from listwatch.alerts.withdrawals import GONE, withdrawn
from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.denylist import DenyList
from listwatch.ecosystems.manifest import BundledIn, Pin
from listwatch.ecosystems.releases import is_sdist
from listwatch.errors import PageError
from listwatch.model.alert import Reason
from listwatch.model.entry import Entry
from listwatch.review import mismatch
from listwatch.review.changes import LockChange, all_digests, is_bundled
from listwatch.text.purl import parse_purl

_PACKAGES_AT_ONCE = 8
_ONE_UPLOAD = timedelta(minutes=10)


class NoSuchPackage(PageError):
    """The registry answered that it does not have the package."""


class RegistryPackage(NamedTuple):
    #: The `release` entries of all its versions, and any `status` entries.
    listed: list[Entry]
    #: Gives a listing's entries, and why they may not be all. Raises PageError.
    contents: Callable[[str], Awaitable[tuple[list[Entry], list[str]]]]


class Registry(Protocol):
    async def package(self, name: str) -> RegistryPackage:
        """Raises PageError."""

    async def look_up(self, name: str, spec: str, dependent: str) -> Lookup: ...

    def addresses(self, name: str) -> tuple[str, str]:
        """The registry that is asked for a package, and then the public one."""


@dataclass(slots=True)
class ReleaseFindings:
    """What was found of one release."""

    change: LockChange
    reasons: list[Reason] = field(default_factory=list)
    #: Why it could not be judged, or not whole.
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    #: What an acceptance is bound to: the digests of the artefacts that the lock allows.
    digests: frozenset[str] = frozenset()
    #: Those that add dependencies, which are judged once every changed package has been read.
    updates: list[Update] = field(default_factory=list)
    #: The release as its dependents see it.
    lookup: Lookup | None = None
    #: Whether the registry answered that it has no such package.
    is_absent: bool = False


def check_offline(change: LockChange, deny: DenyList) -> ReleaseFindings:
    """What can be said without a request."""
    reasons = list(mismatch.denied(deny, change))
    if change.sort != "unchanged":
        reasons += mismatch.without_registry(change)
    return ReleaseFindings(change, reasons, digests=all_digests(change.pins))


def needs_registry(change: LockChange) -> bool:
    return change.sort != "unchanged" and not all(pin.origin for pin in change.pins)


class Reviewer:
    """Completes the findings on the releases of one registry. `on_done` hears of each that has been read."""

    def __init__(
        self, registry: Registry, deny: DenyList, usual_hosts: frozenset[str], on_done: Callable[[int], None]
    ) -> None:
        self._registry = registry
        self._deny = deny
        self._usual_hosts = usual_hosts
        self._on_done = on_done
        self._slots = asyncio.Semaphore(_PACKAGES_AT_ONCE)
        self._locked: dict[str, list[ReleaseFindings]] = {}
        self._bundles: dict[tuple[str, str], set[str]] = {}

    async def complete(self, findings: Sequence[ReleaseFindings]) -> None:
        """`findings` has every release of the lock, also the unchanged."""
        for found in findings:
            self._locked.setdefault(found.change.purl.name, []).append(found)
        changed = ([it for it in group if needs_registry(it.change)] for group in self._locked.values())
        await asyncio.gather(*(self._package(group) for group in changed if group))
        await asyncio.gather(*(self._dependencies(found) for found in findings if found.updates))
        for found in findings:
            if found.is_absent and is_bundled(found.change.pins):
                await self._bundled(found)

    async def _package(self, group: list[ReleaseFindings]) -> None:
        async with self._slots:
            try:
                package = await self._registry.package(group[0].change.purl.name)
            except PageError as error:
                for found in group:
                    found.problems.append(str(error))
                    found.is_absent = isinstance(error, NoSuchPackage)
            else:
                for found in group:
                    await self._release(found, _Artefacts(package, found))
        self._on_done(len(group))

    async def _release(self, found: ReleaseFindings, artefacts: "_Artefacts") -> None:
        change, purl = found.change, found.change.purl
        listed = artefacts.of_version(change.pins)
        statuses = [it for it in artefacts.statuses if it.key in (str(purl), str(purl.project))]
        found.reasons += withdrawn(listed, [], statuses, pinned=True) if listed else _gone(statuses)
        if not listed:
            return
        addresses = mismatch.Addresses(*self._registry.addresses(purl.name), self._usual_hosts)
        found.reasons += mismatch.against_registry(change, listed, addresses)
        for host in mismatch.mirrors(change, listed, addresses):
            found.notes.append(f"the lock takes packages from {host}, which passes as a mirror where digests agree")
        found.problems += filter(None, [mismatch.uncheckable(change.pins, listed)])
        allowed = mismatch.allowed(change.pins, listed)
        found.digests = mismatch.registry_digests(allowed) or found.digests
        found.reasons += mismatch.denied(self._deny, change, allowed)
        if change.sort == "checked":
            return
        before = mismatch.allowed(change.before, artefacts.of_version(change.before))
        if change.before and not before:
            was = change.before[0].version or "base's"
            found.notes.append(
                f"{purl.name} {purl.version} is compared with nothing: the registry has no {was} version"
            )
        new, old = _installed(allowed), _installed(before)
        if change.sort == "altered":
            new = [it for it in new if it not in old]
        judged = await asyncio.gather(*(self._artefact(found, artefacts, it, old) for it in new))
        # In the order of the artefacts, not of their arrival, so that the answer is the same each time.
        for update, reasons in filter(None, judged):
            found.reasons += reasons
            slim = Update(replace(update.new, files=[]), update.old and replace(update.old, files=[]))
            if slim.added_dependencies:
                found.updates.append(slim)
            if found.lookup is None or update.new.hooks:
                found.lookup = Lookup(slim.new, min((it.modified for it in artefacts.all if it.modified), default=None))

    async def _artefact(
        self, found: ReleaseFindings, artefacts: "_Artefacts", listing: str, earlier: list[str]
    ) -> tuple[Update, list[Reason]] | None:
        is_late = found.change.sort == "altered" and artefacts.came_after(listing, earlier)
        publishers = artefacts.publishers_before(listing)
        judged = await judge_artefact(listing, earlier, artefacts.facts, is_late=is_late, publishers=publishers)
        if judged is None:
            return None
        return judged.update, [*judged.reasons, *mismatch.denied(self._deny, found.change, judged.update.new.files)]

    async def _bundled(self, found: ReleaseFindings) -> None:
        """A package that was never published by itself is judged as part of those whose archives really hold it."""
        outers = [pin.bundled_in for pin in found.change.pins if pin.bundled_in]
        if all([it.path in await self._files_of(it) for it in outers]):
            found.problems.clear()
            found.notes.append(
                f"{found.change.purl.name} is not in the registry, and counts as part of {outers[0].name}"
            )

    async def _files_of(self, outer: BundledIn) -> set[str]:
        if (key := (outer.name, outer.version)) in self._bundles:
            return self._bundles[key]
        paths = self._bundles[key] = set()
        for found in self._locked.get(outer.name, ()):
            if needs_registry(found.change) and found.change.purl.version == outer.version:
                with suppress(PageError):
                    artefacts = _Artefacts(await self._registry.package(outer.name), found)
                    for entry in artefacts.of_version(found.change.pins):
                        facts = await artefacts.facts(entry.listing)
                        paths.update(it.key for it in (facts.files if facts else ()))
        return paths

    async def _dependencies(self, found: ReleaseFindings) -> None:
        for update in found.updates:
            if update.old is None:
                # What a new package needs and the project already has is no news.
                needs = [it for it in update.new.dependencies if not self._was_locked(it.name)]
                update = Update(replace(update.new, dependencies=needs), None)
            found.reasons += await judge_dependencies(update, self._look_up)

    def _was_locked(self, name: str) -> bool:
        return any(it.change.before for it in self._locked.get(name, ()))

    async def _look_up(self, name: str, spec: str, dependent: str) -> Lookup:
        """The version that the lock brings in, where it has one: that is what will be installed."""
        for found in reversed(self._locked.get(name, [])):
            if found.lookup and _fits(found.change.pins[0], spec):
                return found.lookup
        return await self._registry.look_up(name, spec, dependent)


class _Artefacts:
    """One package's artefacts, each read once. What cannot be read goes into the findings' problems."""

    def __init__(self, package: RegistryPackage, found: ReleaseFindings) -> None:
        self._package = package
        self._found = found
        self._reads: dict[str, asyncio.Task[ReleaseFacts | None]] = {}
        self.all = [it for it in package.listed if it.kind == "release"]
        self.statuses = [it for it in package.listed if it.kind == "status"]

    def of_version(self, pins: Sequence[Pin]) -> list[Entry]:
        pin = next((it for it in pins if not it.origin), None)
        if pin is None:
            return []
        fits = ecosystem_of(pin.type).fits_pin
        return [it for it in self.all if fits(parse_purl(it.listing).version or "", pin.version)]

    def came_after(self, listing: str, others: Sequence[str]) -> bool:
        """Whether a wheel may have been added after the others. A lock also gains wheels by covering more platforms."""
        times = {it.listing: it.modified for it in self.all}
        own, last = times[listing], max(filter(None, map(times.get, others)), default=None)
        return not is_sdist(parse_purl(listing)) and not (own and last and own - last <= _ONE_UPLOAD)

    def publishers_before(self, listing: str) -> frozenset[str]:
        moment = next(it.modified for it in self.all if it.listing == listing)
        earlier = (it for it in self.all if moment and it.modified and it.modified < moment)
        return frozenset(filter(None, (it.attrs.get("publisher") for it in earlier)))

    async def facts(self, listing: str) -> ReleaseFacts | None:
        if listing not in self._reads:
            self._reads[listing] = asyncio.create_task(self._read(listing))
        return await self._reads[listing]

    async def _read(self, listing: str) -> ReleaseFacts | None:
        purl = parse_purl(listing)
        try:
            entries, problems = await self._package.contents(listing)
        except PageError as error:
            self._found.problems.append(f"{purl.file_name or purl.version} could not be read: {error}")
            return None
        self._found.problems += problems
        if is_sdist(purl) and not any(it.kind == "hook" for it in entries):
            # The version has wheels, but the lock allows none of them.
            entries += filter(None, [ecosystem_of(purl.type).source_hook(purl)])
        return ReleaseFacts.from_entries(purl, entries)


def _installed(entries: Iterable[Entry]) -> list[str]:
    """The listings that an installer chooses among: an sdist only where there is no wheel."""
    listings = sorted(it.listing for it in entries)
    return [it for it in listings if not is_sdist(parse_purl(it))] or listings[:1]


def _gone(statuses: Sequence[Entry]) -> list[Reason]:
    # A stand-in for the release's entry, since a status reads otherwise for a release that nobody saw.
    said = withdrawn([Entry("release", "-", "-")], [], statuses, pinned=True)
    return [*said, Reason("withdrawn", "high", "the registry does not list this version", None, GONE)]


def _fits(pin: Pin, spec: str) -> bool:
    try:
        return spec in ("", "*") or ecosystem_of(pin.type).range_test(spec)(pin.version)
    except ValueError:
        return False
