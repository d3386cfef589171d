"""How pages and what they list are laid out in rows."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import fields
from itertools import chain, islice
from operator import attrgetter
from typing import Any

from listwatch.model.frontier import Absence, Look, Member, Memo, PageRecord, State
from listwatch.model.page import Link
from listwatch.model.times import from_millis, to_millis
from listwatch.store.database import Row

#: The columns that are written when a link leads to a page, and those that are written when it has been read.
PLACING = ("id", "link", "crawl", "state", "stage", "depth", "is_head", "look", "read_at", "problem", "trail")
READING = ("id", "state", "look", "read_at", "problem", "has_dropped", "memo")
COLUMNS = (*PLACING, "has_dropped", "memo")
_LINK_DEFAULTS = {field.name: getattr(Link(""), field.name) for field in fields(Link)} | {"url": None}
_compact_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_parse_json = json.JSONDecoder().raw_decode
_MEMO_FIELDS = [field.name for field in fields(Memo)]
_memo_values = attrgetter(*_MEMO_FIELDS)


def placing(page: PageRecord) -> Row:
    link, read_at = _compact_json(_from_link(page.link)), page.read_at and to_millis(page.read_at)
    return (
        *(page.id, link, page.crawl, int(page.state), page.stage, page.depth, int(page.is_head), int(page.look)),
        *(read_at, page.problem, page.trail),
    )


def reading(page: PageRecord) -> Row:
    memo = page.memo and _compact_json(dict(zip(_MEMO_FIELDS, _memo_values(page.memo), strict=True)))
    read_at = page.read_at and to_millis(page.read_at)
    return page.id, int(page.state), int(page.look), read_at, page.problem, int(page.has_dropped), memo


def to_page(row: Row) -> PageRecord:
    number, link, crawl, state, stage, depth, is_head, look, read_at, problem, trail, has_dropped, memo = row[:13]
    return PageRecord(
        number,
        _to_link(_parse_json(link)[0]),
        crawl,
        State(state),
        stage,
        depth,
        bool(is_head),
        Look(look),
        bool(has_dropped),
        from_millis(read_at) if read_at else None,
        problem,
        trail,
        Memo(**_parse_json(memo)[0]) if memo else None,
    )


def from_links(links: list[Link]) -> bytes | None:
    return _pack([_from_link(link) for link in links]) if links else None


def to_links(packed: str | None) -> list[Link]:
    return [_to_link(link) for link in _unpack(packed)] if packed else []


def from_members(members: Set[Member]) -> bytes | None:
    """The listing, kind and size of each group in JSON, then all keys, each after a NUL. JSON is slow for those."""
    if not members:
        return None
    groups = _group(members)
    heading = _compact_json([(listing, kind, len(keys)) for listing, kind, keys in groups])
    return zlib.compress("\0".join(chain([heading], *(keys for _, _, keys in groups))).encode(), 1)


def to_members(packed: str | None) -> set[Member]:
    if not packed:
        return set()
    texts = iter(zlib.decompress(bytes.fromhex(packed)).decode().split("\0"))
    return {(listing, kind, key) for listing, kind, size in json.loads(next(texts)) for key in islice(texts, size)}


def from_absence(absence: Absence) -> bytes:
    return _pack([*map(_group, (absence.missing, absence.held, absence.first_pass)), absence.first_pass_of])


def to_absence(packed: str) -> Absence:
    missing, held, first_pass, first_pass_of = _unpack(packed)
    return Absence(_ungroup(missing), _ungroup(held), _ungroup(first_pass), first_pass_of)


def _from_link(link: Link) -> dict[str, Any]:
    return {name: value for name, default in _LINK_DEFAULTS.items() if (value := getattr(link, name)) != default}


def _to_link(values: dict[str, Any]) -> Link:
    if "byte_range" in values:
        values["byte_range"] = tuple(values["byte_range"])
    return Link(**values)


def _group(members: Iterable[Member]) -> list[tuple[str, str, list[str]]]:
    groups: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for listing, kind, key in members:
        groups[listing, kind].append(key)
    # Sorted keys share their beginnings, and so compress well.
    return [(listing, kind, sorted(keys)) for (listing, kind), keys in groups.items()]


def _ungroup(groups: list[tuple[str, str, list[str]]]) -> set[Member]:
    return {(listing, kind, key) for listing, kind, keys in groups for key in keys}


def _pack(value: Any) -> bytes:
    return zlib.compress(_compact_json(value).encode(), 1)


def _unpack(hexadecimal: str) -> Any:
    return json.loads(zlib.decompress(bytes.fromhex(hexadecimal)))
