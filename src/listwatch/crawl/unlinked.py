"""What goes with a link that a page has dropped: the scope that it led to and all below, unless another leads there."""

from collections.abc import Iterable
from typing import NamedTuple

from listwatch.batching import batches
from listwatch.crawl.departures import Departure, Scope, may_go
from listwatch.model.entry import package_of
from listwatch.model.frontier import PageRecord, scope_key
from listwatch.model.members import PASSED, SCOPE, Member
from listwatch.store.write.crawls import Crawl
from listwatch.store.write.pages import Pages

#: Pages whose contents are held in memory together.
PAGES_LOADED = 500


class LostLink(NamedTuple):
    """A link that a scope has dropped, or one on a page that goes because of that."""

    departure: Departure
    #: The scope that it leads to.
    target: Member
    #: The pages of the scope that had the link.
    linked_from: list[PageRecord]

    @property
    def listing(self) -> str:
        return self.target[0]

    @property
    def key(self) -> int:
        listing, _, section = self.target
        return scope_key((listing, section))

    @property
    def is_to_release(self) -> bool:
        return self.listing != self.linked_from[0].link.listing and bool(package_of(self.listing))

    @property
    def is_to_followed_listing(self) -> bool:
        """Any page may link such a listing, whereas a directory or a package has its one parent."""
        listing, _, section = self.target
        return bool(listing) and not (section or package_of(listing) or self.departure.is_package)


class UnlinkedScopes:
    """Follows the links that a complete crawl has seen go. It could not read the scopes `read_in_part` whole."""

    def __init__(self, crawl: Crawl, pages: Pages, read_in_part: list[int]) -> None:
        self._crawl = crawl
        self._number = crawl.report.id
        self._pages = pages
        self._read_in_part = read_in_part
        #: The scopes to which the stored links lead from those that were read in part.
        self._below_unread: set[int] = set()
        #: The scopes to which the stored links lead from the start, once that has been worked out.
        self._below_start: set[int] | None = None
        self._visited: set[int] = set()

    async def add_to_departures(self, scopes: list[Scope]) -> None:
        """Follow each dropped link, level by level, and add to its departure all that nothing else leads to."""
        level = [
            LostLink(departure, departure.member, [*scope.pages, *scope.unreached])
            for scope in scopes
            for departure in scope.departures
            if departure.member[1] == SCOPE and not departure.in_doubt
        ]
        if not level:
            return
        self._below_unread = await self._scopes_below(self._read_in_part)
        while level:
            pages = await self._pages.in_scopes(link.key for link in level)
            going = [link for link in level if link.key in pages and await self._follow(link, pages[link.key])]
            level = await self._add_contents(going, pages)

    async def _follow(self, link: LostLink, pages: list[PageRecord]) -> bool:
        """Note in the link's departure what becomes of these, the pages of its target. Returns whether they go."""
        departure = link.departure
        if link.key in self._visited:
            return False
        if self._is_linked_elsewhere(link, pages):
            departure.in_doubt |= self._was_reached_by(link, pages)
            return False
        self._visited.add(link.key)
        if await self._may_be_linked_elsewhere(link):
            departure.in_doubt = True
            return False
        if link.is_to_release:
            departure.delisted.append(link.key)
            return False
        departure.has_followed_listing |= link.is_to_followed_listing
        departure.scopes.append(link.key)
        departure.pages += [page.id for page in pages]
        return True

    async def _add_contents(self, going: list[LostLink], pages: dict[int, list[PageRecord]]) -> list[LostLink]:
        """Add the entries of the scopes that go to their departures. Returns the links that those scopes had."""
        contents = await self._pages.contents(page.id for link in going for page in pages[link.key])
        absences = await self._pages.absences([link.key for link in going])
        further = []
        for link in going:
            listed = [contents[page.id] for page in pages[link.key] if not page.is_window]
            members = absences[link.key].missing.union(*(it.members | it.dropped for it in listed))
            targets = sorted(member for member in members if member[1] == SCOPE)
            further += [LostLink(link.departure, target, pages[link.key]) for target in targets]
            entries = (member for member in members if member[1] not in (SCOPE, PASSED))
            link.departure.identities.update(entry for entry in entries if may_go(entry, link.listing))
        return further

    def _is_linked_elsewhere(self, link: LostLink, pages: list[PageRecord]) -> bool:
        """Whether the link's target, which has these pages, stays although the link has gone."""
        return any(page.crawl == self._number for page in pages)

    def _was_reached_by(self, link: LostLink, pages: list[PageRecord]) -> bool:
        """Whether this crawl came to the target by that very link, which a later reading has then seen go."""
        linking = {page.id for page in link.linked_from}
        heads = (page for page in pages if page.is_head and page.depth and page.crawl == self._number)
        # A crawl that was begun in an older format did not note parents.
        return any(page.parent in linking or not page.parent for page in heads)

    async def _may_be_linked_elsewhere(self, link: LostLink) -> bool:
        """Whether a page may link the target although this crawl has not come to it that way."""
        if not link.is_to_followed_listing:
            return link.key in self._below_unread
        # If a page that links anything could not be read, the link may have moved there.
        return bool(self._below_unread) or await self._is_linked_anew(link.key)

    async def _is_linked_anew(self, scope: int) -> bool:
        """Whether a quick crawl has seen a link to the scope on a page that this crawl had already read."""
        if not self._crawl.turn:
            return False
        if self._below_start is None:
            start = await self._pages.start_scopes(self._number)
            self._below_start = await self._scopes_below(start, without_outdated_pages=True)
        return scope in self._below_start

    async def _scopes_below(self, level: list[int], *, without_outdated_pages: bool = False) -> set[int]:
        """The scopes to which the stored links lead from these, at any depth.

        A page is outdated if this crawl has reached its scope, and has found the page to be part of it no longer.
        """
        below: set[int] = set()
        while level:
            pages: list[PageRecord] = []
            for scope in (await self._pages.in_scopes(level)).values():
                reached = [page for page in scope if page.crawl >= self._number]
                pages += reached if without_outdated_pages and reached else scope
            linked = await self._scopes_linked_by(pages)
            level = list(linked - below)
            below |= linked
        return below

    async def _scopes_linked_by(self, pages: Iterable[PageRecord]) -> set[int]:
        linked: set[int] = set()
        for batch in batches(pages, PAGES_LOADED):
            for content in (await self._pages.contents(page.id for page in batch)).values():
                members = content.members
                linked.update(scope_key((listing, section)) for listing, kind, section in members if kind == SCOPE)
        return linked
