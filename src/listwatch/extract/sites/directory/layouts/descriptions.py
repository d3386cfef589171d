"""The free text at the end of a row, which may differ from row to row as long as it holds no value.

The tests for that are far coarser than those of `read_cells`, and so far quicker. They err towards the general reader.
"""

import html
import re

from listwatch.extract.sites.directory import words
from listwatch.extract.sites.directory.markup.cells import COUNTED

#: Words with single spaces between them, of which the first starts with a letter.
DESCRIPTION = r"(?:[A-Za-z]|[^\0-\x7f])(?>(?:[^<>\s]++| (?=[^<>\s]))*)"
#: In an element or a column of its own, or after a dash, and not in a link.
_AT_END = re.compile(rf"(?:>|  | - )\s*+({DESCRIPTION})(?=(?>(?:\s|</?(?![aA]\b)\w[^<>]*>)*)$)", re.ASCII)

_LONGEST = 400
#: A start that could belong to the number or the time before it, or be a cell's whole value.
_CONTINUES_A_VALUE = re.compile(rf"(?:{words.UNIT}|n/a|d)\b|[ap]\.?m(?![a-z])|{COUNTED.pattern}")
_MAY_BE_A_NUMBER = re.compile(r"[(\[|:\uff1a\u00b7\u2013-](?:(?<=[(\[|:\uff1a]) ?| )[-\u2013\u2014<~.\dn]")
_MAY_BE_A_TIME = re.compile(
    r"""\d(?:
        :\d | h\d\d
        | [-/]\d\d?[-/]\d | \.\d\d?\.\d\d
        | \d[-/](?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)
        | \d{3}\ ?[年.년]\ ?\d\d?\ ?[月.월]\ ?\d
        | (?:st|nd|rd|th)\b
    )""",
    re.VERBOSE,
)
_MAY_BE_DAY_AND_YEAR = re.compile(r"\d(?<!\w\d)\d?+\D{1,24}\d{4}(?!\d)")
_MAY_NAME_A_MONTH = re.compile("|".join([*words.MONTHS, *words.MONTHS.values()]))
_MAY_BE_A_MODE = re.compile(r"[-dl][-r][-w][-xs]")
_OTHER_SIGNS = ("  ", "size ", " ago", "today", "yesterday", "<dir", "[dir")
_DIGEST = re.compile(r"[0-9a-f]{64}")


def find_description(markup: str) -> tuple[int, int] | None:
    """Where a row's description starts and ends."""
    found = _AT_END.search(markup)
    return found.span(1) if found and is_mere_description(found[1]) else None


def is_mere_description(markup: str) -> bool:
    """Whether the general reader surely takes nothing from this text."""
    text = html.unescape(markup).strip(" \xa0").casefold()
    if not (text[:1].isalpha() and text.isprintable()) or len(text) > _LONGEST:
        return False
    return not (
        _CONTINUES_A_VALUE.match(text)
        or words.FOLDER.fullmatch(text)
        or _MAY_BE_A_NUMBER.search(text)
        or _MAY_BE_A_TIME.search(text)
        or (_MAY_BE_DAY_AND_YEAR.search(text) and _MAY_NAME_A_MONTH.search(text))
        or _MAY_BE_A_MODE.search(text)
        or any(map(text.__contains__, _OTHER_SIGNS))
        or _DIGEST.search(text)
    )
