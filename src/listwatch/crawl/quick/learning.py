"""What each reading of a page, by any crawl, teaches about when to read it next. These functions do no I/O."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from listwatch.model.frontier import Forecast, LastRead, Novelty, PageRecord
from listwatch.model.page import Link

#: `Forecast.recent` and `Forecast.finds` are stored in such parts of 1.
UNIT = 1000
#: The age at which a time on a page has lost most of its weight.
RECENT_SECONDS = 120 * 86400
#: What a link's stamp counts if it is no later than the page's own, which may then have told of the same change.
_PERHAPS_TOLD = 0.25
#: The turns after which a find counts half: four weeks, as shipped.
_HALF_LIFE = 8000
#: From so many false alarms on, a changed stamp is heeded only after a wait, which then grows fourfold with each.
_DOUBTED_FROM, _LONGEST_WAIT = 3, 256
#: For how many turns a page that lags behind its stamp is read again. An index may be cached for half an hour.
_LAG_AWAITED = 8
#: The precision of most times on pages, the step between time zones, and the largest offset of one, in seconds.
_MINUTE, _ZONE_STEP, _FARTHEST_ZONE = 60, 15 * 60, 14 * 3600


@dataclass(slots=True)
class LinkNews:
    """How a page's links differ from those that it had before."""

    new: list[Link] = field(default_factory=list)
    restamped: list[Link] = field(default_factory=list)
    #: The links that differ in anything else.
    altered: list[Link] = field(default_factory=list)
    #: How many links have the stamp that they had.
    steady: int = 0

    @property
    def tells_of_change(self) -> bool:
        """Stamps that all move at once say nothing: some servers show the present time for every directory."""
        return bool(self.restamped and self.steady)


def compare_links(before: Iterable[Link], links: Iterable[Link]) -> LinkNews:
    stored = {(link.url, link.listing, link.section, link.byte_range): link for link in before}
    news = LinkNews()
    for link in links:
        old = stored.get((link.url, link.listing, link.section, link.byte_range))
        if old is None:
            news.new.append(link)
        elif old.stamp != link.stamp:
            news.restamped.append(link)
        elif old != link:
            news.altered.append(link)
        elif link.stamp:
            news.steady += 1
    return news


def heed_stamp(forecast: Forecast, turn: int) -> None:
    """Make a page whose stamp has changed due in `turn`, or later if its stamp keeps changing for nothing."""
    doubts = forecast.false_alarms - _DOUBTED_FROM + 1
    due = turn + min(4 ** min(doubts, 8), _LONGEST_WAIT) if doubts > 0 else turn
    forecast.due = min(forecast.due, due) if doubts > 0 and forecast.due else due


def note_times(page: PageRecord, links: Iterable[Link], entry_times: Iterable[datetime | None], now: float) -> None:
    """Estimate from the times on a parsed page how lively it is.

    A page is worth reading for what it alone would tell: the stamps of the pages that it links, and the entries that
    have changed without its own stamp moving.
    """
    latest = now + _FARTHEST_ZONE
    told = min(max(page.link.stamp_time or 0, 0), latest) + _MINUTE
    told_at = datetime.fromtimestamp(told, UTC)
    times = [link.stamp_time for link in links if link.stamp_time]
    times += [int(moment.timestamp()) for moment in entry_times if moment and moment > told_at]
    # Rows that changed in the same minute are one event.
    events = {time - time % _MINUTE for time in times if _MINUTE <= time <= latest}
    newest = page.forecast.newest = max(events, default=0)
    weights = ((1 if time > told else _PERHAPS_TOLD) * math.exp((time - newest) / RECENT_SECONDS) for time in events)
    page.forecast.recent = round(UNIT * sum(weights))


def learn(page: PageRecord, seen: LastRead, turn: int, *, differs: bool, links: LinkNews) -> None:
    """Bring the forecast of a page that was fetched up to date. `page.last_read` is still the reading before.

    `differs` says that the page lists anything other than last time.
    """
    forecast, link, before = page.forecast, page.link, page.last_read
    is_comparable = before is not None and before.options == seen.options
    is_announced = page.is_announced and (is_comparable or before is None)

    finds = forecast.finds * 0.5 ** ((turn - forecast.turn) / _HALF_LIFE)
    if is_comparable and (links.tells_of_change or ((differs or links.restamped) and not is_announced)):
        finds += UNIT
    forecast.finds, forecast.turn = round(finds), turn

    if differs or links.tells_of_change or seen.own_stamp:
        forecast.false_alarms = 0
    elif is_announced:
        forecast.false_alarms += 1

    if seen.own_stamp and link.stamp:
        lagged = before.lagging if before and not is_announced else 0
        seen.lagging = lagged + 1 if seen.own_stamp != link.stamp else 0
        is_read_again = 0 < seen.lagging <= _LAG_AWAITED
    else:
        # A second change may hide under the same stamp.
        is_read_again = is_announced and has_rough_stamp(page)
    forecast.due = turn + 1 if is_read_again else 0

    is_later_page = not page.is_head and bool(seen.signature)
    # A stamp that the page itself confirms is exact, like a digest: the page has no news until it changes.
    has_exact_stamp = link.stamp_is_digest or bool(link.stamp and seen.own_stamp)
    forecast.is_candidate = not (is_later_page or link.immutable or link.inline or has_exact_stamp)
    seen.stamp = link.stamp


def has_rough_stamp(page: PageRecord) -> bool:
    """Whether the page has a stamp that is worth heeding, but that need not change with every change of the page."""
    link = page.link
    return bool(link.stamp) and not link.stamp_is_digest and page.forecast.false_alarms < _DOUBTED_FROM


def is_changing_now(page: PageRecord, now: float) -> bool:
    """Whether the page's stamp shows the present minute in some time zone, and so would not move for a change now."""
    if page.link.stamp_time is None or not has_rough_stamp(page):
        return False
    age = now - page.link.stamp_time
    return abs(age) <= _FARTHEST_ZONE + _MINUTE and age % _ZONE_STEP < _MINUTE


def is_left_to_complete_crawls(page: PageRecord) -> bool:
    """A page that was there all along and has never been read has no news to give, and may have much below it."""
    return page.last_read is None and page.novelty == Novelty.BASELINE
