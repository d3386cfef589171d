"""The rule for what changed after it was published."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from listwatch.model.alert import Reason
from listwatch.model.digests import DIGEST_FIELDS
from listwatch.model.downloads import upload_mark
from listwatch.model.entry import Change, Entry
from listwatch.present.wording import contents, what_changed
from listwatch.text.downloads import lasting_address


def mutated(change: Change) -> Reason:
    """What a change that is marked as a mutation did."""
    entry = change.entry
    name, mark = entry.path or entry.name, upload_mark(entry)
    if entry.kind == "release":
        name = f"the published {entry.name}" if "?" in entry.listing else "the published release"
    if change.type == "removed":
        text = f"{name} was taken out after publication"
    elif change.type == "added":
        is_in_release = entry.kind != "release" and entry.package
        verb = "was put in after publication" if is_in_release else "was withdrawn and came back as another file"
        text = f"{name} {verb}: {contents(entry)}"
    elif entry.package and not mark and (before := contents(_as_before(change))) != contents(entry):
        text = f"{name} changed from {before} to {contents(entry)}"
    else:
        text = f"{name} changed after publication: {what_changed(change)}"
    seen = "nothing" if change.type == "removed" else str(_identifier(entry))
    if entry.url and "url" in (change.before or {}):
        # Acknowledging one move of a link must not cover the next.
        seen += f" at {lasting_address(entry.url)}"
    subject = entry.path or entry.name
    return Reason("mutated", "high", text, entry.path, subject, seen, listing=entry.listing if entry.package else None)


def _identifier(entry: Entry) -> object:
    """What tells the entry's present contents from any other, as well as its site allows."""
    attrs = entry.attrs
    return (
        entry.sha256 or entry.sha1 or attrs.get("integrity") or attrs.get("commit") or upload_mark(entry) or entry.size
    )


def undone(entries: Iterable[Entry], changes: Sequence[Change]) -> list[Entry]:
    """A listing's entries as they were before these changes."""
    found = {entry.identity: entry for entry in entries}
    for change in sorted(changes, key=lambda it: -it.id):
        if change.type == "added":
            found.pop(change.entry.identity, None)
        else:
            found[change.entry.identity] = _as_before(change)
    return list(found.values())


def _as_before(change: Change) -> Entry:
    before, entry = change.before or {}, change.entry
    fields = {name: before[name] for name in ("size", *DIGEST_FIELDS) if name in before}
    return replace(entry, **fields, attrs=entry.attrs | before.get("attrs", {}))
