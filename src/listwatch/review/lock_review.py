"""Reviewing one lock file against its base: what can be said offline, and then what the registries say."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from listwatch.config.loading import Config
from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.denylist import DenyList
from listwatch.ecosystems.manifest import Manifest, Pin
from listwatch.ecosystems.registries import Checkout, is_same_registry
from listwatch.errors import PageError, UsageError
from listwatch.extract.packages import is_skipped
from listwatch.model.alert import Reason
from listwatch.model.review import Unjudged
from listwatch.registry.choosing import Registries
from listwatch.registry.pool import RegistryPool
from listwatch.registry.sources import package_type
from listwatch.review import mismatch
from listwatch.review.changes import LockChange, compare_locks
from listwatch.review.inputs import LockFile
from listwatch.review.reviewer import ReleaseFindings, Reviewer, check_offline
from listwatch.review.sourcing import Origins, OwnRegistries, left_the_registry, registry_changes
from listwatch.text.purl import Purl, name_folding


@dataclass(frozen=True, slots=True)
class ReviewRules:
    """What holds for every lock of one review."""

    config: Config
    #: The registries that the user gave, by the name of their option.
    given: Mapping[str, str | None] = field(default_factory=dict)
    deny: DenyList = field(default_factory=DenyList)
    #: Whether any list was given. It may still be empty.
    deny_lists: bool = False
    skip: Sequence[str] = ()
    min_age: timedelta | None = None

    def skips(self, package: Purl) -> bool:
        # Not by an alias, which a lock can give to any package.
        names = (package.name, f"pkg:{package.type}/{package.name}")
        return any(is_skipped(name, self.skip, name_folding(package.type)) for name in names)


class LockReview:
    """Reads both files and judges what it can without a request. `ask` does the rest. Raises UsageError."""

    def __init__(
        self,
        rules: ReviewRules,
        lock: LockFile,
        base: LockFile | None,
        project: Checkout,
        *,
        unless_given: bool = False,
    ) -> None:
        """The settings of `project` choose the registries; with `unless_given`, not where the user gives one."""
        self.label = lock.label
        self.notes: list[str] = []
        self._rules = rules
        self._old = base.read(may_be_blank=True) if base else Manifest()
        is_new_list = base is not None and not base.exists and lock.path.suffix == ".txt"
        self._new = lock.read(may_be_blank=is_new_list)
        self._new.pins += _now_in_folders(self._old, self._new)
        self.types = {pin.type for pin in self._new.pins}
        if base and self._old.pins and self.types and self.types.isdisjoint(pin.type for pin in self._old.pins):
            raise UsageError(f"{base.label} and {lock.label} hold the packages of different ecosystems")
        if base and not base.exists:
            self.notes.append(f"there is no {base.label}, so every package is new")
        options = {ecosystem_of(purl_type).registries.option for purl_type in self.types}
        is_set_aside = unless_given and any(rules.given.get(option) is not None for option in options)
        self.registries = Registries(rules.config, rules.given, None if is_set_aside else project, sources="matching")
        self._origins = Origins(self.registries, (base or lock).project), Origins(self.registries, lock.project)
        self._note_unasked_registries(base is not None)

        changes, self.removed = compare_locks(self._old.pins if base else None, self._new.pins)
        self.findings = [check_offline(it, rules.deny, *self._origins) for it in changes if not rules.skips(it.purl)]
        self.skipped = [self._check_skipped(it) for it in changes if rules.skips(it.purl)]
        self.unread = self._unread()
        for found in self.findings:
            if found.needs_registry and package_type(found.change.purl.type) is None:
                found.problems.append(f"packages of the type {found.change.purl.type} are not read")
                found.needs_registry = False

    @property
    def has_news(self) -> bool:
        """Whether anything is to be said of the lock."""
        found = (*self.findings, *self.skipped)
        return bool(self.removed or self.unread or any(it.reasons or it.change.sort != "unchanged" for it in found))

    async def check_extra_indexes(self) -> None:
        """Find the releases that would come from another index than the extra one that has their package."""

        async def check(found: ReleaseFindings) -> None:
            if unasked := finder.kept_from(found.change):
                name, where = found.change.purl.name, " or ".join(it.url for it in unasked)
                found.notes.append(f"{name} is skipped, and was not looked up at {where}, which may be public")
            try:
                found.reasons += await finder.passing_an_extra_index(found.change)
            except PageError as error:
                found.problems.append(str(error))
                found.needs_registry = False

        changed = [found for found in self.findings if found.needs_registry]
        changed += [found for found in self.skipped if self._may_leave_an_extra_index(found.change)]
        async with RegistryPool(self.registries) as pool:
            finder = self._finder(pool)
            await asyncio.gather(*(check(found) for found in changed if not found.has_moved))

    def _may_leave_an_extra_index(self, change: LockChange) -> bool:
        """Whether the change touches a package that the base may have had from one of several indexes."""
        if change.sort == "unchanged" or not change.before or all(pin.origin for pin in change.pins):
            return False
        if package_type(change.purl.type) and self.registries.settings(change.purl.type).falls_back_to_public:
            return True
        return any(map(self._origins[0].extras_for, change.before))

    def hold_back_private_names(self, is_open: Callable[[ReleaseFindings, Reason], bool]) -> None:
        """A package that has left a private registry is looked up at no other until somebody accepts the move."""
        finder = self._finder(RegistryPool(self.registries))
        for found in self.findings:
            moves = [it for it in found.reasons if it.rule == "registry-changed" and is_open(found, it)]
            if moves and found.needs_registry and not self._stays_private(found.change, finder):
                found.needs_registry = False
                found.notes.append(f"{found.change.purl.name} is not looked up until its new registry is accepted")

    async def ask(self, pool: RegistryPool, on_done: Callable[[], None]) -> None:
        hosts = mismatch.usual_hosts(self._old.pins, self._new.pins)
        rules = self._rules
        reviewer = Reviewer(self._finder(pool), rules.deny, hosts, min_age=rules.min_age, on_done=on_done)
        await reviewer.complete(self.findings)

    def _finder(self, pool: RegistryPool) -> OwnRegistries:
        return OwnRegistries(self.registries, pool, self._old.pins, self._new.pins, self._origins, self._rules.skips)

    def _stays_private(self, change: LockChange, finder: OwnRegistries) -> bool:
        """Whether to ask about it tells no registry of a name that the base kept from it."""
        if any(map(self._origins[0].extras_for, change.before)):
            return False
        earlier = [origin.url for pin in change.before if (origin := self._origins[0].of(pin))]
        if any(is_same_registry(it, self.registries.public(change.purl.type).url) for it in earlier):
            return True
        return all(any(is_same_registry(it, asked.url) for it in earlier) for asked in finder.would_ask(change))

    def _check_skipped(self, change: LockChange) -> ReleaseFindings:
        """A lock can give any download a name that is skipped, so that name must not hide what it replaces."""
        reasons = [*mismatch.displacing(change), *registry_changes(change, *self._origins), *left_the_registry(change)]
        return ReleaseFindings(change, reasons)

    def _note_unasked_registries(self, has_base: bool) -> None:
        for purl_type in sorted(filter(package_type, self.types)):
            known = {it.url for it in self.registries.settings(purl_type).known}
            known |= self._origins[0].known(purl_type) if has_base else set()
            if self._origins[1].known(purl_type) - known:
                why = "a change cannot choose one" if has_base else "the given one is asked instead"
                self.notes.append(f"a setting beside {self.label} names a registry that was not asked: {why}")

    def _unread(self) -> list[Unjudged]:
        """What the lock holds beside its pins is not judged. It fails the review unless the base held the same."""
        old, new, skip = self._old, self._new, self._rules.skip
        unread = [
            (reason in old.unread, Unjudged("", problem))
            for reason, problem in new.unread.items()
            if not (problem in new.subjects and is_skipped(new.subjects[problem], skip))
            if not (problem in new.indexes and self._is_asked(new.indexes[problem]))
        ]
        unread += [
            (it in old.loose, Unjudged(f"{it.name} {it.specifier}".strip(), "it is not pinned to one version"))
            for it in dict.fromkeys(new.loose)
            if not is_skipped(it.name, skip)
        ]
        if carried := [": ".join(filter(None, it)) for is_old, it in unread if is_old]:
            more = f" (and {len(carried) - 1:,} more)" if len(carried) > 1 else ""
            self.notes.append(f"as in the base, and not judged: {carried[0]}{more}")
        return [it for is_old, it in unread if not is_old]

    def _is_asked(self, index: str) -> bool:
        """Whether an index that the file names for all its packages is among those that they are looked up at."""
        for purl_type in filter(package_type, self.types):
            asked = self.registries.registries_for(Purl(purl_type, ""))
            if any(it.url.rstrip("/") == index and not it.problem for it in asked):
                return True
        return False


def _now_in_folders(old: Manifest, new: Manifest) -> list[Pin]:
    """The editable folders that take the place of a package from a registry."""
    gone = {pin.purl.project for pin in old.pins if not pin.origin} - {pin.purl.project for pin in new.pins}
    return [pin for pin in new.presumed_members if pin.purl.project in gone]
