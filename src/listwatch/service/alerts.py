"""Reading and acknowledging alerts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from listwatch.errors import UsageError
from listwatch.model.alert import RULE_NAMES, Alert, Level, RuleName, Waiting
from listwatch.service.workspace import Workspace
from listwatch.store.alerts import acknowledging, records
from listwatch.store.alerts.acknowledging import Acknowledged
from listwatch.store.alerts.queue import has_unjudged, waiting_releases
from listwatch.store.alerts.records import AlertFilter
from listwatch.text.purl import Purl, parse_purl, project_of
from listwatch.text.strings import printable

#: The alerts that wait for a person.
_OPEN = AlertFilter(level="high", acknowledged=False)


async def alerts(
    workspace: Workspace,
    *,
    everything: bool = False,
    since: datetime | None = None,
    source: str | None = None,
    rule: str | None = None,
    package: str | None = None,
    after: int | None = None,
    before: int | None = None,
    limit: int = 0,
) -> list[Alert]:
    """The open alerts, newest first: high and not acknowledged. `everything` adds the others.

    `source` is any that an alert affects. `package` is the purl of a release, or of a project for all its releases.
    `after` and `before` are ids.
    """
    wanted = replace(
        AlertFilter() if everything else _OPEN,
        since=since,
        source=source and printable(source),
        rule=_rule(rule) if rule else None,
        package=package and _release(package),
        after=after,
        before=before,
    )
    async with workspace.database.read() as view:
        return await records.read_alerts(view, wanted, limit)


async def alert(workspace: Workspace, number: int) -> Alert | None:
    async with workspace.database.read() as view:
        return next(iter(await records.read_alerts(view, AlertFilter(ids=[number]))), None)


async def alerts_on(workspace: Workspace, purl: Purl, at: datetime | None = None) -> list[Alert]:
    """Every alert on a project, or on one release and its project as a whole, that had been raised by then."""
    project = str(purl.project)
    found = await alerts(workspace, everything=True, package=project)
    if purl.version:
        found = [it for it in found if it.package in (project, str(purl.release))]
    return [it for it in found if not (at and it.at and it.at > at)]


async def unacknowledged_counts(workspace: Workspace) -> dict[tuple[str, Level], int]:
    """How many alerts are not acknowledged, by source and level. The high ones are the open alerts."""
    async with workspace.database.read() as view:
        return await records.count_alerts(view, AlertFilter(acknowledged=False))


async def open_counts(workspace: Workspace) -> tuple[Counter[str], Counter[RuleName]]:
    """How many open alerts affect each source, and how many have a reason of each rule."""
    found = await alerts(workspace)
    by_source = Counter(affected.source for it in found for affected in it.affects)
    return by_source, Counter(rule for it in found for rule in {reason.rule for reason in it.reasons})


async def open_count(workspace: Workspace) -> int:
    async with workspace.database.read() as view:
        return sum((await records.count_alerts(view, _OPEN)).values())


async def is_any_waiting(workspace: Workspace) -> bool:
    """Whether some change is recorded and not yet judged. Unlike `waiting_counts`, it counts nothing."""
    async with workspace.database.read() as view:
        return await has_unjudged(view)


async def waiting(workspace: Workspace, *, source: str | None = None, package: str | None = None) -> list[Waiting]:
    """What is recorded and not yet judged whole. The filters are as for `alerts`."""
    async with workspace.database.read() as view:
        found = await waiting_releases(view)
    if package:
        wanted = _release(package)
        found = [
            it for it in found if wanted in (it.subject, project_of(it.subject)) or it.subject == project_of(wanted)
        ]
    return [it for it in found if source in (None, it.source)]


async def waiting_counts(workspace: Workspace) -> dict[str, int]:
    """For each source that has any, how many releases are recorded and not yet judged whole."""
    return dict(Counter(it.source for it in await waiting(workspace)))


async def acknowledge(
    workspace: Workspace,
    ids: Sequence[int],
    note: str | None = None,
    *,
    approve: bool = False,
    shown: Mapping[int, str] | None = None,
) -> Acknowledged:
    """Mark the alerts as seen, or with `approve` as fit to install. Raises UsageError, and marks none, for a wrong id.

    `shown` has the `revision` of each alert as the user saw it. One that has changed since is left open, so that no
    finding is acknowledged unread.
    """
    return await acknowledging.acknowledge(workspace.database, ids, _clean_note(note), approve=approve, shown=shown)


async def undo(workspace: Workspace, ids: Sequence[int], note: str | None = None) -> list[Alert]:
    """Take back the acknowledgement and approval of the alerts, and keep their notes. Raises as `acknowledge` does."""
    return await acknowledging.undo(workspace.database, ids, _clean_note(note))


def _clean_note(note: str | None) -> str | None:
    return printable(" ".join((note or "").split())) or None


def _rule(name: str) -> RuleName:
    if name not in RULE_NAMES:
        raise UsageError(f"there is no rule {printable(name)[:80]!r}: the rules are {', '.join(RULE_NAMES)}")
    return name


def _release(package: str) -> str:
    try:
        return str(parse_purl(package).release)
    except ValueError as error:
        raise UsageError(str(error)) from None
