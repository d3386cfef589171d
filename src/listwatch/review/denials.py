"""The rule that holds a lock's releases, and the files in them, against a deny list."""

from collections.abc import Iterable, Iterator

from listwatch.ecosystems.denylist import Denial, DenyList
from listwatch.model.alert import Reason
from listwatch.model.digests import labelled_digests
from listwatch.model.entry import Entry
from listwatch.review.changes import LockChange, all_digests
from listwatch.text.strings import counted


def denied(deny: DenyList, change: LockChange, entries: Iterable[Entry] = ()) -> Iterator[Reason]:
    """`entries` are what the registry lists of the release and its files, as far as that was read."""
    if not deny:
        return
    in_base = {denial.where for pin in change.before for denial in deny.denials(pin.purl)}
    for denial in deny.denials(change.purl):
        text = _about(denial)
        if change.sort != "checked":
            text += "; the base had it too" if denial.where in in_base else "; it is new in this change"
        yield Reason("denied", "high", text, None, denial.advisory or "release")
    paths = dict.fromkeys(all_digests(change.pins), "")
    for entry in entries:
        paths |= dict.fromkeys(labelled_digests(entry), "" if entry.kind == "release" else entry.key)
    for digest, path in sorted(paths.items()):
        if where := deny.digest(digest):
            text = f"{f'the digest of {path}' if path else 'its digest'} is on the deny list ({where})"
            yield Reason("denied", "high", text, path or None, digest)


def deny_list_notes(deny: DenyList, purl_types: set[str]) -> list[str]:
    """What the list can find in locks of these types, so that a pass is not taken for more."""
    notes = [f"the deny list has {counted(len(deny), 'entry', 'entries')}"]
    if deny.left_out:
        notes[0] += f", beside {deny.left_out:,} for ecosystems that are not read"
    if deny.types and (missed := sorted(purl_types - deny.types)):
        notes.append(f"the deny list names no package of the type {' or '.join(missed)}, which the lock holds")
    if deny.has_digests:
        notes.append("a denied digest is found only if the lock or registry gives it, or in a changed release")
    return notes


def _about(denial: Denial) -> str:
    text = f"it is on the deny list ({denial.where})"
    if denial.summary:
        text += f": {denial.summary.rstrip('.')}"
    if denial.advisory:
        text += f"; fixed in {denial.fixed_in}" if denial.fixed_in else "; no fixed version is known"
    return text
