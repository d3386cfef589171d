"""A page as its reader sees it: one text in lines, with the place of each link, row, cell and heading."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from selectolax.lexbor import LexborNode

from listwatch.extract.sites.links.offers import LinkElement

_UNSEEN = frozenset({"head", "script", "style", "template", "svg", "del", "s", "strike"})
_HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6", "hr"})
_BLOCK_TAGS = """
    address article aside blockquote body caption center dd details div dl dt fieldset figure footer form header li
    main nav ol option p pre section summary table tbody td textarea tfoot th thead tr ul
"""
_BLOCKS = _HEADINGS.union(_BLOCK_TAGS.split())
#: Inline elements that do not part the text around them. A long digest is often broken by these.
_JOINING = frozenset({"wbr", "b", "i", "em", "strong", "mark", "u"})
_ADDRESS_ATTRIBUTE = re.compile(r"data-(?:href|url|link|file|download)(?:-[\w-]+)?")
_SCRIPTED_ADDRESS = re.compile(r"""(?:location(?:\.href)?\s*=|open\(|assign\()\s*['"]([^'"]+)['"]""")
_ALGORITHM_IN_NAME = re.compile(r"(?<![a-z])(?:sha-?(?:1|256|512)|md5)(?![0-9])", re.IGNORECASE)
_SHOWN_ON_REQUEST = re.compile(r"title|value|data-[\w-]*(?:checksum|clipboard|copy|content|tooltip|title)[\w-]*")
_LONG_HEX = re.compile(r"[0-9a-fA-F]{32}")
_SPACE = re.compile(r"\s+")
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u2060"))
_WIDEST_TABLE = 64


@dataclass(slots=True, eq=False)
class Box:
    """A block element, and where its text lies."""

    tag: str
    parent: "Box | None"
    start: int
    end: int = 0
    #: For a table's cell: the cell at the head of its column.
    column_head: "Box | None" = None
    #: For a table's cell: the one directly above it, if that starts in the same column.
    above: "Box | None" = None

    def with_ancestors(self) -> Iterator["Box"]:
        box: Box | None = self
        while box:
            yield box
            box = box.parent

    def enclosing(self, *tags: str) -> "Box | None":
        """The smallest box with one of these tags around this one, or this one itself."""
        box: Box | None = self
        while box and box.tag not in tags:
            box = box.parent
        return box


@dataclass(slots=True)
class _Table:
    """Follows the cells of a table into their columns."""

    heads: dict[int, Box] = field(default_factory=dict)
    row: dict[int, Box] = field(default_factory=dict)
    previous_row: dict[int, Box] = field(default_factory=dict)
    #: For each column, how many more rows a cell above reaches into.
    reaching: dict[int, int] = field(default_factory=dict)
    rows_seen: int = 0

    def add_cell(self, cell: Box, attributes: Mapping[str, str | None]) -> None:
        first = next((it for it in range(_WIDEST_TABLE) if it not in self.row and not self.reaching.get(it)), None)
        if first is None:
            return
        cell.column_head = self.heads.get(first)
        if (above := self.previous_row.get(first)) is not self.previous_row.get(first - 1):
            cell.above = above
        for column in range(first, min(first + _span(attributes.get("colspan")), _WIDEST_TABLE)):
            self.row[column], self.reaching[column] = cell, _span(attributes.get("rowspan"))

    def end_row(self, *, has_links: bool) -> None:
        cells = set(self.row.values())
        if len(cells) > 1:
            if all(cell.tag == "th" for cell in cells) or not (self.rows_seen or has_links):
                self.heads = self.row
            self.rows_seen += 1
        self.previous_row, self.row = self.row, {}
        self.reaching = {column: rows - 1 for column, rows in self.reaching.items() if rows > 1}


class Layout:
    """Digests that a page keeps in attributes, as for a "copy" button, are put into the text where they stand."""

    def __init__(self, root: LexborNode | None) -> None:
        self.anchors: list[LinkElement] = []
        self.headings: list[Box] = []
        self._pieces: list[str] = []
        self._length = 0
        self._box = Box("", None, 0)
        self._line_starts, self._line_boxes = [0], [self._box]
        self._tables = [_Table()]
        self._preformatted = 0
        self._walk(root)
        self._box.end = self._length
        self.text = "".join(self._pieces)

    def line_at(self, position: int) -> Box:
        """The line that holds a position, as a box within the block that it belongs to."""
        number = bisect_right(self._line_starts, position) - 1
        end = self._line_starts[number + 1] if number + 1 < len(self._line_starts) else self._length
        return Box("line", self._line_boxes[number], self._line_starts[number], end)

    def text_of(self, box: Box) -> str:
        return self.text[box.start : box.end]

    def _walk(self, root: LexborNode | None) -> None:
        # The elements that are open, each with its anchor if it is one. A page may be nested too deep to recurse.
        opened: list[tuple[LexborNode, LinkElement | None]] = []
        node = root
        while node is not None or opened:
            if node is None:
                node, anchor = opened.pop()
                self._leave(node.tag or "", anchor)
            elif node.is_text_node:
                self._add_text(node.text_content or "")
            elif node.is_element_node and not self._is_passed_over(node):
                opened.append((node, self._enter(node.tag or "", node.attributes)))
                node = node.child
                continue
            node = node.next if opened else None

    def _is_passed_over(self, node: LexborNode) -> bool:
        """Text that is struck out is no longer meant, but a link in it still works."""
        return node.tag in _UNSEEN and (node.tag == "head" or node.css_first("a[href]") is None)

    def _enter(self, tag: str, attributes: Mapping[str, str | None]) -> LinkElement | None:
        if tag in _BLOCKS:
            self._open_box(tag, attributes)
        elif tag == "br":
            self._break_line()
        elif tag not in _JOINING:
            self._add(" ")
        if not attributes:
            return None
        if anchor := _anchor(tag, attributes, self._length):
            self.anchors.append(anchor)
            # Even a link that shows only an image has a place of its own.
            self._add(" ")
        if hidden := _digests_in(attributes):
            self._add(f" {hidden} ")
        return anchor

    def _leave(self, tag: str, anchor: LinkElement | None) -> None:
        if anchor:
            anchor.end = self._length
        if tag in _BLOCKS:
            self._close_box()
        elif tag not in _JOINING and tag != "br":
            self._add(" ")

    def _open_box(self, tag: str, attributes: Mapping[str, str | None]) -> None:
        self._box = box = Box(tag, self._box, self._length + 1)
        self._break_line()
        if tag == "table":
            self._tables.append(_Table())
        elif tag in ("td", "th"):
            self._tables[-1].add_cell(box, attributes)
        elif tag in _HEADINGS:
            self.headings.append(box)
        elif tag in ("pre", "textarea"):
            self._preformatted += 1

    def _close_box(self) -> None:
        box = self._box
        box.end, self._box = self._length + 1, box.parent or box
        self._break_line()
        if box.tag == "table":
            self._tables.pop()
        elif box.tag == "tr":
            self._tables[-1].end_row(has_links=bool(self.anchors) and self.anchors[-1].start >= box.start)
        elif box.tag in ("pre", "textarea"):
            self._preformatted -= 1

    def _add_text(self, text: str) -> None:
        if not text.isascii():
            text = text.translate(_INVISIBLE)
        first, *others = text.split("\n") if self._preformatted else [text]
        self._add(_SPACE.sub(" ", first))
        for line in others:
            self._break_line()
            self._add(_SPACE.sub(" ", line))

    def _break_line(self) -> None:
        self._add("\n")
        self._line_starts.append(self._length)
        self._line_boxes.append(self._box)

    def _add(self, text: str) -> None:
        self._pieces.append(text)
        self._length += len(text)


def _span(text: str | None) -> int:
    return max(int(text), 1) if text and text.isdecimal() and len(text) < 5 else 1


def _anchor(tag: str, attributes: Mapping[str, str | None], start: int) -> LinkElement | None:
    href = (attributes.get("href") or "").strip() if tag in ("a", "area") else ""
    if href and not href.startswith(("#", "javascript:")):
        return LinkElement(href, attributes, start)
    if scripted := _SCRIPTED_ADDRESS.search(attributes.get("onclick") or href):
        return LinkElement(scripted[1], attributes, start, is_link=False)
    own = {"option": "value", "form": "action"}.get(tag)
    for name, value in attributes.items():
        if value and "/" in value and (name == own or _ADDRESS_ATTRIBUTE.fullmatch(name)):
            return LinkElement(value, attributes, start, is_link=False)
    return None


def _digests_in(attributes: Mapping[str, str | None]) -> str:
    """The digests in an element's attributes, and the algorithm that its class names, as text."""
    words = []
    for name, value in attributes.items():
        if not value:
            continue
        if name == "class":
            words += _ALGORITHM_IN_NAME.findall(value)
        elif len(value) < 400 and _LONG_HEX.search(value):
            if _ALGORITHM_IN_NAME.search(name) or name in ("data-digest", "data-hash"):
                words += [*_ALGORITHM_IN_NAME.findall(name), value]
            elif _SHOWN_ON_REQUEST.fullmatch(name) and attributes.get("type") != "hidden":
                words.append(value)
    return _SPACE.sub(" ", " ".join(words))
