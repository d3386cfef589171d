"""The rules of removal, without a database."""

import math
from datetime import UTC, datetime, timedelta

import pytest

from listwatch.crawl.departures import (
    Confirmation,
    Departure,
    Scope,
    Totals,
    collapsing,
    count_held,
    decide,
    find_departures,
)
from listwatch.model.entry import Entry, file_entry
from listwatch.model.frontier import Absence, Content, LastRead, PageRecord
from listwatch.model.members import PASSED, SCOPE
from listwatch.model.page import Link

CRAWL = 7
NOW = datetime(2026, 3, 1, tzinfo=UTC)
RELEASE = "pkg:generic/x@1"


def page(number=1, *, window=False, has_items=True, **link):
    return PageRecord(
        number,
        Link("http://example.org/", **link),
        CRAWL,
        last_read=LastRead("", "", window=window, has_items=has_items),
    )


def member(key, listing=""):
    return listing, "file", key


def files(count, listing=""):
    entries = [file_entry(f"f{number}", listing=listing) for number in range(count)]
    return [Departure(entry.identity, entries=[entry]) for entry in entries]


def unlinked(listing, count):
    return Departure(
        (listing, SCOPE, ""), entries=[it.entries[0] for it in files(count, listing)], scopes=[9], pages=[90]
    )


def releases(count):
    entries = [Entry("release", "", "x", listing=f"pkg:generic/x@{number}") for number in range(count)]
    return [Departure(entry.identity, entries=[entry]) for entry in entries]


def scope(departures, absence=None, pages=None):
    return Scope(1, pages or [page()], [], absence or Absence(), departures)


def test_a_row_that_slid_to_another_page_has_not_left():
    contents = {1: Content(set(), {member("slid"), member("gone")}), 2: Content({member("slid")})}
    assert [it.member for it in find_departures(scope([], pages=[page(1), page(2)]), contents)] == [member("gone")]


def test_the_rows_of_a_page_that_is_no_longer_reached_have_left():
    shortened = Scope(1, [page(1)], [page(2)], Absence())
    [departure] = find_departures(shortened, {1: Content(), 2: Content({member("a")})})
    assert departure.identities == {member("a")}


def test_nothing_leaves_a_window():
    assert find_departures(scope([], pages=[page(window=True)]), {1: Content(set(), {member("a")})}) == []


def test_a_delisted_release_loses_only_its_release_entry():
    dropped = {(RELEASE, "release", ""), member("a", RELEASE)}
    found = find_departures(scope([]), {1: Content(set(), dropped)})
    assert [it.identities for it in found] == [set(), {(RELEASE, "release", "")}]


def test_a_release_that_is_passed_over_stays_in_doubt():
    [departure] = find_departures(scope([]), {1: Content({(RELEASE, PASSED, "")}, {(RELEASE, "release", "")})})
    assert departure.in_doubt


@pytest.mark.parametrize(
    ("departures", "totals", "held"),
    [
        (files(11), Totals(20, 0, {"": 20}), 11),
        (files(10), Totals(20, 0, {"": 20}), 0),
        (files(19), Totals(19, 0, {"": 19}), 0),
        (files(11, "a") + files(11, "b"), Totals(120, 2, {"a": 20, "b": 100}), 11),
        (releases(11), Totals(1000, 20), 11),
        (releases(10), Totals(1000, 20), 0),
        ([unlinked("a", 30)], Totals(100, 3, {"a": 30}), 0),
        ([unlinked("a", 30)], Totals(50, 3, {"a": 30}), 1),
    ],
)
def test_over_half_of_twenty_is_a_collapse(departures, totals, held):
    assert len(collapsing(departures, totals)) == held


def test_a_collapse_is_held_until_it_is_seen_again_or_accepted():
    totals = Totals(20, 0, {"": 20})
    first = decide([scope(files(15))], CRAWL, totals, Confirmation(), NOW)
    assert (count_held(first.absences.values()), first.removals, first.refetched) == (15, {}, [1])
    again = decide([scope(files(15), first.absences[1])], CRAWL + 1, totals, Confirmation(), NOW)
    for decision in (again, decide([scope(files(15))], CRAWL, totals, Confirmation(accept=True), NOW)):
        assert (len(decision.removals), decision.absences) == (15, {1: Absence()})


def test_a_paged_list_loses_only_what_both_passes_lack():
    paged = scope(files(2), pages=[page(1), page(2)])
    assert paged.needs_second_pass
    assert decide([paged], CRAWL, Totals(), Confirmation(accept=True), NOW).removals == {}
    paged.absence = Absence(first_pass={member("f0")}, first_pass_of=CRAWL)
    decision = decide([paged], CRAWL, Totals(), Confirmation(), NOW)
    assert (list(decision.removals), decision.absences[1].missing) == ([member("f0")], {member("f1")})


def test_what_the_path_filter_leaves_out_stays_missing():
    departure = unlinked("a", 2)
    stored = {entry.identity: entry for entry in departure.entries}
    departure.identities = set(stored)
    departure.take(stored, lambda entry: entry.key == "f0")
    decision = decide([scope([departure])], CRAWL, Totals(), Confirmation(), NOW)
    assert list(decision.removals) == [member("f0", "a")]
    assert (decision.absences[1].missing, decision.deleted_pages, decision.refetched) == ({departure.member}, [], [9])


def test_a_file_that_leaves_a_published_release_is_a_mutation():
    decision = decide([scope(files(1, RELEASE), pages=[page(immutable=True)])], CRAWL, Totals(), Confirmation(), NOW)
    assert [change.mutated for change in decision.removals.values()] == [True]


@pytest.mark.parametrize(("count", "has_items", "held"), [(20, False, 20), (19, False, 0), (20, True, 0)])
def test_a_directory_of_twenty_that_comes_back_empty_is_held(count, has_items, held):
    emptied = scope(files(count), pages=[page(has_items=has_items)])
    decision = decide([emptied], CRAWL, Totals(2000, 0, {"": 2000}), Confirmation(), NOW)
    assert (count_held(decision.absences.values()), len(decision.removals)) == (held, count - held)


@pytest.mark.parametrize(
    ("held_for", "after", "confirmed"),
    [(0, 0, True), (60, 60, True), (59, 60, False), (10**6, math.inf, False), (-60, 60, False)],
)
def test_a_hold_is_confirmed_only_when_old_enough(held_for, after, confirmed):
    held = {it.member for it in files(15)}
    since = NOW - timedelta(seconds=held_for)
    # By these totals it would be no collapse any more.
    decision = decide(
        [scope(files(15), Absence(held, held, held_at=since))], CRAWL, Totals(), Confirmation(after=after), NOW
    )
    assert len(decision.removals) == 15 * confirmed
    assert decision.absences[1].held_at == (None if confirmed else min(since, NOW))
