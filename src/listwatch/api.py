"""The Python API: what the commands of the same names do, for programs."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from datetime import datetime
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING

from listwatch.errors import Busy, ConfigError, UsageError
from listwatch.model.alert import Alert
from listwatch.model.entry import Change, Entry
from listwatch.model.patch import PatchOptions
from listwatch.model.report import CrawlReport, SetAside, SourceStatus, TargetStatus
from listwatch.query import parse_query
from listwatch.service.searching import ChangeSearch, EntrySearch, PackageMatches
from listwatch.service.workspace import Locations, Workspace, usable
from listwatch.text.times import in_utc, parse_as_of, parse_when

if TYPE_CHECKING:
    from listwatch.identify.findings import Identification
    from listwatch.model.review import Review
    from listwatch.service.comparing import Diff

#: True for the changed lines of all files, or else the paths of those that are wanted.
_Patch = bool | str | Sequence[str]
_Paths = str | PathLike[str] | Sequence[str | PathLike[str]]


class Index:
    """An open index; get one from `open_index`. Every fault is raised as a ListwatchError."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    async def crawl(
        self, *targets: str, full: bool = False, quick: bool = False, accept_removals: bool = False
    ) -> list[CrawlReport]:
        """Crawl sources by name, URL or purl, one after another; by default every enabled source.

        With `quick`, each gets a quick crawl, or a complete one if it has had none.
        A page that cannot be read raises nothing: it is in its report's `problems`.
        """
        from listwatch.service import crawling

        config = usable(self._workspace.config())
        chosen = crawling.checked_targets(config, targets)
        outcome = await crawling.crawl(
            self._workspace,
            config,
            chosen,
            crawling.CrawlObserver(),
            full=full,
            quick=quick,
            accept_removals=accept_removals,
        )
        reports = []
        for result in outcome.results:
            if isinstance(result, Busy):
                raise result
            reports.append(result)
        if config.broken and not targets:
            raise ConfigError(*(problem for problems in config.broken.values() for problem in problems))
        return reports

    def search(
        self, query: str = "", *, at: datetime | str | None = None, sort: str | None = None, limit: int = 0
    ) -> AsyncIterator[Entry]:
        """The entries that match, as they are or as they were `at` some time. A `limit` of 0 is all."""
        return EntrySearch(self._workspace, parse_query(query), _moment(at, parse_as_of), sort).stream(limit)

    async def search_packages(self, query: str = "", *, at: datetime | str | None = None) -> list[PackageMatches]:
        """The packages that hold matches, by name."""
        return await EntrySearch(self._workspace, parse_query(query), _moment(at, parse_as_of)).by_package()

    def changes(
        self, query: str = "", *, since: datetime | str | None = None, after: int | None = None, limit: int = 0
    ) -> AsyncIterator[Change]:
        """The log, oldest first. A limit keeps the newest changes, or with `after` (a change's id) the next."""
        return ChangeSearch(self._workspace, parse_query(query, changes=True), _moment(since), after).stream(limit)

    async def alerts(self, *, all: bool = False, since: datetime | str | None = None) -> list[Alert]:  # noqa: A002
        """The high alerts that are not acknowledged, oldest first. `all` adds the low and the acknowledged."""
        from listwatch.service.alerts import alerts

        return (await alerts(self._workspace, everything=all, since=_moment(since)))[::-1]

    async def ack(self, *ids: int, note: str | None = None, approve: bool = False, undo: bool = False) -> list[Alert]:
        """Acknowledge alerts: all of them, or none if one does not exist.

        `approve` also declares them fit to install. `undo` takes both back.
        """
        from listwatch.service import alerts

        if undo and approve:
            raise UsageError("give either `approve` or `undo`")
        if undo:
            return await alerts.undo(self._workspace, ids, note)
        return (await alerts.acknowledge(self._workspace, ids, note, approve=approve)).settled

    async def diff(
        self,
        a: str | Path | None,
        b: str | Path,
        *,
        wheel: str | None = None,
        callers: bool = False,
        patch: _Patch = False,
        raw: bool = False,
        registry: str | None = None,
        index_url: str | None = None,
        trust_project: bool = False,
    ) -> "Diff":
        """What `b` adds, changes, moves and removes against `a`. Each is a purl, a directory, SOURCE or SOURCE@WHEN.

        With `patch`, which is True or some paths, the result also has the changed lines.
        """
        from listwatch.service.comparing import DiffRequest, RegistriesToAsk, diff

        request = DiffRequest(a, b, wheel, callers, PatchOptions.of(patch, raw=raw))
        return await diff(self._workspace, request, RegistriesToAsk(registry, index_url, trust_project=trust_project))

    async def identify(
        self,
        *targets: str | Path,
        query: str | None = None,
        ignore: Sequence[str] = (),
        skip: Sequence[str] = (),
        fetch: bool = False,
        registry: str | None = None,
        index_url: str | None = None,
        trust_project: bool = False,
        lock: _Paths = (),
        deny: _Paths = (),
        patch: _Patch = False,
        raw: bool = False,
    ) -> "Identification":
        """Which indexed release each file, directory, digest or entry that matches `query` came from.

        With `fetch`, the releases that the files name are indexed first.
        """
        from listwatch.service.comparing import RegistriesToAsk, identify

        # An empty answer would read as "nothing suspect".
        if not targets and query is None:
            raise UsageError("give a file, a directory, a digest, or a query")
        if (registry or index_url) and not fetch:
            raise UsageError("`registry` and `index_url` say where to fetch from: give fetch=True too")
        result, _ = await identify(
            self._workspace,
            targets,
            query=query,
            ignore=[ignore] if isinstance(ignore, str) else ignore,
            skip=[skip] if isinstance(skip, str) else skip,
            fetch=RegistriesToAsk(registry, index_url, None, trust_project) if fetch else None,
            locks=_paths(lock),
            patch=PatchOptions.of(patch, raw=raw),
            deny=_paths(deny),
        )
        return result

    async def review(
        self,
        lock: str | PathLike[str] | None,
        base: str | PathLike[str] | None = None,
        *,
        revision: str | None = None,
        registry: str | None = None,
        index_url: str | None = None,
        deny: _Paths = (),
        skip: Sequence[str] = (),
        skip_locks: Sequence[str] = (),
        min_age: str | None = None,
        trust_project: bool = False,
        accept: bool = False,
        patch: _Patch = False,
        raw: bool = False,
    ) -> "Review":
        """Judge the lock file `lock` against the file `base`, against itself at a git `revision`, or alone.

        If `lock` is None, judge every lock file that has changed since `revision`. `min_age` is such as "7d".
        """
        from listwatch.service.reviewing import review

        return await review(
            self._workspace,
            None if lock is None else Path(lock),
            None if base is None else Path(base),
            revision=revision,
            registry=registry,
            index_url=index_url,
            deny=_paths(deny),
            skip=[skip] if isinstance(skip, str) else skip,
            skip_locks=[skip_locks] if isinstance(skip_locks, str) else skip_locks,
            min_age=min_age,
            trust_project=trust_project,
            accept=accept,
            patch=PatchOptions.of(patch, raw=raw),
        )

    async def status(self, *names: str) -> list[SourceStatus]:
        """The state of the named sources, or of all, in the order of their names."""
        from listwatch.service.status import ALL_PROBLEMS, statuses

        return await statuses(self._workspace, names, problems=ALL_PROBLEMS)

    async def targets(self) -> list[TargetStatus]:
        """Each notification target's backlog and last error."""
        from listwatch.service.notifying import targets

        return await targets(self._workspace)

    async def set_aside(self) -> list[SetAside]:
        """The messages that notification targets refused, oldest first."""
        from listwatch.service.notifying import set_aside

        return await set_aside(self._workspace)


@asynccontextmanager
async def open_index(
    db: str | PathLike[str] | None = None, *, config: str | PathLike[str] | None = None
) -> AsyncIterator[Index]:
    """Open an index, creating it if need be. `db` and `config` are as --db and --config, with the same defaults."""
    # Resolved here, so that a wrong folder is refused at once and a later change of the environment has no effect.
    directory = Locations(fspath(config or "")).config_directory
    async with Locations(str(directory), fspath(db or "")).open() as workspace:
        yield Index(workspace)


def _paths(given: _Paths) -> list[Path]:
    return [Path(given)] if isinstance(given, str | PathLike) else list(map(Path, given))


def _moment(when: datetime | str | None, parse: Callable[[str], datetime] = parse_when) -> datetime | None:
    if not isinstance(when, str):
        return when and in_utc(when)
    try:
        return parse(when)
    except ValueError as error:
        raise UsageError(str(error)) from None
