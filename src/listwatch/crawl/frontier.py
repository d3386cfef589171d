"""Putting a page's links into the frontier."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from listwatch.crawl import cycles
from listwatch.model.frontier import PASSED, SCOPE, Member, Novelty, PageRecord, State, page_key, scope_key
from listwatch.model.page import Link
from listwatch.store.write.pages import Pages


@dataclass(slots=True)
class Lead:
    """A link, and where it was found."""

    link: Link
    #: None for one of the source's first links.
    parent: PageRecord | None = None
    #: The parent's `look` at the time.
    look: Novelty = Novelty.BASELINE
    #: What the parent listed before; None if it is unchanged.
    listed_before: Collection[Member] | None = None


async def enqueue(pages: Pages, leads: Iterable[Lead], crawl: int) -> int:
    """Make the pages pending that this crawl has not reached yet, and return their number."""
    first: dict[int, Lead] = {}
    for lead in leads:
        first.setdefault(page_key(lead.link), lead)
    unreached = await pages.unreached(first, crawl)
    new = [first[key] for key, page in unreached.items() if page is None]
    read_before = await pages.scopes_with(
        Novelty.READ_BEFORE, {scope_key(lead.link.scope) for lead in new if _enters(lead)}
    )
    # A list whose tail has failed from the start may lead to it by another address each time, as with a cursor.
    later = [lead for lead in new if lead.look != Novelty.BASELINE and _continues_list(lead)]
    unfinished = await pages.scopes_with(Novelty.BASELINE, {scope_key(lead.link.scope) for lead in later})
    for lead in later:
        lead.look = Novelty.BASELINE if scope_key(lead.link.scope) in unfinished else lead.look
    await pages.add([_place(PageRecord(0, it.link, crawl, look=_look(it, read_before)), it, crawl) for it in new])
    pages.save_places([_place(page, first[key], crawl) for key, page in unreached.items() if page])
    return len(unreached)


def _enters(lead: Lead) -> bool:
    return lead.parent is None or lead.parent.link.scope != lead.link.scope


def _continues_list(lead: Lead) -> bool:
    return not _enters(lead) and bool(lead.parent and lead.parent.memo and lead.parent.memo.signature)


def _look(lead: Lead, read_before: set[int]) -> Novelty:
    link, parent = lead.link, lead.parent
    if not _enters(lead):
        return lead.look
    if read_before and scope_key(link.scope) in read_before:
        return Novelty.READ_BEFORE
    before = lead.listed_before
    if parent is None or before is None:
        return Novelty.BASELINE
    if (link.listing, SCOPE, link.section) in before or (link.listing, PASSED, "") in before:
        # It was there all along, and only the options have changed.
        return Novelty.BASELINE
    # A directory that appears inside a published release is a mutation, with all in it.
    return lead.look if link.listing == parent.link.listing and parent.link.immutable else min(lead.look, Novelty.NEWS)


def _place(page: PageRecord, lead: Lead, crawl: int) -> PageRecord:
    link, parent = lead.link, lead.parent
    if page.link != link and replace(page.link, stage=link.stage) != link:
        page.read_at = None
    page.link, page.crawl, page.state, page.problem = link, crawl, State.PENDING, None
    page.is_head = _enters(lead)
    page.stage, page.depth, page.trail = link.stage, 0, ""
    if parent:
        page.stage = max(link.stage, parent.stage)
        page.depth = parent.depth + page.is_head
        signature = parent.memo.signature if parent.memo else ""
        page.trail = cycles.extend(parent.trail, signature, same_scope=not page.is_head)
    return page
