"""The members of an HTML page: its summary rows, joined with its detail blocks and their lists of callers and callees.

Declarations come from the rows: nearly every member has one, and they are printed much the same by all releases.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from selectolax.lexbor import LexborHTMLParser, LexborNode

from listwatch.errors import NotRecognised
from listwatch.extract.documents.parsing import text_of
from listwatch.extract.sites.doxygen.member import (
    COMPOUNDS,
    PAGE_SECTIONS,
    Detail,
    Member,
    compact,
    fold,
    outline,
    section_of,
    split,
    split_scope,
)

#: The words that open the list of callees and the list of callers, in the commoner of Doxygen's languages.
_WORDS = (
    ("References", "Referenced by"),
    ("Benutzt", "Wird benutzt von"),
    ("Références", "Référencé par"),
    ("Hace referencia a", "Referenciado por"),
    ("Referenzia", "Referenziato da"),
    ("Referências", "Referenciado por"),
    ("Referencias", "Referenciado(a) por"),
    ("Gebruikt", "Wordt aangeroepen door"),
    ("Odwołuje się do", "Odwołania w"),
    ("Перекрестные ссылки", "Используется в"),
    ("引用了", "被这些函数引用"),
    ("參考", "被參考於"),
    ("参照先", "参照元"),
    ("다음을 참조함 :", "다음에 의해서 참조됨 :"),
)
_ATTRS = {words: attr for pair in _WORDS for words, attr in zip(pair, ("references", "referenced_by"), strict=True)}
_OPENING = re.compile(f"({'|'.join(map(re.escape, _ATTRS))}) ")
_LEFT = ("memItemLeft", "memTemplItemLeft")
_RIGHT = ("memItemRight", "memTemplItemRight")
_MEMBER_ANCHOR = re.compile(r"g?a?[0-9a-f]{32}")
_MAX_NESTING = 32
#: Where a page links to its own members: the rows that can be read, and descriptions.
_KNOWN_PLACES = (*_LEFT, *_RIGHT, "mdescRight", "memTemplParams", "memtitle", "memitem", "textblock", "contents > p")
#: The words of a row's declaration that a detail block shows as labels.
_SPECIFIERS = ("static", "virtual")


def read_members(tree: LexborHTMLParser, stem: str, *, is_scope: bool) -> list[Member]:
    """Every member that the page lists, inherited ones aside. Raises NotRecognised if any cannot be read.

    `is_scope` says that the page is a class's or a namespace's, whose members are named without it.
    """
    tables = _Tables(tree, stem)
    for row in tree.css("tr"):
        tables.read(row)
    members = list(tables.members)
    rowless = sorted(filter(_MEMBER_ANCHOR.fullmatch, tables.anchors - tables.accounted))
    in_unread_rows = _linked_from_elsewhere(tree) if rowless else set()
    for anchor in rowless:
        found = [_from_block(block, anchor, is_scope) for block in tables.blocks.get(anchor, ())]
        if anchor in in_unread_rows or not found or not all(it.name or it.type == "enum" for it in found):
            raise NotRecognised(f"the page describes a member (#{anchor}) that no readable summary row lists")
        members += found
    return members


def brief_of(node: LexborNode) -> str:
    """The text of a brief, without the "More..." link."""
    text, links = text_of(node), node.css("a[href]:not([class])")
    more = text_of(links[-1]) if links and "#" in (links[-1].attributes.get("href") or "") else ""
    return text.removesuffix(more).rstrip() if more.endswith(("...", "…")) else text


class _Tables:
    """Reads rows in order; a row's meaning depends on the headings and template lines above it."""

    def __init__(self, tree: LexborHTMLParser, stem: str) -> None:
        self._stem = stem
        self.members: list[Member] = []
        self.anchors = {_anchor_name(node) for node in tree.css("a[id], a[name]")}
        self.blocks = _blocks_by_anchor(tree)
        self.accounted = {anchor for anchor, blocks in self.blocks.items() if _is_unnamed(blocks[0])}
        self._in_rows = {_anchor_name(node) for node in tree.css("td a[id], td a[name]")}
        #: The classes that are described within this page, by their block.
        self._inline: dict[int, str] = {}
        self._section = self._template = ""
        self._inherited = False
        self._last: Member | None = None
        #: The unnamed structs and unions that are open: the keyword, and where their members start.
        self._open: list[tuple[str, int]] = []

    def read(self, row: LexborNode) -> None:
        classes = (row.attributes.get("class") or "").split()
        if classes and classes[0].startswith("separator:"):
            return
        cells = {(cell.attributes.get("class") or "").partition(" ")[0]: cell for cell in row.iter()}
        left = next((cells[name] for name in _LEFT if name in cells), None)
        right = next((cells[name] for name in _RIGHT if name in cells), None)
        anchor = next((name[8:] for name in classes if name.startswith("memitem:")), None)
        if "inherit_header" in classes:
            self._inherited = True
        elif "mdescRight" in cells:
            if self._last is not None:
                self._last.brief = brief_of(cells["mdescRight"])
        elif "memTemplParams" in cells or (text_of(left).startswith("template<") and not text_of(right)):
            self._template = fold(f"{self._template} {text_of(row)}")[-4000:]
            self.accounted.add(_anchor_name(row.css_first("a[id], a[name]")))
        elif left is not None:
            self._last = None
            self.accounted.update(_anchor_name(node) for node in row.css("a[id], a[name]"))
            if not self._inherited and "inherit" not in classes and self._section not in PAGE_SECTIONS:
                self._declaration(row, left, right, anchor or "")
            self._template = ""
        elif anchor is not None or right is not None or any(name.startswith("memdesc:") for name in classes):
            raise NotRecognised(f'a member row cannot be read: "{text_of(row)[:80]}"')
        elif (heading := row.css_first("td > h2, td > h3, td > div.groupHeader")) is not None:
            self._section = _anchor_name(heading.css_first("a")) or section_of(text_of(heading))
            self._inherited, self._last, self._open = False, None, []

    def _declaration(self, row: LexborNode, left: LexborNode, right: LexborNode | None, anchor: str) -> None:
        type_ = text_of(left)
        if type_.endswith("{") and not text_of(right):
            self._open.append((type_.removesuffix("{").strip(), len(self.members)))
            self.accounted.add(anchor)
            return
        if type_ in ("file", "directory"):
            return
        before, link, rest = _cut_at_name(right, last=False) if right is not None else _cut_at_name(left, last=True)
        if right is None:
            type_, before = before, ""
        if type_.startswith("enum") and text_of(right).startswith(("{", ":")):
            link, rest = None, text_of(right)
        elif before in ("-", "+"):
            type_ = f"{before} {type_}"
        elif before or (link is None and right is not None and text_of(right)):
            raise NotRecognised(f'a member row has no name that can be read: "{text_of(row)[:80]}"')
        member = Member(type_, text_of(link), rest, self._template, section=self._section, anchor=anchor)
        if type_.startswith("}"):
            self._close(member)
        self._locate(member, link, row)
        if member.name or member.type == "enum":
            self._keep(member, row)
        elif right is None and not type_.startswith("}"):
            raise NotRecognised(f'a member row has no name that can be read: "{text_of(row)[:80]}"')

    def _close(self, member: Member) -> None:
        """Ends an unnamed struct or union. If it is the type of a field, its members are that field's."""
        keyword, start = self._open.pop() if self._open else ("struct", len(self.members))
        member.left, member.section = keyword, "attribs"
        if member.name and len(self._open) < _MAX_NESTING:
            for inner in self.members[start:]:
                inner.name = f"{member.name}::{inner.name}"

    def _locate(self, member: Member, link: LexborNode | None, row: LexborNode) -> None:
        """Finds the member's anchor and its detail block, or that another page has them."""
        href = _href(link)
        target, _, fragment = href.partition("#")
        self.accounted.add(member.anchor)
        if not member.name:
            # An unnamed enum has no link, but the anchors of its values start with its own.
            href = _href(row.css_first("a.el[href*='#']"))
            target, _, value = href.partition("#")
            fragment = member.anchor or re.sub(r"^g(?=g)|a?[0-9a-f]{32}$", "", value)
        member.anchor = fragment or member.anchor or _anchor_name(row.css_first("a[id], a[name]"))
        self.accounted.add(member.anchor)
        member.is_anchored = not member.anchor or member.anchor in self.anchors
        if blocks := self.blocks.get(member.anchor):
            block = _own_block(blocks, member)
            member.detail = _read_detail(block)
            if member.left in COMPOUNDS and member.type in COMPOUNDS:
                self._inline[block.mem_id] = member.name
                fields = list(_inline_fields(block, member.name))
                self.members += fields
                self.accounted.update(field.anchor for field in fields)
        elif member.anchor in self.anchors:
            if member.anchor not in self._in_rows:
                raise NotRecognised(f"the detail block of {member.name[:80]} cannot be read")
        elif target.rpartition("/")[2].partition(".")[0].lower() == f"{self._stem}_{fragment}".lower():
            # SEPARATE_MEMBER_PAGES: the row is all that is read.
            member.detail = Detail(references=None, referenced_by=None)
        else:
            # The anchors of a group's members start with g, and some releases do not link such rows.
            member.elsewhere = bool(href or re.fullmatch(r"ga[0-9a-f]{32}", member.anchor))

    def _keep(self, member: Member, row: LexborNode) -> None:
        if "inherited" in member.labels:
            return
        node = row.parent
        for _ in range(4 if self._inline else 0):
            if node is not None and node.mem_id in self._inline:
                member = replace(member, name=f"{self._inline[node.mem_id]}::{member.name}")
            node = node.parent if node is not None else None
        self.members.append(member)
        self._last = member


def _href(link: LexborNode | None) -> str:
    return (link.attributes.get("href") or "") if link is not None else ""


def _cut_at_name(cell: LexborNode, *, last: bool) -> tuple[str, LexborNode | None, str]:
    """A cell's text before the element that holds the name, that element, and the text after it."""
    nodes = list(cell.iter(include_text=True))
    texts = ["" if node.tag == "-comment" else node.text() or "" for node in nodes]
    named = [i for i, node in enumerate(nodes) if node.tag in ("a", "b") and texts[i].strip()]
    if last:
        # In a row of one cell, three no-break spaces stand between the type and the name.
        named = [i for i in named if i and texts[i - 1].endswith("\xa0" * 3)][-1:] or named[-1:]
    if not named:
        return "", None, ""
    return fold("".join(texts[: named[0]])), nodes[named[0]], "".join(texts[named[0] + 1 :]).rstrip()


def _own_block(blocks: list[LexborNode], member: Member) -> LexborNode:
    for block in blocks[: _MAX_NESTING if len(blocks) > 1 else 0]:
        if compact(member.template) in compact(text_of(block.css_first(".memproto"))):
            return block
    return blocks[0]


def opening(text: str) -> tuple[str, str] | None:
    """The attribute that a list belongs to, and the text after its opening words."""
    match = _OPENING.match(text)
    return (_ATTRS[match[1]], text[match.end() :]) if match else None


def names_in(text: str) -> list[str]:
    """The names in `a(), B< T, N >::c(), and d.`, without the brackets that mark a function."""
    pieces = (name for piece in split(text.removesuffix(".")) for name in split(f" {piece} ", " and "))
    return [name.removesuffix("()") for name in pieces if name]


def is_list_of_names(text: str) -> bool:
    """Whether the text lists names, unlike a sentence that merely starts with the word "References"."""
    return text.endswith(".") and all("operator" in name or " " not in outline(name) for name in names_in(text))


def _blocks_by_anchor(tree: LexborHTMLParser) -> dict[str, list[LexborNode]]:
    """The detail blocks at each anchor. Overloads that differ only in their template parameters share one."""
    blocks: dict[str, list[LexborNode]] = {}
    anchor = ""
    for node in tree.css("a[id], a[name], div.memitem"):
        if node.tag == "a":
            anchor = _anchor_name(node)
        elif anchor:
            blocks.setdefault(anchor, []).append(node)
            anchor = ""
    return blocks


def _is_unnamed(block: LexborNode) -> bool:
    """Whether a block describes an unnamed struct or a field of one, for which Doxygen may write no row."""
    declaration = text_of(block.css_first("td.memname"))
    return any(mark in declaration for mark in ("{ ... }", "@", "__unnamed", "[struct]", "[union]"))


def _anchor_name(node: LexborNode | None) -> str:
    return (node.attributes.get("id") or node.attributes.get("name") or "") if node is not None else ""


def _read_detail(block: LexborNode) -> Detail:
    labels = {text_of(label) for label in block.css(".memproto span.mlabel")}
    # Before 1.8.1, labels were a list in square brackets.
    for code in block.css("table.memname code"):
        labels.update(text_of(code).strip("[]").split(", "))
    detail = Detail(frozenset(labels), text_of(block.css_first("td.memname")), values=dict(_values(block)))
    untold = []
    for paragraph in block.css(".memdoc > p"):
        marked = "reference" in (paragraph.attributes.get("class") or "")
        start = opening(text_of(paragraph))
        if start and (marked or (paragraph.css_first("a.el") and is_list_of_names(start[1]))):
            setattr(detail, start[0], _names(paragraph))
        elif marked:
            untold.append([text_of(link).removesuffix("()") for link in paragraph.css("a")])
    if untold:
        # In a language that we do not know, only the order tells the lists apart, and one alone could be either.
        detail.references, detail.referenced_by = untold if len(untold) == 2 else (None, None)
    return detail


def _linked_from_elsewhere(tree: LexborHTMLParser) -> set[str]:
    """The anchors that are linked from markup which is not understood, and which may be their rows."""
    known = {link.mem_id for link in tree.css(", ".join(f".{place} a[href]" for place in _KNOWN_PLACES))}
    return {_href(link).partition("#")[2] for link in tree.css("a[href]") if link.mem_id not in known}


def _from_block(block: LexborNode, anchor: str, is_scope: bool) -> Member:
    """A member that has a block and no row. Its name is empty if the block cannot be read.

    Doxygen prints these for undocumented members that have source to link to, and old releases for a union's fields.
    """
    detail = _read_detail(block)
    # The labels of old releases follow the declaration in square brackets.
    text = fold(" ".join(cell.text() for cell in block.css("table.memname td"))).removesuffix(_old_labels(block))
    head = detail.declared.removesuffix(_old_labels(block))
    shape = outline(head)
    if head == "anonymous enum":
        return Member("enum", "", brief=None, anchor=anchor, detail=detail)
    if operator := re.search(r"\boperator\b", head):
        start, end = shape.rfind(" ", 0, operator.start()) + 1, len(head)
    elif head.startswith("#define "):
        start, end = len("#define "), len(" ".join(head.split()[:2]))
    else:
        # The name ends at an initialiser, an array's bounds or a base type. A function pointer's is in brackets.
        end = stop.start() if (stop := re.search(r" ?(?:=|\[| : )", shape)) else len(head)
        start = shape.rfind(" ", 0, end) + 1
        if (pointer := re.search(r"[*&^] ([^()*&^]+)\)", head[:end])) and shape[pointer.end(1)] == ")":
            start, end = pointer.span(1)
    scope, own = split_scope(head[start:end])
    templates = [text_of(it) for it in block.css(".memtemplate")]
    # A class's own parameters come first. A friend is shown without the class.
    outer = outline(scope).count("<") if scope else min(len(templates) - 1, 1) * ("friend" in detail.labels)
    left = " ".join([*(it for it in _SPECIFIERS if it in detail.labels), head[:start]]).strip()
    rest = re.sub(r"(?<=\() | (?=[,)])", "", text[end:])
    name = own if is_scope and "friend" not in detail.labels else scope + own
    return Member(left, name, rest, " ".join(templates[max(outer, 0) :]), None, anchor=anchor, detail=detail)


def _old_labels(block: LexborNode) -> str:
    code = block.css_first("table.memname code")
    return f" {text_of(code)}" if code is not None else ""


def _inline_fields(block: LexborNode, owner: str) -> Iterator[Member]:
    """The fields of a struct that is described within another page."""
    for row in block.css("table.fieldtable tr"):
        left, right = row.css_first("td.fieldtype"), row.css_first("td.fieldname")
        if left is not None and (name := text_of(right)):
            end = next((i for i, letter in enumerate(name) if letter in "[:)( "), len(name))
            brief = _first_paragraph(row.css_first("td.fielddoc"))
            anchor = _anchor_name(row.css_first("a[id], a[name]"))
            yield Member(
                text_of(left), f"{owner}::{name[:end]}", name[end:], "", brief, "attribs", anchor, False, Detail()
            )


def _names(paragraph: LexborNode) -> list[str]:
    """The names in a list of callers or callees: each link, and between the links the symbols that have no page."""
    names: list[str] = []
    between = ""
    for node in paragraph.iter(include_text=True):
        if node.tag == "a":
            names.append(text_of(node).removesuffix("()"))
            between += " , "
        else:
            between += node.text() or ""
    start = opening(fold(between))
    unlinked = names_in(start[1] if start else "")
    if not fold(between).startswith(("References ", "Referenced by ")):
        # The word for "and" is not known, so only what is plainly a name counts.
        unlinked = [name.rpartition(" ")[2] for name in unlinked if "::" in name and "<" not in name]
    return names + unlinked


def _values(block: LexborNode) -> Iterator[tuple[str, tuple[str, str]]]:
    # The second selector is for the plain table of releases before 1.8.3.
    for row in block.css("table.fieldtable tr, .memdoc > dl > dd > table:not([class]) tr"):
        cells = [cell for cell in row.iter() if cell.tag == "td"]
        anchor = _anchor_name(cells[0].css_first("a[id], a[name]")) if len(cells) > 1 else ""
        if anchor and (name := text_of(cells[0])):
            yield name, (_first_paragraph(cells[-1]), anchor)


def _first_paragraph(cell: LexborNode | None) -> str:
    return text_of(cell.css_first("p") or cell) if cell is not None else ""
