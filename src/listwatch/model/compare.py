"""Whether an entry has changed, given what is stored and what a page now shows."""

from collections.abc import Collection
from dataclasses import replace
from operator import attrgetter
from typing import Any

from listwatch.model.digests import DIGEST_FIELDS
from listwatch.model.entry import Entry
from listwatch.model.older_formats import with_zone_applied

_PLAIN = ("name", "path", *DIGEST_FIELDS)
#: All that a page can say of an entry. On most pages that have changed, most entries have not.
_SHOWN = attrgetter(*_PLAIN, "size", "size_slack", "modified", "modified_slack", "url", "host", "attrs", "summary")
_DIRECTORY_NOISE = frozenset({"size", "modified"})


def sizes_agree(a: Entry, b: Entry) -> bool:
    """True unless both sizes are known and differ by more than their precision explains."""
    return a.size is None or b.size is None or _agree(abs(a.size - b.size), a.size_slack, b.size_slack)


def shared_digest(a: Entry, b: Entry) -> str | None:
    """The strongest kind of digest that both entries have."""
    return "sha256" if a.sha256 and b.sha256 else "sha1" if a.sha1 and b.sha1 else None


def contents_differ(a: Entry, b: Entry) -> bool:
    """Whether two files are known to differ: by digest where both have one of a kind, else by size."""
    digest = shared_digest(a, b)
    return bool(getattr(a, digest) != getattr(b, digest)) if digest else not sizes_agree(a, b)


def same_size(a: Entry, b: Entry) -> bool:
    """As `sizes_agree`, but rounded sizes may also be neighbours where the time has stayed: Apache rounds 8,890 bytes
    to 8.7K, and lighttpd cuts them to 8.6K."""
    if a.size is None or b.size is None or sizes_agree(a, b):
        return True
    is_dated = a.modified and b.modified and max(a.modified_slack, b.modified_slack) <= 60
    return bool(is_dated) and times_agree(a, b) and abs(a.size - b.size) <= max(a.size_slack, b.size_slack)


def times_agree(a: Entry, b: Entry) -> bool:
    if a.modified is None or b.modified is None:
        return True
    return _agree(int(abs(a.modified - b.modified).total_seconds()), a.modified_slack, b.modified_slack)


def is_as_stored(stored: Entry, seen: Entry) -> bool:
    """Whether the page says of the entry just what is stored, and no less."""
    return bool(_SHOWN(seen) == _SHOWN(stored))


def compare(stored: Entry, seen: Entry, ignored: Collection[str] = ()) -> tuple[Entry, dict[str, Any]]:
    """The entry as it now stands, and the old values of the fields that changed.

    With no old values, a result that differs from `stored` is a refinement: we know more, but nothing happened.
    """
    if is_as_stored(stored, seen):
        return stored, {}
    stored = with_zone_applied(stored, seen)
    if seen.summary and not stored.summary:
        return _overlay(_with_history(seen, stored), stored, keep_finer=True), {}
    if stored.summary and not seen.summary:
        return _overlay(stored, seen, keep_finer=True), {}
    if stored.kind == "dir":
        ignored = _DIRECTORY_NOISE.union(ignored)
    fields = [name for name in _differing(stored, seen) if name not in ignored]
    attrs = {
        name: old
        for name, new in seen.attrs.items()
        if (old := stored.attrs.get(name)) != new
        and old is not None
        and new is not None
        and name not in ignored
        and f"attrs.{name}" not in ignored
    }
    merged = _overlay(stored, seen, keep_finer=not fields)
    if "size" in fields or "modified" in fields:
        for digest in DIGEST_FIELDS:
            if getattr(seen, digest) is None and getattr(stored, digest) is not None:
                setattr(merged, digest, None)
                fields.append(digest)
    if "size" in fields or "modified" in fields or "modified_text" in attrs:
        _drop_outdated_time(merged, seen)
    if not fields and not attrs:
        return merged, {}
    old_values = stored.to_json()
    return merged, {name: old_values[name] for name in fields} | ({"attrs": attrs} if attrs else {})


def _agree(distance: float, slack: int, other_slack: int) -> bool:
    # One rounding never shows one value in two ways, so at equal precision any difference is real.
    return distance == 0 or (slack != other_slack and distance < max(slack, other_slack))


def _differing(stored: Entry, seen: Entry) -> list[str]:
    fields = [
        name
        for name in _PLAIN
        if (old := getattr(stored, name)) != (new := getattr(seen, name)) and old is not None and new is not None
    ]
    if not same_size(stored, seen):
        fields.append("size")
    if not times_agree(stored, seen):
        fields.append("modified")
    return fields


def _drop_outdated_time(changed: Entry, seen: Entry) -> None:
    """A page shows a time as a moment or as mere text. The other form is the old file's, and would be news again."""
    if seen.modified is not None and "modified_text" not in seen.attrs:
        changed.attrs.pop("modified_text", None)
    elif seen.modified is None and "modified_text" in seen.attrs:
        changed.modified, changed.modified_slack = None, seen.modified_slack


def _with_history(seen: Entry, stored: Entry) -> Entry:
    return replace(
        seen,
        source=stored.source,
        first_seen=stored.first_seen,
        last_changed=stored.last_changed,
        change_id=stored.change_id,
    )


def _overlay(under: Entry, over: Entry, *, keep_finer: bool) -> Entry:
    """`under` with all that `over` knows. Once a file has changed, its old finer values no longer describe it."""
    merged = replace(
        under,
        name=over.name,
        path=over.path or under.path,
        sha256=over.sha256 or under.sha256,
        sha1=over.sha1 or under.sha1,
        url=over.url or under.url,
        host=over.host or under.host,
        attrs=under.attrs | {name: value for name, value in over.attrs.items() if value is not None},
        summary=over.summary,
    )
    finer_size = under.size is not None and under.size_slack < over.size_slack and sizes_agree(under, over)
    if over.size is not None and not (keep_finer and finer_size):
        merged.size, merged.size_slack = over.size, over.size_slack
    finer_time = under.modified is not None and under.modified_slack < over.modified_slack and times_agree(under, over)
    if over.modified is not None and not (keep_finer and finer_time):
        merged.modified, merged.modified_slack = over.modified, over.modified_slack
    return merged
