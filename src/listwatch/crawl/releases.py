"""What a crawl keeps about a package source's releases: what their list showed before, and which are pinned."""

from collections.abc import Iterable

from listwatch.crawl.plan import Plan
from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.releases import is_pinned_by
from listwatch.model.entry import Change, Entry, is_release, package_of
from listwatch.model.frontier import Novelty, PageRecord, scope_key
from listwatch.model.members import GONE, PASSED, SCOPE
from listwatch.model.page import ReleaseHistory
from listwatch.model.tables import ChangeTable
from listwatch.store.write.crawls import Crawl, CrawlTransaction
from listwatch.text.purl import parse_purl, project_of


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
        if latest.novelty == Novelty.NEWS:
            history.unread.add(latest.link.listing)
        elif latest.read_at is None or had_problem:
            history.outdated.add(latest.link.listing)
    return history


class Pins:
    """The releases that a source's `from` file pins."""

    def __init__(self, plan: Plan) -> None:
        # A file that cannot be read, as while it is being written, says nothing about the pins.
        self._are_known = bool(plan.start.pins) or not plan.start.problems
        self._pins = plan.start.pins
        self._versions: dict[str, list[str]] = {}
        for purl in map(parse_purl, plan.start.pins):
            self._versions.setdefault(str(purl.project), []).append(purl.version or "")

    async def renew(self, transaction: CrawlTransaction) -> None:
        """Mark the stored releases that are pinned, and no others."""
        if self._are_known:
            marked = await transaction.entries.pin_marks(list(self._versions))
            transaction.entries.mark_pinned([it for it, was in marked.items() if was and not self._has(it)], False)
            transaction.entries.mark_pinned([it for it, was in marked.items() if not was and self._has(it)], True)

    async def list_missing(self, transaction: CrawlTransaction) -> None:
        """Keep a `pin` entry for each pinned release that the registry does not list, so that a search finds it."""
        if not self._are_known:
            return
        listed, stored = await transaction.entries.pinned_releases(), await transaction.entries.pin_entries()
        by_project: dict[str, list[str]] = {}
        for package in listed:
            by_project.setdefault(project_of(package), []).append(package)
        missing = {
            pin for pin in self._pins if not any(is_pinned_by(it, pin) for it in by_project.get(project_of(pin), ()))
        }
        changes = [Change("removed", entry, baseline=True) for entry in stored if entry.key not in missing]
        added = sorted(missing - {entry.key for entry in stored})
        changes += [Change("added", _pin_entry(pin), baseline=True) for pin in added]
        if changes:
            await transaction.log([ChangeTable.of(changes)])
            transaction.entries.mark_pinned(added, True)

    def mark_new(self, transaction: CrawlTransaction, listings: Iterable[str]) -> None:
        if self._versions:
            packages = filter(None, map(package_of, set(listings)))
            transaction.entries.mark_pinned(sorted(set(filter(self._has, packages))), True)

    def _has(self, package: str) -> bool:
        purl = parse_purl(package)
        fits = ecosystem_of(purl.type).fits_pin
        return any(fits(purl.version or "", pin) for pin in self._versions.get(str(purl.project), ()))


def _pin_entry(pin: str) -> Entry:
    purl = parse_purl(pin)
    return Entry("pin", pin, f"{purl.name}@{purl.version}", listing=pin)
