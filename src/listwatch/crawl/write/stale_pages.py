"""Telling a stale copy of a page, as a lagging node of a mirror sends, from a change to the page."""

from datetime import UTC, datetime

from listwatch.model.frontier import LastRead

#: Complete crawls in a row that must get a page older than the stored one before it is taken.
OLDER_CRAWLS = 3


def is_older(stored: LastRead, seen: LastRead) -> bool:
    """Whether the page's `Last-Modified` has gone back, as it does when a mirror's node lags behind the others."""
    return stored.modified is not None and seen.modified is not None and seen.modified < stored.modified


def doubt_older(stored: LastRead, seen: LastRead, crawl: int | None) -> str | None:
    """Note in `stored` that `crawl` got an older, different page. Returns why it is not taken; None once it is.

    A quick crawl gives no `crawl`, and does not count: three of them would believe a node that lags by minutes.
    """
    if (seen.modified or 0) < stored.older_modified:
        stored.older_crawls = []
    stored.older_modified = seen.modified or 0
    if crawl is not None:
        stored.older_crawls = sorted({*stored.older_crawls, crawl})
    if len(stored.older_crawls) >= OLDER_CRAWLS:
        return None
    # A 304 would not tell which of the two pages the next node has.
    stored.etag = stored.last_modified = None
    sent, known = (f"{datetime.fromtimestamp(it.modified or 0, UTC):%Y-%m-%d %H:%M:%S}" for it in (seen, stored))
    return (
        f"the server sent an older page than before (of {sent}, not {known}), as a stale mirror does; "
        f"it is taken once {OLDER_CRAWLS} complete crawls in a row get it"
    )
