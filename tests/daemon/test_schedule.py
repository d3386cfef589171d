import pytest

from listwatch.daemon import schedule
from listwatch.model.report import CrawlReport
from listwatch.store.schedule import ScheduleState

DAY = 86400


@pytest.mark.parametrize(
    ("period", "counts", "expected"),
    [
        (None, {"pages": 1, "added": 5, "baseline": 5}, 100),
        (400, {"pages": 1}, 600),
        (400, {"pages": 1, "added": 5, "baseline": 5}, 600),
        (400, {"pages": 1, "added": 1}, 200),
        (400, {"pages": 1, "changed": 1}, 200),
        (400, {"pages": 1, "removed": 1}, 200),
        (400, {"pages": 1, "held": 30}, 200),
        (400, {"failed": 1}, 400),
        (900, {"pages": 1}, 1000),
        (150, {"pages": 1, "added": 1}, 100),
        (DAY, {"pages": 1, "added": 1}, 1000),
    ],
)
def test_the_period_follows_the_news_within_its_bounds(period, counts, expected):
    assert schedule.next_period((100, 1000), period, CrawlReport("s", **counts)) == expected


@pytest.mark.parametrize(
    ("period", "fruitless", "expected"),
    [(60, 0, 60), (60, 1, 60), (60, 2, 120), (60, 5, 960), (60, 10**6, 960), (DAY / 4, 5, DAY), (7 * DAY, 5, 7 * DAY)],
)
def test_waits_are_jittered_and_back_off_to_a_bound(period, fruitless, expected):
    waits = [schedule.wait_after_crawl(period, fruitless) / expected for _ in range(500)]
    assert 0.95 <= min(waits) < 0.975
    assert 1.025 < max(waits) <= 1.05


def test_the_wait_after_crashes_starts_short_and_grows_to_about_a_day():
    assert schedule.wait_after_crashes(2) <= 5 < schedule.wait_after_crashes(3)
    assert DAY * 0.75 <= schedule.wait_after_crashes(10**6) <= DAY * 1.25


def test_an_interrupted_crawl_is_due_at_once_unless_it_keeps_crashing():
    assert schedule.due_at(ScheduleState(500, fingerprint="f", finished=1)) == 500
    assert schedule.due_at(ScheduleState(500, fingerprint="f", crashes=1)) == 0
    assert schedule.due_at(ScheduleState(500, fingerprint="f", crashes=2)) == 500


def test_a_time_written_by_a_clock_that_ran_ahead_is_out_of_date():
    state = ScheduleState(DAY + 100, fingerprint="f", finished=DAY, pages=1)
    assert schedule.latest_run((100, 100), state, now=50) == pytest.approx(155)
