"""What a page is remembered to list, given what it shows now and what it listed before."""

from collections.abc import Set

from listwatch.crawl.read.outcome import Outcome
from listwatch.ecosystems.releases import listing_key
from listwatch.model.frontier import Content, LastRead
from listwatch.model.members import GONE, PASSED, SCOPE, Member, Members


def content_of(outcome: Outcome, last_read: LastRead, old: Content) -> Content:
    """The page's members as they are to be stored, and those that it has dropped since its scope was last settled."""
    others = scopes_below(outcome)
    others.update((outcome.page.link.listing, SCOPE, section) for section in outcome.passed_sections)
    if passed := set(outcome.passed):
        others.update((listing, PASSED, "") for listing in passed)
        others.update(member for member in old.members if member[0] in passed)
    others.update((listing, GONE, "") for listing in _gone(old, outcome))
    if not last_read.complete:
        others.update(old.members)
    members = Members(others, outcome.members.groups) if others else outcome.members
    if last_read.window:
        return Content(members)
    return Content(members, old.members.without(members) | {it for it in old.dropped if it not in members})


def scopes_below(outcome: Outcome) -> set[Member]:
    """The other scopes that the page links."""
    return {(link.listing, SCOPE, link.section) for link in outcome.links if link.scope != outcome.page.link.scope}


def without_promotions(listed: Members, outcome: Outcome) -> Set[Member]:
    """`listed`, less the releases that count as news although the page showed them before.

    A release that was passed over and is now selected is news if it is later than an indexed one, as when a tag moves.
    """
    promoted = listed.listings_with(PASSED) & outcome.members.listings_with("release")
    if not (promoted and (indexed := listed.listings_with("release"))):
        return listed
    oldest = min(map(listing_key, indexed))
    return listed - {(listing, PASSED, "") for listing in promoted if listing_key(listing)[:-1] > oldest[:-1]}


def _gone(old: Content, outcome: Outcome) -> set[str]:
    """The releases that the page passed over and stopped showing. A mirror may list nothing for a while."""
    if not (passed := old.members.listings_with(PASSED, GONE)):
        return passed
    return passed.difference(*(it.listings_with("release") for it in (old.members, outcome.members)), outcome.passed)
