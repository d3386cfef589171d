"""The query language: text in, syntax tree out."""

import re

from listwatch.errors import QueryError
from listwatch.query.pasted import as_digest_terms, joined_up
from listwatch.query.terms import fault, quote_term, read_term
from listwatch.query.tree import Group, Node, Not, Query, all_of

__all__ = ["Query", "parse_query", "quote_term"]

MAX_LENGTH = 16_000
MAX_TERMS = 400

# Word processors and phones replace straight quotes as they are typed.
_CURLY_QUOTES = str.maketrans("\u201c\u201d\u201e", '"""')
_NEEDS_GRAMMAR = r'[()"]|(?<!\S)(?:[+-]?(?:OR|AND|NOT)|[+-])(?!\S)|(?<!\S)[+-]{2}'


def parse_query(text: str, *, changes: bool = False) -> Query:
    """Raises QueryError. Empty text matches everything; `changes` admits the fields that only changes have."""
    text = text.lstrip("\ufeff").strip()
    if len(text) > MAX_LENGTH:
        raise QueryError(f"the query has {len(text):,} characters and may have {MAX_LENGTH:,}: split it")
    for position, character in enumerate(text):
        if character == "\0" or "\ud800" <= character <= "\udfff":
            raise fault(text, position, position + 1, "this is not a character of text: queries are in UTF-8")
    if '"' not in text:
        text = text.translate(_CURLY_QUOTES)
    text = joined_up(as_digest_terms(text))
    if re.search(_NEEDS_GRAMMAR, text):
        from listwatch.query.grammar import parse

        root = parse(text, changes=changes)
    else:
        root = _parse_plain(text, changes=changes)
    if _size(root) > MAX_TERMS:
        raise QueryError(f"the query has more than {MAX_TERMS} terms: split it")
    return Query(text, root)


def _parse_plain(text: str, *, changes: bool) -> Node:
    """A row of terms, which is most queries. Loading the grammar would take longer than answering them."""
    terms = []
    for word in re.finditer(r"([+-]?)(\S+)", text):
        term = read_term(text, *word.span(2), None, changes=changes)
        terms.append(Not(term) if word[1] == "-" else term)
    return all_of(*terms)


def _size(node: Node) -> int:
    if isinstance(node, Group):
        return sum(map(_size, node.parts))
    return _size(node.part) if isinstance(node, Not) else 1
