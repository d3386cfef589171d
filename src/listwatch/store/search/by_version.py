"""`--sort version`. Each ecosystem has its own order, which SQL cannot spell, so the matches are sorted here."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from listwatch.batching import call_aside
from listwatch.ecosystems.releases import version_key
from listwatch.ecosystems.version_order import natural_key
from listwatch.query.tree import Node
from listwatch.store.database import ReadTransaction, Row
from listwatch.store.dialect import Sql
from listwatch.store.search.conditions import Conditions
from listwatch.store.search.planner import plan_query
from listwatch.text.purl import parse_purl

#: Digits in a name that are no part of its version.
_NO_VERSION = re.compile(
    r"x86[-_]64|(?:x|amd|arm|aarch|win|ppc|linux)(?:32|64|86)|i[36]86|(?:32|64)-?bit|\.(?:7z|bz2|lz4)|sha-?[0-9]+|md5",
    re.IGNORECASE,
)
#: The surest first: numbers with dots after a separator, as in python3.11-tool-1.2; any such; any number.
_NUMBERS = [re.compile(it) for it in (r"(?<=[-_ v])[0-9]+(?:\.[0-9]+)+", r"[0-9]+(?:[._][0-9]+)+", r"[0-9]+")]
_PRE_RELEASE = re.compile(r"[-_.~]?(?:(?:dev|alpha|beta|pre|preview|rc|snapshot)(?![a-z])|[abm][0-9])", re.IGNORECASE)

_Key = tuple[Any, ...]


async def ids_by_version(view: ReadTransaction, conditions: Conditions, root: Node, *, descending: bool) -> list[int]:
    """The ids of the matches. Those without a version come last either way, and ties are in the order of the log."""
    values = [conditions.value(field) for field in ("package", "name", "path")]
    needs = tuple(dict.fromkeys(table for value in values for table in value.needs))
    plan = await plan_query(view, conditions, root, "all")
    rows = await plan.fetch(view, Sql(", ".join(["v.id", *(value.text for value in values)]), needs=needs))
    return await call_aside(len(rows), _in_order, rows, descending)


def _in_order(rows: Sequence[Row], descending: bool) -> list[int]:
    key_of_purl, key_of_name = cache(_key_of_purl), cache(_key_of_name)
    ids: dict[_Key | None, list[int]] = {}
    for number, package, name, path in rows:
        key = (package and key_of_purl(package)) or key_of_name(name) or key_of_name(path or "")
        ids.setdefault(key, []).append(number)
    order = [*sorted(filter(None, ids), reverse=descending), None]
    return [number for key in order for number in sorted(ids.get(key, ()))]


def _key_of_purl(package: str) -> _Key | None:
    """Versions of different ecosystems cannot be compared, so the type comes first."""
    try:
        purl = parse_purl(package)
    except ValueError:
        return None
    return (purl.type, version_key(purl.type, purl.version)) if purl.version else None


def _key_of_name(name: str) -> _Key | None:
    name = _NO_VERSION.sub("", name[:255])
    found = next((match for pattern in _NUMBERS if (match := pattern.search(name))), None)
    if found is None:
        return None
    rest = name[found.end() :]
    numbers, _, after, _ = natural_key(f"{found[0].replace('_', '.')} {rest}")
    return "", (numbers, not _PRE_RELEASE.match(rest), after)
