"""Applying [retention] and thinning the record of crawls, at the start and then daily."""

import asyncio
import logging
from contextlib import suppress
from datetime import datetime, timedelta

from listwatch.config.settings import Settings
from listwatch.errors import Busy
from listwatch.notify.notifier import target_names
from listwatch.store.database import Database
from listwatch.store.upkeep.pruning import prune, thin_crawls
from listwatch.text.strings import counted
from listwatch.text.times import now

log = logging.getLogger(__name__)

_DAY = 86400
#: For how long even a crawl that found nothing is on record. The web pages chart the last 30 days.
_EVERY_CRAWL = timedelta(days=31)


async def keep_pruned(database: Database, settings: Settings) -> None:
    while True:
        # Of several daemons, one is enough.
        with suppress(Busy):
            async with database.lease("retention"):
                await apply_retention(database, settings)
        await asyncio.sleep(_DAY)


async def apply_retention(database: Database, settings: Settings) -> None:
    retention, targets = settings.retention, target_names(settings)
    await thin_crawls(database, now() - _EVERY_CRAWL, failing_after=settings.failing_after, targets=targets)
    if retention.history is not None or retention.releases is not None:
        pruned = await prune(
            database, history_before=_ago(retention.history), releases_before=_ago(retention.releases), targets=targets
        )
        log.info("pruned %s and %s", counted(pruned.versions, "old version"), counted(pruned.releases, "release"))


def _ago(seconds: float | None) -> datetime | None:
    moment = now()
    return None if seconds is None else moment - timedelta(seconds=min(seconds, moment.timestamp()))
