"""Parsing XML that comes from a stranger."""

from contextlib import suppress
from typing import NoReturn
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser
from xml.parsers import expat

from listwatch.errors import NotRecognised

_DEEPEST = 256
#: An element takes 100 bytes or more of memory, however short its tags.
_MOST_TAGS = 8_000_000
_BYTES_BETWEEN_CHECKS = 65_536


class _RootReached(Exception):
    pass


def parse_xml(body: bytes | str) -> Element:
    """The document's root. Raises NotRecognised."""
    body = body.lstrip()
    try:
        _refuse_dtd(body)
        return _build_tree(body)
    except (ParseError, expat.ExpatError, ValueError, LookupError) as error:
        raise NotRecognised(f"the page is not valid XML, or was cut short ({error})") from None


def _build_tree(body: bytes | str) -> Element:
    """Parse piece by piece, so that endless nesting is refused before it has filled the memory."""
    if (body.count(b"<") if isinstance(body, bytes) else body.count("<")) > _MOST_TAGS:
        raise NotRecognised(f"the page has over {_MOST_TAGS:,} tags")
    builder = TreeBuilder()
    # The builder shows no element before the end, so the document is built within one of ours.
    holder = builder.start("holder", {})
    parser = XMLParser(target=builder)
    for start in range(0, len(body), _BYTES_BETWEEN_CHECKS):
        parser.feed(body[start : start + _BYTES_BETWEEN_CHECKS])
        if _depth_of_last_element(holder) > _DEEPEST:
            raise NotRecognised(f"the page's elements are nested more than {_DEEPEST} deep")
    parser.close()
    return holder[0]


def _depth_of_last_element(element: Element) -> int:
    depth = 0
    while len(element):
        element, depth = element[-1], depth + 1
    return depth


def _refuse_dtd(body: bytes | str) -> None:
    """Only a DTD can declare entities, which may name local files or expand without end. It precedes the root."""

    def refuse(*_: object) -> NoReturn:
        raise NotRecognised("the page has a DOCTYPE, and XML with one is not read")

    def stop(*_: object) -> NoReturn:
        raise _RootReached

    parser = expat.ParserCreate()
    parser.StartDoctypeDeclHandler, parser.StartElementHandler = refuse, stop
    with suppress(_RootReached):
        parser.Parse(body, True)
