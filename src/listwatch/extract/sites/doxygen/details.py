"""The detail blocks of a page, and the lists of callers and callees at their ends."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from listwatch.extract.documents.parsing import text_of
from listwatch.extract.sites.doxygen.member import Detail, Member
from listwatch.extract.sites.doxygen.syntax import fold, outline, split, split_scope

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


def opening(text: str) -> tuple[str, str] | None:
    """The attribute that a list belongs to, and the text after its opening words."""
    match = _OPENING.match(text)
    return (_ATTRS[match[1]], text[match.end() :]) if match else None


def names_in(text: str) -> list[str]:
    """The names in `a(), B< T, N >::c(), and d.`, without the brackets that mark a function."""
    pieces = (name for piece in split(text.removesuffix(".")) for name in split(f" {piece} ", " and "))
    return [name.removesuffix("()") for name in pieces if name]


def is_list_of_names(text: str) -> bool:
    """False for a sentence that merely starts with the word "References"."""
    return text.endswith(".") and all("operator" in name or " " not in outline(name) for name in names_in(text))


def blocks_by_anchor(tree: LexborHTMLParser) -> dict[str, list[LexborNode]]:
    """Overloads that differ only in their template parameters share an anchor."""
    blocks: dict[str, list[LexborNode]] = {}
    anchor = ""
    for node in tree.css("a[id], a[name], div.memitem"):
        if node.tag == "a":
            anchor = anchor_name(node)
        elif anchor:
            blocks.setdefault(anchor, []).append(node)
            anchor = ""
    return blocks


def is_unnamed(block: LexborNode) -> bool:
    """Whether a block describes an unnamed struct or a field of one, for which Doxygen may write no row."""
    declaration = text_of(block.css_first("td.memname"))
    return any(mark in declaration for mark in ("{ ... }", "@", "__unnamed", "[struct]", "[union]"))


def anchor_name(node: LexborNode | None) -> str:
    return (node.attributes.get("id") or node.attributes.get("name") or "") if node is not None else ""


def read_detail(block: LexborNode) -> Detail:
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


def lone_field(block: LexborNode, anchor: str) -> Member | None:
    """A class's field that has a block and no row, as old releases print those of an unnamed union."""
    left, _, name = text_of(block.css_first("table.memname")).partition(" [")[0].rpartition(" ")
    scope, own = split_scope(name)
    if not scope or not own.isidentifier() or not left or left.startswith(("typedef", "enum", "using")) or "(" in left:
        return None
    return Member(left, own, section="attribs", anchor=anchor, detail=read_detail(block))


def inline_fields(block: LexborNode, owner: str) -> Iterator[Member]:
    """The fields of a struct that is described within another page."""
    for row in block.css("table.fieldtable tr"):
        left, right = row.css_first("td.fieldtype"), row.css_first("td.fieldname")
        if left is not None and (name := text_of(right)):
            end = next((i for i, letter in enumerate(name) if letter in "[:)( "), len(name))
            brief = _first_paragraph(row.css_first("td.fielddoc"))
            anchor = anchor_name(row.css_first("a[id], a[name]"))
            yield Member(
                text_of(left), f"{owner}::{name[:end]}", name[end:], "", brief, "attribs", anchor, False, Detail()
            )


def _names(paragraph: LexborNode) -> list[str]:
    """Each link is one name. Symbols that have no page are in the text between the links."""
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
        anchor = anchor_name(cells[0].css_first("a[id], a[name]")) if len(cells) > 1 else ""
        if anchor and (name := text_of(cells[0])):
            yield name, (_first_paragraph(cells[-1]), anchor)


def _first_paragraph(cell: LexborNode | None) -> str:
    return text_of(cell.css_first("p") or cell) if cell is not None else ""
