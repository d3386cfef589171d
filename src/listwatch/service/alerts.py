"""Reading and acknowledging alerts."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from listwatch.errors import UsageError
from listwatch.model.alert import Alert, Level
from listwatch.service.workspace import Workspace
from listwatch.store.alerts import records
from listwatch.store.alerts.queue import unjudged_counts
from listwatch.store.alerts.records import AlertFilter
from listwatch.text.purl import parse_purl
from listwatch.text.strings import printable

#: The alerts that wait for a person.
_OPEN = AlertFilter(level="high", acknowledged=False)


async def alerts(
    workspace: Workspace,
    *,
    everything: bool = False,
    since: datetime | None = None,
    source: str | None = None,
    package: str | None = None,
    after: int | None = None,
    before: int | None = None,
    limit: int = 0,
) -> list[Alert]:
    """The open alerts, newest first: high and not acknowledged. `everything` adds the others.

    `package` is the purl of a release, or of a project for all its releases. `after` and `before` are ids.
    """
    wanted = replace(
        AlertFilter() if everything else _OPEN,
        since=since,
        source=source and printable(source),
        package=package and _release(package),
        after=after,
        before=before,
    )
    async with workspace.database.read() as view:
        return await records.read_alerts(view, wanted, limit)


async def alert(workspace: Workspace, number: int) -> Alert | None:
    async with workspace.database.read() as view:
        return next(iter(await records.read_alerts(view, AlertFilter(ids=[number]))), None)


async def unacknowledged_counts(workspace: Workspace) -> dict[tuple[str, Level], int]:
    """How many alerts are not acknowledged, by source and level. The high ones are the open alerts."""
    async with workspace.database.read() as view:
        return await records.count_alerts(view, AlertFilter(acknowledged=False))


async def waiting_counts(workspace: Workspace) -> dict[str, int]:
    """For each source that has any, how many releases are recorded and not yet judged."""
    async with workspace.database.read() as view:
        return await unjudged_counts(view)


async def acknowledge(workspace: Workspace, ids: Sequence[int], note: str | None = None) -> list[Alert]:
    """Acknowledge all of them, or raise UsageError and acknowledge none."""
    return await records.acknowledge(workspace.database, ids, printable(" ".join((note or "").split())) or None)


def _release(package: str) -> str:
    try:
        return str(parse_purl(package).release)
    except ValueError as error:
        raise UsageError(str(error)) from None
