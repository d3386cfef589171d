"""Which pages a quick crawl picks."""

from collections import Counter

import pytest

from listwatch.crawl.quick.choice import choose, pages_per_turn
from listwatch.crawl.quick.learning import note_times
from listwatch.model.frontier import PageRecord
from listwatch.model.page import Link

DAY = 86400


def picks(pages, turns, per_turn):
    """How often each page is picked. `pages` has the `newest`, `recent` and `finds` of each."""
    last_turn, counts = dict.fromkeys(pages, 0), Counter()
    for turn in range(1, turns + 1):
        chosen = choose([(number, last_turn[number], *facts) for number, facts in pages.items()], turn, per_turn)
        assert len(set(chosen)) == len(chosen)
        last_turn.update(dict.fromkeys(chosen, turn))
        counts.update(chosen)
    return counts


def test_quick_crawls_add_about_a_fifth():
    assert (pages_per_turn(20_000, 6 * 3600, 300, fixed=2) + 2) * 72 == pytest.approx(20_000 / 5)
    # A complete crawl that takes as long as the pause after it halves the share.
    assert (pages_per_turn(21_600, 12 * 3600, 300, fixed=2) + 2) * 144 == pytest.approx(21_600 / 5)


def test_fractions_of_a_page_add_up():
    assert sum(picks(dict.fromkeys(range(50), (0, 0, 0)), 100, 0.25).values()) == 25
    assert choose([], 1, 5) == []


def test_lively_pages_are_read_every_time_and_every_page_has_a_turn():
    pages = dict.fromkeys(range(40), (1000 * DAY, 1000, 0))
    pages |= {40: (2000 * DAY, 5000, 0), 41: (0, 0, 3000), 42: (0, 0, 0)}
    counts = picks(pages, 100, 5)
    assert (counts[40], counts[41]) == (100, 100)
    assert counts.keys() == pages.keys()


def test_a_few_lively_pages_do_not_starve_the_fairly_lively_ones():
    quiet, fair, lively = range(2000), range(2000, 2020), range(2020, 2028)
    pages = dict.fromkeys(lively, (0, 5000, 0)) | dict.fromkeys(fair, (0, 1000, 0)) | dict.fromkeys(quiet, (0, 0, 0))
    counts = picks(pages, 100, 5)
    assert min(counts[page] for page in lively) > 5 * max(counts[page] for page in fair)
    assert min(counts[page] for page in fair) > 0


def test_a_stamp_counts_for_less_if_the_parent_may_have_told_of_it():
    def liveliness(own_time):
        page = PageRecord(1, Link("http://127.0.0.1/tool/", stamp="own", stamp_time=own_time), crawl=1)
        note_times(page, [Link("http://127.0.0.1/tool/1.0/", stamp="row", stamp_time=900 * DAY)], [], now=1000 * DAY)
        return page.forecast.recent

    assert liveliness(own_time=800 * DAY) > liveliness(own_time=900 * DAY) > 0


def test_only_the_ages_of_times_matter():
    pages = {number: (number * 40 * DAY, 1000, 0) for number in range(20)}
    later = {number: (newest + 5000 * DAY, *rest) for number, (newest, *rest) in pages.items()}
    assert picks(pages, 30, 3) == picks(later, 30, 3)
    assert picks(pages, 30, 3).most_common(1)[0][0] == 19
