"""From the findings on each lock to the result: alerts, what is accepted, and the list of what changed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from listwatch.alerts.judge import at_set_levels, shortened
from listwatch.model.alert import Alert, Note, Reason, RuleLevels
from listwatch.model.review import ChangedRelease, Review, Unjudged
from listwatch.review.accepted import Acceptances
from listwatch.review.lock_review import LockReview
from listwatch.review.reviewer import ReleaseFindings

_SORTS = ("checked", "bumped", "downgraded", "new", "altered", "removed", "unchanged", "skipped")
_PROBLEMS_SHOWN = 3


def conclude(
    result: Review, locks: Sequence[LockReview], levels: RuleLevels, acceptances: Acceptances, *, accept: bool
) -> None:
    """Fill in the result. With `accept`, each high finding is added to `acceptances`."""
    counts = Counter[str]()
    alerts: list[tuple[Alert, str]] = []
    for lock in locks:
        result.locks.append(lock.label)
        counts.update(found.change.sort for found in lock.findings)
        counts.update(removed=len(lock.removed), skipped=len(lock.skipped))
        result.changes += _changes(lock)
        result.unjudged += lock.unread
        notes = list(lock.notes)
        for found in (*lock.findings, *lock.skipped):
            notes += found.notes
            if found.problems:
                purl, problems = found.change.purl, sorted(set(found.problems))[:_PROBLEMS_SHOWN]
                subject = f"{purl.name} {purl.version or ''}".strip()
                place = f" in {lock.label}" if len(locks) > 1 else ""
                result.unjudged.append(Unjudged(subject + place, "; ".join(problems)))
            if reasons := at_set_levels(found.reasons, levels, str(found.change.purl)):
                alerts.append((_alert(found, reasons, acceptances, accept=accept), lock.label))
        result.notes = list(dict.fromkeys([*result.notes, *notes]))
    result.counts = {sort: counts[sort] for sort in _SORTS if counts[sort]}
    alerts.sort(key=lambda it: (it[0].level != "high", it[0].acknowledged))
    for number, (alert, label) in enumerate(alerts, 1):
        alert.id = number
        result.alerts.append(alert)
        result.lock_of[number] = label


def _alert(found: ReleaseFindings, reasons: list[Reason], acceptances: Acceptances, *, accept: bool) -> Alert:
    change, package = found.change, str(found.change.purl)
    high = [reason for reason in reasons if reason.level == "high"]
    if accept:
        acceptances.add(package, found.digests, high)
    entries = {reason: acceptances.covering(package, found.digests, reason) for reason in high}
    is_accepted = all(entries.values())
    if not is_accepted:
        accepted = [replace(it, text=f"{it.text} (accepted)") for it in high if entries[it]]
        reasons = [*(it for it in high if not entries[it]), *accepted, *(it for it in reasons if it.level != "high")]
    # Each advisory is read and accepted by itself, so none is folded away.
    shown = [it for it in reasons if it.rule == "denied"] + shortened([it for it in reasons if it.rule != "denied"])
    before = str(change.before[0].purl) if change.before else None
    alert = Alert("review", package, shown, None if before == package else before)
    alert.pinned = package if change.sort == "checked" else before
    if high and is_accepted:
        given = list(dict.fromkeys(filter(None, entries.values())))
        alert.acknowledged_at = max(it.on for it in given)
        alert.notes = [Note(it.on, it.note) for it in given if it.note]
    return alert


def _changes(lock: LockReview) -> list[ChangedRelease]:
    changes = []
    for findings, is_skipped in ((lock.findings, False), (lock.skipped, True)):
        for found in findings:
            change = found.change
            if change.sort not in ("unchanged", "checked"):
                before = str(change.before[0].purl) if change.before else None
                sort = "skipped" if is_skipped else change.sort
                changes.append(ChangedRelease(lock.label, sort, str(change.purl), before, found.published))
    return changes + [ChangedRelease(lock.label, "removed", str(purl), str(purl), None) for purl in lock.removed]
