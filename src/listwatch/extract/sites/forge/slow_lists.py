"""Reading a page of releases in smaller pages. GitHub gives up after 10 s where releases have many assets."""

from dataclasses import replace

from listwatch.extract.sites.forge.releases import ForgeRelease, read_releases
from listwatch.extract.sites.forge.repository import Api
from listwatch.model.page import Link, Page

#: The statuses with which GitHub gives up.
TIMED_OUT = (502, 504)
#: Each divides the one before, so the same releases can be asked for in any of them.
_SMALLER_SIZES = (25, 5)


def releases_of(answer: Page, page: Page) -> list[ForgeRelease]:
    """The releases in `answer`. If that timed out, the same releases are fetched as further parts of `page`."""
    if answer.status not in TIMED_OUT:
        return read_releases(answer)
    api, number = Api(*answer.link.data["api"]), answer.link.data["number"]
    skipped, releases = (number - 1) * api.page_size, list[ForgeRelease]()
    for size in _SMALLER_SIZES:
        # The last size is retried, and then fails the page.
        link = replace(answer.link, tolerated=() if size == _SMALLER_SIZES[-1] else TIMED_OUT)
        while part := _part(page, replace(link, url=api.list_url((skipped + len(releases)) // size + 1, size))):
            more = read_releases(part)
            releases += more
            if len(more) < size or len(releases) >= api.page_size:
                return releases
    return releases


def _part(page: Page, link: Link) -> Page | None:
    """None if it timed out."""
    part = page.part(link)
    # We count the pages ourselves, so the crawl need not worry that the header's next page was not read.
    part.next_url = ""
    return None if part.status in TIMED_OUT else part
