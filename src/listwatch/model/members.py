"""The things that a page lists, as a set."""

from collections.abc import Iterable, Iterator, Set
from typing import Any, Self

from listwatch.model.entry import Identity
from listwatch.model.tables import EntryTable, is_uniform

#: Something that a page lists: an entry's identity, `(listing, SCOPE, section)` for a scope that it links, or
#: `(listing, PASSED, "")` for a listing that it shows and the options leave out. That becomes
#: `(listing, GONE, "")` when the page stops showing it, so that it is not taken for a new release if it returns.
Member = Identity
SCOPE, PASSED, GONE = "/scope", "/passed", "/gone"

#: The keys of each listing and kind. A dict keeps them in the page's order, which is quick to sort.
Groups = dict[tuple[str, str], dict[str, None]]


class Members(Set[Member]):
    """A set that holds no tuple for each member: most pages list many keys of one listing and kind."""

    def __init__(self, members: Iterable[Member] = (), groups: Groups | None = None) -> None:
        """`members`, beside those of `groups`, which is left as it is."""
        added: Groups = {}
        for listing, kind, key in members:
            if (keys := added.get((listing, kind))) is None:
                keys = added[listing, kind] = {}
            keys[key] = None
        given = groups or {}
        self.groups = given | {group: given[group] | keys if group in given else keys for group, keys in added.items()}

    @classmethod
    def of(cls, entries: EntryTable) -> Self:
        if entries and is_uniform(entries.listing) and is_uniform(entries.kind):
            return cls((), {(entries.listing[0], entries.kind[0]): dict.fromkeys(entries.key)})
        return cls(entries.identities())

    @classmethod
    def _from_iterable(cls, members: Iterable[Any]) -> set[Any]:
        return set(members)

    def __contains__(self, member: Any) -> bool:
        return member[2] in self.groups.get(member[:2], ())

    def __iter__(self) -> Iterator[Member]:
        return ((listing, kind, key) for (listing, kind), keys in self.groups.items() for key in keys)

    def __len__(self) -> int:
        return sum(map(len, self.groups.values()))

    def __eq__(self, other: object) -> bool:
        return self.groups == other.groups if isinstance(other, Members) else super().__eq__(other)

    def listings_with(self, *kinds: str) -> set[str]:
        """The listings that have a member of one of these kinds."""
        return {listing for listing, kind in self.groups if kind in kinds}

    def without(self, other: "Members") -> set[Member]:
        lost = ((group, keys.keys() - other.groups.get(group, ())) for group, keys in self.groups.items())
        return {(listing, kind, key) for (listing, kind), keys in lost for key in keys}
