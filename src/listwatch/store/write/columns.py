"""The columns of `label` and `version`, from those of a table of entries."""

from collections.abc import Sequence
from typing import Any

from listwatch.model.names import are_binary, extension_of
from listwatch.model.tables import ChangeTable, EntryTable, is_uniform, map_attrs
from listwatch.store import rows
from listwatch.text.times import all_to_millis

Columns = dict[str, Sequence[Any]]


def naming_columns(entries: EntryTable) -> Columns:
    """The columns of `label` that tell one from another."""
    paths: Sequence[str | None] = [None] * len(entries)
    if entries.path != entries.key or not all(entries.key):
        paths = [None if it and it == key else it or "" for it, key in zip(entries.path, entries.key, strict=True)]
    return {"kind": entries.kind, "key": entries.key, "name": entries.name, "path": paths}


def search_columns(entries: EntryTable) -> Columns:
    """The columns of `label` that only searches read."""
    names, paths = entries.name, entries.path
    extensions = list(map(extension_of, names))
    binaries = are_binary([path or name for path, name in zip(paths, names, strict=True)])
    for position, kind in enumerate(entries.kind):
        if kind != "file" and (kind == "dir" or not paths[position]):
            binaries[position] = False
            if kind != "release":
                extensions[position] = ""
    return {
        "name_hash": rows.text_hashes(map(str.casefold, names)),
        "extension": extensions,
        "is_binary": [1 if it else 0 for it in binaries],
    }


def url_prefixes(entries: EntryTable) -> Sequence[str | None]:
    """For each entry whose URL ends in its path, what comes before that."""
    if not any(entries.url):
        return [None] * len(entries)
    tails = rows.url_tails(entries.kind, entries.path)
    # A tree's entries all have one prefix. As one object, it is hashed once.
    first = (entries.url[0] or "").removesuffix(tails[0])
    if all(tails) and entries.url == [first + tail for tail in tails]:
        return [first] * len(entries)
    return [
        url[: -len(tail)] if url and tail and url.endswith(tail) else None
        for url, tail in zip(entries.url, tails, strict=True)
    ]


def value_columns(entries: EntryTable, prefixes: Sequence[str | None]) -> Columns:
    """The columns of `version` that describe the entries, but for the ids of their labels and places."""
    empty = [None] * len(entries)
    urls = zip(entries.url, prefixes, strict=True)
    return {
        "size": entries.size,
        "sha256": _blobs(entries.sha256),
        "sha1": _blobs(entries.sha1),
        "size_slack": [it or None for it in entries.size_slack] if any(entries.size_slack) else empty,
        "modified": all_to_millis(entries.modified),
        "modified_slack": [it or None for it in entries.modified_slack] if any(entries.modified_slack) else empty,
        "url": [url if it is None else None for url, it in urls] if holds_a_value(entries.url) else empty,
        "attrs": map_attrs(_json_of, entries.attrs) if any(entries.attrs) else empty,
    }


def flags_of(changes: ChangeTable) -> list[int]:
    columns: list[list[Any]] = [changes.type, changes.baseline, changes.mutated, changes.delta, changes.entries.summary]
    flags = map(rows.to_flags, *columns)
    return [next(flags)] * len(changes) if all(map(is_uniform, columns)) else list(flags)


def holds_a_value(column: Sequence[Any]) -> bool:
    return column[0] is not None or column[-1] is not None or column.count(None) < len(column)


def _json_of(attrs: dict[str, Any]) -> str | None:
    return rows.to_json(attrs) if attrs else None


def _blobs(digests: list[str | None]) -> Sequence[bytearray | None]:
    # sqlite3 binds a bytearray at once, but first asks whether bytes should be adapted.
    from_hex = bytearray.fromhex
    return [from_hex(it) if it else None for it in digests] if any(digests) else [None] * len(digests)
