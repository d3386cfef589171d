"""The whole language: signs, groups and operators around the terms."""

from functools import cache

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from listwatch.errors import QueryError
from listwatch.query.fields import find_field
from listwatch.query.terms import FIELD, OPERATOR, VALUE, fault, read_term
from listwatch.query.tree import Node, Not, all_of, any_of

#: SQLite's parser refuses conditions that nest much deeper.
MAX_NESTING = 5

_ALONE = r'(?=[\s()"]|$)'
_TERMINALS = {
    "OR.3": f"OR{_ALONE}",
    "AND.3": f"AND{_ALONE}",
    "SIGN.3": rf"[+-](?=[^\s)])|NOT{_ALONE}",
    "OPEN.2": rf"(?:{FIELD})?\(",
    "CLOSE": r"\)",
    "TERM": f"{FIELD}{OPERATOR}(?:{VALUE})?|(?![+-]){VALUE}",
}
_RULES = r"""
    start: either*
    ?either: both (OR both)*
    ?both: signed (AND signed)*
    signed: SIGN? (TERM | group)
    group: OPEN either+ CLOSE
    %ignore /\s+/
"""


@cache
def _parser() -> Lark:
    terminals = "".join("{}: /{}/\n".format(name, regex.replace("/", r"\/")) for name, regex in _TERMINALS.items())
    return Lark(_RULES + terminals, parser="lalr", lexer="basic")


def parse(text: str, *, changes: bool) -> Node:
    try:
        tree = _parser().parse(text)
    except UnexpectedCharacters as error:
        at = error.pos_in_stream or 0
        if text[at] == '"':
            raise fault(text, at, at + 1, 'this quote is never closed: add a " after the phrase') from None
        raise fault(text, at, at + 1, f"put a term right after {text[at]}, or put it in double quotes") from None
    except UnexpectedToken as error:
        raise _misplaced(text, error.token) from None
    reader = _TreeBuilder(text, changes)
    return all_of(*(reader.node(item, None, 0) for item in _branches(tree)))


class _TreeBuilder:
    def __init__(self, text: str, changes: bool) -> None:
        self._text = text
        self._changes = changes

    def node(self, tree: Tree[Token], field: str | None, depth: int) -> Node:
        if tree.data != "signed":
            parts = [self.node(branch, field, depth) for branch in _branches(tree)]
            return any_of(*parts) if tree.data == "either" else all_of(*parts)
        *sign, body = tree.children
        if isinstance(body, Token):
            node = read_term(self._text, *_extent(body), field, changes=self._changes)
        else:
            node = self._group(body, field, depth + 1)
        return Not(node) if sign and sign[0] != "+" else node

    def _group(self, tree: Tree[Token], field: str | None, depth: int) -> Node:
        opening = tree.children[0]
        assert isinstance(opening, Token)
        start, end = _extent(opening)
        if depth > MAX_NESTING:
            raise fault(self._text, end - 1, end, f"groups nest at most {MAX_NESTING} deep: flatten the query")
        if opening != "(":
            try:
                field = find_field(opening[:-2], changes=self._changes).name
            except QueryError as error:
                raise fault(self._text, start, end - 2, str(error)) from None
        required: list[Node] = []
        optional: list[Node] = []
        for item in _branches(tree):
            has_sign = item.data == "signed" and len(item.children) == 2
            (required if has_sign else optional).append(self.node(item, field, depth))
        return all_of(*required, any_of(*optional)) if optional else all_of(*required)


def _branches(tree: Tree[Token]) -> list[Tree[Token]]:
    return [child for child in tree.children if isinstance(child, Tree)]


def _extent(token: Token) -> tuple[int, int]:
    return token.start_pos or 0, token.end_pos or 0


def _misplaced(text: str, token: Token) -> QueryError:
    """Why the parser could not take `token`, judged by what came before it."""
    start, end = (len(text), len(text)) if token.type == "$END" else _extent(token)
    opened: list[Token] = []
    previous = None
    for earlier in _parser().lex(text):
        if earlier.start_pos == start:
            break
        if earlier.type == "OPEN":
            opened.append(earlier)
        elif earlier.type == "CLOSE":
            opened.pop()
        previous = earlier
    if previous and previous.type == token.type == "SIGN":
        return fault(text, _extent(previous)[0], end, "a term takes one sign: put text that starts with - in quotes")
    if previous and previous.type in ("OR", "AND", "SIGN"):
        return fault(text, *_extent(previous), f"{previous} needs a term after it")
    if token.type == "$END":
        return fault(text, *_extent(opened[-1]), "this group is never closed: add a )")
    if token.type == "CLOSE":
        message = "this group is empty" if opened else "this ) closes no group"
        return fault(text, start, end, f"{message}: to search for brackets, put them in double quotes")
    return fault(text, start, end, f"{token} needs a term before it")
