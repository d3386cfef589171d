"""How many pages a quick crawl picks beside those that are due, and which. These functions are pure."""

import heapq
import math
from collections.abc import Sequence

from listwatch.crawl.quick.learning import RECENT_SECONDS, UNIT

#: A page's id, and the `turn`, `newest`, `recent` and `finds` of its `Forecast`.
Candidate = tuple[int, int, int, int, int]

#: What quick crawls add to the requests of complete ones, before any news.
SHARE = 0.2
#: One in so many picks is the page that has waited longest, however quiet it is.
_IN_ROTATION = 10
#: The odds of a page that has never shown a sign of life, where a change today counts 1.
_LEAST_ODDS = 0.01
#: A page ranks by its odds, times the turns that it has waited and this many more. So the liveliest pages are read
#: every time, and their news waits for no turn. The others are read about as often as they are lively.
_HEAD_START = 15


def pages_per_turn(pages: int, cycle: float, quick_every: float, fixed: int) -> float:
    """How many pages each quick crawl picks, on average.

    A complete crawl asks for `pages` once in `cycle` seconds. Each quick one makes `fixed` requests anyway. They count
    against its share, but leave half of that, so that the other pages of a small source have their turns too.
    """
    share = min(SHARE * quick_every / cycle, SHARE) * pages
    return max(share - fixed, share / 2)


def choose(candidates: Sequence[Candidate], turn: int, per_turn: float) -> list[int]:
    """The ids of the pages that the quick crawl with this number picks. Fractions of a page add up over the turns."""
    picked_before, picked_after = math.floor((turn - 1) * per_turn), math.floor(turn * per_turn)
    if not candidates or picked_after == picked_before:
        return []
    rotating = picked_after // _IN_ROTATION - picked_before // _IN_ROTATION
    # Ages count from the latest time on any page. That needs no clock, and no time zone.
    present = max(candidate[2] for candidate in candidates)

    def rank(candidate: Candidate) -> float:
        _, last_turn, newest, recent, finds = candidate
        odds = _LEAST_ODDS + (recent / (1 + (present - newest) / RECENT_SECONDS) ** 2 + finds) / UNIT
        return odds * (_HEAD_START + turn - last_turn)

    chosen = {it[0]: None for it in heapq.nlargest(picked_after - picked_before - rotating, candidates, key=rank)}
    others = (it for it in candidates if it[0] not in chosen)
    return [*chosen, *(it[0] for it in heapq.nsmallest(rotating, others, key=lambda it: (it[1], it[0])))]
