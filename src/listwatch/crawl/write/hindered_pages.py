"""Telling a drawn page whose script could not get its data from one that has stopped listing something."""

from listwatch.crawl.read.outcome import Outcome, name_some
from listwatch.crawl.write.contents import content_of
from listwatch.model.frontier import Content, LastRead
from listwatch.model.page import Link


def why_hindered(outcome: Outcome, seen: LastRead, old: Content) -> str | None:
    """Why the page is not taken, if it shows less than last time while a request is blocked that was not then."""
    if not outcome.newly_blocked or seen.window:
        return None
    has_lost_members = bool(old.members.without(content_of(outcome, seen, old).members))
    has_lost_pages = _further_pages(outcome, outcome.links) < _further_pages(outcome, outcome.stored_links)
    if not (has_lost_members or has_lost_pages):
        return None
    return (
        f"it lists less than before, and these requests are newly blocked: {name_some(outcome.newly_blocked)}. "
        "If the list does not need them, add them to render_skip"
    )


def _further_pages(outcome: Outcome, links: list[Link]) -> int:
    return sum(link.scope == outcome.page.link.scope for link in links)
