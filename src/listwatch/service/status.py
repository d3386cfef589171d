"""The state of every source, from the index and the configuration together."""

from collections.abc import Iterable

from listwatch.config.loading import Config
from listwatch.model.report import Problem, SourceStatus


def with_configuration(indexed: Iterable[SourceStatus], config: Config) -> list[SourceStatus]:
    """Adds the sources that were never crawled, and what is wrong with any source's file."""
    statuses = {status.name: status for status in indexed}
    for name, source in config.sources.items():
        status = statuses.setdefault(name, SourceStatus(name, source.type, getattr(source.options, "url", None)))
        if not source.enabled and status.state != "crawling":
            status.state, status.next_run = "disabled", None
    for name, problems in (config.broken | {name: [reason] for name, reason in config.unusable.items()}).items():
        status = statuses.setdefault(name, SourceStatus(name, ""))
        status.state = "broken"
        status.problems = list(dict.fromkeys([*(Problem("", it) for it in problems), *status.problems]))
    for name, status in statuses.items():
        if name not in config.sources and status.state != "broken":
            status.next_run = None
    return [statuses[name] for name in sorted(statuses)]
