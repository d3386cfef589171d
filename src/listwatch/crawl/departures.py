"""The rules of removal, free of I/O: what has left a scope, what is removed, and what is held as a collapse."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from listwatch.model.entry import Change, Entry, Identity, is_release, package_of
from listwatch.model.frontier import PASSED, SCOPE, Absence, Content, Member, PageRecord

#: Fewer entries or listings than this cannot collapse.
COLLAPSE_FLOOR = 20


@dataclass(slots=True, eq=False)
class Departure:
    """One thing that a scope no longer lists: an entry, or a linked scope with all below it."""

    member: Member
    identities: set[Member] = field(default_factory=set)
    #: The current entries among `identities`.
    entries: list[Entry] = field(default_factory=list)
    #: The scopes that go, and their pages.
    scopes: list[int] = field(default_factory=list)
    pages: list[int] = field(default_factory=list)
    #: The scopes of delisted releases, whose contents are kept.
    delisted: list[int] = field(default_factory=list)
    #: Part of it is linked from a page that this crawl could not read, so it may still be there.
    in_doubt: bool = False
    #: `include` or `exclude` leave out some of its entries, which stay until they are let in again.
    filtered: bool = False

    def take(self, stored: Mapping[Identity, Entry], keeps: Callable[[Entry], bool]) -> None:
        """Fill in `entries`: those of `identities` that are stored, and that the path filter keeps."""
        current = [stored[identity] for identity in sorted(self.identities) if identity in stored]
        self.entries = [entry for entry in current if keeps(entry)]
        self.filtered = len(self.entries) < len(current)


@dataclass(slots=True)
class Scope:
    """A scope that the crawl read whole, and that may have lost something."""

    key: int
    #: The pages that this crawl reached, and those that only earlier crawls did.
    pages: list[PageRecord]
    unreached: list[PageRecord]
    absence: Absence
    departures: list[Departure] = field(default_factory=list)

    @property
    def is_paged(self) -> bool:
        return len(self.pages) > 1 or any(not page.is_head for page in self.unreached)

    @property
    def needs_second_pass(self) -> bool:
        """Rows slide from page to page while a list is read, so one pass may miss a row that is still there."""
        return self.is_paged and any(it.entries and not it.in_doubt for it in self.departures)


@dataclass(slots=True)
class Totals:
    """How much the source held before this crawl: entries, listings, and the entries of each of `large_losses`."""

    entries: int = 0
    listings: int = 0
    by_listing: Mapping[str, int] = field(default_factory=dict)


@dataclass(slots=True)
class Decision:
    """What is to be written at the end of a crawl."""

    removals: dict[Identity, Change] = field(default_factory=dict)
    #: How many entries wait for a collapse to be confirmed.
    held: int = 0
    absences: dict[int, Absence] = field(default_factory=dict)
    deleted_pages: list[int] = field(default_factory=list)
    #: Scopes whose pages must be parsed when next reached, even if they are unchanged.
    refetched: list[int] = field(default_factory=list)


def find_departures(scope: Scope, contents: Mapping[int, Content]) -> list[Departure]:
    """What the scope's pages listed before and none of them lists now. `contents` is keyed by page id."""
    if any(page.is_window for page in scope.pages):
        return []
    listed = set[Member]().union(*(contents[page.id].members for page in scope.pages))
    missing = scope.absence.missing.union(
        *(contents[page.id].dropped for page in (*scope.pages, *scope.unreached)),
        *(contents[page.id].members for page in scope.unreached if not page.is_window),
    )
    passed = {listing for listing, kind, _ in listed if kind == PASSED}
    releases = {listing for listing, kind, _ in listed if kind == "release"}
    departures = []
    for member in sorted(it for it in missing - listed if it[1] != PASSED):
        # What is merely passed over now was carried by another page of the list; it stays in question.
        departures.append(departure := Departure(member, in_doubt=member[0] in passed))
        if member[1] != SCOPE and (may_go(member, scope.pages[0].link.listing) or member[0] in releases):
            departure.identities.add(member)
    return departures


def may_go(member: Member, own_listing: str) -> bool:
    """Whether a member goes with its scope. Of a release that is no longer listed, only the release entry does."""
    listing, kind, _ = member
    return kind == "release" or listing == own_listing or not package_of(listing)


def decide(scopes: Sequence[Scope], crawl: int, totals: Totals, *, accept: bool) -> Decision:
    """Remove what is certain to have left, unless it is part of a collapse that is neither accepted nor held before."""
    certain = {it: scope for scope in scopes for it in scope.departures if _is_certain(scope, it, crawl)}
    unconfirmed = [it for it, scope in certain.items() if not accept and it.member not in scope.absence.held]
    held = set(collapsing(unconfirmed, totals))
    decision = Decision(held=sum(len(it.entries) for it in held))
    for scope in scopes:
        absence = decision.absences.setdefault(scope.key, Absence())
        decision.deleted_pages += [page.id for page in scope.unreached]
        for departure in scope.departures:
            goes = departure in certain and departure not in held
            if goes:
                _remove(departure, scope, decision)
            if departure.filtered or not goes:
                absence.missing.add(departure.member)
            if departure in held:
                absence.held.add(departure.member)
        if absence.held:
            # An unchanged page cannot confirm a collapse: it may have come from a cache.
            decision.refetched.append(scope.key)
    return decision


def _is_certain(scope: Scope, departure: Departure, crawl: int) -> bool:
    if scope.absence.first_pass_of == crawl:
        return not departure.in_doubt and departure.member in scope.absence.first_pass
    return not departure.in_doubt and not (scope.is_paged and departure.entries)


def _remove(departure: Departure, scope: Scope, decision: Decision) -> None:
    published = scope.pages[0].link.immutable
    for entry in departure.entries:
        decision.removals[entry.identity] = Change("removed", entry, mutated=published and entry.kind == "file")
    # Should a partly filtered directory or a delisted release return unchanged, what it lost must be found again.
    decision.refetched += departure.scopes if departure.filtered else departure.delisted
    if not departure.filtered:
        decision.deleted_pages += departure.pages
        decision.absences.update({key: Absence() for key in departure.scopes})


def large_losses(departures: Iterable[Departure]) -> list[str]:
    """The listings that lose enough entries for a collapse to be possible."""
    losses = Counter(entry.listing for it in departures for entry in it.entries)
    return [listing for listing, count in losses.items() if count * 2 > COLLAPSE_FLOOR]


def collapsing(departures: Sequence[Departure], totals: Totals) -> list[Departure]:
    """The departures that take part in removing over half of a listing, or over half of the source's listings."""
    losses = Counter(entry.listing for it in departures for entry in it.entries)
    # A listing that goes whole, because it is no longer linked, counts as one listing and not as its entries.
    ended = set[str]().union(*map(_listings_ended, departures))
    collapsed = {name for name, size in totals.by_listing.items() if _is_collapse(losses[name], size)} - ended
    if _is_collapse(len(ended), totals.listings):
        collapsed |= ended
    # Even a few such listings are a collapse if they are most of what the source holds.
    unlinked = {name for name in ended if not package_of(name)}
    if _is_collapse(sum(losses[name] for name in unlinked), totals.entries):
        collapsed |= unlinked
    return [it for it in departures if any(entry.listing in collapsed for entry in it.entries)]


def _listings_ended(departure: Departure) -> set[str]:
    listing, kind, section = departure.member
    if kind == SCOPE and listing and not section:
        return {it.listing for it in departure.entries if is_release(it.identity) or not it.package}
    return {it.listing for it in departure.entries if is_release(it.identity)}


def _is_collapse(going: int, total: int) -> bool:
    return total >= COLLAPSE_FLOOR and going * 2 > total
