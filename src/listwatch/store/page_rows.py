"""How pages and what they list are laid out in rows."""

import json
import zlib
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from listwatch.model.frontier import Absence, Look, Member, Memo, PageRecord, State
from listwatch.model.page import Link
from listwatch.model.times import from_millis, to_millis
from listwatch.store.database import Row

COLUMNS = (
    *("id", "link", "crawl", "state", "stage", "depth", "is_head", "look", "has_dropped", "read_at", "problem"),
    *("trail", "memo"),
)
_LINK_DEFAULTS = {field.name: getattr(Link(""), field.name) for field in fields(Link)} | {"url": None}
_compact_json = json.JSONEncoder(separators=(",", ":")).encode
_MEMO_FIELDS = [field.name for field in fields(Memo)]


def from_page(page: PageRecord) -> Row:
    memo = page.memo and json.dumps({name: getattr(page.memo, name) for name in _MEMO_FIELDS})
    return (
        *(page.id, json.dumps(_from_link(page.link)), page.crawl, int(page.state), page.stage, page.depth),
        *(int(page.is_head), int(page.look), int(page.has_dropped), page.read_at and to_millis(page.read_at)),
        *(page.problem, page.trail, memo),
    )


def to_page(row: Row) -> PageRecord:
    number, link, crawl, state, stage, depth, is_head, look, has_dropped, read_at, problem, trail, memo = row[:13]
    return PageRecord(
        number,
        _to_link(json.loads(link)),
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
        Memo(**json.loads(memo)) if memo else None,
    )


def from_links(links: list[Link]) -> bytes | None:
    return _pack([_from_link(link) for link in links]) if links else None


def to_links(packed: str | None) -> list[Link]:
    return [_to_link(link) for link in _unpack(packed)] if packed else []


def from_members(members: set[Member]) -> bytes | None:
    return _pack(_group(members)) if members else None


def to_members(packed: str | None) -> set[Member]:
    return _ungroup(_unpack(packed)) if packed else set()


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
    groups: dict[tuple[str, str], list[str]] = {}
    for listing, kind, key in members:
        groups.setdefault((listing, kind), []).append(key)
    # Sorted keys share their beginnings, and so compress well.
    return [(listing, kind, sorted(keys)) for (listing, kind), keys in groups.items()]


def _ungroup(groups: list[tuple[str, str, list[str]]]) -> set[Member]:
    return {(listing, kind, key) for listing, kind, keys in groups for key in keys}


def _pack(value: Any) -> bytes:
    return zlib.compress(_compact_json(value).encode(), 1)


def _unpack(hexadecimal: str) -> Any:
    return json.loads(zlib.decompress(bytes.fromhex(hexadecimal)))
