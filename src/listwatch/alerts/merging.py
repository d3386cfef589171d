"""Keeping to one alert for a release, however many wheels, sources or crawls show it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from listwatch.model.alert import Reason, Verdict, distinct_reasons

#: A release's wheels may take this long to be built and uploaded.
UPLOAD_TIME = timedelta(days=1)


def merge(verdict: Verdict, recorded: Sequence[Verdict], at: datetime) -> Verdict | None:
    """What to store, given the package's alerts so far: the verdict, an alert that it adds to, or nothing.

    An alert whose `sequence` is 0 is to be delivered, for the first time or again.
    """
    if verdict.corrections:
        return _corrected(verdict.corrections, recorded, at)
    alert = verdict.alert
    known = [
        it for it in recorded if not verdict.recurs or it.alert.source != alert.source or it.crawl == verdict.crawl
    ]
    told = [reason for it in known for reason in it.alert.reasons]
    fresh = [new for new in alert.reasons if not any(_covers(old, new) for old in told)]
    home = next((it for it in reversed(known) if _belongs(verdict, it, fresh, at)), None)
    if home is None:
        return replace(verdict, alert=replace(alert, reasons=fresh, at=at)) if fresh else None
    old = home.alert
    if not fresh and (old.pinned or not alert.pinned):
        return None
    new = replace(old, reasons=distinct_reasons([*old.reasons, *fresh]), pinned=old.pinned or alert.pinned)
    # A crawl records a mutation in steps, the files that left it last.
    heard = {it.rule for it in old.reasons if it.level == "high" and home.crawl == verdict.crawl}
    if any(it.level == "high" and it.rule not in heard for it in fresh):
        new = replace(new, at=at, acknowledged_at=None, sequence=0)
    return replace(home, alert=new)


def _corrected(corrections: Sequence[Reason], recorded: Sequence[Verdict], at: datetime) -> Verdict | None:
    by_subject = {(it.rule, it.subject): it for it in corrections}
    for verdict in recorded:
        alert = verdict.alert
        reasons = [by_subject.get((it.rule, it.subject), it) for it in alert.reasons]
        if reasons != alert.reasons and alert.at and at - alert.at < UPLOAD_TIME:
            return replace(verdict, alert=replace(alert, reasons=distinct_reasons(reasons)))
    return None


def _covers(old: Reason, new: Reason) -> bool:
    return (old.rule, old.subject) == (new.rule, new.subject) and (old.level == "high" or new.level == "low")


def _belongs(verdict: Verdict, other: Verdict, fresh: Sequence[Reason], at: datetime) -> bool:
    if verdict.topic == "late" and other.topic in ("release", "late"):
        is_recent = other.alert.at is not None and at - other.alert.at < UPLOAD_TIME
        if is_recent and all(reason.level == "low" for reason in fresh):
            return True
    if verdict.topic != other.topic:
        return False
    subjects = {(it.rule, it.subject) for it in other.alert.reasons}
    shares = any((it.rule, it.subject) in subjects for it in verdict.alert.reasons)
    return verdict.topic == "release" or shares or (verdict.crawl == other.crawl and verdict.alert.package is not None)
