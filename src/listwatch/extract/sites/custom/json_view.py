"""A JSON page, seen through a source's JMESPath expressions."""

from collections.abc import Set
from typing import Any

from listwatch.errors import NotRecognised
from listwatch.extract.sites.custom.json_paging import sign_of_more
from listwatch.extract.sites.custom.links import is_later_page
from listwatch.extract.sites.custom.options import CustomOptions
from listwatch.extract.sites.custom.selectors import MISSING, leading_path, look_up, search, split_projection
from listwatch.model.page import Link

_ERROR_KEYS = ("error", "errors", "message", "detail")


class JsonView:
    def __init__(self, document: Any, base: str, options: CustomOptions, link: Link) -> None:
        self._link = link
        self._options = options
        self._document = document
        self.base = base
        if options.end and not self._holds(options.end):
            raise NotRecognised(f"got {_describe(self._document)}, for which `end` ({options.end!r}) does not hold")
        self._selected = search(options.rows, self._document)
        self._rows: list[Any] = self._selected if isinstance(self._selected, list) else []
        self.count = len(self._rows)
        self.marked_empty = bool(not self._rows and options.empty and self._holds(options.empty))

    def column(self, name: str) -> list[Any]:
        return [
            None if cell is MISSING else "" if cell is None else _storable(cell) if isinstance(cell, str) else cell
            for cell in look_up(self._options.fields[name].selector, self._rows)
        ]

    def holds_links(self, name: str) -> bool:
        return False

    def targets(self, selector: str) -> list[Any]:
        found = search(selector, self._document)
        values = found if isinstance(found, list) else [found]
        return [value for value in values if value is not None and value is not False and value not in ("", "#")]

    def stamps(self, follow: str, stamp: str) -> dict[str, str]:
        # Two projections leave out their nulls separately, so both are applied to one object at a time.
        holders, address = split_projection(follow)
        objects = search(holders, self._document) if holders else [self._document]
        if not isinstance(objects, list):
            return {}
        pairs = zip(look_up(address, objects), look_up(stamp.removeprefix(f"{holders}."), objects), strict=True)
        return {
            target: _storable(str(value))
            for target, value in pairs
            if isinstance(target, str) and value is not MISSING and value not in (None, "")
        }

    def next_targets(self, selector: str) -> list[Any]:
        return self.targets(selector)

    def continuation(self, followed: Set[str]) -> str | None:
        holders = [self._document]
        for key in leading_path(self._options.rows).split("."):
            if isinstance(holders[-1], dict) and key.strip('"') in holders[-1]:
                holders.append(holders[-1][key.strip('"')])
        # A total counts the whole list, whatever a filter in `rows` keeps of it.
        is_whole_list = isinstance(holders[-1], list) and not is_later_page(self._link)
        rows = len(holders[-1]) if is_whole_list else None
        return sign_of_more([holders[0], *holders[1:-1]], rows, self._link.url)

    def is_bare_list(self) -> bool:
        if isinstance(self._document, dict) and any(map(self._document.get, _ERROR_KEYS)):
            return False
        # A filter or a projection also gives [] for a page that is full of other things.
        return bool(self._selected == [] and search(leading_path(self._options.rows), self._document) == [])

    def why_no_rows(self) -> str:
        rows = self._options.rows
        reason = _explain_miss(rows, self._document) or f"{rows!r} gives {_describe(self._selected)}"
        if isinstance(self._selected, dict):
            reason += f", not a list (for its values, write 'values({rows})')"
        return f"got {_describe(self._document)} without rows: {reason}"

    def why_no_cells(self, name: str) -> str:
        selector, first = self._options.fields[name].selector, self._rows[0]
        return f"the first row is {_describe(first)}, and {_explain_miss(selector, first) or 'gives null'}"

    def _holds(self, expression: str) -> bool:
        # As in JMESPath, 0 is true.
        result = search(expression, self._document)
        return result is not False and result not in (None, "", [], {})


def _storable(text: str) -> str:
    """The text, trimmed and with any half of a surrogate pair escaped: JSON can spell one, but it cannot be stored."""
    return (text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()).strip()


def _explain_miss(expression: str, value: Any) -> str | None:
    path = leading_path(expression)
    if path == "@" or '"' in path:
        return None
    keys = path.split(".")
    for depth, key in enumerate(keys):
        if not isinstance(value, dict) or key not in value:
            if not depth:
                return f"it has no key {key!r}"
            return f"{'.'.join(keys[:depth])!r} is {_describe(value)}, which has no key {key!r}"
        value = value[key]
    return None


def _describe(value: Any) -> str:
    if isinstance(value, dict):
        keys = ", ".join(repr(key[:30]) for key in list(value)[:12])
        return f"a JSON object with the keys {keys}" if value else "an empty JSON object"
    if isinstance(value, list):
        return "a JSON list" if value else "an empty JSON list"
    return "null" if value is None else repr(value)[:80]
