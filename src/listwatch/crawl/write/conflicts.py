"""Pages of one source that disagree about an entry."""

from dataclasses import replace

from listwatch.model.entry import Change, Entry
from listwatch.model.frontier import LastRead, PageRecord, page_key, scope_key
from listwatch.model.members import Member
from listwatch.store.write.pages import Pages

#: A stored entry, and a page's change to it.
Claim = tuple[Entry, Change]

_LISTS_REMEMBERED = 256


class Conflicts:
    """When two pages disagree about an entry, keep one and clear the other's ETag, so that it is parsed again."""

    def __init__(self, crawl: int) -> None:
        self._crawl = crawl
        # For the paged lists being read, the latest last: the pages loaded, and what they list.
        self._earlier: dict[int, tuple[set[int], set[Member]]] = {}

    async def uncontested(
        self, pages: Pages, page: PageRecord, last_read: LastRead, claims: list[Claim]
    ) -> list[Change]:
        """Of these stored entries, each with the page's change to it, the changes that no other page overrules."""
        if not last_read.signature:
            contested = await self._described_elsewhere(pages, page, claims)
        elif page.is_head:
            contested = set()
        elif contested := await self._on_earlier_pages(pages, page) & {stored.identity for stored, _ in claims}:
            last_read.problems.append(
                f"an earlier page has a different row with the key {min(contested)[2]!r}, which was kept"
            )
        if contested:
            last_read.etag = last_read.last_modified = last_read.body_hash = None
        return [change for stored, change in claims if stored.identity not in contested]

    async def _on_earlier_pages(self, pages: Pages, page: PageRecord) -> set[Member]:
        """What the list's earlier pages list: in a paged list, the first row with a key counts."""
        scope = scope_key(page.link.scope)
        loaded, listed = self._earlier[scope] = self._earlier.pop(scope, (set(), set()))
        if len(self._earlier) > _LISTS_REMEMBERED:
            del self._earlier[next(iter(self._earlier))]
        unloaded = set(await pages.done_in_scope(scope, self._crawl)) - loaded
        for content in (await pages.contents(unloaded)).values():
            listed.update(content.members)
        loaded |= unloaded
        return listed

    async def _described_elsewhere(self, pages: Pages, page: PageRecord, claims: list[Claim]) -> set[Member]:
        """In a reference manual the page that an entry's URL points into counts, as long as it lists the entry."""
        homes = {
            stored.identity: page_key(replace(page.link, url=home))
            for stored, _ in claims
            if (home := home_of(stored)) and home != page.link.url and not stored.summary
        }
        if not homes:
            return set()
        ids = await pages.ids(homes.values())
        contents = await pages.contents(ids.values())
        return {identity for identity, key in homes.items() if key in ids and identity in contents[ids[key]].members}


def home_of(entry: Entry) -> str | None:
    """The page that describes a symbol."""
    return entry.url.partition("#")[0] if entry.url and entry.kind == "symbol" else None
