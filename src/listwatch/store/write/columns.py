"""Entries as the columns of `label` and `version`. A pass for each column is far quicker than a call for each row."""

from collections.abc import Sequence
from typing import Any

from listwatch.model.entry import Entry
from listwatch.model.names import extension_of, is_binary
from listwatch.store import rows
from listwatch.text.times import to_millis

Columns = dict[str, Sequence[Any]]
#: Host and URL prefix.
Place = tuple[str | None, str | None]


def naming_columns(entries: Sequence[Entry]) -> Columns:
    """The columns of `label` that tell one from another."""
    return {
        "kind": [it.kind for it in entries],
        "key": [it.key for it in entries],
        "name": [it.name for it in entries],
        "path": [None if it.path and it.path == it.key else it.path or "" for it in entries],
    }


def search_columns(entries: Sequence[Entry]) -> Columns:
    """The columns of `label` that only searches read."""
    are_files = [it.kind == "file" or bool(it.path and it.kind != "dir") for it in entries]
    return {
        "name_hash": rows.text_hashes([it.name.casefold() for it in entries]),
        "extension": [
            extension_of(it.name) if is_file or it.kind == "release" else ""
            for it, is_file in zip(entries, are_files, strict=True)
        ],
        "is_binary": [
            1 if is_file and is_binary(it.path or it.name) else 0
            for it, is_file in zip(entries, are_files, strict=True)
        ],
    }


def places_of(entries: Sequence[Entry]) -> list[Place | None]:
    return [_place(it) if it.url or it.host else None for it in entries]


def value_columns(entries: Sequence[Entry], places: Sequence[Place | None]) -> Columns:
    """The columns of `version` that describe the entries, but for the ids of their labels and places."""
    # sqlite3 binds a bytearray at once, but first asks whether bytes should be adapted.
    from_hex = bytearray.fromhex
    return {
        "size": [it.size for it in entries],
        "sha256": [from_hex(it.sha256) if it.sha256 else None for it in entries],
        "sha1": [from_hex(it.sha1) if it.sha1 else None for it in entries],
        "size_slack": [it.size_slack or None for it in entries],
        "modified": [it.modified and to_millis(it.modified) for it in entries],
        "modified_slack": [it.modified_slack or None for it in entries],
        "url": [None if at and at[1] is not None else it.url for it, at in zip(entries, places, strict=True)],
        "attrs": [rows.to_json(it.attrs) if it.attrs else None for it in entries],
    }


def holds_a_value(column: Sequence[Any]) -> bool:
    return column[0] is not None or column.count(None) < len(column)


def _place(entry: Entry) -> Place | None:
    if entry.url and entry.path and entry.url.endswith(tail := rows.url_tail(entry.kind, entry.path)):
        return entry.host, entry.url[: -len(tail)]
    return (entry.host, None) if entry.host else None
