"""Committing what came of a group of pages: their additions, changes, validators and links, all together."""

from collections.abc import AsyncIterator, Callable, Collection, Iterator, Sequence, Set
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from listwatch.batching import batches, call_aside, discard
from listwatch.crawl.deltas import mark_deltas
from listwatch.crawl.frontier import FoundLink, enqueue
from listwatch.crawl.plan import PathFilter, Plan
from listwatch.crawl.reading import Outcome
from listwatch.crawl.releases import Pins
from listwatch.ecosystems.releases import listing_key
from listwatch.extract.downloads import DownloadExtractor
from listwatch.model.compare import compare, is_as_stored
from listwatch.model.downloads import came_back_changed, compare_download, completes_release, is_replacement
from listwatch.model.entry import Change, Entry, Identity, is_package_status, is_release, package_of
from listwatch.model.frontier import (
    GONE,
    PASSED,
    SCOPE,
    Content,
    LastRead,
    Member,
    Novelty,
    PageRecord,
    State,
    page_key,
    scope_key,
)
from listwatch.model.illusions import ZoneShifts, doubt_older, in_new_zone, is_older
from listwatch.model.page import Link
from listwatch.store.write.crawls import Crawl, CrawlTransaction
from listwatch.store.write.pages import Pages
from listwatch.text.times import now

_CONTENT_FIELDS = frozenset({"sha256", "sha1", "size"})
_LISTS_REMEMBERED = 256
_LOOKED_UP_AT_ONCE = 4096
_Claim = tuple[Entry, Change]


@dataclass(slots=True)
class _Findings:
    """What comparing a group of pages with the index has found, until it is written."""

    changes: list[Change] = field(default_factory=list)
    refined: list[Entry] = field(default_factory=list)
    #: The additions that belong to a new release.
    released: list[Change] = field(default_factory=list)

    async def write(self, transaction: CrawlTransaction, pins: Pins) -> None:
        if self.released:
            await mark_deltas(transaction.entries, self.released, transaction.crawl_id)
            await _mark_replacements(transaction, self.released)
        await transaction.entries.refine(self.refined)
        await transaction.log(self.changes)
        pins.mark_new(transaction, (change.entry.listing for change in self.released))
        await discard(self.released, self.changes, self.refined)


class Writer:
    def __init__(self, plan: Plan, crawl: Crawl, allows: Callable[[Link], bool]) -> None:
        self._plan = plan
        self._crawl = crawl
        self._allows = allows
        self._pins = Pins(plan)
        self._conflicts = _Conflicts(crawl.report.id)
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
        parsed = [outcome for outcome in outcomes if outcome.entries is not None]
        before = await transaction.pages.contents(outcome.page.id for outcome in parsed if outcome.page.last_read)
        stored = await _load_stored(transaction, parsed)
        contents, found_links = {}, list[FoundLink]()
        for outcome in outcomes:
            page, listed = outcome.page, None
            old = before.get(page.id) or Content()
            size = len(outcome.entries or ()) + len(old.members)
            if doubt := await call_aside(size, self._doubt, outcome, stored, old):
                self._conclude(Outcome(page, doubt), transaction)
                continue
            if outcome.reinterpreted:
                stored |= (corrected := await call_aside(size, _corrections, outcome, stored))
                retracted, old = await _retract(transaction, outcome, old)
                findings.refined += corrected.values()
                findings.changes += retracted
            if outcome.last_read and outcome.entries is not None:
                same_options = page.last_read is not None and page.last_read.options == self._plan.options
                listed = _without_promotions(old.members, outcome) if same_options else old.members
                if outcome.baseline:
                    listed = listed | {(listing, PASSED, "") for listing in outcome.baseline}
                first = len(findings.changes)
                if claims := await call_aside(size, self._compare, outcome, stored, listed, findings):
                    findings.changes += await self._conflicts.uncontested(
                        transaction.pages, page, outcome.last_read, claims
                    )
                    await discard(claims)
                if self._downloads and (self._immutable or page.link.immutable):
                    await self._judge_added_files(transaction, page, findings.changes[first:])
                if page.last_read and page.last_read.rules != self._plan.rules:
                    _mark_newly_understood(page, page.last_read, findings.changes[first:])
                content = await call_aside(size, _content, outcome, outcome.last_read, old)
                contents[page.id] = (outcome.links, content)
                page.has_dropped = bool(content.dropped)
            links = [link for link in outcome.links if self._follows(page, link)]
            ignored = page.last_read is not None and not page.last_read.knows_link_header
            # Under other patterns, a next page at a new address cannot tell news from what was only left out.
            is_refiltered = page.last_read is not None and page.last_read.rules != self._plan.rules
            for link in links:
                novelty = Novelty.BASELINE if is_refiltered and link.scope == page.link.scope else page.novelty
                found_links.append(FoundLink(link, page, novelty, listed, ignored))
            self._conclude(outcome, transaction)
        transaction.pages.save_readings([outcome.page for outcome in outcomes])
        await transaction.pages.save_contents(contents)
        await discard(stored)
        return found_links

    def _doubt(self, outcome: Outcome, stored: dict[Identity, Entry], old: Content) -> str | None:
        """Why the page is not taken, if it is older than the stored one and lists something else."""
        known, seen = outcome.page.last_read, outcome.last_read
        if not (known and seen and outcome.entries is not None and is_older(known, seen)):
            return None
        ignored = self._plan.source.ignore_fields
        is_same = _content(outcome, seen, old).members == old.members and not any(
            compare(stored[identity], entry, ignored)[1]
            for identity, entry in outcome.entries.items()
            if identity in stored
        )
        if is_same:
            seen.modified = known.modified
        # Under other options the two cannot be compared, and a published release must not change in any direction.
        if is_same or known.options != seen.options or outcome.page.link.immutable:
            return None
        return doubt_older(known, seen, self._crawl.report.id)

    def _compare(
        self, outcome: Outcome, stored: dict[Identity, Entry], listed_before: Set[Member], findings: _Findings
    ) -> list[_Claim]:
        """Add the page's additions and refinements to `findings`, and return its changes, which others may contest."""
        page, path_filter, listed = outcome.page, self._plan.path_filter, outcome.entries or {}
        if updates := {identity: entry for identity, entry in outcome.updates.items() if identity in stored}:
            listed = listed | updates
        if path_filter:
            listed = {identity: entry for identity, entry in listed.items() if path_filter.keeps(entry)}
        new = [entry for identity, entry in listed.items() if identity not in stored] if stored else listed.values()
        _add(page, new, listed_before, findings)
        if len(new) == len(listed):
            return []
        claims: list[_Claim] = []
        judge = compare_download if self._downloads else compare
        ignored = self._plan.source.ignore_fields
        offsets = self._shifts.of_page((stored[it], seen) for it, seen in listed.items() if it in stored)
        for identity, seen in listed.items():
            if (old := stored.get(identity)) is None or old is seen:
                continue
            entry, before = judge(in_new_zone(old, seen, offsets) if offsets else old, seen, ignored)
            if seen.summary and _home_of(old) == page.link.url:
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

    async def _judge_added_files(self, transaction: CrawlTransaction, page: PageRecord, changes: list[Change]) -> None:
        """Settle by their past which of the files that a download site has added are mutations."""
        is_asset, ignored = page.link.immutable, self._plan.source.ignore_fields
        news = (it for it in changes if it.type == "added" and it.entry.kind == "file" and not it.baseline)
        if not (added := [it for it in news if (it.mutated if is_asset else self._immutable.keeps(it.entry))]):
            return
        release = (page.link.listing, "release", page.link.listing)
        past = await transaction.entries.last_changes([release, *(it.entry.identity for it in added)])
        for change in added:
            if removal := past.get(change.entry.identity):
                change.mutated = is_asset or came_back_changed(removal.entry, change.entry, ignored)
            elif is_asset and release in past:
                change.mutated = not completes_release(change.entry, past[release], transaction.at)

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


async def _load_stored(transaction: CrawlTransaction, parsed: list[Outcome]) -> dict[Identity, Entry]:
    """The stored entries that the pages list. One that is listed just as it is stored is given as the page's own.

    So a large page is not held twice. There is nothing to write about such an entry, and it lacks the store's fields.
    """
    stored: dict[Identity, Entry] = {}
    read_again = chain.from_iterable(it.entries.items() for it in parsed if it.entries and it.page.last_read)
    async for batch in batches(read_again, _LOOKED_UP_AT_ONCE):
        stored.update(map(batch.__getitem__, await transaction.entries.as_stored([seen for _, seen in batch])))
    listed = chain.from_iterable(it.entries.items() for it in parsed if it.entries)
    async for batch in batches((it for it in listed if it[0] not in stored) if stored else listed, _LOOKED_UP_AT_ONCE):
        if found := await transaction.entries.current([identity for identity, _ in batch]):
            for identity, seen in batch:
                if old := found.get(identity):
                    stored[identity] = seen if is_as_stored(old, seen) else old
    stored |= await transaction.entries.current([identity for it in parsed for identity in it.updates])
    return stored


async def _mark_replacements(transaction: CrawlTransaction, additions: list[Change]) -> None:
    """An artefact that was withdrawn and comes back with another digest is a mutation too."""
    releases = {it.entry.listing: it for it in additions if it.entry.kind == "release" and it.entry.sha256}
    for listing, digest in (await transaction.entries.withdrawn_digests(list(releases))).items():
        releases[listing].mutated = digest != releases[listing].entry.sha256


def _add(page: PageRecord, entries: Collection[Entry], listed_before: Set[Member], findings: _Findings) -> None:
    is_baseline = page.novelty == Novelty.BASELINE
    for entry in entries:
        findings.changes.append(change := Change("added", entry, baseline=is_baseline))
        if listed_before and (entry.identity in listed_before or (entry.listing, PASSED, "") in listed_before):
            # What the page listed before, and we did not index, was only left out by the options.
            change.baseline = True
        if not entry.listing.startswith("pkg:"):
            continue
        if page.novelty != Novelty.READ_BEFORE or entry.listing != page.link.listing:
            findings.released.append(change)
        else:
            change.mutated = page.link.immutable and entry.kind == "file" and not change.baseline


def _mark_newly_understood(page: PageRecord, last_read: LastRead, changes: list[Change]) -> None:
    """A newer extractor finds more in a package's pages. That is no news, unless a release's files changed too."""
    was_whole = last_read.complete and not last_read.problems
    is_same_release = (
        page.link.immutable and was_whole and all(it.baseline or it.entry.kind != "file" for it in changes)
    )
    for change in changes:
        if change.type == "added" and (is_same_release or is_package_status(change.entry)):
            change.baseline = True


def _corrections(outcome: Outcome, stored: dict[Identity, Entry]) -> dict[Identity, Entry]:
    """The stored entries that a newer extractor corrects in an unchanged page, as they should stand."""
    corrected = {}
    for identity, seen in (outcome.entries or {}).items():
        if (old := stored.get(identity)) is None:
            continue
        entry, _ = compare(old, seen)
        if seen.size is None and entry.size is not None and not (seen.summary or seen.package):
            # What was stored as the size was something else, such as a counter.
            entry.size, entry.size_slack = None, 0
        if entry != old:
            corrected[identity] = entry
    return corrected


async def _retract(transaction: CrawlTransaction, outcome: Outcome, old: Content) -> tuple[list[Change], Content]:
    """Baseline removals of what the page never listed, and its old content as if it had been read aright."""
    read, listed = outcome.last_read, outcome.entries or {}
    is_whole = read is not None and read.complete and not (read.problems or read.window)
    # A package's entries pass from page to page, so only the end of a crawl can tell that one is gone.
    mistaken = {it for it in old.members if it not in listed and not it[1].startswith("/") and not package_of(it[0])}
    mistaken = mistaken if is_whole else set()
    stored = await transaction.entries.current(sorted(mistaken))
    removals = [Change("removed", entry, baseline=True) for entry in stored.values()]
    scopes = {(link.listing, SCOPE, link.section) for link in outcome.links if link.scope != outcome.page.link.scope}
    return removals, Content((old.members - mistaken) | listed.keys() | scopes, old.dropped)


def _without_promotions(listed: Set[Member], outcome: Outcome) -> Set[Member]:
    """A passed-over release that is now selected is news if it follows one that we index, as when a tag moves."""
    promoted = listed & {(listing, PASSED, "") for listing, kind, _ in outcome.entries or () if kind == "release"}
    indexed = [listing for listing, kind, _ in listed if kind == "release"] if promoted else []
    if not indexed:
        return listed
    oldest = min(map(listing_key, indexed))
    return listed - {marker for marker in promoted if listing_key(marker[0])[:-1] > oldest[:-1]}


def _content(outcome: Outcome, last_read: LastRead, old: Content) -> Content:
    others = {(link.listing, SCOPE, link.section) for link in outcome.links if link.scope != outcome.page.link.scope}
    if passed := set(outcome.passed):
        others.update((listing, PASSED, "") for listing in passed)
        others.update(member for member in old.members if member[0] in passed)
    others.update((listing, GONE, "") for listing in _gone(old, outcome))
    if not last_read.complete:
        others.update(old.members)
    # In the page's own order the keys lie side by side in memory and are mostly sorted, which makes them quick to pack.
    entries = outcome.entries or {}
    members = (entries | dict.fromkeys(others) if others else entries).keys()
    dropped = set() if last_read.window else {it for it in chain(old.dropped, old.members) if it not in members}
    return Content(members, dropped)


def _gone(old: Content, outcome: Outcome) -> set[str]:
    """The releases that the page passed over and stopped showing. A mirror may list nothing for a while."""
    passed = {listing for listing, kind, _ in old.members if kind in (PASSED, GONE)}
    if not passed:
        return passed
    indexed = (listing for listing, kind, _ in chain(old.members, outcome.entries or ()) if kind == "release")
    return passed.difference(indexed, outcome.passed)


def _without_overlap(outcomes: Sequence[Outcome]) -> Iterator[list[Outcome]]:
    """The outcomes, in groups in which no entry is listed twice, so that each comparison is against what is stored."""
    listed = [outcome.entries for outcome in outcomes if outcome.entries]
    if outcomes and (len(listed) < 2 or len(set[Identity]().union(*listed)) == sum(map(len, listed))):
        yield list(outcomes)
        return
    while outcomes:
        group, later, taken = [], [], set[Identity]()
        for outcome in outcomes:
            if taken.isdisjoint(outcome.entries or ()):
                taken.update(outcome.entries or ())
                group.append(outcome)
            else:
                later.append(outcome)
        yield group
        outcomes = later


class _Conflicts:
    """When two pages disagree about an entry, keep one and clear the other's ETag, so that it is parsed again."""

    def __init__(self, crawl: int) -> None:
        self._crawl = crawl
        # For the paged lists being read, the latest last: the pages loaded, and what they list.
        self._earlier: dict[int, tuple[set[int], set[Member]]] = {}

    async def uncontested(
        self, pages: Pages, page: PageRecord, last_read: LastRead, claims: list[_Claim]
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
            listed |= content.members
        loaded |= unloaded
        return listed

    async def _described_elsewhere(self, pages: Pages, page: PageRecord, claims: list[_Claim]) -> set[Member]:
        """In a reference manual the page that an entry's URL points into counts, as long as it lists the entry."""
        homes = {
            stored.identity: page_key(replace(page.link, url=home))
            for stored, _ in claims
            if (home := _home_of(stored)) and home != page.link.url and not stored.summary
        }
        if not homes:
            return set()
        ids = await pages.ids(homes.values())
        contents = await pages.contents(ids.values())
        return {identity for identity, key in homes.items() if key in ids and identity in contents[ids[key]].members}


def _home_of(entry: Entry) -> str | None:
    """The page that describes a symbol."""
    return entry.url.partition("#")[0] if entry.url and entry.kind == "symbol" else None
