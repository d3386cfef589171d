"""Looking around an address that a user gave, for a repository's metadata."""

from urllib.parse import unquote

from listwatch.extract.documents.parsing import parse_html
from listwatch.extract.repositories.base import folder_url
from listwatch.model.page import Link, Page
from listwatch.text.urls import resolve


def names_in(page: Page) -> set[str]:
    """The names of what a page links in its own folder."""
    folder = folder_url(page.url)
    targets = (resolve(folder, link.attributes["href"] or "") or "" for link in parse_html(page).css("a[href]"))
    names = {unquote(url.removeprefix(folder)).removesuffix("/") for url in targets if url.startswith(folder)}
    return {name for name in names if name and "/" not in name and "?" not in name}


def may_hold(page: Page, name: str) -> bool:
    """Whether it is worth a request to look for this name: the page links it, or could not be read."""
    return page.status != 200 or (name.encode() in page.body and name in names_in(page))


def look_at(page: Page, url: str) -> Page:
    """Another address, which has no body if it cannot be fetched."""
    return page.part(Link(url, api=True))
