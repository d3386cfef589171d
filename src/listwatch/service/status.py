"""How things stand: the state of every source, what needs a person, and what is wrong with the configuration."""

from collections.abc import Awaitable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from listwatch.config.loading import Config
from listwatch.config.paths import SETTINGS_FILE, SOURCES_FOLDER
from listwatch.config.settings import NotifyTarget, Settings
from listwatch.errors import ConfigError, DeadlineExceeded, ListwatchError, NoIndex, QueryError, UsageError
from listwatch.extract.base import Options
from listwatch.model.report import FailedPage, Problem, SourceStatus, StuckTarget
from listwatch.present.alert_groups import AlertGroup
from listwatch.query import parse_query
from listwatch.service.alerts import alerts, is_any_waiting, open_count
from listwatch.service.browsing import alert_page_of
from listwatch.service.workspace import Locations, Workspace
from listwatch.store.browse.activity import delisted_builds, new_releases
from listwatch.store.browse.sources import Activity, recent_activity, source_statuses
from listwatch.store.failed_answers import failed_pages

ALL_PROBLEMS = 10**6
_COUNTING_SECONDS = 0.5
_UNWATCHED = "it is no longer watched, since its source file is gone: restore that, or `listwatch forget` the source"
#: The states of a source whose silence cannot be trusted, the gravest first.
_TROUBLES = ("broken", "failing", "held", "partial", "unwatched", "overdue", "interrupted", "new")


class Checked(NamedTuple):
    config: Config
    faults: list[str]
    #: What the enabled sources could not use of the manifests that they follow.
    unread: list[str]


async def statuses(workspace: Workspace, names: Sequence[str] = (), *, problems: int = 100) -> list[SourceStatus]:
    """The state of the named sources, or of all, each with at most so many of its `problems`.

    A caller that wants none of those gets no rates either, which take a while to work out.
    """
    config = workspace.config()
    found = with_configuration(await source_statuses(workspace.database, problems=problems), config, names)
    return with_rates(found, config) if problems else found


def with_rates(sources: list[SourceStatus], config: Config) -> list[SourceStatus]:
    from listwatch.crawl.rates import rates_in_force

    rates = rates_in_force(config)
    for status in sources:
        status.rate = rates.get(status.name)
    return sources


async def indexed_sources(locations: Locations, *, problems: int) -> list[SourceStatus]:
    """The sources that the index knows. Where there is no index yet, there are none, and none is made."""
    try:
        async with locations.open(create=False) as workspace:
            return await source_statuses(workspace.database, problems=problems)
    except NoIndex:
        return []


def with_configuration(
    indexed: Iterable[SourceStatus], config: Config, names: Sequence[str] = ()
) -> list[SourceStatus]:
    """Add the sources that were never crawled and the faults of source files, and keep the `names` if any are given."""
    known = {status.name: status for status in indexed}
    for name, source in config.sources.items():
        status = known.setdefault(name, SourceStatus(name, source.type, getattr(source.options, "url", None)))
        status.gaps = source.options.accepted_gaps() if isinstance(source.options, Options) else []
        status.quick_every = source.quick_interval if source.enabled else None
        if not source.enabled and status.state != "crawling":
            status.state, status.next_run = "disabled", None
    for name, problems in (config.broken | {name: [reason] for name, reason in config.unusable.items()}).items():
        status = known.setdefault(name, SourceStatus(name, ""))
        status.state = "broken"
        status.problems = list(dict.fromkeys([*(Problem("", it) for it in problems), *status.problems]))
    for name, status in known.items():
        if name not in config.sources and status.state != "broken":
            status.next_run = None
            if status.has_file and status.state != "crawling" and _has_source_folder(config):
                status.state, status.problems = "unwatched", [Problem("", _UNWATCHED)]
    if unknown := set(names) - known.keys():
        raise UsageError(f"there is no source named {min(unknown)!r}: `listwatch status` lists them")
    return [known[name] for name in sorted(set(names) or known)]


def _has_source_folder(config: Config) -> bool:
    """Without one, this process was just not given the configuration, as `serve` on another machine may not be."""
    return bool(config.sources) or (config.settings.directory / SOURCES_FOLDER).is_dir()


@dataclass(frozen=True, slots=True)
class Overview:
    """What needs a person, and what the last days brought."""

    #: The newest of the open alerts, and how many are open.
    alerts: list[AlertGroup]
    open_alerts: int
    #: Some changes have yet to be judged, so more alerts may come.
    has_unjudged: bool
    sources: list[SourceStatus]
    #: The sources that are not being read whole and on time.
    troubled: list[SourceStatus]
    stuck: list[StuckTarget]
    #: listwatch.toml cannot be read, so the settings in force are not those in the file.
    has_faulty_settings: bool
    activity: dict[str, Activity]
    #: How many new releases each source has had. Empty if counting them would take long.
    releases: dict[str, int]
    #: For a repository, the releases that went without a successor. Its other removals are everyday updates.
    delisted: dict[str, int]

    @property
    def watched(self) -> list[SourceStatus]:
        return [it for it in self.sources if it.state != "disabled"]

    @property
    def by_news(self) -> list[SourceStatus]:
        """The sources, those with the most changes first."""
        return sorted(self.sources, key=lambda it: -self.activity[it.name].news if it.name in self.activity else 0)

    @property
    def is_well(self) -> bool:
        """Whether something has been looked at, and nothing needs a person."""
        needs = (self.open_alerts, self.has_unjudged, self.troubled, self.stuck, self.has_faulty_settings)
        return any(it.last_crawl for it in self.watched) and not any(needs)

    @property
    def is_stale(self) -> bool:
        """Whether the last days saw no crawl at all, or none of some source that has a file, as when cron stops."""
        return not self.activity or any(it.has_file and it.name not in self.activity for it in self.watched)


async def overview(workspace: Workspace, since: datetime, *, most_alerts: int) -> Overview:
    """Of the log only the new releases are read, and only if that is quick, so a large index answers at once too."""
    from listwatch.notify.notifier import stuck_targets

    config, sources = workspace.config(), await statuses(workspace, problems=0)
    newest = await alert_page_of(lambda limit, before: alerts(workspace, limit=limit, before=before), most_alerts)
    return Overview(
        alerts=newest.groups[:most_alerts],
        open_alerts=await open_count(workspace),
        has_unjudged=await is_any_waiting(workspace),
        sources=sources,
        troubled=gravest_first(filter(_is_troubled, sources)),
        stuck=await stuck_targets(workspace.database, config.settings),
        has_faulty_settings=bool(config.problems),
        activity=await recent_activity(workspace.database, since),
        releases=await _in_time(new_releases(workspace.database, since, _COUNTING_SECONDS)),
        delisted=await _in_time(delisted_builds(workspace.database, since, _COUNTING_SECONDS)),
    )


async def _in_time(counting: Awaitable[dict[str, int]]) -> dict[str, int]:
    try:
        return await counting
    except DeadlineExceeded:
        return {}


def gravest_first(sources: Iterable[SourceStatus]) -> list[SourceStatus]:
    """So that a list which is cut short keeps the sources that most need a look."""
    return sorted(sources, key=lambda it: _TROUBLES.index(it.state) if it.state in _TROUBLES else len(_TROUBLES))


def _is_troubled(source: SourceStatus) -> bool:
    """A source that is being tried again is not well until that crawl has ended well."""
    if source.state == "crawling":
        return bool(source.crashes or source.failures or source.held)
    return source.state in _TROUBLES


async def index_sizes(workspace: Workspace) -> tuple[int, int]:
    """The bytes of the index, and of its write-ahead log."""
    return await workspace.database.sizes()


def check_config(locations: Locations) -> Checked:
    """Find every fault of the configuration at once. Nothing is fetched."""
    from listwatch.crawl.plan import plan_for
    from listwatch.notify.senders import why_unusable

    if locations.given_config and not locations.config_directory.is_dir():
        raise ConfigError(f"{locations.config_directory} is not a directory")
    config = locations.read_config()
    faults = [*config.problems, *(it for problems in config.broken.values() for it in problems)]
    faults += config.unusable.values()
    for number, _, fault in faulty_queries(config.settings):
        faults.append(f"{locations.config_directory / SETTINGS_FILE}: notify[{number}].query: {fault}")
    for target in config.settings.notify:
        if reason := why_unusable(target):
            faults.append(
                f"{locations.config_directory / SETTINGS_FILE}: the target {target.name} cannot work: {reason}"
            )
    unread = []
    for name, source in config.sources.items():
        try:
            unread += [f"{name}: {it}" for it in plan_for(source).start.problems] if source.enabled else []
        except ListwatchError as error:
            unread.append(f"{name}: {error}")
    return Checked(config, faults, unread)


def faulty_queries(settings: Settings) -> Iterator[tuple[int, NotifyTarget, QueryError]]:
    """Each notification target whose query cannot be read, with its number in the file and the fault."""
    for number, target in enumerate(settings.notify, 1):
        try:
            parse_query(target.query, changes=True)
        except QueryError as error:
            yield number, target, error


async def last_answers(workspace: Workspace, source: str) -> list[FailedPage]:
    """The source's pages that used to be read and now fail, each with what the site last sent for it."""
    return await failed_pages(workspace.database, source)
