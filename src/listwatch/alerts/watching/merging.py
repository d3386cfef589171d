"""Keeping to one alert for a release, however many builds, sources or crawls show it. These rules do no I/O."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from listwatch.alerts.late_artefacts import UPLOAD_TIME
from listwatch.model.alert import Alert, Reason, Topic, Verdict, distinct_reasons

_SINCE_READ = "it could not be judged whole for a while. It has now been read, and nothing was found"


@dataclass(slots=True)
class Observation:
    """What one source shows of one release, of a project, or of a file that belongs to none."""

    package: str | None
    topic: Topic
    #: The crawl that logged it; 0 if none did.
    crawl: int
    reasons: list[Reason] = field(default_factory=list)
    #: The release that it was compared with.
    previous: str | None = None
    #: The subjects of the `withdrawn` findings that have ceased to hold.
    undone: frozenset[str] = frozenset()
    #: The ids of provisional findings that go, unless `reasons` confirm them.
    retracted: frozenset[str] = frozenset()
    #: Each takes the place of a recent alert's reason with the same rule and subject, which has ceased to hold.
    corrections: tuple[Reason, ...] = ()

    @property
    def is_empty(self) -> bool:
        return not (self.reasons or self.undone or self.retracted or self.corrections)


def merge(seen: Observation, source: str, recorded: Sequence[Verdict], at: datetime) -> list[Verdict]:
    """The package's alerts once the observation is taken in, oldest first like `recorded`, and then any new one.

    An alert whose `sequence` is 0 is to be delivered, for the first time or again.
    """
    verdicts = [replace(verdict, alert=_updated(verdict.alert, seen, at)) for verdict in recorded]
    current = [verdict for verdict in verdicts if not verdict.alert.ended_at]
    fresh = [new for new in seen.reasons if not any(_has_told(verdict.alert, new) for verdict in current)]
    if fresh:
        if home := next((it for it in reversed(current) if _belongs(seen, fresh, it, at)), None):
            home.alert = _extended(home, seen, [_attributed(it, source, home.alert) for it in fresh], at)
        else:
            alert = Alert(source, seen.package, fresh, seen.previous, at=at)
            verdicts.append(Verdict(alert, seen.topic, seen.crawl))
    for verdict in verdicts:
        if not verdict.alert.reasons:
            verdict.alert.reasons = [Reason("unreadable", "low", _SINCE_READ, None, "read")]
    return verdicts


def _updated(alert: Alert, seen: Observation, at: datetime) -> Alert:
    """The alert with what the observation says of the findings that it already has."""
    if alert.ended_at:
        return alert
    if _has_ended(alert, seen):
        return replace(alert, ended_at=at)
    corrections = {(it.rule, it.subject): it for it in seen.corrections} if _is_recent(alert, at) else {}
    reasons = []
    for old in alert.reasons:
        same = next((new for new in seen.reasons if new.level == old.level and _is_same(old, new)), None)
        if same and _knows_more(same, old):
            reasons.append(same)
        elif same or not (old.provisional and old.finding.id in seen.retracted):
            reasons.append(corrections.get((old.rule, old.subject), old))
    return alert if reasons == alert.reasons else replace(alert, reasons=distinct_reasons(reasons))


def _has_ended(alert: Alert, seen: Observation) -> bool:
    """Whether a withdrawal was undone, or a mutated file has other contents yet again."""
    withdrawals = [it for it in alert.reasons if it.rule == "withdrawn" and it.level == alert.level]
    if any(reason.subject in seen.undone for reason in withdrawals):
        return True
    if seen.topic != "mutated":
        return False
    now_seen = {(new.listing, new.subject): new.seen for new in reversed(seen.reasons) if new.rule == "mutated"}
    mutations = [old for old in alert.reasons if old.rule == "mutated" and old.listing]
    return any(now_seen.get((old.listing, old.subject), old.seen) != old.seen for old in mutations)


def _is_same(old: Reason, new: Reason) -> bool:
    # What a reason of format 2 has seen is its sentence.
    return old.finding.covers(new.finding) or (old.rule, old.seen) == (new.rule, new.text)


def _knows_more(new: Reason, old: Reason) -> bool:
    return not new.provisional and (old.provisional or bool(new.digest and not old.digest))


def _has_told(alert: Alert, new: Reason) -> bool:
    for old in alert.reasons:
        if _is_same(old, new) and (old.level == "high" or new.level == "low" or alert.approved):
            return True
        if (old.rule, old.subject, old.level, new.level) == (new.rule, new.subject, "high", "low"):
            return True
    return False


def _belongs(seen: Observation, fresh: Sequence[Reason], other: Verdict, at: datetime) -> bool:
    """Whether the fresh reasons add to an alert, and are not one of their own."""
    is_harmless = all(reason.level == "low" for reason in fresh)
    if seen.topic == "late" and other.topic in ("release", "late") and is_harmless and _is_recent(other.alert, at):
        return True
    if seen.topic != other.topic:
        return False
    subjects = {(reason.rule, reason.subject) for reason in other.alert.reasons}
    shares_a_subject = any((reason.rule, reason.subject) in subjects for reason in seen.reasons)
    is_same_crawl = seen.crawl != 0 and seen.crawl == other.crawl
    return seen.topic == "release" or shares_a_subject or is_same_crawl or not other.alert.reasons


def _attributed(new: Reason, source: str, alert: Alert) -> Reason:
    """Where an alert of several sources has seen another thing in the same place, say which source shows this one."""
    place = (new.rule, new.subject, new.level)
    rivals = [
        it for it in alert.reasons if (it.rule, it.subject, it.level) == place and it.listing in (None, new.listing)
    ]
    if len(alert.affects) < 2 or not rivals:
        return new
    difference = "with other contents, " if any(old.text == new.text for old in rivals) else ""
    return replace(new, text=f"{new.text} ({difference}as the source {source} shows it)")


def _extended(home: Verdict, seen: Observation, fresh: Sequence[Reason], at: datetime) -> Alert:
    old = home.alert
    alert = replace(old, reasons=distinct_reasons([*old.reasons, *fresh]))
    rules = {reason.rule for reason in fresh if reason.level == "high"}
    if not rules:
        return alert
    if old.level == "low":
        alert.previous = seen.previous or old.previous
    # A crawl records a mutation in steps, the files that left it last. One message is enough for those.
    told = {reason.rule for reason in old.reasons if reason.level == "high"}
    is_further_step = seen.topic == "mutated" and seen.crawl == home.crawl and rules <= told
    return alert if is_further_step and not old.acknowledged else alert.reopened(at)


def _is_recent(alert: Alert, at: datetime) -> bool:
    return alert.at is not None and at - alert.at < UPLOAD_TIME
