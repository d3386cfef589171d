"""Looking after the index: backing it up, copying it, and deleting from it."""

import os
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from listwatch.alerts.watching.handover import hand_over
from listwatch.config.settings import Settings
from listwatch.errors import Busy, UsageError
from listwatch.service.workspace import Locations, Workspace
from listwatch.store import open_database
from listwatch.store.database import Database
from listwatch.store.search.log import last_change_id
from listwatch.store.upkeep.copying import Progress, back_up, copy_index
from listwatch.store.upkeep.deletion import SourceContents, holding_of
from listwatch.store.upkeep.deletion import forget as forget_source
from listwatch.store.upkeep.pruning import Pruned, prune, thin_crawls, trusted_time
from listwatch.store.write.crawls import lease_source
from listwatch.text.times import now

#: For how long even a crawl that found nothing is on record. The web pages chart the last 30 days.
_EVERY_CRAWL = timedelta(days=31)


class Copied(NamedTuple):
    #: The destination, without its password.
    location: str
    rows_by_table: dict[str, int]
    last_change: int
    #: The original recorded later changes while it was copied.
    is_behind: bool


async def backup(locations: Locations, file: Path) -> None:
    """Write the index, as it is at one moment, to a new SQLite file."""
    if os.path.lexists(file):
        raise UsageError(f"{file} already exists, and was left as it is: name a new file")
    if not file.parent.is_dir():
        raise UsageError(f"{file.parent} is not a directory")
    async with locations.open(create=False) as workspace:
        await back_up(workspace.database, file)


async def copy(locations: Locations, destination: str, progress: Progress | None) -> Copied:
    """Copy the index to a new file or an empty PostgreSQL database, and verify the copy."""
    advice = "name a new file or an empty PostgreSQL database"
    if not destination.strip():
        raise UsageError(f"DB is empty: {advice}")
    # Path would raise for a URL too long to be a file's name, and the error would quote it.
    is_directory = os.path.isdir(os.path.expanduser(destination))  # noqa: PTH111, PTH112
    if is_directory or (destination.endswith("/") and ":" not in destination):
        raise UsageError(f"DB names a directory: {advice}")
    async with locations.open(create=False) as original, open_database(destination) as target:
        rows = await copy_index(original.database, target, progress)
        last = await last_change_id(target)
        return Copied(target.location, rows, last, await last_change_id(original.database) > last)


async def forget(locations: Locations, name: str, confirm: Callable[[SourceContents], bool]) -> bool:
    """Delete a source's entries and history, if `confirm` agrees to what would go. Returns whether it did."""
    async with locations.open(create=False) as workspace:
        if agreed := confirm(await holding_of(workspace.database, name)):
            async with lease_source(workspace.database, name):
                await hand_over(workspace.database, name)
            await forget_source(workspace.database, name)
    return agreed


class Pruning:
    """Dropping the history and the unwatched releases from before two times, by default those of [retention]."""

    def __init__(self, settings: Settings, history: datetime | None, releases: datetime | None) -> None:
        if not (history or releases or settings.retention.history or settings.retention.releases):
            raise UsageError("say what to drop: --history 1y, --releases 180d, or [retention] in listwatch.toml")
        #: Those of [retention] are set by the first `run`.
        self.history, self.releases, self._settings = history, releases, settings

    async def run(self, workspace: Workspace, *, dry_run: bool = False) -> Pruned:
        from listwatch.notify.notifier import target_names

        if not self.history and not self.releases:
            self.history, self.releases = await _retention_times(workspace.database, self._settings)
        return await prune(
            workspace.database,
            history_before=self.history,
            releases_before=self.releases,
            targets=target_names(self._settings),
            dry_run=dry_run,
        )


async def apply_retention(database: Database, settings: Settings) -> Pruned | None:
    """Thin the record of crawls and apply [retention]. Returns None if it is not set, or another process is at it."""
    from listwatch.notify.notifier import target_names

    with suppress(Busy):
        async with database.lease("retention"):
            targets, (history, releases) = target_names(settings), await _retention_times(database, settings)
            await thin_crawls(database, now() - _EVERY_CRAWL, failing_after=settings.failing_after, targets=targets)
            if history or releases:
                return await prune(database, history_before=history, releases_before=releases, targets=targets)
    return None


async def _retention_times(database: Database, settings: Settings) -> tuple[datetime | None, datetime | None]:
    """The times before which history and releases go."""
    present = await trusted_time(database, now())
    history, releases = (
        None if kept is None else present - timedelta(seconds=min(kept, present.timestamp()))
        for kept in (settings.retention.history, settings.retention.releases)
    )
    return history, releases
