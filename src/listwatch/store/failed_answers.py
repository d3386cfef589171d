"""What the site last sent for each page that used to be read and now fails."""

import json

from listwatch.model.report import Answer, FailedPage
from listwatch.store.database import Database, WriteTransaction
from listwatch.text.times import from_millis

#: When a whole site fails, its pages all say the same. Those that were found first are kept.
KEPT_FOR_A_SOURCE = 10


def keep_answer(transaction: WriteTransaction, source: int, page: int, at: int, answer: Answer) -> None:
    transaction.execute("DELETE FROM failed_answer WHERE page = ?", page)
    transaction.execute(
        "INSERT INTO failed_answer (page, source, at, status, content_type, body, is_cut) VALUES (?, ?, ?, ?, ?, ?, ?)",
        *(page, source, at, answer.status, answer.content_type, answer.text, int(answer.is_cut)),
    )
    transaction.execute(
        "DELETE FROM failed_answer WHERE source = ? AND page NOT IN "
        f"(SELECT page FROM failed_answer WHERE source = ? ORDER BY page LIMIT {KEPT_FOR_A_SOURCE})",
        *(source, source),
    )


def drop_outdated_answers(transaction: WriteTransaction, source: int) -> None:
    """Delete the answers of the pages that have been read again, or are gone."""
    transaction.execute(
        "DELETE FROM failed_answer WHERE source = ? AND NOT EXISTS "
        "(SELECT 1 FROM page p WHERE p.id = failed_answer.page AND p.problem IS NOT NULL)",
        source,
    )


async def failed_pages(database: Database, source: str) -> list[FailedPage]:
    async with database.read() as view:
        rows = await view.fetch(
            "SELECT p.link, p.problem, a.at, a.status, a.content_type, a.body, a.is_cut "
            "FROM failed_answer a JOIN page p ON p.id = a.page JOIN source s ON s.id = a.source "
            "WHERE s.name = ? AND p.problem IS NOT NULL ORDER BY a.page",
            source,
        )
    return [
        FailedPage(json.loads(link)["url"], problem, from_millis(at), Answer(status, content_type, body, bool(is_cut)))
        for link, problem, at, status, content_type, body, is_cut in rows
    ]
