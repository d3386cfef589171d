"""Completing a slice of a repository's index: builds that share a name, and packages that were not parsed again."""

from dataclasses import replace

from listwatch.crawl.read.outcome import Outcome
from listwatch.crawl.write.matching import PageMatch
from listwatch.model.compare import contents_differ
from listwatch.model.entry import Entry
from listwatch.model.frontier import Content
from listwatch.model.members import Members
from listwatch.store.write.pages import Pages
from listwatch.text.purl import build_name, parse_purl


def keep_unchanged_packages(outcome: Outcome, old: Content) -> None:
    """Add to the outcome's members what the slice listed of the packages that were not parsed again."""
    if names := outcome.unchanged_packages:
        kept = {group: keys for group, keys in old.members.groups.items() if build_name(group[0]) in names}
        outcome.members = Members((), kept | outcome.members.groups)


async def set_namesakes_apart(pages: Pages, outcome: Outcome, match: PageMatch, old: Content) -> bool:
    """Add the suite to the listing of each build whose name and version another suite has for another file.

    Neither is a mutation of the other. A build keeps that listing for as long as it stays. Returns whether the
    outcome's entries have changed.
    """
    if not outcome.distro:
        return False
    listed = old.members.listings_with("release")
    apart = {_in_suite(listing, None): listing for listing in listed if "&distro=" in listing}
    if rivals := [stored for stored, seen in match.pairs() if _is_other_file(stored, seen) and seen.key not in listed]:
        others = await pages.contents(await pages.in_slice(outcome.page.link.slice or 0))
        for stored in rivals:
            if any(stored.identity in content.members for content in others.values()):
                apart[stored.listing] = _in_suite(stored.listing, outcome.distro)
    entries = match.entries
    if apart.keys().isdisjoint(entries.listing):
        return False
    entries.listing = [apart.get(listing, listing) for listing in entries.listing]
    # A release's key is its listing.
    entries.key = [listing if kind == "release" else key for listing, kind, key in entries.identities()]
    outcome.members = Members.of(entries)
    return True


def _is_other_file(stored: Entry, seen: Entry) -> bool:
    return seen.kind == "release" and stored.url != seen.url and contents_differ(stored, seen)


def _in_suite(listing: str, distro: str | None) -> str:
    return str(replace(parse_purl(listing), distro=distro))
