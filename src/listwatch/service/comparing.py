"""Comparing two sets of files, and saying which release each file came from."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from listwatch.diff.comparison import Diff as Diff
from listwatch.diff.local_files import existing_path
from listwatch.diff.request import DiffRequest as DiffRequest
from listwatch.diff.request import answer
from listwatch.diff.sides import names_release
from listwatch.ecosystems.releases import is_same_release
from listwatch.errors import NoIndex, StoreUnavailable, UsageError
from listwatch.identify.findings import Identification, ReleaseSummary
from listwatch.identify.identify import identify_files
from listwatch.identify.inputs import FileSet, gather
from listwatch.identify.policy import Policy
from listwatch.model.patch import PatchOptions
from listwatch.service.workspace import Locations, Workspace, usable
from listwatch.store.browse.listings import release_size
from listwatch.store.browse.sources import changes_between, source_size
from listwatch.text.purl import Purl, parse_purl
from listwatch.text.strings import printable
from listwatch.text.times import now, parse_as_of

if TYPE_CHECKING:
    from listwatch.config.loading import Config
    from listwatch.registry.choosing import Registries
    from listwatch.service.crawling import CrawlObserver

MOST_COMPARED = 100_000
MOST_IDENTIFIED = 20_000
#: Requests about more entries or files than this take turns, and so many of them may wait.
MOST_UNQUEUED, MOST_WAITING = 5000, 8
_DIGEST_LENGTH = 64
#: How many of the newest versions each round reads. Those that an earlier round read are not fetched again.
_ROUNDS: tuple[int | str, ...] = (1, 4, 16, 64, "all")


class PackagesToIndex(NamedTuple):
    """Packages whose versions `identify` may crawl, newest first, until one explains the files."""

    purls: Sequence[str]
    index_url: str | None
    #: Only builds with this in their name are read.
    build: str | None
    observer: "CrawlObserver"


class RegistriesToAsk(NamedTuple):
    """Where `diff` and `identify` ask for releases. None is where the installer would look."""

    registry: str | None = None
    index_url: str | None = None
    observer: "CrawlObserver | None" = None
    #: Whether the settings of the current directory's project may use the environment's variables.
    trust_project: bool = False


class LargeRequests:
    """The queue in which a server's large diffs and identifies take turns.

    Side by side they would end no sooner, hold several times the memory, and keep each other's reads past the deadline.
    """

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._admitted = 0

    @asynccontextmanager
    async def turn(self, size: int) -> AsyncIterator[None]:
        """Wait for the turn of a request about `size` entries or files. A small one need not wait."""
        if size <= MOST_UNQUEUED:
            yield
            return
        if self._admitted > MOST_WAITING:
            raise StoreUnavailable("the server is busy with other large comparisons: try again in a few seconds")
        self._admitted += 1
        try:
            async with self._lock:
                yield
        finally:
            self._admitted -= 1


async def diff(where: Locations | Workspace, request: DiffRequest, asked: RegistriesToAsk) -> Diff:
    """What one side adds, changes, moves and removes against the other. Only a source needs the index."""
    async with AsyncExitStack() as opened:
        if isinstance(where, Workspace):
            return await answer(request, where.database, lambda: _registries(where.config(), asked))
        try:
            database = (await opened.enter_async_context(where.open(create=False))).database
        except NoIndex:
            if not all(side is None or names_release(side) or existing_path(side) for side in (request.a, request.b)):
                raise
            database = None
        return await answer(request, database, lambda: _registries(where.read_config(), asked))


@asynccontextmanager
async def served_diff(
    workspace: Workspace, queue: LargeRequests, request: DiffRequest, *, may_fetch: bool = False
) -> AsyncIterator[Diff]:
    """`diff` for a server's client, who may compare no more than the server can hold in memory.

    The request's turn lasts until the block is left. Without `may_fetch`, no registry is asked.
    """
    sides = [str(side) for side in (request.a, request.b) if side is not None]
    if (size := await _size(workspace, *sides)) > MOST_COMPARED:
        raise UsageError(
            f"this would compare {size:,} entries, and the server compares {MOST_COMPARED:,}: run `listwatch diff`"
        )
    size += sum([await _release_size(workspace, side) for side in sides])
    # A patch may hold the contents of many files, however few entries there are.
    async with queue.turn(MOST_COMPARED if request.patch else size):
        registries = (lambda: _registries(workspace.config(), None)) if may_fetch else None
        yield await answer(replace(request, is_remote=True), workspace.database, registries)


def _registries(config: "Config", asked: RegistriesToAsk | None) -> "Registries":
    """Without `asked`, as in a server, the current directory is no project whose settings count."""
    from listwatch.ecosystems.registries import Checkout
    from listwatch.registry.choosing import Registries

    if asked is None:
        return Registries(usable(config))
    project = Checkout.at(Path.cwd(), is_trusted=asked.trust_project)
    return Registries(usable(config), {"registry": asked.registry, "index_url": asked.index_url}, project)


async def identify(
    workspace: Workspace,
    targets: Sequence[str | Path],
    *,
    checksums: str | None = None,
    query: str | None = None,
    ignore: Sequence[str] = (),
    skip: Sequence[str] = (),
    packages: PackagesToIndex | None = None,
    fetch: RegistriesToAsk | None = None,
    locks: Sequence[Path] = (),
    deny: Sequence[Path] = (),
    patch: PatchOptions | None = None,
) -> tuple[Identification, bool]:
    """Identify files, directories, digests and the entries that match `query`; and say if every crawl went well."""
    policy, notes = Policy(), list[str]()
    if locks or deny:
        from listwatch.service.installs import read_policy

        policy = read_policy(locks, deny, fetch.index_url if fetch else None, notes)
    files = await gather(workspace.database, targets, checksums=checksums, query=query, ignore=ignore, skip=skip)
    files.notes += notes
    went_well = await _index_packages(workspace, files, packages) if packages else True
    if fetch is None:
        result = await identify_files(workspace.database, files, policy)
    else:
        from listwatch.service.installs import NamedFetch

        result = await NamedFetch(*fetch).identify(workspace, files, policy)
    if patch:
        from listwatch.diff.asking import open_fetcher
        from listwatch.identify.patches import patches_of

        registries = _registries(workspace.config(), fetch or RegistriesToAsk())
        async with open_fetcher(registries, workspace.database) as fetcher:
            result.patches = await patches_of(workspace.database, result.findings, fetcher, patch)
        result.problems += [problem for it in result.patches for problem in it.problems]
    return result, went_well


async def identify_checksums(workspace: Workspace, queue: LargeRequests, checksums: str) -> Identification:
    """Identify the digests that a server's client sent, without touching the file system."""
    too_many = f"the server identifies {MOST_IDENTIFIED:,} files at a time: run `listwatch identify -`"
    # Blank lines aside, lines bound the work of reading; one line may still hold many digests.
    if checksums.count("\n") > 2 * MOST_IDENTIFIED:
        raise UsageError(too_many)
    async with queue.turn(len(checksums) // _DIGEST_LENGTH):
        files = await gather(workspace.database, (), checksums=checksums, allow_local=False)
        if not files.files:
            # An empty answer would read as "nothing suspect" after the command that made the list had failed.
            raise UsageError("there are no digests in this: send SHA-256 or SHA-1 digests, or the output of sha256sum")
        if len(files.files) > MOST_IDENTIFIED:
            raise UsageError(too_many)
        return await identify_files(workspace.database, files)


async def _release_size(workspace: Workspace, side: str) -> int:
    """About how many entries a diff would load for a purl; 0 for any other side."""
    try:
        return await release_size(workspace.database, str(parse_purl(printable(side)).release))
    except ValueError:
        return 0


async def _size(workspace: Workspace, *sides: str) -> int:
    """How many entries of whole sources a diff would load. Of one source at two times, only what changed is."""
    sources = [side.partition("@") for side in sides if not side.lower().startswith("pkg:")]
    if len(sources) < 2 or sources[0][0] != sources[1][0]:
        return sum([await source_size(workspace.database, name) for name, _, _ in sources])
    try:
        first, last = sorted(parse_as_of(when) if when else now() for _, _, when in sources)
    except ValueError:
        return 0
    return await changes_between(workspace.database, sources[0][0], first, last)


async def _index_packages(workspace: Workspace, files: FileSet, wanted: PackagesToIndex) -> bool:
    from listwatch.crawl.crawler import Crawler
    from listwatch.extract.detection import keys_for_url
    from listwatch.service.crawling import CrawlOutcome, crawl_source
    from listwatch.service.targets import clean_address, package_purl, package_source

    config, database = usable(workspace.config()), workspace.database
    crawler = Crawler(database, wanted.observer)
    projects = [(package_purl(text), keys_for_url(clean_address(text)) or {}) for text in map(printable, wanted.purls)]
    result, failed = await identify_files(database, files), set[Purl]()
    pins = {purl: [purl] if purl.version else _declared(purl, result) for purl, _ in projects}
    # The packages take turns, since a file that is still unknown may be any one's.
    for versions, (purl, keys) in product(_ROUNDS, projects):
        if purl in failed or (pins[purl] and versions != _ROUNDS[0]):
            continue
        registry = None if wanted.index_url else keys.get("url")
        for asked in pins[purl] or [purl]:
            if _is_explained(asked, result):
                continue
            given = registry or wanted.index_url
            source = await package_source(config, asked, versions, given, wanted.build, is_registry=bool(registry))
            crawler.share_hosts([*config.sources.values(), source])
            with wanted.observer.running():
                if not CrawlOutcome([await crawl_source(crawler, wanted.observer, source)]).ok:
                    failed.add(purl)
            result = await identify_files(database, files)
    return not failed


def _declared(project: Purl, result: Identification) -> list[Purl]:
    """The versions of a project that manifests among the files name."""
    named = {it.suggestion for it in result.findings} | {it.package for it in result.releases if it.is_declared}
    purls = map(parse_purl, sorted(filter(None, named)))
    return [purl for purl in purls if purl.project == project and purl.version]


def _is_explained(purl: Purl, result: Identification) -> bool:
    """Whether to read more of a package, or of one version of it, would tell nothing new."""

    def is_meant(text: str | None) -> bool:
        other = parse_purl(text) if text else None
        return other is not None and (is_same_release(other, purl) if purl.version else other.project == purl)

    copies = [summary for summary in result.releases if any(map(is_meant, summary.candidates))]
    doubtful = any(summary.verdicts["modified"] and not summary.is_declared for summary in copies)
    unknown = [it for it in result.findings if it.verdict == "unknown"]
    # A bare digest says nothing about itself, so it could be in any version not yet read.
    doubtful |= any(is_meant(it.suggestion) or not it.path for it in unknown)
    # Where files were picked from a release one by one, the next may have been picked from another version.
    if not purl.version and any(map(_is_picked, copies)):
        doubtful |= any(not it.suggestion for it in unknown)
    return bool(copies) and not doubtful


def _is_picked(copy: ReleaseSummary) -> bool:
    return not copy.is_declared and (copy.location is None or copy.left_out > 0 or copy.verdicts.total() == 1)
