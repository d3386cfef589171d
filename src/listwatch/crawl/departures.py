"""The rules of removal, free of I/O: what has left a scope, what is removed, and what is held as a collapse."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from listwatch.model.entry import REPLACED_BY, Change, Entry, Identity, is_release, package_of
from listwatch.model.frontier import Absence, Content, PageRecord
from listwatch.model.members import GONE, PASSED, SCOPE, Member
from listwatch.text.purl import is_repository_build

#: Fewer entries or listings than this cannot collapse.
COLLAPSE_FLOOR = 20
_NO_ROWS = (SCOPE, PASSED, GONE, "dir")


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
    #: It is a package that its registry's list of packages has lost.
    is_package: bool = False
    #: Among `scopes` is a listing that any page may link, so its link may only have moved.
    has_followed_listing: bool = False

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
    def shows_nothing(self) -> bool:
        return not any(page.last_read and page.last_read.has_items for page in self.pages)

    @property
    def is_emptied(self) -> bool:
        """Whether a large directory or list is still there but shows nothing, as when its disk is not mounted."""
        return self.shows_nothing and sum(len(it.entries) for it in self.departures) >= COLLAPSE_FLOOR

    @property
    def has_dropped_link(self) -> bool:
        return any(it.member[1] == SCOPE for it in self.departures)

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
    #: How many of the entries that go have been made up for by new ones, on a page that shows only the latest.
    replacements: int = 0
    #: Counted only when a registry's list has lost several.
    packages: int = 0


@dataclass(frozen=True, slots=True)
class Confirmation:
    """Which removals a crawl may record though they are a collapse."""

    #: All of them, even those that were not held before.
    accept: bool = False
    #: Those held for at least this many seconds; none if it is infinite.
    after: float = 0

    def covers(self, absence: Absence, crawl: int, now: datetime) -> bool:
        if self.accept:
            return True
        if absence.held_by > crawl:
            # A quick crawl held them while this one was under way, which may have read their pages before that.
            return False
        if not self.after:
            return True
        return self.after < math.inf and (not absence.held_at or (now - absence.held_at).total_seconds() >= self.after)


@dataclass(slots=True)
class Decision:
    """What is to be written at the end of a crawl."""

    removals: dict[Identity, Change] = field(default_factory=dict)
    absences: dict[int, Absence] = field(default_factory=dict)
    deleted_pages: list[int] = field(default_factory=list)
    #: Scopes whose pages must be parsed when next reached, even if they are unchanged.
    refetched: list[int] = field(default_factory=list)
    #: The scopes of the releases that are removed, whose pages are kept.
    delisted: list[int] = field(default_factory=list)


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
    for member in sorted(it for it in missing - listed if it[1] not in (PASSED, GONE)):
        # What is merely passed over now was carried by another page of the list; it stays in question.
        departures.append(departure := Departure(member, in_doubt=member[0] in passed))
        if member[1] != SCOPE and (may_go(member, scope.pages[0].link.listing) or member[0] in releases):
            departure.identities.add(member)
    return departures


def repeated_row(scope: Scope, contents: Mapping[int, Content]) -> str | None:
    """The key of a row that is on two pages of a paged list. Such a list has no fixed order, and may miss other rows.

    A row that is pinned to every one of three or more pages does not count, nor does a directory, which a bucket's
    keys imply on each page that has one of its files.
    """
    pages = [contents[it.id].members for it in scope.pages if it.last_read and it.last_read.signature]
    counts = Counter(member for members in pages for member in members if member[1] not in _NO_ROWS)
    with_rows = sum(map(bool, pages))
    return min((key for (_, _, key), n in counts.items() if n > 1 and not n == with_rows >= 3), default=None)


def may_go(member: Member, own_listing: str) -> bool:
    """Whether a member goes with its scope. Of a release that is no longer listed, only the release entry does.

    A repository replaces its builds every day, so all of such a build goes.
    """
    listing, kind, _ = member
    return kind == "release" or listing == own_listing or not package_of(listing) or is_repository_build(listing)


def decide(scopes: Sequence[Scope], crawl: int, totals: Totals, confirmation: Confirmation, now: datetime) -> Decision:
    """Remove what is certain to have left, unless it is part of a collapse that is not yet confirmed."""
    certain = {it: scope for scope in scopes for it in scope.departures if _is_certain(scope, it, crawl)}
    held_before = {it for scope in scopes for it in scope.departures if it.member in scope.absence.held}
    confirmed = {it for it in held_before & certain.keys() if confirmation.covers(certain[it].absence, crawl, now)}
    unconfirmed = [] if confirmation.accept else [it for it in certain if it not in confirmed]
    emptied = {scope.key for scope in scopes if scope.is_emptied}
    held = {it for it in unconfirmed if it.entries and certain[it].key in emptied}
    held.update(collapsing(unconfirmed, totals), _vanishing_packages(unconfirmed, totals), held_before - confirmed)
    while related := _part_of_the_same_collapse(held, {it: certain[it] for it in unconfirmed if it not in held}):
        held.update(related)
    decision = Decision()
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
                absence.held_entries.update(entry.identity for entry in departure.entries)
                if departure.in_doubt and not departure.entries:
                    absence.held_entries |= scope.absence.held_entries
        if absence.held:
            # A time that is yet to come was taken from a wrong clock.
            is_as_before = absence.held <= scope.absence.held
            absence.held_at = min(scope.absence.held_at or now, now) if is_as_before else now
            absence.held_by = scope.absence.held_by if is_as_before else crawl
            # An unchanged page cannot confirm a collapse: it may have come from a cache.
            decision.refetched.append(scope.key)
    return decision


def _part_of_the_same_collapse(held: set[Departure], others: Mapping[Departure, Scope]) -> list[Departure]:
    """The departures that share entries with held ones, and all else that an empty page of theirs has lost.

    A quick crawl may find both a directory and one below it empty. Their losses are then counted apart, and the upper
    one's alone may be too few to be held.
    """
    held_entries = {entry.identity for departure in held for entry in departure.entries}
    if not held_entries:
        return []
    sharing = {it for it in others if any(entry.identity in held_entries for entry in it.entries)}
    empty = {others[it].key for it in sharing if others[it].shows_nothing}
    return [it for it, scope in others.items() if it in sharing or (it.entries and scope.key in empty)]


def count_held(absences: Iterable[Absence]) -> int:
    """How many entries wait for a collapse to be confirmed."""
    return len(set[Identity]().union(*(absence.held_entries for absence in absences)))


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
        decision.delisted += departure.delisted
        decision.deleted_pages += departure.pages
        decision.absences.update({key: Absence() for key in departure.scopes})


def large_losses(departures: Iterable[Departure]) -> list[str]:
    """The listings that lose enough entries for a collapse to be possible."""
    losses = Counter(entry.listing for it in departures for entry in it.entries)
    # A new version of a repository's package may well move all its files.
    return [it for it, count in losses.items() if count * 2 > COLLAPSE_FLOOR and not is_repository_build(it)]


def collapsing(departures: Sequence[Departure], totals: Totals) -> list[Departure]:
    """The departures that take part in removing over half of a listing, or over half of the source's listings."""
    losses = Counter(entry.listing for it in departures for entry in it.entries)
    # A listing that goes whole, because it is no longer linked, counts as one listing and not as its entries.
    ended = ended_listings(departures)
    sizes = totals.by_listing
    collapsed = {name for name in sizes if _is_collapse(losses[name] - totals.replacements, sizes[name])} - ended
    if _is_collapse(len(ended), totals.listings):
        collapsed |= ended.union(filter(is_repository_build, losses))
    # Even a few such listings are a collapse if they are most of what the source holds.
    unlinked = {name for name in ended if not package_of(name)}
    if _is_collapse(sum(losses[name] for name in unlinked), totals.entries):
        collapsed |= unlinked
    return [it for it in departures if any(entry.listing in collapsed for entry in it.entries)]


def lost_packages(departures: Iterable[Departure]) -> list[Departure]:
    return [departure for departure in departures if departure.is_package and departure.entries]


def _vanishing_packages(departures: Sequence[Departure], totals: Totals) -> list[Departure]:
    """The packages that a registry's list has lost, if they are several and most of them, or many and a tenth.

    A registry may answer a bad token with a list of its public packages alone, however small it is.
    """
    lost = lost_packages(departures)
    is_most = len(lost) > 1 and len(lost) * 2 > totals.packages
    is_many = len(lost) >= COLLAPSE_FLOOR and len(lost) * 10 > totals.packages
    return lost if is_most or is_many else []


def ended_listings(departures: Iterable[Departure]) -> set[str]:
    """The listings that go whole, and that nothing replaces."""
    return set[str]().union(*map(_listings_ended, departures))


def _listings_ended(departure: Departure) -> set[str]:
    listing, kind, section = departure.member
    if kind == SCOPE and listing and not section:
        return {it.listing for it in departure.entries if is_release(it.identity) or not it.package}
    return {it.listing for it in departure.entries if is_release(it.identity) and REPLACED_BY not in it.attrs}


def _is_collapse(going: int, total: int) -> bool:
    return total >= COLLAPSE_FLOOR and going * 2 > total
