import json
import random

import pytest

from listwatch.errors import PageError
from listwatch.extract.documents import nesting
from listwatch.extract.documents.nesting import check_nesting
from listwatch.extract.documents.parsing import parse_html
from listwatch.model.page import Link, Page

MANY = 3000


def page(body, **link):
    return Page(Link("https://example.org/", **link), "", body.encode() if isinstance(body, str) else body)


def numbered(template, count=MANY):
    return "".join(template.format(number) for number in range(count))


DEEP = {
    "blocks": "<DIV>" * MANY,
    "closed blocks": "<div>" * MANY + "</div>" * MANY,
    "self-closed blocks": "<div/>" * MANY,
    "lists": "<ul><li>" * MANY,
    "tables": "<table><tr><td>" * MANY,
    "svg": "<svg>" + "<g>" * MANY,
    "formatting": numbered("<b id={}>"),
    "formatting reopened in each paragraph": numbered("<p><b id={}>x"),
    "formatting copied into each paragraph": "<p>" + numbered("<b id={}>", 900) + "<p>x</p>" * MANY,
    "formatting reopened around each link": "<a><b>" * MANY,
    "cells in svg": "<table>" + "<svg><tr>" * MANY,
    "stray end tags": "<div></span>" * MANY,
    "end tags that cannot reach": "<span><div></span>" * MANY,
    "end tags in comments": "<div><!-- </div> -->" * MANY,
    "end tags in attributes": '<div title="></div>">' * MANY,
    "end tags in scripts": "<div><script></div></script>" * MANY,
    "attributes": "<a " + numbered("a{}=1 ", 10_000) + "></a>",
    "attributes of body": numbered("<body a{}>", 11_000),
    "utf-16": ("<div>" * MANY).encode("utf-16"),
    "after a bracket": "[x]" + "<div>" * MANY,
    "json lists": "[" * MANY + "]" * MANY,
    "json objects": '{"]}\\"":' * MANY,
}
SHALLOW = {
    "paragraphs": "<p>text <b>bold</b>" * MANY,
    "items": "<ul>" + "<li><a href=x>name</a> <span>size" * MANY,
    "definitions": "<dl>" + "<dt>a<dd><p>b" * MANY,
    "rows": "<table>" + numbered("<tr><th>a<td><font color={}><b>b<td><div>c"),
    "row groups": "<table>" + "<tbody><tr><td>a" * MANY,
    "forms in rows": "<table>" + "<form><tr><td><input></form>" * MANY,
    "options": "<select>" + "<optgroup><option>a<option>b" * MANY,
    "void tags": "<pre>" + "<img src=x><br><hr><input><wbr>" * MANY,
    "anchors": numbered("<a name={}>x"),
    "fonts in items": "<ul>" + "<li><font size=1>x" * MANY,
    "misnested": "<b><i>x</b></i><b><p>y</b></p><h1>z</h2>" * MANY,
    "icons": "<svg>" + '<path d="M0 0"/>' * MANY,
    "scripts": "<script>" + "'<div>'," * MANY + "</script><!--" + "<div>" * MANY,
    "a long attribute": '<img alt="' + "a b " * 20_000 + '">',
    "an unfinished tag": "<a" * 50_000,
    "json rows": json.dumps([{"a": ["[[{"]}] * MANY),
    "html in json": json.dumps(["<div>"] * MANY),
    "binary": random.Random(1).randbytes(2000) + b"<div>" * MANY,
}


@pytest.mark.parametrize("name", DEEP)
def test_a_page_that_would_stall_the_parser_is_refused(name):
    with pytest.raises(PageError, match="max_nesting"):
        check_nesting(page(DEEP[name]), 1000)


@pytest.mark.parametrize("name", SHALLOW)
def test_a_long_or_sloppy_page_passes_and_is_indeed_shallow(name):
    check_nesting(page(SHALLOW[name]), 20)
    assert parse_html(page(SHALLOW[name])).css_first(" > ".join("*" * 20)) is None


@pytest.mark.parametrize(("opening", "closing"), [("<div>", "</div>"), ("[", "]")])
def test_the_limit_is_the_depth_allowed(opening, closing):
    body = page(opening * 50 + closing * 50)
    check_nesting(body, 50)
    with pytest.raises(PageError, match="more than 49 deep"):
        check_nesting(body, 49)


def test_a_range_of_an_archive_passes_and_is_never_parsed_as_html():
    part = page("<div>" * MANY, byte_range=(0, 5 * MANY))
    check_nesting(part, 1000)
    assert parse_html(part).css_first("div") is None


@pytest.mark.parametrize("size", range(1, 9))
def test_json_is_as_deep_wherever_its_pieces_end(monkeypatch, size):
    monkeypatch.setattr(nesting, "_PIECE", size)
    three_deep = page(json.dumps([{'\\"[[': ["\\", '"{', "\\\\"]}, "[[[[", {"a": []}] * 5))
    check_nesting(three_deep, 3)
    with pytest.raises(PageError, match="nested more than 2 deep"):
        check_nesting(three_deep, 2)
