"""How a query is cut into terms, and how a fault in one is shown."""

import re

from listwatch.errors import QueryError
from listwatch.query.fields import find_field
from listwatch.query.terms import bare_term, field_term
from listwatch.query.tree import Node
from listwatch.text.strings import printable

#: A name and one colon start a field, but for the start of a purl or a URL.
FIELD = r"(?!(?i:pkg:|https?://))[A-Za-z][A-Za-z0-9_.-]*+:(?!:)"
OPERATOR = r"(?:[<>]=?|=|~)?+"
_PLAIN, _QUOTED = r'[^\s()"]', r'"(?:[^"\\]|\\[\s\S])*+"'
#: Brackets that open and close within a word belong to it: mean(), report(1).pdf.
VALUE = rf"(?:{_PLAIN}|{_QUOTED})(?:{_PLAIN}|{_QUOTED}|\({_PLAIN}*+\))*+"

_SHOWN = 60


def read_term(text: str, start: int, end: int, outer: str | None, *, changes: bool) -> Node:
    """The term in `text[start:end]`. `outer` is the field of the group around it, if that has one."""
    prefix = re.match(FIELD, text[start:end])
    name = prefix[0][:-1] if prefix else outer
    at = start + (prefix.end() if prefix else 0)
    try:
        if name is None:
            return bare_term(text[start:end])
        field = find_field(name, changes=changes)
        sign = re.match(OPERATOR, text[at:end])
        operator = sign[0] if sign else ""
        if operator == "~":
            raise ValueError("regular expressions are not supported: use * for any text, or put a plain ~ in quotes")
        at += len(operator)
        if at == end:
            raise ValueError(f"{name} needs a value, with no space before it, as in {field.example}")
        return field_term(field, operator, text[at:end])
    except QueryError as error:
        hint = " To search for text with a colon, put it in double quotes." if str(error)[-1] in "?." else ""
        raise fault(text, start, at - 1, f"{error}{hint}") from None
    except ValueError as error:
        raise fault(text, at, end, str(error)) from None


def fault(text: str, start: int, end: int, message: str) -> QueryError:
    """An error that shows the query with carets under `text[start:end]`."""
    import unicodedata

    def width(piece: str) -> int:
        return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in piece)

    end = min(end, start + _SHOWN)
    before = ("…" if start > _SHOWN else "") + printable(text[max(0, start - _SHOWN) : start])
    marked = printable(text[start:end])
    after = printable(text[end : end + _SHOWN]) + ("…" if len(text) > end + _SHOWN else "")
    return QueryError(
        f"{printable(message)}\n  {before}{marked}{after}\n  {' ' * width(before)}{'^' * max(1, width(marked))}"
    )
