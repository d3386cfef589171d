"""The stored form of a page. The literals are format 1's: they may gain keys, and never change."""

import json
from dataclasses import fields, replace

from listwatch.model.frontier import LastRead, Novelty, PageRecord, State, page_key, scope_key
from listwatch.model.page import Link
from listwatch.store import page_rows
from listwatch.text.times import from_millis

LINK = Link("http://example.org/a", "l", "s", "r", {"n": 1}, "a", True, 2, "skip", "text/html", (0, 9), True, True)
STORED_LINK = (
    '{"url":"http://example.org/a","listing":"l","section":"s","role":"r","data":{"n":1},"path":"a","immutable":true,'
    '"stage":2,"if_missing":"skip","accept":"text/html","byte_range":[0,9],"api":true,"any_host":true}'
)
MEMO = LastRead("o", "r", "e", "m", "b", "s", False, True, ["p"], ["u"], True, False)
STORED_MEMO = (
    '{"options":"o","rules":"r","etag":"e","last_modified":"m","body_hash":"b","signature":"s","window":false,'
    '"complete":true,"problems":["p"],"unmet":["u"],"filled":true,"redirected":false}'
)
PAGE = PageRecord(7, LINK, 3, State.PARTIAL, 2, 4, True, Novelty.NEWS, True, from_millis(1000), "why", "t", MEMO)
ROW = (7, STORED_LINK, 3, 2, 2, 4, 1, 1, 1000, "why", "t", 1, STORED_MEMO)


def test_a_stored_page_is_read():
    assert page_rows.to_page(ROW) == PAGE


def test_a_page_is_stored():
    assert page_rows.linked_row(PAGE) == ROW[:11]
    *columns, memo = page_rows.read_row(PAGE)
    assert columns == [7, 2, 1, 1000, "why", 1]
    left_out = {"window": False, "complete": True, "redirected": False}
    assert json.loads(memo) | left_out == json.loads(STORED_MEMO)


def test_the_keys_that_a_memo_leaves_out_keep_their_meaning():
    memo = '{"options":"o","rules":"r"}'
    bare = LastRead("o", "r", None, None, None, "", False, True, [], [], False, False, False, 0, None, [], 0)
    assert page_rows.to_page((*ROW[:-1], memo)).last_read == bare
    assert page_rows.read_row(replace(PAGE, last_read=bare))[-1] == memo


def test_a_link_is_stored_without_its_defaults():
    bare = replace(PAGE, link=Link("http://example.org/"))
    assert page_rows.linked_row(bare)[1] == '{"url":"http://example.org/"}'
    assert page_rows.to_page((7, '{"url":"http://example.org/"}', *ROW[2:])) == bare


def test_every_field_is_stored():
    link, memo = (kind(*([field.name] for field in fields(kind))) for kind in (Link, LastRead))
    page = replace(PAGE, link=replace(link, byte_range=(1, 2), tolerated=(404,)), last_read=memo)
    assert page_rows.to_page((*page_rows.linked_row(page), *page_rows.read_row(page)[-2:])) == page


def test_states_and_keys_keep_their_numbers():
    assert [State.PENDING, State.READ, State.PARTIAL, State.FAILED] == [0, 1, 2, 3]
    assert [Novelty.BASELINE, Novelty.NEWS, Novelty.READ_BEFORE] == [0, 1, 2]
    assert (page_key(LINK), scope_key(LINK.scope)) == (5757399998762348478, 5625621247124228016)
