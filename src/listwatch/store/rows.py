"""How entries and changes are laid out in rows, and read back from them."""

import json
import re
import zlib
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any
from urllib.parse import quote

from listwatch.model.entry import REPLACED_BY, Change, ChangeType, Delta, Entry
from listwatch.store.database import ReadTransaction, Row
from listwatch.store.dialect import Dialect
from listwatch.text.times import from_millis

# The bits of `version.flags`.
TYPE_MASK, BASELINE, MUTATED, DELTA_SHIFT, DELTA_MASK, SUMMARY = 0b11, 0b100, 0b1000, 4, 0b110000, 0b1000000
TYPES: tuple[ChangeType, ...] = ("added", "changed", "removed")
DELTAS: tuple[Delta | None, ...] = (None, "new", "changed", "same")

#: The joins that `columns` needs beside `version v` and `label l`.
JOINS = "JOIN listing g ON g.id = v.listing JOIN source s ON s.id = g.source LEFT JOIN place p ON p.id = v.place"
#: A label's path in SQL; NULL where it has none.
PATH = "nullif(coalesce(l.path, l.key), '')"
#: A LIKE pattern for the `attrs` of a yanked release.
YANKED = '%"yanked":true%'
#: Likewise for a removed release that a later version has replaced.
REPLACED = f'%"{REPLACED_BY}":%'

_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_NEEDS_NO_ESCAPE = re.compile(r"[A-Za-z0-9_.~/-]*+").fullmatch
_TO_ESCAPE = re.compile(r"[^A-Za-z0-9_.~/\0-]")


def columns(dialect: Dialect) -> list[str]:
    """What to select for `to_entry` and `to_change`. More columns may follow."""
    return [
        *("v.id", "v.flags", "v.crawl", "v.at", "v.before", "s.name", "g.name", "l.kind", "l.key", "l.name", PATH),
        *("v.size", "v.size_slack", dialect.hex("v.sha256"), dialect.hex("v.sha1"), "v.modified", "v.modified_slack"),
        *("v.first_seen", "p.host", "p.prefix", "v.url", "v.attrs"),
    ]


async def read_rows(view: ReadTransaction, dialect: Dialect, condition: str, *params: Any) -> list[Row]:
    """The rows of the versions that meet a condition, for `to_entry` and `to_change`, in no particular order."""
    tables = f"version v JOIN label l ON l.id = v.label {JOINS}"
    return await view.fetch_many(columns(dialect), f"FROM {tables} WHERE {condition}", *params)


def to_entry(row: Row) -> Entry:
    change_id, flags, _, at, _, source, listing, kind, key, name, path = row[:11]
    size, size_slack, sha256, sha1, modified, modified_slack, first_seen, host, prefix, url, attrs = row[11:22]
    changed = from_millis(at)
    return Entry(
        kind,
        key,
        name,
        path,
        size,
        sha256 or None,
        sha1 or None,
        None if modified is None else from_millis(modified),
        url if prefix is None else prefix + url_tail(kind, path),
        host,
        json.loads(attrs) if attrs else {},
        size_slack or 0,
        modified_slack or 0,
        listing,
        bool(flags & SUMMARY),
        source,
        changed if first_seen is None else from_millis(first_seen),
        changed,
        change_id,
    )


def to_found_entry(row: Row) -> Entry:
    """An entry that a search gives. The only removed ones are delisted releases, found by digest, and they say so."""
    entry = to_entry(row)
    if TYPES[row[1] & TYPE_MASK] == "removed":
        entry.attrs["delisted"] = True
    return entry


def to_change(row: Row) -> Change:
    change_id, flags, crawl, _, before = row[:5]
    entry = to_entry(row)
    return Change(
        TYPES[flags & TYPE_MASK],
        entry,
        json.loads(before) if before else None,
        bool(flags & BASELINE),
        bool(flags & MUTATED),
        DELTAS[(flags & DELTA_MASK) >> DELTA_SHIFT],
        change_id,
        entry.last_changed,
        crawl,
    )


@cache
def to_flags(change: ChangeType, baseline: bool, mutated: bool, delta: Delta | None, summary: bool) -> int:
    flags = TYPES.index(change) | DELTAS.index(delta) << DELTA_SHIFT
    return flags | (BASELINE if baseline else 0) | (MUTATED if mutated else 0) | (SUMMARY if summary else 0)


def to_json(value: Any) -> str:
    return _COMPACT.encode(value)


def url_tail(kind: str, path: str) -> str:
    """What follows `place.prefix` in an entry's URL."""
    tail = path if _NEEDS_NO_ESCAPE(path) else quote(path)
    return tail + "/" if kind == "dir" else tail


def url_tails(kinds: Sequence[str], paths: Sequence[str | None]) -> list[str]:
    """`url_tail` of each path, which must be fit to store; empty where there is none."""
    tails = _TO_ESCAPE.sub(lambda it: quote(it[0]), "\0".join([path or "" for path in paths])).split("\0")
    return [tail + "/" if kind == "dir" and tail else tail for kind, tail in zip(kinds, tails, strict=True)]


def text_hash(text: str) -> int:
    """The value of a `*_hash` column. Hashes collide, so whoever looks one up compares the text as well."""
    return zlib.crc32(text.encode("utf-8", "replace")) - 2**31


def text_hashes(texts: Iterable[str]) -> list[int]:
    """The hash of each of these texts, which must be fit to store."""
    return [it - 2**31 for it in map(zlib.crc32, map(str.encode, texts))]


def search_texts(names: Iterable[str], paths: Iterable[str | None]) -> list[str]:
    """For each label, what a bare word is matched against."""
    return [
        (name if not path else path if path.endswith(name) else f"{path}\n{name}").casefold()
        for name, path in zip(names, paths, strict=True)
    ]
