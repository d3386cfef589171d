"""Applying [retention], at the start and then daily."""

import asyncio
import logging
from contextlib import suppress
from datetime import datetime, timedelta

from listwatch.config.settings import Settings
from listwatch.errors import Busy
from listwatch.model.text import counted
from listwatch.model.times import now
from listwatch.notify.notifier import target_names
from listwatch.store.database import Database
from listwatch.store.pruning import prune

log = logging.getLogger(__name__)

_DAY = 86400


async def keep_pruned(database: Database, settings: Settings) -> None:
    retention = settings.retention
    while retention.history is not None or retention.releases is not None:
        # Of several daemons, one is enough.
        with suppress(Busy):
            async with database.lease("retention"):
                pruned = await prune(
                    database,
                    history_before=_ago(retention.history),
                    releases_before=_ago(retention.releases),
                    targets=target_names(settings),
                )
            log.info("pruned %s and %s", counted(pruned.versions, "old version"), counted(pruned.releases, "release"))
        await asyncio.sleep(_DAY)


def _ago(seconds: float | None) -> datetime | None:
    moment = now()
    return None if seconds is None else moment - timedelta(seconds=min(seconds, moment.timestamp()))
