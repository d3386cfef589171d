"""From a page's rows to entries. It works a field at a time, so that the loop over the rows stays short."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from listwatch.errors import NotRecognised
from listwatch.extract.sites.custom.options import CustomOptions, FieldRule
from listwatch.extract.sites.custom.patterns import Searcher, kept_part
from listwatch.extract.sites.custom.values import ENTRY_FIELDS, column_converter, converter
from listwatch.extract.sites.custom.view import View
from listwatch.model.entry import Entry
from listwatch.model.tables import EntryTable
from listwatch.text.strings import counted
from listwatch.text.urls import decode_path, resolve

_BLANK = frozenset(("", "-", "--", "\N{EN DASH}", "\N{EM DASH}"))
#: Words that stand for a missing size, digest or date. They could be a name, though.
_NO_VALUE = frozenset(("n/a", "na", "none", "null", "unknown", "?", "dir", "<dir>", "[dir]", "directory"))
_DOTS = frozenset((".", ".."))
_ORIGIN = re.compile(r"^(?:https?:)?//[^/]*", re.IGNORECASE)


class EntryReader:
    def __init__(self, options: CustomOptions) -> None:
        self._options = options
        self._converters = {name: converter(name, rule.format) for name, rule in options.fields.items()}
        self._column_converters = {
            name: column_converter(name, rule.format)
            for name, rule in options.fields.items()
            if name != "url" and not rule.regex
        }

    def read(self, view: View, problems: list[str]) -> EntryTable:
        """The entries of a page that has rows. What cannot be read is unknown, and is added to `problems`."""
        columns = {name: self._values(view, name, problems) for name in self._options.fields}
        keys = columns[self._options.key_field]
        if None in (distinct := set(keys)):
            raise NotRecognised(
                f"{keys.count(None):,} of {counted(view.count, 'row')} have no `{self._options.key_field}`, first row "
                f"{keys.index(None) + 1}: narrow `rows` if it matches more than the listed things"
            )
        entries = self._entries(keys, columns)
        if not _DOTS.isdisjoint(entries.path):
            entries = entries.rows([position for position, path in enumerate(entries.path) if path not in _DOTS])
        return entries if len(distinct) == len(keys) else EntryTable.of(_distinct(list(entries), problems))

    def _entries(self, keys: list[str], columns: dict[str, list[Any]]) -> EntryTable:
        kind, unknown = self._options.kind, [None] * len(keys)
        given = {name: values for name, values in columns.items() if name in ("path", "sha256", "sha1", "url", "host")}
        names = columns.get("name", unknown)
        if "path" not in columns and kind in ("file", "dir"):
            given["path"] = [(name or key).strip("/") or "." for name, key in zip(names, keys, strict=True)]
        names = [
            name or (path.rpartition("/")[2] if path else key)
            for key, name, path in zip(keys, names, given.get("path", unknown), strict=True)
        ]
        for name in columns.keys() & ("size", "modified"):
            given[name] = [it and it[0] for it in columns[name]]
            given[f"{name}_slack"] = [it[1] if it else 0 for it in columns[name]]
        if attrs := {name: values for name, values in columns.items() if name not in ENTRY_FIELDS}:
            rows = (zip(attrs, values, strict=True) for values in zip(*attrs.values(), strict=True))
            given["attrs"] = [{name: value for name, value in row if value is not None} for row in rows]
        return EntryTable.from_columns([kind] * len(keys), keys, names, **given)

    def _values(self, view: View, name: str, problems: list[str]) -> list[Any]:
        """A field's value in each row. Most columns hold a sound text in every row, and are converted at once."""
        cells, convert = view.column(name), self._column_converters.get(name)
        if convert and not view.holds_links(name) and _all_filled(cells):
            with suppress(ValueError):
                return convert(cells)
        return self._cell_by_cell(view, name, problems)

    def _cell_by_cell(self, view: View, name: str, problems: list[str]) -> list[Any]:
        rule, cells = self._options.fields[name], view.column(name)
        is_attr, is_key = name not in ENTRY_FIELDS, name == self._options.key_field
        blank = "" if is_attr else None
        absent = blank if rule.optional else None
        read, values, faults = self._cell_reader(view, name, rule), [], []
        for cell in cells:
            try:
                if cell is None:
                    value = absent
                elif type(cell) is str:
                    value = blank if cell in _BLANK else read(cell)
                elif is_attr and not (rule.regex or rule.format):
                    value = _checked_json(cell)
                else:
                    value = read(_scalar_text(cell))
            except ValueError as error:
                value = None
                if is_key or str(cell).lower() not in _NO_VALUE:
                    faults.append(str(error))
            values.append(value)
        if faults:
            fault = f"field `{name}` cannot be read in {len(faults):,} of {counted(len(cells), 'row')}: {faults[0]}"
        elif (is_key or not rule.optional) and cells.count(None) == len(cells):
            fault = f"field `{name}` ({rule.selector!r}) matches in no row: {view.why_no_cells(name)}"
            fault += "" if is_key else "; set optional = true if a page may lack it"
        else:
            return values
        if is_key:
            raise NotRecognised(fault)
        problems.append(fault)
        return values

    def _cell_reader(self, view: View, name: str, rule: FieldRule) -> Callable[[str], Any]:
        convert: Callable[[str], Any] = self._converters[name] or str
        if name == "url":
            convert = lambda text: None if text.startswith("#") else resolve(view.base, text)  # noqa: E731
        elif name in ("path", "name") and view.holds_links(name):
            convert = _from_link(convert, last_segment=name == "name" and not rule.regex)
        if not (regex := rule.regex):
            return convert
        searcher = Searcher(regex.pattern)
        blank = None if name in ENTRY_FIELDS else ""

        def read(text: str) -> Any:
            match = searcher.search(text)
            if not match and not rule.optional:
                raise ValueError(f"{text[:80]!r} does not match the regex {regex.pattern!r}")
            part = kept_part(match) if match else ""
            return blank if part in _BLANK else convert(part)

        return read


def _all_filled(cells: list[Any]) -> bool:
    return set(map(type, cells)) == {str} and _BLANK.isdisjoint(cells)


def _from_link(convert: Callable[[str], Any], *, last_segment: bool) -> Callable[[str], Any]:
    def read(href: str) -> Any:
        path, mark, query = _ORIGIN.sub("", href.partition("#")[0]).partition("?")
        if last_segment:
            path = path.rstrip("/").rpartition("/")[2]
        # The query stays: it may be all that tells two downloads apart.
        return convert(decode_path(path) + mark + query) or None

    return read


def _scalar_text(value: Any) -> str:
    if isinstance(value, bool | list | dict):
        raise ValueError(f"the value is a JSON {type(value).__name__}, not text or a number")
    return str(value)


def _checked_json(value: Any) -> Any:
    try:
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        raise ValueError("the value holds NaN, an infinity or broken Unicode, or is nested too deep") from None
    return value


def _distinct(entries: list[Entry], problems: list[str]) -> list[Entry]:
    first: dict[str, Entry] = {}
    clashes = list(dict.fromkeys(entry.key for entry in entries if first.setdefault(entry.key, entry) != entry))
    if clashes:
        more = f" (and {counted(len(clashes) - 1, 'other key')})" if len(clashes) > 1 else ""
        problems.append(f"different rows have the key {clashes[0][:200]!r}{more}: set a `key` that tells them apart")
    # Keeping either row would record a change whenever the two swap places.
    for key in clashes:
        entry = first[key]
        first[key] = Entry(entry.kind, key, entry.name, entry.path, summary=True)
    return list(first.values())
