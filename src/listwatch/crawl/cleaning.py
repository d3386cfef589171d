"""Making what an extractor gave fit to compare and store."""

import json
import re
from datetime import UTC
from itertools import chain
from typing import Any

from listwatch.batching import BATCH
from listwatch.model.entry import MAX_PATH_DEPTH, Entry, Identity, check_path
from listwatch.model.page import Extraction
from listwatch.text.purl import parse_purl
from listwatch.text.sizes import MAX_SIZE
from listwatch.text.times import from_millis, to_millis
from listwatch.text.urls import host_of

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_ESCAPED_UNSTORABLE = re.compile(r"\\u(?:0000|d[89a-f])")
_TEXT_FIELDS = ("listing", "kind", "key", "name", "path", "url", "host")
_DUPLICATES_NAMED = 3


def clean_entries(extraction: Extraction, listing: str) -> dict[Identity, Entry]:
    """The entries by identity. Two different rows with one key add to the extraction's problems; the first is kept.

    Raises ValueError for a malformed digest or package URL, and PageError for a path past the limits.
    """
    entries = extraction.entries
    for start in range(0, len(entries), BATCH):
        _clean(entries[start : start + BATCH], listing)
    for name in {entry.listing for entry in entries}.union(extraction.passed):
        if name.startswith("pkg:"):
            parse_purl(name)
    unique = {(entry.listing, entry.kind, entry.key): entry for entry in entries}
    return unique if len(unique) == len(entries) else _without_duplicates(extraction)


def _clean(entries: list[Entry], listing: str) -> None:
    for entry in entries:
        entry.listing = entry.listing or listing
        if entry.path and len(entry.path) >= MAX_PATH_DEPTH:
            check_path(entry.path)
        if entry.size is not None and not 0 <= entry.size <= MAX_SIZE:
            entry.size = None
        if (time := entry.modified) and (time.microsecond or time.tzinfo is not UTC):
            entry.modified = from_millis(to_millis(time))
        if entry.url and not entry.host:
            entry.host = host_of(entry.url)
        if entry.attrs:
            _clean_attrs(entry)
    text = "".join([f"{e.listing}{e.kind}{e.key}{e.name}{e.path or ''}{e.url or ''}{e.host or ''}" for e in entries])
    if "\0" in text or (not text.isascii() and _UNSTORABLE.search(text)):
        for entry in entries:
            for name in _TEXT_FIELDS:
                setattr(entry, name, storable(getattr(entry, name)))
    _check_digests(entries)


def _clean_attrs(entry: Entry) -> None:
    if not all(map(_is_plain_text, chain(entry.attrs, entry.attrs.values()))):
        # Through JSON and back, so that what is compared is what would be stored.
        text = json.dumps({name: value for name, value in entry.attrs.items() if value is not None})
        attrs = json.loads(text, parse_constant=str)
        entry.attrs = storable(attrs) if _ESCAPED_UNSTORABLE.search(text) else attrs


def _is_plain_text(value: Any) -> bool:
    return type(value) is str and value.isprintable()


def _check_digests(entries: list[Entry]) -> None:
    for length, digests in ((64, [e.sha256 for e in entries if e.sha256]), (40, [e.sha1 for e in entries if e.sha1])):
        joined = "".join(digests)
        if len(joined) != length * len(digests) or bytes.fromhex(joined).hex() != joined:
            raise ValueError("a digest is not lower-case hex of the right length")


def storable(value: Any) -> Any:
    """Text, or any JSON value, with the characters that no database holds spelled out as escapes."""
    if isinstance(value, dict):
        return {storable(name): storable(item) for name, item in value.items()}
    if isinstance(value, list):
        return [storable(item) for item in value]
    return _UNSTORABLE.sub(lambda it: ascii(it[0])[1:-1], value) if isinstance(value, str) else value


def _without_duplicates(extraction: Extraction) -> dict[Identity, Entry]:
    unique: dict[Identity, Entry] = {}
    clashes: dict[str, None] = {}
    for entry in extraction.entries:
        first = unique.setdefault(entry.identity, entry)
        if first.summary and not entry.summary:
            unique[entry.identity] = entry
        elif not entry.summary and first != entry:
            clashes[entry.key] = None
    if clashes:
        keys = ", ".join(map(repr, list(clashes)[:_DUPLICATES_NAMED]))
        extraction.problems.append(f"different rows share one key, and the first of each was kept: {keys}")
    return unique
