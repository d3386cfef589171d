"""The metrics that come from the index, and so are the same on every daemon and web server that shares it."""

from collections.abc import Callable

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from listwatch.model.report import SourceStatus
from listwatch.service.alerts import unacknowledged_counts, waiting_counts
from listwatch.service.notifying import targets
from listwatch.service.status import index_sizes, statuses
from listwatch.service.workspace import Workspace

_OF_EACH_SOURCE: dict[str, tuple[str, Callable[[SourceStatus], float]]] = {
    "source_entries": ("Current entries.", lambda it: it.entries),
    "source_failures": ("Crawls in a row in which something could not be read.", lambda it: it.failures),
    "source_crashes": ("Unclean exits in a row during a crawl.", lambda it: it.crashes),
    "source_held_removals": ("Removals that wait for confirmation.", lambda it: it.held),
    "source_last_success_timestamp_seconds": (
        "When a crawl last read every page; 0 if none has.",
        lambda it: it.last_success.timestamp() if it.last_success else 0,
    ),
    "source_next_run_timestamp_seconds": (
        "When the next crawl is due; 0 if none is set.",
        lambda it: it.next_run.timestamp() if it.next_run else 0,
    ),
    "frontier_pages": ("Pages found and not yet read.", lambda it: it.pending),
}


async def index_metrics(workspace: Workspace) -> bytes:
    """The index's metrics in Prometheus's text format."""
    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"listwatch_{name}", meaning, labels, registry=registry)

    config, sources = workspace.config(), await statuses(workspace, problems=0)
    for name, (meaning, value_of) in _OF_EACH_SOURCE.items():
        each = gauge(name, meaning, "source")
        for status in sources:
            each.labels(status.name).set(value_of(status))
    states = gauge("source_state", "1 for the state that `listwatch status` shows.", "source", "state")
    for status in sources:
        states.labels(status.name, status.state).set(1)
    unacknowledged, unjudged = await unacknowledged_counts(workspace), await waiting_counts(workspace)
    gauge("open_alerts", "High alerts that are not acknowledged.").set(
        sum(count for (_, level), count in unacknowledged.items() if level == "high")
    )
    gauge("unjudged_releases", "Releases that are recorded and wait to be judged.").set(sum(unjudged.values()))
    waiting = gauge("undelivered_changes", "Changes that a notification target has yet to be sent.", "target")
    refused = gauge("set_aside_messages", "Messages that a notification target refused.", "target")
    for target in await targets(workspace):
        waiting.labels(target.name).set(target.changes)
        refused.labels(target.name).set(target.set_aside)
    gauge("config_faults", "Faults in the configuration's files.").set(len(config.problems) + len(config.broken))
    size, wal_size = await index_sizes(workspace)
    gauge("database_bytes", "The size of the index.").set(size)
    gauge("wal_bytes", "The size of its write-ahead log.").set(wal_size)
    return generate_latest(registry)
