"""An HTML page as the lines that a reader sees, so that tables, lists, grids and preformatted text all look alike."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from selectolax.lexbor import LexborHTMLParser, LexborNode

from listwatch.extract.sites.directory import words
from listwatch.extract.sites.directory.markup.labels import Label, read_label
from listwatch.extract.sites.directory.place import Place, Target
from listwatch.text.sizes import parse_size

LISTS = frozenset({"pre", "table", "ul", "ol", "dl"})
_ROWS = frozenset({"tr", "li"})
_BREAKS = frozenset({"p", "dt", "h1", "h2", "h3", "h4", "h5", "h6", "address", "header", "footer", "nav", "caption"})
_WRAPPERS = frozenset({"div", "section", "article", "main"})
_UNSEEN = frozenset({"script", "style", "template", "select", "button", "textarea", "-comment"})
#: The attributes in which a cell may carry its value for a script that sorts.
SORT_KEYS = (
    "data-size",
    "data-order",
    "data-sort",
    "data-sort-value",
    "data-value",
    "data-bytes",
    "data-raw",
    "sorttable_customkey",
)
_ROUNDED_SIZE = re.compile(r"[0-9][0-9.,]{0,12}\s?[KMGTP]i?B?", re.IGNORECASE)
_BYTES = re.compile(r"([0-9][0-9., ]{0,24}) bytes", re.IGNORECASE)
_HINT = re.compile(r"(?P<crumb>crumb)|(?P<size>(?<![a-z-])(?:\w+-|file)?size(?![\w-]))|(?P<count>\b(?:hits|count)\b)")
_COUNT_ICON = re.compile(r"\b(?:fa|bi|mdi|\w*icon)-(?:download|eye)\b")
_BACKGROUND = re.compile(r"""url\(["']?([^"')]{1,200})""")
_MENU = re.compile("nav|menu|footer", re.IGNORECASE)
_ICON_NAMES = (
    *("class", "type", "data-type", "data-kind"),
    *("icon", "data-icon", "data-feather", "data-lucide", "data-glyph", "uk-icon"),
)
#: The attributes that may call a row a directory. `layouts` lets any other `data-` attribute but a sort key vary.
MARKING_ATTRIBUTES = (*_ICON_NAMES, "data-isdir", "data-is-dir")


@dataclass(slots=True, eq=False)
class Anchor:
    href: str | None
    texts: list[str]
    targets: list[Target]
    #: Set if the link shows the name of what it leads to.
    label: Label | None
    column: int = -1

    @property
    def named_target(self) -> Target | None:
        """What the link shows the name of, unless that is the page's own directory or one above."""
        return self.label.target if self.label and not self.label.target.above else None


@dataclass(slots=True)
class Text:
    text: str
    #: In a table: the first column of its cell, and how many it spans.
    column: int = -1
    span: int = 1
    #: What the class of an element around it says that it is: "size", "count" or "crumb".
    hint: str = ""
    anchor: Anchor | None = None


@dataclass(slots=True)
class Mark:
    """An icon or a class that says "directory"."""

    kind: str
    text: str
    anchor: Anchor | None = None


Line = list[Anchor | Text | Mark]


@dataclass(slots=True, eq=False)
class Block:
    """A list, or any other element that holds several lines."""

    tag: str
    #: The element's `mem_id`.
    element: int = 0
    parent: "Block | None" = None
    #: The last text before it.
    caption: str = ""
    #: It lies in a site's navigation.
    is_menu: bool = False
    lines: list[Line] = field(default_factory=list)
    #: The columns taken so far in the table row that is being read.
    columns: int = 0


@dataclass(slots=True)
class _Context:
    block: Block
    in_row: bool = False
    #: The element holds links to several places, so each `div` in it is a line and not a cell.
    holds_rows: bool = False
    anchor: Anchor | None = None
    column: int = -1
    span: int = 1
    hint: str = ""


def read_blocks(tree: LexborHTMLParser, place: Place) -> list[Block]:
    """The page's lines, grouped by the list that holds them."""
    return _Walk(tree, place).run()


class _Walk:
    """One pass over the document, which puts each link, text and mark on a line of a block."""

    def __init__(self, tree: LexborHTMLParser, place: Place) -> None:
        self.tree = tree
        self.blocks = [Block("body")]
        self.line: Line | None = None
        self.last_text = ""
        #: The icon of a counter was the last thing seen, and in which column.
        self.counter_in: int | None = None
        links = [(node, _anchor(node, place)) for node in tree.css("a")]
        self.anchors = {node.mem_id: anchor for node, anchor in links}
        named = [(node, target.name) for node, anchor in links if (target := anchor.named_target)]
        #: The elements that hold a link which shows its name, and those that hold links with several names.
        self.with_a_name, self.with_names = _holders(named)
        places = ((node, _place_of(anchor)) for node, anchor in links if anchor.href)
        #: The elements that hold links to several places.
        self.branching = _holders(places)[1] if tree.css_first("div > div") else set()

    def run(self) -> list[Block]:
        node = self.tree.body.child if self.tree.body else None
        context = _Context(self.blocks[0], holds_rows=True)
        # Our own stack, since a page can nest deeper than Python can recurse.
        stack: list[tuple[LexborNode | None, _Context, bool]] = []
        while node is not None or stack:
            if node is None:
                node, context, breaks = stack.pop()
                if breaks:
                    self.line = None
            elif (tag := node.tag or "-comment") == "-text":
                self._text(node.text_content or "", context)
                node = node.next
            elif tag in _UNSEEN:
                node = node.next
            elif tag in ("br", "hr"):
                if not context.in_row and not context.anchor:
                    self.line = None
                node = node.next
            else:
                inner, breaks = self._enter(node, tag, context)
                inner, goes_in = self._read_attributes(node, tag, inner, context)
                stack.append((node.next, context, breaks))
                node, context = node.child if goes_in else None, inner
        return self.blocks

    def _enter(self, node: LexborNode, tag: str, context: _Context) -> tuple[_Context, bool]:
        """The context within an element, and whether the element has lines of its own."""
        block, hint = context.block, context.hint
        if tag == "a" and (anchor := self.anchors.get(node.mem_id)):
            anchor.column = context.column
            if hint == "crumb":
                anchor.label, anchor.targets = None, []
            self._add(anchor, context)
            return replace(context, holds_rows=False, anchor=anchor), False
        if context.anchor:
            return context, False
        # A class around a whole list says nothing about its cells.
        hint = hint if hint == "crumb" else ""
        if tag in _WRAPPERS and not context.in_row and self._is_one_of_several(node):
            inner = _Context(block, in_row=True, hint=hint)
        elif tag in LISTS or self._holds_lines(node, tag, context):
            self.blocks.append(Block(tag, node.mem_id, block, self.last_text, block.is_menu or _is_menu(node)))
            inner = _Context(self.blocks[-1], holds_rows=True, hint=hint)
        elif tag in ("td", "th"):
            written = node.attrs.get("colspan") or ""
            span = int(written) if written.isdecimal() and len(written) < 3 else 1
            block.columns += span
            return _Context(block, in_row=True, column=block.columns - span, span=span, hint=hint), False
        elif tag in _ROWS:
            inner, block.columns = _Context(block, in_row=True, hint=hint), 0
        elif tag in _WRAPPERS and context.holds_rows:
            inner = _Context(block, hint=hint)
        elif tag in _BREAKS and not context.in_row:
            inner = context
        else:
            return context, False
        self.line = None
        return inner, True

    def _is_one_of_several(self, node: LexborNode) -> bool:
        """An element with one name, among others, is a row whatever else it links to."""
        key, parent = node.mem_id, node.parent
        if key not in self.with_a_name or key in self.with_names or parent is None:
            return False
        return parent.mem_id in self.with_names and parent.tag != "body"

    def _holds_lines(self, node: LexborNode, tag: str, context: _Context) -> bool:
        if tag == "td":  # A table may only lay the page out.
            return node.mem_id in self.with_names and len(node.css("br, div, p")) > 1
        return tag in _WRAPPERS and not context.in_row and node.mem_id in self.branching

    def _read_attributes(self, node: LexborNode, tag: str, inner: _Context, outer: _Context) -> tuple[_Context, bool]:
        """Take an element's marks. Returns the context within it, and whether its content is still to be read."""
        attributes = node.attributes
        if tag == "svg" and (use := node.css_first("use")):
            attributes["icon"] = " ".join(value or "" for value in use.attributes.values())
        if tag.endswith("-icon"):
            attributes["icon"] = attributes.get("icon") or attributes.get("name")
        if not attributes:
            return inner, tag != "svg"
        hint = _HINT.search(f"{attributes.get('class')} {attributes.get('id')}".lower())
        # A wrapper's class may only say that there are breadcrumbs somewhere in it.
        is_mere_wrapper = hint and hint["crumb"] and node.css_first("table, pre, h1, h2")
        if hint and not is_mere_wrapper:
            inner = replace(inner, hint=hint.lastgroup or "")
        elif (title := attributes.get("title")) and not inner.anchor and _names_a_count(title):
            inner = replace(inner, hint="count")
        if tag in ("i", "span", "svg") and not inner.anchor and _COUNT_ICON.search(attributes.get("class") or ""):
            self.counter_in = inner.column
        if inner.block is outer.block and (mark := _mark(tag, attributes)):
            mark.anchor = inner.anchor
            self._add(mark, inner)
        if exact := _exact_value(node, tag, attributes):
            self._text(exact, inner)
        return inner, not exact and tag != "svg"

    def _text(self, text: str, context: _Context) -> None:
        preformatted = context.block.tag == "pre" and not context.anchor
        for number, part in enumerate(text.split("\n") if preformatted else (text,)):
            if number:
                self.line = None
            if part := part.strip():
                self.last_text = "" if context.anchor else part
                hint = "count" if self.counter_in == context.column else context.hint
                self.counter_in = None
                self._add(Text(part, context.column, context.span, hint, context.anchor), context)

    def _add(self, piece: Anchor | Text | Mark, context: _Context) -> None:
        if self.line is None:
            self.line = []
            context.block.lines.append(self.line)
        self.line.append(piece)


def _names_a_count(title: str) -> bool:
    heading = words.HEADING.fullmatch(title.strip())
    return heading is not None and heading.lastgroup == "count"


def _is_menu(node: LexborNode) -> bool:
    return any(
        it.tag in ("nav", "header", "footer") or _MENU.search(f"{it.attrs.get('class')} {it.attrs.get('id')}")
        for it in (node, node.parent)
        if it is not None and it.tag != "body"
    )


def _anchor(node: LexborNode, place: Place) -> Anchor:
    href = node.attrs.get("href")
    texts = [text for part in node.text(separator="\x1f").split("\x1f") if (text := part.strip())]
    targets = place.targets(href, texts[0] if texts else "") if href else []
    return Anchor(href, texts, targets, read_label(texts, targets) if targets else None)


def _place_of(anchor: Anchor) -> str:
    return anchor.label.target.name if anchor.label else (anchor.href or "").partition("?")[0]


def _holders(links: Iterable[tuple[LexborNode, str]]) -> tuple[dict[int, str], set[int]]:
    """The elements that hold any of the links, and those that hold links with different values."""
    first: dict[int, str] = {}
    several: set[int] = set()
    for link, value in links:
        node = link.parent
        while node is not None and (key := node.mem_id) not in several and first.get(key) != value:
            if first.setdefault(key, value) != value:
                several.add(key)
            node = node.parent
    return first, several


def _mark(tag: str, attributes: dict[str, str | None]) -> Mark | None:
    """What an element's attributes have that says "directory", if anything."""
    if tag == "img" or (tag in ("i", "span", "svg") and "class" in attributes):
        for text in (attributes.get("alt"), attributes.get("title"), attributes.get("aria-label")):
            if text and words.FOLDER.fullmatch(text.strip()):
                return Mark("icon", text)
    background = _BACKGROUND.search(attributes.get("style") or "")
    source = attributes.get("src") if tag == "img" else background and background[1]
    if source and not source.startswith("data:"):
        file = re.split("[/=]", source[-100:])[-1]
        if _says_folder(file):
            return Mark("icon", file)
    if attributes.get("data-isdir", attributes.get("data-is-dir")) in ("true", "1"):
        return Mark("attribute", "isdir")
    names = " ".join([name for key in _ICON_NAMES if (name := attributes.get(key))])
    return next((Mark("class", name) for name in names.split() if _says_folder(name)), None)


def _says_folder(name: str) -> bool:
    """Whether a class, or the file name of an icon, marks a directory."""
    return bool(words.FOLDER_TOKEN.search(name)) and not words.NOT_FOLDER_TOKEN.search(name)


def _exact_value(node: LexborNode, tag: str, attributes: dict[str, str | None]) -> str | None:
    """The time or the number of bytes that an element carries for scripts, where its text is for people."""
    if tag in ("time", "relative-time"):
        return attributes.get("datetime")
    if tag not in ("td", "span", "div"):
        return None
    told = _BYTES.fullmatch(attributes.get("title") or "")
    keys = [it for key in SORT_KEYS if (it := attributes.get(key)) and it.isdecimal()]
    if not (told or keys) or not _ROUNDED_SIZE.fullmatch(shown := node.text().strip()):
        return None
    if told:
        return re.sub(r"\D", "", told[1]) + " B"
    try:
        (size, slack), exact = parse_size(shown), parse_size(keys[0])[0]
    except ValueError:
        return None
    # A key that only gives the order is not the size. The margin allows for units of 1,000.
    return f"{exact} B" if abs(exact - size) <= slack + size // 8 else None
