"""The rows of a diff: pairing two sets of entries, and saying what was added, changed, moved and removed."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from listwatch.ecosystems.difference import Predecessor, differing_fields, grouped, stable_key
from listwatch.model.entry import Entry
from listwatch.model.names import is_binary

DifferenceType = Literal["added", "changed", "removed", "moved"]
#: An entry and its counterpart; None on the side that lacks one.
Pair = tuple[Entry | None, Entry | None]

#: The attrs of a release that differ as a matter of course, or that other rows show.
_ROUTINE = frozenset(
    {
        "dynamic",
        "generator",
        "integrity",
        "md5",
        "metadata_version",
        "name",
        "replaced_by",
        "requires_dist",
        "version",
        "wheel_version",
    }
)
#: Those that come from a registry, which may not say. What a wheel's own metadata leaves out, it does not have.
_FROM_REGISTRY = frozenset({"provenance", "publisher", "yanked", "yanked_reason"})


@dataclass(frozen=True, slots=True)
class Difference:
    """One row of a diff."""

    type: DifferenceType
    before: Entry | None
    after: Entry | None
    #: For `changed`: the fields and attrs that differ.
    fields: tuple[str, ...] = ()

    @property
    def entry(self) -> Entry:
        """The later side, or what was removed."""
        entry = self.after or self.before
        assert entry is not None
        return entry

    def to_json(self) -> dict[str, Any]:
        return {
            "type": self.type,
            "kind": self.entry.kind,
            "path": self.entry.path,
            "name": self.entry.name,
            "before": self.before and self.before.to_json(),
            "after": self.after and self.after.to_json(),
            "fields": list(self.fields),
        }


def pair_releases(before: Sequence[Entry], after: Sequence[Entry]) -> list[Pair]:
    """Pair the entries of two releases, whose names may differ by versions, tags and hashes of their contents."""
    counterparts = Predecessor(before).counterparts(after)
    taken = {id(old) for old in counterparts}
    return [*zip(counterparts, after, strict=True), *((old, None) for old in before if id(old) not in taken)]


def pair_identical(before: Sequence[Entry], after: Sequence[Entry]) -> list[Pair]:
    """Pair entries by identity alone: on a mirror, a new version in a file's name is a new file."""
    left = {old.identity: old for old in before}
    pairs: list[Pair] = [(left.pop(new.identity, None), new) for new in after]
    return pairs + [(old, None) for old in left.values()]


def pair_builds(before: Sequence[Entry], after: Sequence[Entry]) -> list[Pair]:
    """Pair the entries of two repositories, whatever their vendors. A build that one lacks is only its release."""
    left = {_without_vendor(old): old for old in before}
    pairs: list[Pair] = [(left.pop(_without_vendor(new), None), new) for new in after]
    pairs += [(old, None) for old in left.values()]
    lone = [entry for old, new in pairs if not (old and new) and (entry := old or new)]
    lone_builds = {entry.listing for entry in lone if entry.kind == "release"}
    inside = {id(entry) for entry in lone if entry.kind != "release" and entry.listing in lone_builds}
    return [(old, new) for old, new in pairs if id(old or new) not in inside]


def _without_vendor(entry: Entry) -> tuple[str, str, str]:
    return entry.listing.rpartition("/")[2], entry.kind, "" if entry.kind == "release" else entry.key


def differences(pairs: Sequence[Pair], *, callers: bool = False, times: bool = False) -> list[Difference]:
    """The rows of a diff, in order. `callers` and `times` are as for `differing_fields`."""
    rows, removed, added = [], [], []
    for old, new in pairs:
        if old and new:
            is_rehashed = new.kind == "file" and old.key != new.key and stable_key(old) != stable_key(new)
            if fields := differing_fields(old, new, callers=callers, times=times):
                rows.append(Difference("changed", old, new, ("key", *fields) if is_rehashed else fields))
            elif is_rehashed:
                rows.append(Difference("moved", old, new))
        elif old:
            removed.append(old)
        elif new:
            added.append(new)
    # Where a side has several listings, a file that two of them hold has not moved from one to the other.
    by_listing = any(len({entry.listing for pair in pairs if (entry := pair[side])}) > 1 for side in (0, 1))
    joined = [Difference("moved", old, new) for old, new in _moves(removed, added, by_listing)]
    joined += [
        Difference("changed", old, new, differing_fields(old, new, callers=callers))
        for old, new in _sole_overloads(removed, added)
    ]
    taken = {id(entry) for row in joined for entry in (row.before, row.after)}
    rows += joined
    rows += [Difference("removed", old, None) for old in removed if id(old) not in taken]
    rows += [Difference("added", None, new) for new in added if id(new) not in taken]
    return sorted(rows, key=lambda row: (row.entry.kind == "file", row.entry.kind, row.entry.key, row.entry.listing))


def metadata_difference(before: Sequence[Entry], after: Sequence[Entry]) -> Difference | None:
    """A row for what differs in the metadata of two releases, each given as its entries."""
    old, new = (next((it for it in side if it.kind == "release"), None) for side in (before, after))
    if old is None or new is None:
        return None
    names = old.attrs.keys() & new.attrs.keys()
    if "metadata_version" in names:
        names |= (old.attrs.keys() | new.attrs.keys()) - _FROM_REGISTRY
    fields = tuple(name for name in sorted(names - _ROUTINE) if old.attrs.get(name) != new.attrs.get(name))
    return Difference("changed", old, new, fields) if fields else None


def _moves(removed: list[Entry], added: list[Entry], by_listing: bool) -> Iterable[tuple[Entry, Entry]]:
    """Files with the same contents under another path; those that kept their name are paired first."""
    taken: set[int] = set()
    for by_name in (True, False):
        waiting: dict[Hashable, deque[Entry]] = defaultdict(deque)
        for old in removed:
            if id(old) not in taken and (key := _move_key(old, by_name, by_listing)):
                waiting[key].append(old)
        for new in added:
            if id(new) not in taken and (olds := waiting.get(_move_key(new, by_name, by_listing))):
                taken.update((id(olds[0]), id(new)))
                yield olds.popleft(), new


def _move_key(entry: Entry, by_name: bool, by_listing: bool) -> Hashable:
    digest = entry.sha256 or entry.sha1
    if entry.kind != "file" or not digest or entry.size == 0:
        return None
    # Data that is renamed into a library or a start-up file is an addition, not a move.
    runs = is_binary(entry.key), entry.key.endswith(".pth")
    return digest, runs, entry.listing if by_listing else "", entry.name if by_name else ""


def _sole_overloads(removed: list[Entry], added: list[Entry]) -> Iterable[tuple[Entry, Entry]]:
    """The one overload of a name that went, with the one that came."""
    gone, come = (
        grouped((it for it in side if it.kind == "symbol"), lambda it: (it.listing, it.name, it.attrs.get("type")))
        for side in (removed, added)
    )
    for name, news in come.items():
        if len(news) == 1 and len(olds := gone.get(name, [])) == 1:
            yield olds[0], news[0]
