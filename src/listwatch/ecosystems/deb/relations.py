"""The `Depends` and `Pre-Depends` fields of a package."""

import re
from functools import lru_cache
from typing import Any

_RELATION = re.compile(r"\s*([^\s:(\[<]*)(?::[\w-]+)?\s*(?:\(\s*([<=>]*)\s*([^\s)]*))?")


def dependencies(field: str) -> dict[str, dict[str, Any]]:
    """The attrs of each package that the field names. They are shared: do not change them.

    `range` has the versions that will do. `one_of` has the alternatives of a package that is not itself required.
    """
    found: dict[str, dict[str, Any]] = {}
    for group in field.split(","):
        for name, attrs in _alternatives(group):
            found[name] = _combined(found[name], attrs) if name in found else attrs
    return found


@lru_cache(maxsize=16384)
def _alternatives(group: str) -> list[tuple[str, dict[str, Any]]]:
    matches = [match for text in group.split("|") if (match := _RELATION.match(text)) and match[1]]
    one_of = " | ".join(match[1] for match in matches) if len(matches) > 1 else ""
    return [(match[1], _attrs(f"{match[2]} {match[3]}" if match[3] else "", one_of)) for match in matches]


@lru_cache(maxsize=16384)
def _attrs(versions: str, one_of: str) -> dict[str, Any]:
    return {"range": versions, "one_of": one_of} if one_of else {"range": versions}


def _combined(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """A package that is named twice has a lower and an upper bound, or is also among alternatives."""
    if "one_of" in first or "one_of" in second:
        return first if "one_of" in second else second
    return {"range": ", ".join(dict.fromkeys(filter(None, (first["range"], second["range"]))))}
