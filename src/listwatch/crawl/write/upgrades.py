"""Keeping what a newer extractor makes of a page from passing for news about the site."""

from itertools import chain

from listwatch.crawl.read.outcome import Outcome
from listwatch.crawl.write.contents import scopes_below
from listwatch.crawl.write.matching import PageMatch
from listwatch.crawl.write.retracting import retract
from listwatch.model.compare import compare
from listwatch.model.entry import Change, Entry, is_package_status, package_of
from listwatch.model.frontier import Content, LastRead, PageRecord
from listwatch.model.members import SCOPE, Members
from listwatch.model.tables import ChangeTable, positions_of
from listwatch.store.write.crawls import CrawlTransaction
from listwatch.store.write.entries import EntryWriter

_OTHER_KIND = {"file": "dir", "dir": "file"}


def correct_entries(match: PageMatch) -> list[Entry]:
    """Put right the stored entries that a newer extractor reads otherwise in an unchanged page, and return them."""
    corrected = {}
    for position, old in match.differing.items():
        seen = match.entries.row(position)
        entry, _ = compare(old, seen)
        if seen.size is None and entry.size is not None and not (seen.summary or seen.package):
            # What was stored as the size was something else, such as a counter.
            entry.size, entry.size_slack = None, 0
        if entry != old:
            corrected[position] = entry
    match.differing |= corrected
    return list(corrected.values())


async def retract_mistakes(store: EntryWriter, outcome: Outcome, old: Content) -> tuple[ChangeTable, Content]:
    """Find the entries that an older extractor saw in an unchanged page, and that were never there.

    Returns their removals, which are baseline, and the page's old content as if it had been read rightly.
    """
    read = outcome.last_read
    is_whole = read is not None and read.complete and not (read.problems or read.window)
    # A package's entries pass from page to page, so only the end of a crawl can tell that one is gone.
    unlisted = old.members.without(outcome.members) if is_whole else ()
    mistaken = {it for it in unlisted if not it[1].startswith("/") and not package_of(it[0])}
    stored = await store.current(sorted(mistaken))
    removals = ChangeTable.of([Change("removed", entry, baseline=True) for entry in stored.values()])
    members = Members(chain(old.members - mistaken, scopes_below(outcome)), outcome.members.groups)
    return removals, Content(members, old.dropped)


async def retract_other_kinds(transaction: CrawlTransaction, outcome: Outcome, old: Content) -> Content:
    """Retract the files that a newer extractor reads as directories, and the reverse, though the page has changed too.

    Returns the page's old content as if it had been read rightly.
    """
    lost = old.members.without(outcome.members)
    corrected = {it: (it[0], _OTHER_KIND[it[1]], it[2]) for it in lost if it[1] in _OTHER_KIND}
    corrected = {mistaken: right for mistaken, right in corrected.items() if right in outcome.members}
    if not corrected:
        return old
    await retract(transaction, corrected)
    entered = scopes_below(outcome) & {(listing, SCOPE, key) for listing, _, key in corrected}
    return Content(Members(chain(old.members - corrected.keys(), corrected.values(), entered)), old.dropped)


async def retract_alias(transaction: CrawlTransaction, page: PageRecord, old: Content) -> Content:
    """Retract what was indexed a second time through a symbolic link, before that was known to be one.

    If the page did not lead in a circle then, it was a real directory, and the loss of its contents is news.
    """
    way_here = (page.link.path or "").split("/")
    if not any(kind == "dir" and key.rpartition("/")[2] in way_here for _, kind, key in old.members):
        return old
    await retract(transaction, chain(old.members, old.dropped))
    return Content()


def mark_newly_understood(page: PageRecord, last_read: LastRead, additions: list[ChangeTable]) -> None:
    """Mark as baseline what a newer extractor finds in a package's page, unless a release's files changed too."""
    was_whole = last_read.complete and not last_read.problems
    has_file_news = any(not it.baseline[n] for it in additions for n in positions_of("file", it.entries.kind))
    is_same_release = page.link.immutable and was_whole and not has_file_news
    for added in additions:
        for position in positions_of("added", added.type):
            if is_same_release or is_package_status(added.entries.row(position)):
                added.baseline[position] = True
