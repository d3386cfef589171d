"""What a target is told."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from listwatch.model.entry import Change
from listwatch.model.report import CrawlReport, Problem
from listwatch.present.timeline import Line
from listwatch.text.strings import counted, printable

DIGEST_LINES = 25
_LINE_LENGTH = 300
_MENTION = re.compile(r"@(?=(?:everyone|here|channel|all)\b)", re.IGNORECASE)
# Chat services read <...> as a link or a mention, and [...](...) as a link.
_INERT = str.maketrans({"<": "\u2039", ">": "\u203a"})


@dataclass(frozen=True, slots=True)
class Message:
    title: str
    #: Plain text, in which nothing that was crawled can act as markup.
    text: str
    #: The webhook's body, but for `text`.
    fields: dict[str, Any]


def about_changes(lines: Sequence[Line], changes: Sequence[Change] = (), *, is_cut: bool = False) -> Message:
    """A digest of `lines`. Only a webhook is sent the `changes` themselves."""
    sources = sorted({line.change.entry.source for line in lines})
    total = sum(line.count for line in lines)
    where = sources[0] if len(sources) == 1 else counted(len(sources), "source")
    mutated = sum(line.change.mutated for line in lines)
    title = f"{'over ' if is_cut else ''}{counted(total, 'change')} in {where}"
    title += f", {mutated:,} in published releases" if mutated else ""
    shown = sorted(lines, key=lambda line: not line.change.mutated)[:DIGEST_LINES]
    body = [
        f"{f'{line.change.entry.source}: ' if len(sources) > 1 else ''}{line.verb} {line.text}"
        for line in sorted(shown, key=lambda line: line.change.id)
    ]
    if is_cut or len(shown) < len(lines):
        body.append(f"and more: see `listwatch changes --after {lines[0].change.id - 1}`")
    return _message(title, body, {"event": "changes", "changes": [change.to_json() for change in changes]})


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


def about_test(target: str) -> Message:
    return _message("test", [f"The target {target} works."], {"event": "test"})


def _message(title: str, body: Sequence[str], fields: dict[str, Any]) -> Message:
    title = _inert(f"listwatch: {title}")
    return Message(title, "\n".join([title, *map(_inert, body)]), fields)


def _inert(line: str) -> str:
    line = line if len(line) <= _LINE_LENGTH else line[: _LINE_LENGTH - 1] + "…"
    return _MENTION.sub("@ ", printable(line).translate(_INERT)).replace("](", "] (")
