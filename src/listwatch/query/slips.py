"""Slips of the hand in a name: the words of a query that may hold one, and what each could have been."""

import re
from collections.abc import Iterator
from string import ascii_lowercase, digits
from typing import NamedTuple

_LETTERS = ascii_lowercase + digits + "-_."
#: A shorter name is one slip away from too many others, and a longer one is pasted rather than typed.
_NAME = r"@?[a-z0-9_][a-z0-9_./-]{3,39}"
_TYPED_NAME = re.compile(rf"(?i)(?<!\S)\+?(?:(?:requires|module|command|name):|pkg:[a-z]+/)?({_NAME})(?=$|\s|==|@)")
_MOST_NAMES = 3


class TypedName(NamedTuple):
    #: In lower case.
    name: str
    #: The query's text on either side of it.
    before: str
    after: str


def typed_names(text: str) -> list[TypedName]:
    """The first few words of a query, and values of fields, that may be the name of something."""
    found = list(_TYPED_NAME.finditer(text))[:_MOST_NAMES]
    return [TypedName(it[1].lower(), text[: it.start(1)], text[it.end(1) :]) for it in found]


def one_slip_away(name: str) -> list[str]:
    """Every text that differs by two swapped letters, or by one that is missing, extra or wrong. Likeliest first."""
    return [text for text in dict.fromkeys(_slips(name)) if text != name]


def _slips(name: str) -> Iterator[str]:
    splits = [(name[:position], name[position:]) for position in range(len(name) + 1)]
    yield from (start + rest[1] + rest[0] + rest[2:] for start, rest in splits if len(rest) > 1)
    yield from (start + letter + rest for start, rest in splits for letter in _LETTERS)
    yield from (start + rest[1:] for start, rest in splits if rest)
    yield from (start + letter + rest[1:] for start, rest in splits if rest for letter in _LETTERS)
