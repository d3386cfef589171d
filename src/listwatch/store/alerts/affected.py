"""Whom an alert concerns: every source that lists its package. An alert belongs to none of them alone."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from listwatch.ecosystems.releases import listing_key, pin_for
from listwatch.model.alert import Affected, Alert, Verdict
from listwatch.store.alerts.records import AlertFilter, read_verdicts, save_verdict
from listwatch.store.database import ReadTransaction, WriteTransaction
from listwatch.text.purl import project_of

#: For each source that lists a project, the releases of it that the source pins.
Watchers = Mapping[str, Sequence[str]]


async def watchers_of(view: ReadTransaction, projects: Collection[str]) -> dict[str, Watchers]:
    """By project. One that no source lists has no watchers."""
    found: dict[str, dict[str, list[str]]] = {project: defaultdict(list) for project in projects}
    listed = await view.fetch(
        "SELECT DISTINCT g.project, s.name FROM listing g JOIN source s ON s.id = g.source WHERE g.project IN ?",
        list(projects),
    )
    for project, source in listed:
        found[project][source] = []
    pinned = await view.fetch(
        "SELECT p.project, s.name, p.package FROM pin p JOIN source s ON s.id = p.source WHERE p.project IN ?",
        list(projects),
    )
    for project, source, pin in pinned:
        found[project][source].append(pin)
    return {project: dict(watchers) for project, watchers in found.items()}


def with_watchers(alert: Alert, watchers: Watchers) -> Alert:
    """The alert as it concerns these sources. Of those that are affected alike, its own stays the first."""
    package = alert.package
    if package is None or not watchers:
        return replace(alert, affects=[Affected(alert.source, alert.pinned)])

    def distance(affected: Affected) -> tuple[int, bool, str]:
        if affected.pinned is None:
            rank = 3
        elif affected.pinned == package:
            rank = 0
        else:
            # A source that would be updated to the release is more affected than one that is past it.
            rank = 1 if listing_key(affected.pinned) < listing_key(package) else 2
        return rank, affected.source != alert.source, affected.source

    affects = sorted((Affected(source, pin_for(package, pins)) for source, pins in watchers.items()), key=distance)
    return replace(alert, source=affects[0].source, pinned=affects[0].pinned, affects=affects)


async def renew_affected(transaction: WriteTransaction, projects: Collection[str], *, reopen: bool) -> list[Alert]:
    """Bring the alerts on these projects up to date with who lists and pins them.

    With `reopen`, a high alert that is not approved is opened again when a source comes to pin its release. Those
    alerts are returned.
    """
    verdicts = await read_verdicts(transaction, AlertFilter(projects=list(projects))) if projects else []
    if not verdicts:
        return []
    watchers = await watchers_of(transaction, {project_of(it.alert.package or "") for it in verdicts})
    reopened = []
    for verdict in reversed(verdicts):
        old = verdict.alert
        new = with_watchers(old, watchers[project_of(old.package or "")])
        if set(new.affects) == set(old.affects):
            continue
        is_newly_pinned = any(it.pinned == old.package and it not in old.affects for it in new.affects)
        if reopen and is_newly_pinned and old.level == "high" and not old.approved and not old.ended_at:
            reopened.append(await save_verdict(transaction, replace(verdict, alert=new.reopened(transaction.began))))
        else:
            await save_verdict(transaction, replace(verdict, alert=new))
    return reopened


async def projects_newly_listed(view: ReadTransaction, source: str) -> list[str]:
    """The projects that the source lists, and that have an alert which does not name it yet."""
    rows = await view.fetch(
        "SELECT DISTINCT a.project FROM alert a CROSS JOIN source s WHERE s.name = ? "
        "AND NOT EXISTS (SELECT 1 FROM affected f WHERE f.alert = a.id AND f.source = s.id) "
        "AND EXISTS (SELECT 1 FROM listing g WHERE g.project = a.project AND g.source + 0 = s.id)",
        source,
    )
    return [row[0] for row in rows]


async def alerts_left_by(view: ReadTransaction, source: str) -> list[tuple[Verdict, Alert | None]]:
    """Each alert that concerns the source, with what it would be without the source: None if it concerns no other."""
    verdicts = await read_verdicts(view, AlertFilter(source=source))
    watchers = await watchers_of(view, {project_of(it.alert.package) for it in verdicts if it.alert.package})
    found = []
    for verdict in verdicts:
        own = watchers[project_of(verdict.alert.package)] if verdict.alert.package else {}
        others = {name: pins for name, pins in own.items() if name != source}
        found.append((verdict, with_watchers(verdict.alert, others) if others else None))
    return found


async def release_alerts(transaction: WriteTransaction, source: str) -> None:
    """Take a source that is being forgotten out of its alerts, and delete those that concern no other."""
    deleted = []
    for verdict, remaining in await alerts_left_by(transaction, source):
        if remaining:
            await save_verdict(transaction, replace(verdict, alert=remaining))
        else:
            deleted.append(verdict.alert.id)
    transaction.execute("DELETE FROM affected WHERE alert IN ?", deleted)
    transaction.execute("DELETE FROM alert WHERE id IN ?", deleted)
