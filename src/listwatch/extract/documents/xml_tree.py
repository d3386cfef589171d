"""Parsing XML that comes from a stranger."""

from contextlib import suppress
from typing import NoReturn
from xml.etree.ElementTree import Element, ParseError, fromstring
from xml.parsers import expat

from listwatch.errors import NotRecognised


class _RootReached(Exception):
    pass


def parse_xml(body: bytes | str) -> Element:
    """The document's root. Raises NotRecognised."""
    body = body.lstrip()
    try:
        _refuse_dtd(body)
        return fromstring(body)
    except (ParseError, expat.ExpatError, ValueError, LookupError) as error:
        raise NotRecognised(f"the page is not valid XML, or was cut short ({error})") from None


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
