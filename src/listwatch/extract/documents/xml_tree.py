"""Parsing XML that comes from a stranger."""

from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from listwatch.errors import NotRecognised


class _WithoutDtd(TreeBuilder):
    def doctype(self, name: str, pubid: str | None, system: str | None) -> None:
        # Only a DTD can declare entities, which may name local files or expand without end.
        raise NotRecognised("the page has a DOCTYPE, and XML with one is not read")


def parse_xml(body: bytes | str) -> Element:
    """The document's root. Raises NotRecognised."""
    parser = XMLParser(target=_WithoutDtd())
    try:
        parser.feed(body.lstrip())
        root: Element = parser.close()
    except (ParseError, ValueError, LookupError) as error:
        raise NotRecognised(f"the page is not valid XML, or was cut short ({error})") from None
    return root
