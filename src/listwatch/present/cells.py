"""Records as rows of a spreadsheet."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from listwatch.model.entry import Entry
from listwatch.text.strings import printable

ENTRY_KEYS = tuple(Entry("", "", "").to_json())
CHANGE_KEYS = (
    *("id", "at", "crawl", "type"),
    *(f"entry.{key}" for key in ENTRY_KEYS),
    *("before", "baseline", "mutated", "delta"),
)

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def csv_cell(value: Any) -> str:
    """A value as a cell that no spreadsheet takes for a formula and no terminal acts on."""
    if value is None:
        return ""
    if not isinstance(value, str):
        return printable(json.dumps(value, ensure_ascii=False, separators=(",", ":")))
    text = printable(value)
    return "'" + text if value.lstrip().startswith(_FORMULA_STARTS) else text


def cell_reader(key: str) -> Callable[[Mapping[str, Any]], Any]:
    """What reads a column from a record. "entry.name" reaches into a nested one."""
    outer, dot, inner = key.partition(".")
    if not dot:
        return lambda record: record.get(key)
    return lambda record: record[key] if key in record else (record.get(outer) or {}).get(inner)
