"""Reviewing a lock file, or a change to one, against the registries of its packages."""

import asyncio
import re
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from listwatch.alerts.judge import shortened
from listwatch.config.loading import Config
from listwatch.config.source import Source
from listwatch.crawl.lookup import CachingReader, PackagePage, PackageReader
from listwatch.crawl.plan import Plan, plan_for
from listwatch.ecosystems.denylist import DenyList, read_deny_lists
from listwatch.ecosystems.manifest import Manifest, without_secrets
from listwatch.ecosystems.python.artefacts import parse_version
from listwatch.ecosystems.python.pip_config import configured_index
from listwatch.ecosystems.releases import is_sdist
from listwatch.errors import FetchError, NoIndex, PageError, StoreError, UsageError
from listwatch.extract.base import RegistryAccess
from listwatch.extract.packages import is_skipped
from listwatch.extract.sites.npm.options import default_registry
from listwatch.extract.sites.pypi.options import default_index
from listwatch.fetch.fetcher import Fetcher
from listwatch.fetch.origins import is_loopback
from listwatch.fetch.pacing import LocalBudget
from listwatch.model.alert import Alert, Note, RuleLevels, distinct_reasons
from listwatch.model.entry import Entry
from listwatch.model.page import Link
from listwatch.model.review import REVIEWED_FILE, Review, Unjudged
from listwatch.review.accepted import Acceptance, add_acceptances, read_acceptances
from listwatch.review.changes import LockChange, compare_locks
from listwatch.review.inputs import differs_from_revision, file_at_revision, given_file
from listwatch.review.mismatch import displacing, usual_hosts
from listwatch.review.reviewer import (
    NoSuchPackage,
    RegistryPackage,
    ReleaseFindings,
    Reviewer,
    check_offline,
    needs_registry,
)
from listwatch.service.judging import DependencyLookups
from listwatch.service.targets import make_source, with_registry, with_secrets
from listwatch.service.workspace import Locations, Workspace, usable
from listwatch.store.artefact_cache import ArtefactCache
from listwatch.text.purl import NORMALISED_NAMES, Purl, parse_purl
from listwatch.text.strings import counted
from listwatch.text.times import now
from listwatch.text.urls import host_of

_SORTS = ("checked", "bumped", "downgraded", "new", "altered", "removed", "unchanged", "skipped")
#: With this many failures and no answer, the rest would only sit out the same retries.
_FAILURES_TO_GIVE_UP = 8
#: Requests a second, and at once. Somebody waits for a review, which asks for less than an installer would.
_RATE, _AT_ONCE = 50, 8


class _SourceType(NamedTuple):
    """How the source type of the same name as a purl type is asked for exact versions."""

    key: str
    spell: Callable[[str, str], str]
    public: Callable[[], str]


_TYPES = {
    "npm": _SourceType("packages", "{}@{}".format, default_registry),
    "pypi": _SourceType(
        "projects", lambda name, it: f"{name}{'==' if parse_version(it) else '==='}{it}", default_index
    ),
}


async def review(
    where: Locations | Workspace,
    lock: Path,
    base: Path | None = None,
    *,
    revision: str | None = None,
    registry: str | None = None,
    index_url: str | None = None,
    deny: Sequence[Path] = (),
    skip: Sequence[str] = (),
    accept: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Review:
    """Judge `lock` against the file `base`, against itself at a git `revision`, or alone. Raises UsageError.

    The index is only a cache of what published files hold, so the answer does not depend on it.
    """
    if base and revision is not None:
        raise UsageError("give either two lock files, or one and --base")
    config = usable(where.config() if isinstance(where, Workspace) else where.read_config())
    acceptances, deny_list = read_acceptances(Path(REVIEWED_FILE)), read_deny_lists(deny)
    result = Review()
    old, new, access = _read_locks(lock, base, revision, {"npm": registry, "pypi": index_url}, result)
    if deny:
        result.notes += _deny_notes(deny_list, {pin.type for pin in new.pins})
    changes, removed = compare_locks(old.pins if old else None, new.pins)
    kept = [change for change in changes if not _is_skipped(change, skip)]
    counts = Counter(it.sort for it in kept) + Counter(removed=removed, skipped=len(changes) - len(kept))
    result.counts = {sort: counts[sort] for sort in _SORTS if counts[sort]}
    _add_unread(result, old or Manifest(), new, skip)

    findings = [check_offline(change, deny_list) for change in kept]
    asked = [it for it in findings if needs_registry(it.change)]
    for found in asked:
        if found.change.purl.type not in _TYPES:
            found.problems.append(f"packages of the type {found.change.purl.type} are not read")
    done, total = 0, sum(not it.problems for it in asked)

    def advance(count: int) -> None:
        nonlocal done
        progress(done := done + count, total)

    async def ask(purl_type: str, cache: ArtefactCache | None) -> None:
        own = [it for it in findings if it.change.purl.type == purl_type]
        source = _source(config, access[purl_type], [it.change for it in own if needs_registry(it.change)], skip)
        async with open_registry(source, cache) as opened:
            hosts = usual_hosts(old.pins if old else [], new.pins)
            await Reviewer(opened, deny_list, hosts, advance).complete(own)

    if types := sorted(_TYPES.keys() & {it.change.purl.type for it in asked}):
        advance(0)
        async with _open_cache(where, result) as cache:
            await asyncio.gather(*(ask(it, cache) for it in types))
    # A lock can give any download a name that is skipped, so that name must not hide what it takes the place of.
    findings += [ReleaseFindings(it, list(displacing(it))) for it in changes if _is_skipped(it, skip)]
    _conclude(result, findings, config.settings.alerts, acceptances, accept=accept)
    rests_on_file = not accept and any(it.acknowledged for it in result.alerts)
    if revision is not None and rests_on_file and differs_from_revision(Path(REVIEWED_FILE), revision):
        result.notes.append(f"this change also alters {REVIEWED_FILE}: see that you agree with what it accepts")
    return result


def _read_locks(
    lock: Path, base: Path | None, revision: str | None, given: Mapping[str, str | None], result: Review
) -> tuple[Manifest | None, Manifest, dict[str, RegistryAccess]]:
    """The base, the lock, and the way to the registry of each type in the lock."""
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        new_file, old_file = given_file(lock, scratch / "new"), given_file(base, scratch / "base") if base else None
        if revision is not None:
            old_file = file_at_revision(lock, revision, scratch / "base")
            if not old_file.exists:
                result.notes.append(f"{revision} has no {lock}, so every package is new")
        try:
            index = configured_index() if given["pypi"] is None else given["pypi"]
        except ValueError as error:
            raise UsageError(str(error)) from None
        # A requirements file may repeat the index that is asked, which is compared without its password.
        plain_index = re.sub(r"(?<=://)[^/]*@", "", index or default_index())
        old = old_file.read(plain_index, may_be_blank=True) if old_file else None
        new = new_file.read(plain_index)
        types = {pin.type for pin in new.pins}
        if old and old.pins and types and types.isdisjoint(pin.type for pin in old.pins):
            raise UsageError(f"{old_file and old_file.label} and {lock} hold the packages of different ecosystems")
        # The change under review must not choose the registry that vouches for it, nor where tokens are sent.
        project = None if given["npm"] and revision is None else (old_file or new_file).path.absolute().parent
        urls = {"npm": given["npm"], "pypi": index}
        access = {it: with_registry({"type": it}, urls[it], project) for it in types & _TYPES.keys()}
        if "npm" in access and _names_other_registries(lock.absolute().parent, given["npm"], access["npm"]):
            result.notes.append(f"the .npmrc of {lock} names a registry that was not asked: a change cannot choose one")
        return old, new, access


def _names_other_registries(project: Path, given: str | None, used: RegistryAccess) -> bool:
    try:
        return with_registry({"type": "npm"}, given, project).keys != used.keys
    except UsageError:
        return True


def _deny_notes(deny_list: DenyList, types: set[str]) -> list[str]:
    """What the list can find in a lock of these purl types, so that a pass is not taken for more."""
    notes = [f"the deny list has {counted(len(deny_list), 'entry', 'entries')}"]
    if deny_list.left_out:
        notes[0] += f", beside {deny_list.left_out:,} for ecosystems that are not read"
    if deny_list.types and (missed := sorted(types - deny_list.types)):
        notes.append(f"the deny list names no package of the type {' or '.join(missed)}, which the lock holds")
    if deny_list.has_digests:
        notes.append("a denied digest is found only if the lock or registry gives it, or in a changed release")
    return notes


def _is_skipped(change: LockChange, skip: Sequence[str]) -> bool:
    # Not by an alias, which a lock can give to any package.
    purl = change.purl
    names = (purl.name, f"pkg:{purl.type}/{purl.name}")
    return any(is_skipped(name, skip, NORMALISED_NAMES.get(purl.type, str.lower)) for name in names)


def _add_unread(result: Review, old: Manifest, new: Manifest, skip: Sequence[str]) -> None:
    """What the lock holds beside its pins is not judged. It fails the review unless the base held the same."""
    unread = [
        (reason in old.unread, Unjudged("", problem))
        for reason, problem in new.unread.items()
        if not (problem in new.subjects and is_skipped(new.subjects[problem], skip))
    ]
    unread += [
        (it in old.loose, Unjudged(f"{it.name} {it.specifier}".strip(), "it is not pinned to one version"))
        for it in dict.fromkeys(new.loose)
        if not is_skipped(it.name, skip)
    ]
    result.unjudged += [it for is_old, it in unread if not is_old]
    if carried := [": ".join(filter(None, it)) for is_old, it in unread if is_old]:
        more = f" (and {len(carried) - 1:,} more)" if len(carried) > 1 else ""
        result.notes.append(f"as in the base, and not judged: {carried[0]}{more}")


def _source(config: Config, access: RegistryAccess, changes: Sequence[LockChange], skip: Sequence[str]) -> Source:
    pins = (pin for change in changes for pin in (*change.pins, *change.before))
    return exact_source(config, "review", access, (pin.purl for pin in pins if not pin.origin), skip)


def exact_source(
    config: Config, name: str, access: RegistryAccess, releases: Iterable[Purl], skip: Sequence[str] = ()
) -> Source:
    """A source of exactly these releases, unfiltered, and at a pace that somebody can wait for."""
    source_type = _TYPES[access.keys["type"]]
    wanted = sorted({source_type.spell(it.name, it.version or "") for it in releases})
    keys = {**access.keys, source_type.key: wanted, "catch_up": False, "skip": list(filter(str.strip, skip))}
    source = with_secrets(make_source(config, name, keys), access.secrets)
    if source.rate is None and not is_loopback(host_of(source.options.url) or ""):
        source = replace(source, rate=_RATE)
    # A filter in [defaults] is meant for what is indexed, and here it would hide files from the rules.
    return replace(source, include=(), exclude=(), ignore_fields=(), concurrency=max(source.concurrency, _AT_ONCE))


@asynccontextmanager
async def _open_cache(where: Locations | Workspace, result: Review) -> AsyncIterator[ArtefactCache | None]:
    """The index, if there is one. A fault of it costs time and nothing else."""
    cache = fault = None
    async with AsyncExitStack() as stack:
        try:
            if isinstance(where, Locations):
                where = await stack.enter_async_context(where.open(create=where.names_index))
            cache = ArtefactCache(where.database)
        except NoIndex:
            pass
        except StoreError as error:
            fault = str(error)
        yield cache
        if cache:
            await cache.save()
            fault = cache.fault
    if fault:
        result.notes.append(f"the index could not be used as a cache: {without_secrets(fault)}")


class _OpenRegistry:
    """A source's registry, as the `Reviewer` asks it."""

    def __init__(self, plan: Plan, reader: PackageReader) -> None:
        self._plan = plan
        self._reader = reader
        self._links = {link.section.partition("/")[2]: link for link in plan.start.links}
        self._failures, self._has_answered = 0, False
        self.look_up = DependencyLookups(reader)

    async def package(self, name: str) -> RegistryPackage:
        registry, link = self.addresses(name)[0], self._links[name]
        if self._failures >= _FAILURES_TO_GIVE_UP and not self._has_answered:
            raise PageError(f"{registry} was not asked: it has failed for every package so far")
        try:
            # As in a lookup, a package that is absent is an answer and no failure.
            page = await self._reader.page(replace(link, data={**link.data, "lookup": True}, if_missing="skip"))
        except FetchError as error:
            self._failures += 1
            raise PageError(f"{registry} could not be read: {error}") from None
        self._has_answered = True
        if page.problems:
            raise PageError("; ".join(page.problems))
        if not page.listed:
            raise NoSuchPackage(f"{registry} does not have the package")
        return RegistryPackage(page.listed, partial(self._contents, page))

    async def _contents(self, package: PackagePage, listing: str) -> tuple[list[Entry], list[str]]:
        links = [it for it in package.links if it.listing == listing]
        if not (is_sdist(parse_purl(listing)) or any(not it.inline for it in links)):
            raise PageError("; ".join(package.unmet) or "the registry gives no address for it")
        pages = [await self._artefact(it) for it in links]
        return package.artefact(listing, pages), [problem for page in pages for problem in page.problems]

    async def _artefact(self, link: Link) -> PackagePage:
        # Naming a wheel's publisher costs a request of its own, for a reason that is never high.
        link = replace(link, data={key: it for key, it in link.data.items() if key != "attestations"})
        return await self._reader.page(link)

    def addresses(self, name: str) -> tuple[str, str]:
        source = self._plan.source
        own = source.options.registry_of(name) if source.type == "npm" else source.options.url
        return own, _TYPES[source.type].public()


@asynccontextmanager
async def open_registry(source: Source, cache: ArtefactCache | None) -> AsyncIterator[_OpenRegistry]:
    plan = plan_for(source)
    async with Fetcher(source, plan.origins, LocalBudget(), credentials=plan.extractor.credentials) as fetcher:
        yield _OpenRegistry(plan, CachingReader(plan, fetcher, cache))


def _conclude(
    result: Review,
    findings: Sequence[ReleaseFindings],
    levels: RuleLevels,
    acceptances: Sequence[Acceptance],
    *,
    accept: bool,
) -> None:
    """Turn the findings into the result's alerts, and mark or add those that are accepted."""
    added, today = [], now().replace(hour=0, minute=0, second=0, microsecond=0)
    for found in findings:
        change, purl = found.change, found.change.purl
        subject = f"{purl.name} {purl.version or ''}".strip()
        if found.problems:
            result.unjudged.append(Unjudged(subject, "; ".join(sorted(set(found.problems))[:3])))
        result.notes += [note for note in found.notes if note not in result.notes]
        if not (reasons := distinct_reasons(levels.apply(found.reasons, [purl.name]))):
            continue
        before = str(change.before[0].purl) if change.before else None
        alert = Alert("review", str(purl), shortened(reasons), None if before == str(purl) else before)
        alert.pinned = str(purl) if change.sort == "checked" else before
        result.alerts.append(alert)
        if alert.level == "high":
            needed = Acceptance.of(str(purl), found.digests, reasons, today)
            given = next((it for it in acceptances if it.covers(needed)), None)
            if given is None and accept:
                added.append(given := needed)
            if given:
                alert.acknowledged_at = given.on
                alert.notes = [Note(given.on, given.note)] if given.note else []
    if added:
        add_acceptances(Path(REVIEWED_FILE), added)
        result.notes.append(f"{counted(len(added), 'release')} added to {REVIEWED_FILE}: commit that file")
    result.alerts.sort(key=lambda it: (it.level != "high", it.acknowledged))
    for number, alert in enumerate(result.alerts, 1):
        alert.id = number
