"""Finding what has left the scopes that a crawl read whole, and all that goes with it."""

from dataclasses import dataclass, field

from listwatch.model.entry import Entry, is_release, package_of
from listwatch.model.frontier import PASSED, SCOPE, Absence, Member, PageRecord, scope_key
from listwatch.store.write.crawls import CrawlTransaction

_BATCH = 500


@dataclass(slots=True)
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


@dataclass(slots=True)
class Scope:
    key: int
    #: The pages that this crawl reached, and those that it no longer did.
    pages: list[PageRecord]
    stale: list[PageRecord]
    absence: Absence
    departures: list[Departure] = field(default_factory=list)

    @property
    def is_paged(self) -> bool:
        return len(self.pages) > 1 or any(not page.is_head for page in self.stale)


class Survey:
    def __init__(self, transaction: CrawlTransaction, crawl: int) -> None:
        self._pages = transaction.pages
        self._entries = transaction.entries
        self._crawl = crawl
        self.read_in_part: list[int] = []
        self._in_doubt: set[int] | None = None

    async def shrunk_scopes(self) -> list[Scope]:
        keys, self.read_in_part = await self._pages.unsettled_scopes(self._crawl)
        if not keys:
            return []
        absences = await self._pages.absences(keys)
        scopes = []
        for key, pages in (await self._pages.in_scopes(keys)).items():
            reached = [page for page in pages if page.crawl == self._crawl]
            scopes.append(Scope(key, reached, [page for page in pages if page.crawl != self._crawl], absences[key]))
        await self._find_departures(scopes)
        departures = [departure for scope in scopes for departure in scope.departures]
        await self._descend([(it, scope.pages[0].link.listing) for scope in scopes for it in scope.departures])
        await self._spare_releases_listed_elsewhere(departures)
        stored = await self._entries.current([identity for it in departures for identity in it.identities])
        for departure in departures:
            departure.entries = [stored[identity] for identity in sorted(departure.identities) if identity in stored]
        return scopes

    async def _find_departures(self, scopes: list[Scope]) -> None:
        for start in range(0, len(scopes), _BATCH):
            batch = scopes[start : start + _BATCH]
            contents = await self._pages.contents(page.id for it in batch for page in (*it.pages, *it.stale))
            for scope in batch:
                listed = set().union(*(contents[page.id].members for page in scope.pages))
                missing = scope.absence.missing.union(
                    *(contents[page.id].dropped for page in (*scope.pages, *scope.stale)),
                    *(contents[page.id].members for page in scope.stale if not _is_window(page)),
                )
                passed = {listing for listing, kind, _ in listed if kind == PASSED}
                missing = set() if any(map(_is_window, scope.pages)) else missing - listed
                # What is merely passed over now was carried by another page of the list; it stays in question.
                scope.absence.missing = {member for member in missing if member[1] != PASSED}
                own = scope.pages[0].link.listing
                releases = {listing for listing, kind, _ in listed if kind == "release"}
                for member in sorted(scope.absence.missing):
                    departure = Departure(member, in_doubt=member[0] in passed)
                    if member[1] != SCOPE and (_may_go(member, own) or member[0] in releases):
                        departure.identities.add(member)
                    scope.departures.append(departure)

    async def _descend(self, departures: list[tuple[Departure, str]]) -> None:
        """Follow the scopes that are no longer linked, level by level."""
        level = [(it, it.member, own) for it, own in departures if it.member[1] == SCOPE and not it.in_doubt]
        visited: set[int] = set()
        while level:
            keys = [scope_key((listing, section)) for _, (listing, _, section), _ in level]
            pages = await self._pages.in_scopes(keys)
            going = []
            for key, (departure, (listing, _, _), linked_from) in zip(keys, level, strict=True):
                if key in visited or key not in pages or any(page.crawl == self._crawl for page in pages[key]):
                    continue
                visited.add(key)
                if key in await self._scopes_in_doubt():
                    departure.in_doubt = True
                elif listing != linked_from and package_of(listing):
                    departure.delisted.append(key)
                else:
                    departure.scopes.append(key)
                    departure.pages += [page.id for page in pages[key]]
                    going.append((departure, listing, key))
            level = []
            contents = await self._pages.contents(page.id for _, _, key in going for page in pages[key])
            absences = await self._pages.absences([key for _, _, key in going])
            for departure, listing, key in going:
                held = [contents[page.id] for page in pages[key] if not _is_window(page)]
                members = absences[key].missing.union(*(it.members | it.dropped for it in held))
                level += [(departure, member, listing) for member in sorted(members) if member[1] == SCOPE]
                departure.identities.update(m for m in members if m[1] not in (SCOPE, PASSED) and _may_go(m, listing))

    async def _spare_releases_listed_elsewhere(self, departures: list[Departure]) -> None:
        """A release's own page lists its release entry too, so that entry can pass from one scope to another."""
        leaving = {identity[0] for it in departures for identity in it.identities if is_release(identity)}
        pages = await self._pages.reached_outside_releases(self._crawl) if leaving else []
        listed: set[str] = set()
        for start in range(0, len(pages), _BATCH):
            for content in (await self._pages.contents(pages[start : start + _BATCH])).values():
                listed.update(m[0] for m in content.members if m[1] in ("release", PASSED) and m[0] in leaving)
        for departure in departures if listed else ():
            departure.identities = {it for it in departure.identities if not is_release(it) or it[0] not in listed}

    async def _scopes_in_doubt(self) -> set[int]:
        """The scopes that lie under a page that this crawl could not read."""
        if self._in_doubt is None:
            self._in_doubt, level = set(), self.read_in_part
            while level:
                pages = [page for group in (await self._pages.in_scopes(level)).values() for page in group]
                contents = await self._pages.contents(page.id for page in pages)
                linked = {scope_key((m[0], m[2])) for it in contents.values() for m in it.members if m[1] == SCOPE}
                level = list(linked - self._in_doubt)
                self._in_doubt |= linked
        return self._in_doubt


def _is_window(page: PageRecord) -> bool:
    return page.last_read is not None and page.last_read.window


def _may_go(member: Member, own_listing: str) -> bool:
    """Of a release that is no longer listed, only the release entry goes."""
    listing, kind, _ = member
    return kind == "release" or listing == own_listing or not package_of(listing)
