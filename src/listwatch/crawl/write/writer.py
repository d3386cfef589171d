"""Committing what came of a group of pages: their additions, changes, validators and links, all together."""

from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence, Set
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import chain, compress
from typing import Any

from listwatch.batching import batches, call_aside, discard
from listwatch.crawl.frontier import FoundLink, enqueue
from listwatch.crawl.plan import PathFilter, Plan
from listwatch.crawl.read.reading import Outcome
from listwatch.crawl.releases import Pins
from listwatch.crawl.write.conflicts import Claim, Conflicts, home_of
from listwatch.crawl.write.contents import content_of, scopes_below, without_promotions
from listwatch.crawl.write.deltas import mark_deltas
from listwatch.crawl.write.matching import PageMatch, match_stored
from listwatch.extract.downloads import DownloadExtractor
from listwatch.model.compare import compare
from listwatch.model.downloads import came_back_changed, compare_download, completes_release, is_replacement
from listwatch.model.entry import Change, Entry, Identity, is_package_status, is_release, package_of
from listwatch.model.frontier import Content, LastRead, Novelty, PageRecord, State
from listwatch.model.illusions import ZoneShifts, doubt_older, in_new_zone, is_older
from listwatch.model.members import PASSED, Member, Members
from listwatch.model.page import Link
from listwatch.model.tables import ChangeTable, positions_by_value, positions_of
from listwatch.store.write.crawls import Crawl, CrawlTransaction
from listwatch.text.times import now

_CONTENT_FIELDS = frozenset({"sha256", "sha1", "size"})


@dataclass(slots=True)
class _Findings:
    """What comparing a group of pages with the index has found, until it is written."""

    changes: list[ChangeTable] = field(default_factory=list)
    refined: list[Entry] = field(default_factory=list)
    #: Those of `changes` that are additions to a new release.
    released: list[ChangeTable] = field(default_factory=list)

    async def write(self, transaction: CrawlTransaction, pins: Pins) -> None:
        if self.released:
            await mark_deltas(transaction.entries, self.released, transaction.crawl_id)
            await _mark_replacements(transaction, self.released)
        await transaction.entries.refine(self.refined)
        await transaction.log(self.changes)
        pins.mark_new(transaction, (it.entries.listing[0] for it in self.released))
        await discard(self.refined)


class Writer:
    def __init__(self, plan: Plan, crawl: Crawl, allows: Callable[[Link], bool]) -> None:
        self._plan = plan
        self._crawl = crawl
        self._allows = allows
        self._pins = Pins(plan)
        self._conflicts = Conflicts(crawl.report.id)
        self._shifts = ZoneShifts(crawl.report.started or now())
        self._downloads = plan.extractor.options if isinstance(plan.extractor, DownloadExtractor) else None
        self._immutable = PathFilter(self._downloads.immutable if self._downloads else (), ())

    @asynccontextmanager
    async def committing(self, transaction: CrawlTransaction, outcomes: Sequence[Outcome]) -> AsyncIterator[int]:
        """Write the outcomes, and yield how many pages their links added to the frontier.

        The entries are written on leaving, so that reading the frontier meanwhile does not wait for them.
        """
        found_links, findings = list[FoundLink](), _Findings()
        for group in _without_overlap(outcomes):
            await findings.write(transaction, self._pins)
            findings = _Findings()
            found_links += await self._save_pages(transaction, group, findings)
        yield await enqueue(transaction.pages, found_links, self._crawl.report.id, self._plan.rules)
        await findings.write(transaction, self._pins)
        transaction.save_progress()

    async def _save_pages(
        self, transaction: CrawlTransaction, outcomes: list[Outcome], findings: _Findings
    ) -> list[FoundLink]:
        matches = {
            it.page.id: PageMatch(it.entries, bool(it.page.last_read)) for it in outcomes if it.entries is not None
        }
        before = await transaction.pages.contents(number for number, match in matches.items() if match.is_known)
        await match_stored(transaction.entries, list(matches.values()))
        updated = await transaction.entries.current([identity for it in outcomes for identity in it.updates])
        contents, found_links = {}, list[FoundLink]()
        for outcome in outcomes:
            page, listed = outcome.page, None
            if outcome.last_read and (match := matches.get(page.id)):
                old = before.get(page.id) or Content()
                size = len(match.entries) + len(old.members)
                if doubt := await call_aside(size, self._doubt, outcome, outcome.last_read, match, old):
                    self._conclude(Outcome(page, doubt), transaction)
                    continue
                if outcome.reinterpreted:
                    findings.refined += await call_aside(size, _correct, match)
                    old = await _retract(transaction, outcome, old, findings)
                listed = self._listed_before(outcome, old)
                await self._find_changes(transaction, outcome, match, updated, listed, findings)
                content = await call_aside(size, content_of, outcome, outcome.last_read, old)
                if outcome.has_other_links or content != before.get(page.id):
                    contents[page.id] = (outcome.links, content)
                page.has_dropped = bool(content.dropped)
            found_links += self._found_links(outcome, listed)
            self._conclude(outcome, transaction)
        transaction.pages.save_readings([outcome.page for outcome in outcomes])
        await transaction.pages.save_contents(contents)
        return found_links

    def _doubt(self, outcome: Outcome, seen: LastRead, match: PageMatch, old: Content) -> str | None:
        """Why the page is not taken, if it is older than the stored one and lists something else."""
        if not ((known := outcome.page.last_read) and is_older(known, seen)):
            return None
        ignored = self._plan.source.ignore_fields
        is_same = content_of(outcome, seen, old).members == old.members and not any(
            compare(stored, entry, ignored)[1] for stored, entry in match.pairs()
        )
        if is_same:
            seen.modified = known.modified
        # Under other options the two cannot be compared, and a published release must not change in any direction.
        if is_same or known.options != seen.options or outcome.page.link.immutable:
            return None
        return doubt_older(known, seen, self._crawl.report.id)

    def _listed_before(self, outcome: Outcome, old: Content) -> Set[Member]:
        """What is no news if the page now adds it."""
        known = outcome.page.last_read
        listed = (
            without_promotions(old.members, outcome) if known and known.options == self._plan.options else old.members
        )
        return listed | {(listing, PASSED, "") for listing in outcome.baseline} if outcome.baseline else listed

    async def _find_changes(
        self,
        transaction: CrawlTransaction,
        outcome: Outcome,
        match: PageMatch,
        updated: Mapping[Identity, Entry],
        listed_before: Set[Member],
        findings: _Findings,
    ) -> None:
        page, first, size = outcome.page, len(findings.changes), len(match.entries)
        await call_aside(size, self._add, page, match, listed_before, findings)
        updates = [(updated[it], seen) for it, seen in outcome.updates.items() if it in updated]
        updates = [pair for pair in updates if pair[0].identity not in outcome.members]
        if (claims := await call_aside(size, self._compare, page, match, updates, findings)) and outcome.last_read:
            changes = await self._conflicts.uncontested(transaction.pages, page, outcome.last_read, claims)
            findings.changes += [ChangeTable.of(batch) async for batch in batches(changes)]
            await discard(changes, claims, match.differing)
        if self._downloads and (self._immutable or page.link.immutable):
            for added in findings.changes[first:]:
                await self._judge_added_files(transaction, page, added)
        if page.last_read and page.last_read.rules != self._plan.rules:
            _mark_newly_understood(page, page.last_read, findings.changes[first:])

    def _add(self, page: PageRecord, match: PageMatch, listed_before: Set[Member], findings: _Findings) -> None:
        """Add the page's new entries to `findings`, in a table for each listing."""
        positions, path_filter = match.unmatched(), self._plan.path_filter
        if positions and path_filter:
            positions = list(compress(positions, map(path_filter.keeps, match.entries.rows(positions))))
        if not positions:
            return
        new, is_baseline = match.entries.rows(positions), page.novelty == Novelty.BASELINE
        for listing, rows in positions_by_value(new.listing).items():
            # What the page listed before, and we did not index, was only left out by the options.
            added = ChangeTable.adding(new.rows(rows), baseline=is_baseline or (listing, PASSED, "") in listed_before)
            if listed_before and not added.baseline[0]:
                added.baseline = [identity in listed_before for identity in added.entries.identities()]
            findings.changes.append(added)
            if not listing.startswith("pkg:"):
                continue
            if page.novelty != Novelty.READ_BEFORE or listing != page.link.listing:
                findings.released.append(added)
            elif page.link.immutable:
                marked = zip(added.entries.kind, added.baseline, strict=True)
                added.mutated = [kind == "file" and not baseline for kind, baseline in marked]

    def _compare(
        self, page: PageRecord, match: PageMatch, updates: list[tuple[Entry, Entry]], findings: _Findings
    ) -> list[Claim]:
        """Add the page's refinements to `findings`, and return its changes, which other pages may contest."""
        keeps = self._plan.path_filter.keeps
        if not (pairs := [pair for pair in (*match.pairs(), *updates) if keeps(pair[1])]):
            return []
        claims: list[Claim] = []
        judge = compare_download if self._downloads else compare
        ignored = self._plan.source.ignore_fields
        offsets = self._shifts.of_page(pairs, filter(keeps, map(match.entries.row, match.same)))
        for old, seen in pairs:
            entry, before = judge(in_new_zone(old, seen, offsets) if offsets else old, seen, ignored)
            if seen.summary and home_of(old) == page.link.url:
                # The page that described it now only mentions it, and says where it went.
                entry.url = seen.url
            if before:
                claims.append((old, Change("changed", entry, before, mutated=self._is_mutation(page, seen, before))))
            elif entry is not old and entry != old:
                findings.refined.append(entry)
        return claims

    def _is_mutation(self, page: PageRecord, seen: Entry, before: dict[str, Any]) -> bool:
        """Whether a change alters the contents of something that must never change."""
        is_fixed = page.link.immutable or bool(self._immutable and self._immutable.keeps(seen))
        if seen.kind == "file":
            return is_fixed and (is_replacement(seen, before) if self._downloads else bool(_CONTENT_FIELDS & {*before}))
        is_moved = self._downloads is not None and "commit" in before.get("attrs", ())
        is_replaced = bool(_CONTENT_FIELDS & {*before}) or "integrity" in before.get("attrs", ())
        return is_release(seen.identity) and (is_moved or is_replaced)

    async def _judge_added_files(self, transaction: CrawlTransaction, page: PageRecord, changes: ChangeTable) -> None:
        """Settle by their past which of the files that a download site has added are mutations."""
        is_asset, ignored, entries = page.link.immutable, self._plan.source.ignore_fields, changes.entries
        marked = enumerate(zip(changes.type, entries.kind, changes.baseline, strict=True))
        news = {n: entries.row(n) for n, facts in marked if facts == ("added", "file", False)}
        if not (
            added := {
                n: it for n, it in news.items() if (changes.mutated[n] if is_asset else self._immutable.keeps(it))
            }
        ):
            return
        release = (page.link.listing, "release", page.link.listing)
        past = await transaction.entries.last_changes([release, *(it.identity for it in added.values())])
        for position, entry in added.items():
            if removal := past.get(entry.identity):
                changes.mutated[position] = is_asset or came_back_changed(removal.entry, entry, ignored)
            elif is_asset and release in past:
                changes.mutated[position] = not completes_release(entry, past[release], transaction.at)

    def _found_links(self, outcome: Outcome, listed_before: Set[Member] | None) -> Iterator[FoundLink]:
        page = outcome.page
        ignored = page.last_read is not None and not page.last_read.knows_link_header
        # Under other patterns, a next page at a new address cannot tell news from what was only left out.
        is_refiltered = page.last_read is not None and page.last_read.rules != self._plan.rules
        for link in outcome.links:
            if self._follows(page, link):
                novelty = Novelty.BASELINE if is_refiltered and link.scope == page.link.scope else page.novelty
                yield FoundLink(link, page, novelty, listed_before, ignored)

    def _follows(self, page: PageRecord, link: Link) -> bool:
        # A next page on another origin is followed so that it fails: the list was not read whole.
        return link.scope == page.link.scope or (self._plan.path_filter.enters(link.path) and self._allows(link))

    def _conclude(self, outcome: Outcome, transaction: CrawlTransaction) -> None:
        page, last_read, report = outcome.page, outcome.last_read, self._crawl.report
        if last_read is None:
            page.state, page.problem = State.FAILED, outcome.failure
            report.failed += 1
            return
        if not page.was_fetched_by(report.id):
            report.pages += 1
            report.unchanged += outcome.entries is None
        page.last_read, page.problem = last_read, "; ".join(last_read.problems + last_read.unmet) or None
        page.state = State.FAILED if last_read.problems else State.READ if last_read.complete else State.PARTIAL
        if outcome.fetched:
            page.read_at, last_read.crawl = transaction.at, report.id
        page.novelty = Novelty.READ_BEFORE if last_read.complete else page.novelty


async def _mark_replacements(transaction: CrawlTransaction, additions: list[ChangeTable]) -> None:
    """An artefact that was withdrawn and comes back with another digest is a mutation too."""
    releases = {
        added.entries.listing[position]: (added, position)
        for added in additions
        for position in positions_of("release", added.entries.kind)
        if added.entries.sha256[position]
    }
    for listing, digest in (await transaction.entries.withdrawn_digests(list(releases))).items():
        added, position = releases[listing]
        added.mutated[position] = digest != added.entries.sha256[position]


def _mark_newly_understood(page: PageRecord, last_read: LastRead, changes: list[ChangeTable]) -> None:
    """A newer extractor finds more in a package's pages. That is no news, unless a release's files changed too."""
    was_whole = last_read.complete and not last_read.problems
    has_file_news = any(not it.baseline[n] for it in changes for n in positions_of("file", it.entries.kind))
    is_same_release = page.link.immutable and was_whole and not has_file_news
    for table in changes:
        for position in positions_of("added", table.type):
            if is_same_release or is_package_status(table.entries.row(position)):
                table.baseline[position] = True


def _correct(match: PageMatch) -> list[Entry]:
    """Put right the stored entries that a newer extractor reads otherwise in an unchanged page, and return them."""
    corrected = {}
    for position, old in match.differing.items():
        entry, _ = compare(old, seen := match.entries.row(position))
        if seen.size is None and entry.size is not None and not (seen.summary or seen.package):
            # What was stored as the size was something else, such as a counter.
            entry.size, entry.size_slack = None, 0
        if entry != old:
            corrected[position] = entry
    match.differing |= corrected
    return list(corrected.values())


async def _retract(transaction: CrawlTransaction, outcome: Outcome, old: Content, findings: _Findings) -> Content:
    """Remove, as baseline, what the page never listed. Returns its old content as if it had been read aright."""
    read = outcome.last_read
    is_whole = read is not None and read.complete and not (read.problems or read.window)
    # A package's entries pass from page to page, so only the end of a crawl can tell that one is gone.
    unlisted = old.members.without(outcome.members) if is_whole else ()
    mistaken = {it for it in unlisted if not it[1].startswith("/") and not package_of(it[0])}
    stored = await transaction.entries.current(sorted(mistaken))
    findings.changes.append(ChangeTable.of([Change("removed", entry, baseline=True) for entry in stored.values()]))
    return Content(Members(chain(old.members - mistaken, scopes_below(outcome)), outcome.members.groups), old.dropped)


def _without_overlap(outcomes: Sequence[Outcome]) -> Iterator[list[Outcome]]:
    """The outcomes, in groups in which no entry is listed twice, so that each comparison is against what is stored."""
    while outcomes:
        group, later, taken = [], [], defaultdict[tuple[str, str], set[str]](set)
        for outcome in outcomes:
            listed = outcome.members.groups
            if all(taken[it].isdisjoint(keys) for it, keys in listed.items() if it in taken):
                group.append(outcome)
                # Nothing is set against the last, which may be one very large page.
                if outcome is not outcomes[-1]:
                    for it, keys in listed.items():
                        taken[it].update(keys)
            else:
                later.append(outcome)
        yield group
        outcomes = later
