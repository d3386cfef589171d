"""What `identify` needs for a whole install: indexing the releases that its files name, and reading its lock files."""

import asyncio
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from listwatch.config.loading import Config
from listwatch.config.source import Source
from listwatch.crawl.crawler import Crawler
from listwatch.ecosystems.denylist import read_deny_lists
from listwatch.ecosystems.python.pip_config import configured_index
from listwatch.ecosystems.releases import is_same_release
from listwatch.errors import Busy, PageError, UsageError
from listwatch.extract.registry import extractor_class
from listwatch.extract.sites.pypi.options import default_index
from listwatch.identify.declarations import Declarations
from listwatch.identify.findings import Identification
from listwatch.identify.identify import identify_files
from listwatch.identify.inputs import FileSet
from listwatch.identify.installs import NamedRelease, named_releases
from listwatch.identify.policy import Policy
from listwatch.review.inputs import given_file
from listwatch.review.reviewer import NoSuchPackage, Registry
from listwatch.service.crawling import CrawlObserver, crawl_source
from listwatch.service.reviewing import exact_source, open_registry
from listwatch.service.targets import with_registry
from listwatch.service.workspace import Workspace, usable
from listwatch.text.purl import Purl, parse_purl

_FETCHED = ("npm", "pypi")
#: What is taken from a configured source of the same registry.
_REACH = ("username", "password", "headers", "ca_file", "allow_hosts", "robots", "rate")


def read_policy(locks: Sequence[Path], deny: Sequence[Path], index_url: str | None, notes: list[str]) -> Policy:
    """Raises UsageError. What a lock holds beside its pins is added to `notes`."""
    policy = Policy(read_deny_lists(deny))
    for path in locks:
        with TemporaryDirectory() as scratch:
            lock = given_file(path, Path(scratch, "lock")).read(index_url or default_index())
        types = {pin.type for pin in lock.pins}
        if not types:
            raise UsageError(f"{path} pins no package: give the lock file that the install was made from")
        policy.add_lock(lock, types.pop() if len(types) == 1 else None)
        notes += lock.unread.values()
    return policy


class NamedFetch:
    """Indexes the releases that files name, from the registries that their installers are set to."""

    def __init__(self, registry: str | None, index_url: str | None, observer: CrawlObserver | None = None) -> None:
        self._given = {"npm": registry, "pypi": index_url}
        self._observer = observer or CrawlObserver()

    async def identify(self, workspace: Workspace, files: FileSet, policy: Policy) -> Identification:
        """What could not be indexed is among the answer's problems."""
        config = usable(workspace.config())
        named = await asyncio.to_thread(_wanted, files)
        sources = _Sources(config, self._given)
        named, refusals = await _existing(sources, named)
        problems = await self._crawl(workspace, sources, named)
        result = await identify_files(workspace.database, files, policy)
        # A wheel is looked for by the tags inside it, which are not always those in its name.
        doubted = {_folder(it.path) for it in result.findings if it.verdict in ("unknown", "modified")}
        if again := [it._replace(builds=()) for it in named if it.builds and _folder(it.file.shown) in doubted]:
            problems |= await self._crawl(workspace, sources, again)
            result = await identify_files(workspace.database, files, policy)
        for finding in result.findings:
            # What a hint would fetch has been asked for.
            finding.hint = None if "@" in (finding.suggestion or "") else finding.hint
            if finding.verdict in ("unknown", "modified") and finding.path in refusals:
                finding.note = "; ".join(filter(None, (finding.note, refusals[finding.path])))
        result.problems += [problem for some in problems.values() for problem in some]
        return result

    async def _crawl(
        self, workspace: Workspace, sources: "_Sources", named: Sequence[NamedRelease]
    ) -> dict[str, list[str]]:
        """The problems, by source."""
        crawler, problems = Crawler(workspace.database, self._observer), {}
        for some in _by_type(named):
            source = sources.of(some)
            crawler.share_hosts([*sources.config.sources.values(), source])
            with self._observer.running():
                report = await crawl_source(crawler, self._observer, source)
            said = [str(report)] if isinstance(report, Busy) else list(map(str, report.problems))
            problems[source.name] = [f"not indexed: {it}" for it in said]
        return problems


class _Sources(NamedTuple):
    config: Config
    #: By purl type, the registry that the user gave.
    given: Mapping[str, str | None]

    def of(self, named: Sequence[NamedRelease]) -> Source:
        """A source for releases of one type, at the given registry, else the installer's, else a configured one."""
        releases = {purl for it in named for purl in it.purls}
        purl_type = named[0].purls[0].type
        try:
            given = self.given[purl_type] or (configured_index() if purl_type == "pypi" else None)
        except ValueError as error:
            raise UsageError(str(error)) from None
        access = with_registry({"type": purl_type}, given, Path.cwd())
        if all(it.builds for it in named):
            access.keys["wheels"] = sorted({glob for it in named for glob in it.builds})
        source = exact_source(self.config, "identify", access, releases)
        asked = source.options.url if given or "url" in access.keys else None
        configured = (it for _, it in sorted(self.config.sources.items()) if it.type == purl_type and it.enabled)
        if template := next((it for it in configured if asked in (None, it.options.url)), None):
            keys = access.keys | extractor_class(purl_type)(template.options).registry_keys()
            source = exact_source(self.config, "identify", access._replace(keys=keys), releases)
            reach = {name: it for name in _REACH if (it := getattr(template, name)) != getattr(Source, name, {})}
            source = replace(source, **reach)
        elif asked is None and (faulty := [*self.config.broken, *self.config.unusable]):
            # That source may name a private registry, and a private package's name must not go to the public one.
            raise UsageError(f"the source {faulty[0]} cannot be used: mend it, or give --index-url or --registry")
        # Two registries under one name would be recorded as each other's changes.
        digest = hashlib.sha256(source.options.url.encode()).hexdigest()[:6]
        return replace(source, name=f"identify-{purl_type}-{digest}")


def _wanted(files: FileSet) -> list[NamedRelease]:
    declarations = Declarations(files.files)
    found = named_releases(declarations, files.files)
    return [it for it in found if it.purls[0].type in _FETCHED and not files.ignores(it.file.shown, it.purls[0])]


def _by_type(named: Sequence[NamedRelease]) -> Iterator[list[NamedRelease]]:
    return filter(None, ([it for it in named if it.purls[0].type == purl_type] for purl_type in _FETCHED))


def _folder(path: str | None) -> str:
    return (path or "").rpartition("/")[0]


async def _existing(
    sources: _Sources, named: Sequence[NamedRelease]
) -> tuple[list[NamedRelease], dict[str | None, str]]:
    """The required releases and the guesses that are right; and by path, why all of a file's guesses failed.

    Guesses are tried before the crawl, in which each wrong one would be recorded as a failure.
    """
    kept, refusals = [it for it in named if it.is_required], dict[str | None, str]()
    for guesses in _by_type([it for it in named if not it.is_required]):
        names = sorted({purl.name for it in guesses for purl in it.purls})
        faults = dict[str, str]()
        async with open_registry(sources.of(guesses), None) as registry:
            found = await asyncio.gather(*(_releases_of(registry, name, faults) for name in names))
        offered = dict(zip(names, found, strict=True))
        for guess in guesses:
            if purls := [it for it in guess.purls if any(is_same_release(it, other) for other in offered[it.name])]:
                kept.append(guess._replace(purls=purls))
            else:
                why = next((faults[it.name] for it in guess.purls if it.name in faults), "the registry lacks that")
                refusals[guess.file.shown] = f"it seems to name {guess.purls[0]}, but {why}"
    return kept, refusals


async def _releases_of(registry: Registry, name: str, faults: dict[str, str]) -> list[Purl]:
    try:
        return [parse_purl(it.listing) for it in (await registry.package(name)).listed if it.kind == "release"]
    except NoSuchPackage:
        return []
    except PageError as error:
        faults[name] = str(error)
        return []
