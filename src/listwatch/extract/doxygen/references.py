"""The lists of callers and callees at the end of a detail block."""

import re

from listwatch.extract.doxygen.syntax import outline, split

_OPENING = re.compile(r"(References|Referenced by) ")
_NAME = re.compile(r"(?:[\w:.~$@{}\[\]=]|<_*>|\(_*\))+")


def opening(text: str) -> tuple[str, str] | None:
    """The attribute that an English list belongs to, and the text after its opening words."""
    match = _OPENING.match(text)
    return (match[1].lower().replace(" ", "_"), text[match.end() :]) if match else None


def names_in(text: str) -> list[str]:
    """The names in `a(), B< T, N >::c(), and d.`, without the brackets that mark a function."""
    pieces = (name for piece in split(text.removesuffix(".")) for name in split(f" {piece} ", " and "))
    return [name.removesuffix("()") for name in pieces if name]


def is_list_of_names(text: str) -> bool:
    """False for a sentence that merely starts with the word "References"."""
    return text.endswith(".") and all("operator" in name or _NAME.fullmatch(outline(name)) for name in names_in(text))
