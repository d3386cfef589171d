"""Records as rows of a spreadsheet."""

import json
import re
from collections.abc import Mapping, Sequence
from types import NoneType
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
#: In cells that are joined by commas, the start of one that may be a formula.
_DOUBTFUL_START = re.compile(r",[-=+@ ]")
_WORDS = {None: "", True: "true", False: "false"}
_compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def csv_cell(value: Any) -> str:
    """A value as a field of CSV that no spreadsheet takes for a formula and no terminal acts on."""
    if value is None:
        return ""
    if isinstance(value, str):
        text = "'" + printable(value) if value.lstrip().startswith(_FORMULA_STARTS) else printable(value)
    else:
        text = "{}" if value == {} else printable(_compact_json(value))
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text


def csv_column(values: Sequence[Any]) -> Sequence[str]:
    """`csv_cell` of each value. Most columns need no escape at all, which one look at the whole column tells."""
    types = set(map(type, values)) - {NoneType}
    if types <= {bool}:
        return [_WORDS[value] for value in values]
    if types == {int}:
        return ["" if value is None else str(value) for value in values]
    if types == {str} and _need_no_escape(texts := [value or "" for value in values]):
        return texts
    return list(map(csv_cell, values))


def _need_no_escape(texts: Sequence[str]) -> bool:
    joined = "," + ",".join(texts)
    is_plain = joined.isascii() and joined.isprintable() and '"' not in joined
    return is_plain and joined.count(",") == len(texts) and not _DOUBTFUL_START.search(joined)


def values_of(key: str, records: Sequence[Mapping[str, Any]]) -> list[Any]:
    """A column of some records. "entry.name" reaches into a nested one."""
    outer, dot, inner = key.partition(".")
    if not dot:
        return [record.get(key) for record in records]
    return [record[key] if key in record else (record.get(outer) or {}).get(inner) for record in records]
