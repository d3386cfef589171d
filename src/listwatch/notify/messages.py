"""What a target is told."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from listwatch.model.alert import Alert
from listwatch.model.entry import Change
from listwatch.model.report import CrawlReport, Problem
from listwatch.present.alerts import evidence_command, evidence_path, headline
from listwatch.present.timeline import Line
from listwatch.text.strings import counted, printable

DIGEST_LINES = 25
_LINE_LENGTH = 300
_MENTION = re.compile(r"@(?=(?:everyone|here|channel|all)\b)", re.IGNORECASE)
# Chat services read <...> as a link or a mention, and [...](...) as a link.
_INERT = str.maketrans({"<": "\u2039", ">": "\u203a"})


@dataclass(frozen=True, slots=True)
class Message:
    #: Plain text, in which nothing that was crawled can act as markup. Its first line is a title.
    text: str
    #: The webhook's body, but for `text`.
    fields: dict[str, Any]
    #: How many changes it tells of. With more than one, it can be put into smaller messages.
    changes: int = 0
    #: The last line of a shortened text, which says where to find the rest.
    more: str = "and more"

    def to_json(self) -> dict[str, Any]:
        return self.fields | {"text": self.text}

    @classmethod
    def from_json(cls, body: dict[str, Any]) -> "Message":
        return cls(body["text"], {key: value for key, value in body.items() if key != "text"})

    def shortened(self, limit: int) -> str:
        """The text within so many characters: its first lines, then `more`."""
        if _length(self.text) <= limit:
            return self.text
        title, *lines = self.text.split("\n")
        while lines and _length("\n".join([title, *lines, self.more])) > limit:
            lines.pop()
        return "\n".join([title, *lines, self.more])[:limit]


def _length(text: str) -> int:
    """The length as chat services count it, with two for a character beyond the basic plane."""
    return len(text.encode("utf-16-le", "replace")) // 2


def about_changes(lines: Sequence[Line], changes: Sequence[Change] = (), *, is_cut: bool = False) -> Message:
    """A digest of `lines`. Only a webhook is sent the `changes` themselves."""
    sources = sorted({line.change.entry.source for line in lines})
    total = sum(line.count for line in lines)
    where = sources[0] if len(sources) == 1 else counted(len(sources), "source")
    mutated = sum(line.change.mutated for line in lines)
    title = f"{'over ' if is_cut else ''}{counted(total, 'change')} in {where}"
    title += f", {mutated:,} in published releases" if mutated else ""
    # Mutations go first, so that no shortening drops them.
    shown = sorted(lines, key=lambda line: (not line.change.mutated, line.change.id))[:DIGEST_LINES]
    body = [f"{f'{line.change.entry.source}: ' if len(sources) > 1 else ''}{line.verb} {line.text}" for line in shown]
    more = f"and more: see `listwatch changes --after {lines[0].change.id - 1}`"
    if is_cut or len(shown) < len(lines):
        body.append(more)
    message = _message(title, body, {"event": "changes", "changes": [change.to_json() for change in changes]})
    return replace(message, changes=total, more=more)


def about_alert(alert: Alert, web_url: str | None) -> Message:
    """The reasons, and last the way to the evidence, which no shortening drops."""
    body = [f"{reason.rule}: {reason.text}" for reason in alert.reasons[:DIGEST_LINES]]
    if len(alert.reasons) > DIGEST_LINES:
        body.append(f"and {len(alert.reasons) - DIGEST_LINES} more reasons")
    title = f"{alert.level} alert {alert.id} on {headline(alert)}, from {alert.source}"
    message = _message(title, body, {"event": "alert", "alert": alert.to_json()})
    link = web_url + evidence_path(alert) if web_url else _inert(f"see `{shlex.join(evidence_command(alert))}`")
    return replace(message, text=f"{message.text}\n{link}", more=link)


def about_baseline(crawl: CrawlReport) -> Message:
    title = f"{crawl.source} is now watched"
    return _message(title, [crawl.summary()], {"event": "baseline", "source": crawl.source})


def about_failure(crawl: CrawlReport, failures: int) -> Message:
    title = f"{crawl.source} is failing ({counted(failures, 'crawl')} in a row)"
    problems = [{"url": url or None, "reason": reason} for url, reason in crawl.problems]
    body = [*map(str, crawl.problems[:5]), "What could not be read stays in the index as it was."]
    return _message(title, body, {"event": "failing", "source": crawl.source, "problems": problems})


def about_crashes(source: str, crashes: int) -> Message:
    problem = Problem("", f"the process died during its last {counted(crashes, 'crawl')}")
    return about_failure(CrawlReport(source, problems=[problem]), crashes)


def about_recovery(crawl: CrawlReport) -> Message:
    title = f"{crawl.source} has recovered"
    return _message(title, [crawl.summary()], {"event": "recovered", "source": crawl.source})


def about_unwritable(source: str, reason: str) -> Message:
    body = [reason, "No change is recorded or sent until it can be."]
    fields = {"event": "failing", "source": source, "problems": [{"url": None, "reason": reason}]}
    return _message(f"{source} is failing: the index cannot be written to", body, fields)


def about_writable(source: str) -> Message:
    return _message(
        f"{source} has recovered: the index can be written to", [], {"event": "recovered", "source": source}
    )


def about_test(target: str) -> Message:
    return _message("test", [f"The target {target} works."], {"event": "test"})


def _message(title: str, body: Sequence[str], fields: dict[str, Any]) -> Message:
    return Message("\n".join(map(_inert, [f"listwatch: {title}", *body])), fields)


def _inert(line: str) -> str:
    line = line if len(line) <= _LINE_LENGTH else line[: _LINE_LENGTH - 1] + "…"
    return _MENTION.sub("@ ", printable(line).translate(_INERT)).replace("](", "] (")
