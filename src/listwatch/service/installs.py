"""What `identify` needs for a whole install: indexing the releases that its files name, and reading its lock files."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from listwatch.config.source import Source
from listwatch.crawl.crawler import Crawler
from listwatch.ecosystems.denylist import read_deny_lists
from listwatch.ecosystems.manifest import Pin, index_address
from listwatch.ecosystems.registries import Checkout, Registry
from listwatch.ecosystems.releases import is_same_release
from listwatch.errors import Busy, PageError, UsageError
from listwatch.identify.declarations import Declarations
from listwatch.identify.findings import Identification
from listwatch.identify.identify import identify_files
from listwatch.identify.inputs import FileSet
from listwatch.identify.installs import NamedRelease, named_releases
from listwatch.identify.policy import Policy
from listwatch.registry.choosing import Registries
from listwatch.registry.locked import LockRoutes, UnknownRegistry
from listwatch.registry.pool import NoSuchPackage, RegistryPool, about_login
from listwatch.registry.sources import askable, package_type, public_registry
from listwatch.registry.versions import named_for_registry
from listwatch.review.inputs import given_file
from listwatch.service.crawling import CrawlObserver, crawl_source
from listwatch.service.workspace import Workspace, usable
from listwatch.text.purl import Purl, parse_purl

#: The registry of each release.
_Places = dict[Purl, Registry]


def read_policy(locks: Sequence[Path], deny: Sequence[Path], index_url: str | None, notes: list[str]) -> Policy:
    """Raises UsageError. What a lock holds beside its pins is added to `notes`."""
    policy = Policy(read_deny_lists(deny))
    for path in locks:
        with TemporaryDirectory() as scratch:
            lock = given_file(path, Path(scratch, "lock")).read()
        types = {pin.type for pin in lock.pins}
        if not types:
            raise UsageError(f"{path} pins no package: give the lock file that the install was made from")
        policy.add_lock(lock, types.pop() if len(types) == 1 else None)
        asked = {index_address(index_url or public_registry(pin.type)) for pin in lock.pins[:1]}
        notes += [problem for problem in lock.unread.values() if lock.indexes.get(problem) not in asked]
    return policy


class NamedFetch:
    """Indexes the releases that files name, from the registries that their installers are set to."""

    def __init__(
        self, registry: str | None, index_url: str | None, observer: CrawlObserver | None, trust_project: bool
    ) -> None:
        self._given = {"registry": registry, "index_url": index_url}
        self._project = Checkout.at(Path.cwd(), is_trusted=trust_project)
        self._observer = observer or CrawlObserver()

    async def identify(self, workspace: Workspace, files: FileSet, policy: Policy) -> Identification:
        """What could not be indexed is among the answer's problems."""
        config = usable(workspace.config())
        named = await asyncio.to_thread(_wanted, files)
        registries = Registries(config, self._given, self._project)
        async with RegistryPool(registries) as pool:
            places, unasked = await _locate(pool, LockRoutes(registries, policy.pins), policy.pins, named)
            named = [it for it in named if all(purl in places for purl in it.purls)]
            named, refusals = await _existing(pool, places, named)
        problems = await self._crawl(workspace, registries, places, named)
        result = await identify_files(workspace.database, files, policy)
        # A build is looked for by the tags inside it, which are not always those in its name.
        doubted = {_folder(it.path) for it in result.findings if it.verdict in ("unknown", "modified")}
        if again := [it._replace(builds=()) for it in named if it.builds and _folder(it.file.shown) in doubted]:
            problems |= await self._crawl(workspace, registries, places, again)
            result = await identify_files(workspace.database, files, policy)
        for finding in result.findings:
            # What a hint would fetch has been asked for.
            finding.hint = None if "@" in (finding.suggestion or "") else finding.hint
            if finding.verdict in ("unknown", "modified") and finding.path in refusals:
                finding.note = "; ".join(filter(None, (finding.note, refusals[finding.path])))
        result.problems += [problem for some in problems.values() for problem in some] + unasked
        return result

    async def _crawl(
        self, workspace: Workspace, registries: Registries, places: _Places, named: Sequence[NamedRelease]
    ) -> dict[str, list[str]]:
        """The problems, by source."""
        crawler, problems = Crawler(workspace.database, self._observer), {}
        for source, registry in _sources(registries, places, named):
            crawler.share_hosts([*registries.config.sources.values(), source])
            with self._observer.running():
                report = await crawl_source(crawler, self._observer, source)
            said = [str(report)] if isinstance(report, Busy) else list(map(str, report.problems))
            problems[source.name] = [f"not indexed: {it}{about_login([registry])}" for it in said]
        return problems


async def _locate(
    pool: RegistryPool, routes: LockRoutes, pins: Sequence[Pin], named: Sequence[NamedRelease]
) -> tuple[_Places, list[str]]:
    """The releases' registries, and why the others are not looked up. Raises UsageError for a faulty setting."""
    locked = {pin.purl.project: pin for pin in pins if not pin.origin}
    candidates, unasked = {}, []
    for purl in dict.fromkeys(purl for release in named for purl in release.purls):
        try:
            candidates[purl] = routes.registries_for(locked[purl.project]) if purl.project in locked else []
        except UnknownRegistry as error:
            unasked.append(f"not indexed: {purl}: {error}")
    found = await asyncio.gather(*(pool.locate(*it) for it in candidates.items()))
    return dict(zip(candidates, map(askable, found), strict=True)), unasked


def _sources(registries: Registries, places: _Places, named: Sequence[NamedRelease]) -> list[tuple[Source, Registry]]:
    """For each registry, a source of the releases that it has."""
    groups: dict[tuple[str, str], list[tuple[Purl, NamedRelease]]] = {}
    for release in named:
        for purl in release.purls:
            groups.setdefault((purl.type, places[purl].url), []).append((purl, release))
    sources = []
    for (purl_type, _), group in sorted(groups.items()):
        keys, extractor, registry = {}, package_type(purl_type), places[group[0][0]]
        if extractor and extractor.builds_key and all(release.builds for _, release in group):
            keys[extractor.builds_key] = sorted({glob for _, release in group for glob in release.builds})
        source = registries.source_at(registry, [purl for purl, _ in group], keys)
        sources.append((named_for_registry(source, f"identify-{purl_type}"), registry))
    return sources


def _wanted(files: FileSet) -> list[NamedRelease]:
    declarations = Declarations(files.files)
    found = named_releases(declarations, files.files)
    return [it for it in found if package_type(it.purls[0].type) and not files.ignores(it.file.shown, it.purls[0])]


def _folder(path: str | None) -> str:
    return (path or "").rpartition("/")[0]


async def _existing(
    pool: RegistryPool, places: _Places, named: Sequence[NamedRelease]
) -> tuple[list[NamedRelease], dict[str | None, str]]:
    """The required releases and the guesses that are right; and by path, why all of a file's guesses failed.

    Guesses are tried before the crawl, in which each wrong one would be recorded as a failure.
    """
    kept, refusals = [it for it in named if it.is_required], dict[str | None, str]()
    guesses = [it for it in named if not it.is_required]
    packages = {purl.project: places[purl] for guess in guesses for purl in guess.purls}
    faults = dict[Purl, str]()
    found = await asyncio.gather(*(_releases_of(pool, *it, faults) for it in packages.items()))
    offered = dict(zip(packages, found, strict=True))
    for guess in guesses:
        if purls := [it for it in guess.purls if any(is_same_release(it, other) for other in offered[it.project])]:
            kept.append(guess._replace(purls=purls))
        else:
            why = next((faults[it.project] for it in guess.purls if it.project in faults), "the registry lacks that")
            refusals[guess.file.shown] = f"it seems to name {guess.purls[0]}, but {why}"
    return kept, refusals


async def _releases_of(pool: RegistryPool, package: Purl, registry: Registry, faults: dict[Purl, str]) -> list[Purl]:
    try:
        _, found = await pool.find([registry], package)
    except NoSuchPackage:
        return []
    except PageError as error:
        faults[package] = str(error)
        return []
    return [parse_purl(it.listing) for it in found.listed if it.kind == "release"]
