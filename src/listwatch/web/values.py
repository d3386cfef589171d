"""Old values beside new ones, for a change or a row of a diff."""

import re
from typing import Any, NamedTuple

from listwatch.diff.rows import Difference
from listwatch.model.entry import Change, Entry
from listwatch.present.wording import entry_label, list_difference, value_text, wheel_tags
from listwatch.text.sizes import format_size


class Pair(NamedTuple):
    field: str
    old: str
    new: str
    #: Each side holds only the items that the other lacks.
    is_list: bool = False


def of_change(change: Change) -> list[Pair]:
    before, now = dict(change.before or {}), change.entry.to_json()
    attrs = before.pop("attrs", None) or {}
    pairs = [_field(name, old, now.get(name), change.entry) for name, old in before.items() if name != "size_exact"]
    return pairs + [_pair(name, old, change.entry.attrs.get(name)) for name, old in attrs.items()]


def of_difference(row: Difference) -> list[Pair]:
    if not (row.before and row.after):
        return []
    if row.type == "moved":
        return [Pair("path", row.before.key, row.after.key)]
    old, new = row.before.to_json(), row.after.to_json()
    return [
        _pair(name, row.before.attrs.get(name), row.after.attrs.get(name))
        if name in row.before.attrs or name in row.after.attrs
        else _field(name, old[name], new[name], row.before, row.after)
        for name in row.fields
        if old.get(name) is not None or name in row.before.attrs or name in row.after.attrs
    ]


def side_time(side: str, entry: Entry) -> str | None:
    """The WHEN of a diff's side SOURCE@WHEN that an entry came from; None for a side that is in the present."""
    return side.removeprefix(f"{entry.source}@") if side.startswith(f"{entry.source}@") else None


def title(entry: Entry) -> str:
    """What to call an entry whose directory is shown beside it."""
    return entry.name + "/" * (entry.kind == "dir") if entry.kind in ("file", "dir") else entry_label(entry)


def gist(entry: Entry) -> str:
    """The one attribute that says most about an entry."""
    found = (entry.attrs.get(name) for name in ("brief", "summary", "script", "value"))
    return next((value for value in found if isinstance(value, str)), "")


def platform(entry: Entry) -> str:
    """The tags that tell the wheels of one version apart; empty for a wheel that runs anywhere."""
    tags = wheel_tags(entry.listing) if entry.package else ""
    return "" if tags.endswith("-none-any") else tags


def requirement(entry: Entry) -> tuple[str, str]:
    """The versions that a dependency admits, and when it applies; that is empty if it always does."""
    attrs = {name: value for name, value in entry.attrs.items() if isinstance(value, str)}
    bound = next((attrs[name] for name in ("specifier", "range", "url") if attrs.get(name)), "")
    marker, sort = attrs.get("marker", ""), attrs.get("type", "runtime")
    if extra := re.fullmatch(r"""extra == ["']([^"']*)["']""", marker):
        return bound, f"only for the extra {extra[1]}"
    if marker:
        return bound, f"only if {marker}"
    return bound, "" if sort == "runtime" else f"{'optional ' * bool(entry.attrs.get('optional'))}{sort} dependency"


def crumbs(path: str) -> list[tuple[str, str]]:
    """Each directory on a path: its name, and its own path."""
    names = path.split("/") if path else []
    # A page of all the prefixes of a very deep path would grow with the square of its length.
    return [(names[n], "/".join(names[: n + 1])) for n in range(max(0, len(names) - 24), len(names))]


def _field(name: str, old: Any, new: Any, *entries: Entry) -> Pair:
    if name == "size":
        # A count of bytes would claim more than a page that rounds has said.
        spell = "{:,} B".format if all(entry.size_exact for entry in entries) else lambda size: f"~{format_size(size)}"
        old, new = (None if size is None else spell(size) for size in (old, new))
    return _pair(name, old, new)


def _pair(name: str, old: Any, new: Any) -> Pair:
    if isinstance(old, list) and isinstance(new, list):
        lost, gained = list_difference(old, new, value_text)
        if lost or gained:
            return Pair(name, ", ".join(lost), ", ".join(gained), is_list=True)
    return Pair(name, value_text(old), value_text(new))
