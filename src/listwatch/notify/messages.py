"""What a target is told."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from listwatch.model.alert import Alert
from listwatch.model.entry import Change
from listwatch.model.report import CrawlReport, Problem
from listwatch.notify.chat_text import chat_length, inert, safe_link
from listwatch.present.alerts import affected_sources, evidence_command, evidence_path, headline
from listwatch.present.timeline import Line
from listwatch.text.strings import counted

DIGEST_LINES = 25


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

    def shortened(self, limit: int, length: Callable[[str], int] = chat_length) -> str:
        """The text within a limit, as `length` measures it: its first lines, then `more`."""
        if length(self.text) <= limit:
            return self.text
        title, *lines = self.text.split("\n")
        while lines and length("\n".join([title, *lines, self.more])) > limit:
            lines.pop()
        return "\n".join([title, *lines, self.more])[:limit]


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
    body = [_change_line(line, names_source=len(sources) > 1) for line in shown]
    more = f"and more: see `listwatch changes --after {lines[0].change.id - 1}`"
    if is_cut or len(shown) < len(lines):
        body.append(more)
    message = _message(title, body, {"event": "changes", "changes": [change.to_json() for change in changes]})
    return replace(message, changes=total, more=more)


def _change_line(line: Line, *, names_source: bool) -> str:
    """A line that stands for one entry ends with the link to it."""
    entry = line.change.entry
    text = inert(f"{entry.source}: {line.verb} {line.text}" if names_source else f"{line.verb} {line.text}")
    link = safe_link(entry.url) if entry.url and line.fold is None and line.change.type != "removed" else None
    return f"{text} {link}" if link else text


def about_alert(alert: Alert, web_url: str | None) -> Message:
    """The reasons, and last the way to the evidence, which no shortening drops."""
    body = [inert(f"{reason.rule}: {reason.text}") for reason in alert.reasons[:DIGEST_LINES]]
    if len(alert.reasons) > DIGEST_LINES:
        body.append(f"and {len(alert.reasons) - DIGEST_LINES} more reasons")
    if len(alert.affects) > 1:
        body.append(inert(f"affects: {affected_sources(alert)}"))
    title = f"{alert.level} alert {alert.id} on {headline(alert)}, from {alert.source}"
    message = _message(title, body, {"event": "alert", "alert": alert.to_json()})
    link = web_url + evidence_path(alert) if web_url else inert(f"see `{shlex.join(evidence_command(alert))}`")
    return replace(message, text=f"{message.text}\n{link}", more=link)


def about_baseline(crawl: CrawlReport) -> Message:
    title = f"{crawl.source} is now watched"
    return _message(title, [inert(crawl.summary())], {"event": "baseline", "source": crawl.source})


def about_failure(crawl: CrawlReport, failures: int) -> Message:
    title = f"{crawl.source} is failing ({counted(failures, 'crawl')} in a row)"
    problems = [{"url": url or None, "reason": reason} for url, reason in crawl.problems]
    body = [*map(_problem_line, crawl.problems[:5]), "What could not be read stays in the index as it was."]
    return _message(title, body, {"event": "failing", "source": crawl.source, "problems": problems})


def _problem_line(problem: Problem) -> str:
    """The page's address is the source's own, and stays a link. The reason may quote the page."""
    if not problem.url:
        return inert(problem.reason)
    return f"{safe_link(problem.url) or inert(problem.url)} : {inert(problem.reason)}"


def about_crashes(source: str, crashes: int) -> Message:
    problem = Problem("", f"the process died during its last {counted(crashes, 'crawl')}")
    return about_failure(CrawlReport(source, problems=[problem]), crashes)


def about_recovery(crawl: CrawlReport) -> Message:
    title = f"{crawl.source} has recovered"
    return _message(title, [inert(crawl.summary())], {"event": "recovered", "source": crawl.source})


def about_unwritable(source: str, reason: str) -> Message:
    body = [inert(reason), "No change is recorded or sent until it can be."]
    fields = {"event": "failing", "source": source, "problems": [{"url": None, "reason": reason}]}
    return _message(f"{source} is failing: the index cannot be written to", body, fields)


def about_writable(source: str) -> Message:
    return _message(
        f"{source} has recovered: the index can be written to", [], {"event": "recovered", "source": source}
    )


def about_test(target: str) -> Message:
    return _message("test", [inert(f"The target {target} works.")], {"event": "test"})


def _message(title: str, body: Sequence[str], fields: dict[str, Any]) -> Message:
    """The lines of `body` must be inert already."""
    return Message("\n".join([inert(f"listwatch: {title}"), *body]), fields)
