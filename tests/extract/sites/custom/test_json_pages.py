import json
from datetime import UTC, datetime

import pytest

from listwatch.errors import NotRecognised
from tests.support.custom import extract, html
from tests.support.fuzz import mutations

ITEMS = {"rows": "data.items", "fields": {"key": "id"}}


def items(*rows, **rest):
    return {"data": {"items": list(rows)}, **rest}


def test_values_keep_their_json_types():
    row = {"id": 7, "bytes": 0, "at": 1770112800, "tags": ["b", "a"], "ok": False, "by": {"name": " x "}}
    fields = {"key": "id", "size": "bytes", "modified": "at", "tags": "sort(tags)", "ok": "ok", "by": "by.name"}
    [entry] = extract(items(row), rows="data.items", fields=fields).entries
    assert (entry.key, entry.size, entry.modified) == ("7", 0, datetime(2026, 2, 3, 10, tzinfo=UTC))
    assert entry.attrs == {"tags": ["a", "b"], "ok": False, "by": "x"}


def test_a_list_of_strings_is_a_listing():
    assert [entry.name for entry in extract(["1.0", "1.1"], rows="@", fields={"name": "@"}).entries] == ["1.0", "1.1"]


def test_null_is_blank_but_a_key_that_no_row_has_is_reported():
    fields = {"key": "id", "size": "size", "by": "by.name", "note": "noet"}
    found = extract(items({"id": 1, "size": None, "by": None, "note": "x"}), rows="data.items", fields=fields)
    assert (found.entries[0].size, found.entries[0].attrs) == (None, {"by": ""})
    [problem] = found.problems
    assert "'note', and it has no key 'noet'" in problem


@pytest.mark.parametrize("value", [True, -1, 1.5, [1], 10**30, float("nan")])
def test_a_value_that_is_no_size_is_reported(value):
    found = extract([{"id": 1, "n": value}], rows="@", fields={"key": "id", "size": "n"})
    assert found.entries[0].size is None
    assert "`size` cannot be read" in found.problems[0]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({"error": "down"}, "with the keys 'error' without rows: it has no key 'data'"),
        ({"data": {"item": []}}, "'data' is a JSON object with the keys 'item', which has no key 'items'"),
        ({"data": {"items": {"a": 1}}}, "values\\(data.items\\)"),
        (items(), "set `empty`"),
        (items({"id": 1}, {"id": None}), "1 of 2 rows have no `key`"),
        (items({"id": [1]}), "`key` cannot be read"),
        ('{"data": {"items": [{"id": 1}', "not valid JSON"),
        (html("Back soon"), "without rows"),
    ],
)
def test_any_other_document_is_not_recognised(body, said):
    with pytest.raises(NotRecognised, match=said):
        extract(body, **ITEMS)


def test_empty_and_end_are_conditions():
    assert extract(items(total=0), empty="total == `0`", **ITEMS).entries == []
    with pytest.raises(NotRecognised, match="`empty`"):
        extract(items(total=9), empty="total == `0`", **ITEMS)
    with pytest.raises(NotRecognised, match="`end`"):
        extract(items({"id": 1}, partial=True), end="!partial", **ITEMS)


@pytest.mark.parametrize("paging", [{"next": "next"}, {"next": "next", "page_param": "p"}, {"page_param": "p"}])
def test_damaged_documents_are_read_or_refused(paging):
    row = {"id": "a", "n": 5, "at": "2026-02-03T10:00:00Z", "tags": ["b", "a"], "u": "/a", "t": 1770112800}
    body = json.dumps(items(row, row | {"id": "b"}, next="?p=2", more=["/x"])).encode()
    fields = {"path": "id", "size": "n", "modified": "at", "tags": "sort(tags)", "url": "u", "all": "@"}
    fields["t"] = {"selector": "ceil(t)", "format": "unix"}
    outcomes = set()
    for mutant in mutations(body, 2, 500):
        try:
            outcomes.add(bool(extract(mutant, rows="data.items", follow="more", fields=fields, **paging).problems))
        except NotRecognised:
            outcomes.add(None)
    assert outcomes == {True, False, None}
