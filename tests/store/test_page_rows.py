"""The stored form of a page. The literals are format 1's: they may gain keys, and never change."""

import json
from dataclasses import fields, replace

from listwatch.model.frontier import Forecast, LastRead, Novelty, PageRecord, State, page_key, scope_key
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
STORED = {"id": 7, "link": STORED_LINK, "crawl": 3, "state": 2, "stage": 2, "depth": 4, "is_head": 1, "look": 1}
STORED |= {"read_at": 1000, "problem": "why", "trail": "t", "has_dropped": 1, "memo": STORED_MEMO}


def page_in(**columns):
    """The columns of later formats are 0, as their migrations leave them."""
    return page_rows.to_page([(STORED | columns).get(name, 0) for name in page_rows.COLUMNS])


def columns_of(page):
    linked = zip(page_rows.WHEN_LINKED, page_rows.linked_row(page), strict=True)
    return dict(linked) | dict(zip(page_rows.WHEN_READ, page_rows.read_row(page), strict=True))


def test_a_stored_page_is_read():
    assert page_in() == PAGE


def test_a_page_is_stored():
    memo = columns_of(PAGE)["memo"]
    assert columns_of(PAGE) == dict.fromkeys(page_rows.COLUMNS, 0) | STORED | {"memo": memo}
    left_out = {"window": False, "complete": True, "redirected": False}
    assert json.loads(memo) | left_out == json.loads(STORED_MEMO)


def test_the_keys_that_a_memo_leaves_out_keep_their_meaning():
    memo = '{"options":"o","rules":"r"}'
    bare = LastRead("o", "r", None, None, None, "", False, True, [], [], False, False, False, 0, None, [], 0)
    assert page_in(memo=memo).last_read == bare
    assert page_rows.read_row(replace(PAGE, last_read=bare))[-1] == memo


def test_a_link_is_stored_without_its_defaults():
    bare = replace(PAGE, link=Link("http://example.org/"))
    assert columns_of(bare)["link"] == '{"url":"http://example.org/"}'
    assert page_in(link='{"url":"http://example.org/"}') == bare


def test_the_checksum_lists_of_format_2_leave_the_extractors_data():
    stored = '{"url":"u","data":{"page":2,"checksum_lists":[["SUMS","http://example.org/SUMS","7"]]}}'
    lists = (("SUMS", "http://example.org/SUMS", "7"),)
    assert page_in(link=stored).link == Link("u", data={"page": 2}, checksum_lists=lists)


def test_every_field_is_stored():
    link, memo = (kind(*([field.name] for field in fields(kind))) for kind in (Link, LastRead))
    link = replace(link, checksum_lists=(("SUMS", "http://example.org/SUMS", None),))
    page = replace(
        PAGE, link=replace(link, byte_range=(1, 2), tolerated=(404,), addresses=("a",), digests=("d",)), last_read=memo
    )
    page = replace(page, parent=5, forecast=Forecast(1, 2, True, 3, 4, 5, 6))
    assert page_in(**columns_of(page)) == page


def test_states_and_keys_keep_their_numbers():
    assert [State.PENDING, State.READ, State.PARTIAL, State.FAILED] == [0, 1, 2, 3]
    assert [Novelty.BASELINE, Novelty.NEWS, Novelty.READ_BEFORE] == [0, 1, 2]
    assert (page_key(LINK), scope_key(LINK.scope)) == (5757399998762348478, 5625621247124228016)
