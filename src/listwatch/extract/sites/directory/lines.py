"""An HTML page as the lines that a reader sees, so that tables, lists and preformatted text all look alike."""

import re
from dataclasses import dataclass, field

from selectolax.lexbor import LexborHTMLParser, LexborNode

LISTS = frozenset({"pre", "table", "ul", "ol", "dl"})
_ROWS = frozenset({"tr", "li"})
_BREAKS = frozenset({"p", "dt", "h1", "h2", "h3", "h4", "h5", "h6", "address", "header", "footer", "nav", "caption"})
_WRAPPERS = frozenset({"div", "section", "article", "main"})
_UNSEEN = frozenset({"script", "style", "svg", "template", "select", "button", "textarea", "-comment"})
_SORT_KEYS = ("data-size", "data-order", "data-sort", "data-sort-value", "data-value", "data-bytes")
_ROUNDED_SIZE = re.compile(r"[0-9][0-9.,]{0,12}\s?[KMGTP]i?B?", re.IGNORECASE)


@dataclass(slots=True)
class Anchor:
    href: str | None
    classes: str
    texts: list[str] = field(default_factory=list)

    @property
    def label(self) -> str:
        return self.texts[0] if self.texts else ""


@dataclass(slots=True, eq=False)
class Block:
    """A list, or any other element that holds several lines."""

    tag: str
    #: The element's `mem_id`.
    element: int = 0
    lines: list[list[str | Anchor]] = field(default_factory=list)


@dataclass(slots=True)
class _Context:
    block: Block
    in_row: bool = False
    anchor: Anchor | None = None
    #: The element holds links to several places, so each `div` in it is a line and not a cell.
    holds_rows: bool = False


def read_blocks(tree: LexborHTMLParser) -> list[Block]:
    """The page's lines, grouped by the list that holds them."""
    return _Walk(tree).run()


class _Walk:
    def __init__(self, tree: LexborHTMLParser) -> None:
        self.tree = tree
        self.blocks = [Block("body")]
        self.line: list[str | Anchor] | None = None
        self.branching = _branching(tree) if tree.css_first("div > div") else set()

    def run(self) -> list[Block]:
        node = self.tree.body.child if self.tree.body else None
        context = _Context(self.blocks[0], holds_rows=True)
        # Our own stack, since a page can nest deeper than Python can recurse.
        stack: list[tuple[LexborNode | None, _Context, bool]] = []
        while node is not None or stack:
            if node is None:
                node, context, breaks = stack.pop()
                self.line = None if breaks else self.line
            elif (tag := node.tag or "-comment") == "-text":
                self._text(node.text_content or "", context)
                node = node.next
            elif self._leaf(node, tag, context):
                node = node.next
            else:
                inner, breaks = self._enter(node, tag, context)
                stack.append((node.next, context, breaks))
                node, context = node.child, inner
        return self.blocks

    def _leaf(self, node: LexborNode, tag: str, context: _Context) -> bool:
        """Read an element whose content does not matter, if it is one."""
        if tag in _UNSEEN:
            return True
        if tag in ("br", "hr"):
            self.line = self.line if context.in_row else None
        elif tag != "a" and (exact := _exact_value(node, tag)):
            self._text(exact, context)
        else:
            return False
        return True

    def _enter(self, node: LexborNode, tag: str, context: _Context) -> tuple[_Context, bool]:
        if tag == "a":
            attributes = node.attributes
            anchor = Anchor(attributes.get("href"), attributes.get("class") or "")
            self._add(anchor, context)
            return _Context(context.block, context.in_row, anchor), False
        if context.anchor:
            return context, False
        inner = context
        if tag in LISTS or (tag in _WRAPPERS and not context.in_row and node.mem_id in self.branching):
            self.blocks.append(Block(tag, node.mem_id))
            inner = _Context(self.blocks[-1], holds_rows=True)
        elif tag in _ROWS:
            inner = _Context(context.block, in_row=True)
        elif tag in _WRAPPERS and context.holds_rows:
            inner = _Context(context.block)
        elif tag not in _BREAKS or context.in_row:
            return context, False
        self.line = None
        return inner, True

    def _text(self, text: str, context: _Context) -> None:
        if context.anchor:
            if text := text.strip():
                context.anchor.texts.append(text)
            return
        for number, part in enumerate(text.split("\n") if context.block.tag == "pre" else (text,)):
            if number:
                self.line = None
            if part := part.strip():
                self._add(part, context)

    def _add(self, piece: str | Anchor, context: _Context) -> None:
        if self.line is None:
            self.line = []
            context.block.lines.append(self.line)
        self.line.append(piece)


def _exact_value(node: LexborNode, tag: str) -> str | None:
    """The time or the number of bytes that an element carries for scripts, where its text is for people."""
    attributes = node.attributes
    if not attributes:
        return None
    if tag == "time":
        return attributes.get("datetime")
    if tag in ("td", "span", "div"):
        for key in _SORT_KEYS:
            if (value := attributes.get(key)) and value.isdigit() and _ROUNDED_SIZE.fullmatch(node.text().strip()):
                return value
    return None


def _branching(tree: LexborHTMLParser) -> set[int]:
    """The elements that hold links to more than one place."""
    first: dict[int, str] = {}
    branching: set[int] = set()
    for anchor in tree.css("a[href]"):
        href = (anchor.attributes.get("href") or "").partition("?")[0]
        node = anchor.parent
        while node is not None and (key := node.mem_id) not in branching and first.get(key) != href:
            if first.setdefault(key, href) != href:
                branching.add(key)
            node = node.parent
    return branching
