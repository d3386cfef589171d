"""The words of a review, and the whole of it as Markdown for a pull request."""

import re
from collections.abc import Sequence
from datetime import timedelta

from listwatch.model.alert import Alert
from listwatch.model.review import ChangedRelease, Review
from listwatch.present.alerts import subject
from listwatch.present.patch import patches_markdown
from listwatch.text.purl import parse_purl
from listwatch.text.strings import counted, printable
from listwatch.text.times import now

#: GitHub refuses a comment of over 65,536 characters.
_LONGEST_COMMENT = 60_000
_MARKUP = re.compile(r"[\\`*\[\]|~$!{}]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\.", re.IGNORECASE)
#: A forge finds mentions and references in the rendered text, so only a character between breaks them.
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&#8203;", "#": "#&#8203;"})
_UNITS = (("year", 365 * 86400), ("month", 30 * 86400), ("day", 86400), ("hour", 3600), ("minute", 60))
_WORDS = {"altered": "changed under the same version"}


def change_headline(alert: Alert) -> str:
    """The release and its place in the change: "tide 1.4.1 (was 1.4.0)"."""
    if alert.previous:
        return f"{subject(alert)} (was {parse_purl(alert.previous).version or 'from elsewhere'})"
    return subject(alert) + ("" if alert.pinned else " (new)")


def age_in_words(age: timedelta) -> str:
    """In the largest unit of which there are two: "5 hours", "3 days", "14 months"."""
    seconds = max(age.total_seconds(), 0)
    unit, length = next((it for it in _UNITS if seconds >= 2 * it[1]), _UNITS[-1])
    return counted(int(seconds // length), unit)


def change_cells(change: ChangedRelease) -> tuple[str, str, str, str]:
    """What happened, to which package, its versions, and the age of the one that comes in."""
    purl, previous = parse_purl(change.package), change.previous and parse_purl(change.previous)
    versions = purl.version or "from elsewhere"
    if previous and previous != purl:
        versions = f"{previous.version or 'from elsewhere'} → {versions}"
    age = f"{age_in_words(now() - change.published)} old" if change.published else ""
    return change.sort, purl.name, versions, age


def alert_headline(review: Review, alert: Alert) -> str:
    """With the lock file, if there are several."""
    return change_headline(alert) + (f" in {review.lock_of[alert.id]}" if len(review.locks) > 1 else "")


def verdict(review: Review) -> str:
    """One line, such as "Failed: 1 high alert, 1 not judged. Packages: 2 bumped, 80 unchanged."."""
    high, accepted = len(review.open_alerts), sum(alert.acknowledged for alert in review.alerts)
    others = {"accepted": accepted, "low": len(review.alerts) - high - accepted, "not judged": len(review.unjudged)}
    found = [counted(high, "high alert") if high else "no high alert" + " is open" * bool(accepted)]
    found += [f"{count:,} {what}" for what, count in others.items() if count]
    sorts = ", ".join(f"{count:,} {_WORDS.get(sort, sort)}" for sort, count in review.counts.items() if count)
    return f"{'Passed' if review.passed else 'Failed'}: {', '.join(found)}. Packages: {sorts or 'none'}."


def markdown(review: Review, evidence: Sequence[str] = ()) -> str:
    """`evidence` names the commands that show what the alerts rest on."""
    parts = [f"### listwatch review\n\n{verdict(review)}\n"]
    if review.unjudged:
        rows = [_row(it.subject, it.reason) for it in review.unjudged]
        parts.append("| not judged | why |\n|---|---|\n" + _within(rows, _LONGEST_COMMENT // 5))
    if review.alerts:
        rows = [
            _row(_level(alert, reason.level), alert_headline(review, alert), reason.rule, reason.text)
            for alert in review.alerts
            for reason in alert.reasons
        ]
        parts.append("| level | package | rule | finding |\n|---|---|---|---|\n" + _within(rows, _LONGEST_COMMENT // 2))
    if review.changes:
        rows = [_row(*change_cells(change), change.lock) for change in review.changes]
        heading = "| change | package | version | age | lock file |\n|---|---|---|---|---|\n"
        parts.append(heading + _within(rows, _LONGEST_COMMENT // 5))
    if review.notes:
        parts.append(_within([f"- Note: {escape(note)}\n" for note in review.notes], _LONGEST_COMMENT // 10))
    parts += [f"{escape(line)}\n" for line in evidence]
    if review.patches:
        parts.append(patches_markdown(review.patches, _LONGEST_COMMENT - sum(len(part.encode()) for part in parts)))
    return "\n".join(parts)


def escape(text: str) -> str:
    """Text within a line of Markdown, where it can become no markup, link, image or mention."""
    return _MARKUP.sub(lambda match: "\\" + match[0], printable(text)).translate(_ENTITIES)


def _level(alert: Alert, level: str) -> str:
    return "low" if level == "low" else "accepted" if alert.acknowledged else "HIGH"


def _row(*cells: str) -> str:
    return f"| {' | '.join(map(escape, cells))} |\n"


def _within(lines: list[str], room: int) -> str:
    for count, line in enumerate(lines):
        if (room := room - len(line)) < 0:
            return "".join(lines[:count]) + f"\n{len(lines) - count:,} more do not fit: `--format table` shows all.\n"
    return "".join(lines)
