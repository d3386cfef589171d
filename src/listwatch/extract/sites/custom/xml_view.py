"""An XML document, seen through a source's CSS selectors."""

from collections.abc import Iterable, Iterator, Set
from typing import Any
from xml.etree.ElementTree import Element

from cssselect2 import ElementWrapper  # type: ignore[import-untyped]

from listwatch.errors import NotRecognised
from listwatch.extract.documents.xml_tree import parse_xml
from listwatch.extract.sites.custom.options import CustomOptions
from listwatch.extract.sites.custom.selectors import XmlSelector, parse_xml_selector
from listwatch.extract.sites.custom.stamps import nearest_stamps
from listwatch.extract.sites.custom.view import PageToken
from listwatch.model.page import Page
from listwatch.text.urls import resolve

#: Matching a selector takes time and stack in proportion to an element's depth.
_MAX_DEPTH = 100
#: All are in memory while the page is read. The largest sitemap, of 50,000 addresses, stays well below.
_MAX_ELEMENTS = 1_000_000
_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"
#: How buckets say that their list goes on.
_MORE = ("IsTruncated", "NextMarker", "NextContinuationToken", "NextToken")


class XmlView:
    def __init__(self, page: Page, options: CustomOptions) -> None:
        text = page.text
        if text.count("<") - text.count("</") > _MAX_ELEMENTS:
            raise NotRecognised(f"the XML has over {_MAX_ELEMENTS:,} elements")
        self._options = options
        self._root = parse_xml(text)
        _check_depth(self._root)
        self.base = resolve(page.url, self._root.get(_XML_BASE, "")) or page.url
        self._nodes = list(ElementWrapper.from_xml_root(self._root).iter_subtree())
        if options.end and not self._select(self._parse(options.end)):
            raise NotRecognised(f"got {self._described()}, in which `end` ({options.end!r}) matches nothing")
        self.marked_empty = bool(options.empty and self._select(self._parse(options.empty)))
        self._rows = self._select(self._parse(options.rows))
        self.count = len(self._rows)
        self._columns: dict[str, list[str | None]] = {}

    def column(self, name: str) -> list[str | None]:
        if name not in self._columns:
            selector = self._field(name)
            self._columns[name] = [node and _value(node.etree_element, selector) for node in self._cells(selector)]
        return self._columns[name]

    def holds_links(self, name: str) -> bool:
        """Sitemaps and feeds give addresses as text, so a field is known for a link by what it holds."""
        cells = list(filter(None, self.column(name)))
        is_link = self._field(name).attribute in ("href", "src")
        return is_link or (bool(cells) and all(cell.startswith(("http://", "https://")) for cell in cells))

    def targets(self, selector: str) -> list[str]:
        return [target for _, target in self._links(selector)]

    def stamps(self, follow: str, stamp: str) -> dict[str, str]:
        parsed = self._parse(stamp)
        stamps = [(node, value) for node in self._select(parsed) if (value := _value(node.etree_element, parsed))]
        return nearest_stamps(self._links(follow), stamps, _lineage)

    def _links(self, selector: str) -> list[tuple[Any, str]]:
        """Each match that gives an address, with that."""
        parsed, links = self._parse(selector), []
        for node in self._select(parsed):
            element = node.etree_element
            if target := (not parsed.attribute and element.get("href")) or _value(element, parsed):
                links.append((node, target))
        return links

    def next_targets(self, selector: str) -> list[str]:
        parsed = self._parse(selector)
        nodes, targets = self._select(parsed), self.targets(selector)
        if parsed.attribute and nodes and all(_value(node.etree_element, parsed) is None for node in nodes):
            raise ValueError(f"`next` ({selector!r}) matches a <{nodes[0].local_name}> that lacks that attribute")
        if parsed.attribute or any("href" in node.etree_element.attrib for node in nodes):
            return targets
        return [text if text.startswith(("http://", "https://", "/", "?")) else PageToken(text) for text in targets]

    def continuation(self, followed: Set[str]) -> str | None:
        # Only near the root: a feed's entry may have a next link of its own.
        rows = {row.etree_element for row in self._rows}
        top = [element for element in self._root if element not in rows]
        for element in (*top, *(inner for outer in top for inner in outer if inner not in rows)):
            name = _local(element.tag)
            if name in _MORE and (element.text or "").strip().lower() not in ("", "false"):
                return f"<{name}>"
            url = resolve(self.base, element.get("href", ""))
            if name == "link" and element.get("rel") == "next" and url and url not in followed:
                return f"a next link, {url[:200]}"
        return None

    def is_bare_list(self) -> bool:
        # An error may be well-formed XML too.
        return False

    def why_no_rows(self) -> str:
        return f"got {self._described()} without rows: nothing matches {self._options.rows!r}"

    def why_no_cells(self, name: str) -> str:
        selector = self._field(name)
        if node := next(filter(None, self._cells(selector)), None):
            return f"the <{node.local_name}> has no attribute {selector.attribute!r}"
        return f"the first row holds {_names(self._rows[0].etree_element)}"

    def _parse(self, text: str, rows: str | None = None) -> XmlSelector:
        return parse_xml_selector(text, tuple(self._options.namespaces.items()), rows)

    def _field(self, name: str) -> XmlSelector:
        return self._parse(self._options.fields[name].selector, self._options.rows)

    def _select(self, selector: XmlSelector) -> list[Any]:
        tests = selector.tests
        return list(
            filter(tests[0] if len(tests) == 1 else lambda node: any(test(node) for test in tests), self._nodes)
        )

    def _cells(self, selector: XmlSelector) -> list[Any]:
        """The first match inside each row. If no row has one, each row that is a match itself.

        A match in the row's own namespace comes before others, so that `title` is not a feed's <media:title>.
        """
        if not selector.tests:
            return self._rows
        matches, rows = self._select(selector), {id(row) for row in self._rows}
        first: dict[int, Any] = {}
        for match in matches:
            for row in (ancestor for ancestor in match.ancestors if id(ancestor) in rows):
                known = first.setdefault(id(row), match)
                if known.namespace_url != row.namespace_url == match.namespace_url:
                    first[id(row)] = match
        first = first or {id(match): match for match in matches}
        return [first.get(id(row)) for row in self._rows]

    def _described(self) -> str:
        return f"XML whose root <{_local(self._root.tag)[:40]}> holds {_names(self._root)}"


def _check_depth(root: Element) -> None:
    level = [root]
    for _ in range(_MAX_DEPTH):
        level = [child for element in level for child in element]
    if level:
        raise NotRecognised(f"the XML is nested more than {_MAX_DEPTH} deep")


def _value(element: Element, selector: XmlSelector) -> str | None:
    """An element's text, or its attribute. An attribute named without a prefix may be in any namespace."""
    if not (wanted := selector.attribute):
        return " ".join("".join(element.itertext()).split())
    value = element.get(wanted)
    if value is None:
        value = next((value for name, value in element.items() if _local(name) == wanted), None)
    return value and value.strip()


def _lineage(node: Any) -> Iterator[Element]:
    while node is not None:
        yield node.etree_element
        node = node.parent


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _names(elements: Iterable[Element]) -> str:
    names = list(dict.fromkeys(f"<{_local(element.tag)[:40]}>" for element in elements))
    return ", ".join(names[:12]) or "no elements"
