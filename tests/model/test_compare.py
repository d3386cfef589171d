from datetime import UTC, datetime, timedelta

import pytest

from listwatch.model.compare import compare, contents_differ
from listwatch.model.entry import Entry, dir_entry, file_entry

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
A, B = "a" * 64, "b" * 64


def test_before_holds_only_the_fields_that_changed():
    entry, before = compare(file_entry("f", size=1, sha256=A, modified=NOON), file_entry("f", size=1, sha256=B))
    assert before == {"sha256": A}
    assert (entry.sha256, entry.modified) == (B, NOON)


def test_filling_in_an_unknown_field_is_no_change():
    entry, before = compare(file_entry("f", attrs={"a": 1}), file_entry("f", size=3, attrs={"b": 2}))
    assert (before, entry.size, entry.attrs) == ({}, 3, {"a": 1, "b": 2})


def test_an_emptied_attr_is_a_change():
    assert compare(file_entry("f", attrs={"a": ["x"]}), file_entry("f", attrs={"a": []}))[1] == {"attrs": {"a": ["x"]}}


def test_a_new_size_clears_digests_that_the_page_does_not_show():
    entry, before = compare(file_entry("f", size=1, sha256=A), file_entry("f", size=2))
    assert (entry.sha256, before) == (None, {"size": 1, "sha256": A})


@pytest.mark.parametrize("order", [1, -1])
def test_values_that_agree_within_their_precision_keep_the_finer(order):
    exact = file_entry("f", size=1_234_567, modified=NOON + timedelta(seconds=59))
    rounded = file_entry("f", size=1_258_291, size_slack=104_858, modified=NOON, modified_slack=60)
    assert compare(*[exact, rounded][::order]) == (exact, {})


def test_neighbouring_rounded_sizes_differ():
    old, new = (file_entry("f", size=size, size_slack=104_858) for size in (1_258_291, 1_363_148))
    assert compare(old, new)[1] == {"size": 1_258_291}


def test_a_changed_file_does_not_keep_its_old_exact_size():
    old = file_entry("f", size=1000, modified=NOON)
    entry, _ = compare(old, file_entry("f", size=1024, size_slack=103, modified=NOON + timedelta(days=1)))
    assert (entry.size, entry.size_exact) == (1024, False)


def test_a_url_a_directory_time_and_ignored_fields_are_noise():
    later = NOON + timedelta(days=1)
    assert (
        compare(dir_entry("d", modified=NOON, url="http://a/"), dir_entry("d", modified=later, url="http://b/"))[1]
        == {}
    )
    old, new = file_entry("f", modified=NOON, attrs={"hits": 1}), file_entry("f", modified=later, attrs={"hits": 2})
    assert compare(old, new, ("modified", "hits")) == (new, {})


@pytest.mark.parametrize("order", [1, -1])
def test_a_detail_outranks_a_summary_in_either_order(order):
    summary = Entry("symbol", "k", "n", attrs={"brief": "short", "type": "function"}, summary=True)
    detail = Entry("symbol", "k", "n", attrs={"brief": "long"})
    entry, before = compare(*[summary, detail][::order])
    assert (before, entry.summary, entry.attrs) == ({}, False, {"brief": "long", "type": "function"})


@pytest.mark.parametrize(
    ("a", "b", "differ"),
    [
        ({"size": 5, "sha1": "a" * 40}, {"size": 5, "sha1": "b" * 40}, True),
        ({"size": 5, "sha256": A}, {"size": 6, "sha256": A}, False),
        ({"size": 1000, "sha256": A}, {"size": 1024, "size_slack": 103}, False),
        ({"size": 5}, {"size": 6}, True),
        ({"sha256": A}, {"sha1": "b" * 40}, False),
    ],
)
def test_contents_differ_by_a_shared_digest_or_else_by_size(a, b, differ):
    assert contents_differ(file_entry("x", **a), file_entry("x", **b)) is differ


@pytest.mark.parametrize("order", [1, -1])
def test_a_change_is_not_told_again_when_the_time_is_shown_in_its_other_form(order):
    def shown(day):
        forms = [{"modified": datetime(2025, 5, day, tzinfo=UTC)}, {"attrs": {"modified_text": f"5/{day}/2025"}}]
        return [Entry(kind="file", key="a", name="a", size=day, **form) for form in forms[::order]]

    stored, before = compare(*shown(1))
    assert not before
    stored, before = compare(stored, shown(2)[0])
    assert before["size"] == 1
    assert compare(stored, shown(2)[1])[1] == {}
