"""Signs in a JSON page that its list goes on: a flag, a cursor, or a total above the rows that it has."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

# Keys are matched without their case and punctuation.
_HAS_MORE = re.compile(r"has(?:more|next)(?:page|results|items|data)?|(?:is)?truncated|more(?:results|available)?")
_IS_LAST = re.compile(r"islast(?:page)?|last(?:page)?|done")
_NEXT = re.compile(
    r"(?:odata)?next(?:page|continuation|records)?(?:ur[il]|link|cursor|cursormark|token|marker|offset|key|start)?"
    r"|continu(?:e|ation)(?:token)?|lastevaluatedkey"
)
#: An API may also repeat under these keys the cursor that it was asked for.
_CURSOR = re.compile(r"(?:end)?cursor|marker|after|(?:page|paging|pagination)token")
_TOTAL = re.compile(
    r"total(?:count|results?|items|elements|hits|rows|records|entries)?|(?:odata|result|record|item)?count"
    r"|numfound|nbhits|recordstotal"
)
_PAGES = re.compile(r"(?:total|nb|num)?pages|pagecount|lastpage")
#: The objects that hold such keys.
_ABOUT_PAGING = re.compile(r"links|meta|metadata|responsemetadata|page|pager|paging|pagination|pageinfo|cursors?")


def sign_of_more(holders: Sequence[Any], rows: int | None, url: str) -> str | None:
    """What says that the list goes on, if anything does.

    `holders` are the values on the way from the document to its list. `rows` is the length of that list, or None if
    earlier pages had some of it too.
    """
    values: dict[str, Any] = {}
    for holder in holders:
        values |= _paging_values(holder)
    flags = {key: value for key, value in values.items() if type(value) is bool}
    if says := {key: more for key, value in flags.items() if (more := _says_more(key, value)) is not None}:
        # Some APIs give a cursor on their last page too.
        return next((f"{key!r}: {str(flags[key]).lower()}" for key, more in says.items() if more), None)
    for key, value in values.items():
        if _leads_on(key, value, url):
            return f"a value for {key[:40]!r}"
        if rows is not None and (number := _number(value)) is not None and _counts_more(key, number, rows):
            return f"{key[:40]!r}: {number:,}, with {rows:,} in its list"
    return None


def _plain(key: str) -> str:
    return re.sub("[^a-z]", "", key.lower())


def _paging_values(document: Any, depth: int = 2) -> dict[str, Any]:
    """The document's own keys and values, with those of its objects about paging."""
    if not isinstance(document, dict):
        return {}
    values = dict(document)
    for key, value in document.items():
        if depth and isinstance(value, dict) and _ABOUT_PAGING.fullmatch(_plain(key)):
            values |= _paging_values(value, depth - 1)
    return values


def _says_more(key: str, flag: bool) -> bool | None:
    if _HAS_MORE.fullmatch(_plain(key)):
        return flag
    return not flag if _IS_LAST.fullmatch(_plain(key)) else None


def _leads_on(key: str, value: Any, url: str) -> bool:
    if not value or value == -1:
        return False
    name = _plain(key)
    if _CURSOR.fullmatch(name):
        return isinstance(value, str) and value not in unquote(url)
    if not _NEXT.fullmatch(name):
        return False
    if isinstance(value, dict) and "next" in name:
        return bool(value.get("href") or value.get("link") or value.get("after"))
    # A bare "next" may also be a release channel, whose value is a version.
    return name != "next" or not isinstance(value, str) or "/" in value or "?" in value


def _number(value: Any) -> int | None:
    """A count, which may be written as text or, by Elasticsearch, as {"value": 3}."""
    value = value.get("value") if isinstance(value, dict) else value
    if isinstance(value, str) and value.isdecimal() and len(value) < 19:
        return int(value)
    return value if type(value) is int and value < 2**63 else None


def _counts_more(key: str, number: int, rows: int) -> bool:
    if _TOTAL.fullmatch(_plain(key)):
        return number > rows
    return bool(_PAGES.fullmatch(_plain(key))) and number > 1
