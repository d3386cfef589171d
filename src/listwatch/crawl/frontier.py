"""Putting a page's links into the frontier, and noticing when they lead round in circles.

A page's trail holds the signatures of the scopes above it, a slash, then those of the pages before it in its scope.
Where a `Link` header leads on, the key of each page follows its signature.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from listwatch.crawl.quick.learning import heed_stamp
from listwatch.errors import PageError
from listwatch.model.frontier import Novelty, PageRecord, State, page_key, scope_key
from listwatch.model.members import PASSED, SCOPE, Member
from listwatch.model.page import Link
from listwatch.store.write.crawls import Crawl
from listwatch.store.write.pages import Pages

#: Stands for the signature of a guessed page that was not there.
GAP = "?"
_PAGES_REMEMBERED = 16


@dataclass(slots=True)
class FoundLink:
    """A link, and where it was found."""

    link: Link
    #: None for one of the source's first links.
    parent: PageRecord | None = None
    #: The parent's novelty at the time.
    novelty: Novelty = Novelty.BASELINE
    #: What the parent listed before; None if it is unchanged.
    listed_before: Collection[Member] | None = None
    #: It leads to a list of releases, which tells news by what its scope has shown, at whatever address.
    has_history: bool = False


async def enqueue(pages: Pages, found_links: Iterable[FoundLink], crawl: Crawl, rules: str) -> int:
    """Make the pages pending that this complete crawl has not reached yet, and return their number.

    Those that are new or have a new stamp are also made due: they go first, and the next quick crawl takes them on.
    """
    first, number = by_page_key(found_links), crawl.report.id
    unreached = await pages.unreached(first, number)
    added = await new_pages(pages, [first[key] for key, page in unreached.items() if page is None], number, rules)
    for page in added:
        if page.novelty == Novelty.NEWS:
            page.forecast.due = crawl.turn + 1
    known = []
    for key, stored in unreached.items():
        if stored:
            found = first[key]
            if stored.link.stamp and stored.link.stamp != found.link.stamp:
                heed_stamp(stored.forecast, crawl.turn + 1)
            stored.crawl, stored.state, stored.problem = number, State.PENDING, None
            renew_link(stored, found.link)
            known.append(attach(stored, found))
    await pages.add(added)
    pages.save_linked(known)
    return len(unreached)


def by_page_key(found_links: Iterable[FoundLink]) -> dict[int, FoundLink]:
    """The first link to each page."""
    first: dict[int, FoundLink] = {}
    for found in found_links:
        first.setdefault(page_key(found.link), found)
    return first


async def new_pages(pages: Pages, new: list[FoundLink], crawl: int, rules: str) -> list[PageRecord]:
    """A pending record for each link to an unknown page, which says whether what the page lists will be news."""
    read_before = await pages.scopes_with(
        Novelty.READ_BEFORE, {scope_key(it.link.scope) for it in new if _enters_scope(it)}
    )
    # Other `include` patterns may enter a list at a new address, to find what was there all along.
    restarted = read_before & {scope_key(it.link.scope) for it in new if it.parent is None and not it.has_history}
    if restarted:
        for scope, known in (await pages.in_scopes(restarted)).items():
            if not any(it.last_read and it.last_read.rules == rules for it in known):
                read_before.remove(scope)
    # A list whose tail has failed from the start may lead to it by another address each time, as with a cursor.
    later = [it for it in new if it.novelty != Novelty.BASELINE and continues_list(it)]
    unfinished = await pages.scopes_with(Novelty.BASELINE, {scope_key(it.link.scope) for it in later})
    for found in later:
        if scope_key(found.link.scope) in unfinished:
            found.novelty = Novelty.BASELINE
    return [attach(PageRecord(0, found.link, crawl, novelty=_novelty(found, read_before)), found) for found in new]


def _enters_scope(found: FoundLink) -> bool:
    return found.parent is None or found.parent.link.scope != found.link.scope


def continues_list(found: FoundLink) -> bool:
    """Whether the link leads to the next page of a paged list."""
    return not _enters_scope(found) and bool(
        found.parent and found.parent.last_read and found.parent.last_read.signature
    )


def _novelty(found: FoundLink, read_before: set[int]) -> Novelty:
    link, parent = found.link, found.parent
    if not _enters_scope(found):
        return found.novelty
    if read_before and scope_key(found.link.scope) in read_before:
        return Novelty.READ_BEFORE
    before = found.listed_before
    if parent is None or before is None:
        return Novelty.BASELINE
    if (link.listing, SCOPE, link.section) in before or (link.listing, PASSED, "") in before:
        # It was there all along, and only the options have changed.
        return Novelty.BASELINE
    if link.listing == parent.link.listing and parent.link.immutable:
        # A directory that appears inside a published release is a mutation, with all in it.
        return found.novelty
    return min(found.novelty, Novelty.NEWS)


def renew_link(page: PageRecord, link: Link) -> None:
    """Give the page its link as it is now. If that has other context, the page's last reading no longer counts."""
    if _is_read_otherwise(page.link, link):
        page.read_at = None
    page.link = link


def attach(page: PageRecord, found: FoundLink) -> PageRecord:
    """Set where the page stands in the crawl, from the page that linked it."""
    link, parent = found.link, found.parent
    page.is_head = _enters_scope(found)
    page.stage, page.depth, page.trail, page.parent = link.stage, 0, "", 0
    if parent:
        page.parent = parent.id
        page.stage = max(link.stage, parent.stage)
        page.depth = parent.depth + page.is_head
        signature = parent.last_read.signature if parent.last_read else ""
        page.trail = _extend_trail(parent.trail, signature, same_scope=not page.is_head)
        if link.by_header:
            page.trail = _extend_trail(page.trail, str(page_key(parent.link)), same_scope=True)
    return page


def _is_read_otherwise(old: Link, new: Link) -> bool:
    """Whether the same response could mean something else under the new link. Stages and stamps do not count."""
    if old == new:
        return False
    restamped = replace(old, stage=new.stage, stamp=new.stamp, stamp_time=new.stamp_time)
    return replace(restamped, addresses=new.addresses, digests=new.digests) != new


def _extend_trail(trail: str, signature: str, *, same_scope: bool) -> str:
    above, before = _split(trail)
    own = ["".join(signature.split()).replace("/", "_")] if signature else []
    above, before = (above, [*before, *own][-_PAGES_REMEMBERED:]) if same_scope else ([*above, *own], [])
    return f"{' '.join(above)}/{' '.join(before)}" if above or before else ""


def repeats_last_pages(page: PageRecord, signature: str) -> bool:
    """Whether a guessed page merely repeats the list, which some sites do past its end. Other loops are errors."""
    if not signature or not page.trail:
        return False
    above, before = _split(page.trail)
    [own] = _split(_extend_trail("", signature, same_scope=True))[1]
    if own in before:
        if page.link.if_missing == "end":
            return True
        raise PageError("paging loop: this page repeats an earlier one under another address, so the crawl ends here")
    # Once may be a copy that happens to look the same.
    if above.count(own) >= 2:
        raise PageError(
            "loop: this page repeats two of those above it, as a symbolic link to a parent does. "
            "Add its path to `exclude`"
        )
    return False


def comes_before(link: Link, page: PageRecord) -> bool:
    """Whether `link` is among the last pages whose `Link` headers led to `page`."""
    return str(page_key(link)) in _split(page.trail)[1]


def signatures_above(page: PageRecord) -> list[str]:
    """The signatures of the scopes through which the crawl came to the page."""
    return _split(page.trail)[0]


def gaps_before(page: PageRecord) -> int:
    return _split(page.trail)[1].count(GAP)


def _split(trail: str) -> tuple[list[str], list[str]]:
    above, _, before = trail.partition("/")
    return above.split(), before.split()
