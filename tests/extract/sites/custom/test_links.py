import pytest

from listwatch.errors import NotRecognised
from listwatch.model.page import Link
from tests.support.custom import URL, extract, html

LIST = {"rows": "li.r", "fields": {"name": "@"}}
ROW = '<ul><li class="r">a</li></ul>'
LATER = Link(f"{URL}?p=2", role="next")


def test_each_followed_link_starts_one_listing_and_next_keeps_the_pages_own():
    links = '<a class=f href="a%2Fb?x=1#y"></a><a class=f href="a%2Fb?x=1"></a><a class=f href></a>'
    links += f'<a class=f href="mailto:x@example.org"></a><a class=f href="{URL}"></a><a id=n href="2"></a>'
    page = html(f'<!-- <base href="/no/"> -->{links}<base href="/d/">')
    found = extract(page, at=Link(f"{URL}/x", "/own", "s"), follow="a.f, .f", next="#n", **LIST)
    assert [(link.url, link.scope, link.if_missing) for link in found.links] == [
        ("https://example.org/d/a%2Fb?x=1", ("/d/a%2Fb?x=1", ""), "fail"),
        ("https://example.org/d/2", ("/own", "s"), "fail"),
    ]


@pytest.mark.parametrize(
    "link",
    [
        *("", "<a class=n>", "<a class=n href>", '<a class=n href="#">', "<span class=n>Next</span>"),
        *('<a class="n disabled" href="?p=9">', '<b class="n disabled"><a href="?p=9"></a></b>'),
        *('<a class=n aria-disabled=true href="?p=9">', '<a class=n href="javascript:void(0);">'),
    ],
)
def test_a_dead_next_link_is_the_end(link):
    found = extract(html(ROW + link), next=".n", **LIST)
    assert (found.links, found.problems) == ([], [])


@pytest.mark.parametrize(
    ("link", "said"),
    [
        ('<a class=n href="/list#top">', "points at the page itself"),
        ('<a class=n href="javascript:go(2)">', "not an http(s) link"),
        ('<a class=n href="?p=2"></a><a class=n href="?p=3">', "2 different pages"),
    ],
)
def test_a_doubtful_next_link_is_reported(link, said):
    [problem] = extract(html(ROW + link), next=".n", **LIST).problems
    assert said in problem


def test_a_next_link_without_rows_is_followed_and_reported():
    found = extract(html('Database error <b class=n><a href="?p=3">Next</a></b>'), next=".n", **LIST)
    assert [link.url for link in found.links] == [f"{URL}?p=3"]
    assert "without rows" in found.problems[0]


@pytest.mark.parametrize(
    ("query", "keys", "expected"),
    [
        ("", {}, "?p=2"),
        ("?q=a%2Fb+c&p=9&x", {}, "?q=a%2Fb+c&p=10&x"),
        ("?xp=5", {"page_start": 0}, "?xp=5&p=1"),
        ("", {"page_step": 50}, "?p=50"),
        ("?page%5Bn%5D=2", {"page_param": "page[n]"}, "?page[n]=3"),
    ],
)
def test_the_next_page_is_guessed_from_a_parameter(query, keys, expected):
    [link] = extract(html(ROW), at=URL + query, **LIST, **{"page_param": "p"} | keys).links
    assert (link.url, link.if_missing) == (URL + expected, "end")


@pytest.mark.parametrize(
    ("value", "queries"), [("a/b=", ["p=a%2Fb%3D"]), (7, ["p=7"]), (True, ["p=3"]), (False, []), (None, []), ("", [])]
)
def test_next_may_select_the_parameters_value(value, queries):
    found = extract({"r": ["a"], "n": value}, at=LATER, rows="r", fields={"name": "@"}, next="n", page_param="p")
    assert [(link.url, link.if_missing) for link in found.links] == [(f"{URL}?{query}", "fail") for query in queries]


def test_only_an_empty_page_ends_the_guessing():
    assert extract(html("<i>None</i>"), at=LATER, page_param="p", empty="i", **LIST).links == []
    assert extract({"r": []}, at=LATER, page_param="p", rows="r[*]", fields={"name": "@"}).links == []


@pytest.mark.parametrize(
    "body", ["", html("<ul></ul>"), {}, {"r": None}, {"r": [], "error": "down"}, {"r": [{"draft": True}]}]
)
@pytest.mark.parametrize("keys", [LIST, {"rows": "r[?!draft]", "fields": {"name": "id"}}])
def test_a_blank_failed_or_filtered_page_does_not_pass_for_the_end(body, keys):
    with pytest.raises(NotRecognised):
        extract(body, at=LATER, page_param="p", **keys)


def test_the_signature_follows_the_rows_and_not_their_order_or_address():
    def signature(names, at):
        return extract(names, at=at, page_param="p", rows="@", fields={"name": "@"}).signature

    assert signature(["a", "b"], URL) == signature(["b", "a"], LATER) != signature(["a", "c"], LATER)


@pytest.mark.parametrize(
    "match",
    [
        "<button class=n>More</button>",
        "<li class=n><button>More</button></li>",
        '<a class=n href="#" data-page=2>Next</a>',
    ],
)
def test_a_next_that_matches_but_gives_no_link_is_reported(match):
    [problem] = extract(html(ROW + match), next=".n", **LIST).problems
    assert "gives no link" in problem


@pytest.mark.parametrize("selector", [".n", ".n @data-cursor"])
def test_a_cursor_that_next_does_not_reach_is_reported(selector):
    [problem] = extract(html(ROW + "<span class=n>c29tZQ</span>"), next=selector, page_param="after", **LIST).problems
    assert "gives no link" in problem


@pytest.mark.parametrize(
    ("markup", "keys", "reported"),
    [
        ('<a href="?page=2">Next</a>', {}, True),
        ('<a rel=next href="/list/page/2/">2</a>', {}, True),
        ('<a href="?page=2">Next</a>', {"next": ".renamed"}, True),
        ('<a href="?page=2">Next</a>', {"window": True}, False),
        ('<a href="?page=2">Next</a>', {"check_paging": False}, False),
        ('<a class=disabled href="?page=2">Next</a>', {}, False),
        ('<a rel=next href="/install.html">Next</a>', {}, False),
    ],
)
def test_a_next_link_that_is_not_followed_is_reported(markup, keys, reported):
    problems = extract(html(ROW + markup), **LIST, **keys).problems
    assert ["the list is incomplete" in problem for problem in problems] == [True] * reported


@pytest.mark.parametrize(
    ("paging", "reported"),
    [
        ({"next": "/list?page=2"}, True),
        ({"nextPageToken": "abc"}, True),
        ({"@odata.nextLink": "/x"}, True),
        ({"_links": {"next": {"href": "/x"}}}, True),
        ({"meta": {"pagination": {"has_more": True}}}, True),
        ({"next": None, "next_cursor": ""}, False),
        ({"next": "2.0.0-rc.1"}, False),
        ({"has_more": False, "next_cursor": "abc"}, False),
        ({"continuationToken": "5f2c"}, True),
        ({"continuationToken": None}, False),
        ({"metadata": {"continue": "abc"}}, True),
        ({"cursor": "abc"}, True),
        ({"isLastPage": False}, True),
        ({"isLastPage": True, "nextPageStart": 1}, False),
        ({"total_count": 2}, True),
        ({"total": {"value": 2}}, True),
        ({"page": {"totalPages": "2"}}, True),
        ({"count": 1, "total_pages": 1, "downloads": 7}, False),
    ],
)
def test_json_that_says_that_its_list_goes_on_is_reported(paging, reported):
    assert bool(extract({"r": ["a"]} | paging, rows="r", fields={"name": "@"}).problems) == reported


def test_a_total_is_set_against_the_whole_list_of_a_first_page():
    page, keys = {"response": {"numFound": 2, "docs": [{"n": "a", "ok": True}, {"n": "b"}]}}, {"fields": {"name": "n"}}
    assert not extract(page, rows="response.docs[?ok]", **keys).problems
    page["response"]["numFound"] = 3
    assert "'numFound': 3, with 2 in its list" in extract(page, rows="response.docs", **keys).problems[0]
    assert not extract(page, rows="response.docs", next="next", at=LATER, **keys).problems


SCRIPT = "<script src=app.js></script>"


@pytest.mark.parametrize(
    ("markup", "keys", "reported"),
    [
        (f"<span class=n>Next</span>{SCRIPT}", {"next": ".n"}, True),
        (f'<a class=n href="#">Next</a>{SCRIPT}', {"next": ".n"}, True),
        (f'<a class=n href="#">Next</a>{SCRIPT}', {"next": ".n", "at": LATER}, False),
        (f'<a class=n href="#">Next</a>{SCRIPT}', {"next": ".n", "check_paging": False}, False),
        (f'<a class="n disabled" href="#">Next</a>{SCRIPT}', {"next": ".n"}, False),
        (f"<p>Page 1 of 1 <span class=n>Next</span>{SCRIPT}", {"next": ".n"}, False),
        ("<p>Page 2 of 3 <span class=n>Next</span>", {"next": ".n", "at": LATER}, True),
        ('<a href="#" onclick="showPage(2)">Next</a>', {}, True),
        ("<p>1&ndash;25 of <b>140</b>", {}, True),
        ('<ul><li class="r">scan, page 1 of 5</li></ul>', {}, False),
    ],
)
def test_paging_that_has_no_link_is_reported(markup, keys, reported):
    problems = extract(html(ROW + markup), **LIST, **keys).problems
    assert ["the list is incomplete" in problem for problem in problems] == [True] * reported
