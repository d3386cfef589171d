"""Comparing one parsed page with the index: which entries it adds, changes or only says more about."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from itertools import chain, compress

from listwatch.batching import call_aside
from listwatch.crawl.plan import Plan
from listwatch.crawl.read.outcome import Outcome
from listwatch.crawl.write.conflicts import Claim, Conflicts, home_of
from listwatch.crawl.write.contents import content_of, scopes_below, without_promotions
from listwatch.crawl.write.matching import PageMatch
from listwatch.crawl.write.moves import as_moved, has_moved
from listwatch.crawl.write.mutations import MutationRules
from listwatch.crawl.write.stale_pages import doubt_older, is_older
from listwatch.crawl.write.upgrades import (
    correct_entries,
    mark_newly_understood,
    retract_alias,
    retract_mistakes,
    retract_other_kinds,
)
from listwatch.crawl.write.zone_shifts import ZoneShifts, in_new_zone
from listwatch.extract.downloads import DownloadExtractor
from listwatch.model.compare import compare
from listwatch.model.downloads import compare_download
from listwatch.model.entry import Change, Entry, Identity
from listwatch.model.frontier import Content, LastRead, Novelty, PageRecord
from listwatch.model.members import PASSED, Member, Members
from listwatch.model.report import CrawlReport
from listwatch.model.tables import ChangeTable, positions_by_value
from listwatch.store.write.crawls import CrawlTransaction


@dataclass(slots=True)
class PageChanges:
    """How one page differs from the index. What it has stopped listing is in `content`, and is removed later."""

    #: What is to be logged.
    changes: list[ChangeTable] = field(default_factory=list)
    #: Those of `changes` that add the entries of a new release. Each is to be compared with the release before.
    released: list[ChangeTable] = field(default_factory=list)
    #: Stored entries about which more is known now. They are updated in place.
    refined: list[Entry] = field(default_factory=list)
    #: What the page is to be remembered to list.
    content: Content = field(default_factory=Content)
    #: What the page already listed last time. Indexing or following any of that now is baseline, not news.
    listed_before: Set[Member] = frozenset()
    #: What it listed last time and lists no longer.
    lost: Set[Member] = frozenset()
    #: Whether it lists anything other than last time, even if `include` or `exclude` leave that out.
    differs: bool = False

    @property
    def has_news(self) -> bool:
        return any(False in table.baseline for table in self.changes)


class PageComparer:
    """Compares the pages of one crawl with the index. It writes only retractions; the writer logs the rest."""

    def __init__(self, plan: Plan, crawl: CrawlReport, shifts: ZoneShifts) -> None:
        self._plan = plan
        self._crawl = crawl
        self._conflicts = Conflicts(crawl.id)
        self._shifts = shifts
        self._mutations = MutationRules(plan)
        self._compare_entry = compare_download if isinstance(plan.extractor, DownloadExtractor) else compare

    async def why_stale(self, outcome: Outcome, seen: LastRead, match: PageMatch, old: Content) -> str | None:
        """Why the page is not taken, if it is older than the stored one and lists something else."""
        known = outcome.page.last_read
        if not known or not is_older(known, seen):
            return None
        if await call_aside(len(match.entries) + len(old.members), self._lists_the_same, outcome, seen, match, old):
            seen.modified = known.modified
            return None
        # Under other options the two cannot be compared, and a published release must not change in any direction.
        if known.options != seen.options or outcome.page.link.immutable:
            return None
        return doubt_older(known, seen, None if self._crawl.quick else self._crawl.id)

    async def compare(
        self,
        transaction: CrawlTransaction,
        outcome: Outcome,
        seen: LastRead,
        match: PageMatch,
        old: Content,
        updated: Mapping[Identity, Entry],
    ) -> PageChanges:
        """`old` is what the page listed last time, and `updated` has the stored entries that its `updates` name."""
        page, found = outcome.page, PageChanges()
        size = len(match.entries) + len(old.members)
        if outcome.is_alias:
            old = await retract_alias(transaction, page, old)
        if outcome.is_same_page:
            found.refined += await call_aside(size, correct_entries, match)
        if outcome.reinterpreted:
            retracted, old = await retract_mistakes(transaction.entries, outcome, old)
            found.changes.append(retracted)
        elif page.last_read and self._plan.is_upgrade_from(page.last_read):
            old = await retract_other_kinds(transaction, outcome, old)
        found.listed_before = self._listed_before(outcome, old)

        additions = await call_aside(size, self._find_additions, page, match, found)
        for added in additions:
            await self._mutations.mark_added_files(transaction, page, added)
            await self._mutations.mark_returned_tags(transaction, added)

        updates = [
            (updated[identity], entry)
            for identity, entry in outcome.updates.items()
            if identity in updated and identity not in outcome.members
        ]
        logged = list(additions)
        if claims := await call_aside(size, self._find_changes, page, match, updates, found):
            changes = await self._conflicts.uncontested(transaction.pages, page, seen, claims)
            logged.append(await call_aside(size, ChangeTable.of, changes))
        if page.last_read and page.last_read.rules != self._plan.rules_hash:
            mark_newly_understood(page, page.last_read, logged)
        found.changes += logged

        found.content = await call_aside(size, content_of, outcome, seen, old)
        found.lost = found.content.dropped - old.dropped
        found.differs = found.has_news or found.content.members != old.members
        return found

    def _lists_the_same(self, outcome: Outcome, seen: LastRead, match: PageMatch, old: Content) -> bool:
        if content_of(outcome, seen, old).members != old.members:
            return False
        if any(link.stamp_is_digest for link in outcome.links) and outcome.links != outcome.stored_links:
            return False
        return not any(compare(stored, entry, self._plan.source.ignore_fields)[1] for stored, entry in match.pairs())

    def _listed_before(self, outcome: Outcome, old: Content) -> Set[Member]:
        listed: Set[Member] = old.members
        if outcome.page.last_read and outcome.page.last_read.options == self._plan.options_hash:
            listed = without_promotions(old.members, outcome)
        elif outcome.is_same_page:
            listed = Members(chain(old.members, scopes_below(outcome)), outcome.members.groups)
        if outcome.baseline:
            return listed | {(listing, PASSED, "") for listing in outcome.baseline}
        return listed

    def _find_additions(self, page: PageRecord, match: PageMatch, found: PageChanges) -> list[ChangeTable]:
        """The page's new entries, in a table for each listing. Those of new releases also go to `found.released`."""
        positions, path_filter = match.unmatched(), self._plan.path_filter
        if positions and path_filter:
            positions = list(compress(positions, map(path_filter.keeps, match.entries.rows(positions))))
        if not positions:
            return []
        new, additions = match.entries.rows(positions), []
        if page.link.slice is not None and page.novelty == Novelty.BASELINE:
            # A repository's first crawl has tens of thousands of listings, and no news to compare with any of them.
            return [ChangeTable.adding(new, baseline=True)]
        for listing, rows in positions_by_value(new.listing).items():
            # What the page listed before, and we did not index, was only left out by the options.
            is_baseline = page.novelty == Novelty.BASELINE or (listing, PASSED, "") in found.listed_before
            added = ChangeTable.adding(new.rows(rows), baseline=is_baseline)
            if found.listed_before and not is_baseline:
                added.baseline = [identity in found.listed_before for identity in added.entries.identities()]
            additions.append(added)
            if not listing.startswith("pkg:"):
                continue
            if page.novelty != Novelty.READ_BEFORE or listing != page.link.listing:
                found.released.append(added)
            elif page.link.immutable:
                marked = zip(added.entries.kind, added.baseline, strict=True)
                added.mutated = [kind == "file" and not baseline for kind, baseline in marked]
        return additions

    def _find_changes(
        self, page: PageRecord, match: PageMatch, updates: list[tuple[Entry, Entry]], found: PageChanges
    ) -> list[Claim]:
        """The page's changes to stored entries, which other pages may contest. Refinements go to `found.refined`."""
        keeps, ignored = self._plan.path_filter.keeps, self._plan.source.ignore_fields
        pairs = [(stored, listed) for stored, listed in (*match.pairs(), *updates) if keeps(listed)]
        if not pairs:
            return []
        claims: list[Claim] = []
        offsets = self._shifts.of_page(pairs, filter(keeps, map(match.entries.row, match.same)))
        for stored, listed in pairs:
            expected = in_new_zone(stored, listed, offsets) if offsets else stored
            entry, before = self._compare_entry(expected, listed, ignored)
            if self._plan.extractor.states_addresses and has_moved(page, stored, listed, ignored):
                entry, before = as_moved(stored, listed, entry, before)
            if listed.summary and home_of(stored) == page.link.url:
                # The page that described it now only mentions it, and says where it went.
                entry.url = listed.url
            if before:
                mutated = self._mutations.is_mutation(page, listed, before)
                claims.append((stored, Change("changed", entry, before, mutated=mutated)))
            elif entry is not stored and entry != stored:
                found.refined.append(entry)
        return claims
