"""Making what an extractor gave fit to compare and store."""

import json
import re
from collections.abc import Iterable
from datetime import UTC
from typing import Any

from listwatch.model.entry import Entry, Identity, check_paths
from listwatch.model.members import Members
from listwatch.model.tables import EntryTable, map_attrs
from listwatch.text.purl import parse_purl
from listwatch.text.sizes import MAX_SIZE
from listwatch.text.times import from_millis, to_millis
from listwatch.text.urls import host_of

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_ESCAPED_UNSTORABLE = re.compile(r"\\u(?:0000|d[89a-f])")
_TEXT_FIELDS = ("listing", "kind", "key", "name", "path", "url", "host")
_DUPLICATES_NAMED = 3
_parse_json = json.JSONDecoder(parse_constant=str).decode


def clean_entries(entries: EntryTable, listing: str, problems: list[str]) -> tuple[EntryTable, Members]:
    """The entries and their identities. Two different rows with one key add to `problems`, and the first is kept.

    Raises ValueError for a malformed digest or package URL, and PageError for a path past the limits.
    """
    entries = _clean(entries, listing)
    members = Members.of(entries)
    check_listings(name for name, _ in members.groups)
    return entries if len(members) == len(entries) else _without_duplicates(entries, problems), members


def check_listings(names: Iterable[str]) -> None:
    """Raises ValueError for a malformed package URL."""
    for name in set(names):
        if name.startswith("pkg:"):
            parse_purl(name)


def _clean(table: EntryTable, listing: str) -> EntryTable:
    check_paths(list(filter(None, table.path)))
    _check_digests(table)
    table.listing = [it or listing for it in table.listing] if any(table.listing) else [listing] * len(table)
    if (sizes := list(filter(None, table.size))) and not 0 <= min(sizes) <= max(sizes) <= MAX_SIZE:
        table.size = [size if size is None or 0 <= size <= MAX_SIZE else None for size in table.size]
    if any(table.modified):
        table.modified = [
            from_millis(to_millis(time)) if time and (time.microsecond or time.tzinfo is not UTC) else time
            for time in table.modified
        ]
    if any(table.url) and not all(table.host):
        table.host = [host_of(url) if url and not it else it for it, url in zip(table.host, table.url, strict=True)]
    if any(table.attrs):
        table.attrs = map_attrs(_clean_attrs, table.attrs)
    for name in _TEXT_FIELDS:
        text = "".join(filter(None, column := getattr(table, name)))
        if "\0" in text or (not text.isascii() and _UNSTORABLE.search(text)):
            setattr(table, name, storable(column))
    return table


def _clean_attrs(attrs: dict[str, Any]) -> dict[str, Any]:
    if not attrs or (all(map(_is_plain_text, attrs)) and all(map(_is_plain, attrs.values()))):
        return attrs
    # Through JSON and back, so that what is compared is what would be stored.
    text = json.dumps({name: value for name, value in attrs.items() if value is not None})
    cleaned: dict[str, Any] = storable(_parse_json(text)) if _ESCAPED_UNSTORABLE.search(text) else _parse_json(text)
    return cleaned


def _is_plain(value: Any) -> bool:
    if type(value) is list:
        return all(map(_is_plain_text, value))
    return type(value) is bool or _is_plain_text(value)


def _is_plain_text(value: Any) -> bool:
    return type(value) is str and value.isprintable()


def _check_digests(table: EntryTable) -> None:
    for length, column in ((64, table.sha256), (40, table.sha1)):
        digests = list(filter(None, column))
        joined = "".join(digests)
        if len(joined) != length * len(digests) or joined.encode().translate(None, b"0123456789abcdef"):
            raise ValueError("a digest is not lower-case hex of the right length")


def storable(value: Any) -> Any:
    """Text, or any JSON value, with the characters that no database holds spelled out as escapes."""
    if isinstance(value, dict):
        return {storable(name): storable(item) for name, item in value.items()}
    if isinstance(value, list):
        return [storable(item) for item in value]
    return _UNSTORABLE.sub(lambda it: ascii(it[0])[1:-1], value) if isinstance(value, str) else value


def _without_duplicates(entries: EntryTable, problems: list[str]) -> EntryTable:
    unique: dict[Identity, Entry] = {}
    clashes: dict[str, None] = {}
    for entry in entries:
        first = unique.setdefault(entry.identity, entry)
        if first.summary and not entry.summary:
            unique[entry.identity] = entry
        elif not entry.summary and first != entry:
            clashes[entry.key] = None
    if clashes:
        keys = ", ".join(map(repr, list(clashes)[:_DUPLICATES_NAMED]))
        problems.append(f"different rows share one key, and the first of each was kept: {keys}")
    return EntryTable.of(list(unique.values()))
