"""The removals that a source holds until they are confirmed."""

from listwatch.model.frontier import Absence
from listwatch.store import page_rows
from listwatch.store.database import Database


async def held_absences(database: Database, source: str) -> list[Absence]:
    async with database.read() as view:
        rows = await view.fetch_many(
            [database.dialect.hex("members")],
            "FROM absence WHERE source = (SELECT id FROM source WHERE name = ?)",
            source,
        )
    return [absence for (packed,) in rows if (absence := page_rows.to_absence(packed)).held]
