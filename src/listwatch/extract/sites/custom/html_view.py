"""An HTML page, seen through a source's CSS selectors."""

import re
from collections.abc import Iterator, Set
from functools import cached_property

from selectolax.lexbor import LexborHTMLParser, LexborNode

from listwatch.errors import NotRecognised
from listwatch.extract.documents.next_link import is_disabled, next_page_of_list
from listwatch.extract.documents.parsing import base_url, describe, is_cut_short, parse_html
from listwatch.extract.documents.unlinked_pages import may_state_a_part, scripted_pager, stated_parts, states_the_end
from listwatch.extract.sites.custom.links import is_later_page
from listwatch.extract.sites.custom.options import CustomOptions
from listwatch.extract.sites.custom.selectors import Selector, explain_miss, parse_selector
from listwatch.extract.sites.custom.stamps import nearest_stamps
from listwatch.extract.sites.custom.view import PageToken
from listwatch.model.page import Page

_INVISIBLE = frozenset(("script", "style", "template"))
_BREAKS = re.compile(r"br|hr|p|div|li|d[dt]|t[dhr]|h[1-6]|pre|section|article|header|footer|blockquote|summary|option")
#: NUL, and all in ASCII that `str.split` takes for white space.
_SEPARATORS = "\0 \t\n\v\f\r\x1c\x1d\x1e\x1f"
_DEAD_LINK = re.compile(r"|#.*|javascript:\s*(?:void\s*\(?0\)?)?;?", re.IGNORECASE | re.DOTALL)
#: Attributes by which a script can lead on from a link that has no address.
_SCRIPTED = re.compile(r"onclick|hx-get|data-(?:page|offset|cursor|next|url|href)\b.*")


class HtmlSelectors:
    """A source's selectors, parsed once for all its pages."""

    def __init__(self, options: CustomOptions) -> None:
        self.options = options
        written = (options.rows, options.follow, options.stamp, options.next, options.empty, options.end)
        self.of_page = {text: parse_selector(text) for text in written if text}
        self.of_field = {name: parse_selector(rule.selector, options.rows) for name, rule in options.fields.items()}


class HtmlView:
    def __init__(self, page: Page, selectors: HtmlSelectors) -> None:
        options = selectors.options
        self._selectors = selectors
        self._tree = parse_html(page)
        self._page = page
        self._selected: dict[str, list[LexborNode]] = {}
        if options.end and not self._select(options.end):
            raise NotRecognised(f"got {describe(self._tree)}, in which `end` ({options.end!r}) matches nothing")
        if not options.end and is_cut_short(page):
            raise NotRecognised(
                f"got {describe(self._tree)} that seems cut short, as it leaves tags open; if the site's pages always "
                "do, set `end` to a selector for something at the foot of each"
            )
        markers = self._select(options.empty) if options.empty else []
        self.marked_empty = bool(markers)
        rows = self._select(options.rows)
        self._set_rows(rows)
        keys = self.column(options.key_field)
        if None in keys:
            self._set_rows([row for row, key in zip(rows, keys, strict=True) if key is not None or not _is_header(row)])
        if markers and self.count == 1 and _lies_in(markers[0], self._rows[0]):
            self._set_rows([])

    @cached_property
    def base(self) -> str:
        return base_url(self._page, self._tree)

    def column(self, name: str) -> list[str | None]:
        if name not in self._columns:
            selector = self._selectors.of_field[name]
            nodes = self._cells(selector)
            if attribute := selector.attribute:
                self._columns[name] = [None if node is None else _attribute(node, attribute) for node in nodes]
            else:
                self._columns[name] = _texts(nodes)
        return self._columns[name]

    def holds_links(self, name: str) -> bool:
        return self._selectors.of_field[name].attribute in ("href", "src")

    def targets(self, selector: str) -> list[str]:
        return [target for _, target in self._links(selector) if target and not _DEAD_LINK.fullmatch(target)]

    def stamps(self, follow: str, stamp: str) -> dict[str, str]:
        links = [(node, target) for node, target in self._links(follow) if target and not _DEAD_LINK.fullmatch(target)]
        nodes, attribute = self._select(stamp), self._selectors.of_page[stamp].attribute
        values = [_attribute(node, attribute) for node in nodes] if attribute else _texts(list(nodes))
        return nearest_stamps(links, [(node, it) for node, it in zip(nodes, values, strict=True) if it], _lineage)

    def next_targets(self, selector: str) -> list[str]:
        targets, unlinked = [], []
        for node, target in self._links(selector):
            if target is None and self._is_xml:
                # Only its own text: the HTML parser takes <NextMarker/> to be still open.
                if text := node.text(deep=False).strip():
                    targets.append(text if text.startswith(("http://", "https://", "/", "?")) else PageToken(text))
            elif target is not None and not _DEAD_LINK.fullmatch(target):
                targets.append(target)
            elif not self._marks_the_end(node, selector):
                unlinked.append(node)
        if unlinked and not targets:
            raise ValueError(
                f"`next` ({selector!r}) matches a <{unlinked[0].tag}> that gives no link. Select the attribute that "
                "holds it, as in 'button @data-page', or narrow the selector if that marks the last page"
            )
        return targets

    def continuation(self, followed: Set[str]) -> str | None:
        if self._is_xml:
            for node in self._tree.css("IsTruncated, NextMarker, NextContinuationToken, NextToken"):
                if node.text(deep=False).strip().lower() not in ("", "false"):
                    return f"<{node.tag}>"
        if url := next_page_of_list(self._tree, self._page.url, self.base, followed):
            return f"a next link, {url[:200]}"
        if label := scripted_pager(self._tree):
            return f'a "{label}" that a script handles'
        text = _visible_text(self._tree.body) if self._tree.body and may_state_a_part(self._page.text) else ""
        if parts := list(stated_parts([text])):
            in_rows = set(stated_parts(map(_visible_text, self._rows)))
            if part := next((it for it in parts if it not in in_rows), None):
                return f'"{part}"'
        return None if states_the_end(text) else self._inert_next()

    def _inert_next(self) -> str | None:
        """Until the site has given one address for a next page, a match without one may be a script's control."""
        selector, link = self._selectors.options.next, self._page.link
        if not selector or is_later_page(link):
            return None
        node = next((node for node, _ in self._links(selector) if node.text().strip()), None)
        if node is None or not self._tree.css_first("script"):
            return None
        return f"a <{node.tag}> without an address, which a script may handle"

    def _marks_the_end(self, node: LexborNode, selector: str) -> bool:
        """Whether a match without an address is the inert "Next" of a last page, and no control or cursor."""
        attribute, text = self._selectors.of_page[selector].attribute, node.text().strip().lower()
        if attribute and attribute not in node.attrs and attribute != "href":
            return False
        if (
            self._selectors.options.page_param
            and "href" not in node.attrs
            and any(map(str.isalnum, text))
            and "next" not in text
        ):
            return False
        parts = [part for part in node.css("*") if not is_disabled(part)]
        return not any(it.tag in ("button", "input") or any(map(_SCRIPTED.fullmatch, it.attributes)) for it in parts)

    @cached_property
    def _is_xml(self) -> bool:
        page = self._page
        declared = "xml" in page.content_type.lower() or page.text[:200].lstrip().startswith("<?xml")
        return declared and "<html" not in page.text[:2000].lower()

    def _links(self, selector: str) -> list[tuple[LexborNode, str | None]]:
        """Each match that is not disabled, or the link inside it, with its address if it has one."""
        attribute = self._selectors.of_page[selector].attribute or "href"
        links = []
        for node in self._select(selector):
            inner = node.css_first("[href]") if attribute == "href" and attribute not in node.attrs else None
            if not is_disabled(link := inner or node):
                links.append((link, _attribute(link, attribute)))
        return links

    def is_bare_list(self) -> bool:
        # A site's frame without rows is also what a failing site serves.
        return False

    def why_no_rows(self) -> str:
        rows = self._selectors.options.rows
        if self._select(rows) or self._tree.root is None:
            return f"got {describe(self._tree)} without rows: {rows!r} matches only headers"
        return f"got {describe(self._tree)} without rows: {explain_miss(self._tree.root, rows)}"

    def why_no_cells(self, name: str) -> str:
        selector = self._selectors.of_field[name]
        if node := next(filter(None, self._cells(selector)), None):
            return f"the <{node.tag}> has no attribute {selector.attribute!r}"
        return f"in the first row, {explain_miss(self._rows[0], selector.css)}"

    def _select(self, selector: str) -> list[LexborNode]:
        if selector not in self._selected:
            query = self._selectors.of_page[selector].query
            nodes = self._tree.css(query)
            # A node comes once for each selector of a list that it matches. Nodes themselves compare by their HTML.
            self._selected[selector] = list({node.mem_id: node for node in nodes}.values()) if "," in query else nodes
        return self._selected[selector]

    def _set_rows(self, rows: list[LexborNode]) -> None:
        self._rows, self._ids, self.count = rows, [row.mem_id for row in rows], len(rows)
        self._columns: dict[str, list[str | None]] = {}

    def _cells(self, selector: Selector) -> list[LexborNode | None]:
        if not selector.css or not self._rows:
            return list(self._rows)
        return first_in_each(self._tree, selector.query, self._ids)


def first_in_each(tree: LexborHTMLParser, query: str, row_ids: list[int]) -> list[LexborNode | None]:
    """The first match inside each row. If no row has one, each row that is a match itself.

    One query of the page serves all rows, since the engine parses a selector anew for every query.
    """
    matches = tree.css(query)
    if [(parent := match.parent) and parent.mem_id for match in matches] == row_ids:
        return list(matches)
    first: dict[int, LexborNode] = {}
    for match in matches:
        ancestor = match.parent
        # Matches come in the page's order, so all above a marked ancestor are marked too.
        while ancestor is not None and ancestor.mem_id not in first:
            first[ancestor.mem_id] = match
            ancestor = ancestor.parent
    if first.keys().isdisjoint(row_ids):
        first = {match.mem_id: match for match in matches}
    return [first.get(row_id) for row_id in row_ids]


def _texts(nodes: list[LexborNode | None]) -> list[str | None]:
    # The parser lets no NUL into text, so one here means that the text is in several pieces.
    texts = [
        None
        if node is None
        # Most cells hold one text and nothing else, which is read without a walk.
        else ((child := node.first_child) and child.next is None and child.text_content) or node.text(True, "\0")
        for node in nodes
    ]
    if (joined := "".join(filter(None, texts))).isascii() and not any(map(joined.__contains__, _SEPARATORS)):
        return texts
    return [
        " ".join((_visible_text(node) if "\0" in text else text).split()) if node and text else text
        for node, text in zip(nodes, texts, strict=True)
    ]


def _visible_text(top: LexborNode) -> str:
    """The text as a browser shows it: words are kept apart at line breaks and blocks, and only there."""
    pieces: list[str] = []
    waiting: list[LexborNode | None] = [*reversed(list(top.iter(True)))]
    while waiting:
        node = waiting.pop()
        if node is None:
            pieces.append(" ")
        elif node.is_text_node:
            pieces.append(node.text_content or "")
        elif (tag := node.tag or "") not in _INVISIBLE:
            children = list(node.iter(True))[::-1]
            waiting += [None, *children, None] if _BREAKS.fullmatch(tag) else children
    return "".join(pieces)


def _attribute(node: LexborNode, name: str) -> str | None:
    # An attribute that is written without a value reads as None.
    value = node.attrs.get(name)
    return value.strip() if value is not None else "" if name in node.attrs else None


def _lineage(node: LexborNode | None) -> Iterator[int]:
    while node is not None:
        yield node.mem_id
        node = node.parent


def _is_header(row: LexborNode) -> bool:
    return row.tag == "tr" and row.css_first("td") is None


def _lies_in(node: LexborNode | None, row: LexborNode) -> bool:
    while node is not None and node.mem_id != row.mem_id:
        node = node.parent
    return node is not None
