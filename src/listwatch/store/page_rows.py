"""How pages and what they list are laid out in rows."""

import json
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from operator import attrgetter
from typing import Any

from listwatch.batching import BATCH, batches
from listwatch.model.frontier import Absence, Forecast, LastRead, Novelty, PageRecord, State
from listwatch.model.members import Groups, Member, Members
from listwatch.model.older_formats import entries_held_with, with_checksum_lists_apart
from listwatch.model.page import Link
from listwatch.store.database import Row
from listwatch.text.times import from_millis, to_millis

#: The columns that are written when a link leads to a page, and those that are written when it has been read.
_EITHER_TIME = ("id", "state", "look", "read_at", "problem", "due")
WHEN_LINKED = (*_EITHER_TIME, "link", "crawl", "stage", "depth", "is_head", "trail", "parent")
WHEN_READ = (*_EITHER_TIME, "false_alarms", "is_candidate", "turn", "newest", "recent", "finds", "has_dropped", "memo")
COLUMNS = (*WHEN_LINKED, *WHEN_READ[len(_EITHER_TIME) :])
#: What a key that is missing from a stored link stands for. Like the keys, these belong to the storage format, so the
#: names and defaults of `Link` must stay equal to them.
_LINK_DEFAULTS: dict[str, Any] = {
    "url": None,
    "listing": "",
    "section": "",
    "role": "",
    "data": {},
    "path": None,
    "immutable": False,
    "stage": 0,
    "if_missing": "fail",
    "accept": None,
    "byte_range": None,
    "api": False,
    "any_host": False,
    "tolerated": (),
    "inline": False,
    "checksum_lists": (),
    "is_further_page": False,
    "by_header": False,
    "stamp": "",
    "stamp_time": None,
    "stamp_is_digest": False,
    "method": "GET",
    "gets_token": False,
    "addresses": (),
    "digests": (),
    "slice": None,
    "is_optional": False,
}
_link_values = attrgetter(*_LINK_DEFAULTS)
#: The keys of the `memo` column, and the field of `LastRead` that each holds. A missing key is the field's default.
_LAST_READ_FIELDS = {
    "options": "options",
    "rules": "rules",
    "etag": "etag",
    "last_modified": "last_modified",
    "body_hash": "body_hash",
    "signature": "signature",
    "window": "window",
    "complete": "complete",
    "problems": "problems",
    "unmet": "unmet",
    "filled": "has_items",
    "redirected": "redirected",
    "link_header": "knows_link_header",
    "crawl": "crawl",
    "modified": "modified",
    "older_crawls": "older_crawls",
    "older_modified": "older_modified",
    "stamp": "stamp",
    "own_stamp": "own_stamp",
    "lagging": "lagging",
    "address": "address",
    "valid_until": "valid_until",
    "remembered": "remembered",
    "answered": "answered",
    "blocked": "blocked",
    "v": "version",
}
_last_read_values = attrgetter(*_LAST_READ_FIELDS.values())
#: The defaults, which belong to the storage format too. `options` and `rules` have none: no hash looks like this.
_UNREAD = LastRead("?", "?")
#: So many packed bytes are unpacked at once.
_PIECE = 256 * 1024
_compact_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_parse_json = json.JSONDecoder().raw_decode


def linked_row(page: PageRecord) -> Row:
    link = _compact_json(_from_link(page.link))
    return (*_either_time(page), link, page.crawl, page.stage, page.depth, int(page.is_head), page.trail, page.parent)


def read_row(page: PageRecord) -> Row:
    forecast, memo = page.forecast, page.last_read and _compact_json(_from_last_read(page.last_read))
    return (
        *_either_time(page),
        *(forecast.false_alarms, int(forecast.is_candidate), forecast.turn),
        *(forecast.newest, forecast.recent, forecast.finds, int(page.has_dropped), memo),
    )


def _either_time(page: PageRecord) -> Row:
    read_at = page.read_at and to_millis(page.read_at)
    return page.id, int(page.state), int(page.novelty), read_at, page.problem, page.forecast.due


def to_page(row: Row) -> PageRecord:
    """From a row that starts with COLUMNS."""
    number, state, look, read_at, problem, due, link, crawl, stage, depth, is_head, trail, parent = row[:13]
    false_alarms, is_candidate, turn, newest, recent, finds, has_dropped, memo = row[13:21]
    return PageRecord(
        number,
        _to_link(_parse_json(link)[0]),
        crawl,
        State(state),
        stage,
        depth,
        bool(is_head),
        Novelty(look),
        bool(has_dropped),
        from_millis(read_at) if read_at else None,
        problem,
        trail,
        _to_last_read(_parse_json(memo)[0]) if memo else None,
        parent,
        Forecast(due, false_alarms, bool(is_candidate), turn, newest, recent, finds),
    )


def from_links(links: list[Link]) -> bytes | None:
    """A line of JSON for each batch of links, so that a long list is never in memory in two forms at once."""
    lines = (_compact_json([_from_link(link) for link in batch]) + "\n" for batch in batches(links, BATCH))
    return _compressed(lines) if links else None


def to_links(packed: str | None) -> list[Link]:
    links: list[Link] = []
    for line in _lines(packed or ""):
        batch = json.loads(line)
        if links:
            _share_values(batch)
        links += map(_to_link, batch)
    return links


def _share_values(stored_links: list[dict[str, Any]]) -> None:
    """Have the links of a long list hold one copy of what they have in common, as they did before they were stored."""
    for before, stored in pairwise(stored_links):
        for key, value in before.items():
            if key in stored and stored[key] == value:
                stored[key] = value


def from_members(members: Members) -> bytes | None:
    """The listing, kind and size of each group in JSON, then all keys, each after a NUL. JSON is slow for those."""
    if not members.groups:
        return None
    groups = _sorted_groups(members)
    heading = _compact_json([(listing, kind, len(keys)) for listing, kind, keys in groups])
    return _compressed(["\0".join(chain([heading], *(keys for _, _, keys in groups)))])


def to_members(packed: str | None) -> Members:
    groups: Groups = {}
    if packed:
        texts = iter(zlib.decompress(bytes.fromhex(packed)).decode().split("\0"))
        for listing, kind, size in _parse_json(next(texts))[0]:
            groups.setdefault((listing, kind), {}).update(dict.fromkeys(islice(texts, size)))
    return Members((), groups)


def from_absence(absence: Absence) -> bytes:
    groups = map(_group, (absence.missing, absence.held, absence.first_pass))
    held_at = absence.held_at and to_millis(absence.held_at)
    return _pack([*groups, absence.first_pass_of, _group(absence.held_entries), held_at, absence.held_by])


def to_absence(packed: str) -> Absence:
    missing, held, first_pass, first_pass_of, *later = _unpack(packed)
    absence = Absence(_ungroup(missing), _ungroup(held), _ungroup(first_pass), first_pass_of)
    if later:
        entries, held_at, *held_by = later
        absence.held_by = held_by[0] if held_by else 0
        absence.held_entries, absence.held_at = _ungroup(entries), held_at and from_millis(held_at)
    else:
        absence.held_entries = entries_held_with(absence.held)
    return absence


def _from_link(link: Link) -> dict[str, Any]:
    values = zip(_LINK_DEFAULTS.items(), _link_values(link), strict=True)
    return {key: value for (key, default), value in values if value != default}


def _to_link(stored: dict[str, Any]) -> Link:
    link = Link(**with_checksum_lists_apart(stored))
    # JSON has no tuples.
    if link.byte_range or link.tolerated or link.checksum_lists or link.addresses or link.digests:
        link.byte_range = link.byte_range and (link.byte_range[0], link.byte_range[1])
        link.tolerated, link.addresses, link.digests = tuple(link.tolerated), tuple(link.addresses), tuple(link.digests)
        link.checksum_lists = tuple(map(tuple, link.checksum_lists))
    return link


def _from_last_read(last_read: LastRead) -> dict[str, Any]:
    values = zip(_LAST_READ_FIELDS, _last_read_values(last_read), _last_read_values(_UNREAD), strict=True)
    return {key: value for key, value, default in values if value != default}


def _to_last_read(stored: dict[str, Any]) -> LastRead:
    return LastRead(**{_LAST_READ_FIELDS[key]: value for key, value in stored.items()})


def _group(members: Iterable[Member]) -> list[tuple[str, str, list[str]]]:
    return _sorted_groups(Members(members))


def _sorted_groups(members: Members) -> list[tuple[str, str, list[str]]]:
    # Sorted keys share their beginnings, and so compress well.
    return [(listing, kind, sorted(keys)) for (listing, kind), keys in members.groups.items() if keys]


def _ungroup(groups: list[tuple[str, str, list[str]]]) -> set[Member]:
    return {(listing, kind, key) for listing, kind, keys in groups for key in keys}


def _pack(value: Any) -> bytes:
    return _compressed([_compact_json(value)])


def _compressed(texts: Iterable[str]) -> bytes:
    # Clearing the usual 256 KB of tables takes longer than compressing most pages does. What repeats lies close by.
    compressor = zlib.compressobj(1, wbits=12, memLevel=5)
    return b"".join([compressor.compress(text.encode()) for text in texts]) + compressor.flush()


def _lines(hexadecimal: str) -> Iterator[bytes]:
    """The lines of a compressed text, unpacked a few at a time."""
    packed, unpacker, rest = bytes.fromhex(hexadecimal), zlib.decompressobj(), b""
    for start in range(0, len(packed), _PIECE):
        *whole, rest = (rest + unpacker.decompress(packed[start : start + _PIECE])).split(b"\n")
        yield from whole
    if rest:
        yield rest


def _unpack(hexadecimal: str) -> Any:
    return json.loads(zlib.decompress(bytes.fromhex(hexadecimal)))
