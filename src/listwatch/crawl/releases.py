"""What a crawl keeps about a package source's releases: what their list showed before, and which are pinned."""


from listwatch.model.entry import is_release
from listwatch.model.frontier import GONE, PASSED, SCOPE, Novelty, PageRecord, scope_key
from listwatch.model.page import ReleaseHistory
from listwatch.store.write.crawls import Crawl


async def load_history(crawl: Crawl, page: PageRecord) -> ReleaseHistory:
    """What the pages of this one's scope have listed. Rows slide between the pages of a list, so all of them count."""
    async with crawl.transaction() as transaction:
        scope = scope_key(page.link.scope)
        siblings = (await transaction.pages.in_scopes([scope])).get(scope, [])
        contents = await transaction.pages.contents(it.id for it in siblings)
        members = {member for it in contents.values() for member in (*it.members, *it.dropped)}
        releases = list(filter(is_release, members))
        stored = await transaction.entries.current(releases)
        linked = {scope_key((listing, section)) for listing, kind, section in members if kind == SCOPE}
        below = await transaction.pages.in_scopes(linked)
    history = ReleaseHistory(
        shown={listing for listing, kind, _ in members if kind in ("release", PASSED, GONE)},
        indexed={identity[0]: stored[identity] for identity in releases if identity in stored},
    )
    for pages in below.values():
        latest = max(pages, key=lambda it: it.crawl)
        had_problem = bool(latest.last_read and latest.last_read.problems)
        if latest.novelty == Novelty.READ_BEFORE and (latest.read_at is None or had_problem):
            history.outdated.add(latest.link.listing)
        elif latest.novelty == Novelty.NEWS:
            history.unread.add(latest.link.listing)
    return history
