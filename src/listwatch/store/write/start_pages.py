"""What a source's earlier crawls started from, read before the next one begins."""

from listwatch.model.frontier import scope_key
from listwatch.model.page import Link
from listwatch.store import page_rows
from listwatch.store.database import Database

_OF_FIRST_SCOPE = "page.source = (SELECT id FROM source WHERE name = ?) AND page.scope = ?"


async def read_start_links(database: Database, source: str) -> list[Link]:
    """The links at which the source's first scope was entered and read."""
    async with database.read() as view:
        rows = await view.fetch(
            f"SELECT {', '.join(page_rows.COLUMNS)} FROM page WHERE {_OF_FIRST_SCOPE} AND is_head = 1",
            *(source, scope_key(("", ""))),
        )
    return [page.link for page in map(page_rows.to_page, rows) if page.last_read]


async def start_lists_directory(database: Database, source: str, path: str) -> bool:
    """Whether the pages of the source's first scope listed this directory."""
    async with database.read() as view:
        rows = await view.fetch(
            f"SELECT {database.dialect.hex('members')} FROM page JOIN page_content USING (id) WHERE {_OF_FIRST_SCOPE}",
            *(source, scope_key(("", ""))),
        )
    return any(("", "dir", path) in page_rows.to_members(packed) for (packed,) in rows)
