"""A copy of the index in a file that is whole or not there at all."""

import os
from pathlib import Path

from listwatch.store.database import Database


async def back_up(database: Database, file: Path) -> None:
    unfinished = file.with_name(f".{file.name}.{os.getpid()}.part")
    try:
        await database.backup(unfinished)
        with unfinished.open("rb") as written:
            os.fsync(written.fileno())
        unfinished.rename(file)
    finally:
        unfinished.unlink(missing_ok=True)
