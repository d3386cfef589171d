"""Whether a file on a download site was replaced, and whether its listed checksum kept up with it."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from listwatch.model.compare import compare
from listwatch.model.digests import DIGEST_FIELDS, digests_of, set_digests
from listwatch.model.entry import STALE, Change, Entry
from listwatch.text.digests import ALGORITHMS

#: Attrs by which one server tells a file's uploads apart. They say nothing about a copy on another server.
UPLOAD_MARKS = ("etag", "upload_id", "target")
#: The attr that holds a digest which was listed while the file's row stayed as it was. The file may yet follow.
AHEAD = "early_checksum"
#: A release is often published first, and its assets are uploaded as its builds end.
ASSET_UPLOAD_TIME = timedelta(hours=2)

_TIMES = frozenset({"modified", "modified_text"})
_CONTENTS = frozenset({"size", "url", *UPLOAD_MARKS, *ALGORITHMS})


def upload_mark(entry: Entry) -> str | None:
    """What is sure to change when the file is replaced. A link's target is not: it may be given other contents."""
    return entry.attrs.get("etag") or entry.attrs.get("upload_id")


def compare_download(stored: Entry, seen: Entry, ignored: Collection[str]) -> tuple[Entry, dict[str, Any]]:
    """`compare`, for a file whose digests may come from a checksum file that was not brought up to date."""
    entry, before = compare(stored, seen, ignored)
    if entry is stored or entry.kind != "file":
        return entry, before
    old, new, stale = digests_of(stored), digests_of(seen), stored.attrs.get(STALE)
    changed = _changed_names(before)
    replaced = not _CONTENTS.isdisjoint(changed)
    if not seen.digest_is_listed:
        stale = seen.attrs.get(STALE) if new or replaced else stale
    elif stale not in new.values():
        kept = [digest for name, digest in new.items() if old.get(name) == digest]
        has_caught_up = stored.attrs.get(AHEAD) in kept
        stale = kept[0] if kept and is_replacement(seen, before) and not has_caught_up else None
    # A file that was only touched most likely still has its digest.
    if seen.digest_is_listed and stale and (replaced or not old):
        new = {}
    entry, before = replace(entry), dict(before)
    set_digests(entry, new if replaced else old | new)
    entry.attrs.pop(STALE, None)
    entry.attrs |= {STALE: stale} if stale else {}
    if changed:
        entry.attrs.pop(AHEAD, None)
        shows_its_row = seen.size is not None or seen.modified is not None
        if seen.digest_is_listed and shows_its_row and new and changed <= ALGORITHMS.keys():
            entry.attrs[AHEAD] = next(iter(new.values()))
    before |= {name: old[name] for name in DIGEST_FIELDS if name in old and replaced and name not in new}
    if attrs := {name: value for name, value in before.pop("attrs", {}).items() if name != STALE}:
        before["attrs"] = attrs
    return entry, before


def is_replacement(seen: Entry, before: Mapping[str, Any]) -> bool:
    """Whether a change, of which `before` has the old values, may have altered the contents."""
    changed = _changed_names(before)
    if seen.sha256 and not seen.digest_is_listed and not changed & {"sha256", "size"}:
        # The server's own digest vouches for it, even if the same bytes were uploaded again.
        return False
    return bool(changed & _CONTENTS or (changed & _TIMES and "etag" not in seen.attrs))


def came_back_changed(removed: Entry, seen: Entry, ignored: Collection[str]) -> bool:
    """Whether a file that returns may have other contents than it had when it was removed."""
    before = compare(removed, seen, ignored)[1]
    old, new = digests_of(removed), digests_of(seen)
    if "size" not in before and (shared := old.keys() & new.keys()):
        return any(old[name] != new[name] for name in shared)
    return is_replacement(seen, before)


def completes_release(asset: Entry, release: Change, now: datetime) -> bool:
    """Whether a further asset is one of a new release's first uploads. `release` is that release's last change.

    A later crawl would have found the asset there from the start, so it must not count as a mutation.
    """
    published = release.entry.modified
    if release.type != "added" or release.baseline or published is None or asset.key != asset.name:
        return False
    return max(release.at or now, asset.modified or now) - published < ASSET_UPLOAD_TIME


def _changed_names(before: Mapping[str, Any]) -> set[str]:
    return {*before, *before.get("attrs", ())}
