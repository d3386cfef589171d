"""For how many crawls in a row each problem of a source has lasted, which tells a new problem from an old one.

A page's problem is the same while the page stays unread, or stays partly read, whatever the reason given: an outage
may answer 502, 503 and nothing by turns. A problem that a crawl did not get as far as keeps its count.
"""

import json
import re
from collections import defaultdict
from collections.abc import Sequence

from listwatch.model.frontier import State
from listwatch.model.report import CrawlReport, Problem
from listwatch.store.database import WriteTransaction

_UNREAD = f"state = {State.FAILED:d}"
_STREAK = f"CASE WHEN {_UNREAD} THEN unread_streak ELSE partial_streak END"


async def count_streaks(
    write: WriteTransaction, source: int, report: CrawlReport, own: Sequence[Problem], failures: int, kept: int
) -> dict[int, list[Problem]]:
    """Count a finished crawl. `own` are its problems beside its pages', and `failures` is the source's own streak.

    Returns up to `kept` problems for each streak that is shorter than the source's.
    """
    write.execute(
        "UPDATE page SET unread_streak = 0, partial_streak = 0 "
        "WHERE source = ? AND unread_streak + partial_streak > 0 AND problem IS NULL AND crawl >= ?",
        *(source, report.id),
    )
    later: defaultdict[int, list[Problem]] = defaultdict(list)
    for problem, streak in await _own_streaks(write, source, own, failures, is_cut_off=not report.pages):
        if streak < failures and len(later[streak]) < kept:
            later[streak].append(problem)
    if report.failed > len(own):
        write.execute(
            f"UPDATE page SET unread_streak = CASE WHEN {_UNREAD} THEN unread_streak + 1 ELSE 0 END, "
            f"partial_streak = partial_streak + CASE WHEN {_UNREAD} THEN 0 ELSE 1 END "
            "WHERE source = ? AND problem IS NOT NULL",
            source,
        )
        for streak, link, reason in await write.fetch(
            f"SELECT streak, link, problem FROM (SELECT {_STREAK} AS streak, link, problem, "
            f"row_number() OVER (PARTITION BY {_STREAK} ORDER BY depth, id) AS nth "
            "FROM page WHERE source = ? AND problem IS NOT NULL) failing WHERE streak < ? AND nth <= ? ORDER BY nth",
            *(source, failures, kept),
        ):
            later[streak].append(Problem(json.loads(link)["url"], reason))
    return later


async def _own_streaks(
    write: WriteTransaction, source: int, own: Sequence[Problem], failures: int, *, is_cut_off: bool
) -> list[tuple[Problem, int]]:
    [(stored,)] = await write.fetch("SELECT streaks FROM source WHERE id = ?", source)
    # A line number or a count in the reason may change while the problem stays.
    keys = [re.sub(r"\b\d+\b", "", problem.reason) for problem in own]
    before = dict.fromkeys(keys, failures - 1) if stored is None else json.loads(stored)
    streaks = {key: before.get(key, 0) + 1 for key in keys}
    write.execute(
        "UPDATE source SET streaks = ? WHERE id = ?", json.dumps(before | streaks if is_cut_off else streaks), source
    )
    return [(problem, streaks[key]) for problem, key in zip(own, keys, strict=True)]
