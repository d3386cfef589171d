"""A page's text with its markup reduced to two marks: a line's end, and the edge of an inline element."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

#: An edge may part two fields, or only style a part of one. It counts as white space for `\s` and `strip`.
EDGE = "\x1f"

_BLOCKS = frozenset(
    """address article aside blockquote br caption dd details div dl dt figure footer form h1 h2 h3 h4 h5 h6 header hr
    li main nav ol p pre section summary table td th tr ul""".split()  # noqa: SIM905
)
_UNSEEN = frozenset({"script", "style", "svg", "template", "select", "button", "textarea", "-comment", None})
_WITHIN_A_WORD = frozenset({"mark", "wbr"})
_SPACE = re.compile(r"[ \t\r\n]+")


def flat_text(tree: LexborHTMLParser) -> str:
    parts = []
    # Our own stack, since a page can nest deeper than Python can recurse.
    stack: list[LexborNode | str | None] = [tree.body and tree.body.child]
    while stack:
        node = stack.pop()
        if node is None or isinstance(node, str):
            parts.append(node or "")
            continue
        stack.append(node.next)
        if node.tag == "-text":
            parts.append(_SPACE.sub(_fold, node.text_content or ""))
        elif node.tag not in _UNSEEN:
            mark = "\n" if node.tag in _BLOCKS else "" if node.tag in _WITHIN_A_WORD else EDGE
            stack += (mark, node.child, mark)
    return "".join(parts)


def _fold(space: re.Match[str]) -> str:
    """Two spaces may be part of a name; a line break in the source is not."""
    return f"{EDGE} " if space[0].strip(" ") else space[0]
