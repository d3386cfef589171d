"""Refusing a page whose structure would make the parser slow, before the parser sees it.

The HTML parser looks through all open elements for most tags, and through all of a tag's attributes for each new
one. Both take quadratic time, and a parse cannot be interrupted.
"""

import re
from array import array
from functools import cache
from itertools import accumulate

from listwatch.errors import PageError
from listwatch.extract.documents.open_elements import OpenElements
from listwatch.extract.documents.parsing import is_binary, is_json, looks_like_json
from listwatch.model.page import Page

#: A page this small cannot hold enough attributes to matter.
_SMALL = 32 * 1024

_RAW_TEXT = ("script", "style", "textarea", "title", "xmp", "iframe", "noembed", "noframes")
_SPACE = r"\t\n\f\r "
_NAME = rf"[a-z][^{_SPACE}/>]*+"
_VALUE = rf"""[{_SPACE}]*+=[{_SPACE}]*+(?>"[^"]*+"|'[^']*+'|[^{_SPACE}>]*+)"""
_ATTRIBUTE = rf"[{_SPACE}/]*+[^{_SPACE}/>][^{_SPACE}/>=]*+(?>{_VALUE}|)"

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")


def check_nesting(page: Page, limit: int) -> None:
    """Raises PageError if HTML or JSON is nested more than `limit` deep, or a tag has more attributes than that."""
    body = page.body
    if looks_like_json(page) and not is_binary(page):
        if body.count(b"[") + body.count(b"{") > limit and _json_depth(page) > limit:
            raise _refusal(f"the JSON is nested more than {limit:,} deep")
        if b"<" not in body or is_json(page):
            return
    if is_binary(page):
        return
    text = page.text
    if len(text) > _SMALL or ((tags := text.count("<")) > limit and tags - text.count("</") > limit):
        _check_html(text.lower(), limit)


def _json_depth(page: Page) -> int:
    unescaped = page.text.encode().replace(b"\\\\", b"").replace(b'\\"', b"")
    brackets = b"".join(unescaped.translate(_STEPS, _NOT_STRUCTURE).split(b'"')[::2])
    return max(accumulate(array("b", brackets)), default=0)


def _check_html(text: str, limit: int) -> None:
    elements, position, merged = OpenElements(), 0, 0
    tag_pattern, skip = _tag(limit), _closed_elements()
    while True:
        # Skipping is safe only well within the limit, and while there is no unclosed formatting to copy.
        if elements.depth + 4 < limit and not elements.reopened and (closed := skip.match(text, position)):
            position = closed.end()
        if not (tag := tag_pattern.search(text, position)):
            return
        if elements.reopened and tag.start() > position:
            elements.text(blank=text[position : tag.start()].isspace())
        position = tag.end()
        closing, name, attributes, end = tag.groups()
        if name is None:
            continue
        if name in ("html", "body"):
            # The attributes of all such tags are gathered on one element.
            merged += len(re.findall(_ATTRIBUTE, attributes))
        if end is None or merged > 10 * limit:
            raise _refusal(f"a <{name[:20]}> tag has more than {limit:,} attributes")
        if closing:
            elements.end(name)
        elif name in _RAW_TEXT and not elements.in_foreign_content:
            position = _end_of_raw_text(text, name, position)
        else:
            elements.start(name, attributes, self_closing=end.endswith("/>"))
        if elements.depth > limit:
            raise _refusal(f"the HTML is nested more than {limit:,} deep")
        if elements.copies > 100 * limit + len(text):
            raise _refusal("the HTML leaves so many formatting tags open that the parser would copy them without end")


def _end_of_raw_text(text: str, name: str, position: int) -> int:
    end = re.compile(rf"</{name}[{_SPACE}/>]").search(text, position)
    return end.start() if end else len(text)


@cache
def _tag(limit: int) -> re.Pattern[str]:
    """A comment, a declaration or a tag. A tag's last group is missing when it has too many attributes."""
    attributes = rf"(?>(?:{_ATTRIBUTE}){{0,{min(limit, 2**30)}}})"
    comment = r"!--(?:-?>|.*?(?:--!?>|\Z))|[!?][^>]*+"
    return re.compile(rf"<(?:{comment}|(/?)({_NAME})({attributes})([{_SPACE}/]*+(?:>|\Z))?)", re.DOTALL)


@cache
def _closed_elements() -> re.Pattern[str]:
    """A run of properly closed elements, at most four deep: most of any listing, passed over at the speed of C."""
    rest = rf"(?>>|(?>(?:{_ATTRIBUTE}){{0,32}})[{_SPACE}/]*+>)"
    special = "|".join((*_RAW_TEXT, "html", "body"))
    content = "[^<]*+"
    for level in range(4):
        element = rf"(?!{special})(?P<name{level}>{_NAME}){rest}{content}</(?P=name{level})>"
        # The bound keeps the engine's own stack small.
        content = rf"[^<]*+(?>(?:<(?!/)(?>(?:br|img|wbr)(?=[{_SPACE}/>]){rest}|{element})[^<]*+){{0,256}})"
    return re.compile(content)


def _refusal(what: str) -> PageError:
    return PageError(f"{what}; if the page is sound, raise max_nesting")
