"""Tables and members, against the plain lists and sets that they stand for."""

from dataclasses import replace
from itertools import chain

import pytest
from hypothesis import given
from hypothesis import strategies as st

from listwatch.errors import PageError
from listwatch.model.entry import Change, Entry, dir_entry, file_entry
from listwatch.model.members import Members
from listwatch.model.tables import ChangeTable, EntryTable, is_uniform, positions_by_value, regrouped

WORDS = st.sampled_from(["", "a", "b", "c"])
ENTRIES = st.builds(Entry, WORDS, WORDS, WORDS, size=st.none() | st.integers(0, 9), listing=WORDS)
CHANGES = st.builds(Change, st.sampled_from(["added", "removed"]), ENTRIES, baseline=st.booleans())
MEMBERS = st.sets(st.tuples(WORDS, WORDS, WORDS), max_size=8)


@given(st.lists(st.lists(ENTRIES, max_size=7), max_size=5), st.integers(1, 9))
def test_regrouping_keeps_every_entry_in_its_order(pages, size):
    entries = list(chain.from_iterable(pages))
    expected = [entries[start : start + size] for start in range(0, len(entries), size)]
    assert [list(it) for it in regrouped(map(EntryTable.of, pages), size)] == expected


@given(st.lists(st.lists(CHANGES, max_size=7), max_size=5), st.integers(1, 9))
def test_regrouping_keeps_each_change_with_its_entry(pages, size):
    changes = list(chain.from_iterable(pages))
    expected = [ChangeTable.of(changes[start : start + size]) for start in range(0, len(changes), size)]
    assert list(regrouped(map(ChangeTable.of, pages), size)) == expected


@given(st.lists(st.tuples(ENTRIES, st.booleans()), max_size=8))
def test_chosen_rows(marked):
    table = EntryTable.of([entry for entry, _ in marked])
    positions = [position for position, (_, is_chosen) in enumerate(marked) if is_chosen]
    expected = [entry for entry, is_chosen in marked if is_chosen]
    assert list(table.rows(positions)) == list(map(table.row, positions)) == expected


def test_rows_do_not_share_their_attrs():
    table = EntryTable.of_paths("file", ["a", "b"])
    table.row(0).attrs["x"] = 1
    next(iter(table)).attrs["y"] = 1
    assert [it.attrs for it in (*table, *EntryTable.of_paths("file", ["c"]))] == [{}, {}, {}]


def test_a_tree_has_its_directories_first():
    assert list(EntryTable.of_tree({"a/b/c.js": (1, "ab" * 32), "d": (0, "cd" * 32)})) == [
        dir_entry("a/b"),
        dir_entry("a"),
        file_entry("a/b/c.js", size=1, sha256="ab" * 32),
        file_entry("d", size=0, sha256="cd" * 32),
    ]


@pytest.mark.parametrize("path", ["/" * 300, "a/" * 300 + "b", "x" * 100_000], ids=["slashes", "deep", "long"])
def test_a_path_past_the_limits_is_refused_as_for_one_entry(path):
    with pytest.raises(PageError) as alone:
        file_entry(path)
    with pytest.raises(PageError) as in_table:
        EntryTable.of_paths("file", ["a", path])
    assert str(in_table.value) == str(alone.value)


@given(st.lists(WORDS, min_size=1, max_size=6))
def test_the_values_of_a_column(column):
    assert is_uniform(column) == (len(set(column)) == 1)
    expected = {value: [n for n, it in enumerate(column) if it == value] for value in column}
    assert {value: list(rows) for value, rows in positions_by_value(column).items()} == expected


@given(MEMBERS, MEMBERS)
def test_members_behave_as_a_set(first, second):
    one, other = Members(first), Members(second)
    assert (set(one), len(one), one == other) == (first, len(first), first == second)
    assert {it for it in second if it in one} == first & second
    assert one.without(other) == one - other == first - second
    assert one.listings_with("a", "b") == {listing for listing, kind, _ in first if kind in ("a", "b")}


@given(MEMBERS, MEMBERS)
def test_adding_to_members_leaves_the_first_as_they_were(first, second):
    one = Members(first)
    assert set(Members(second, one.groups)) == first | second
    assert set(one) == first


@given(st.lists(ENTRIES, max_size=6), st.booleans())
def test_the_members_of_a_table(entries, is_one_group):
    entries = [replace(it, kind="file", listing="a") for it in entries] if is_one_group else entries
    assert set(Members.of(EntryTable.of(entries))) == {it.identity for it in entries}
