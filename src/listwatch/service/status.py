"""How things stand: the state of every source, and what is wrong with the configuration."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from listwatch.config.loading import Config
from listwatch.config.paths import SETTINGS_FILE, SOURCES_FOLDER
from listwatch.config.settings import NotifyTarget, Settings
from listwatch.errors import ConfigError, ListwatchError, NoIndex, QueryError, UsageError
from listwatch.model.report import Problem, SourceStatus
from listwatch.query import parse_query
from listwatch.service.workspace import Locations, Workspace
from listwatch.store.browse.sources import source_statuses

ALL_PROBLEMS = 10**6
_UNWATCHED = "it is no longer watched, since its source file is gone: restore that, or `listwatch forget` the source"


class Checked(NamedTuple):
    config: Config
    faults: list[str]
    #: What the enabled sources could not use of the manifests that they follow.
    unread: list[str]


async def statuses(workspace: Workspace, names: Sequence[str] = (), *, problems: int = 100) -> list[SourceStatus]:
    """The state of the named sources, or of all, each with at most so many of its `problems`."""
    return with_configuration(await source_statuses(workspace.database, problems=problems), workspace.config(), names)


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


async def index_sizes(workspace: Workspace) -> tuple[int, int]:
    """The bytes of the index, and of its write-ahead log."""
    return await workspace.database.sizes()


def check_config(locations: Locations) -> Checked:
    """Find every fault of the configuration at once. Nothing is fetched."""
    from listwatch.crawl.plan import plan_for

    if locations.given_config and not locations.config_directory.is_dir():
        raise ConfigError(f"{locations.config_directory} is not a directory")
    config = locations.read_config()
    faults = [*config.problems, *(it for problems in config.broken.values() for it in problems)]
    faults += config.unusable.values()
    for number, _, fault in faulty_queries(config.settings):
        faults.append(f"{locations.config_directory / SETTINGS_FILE}: notify[{number}].query: {fault}")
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
