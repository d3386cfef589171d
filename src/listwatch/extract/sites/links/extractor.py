"""An ordinary page with downloads: each link to a file is an entry."""

from dataclasses import replace
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from listwatch.errors import NotRecognised
from listwatch.extract.documents.advice import advice_for
from listwatch.extract.documents.next_link import next_page_of_list
from listwatch.extract.documents.parsing import base_url, describe, is_cut_short, parse_html, signature_of, text_of
from listwatch.extract.downloads import DownloadExtractor, DownloadOptions
from listwatch.extract.rendering import RenderOptions
from listwatch.extract.sites.links.entries import entries_of
from listwatch.extract.sites.links.layout import Layout
from listwatch.extract.sites.links.offers import Offer, find_offers
from listwatch.extract.sites.links.single_file import is_plainly_a_file, single_entry
from listwatch.model.page import Extraction, Link, Page

_LATER_PAGE = "next"


class LinksOptions(RenderOptions, DownloadOptions):
    check_end: bool = True
    """False for a page that never has its closing tags, so that it is not taken for one that was cut short."""


class LinksExtractor(DownloadExtractor):
    """A download page, or a single file."""

    Options = LinksOptions
    options: LinksOptions
    states_addresses = True
    replaces_entries = True

    def start(self) -> Extraction:
        return Extraction(links=[Link(self.options.url, method="auto")])

    def extract(self, page: Page) -> Extraction:
        if page.head:
            return Extraction([single_entry(page, page.head)])
        page = replace(page, url=page.url or self.options.url)
        tree = parse_html(page)
        layout, offers = _read(page, tree)
        if not offers and page.link.role != _LATER_PAGE:
            raise NotRecognised(f"got {describe(tree)}, which links to no download{advice_for(tree)}")
        if self.options.check_end and is_cut_short(page):
            raise NotRecognised("the page seems cut short; if it never has its closing tags, set check_end = false")
        found = Extraction(entries_of(layout, offers))
        onward = next_page_of_list(tree, page.url, base_url(page, tree), {offer.url for offer in offers})
        if onward:
            found.links.append(Link(onward, role=_LATER_PAGE))
        if onward or page.link.role == _LATER_PAGE:
            found.signature = signature_of(entry.key for entry in found.entries)
        return found

    def explain(self, page: Page) -> list[str]:
        if page.head:
            unasked = "the file was not asked for its size and time, since `allow_hosts` does not name its host"
            return [] if page.status == 200 else [unasked]
        layout, offers = _read(page, parse_html(page))
        offered = {id(offer.anchor) for offer in offers}
        others = (anchor.href for anchor in layout.anchors if id(anchor) not in offered)
        return [f"left out, as no download: {href[:200]}" for href in dict.fromkeys(others)]

    @classmethod
    def options_for_page(cls, page: Page) -> dict[str, Any] | None:
        keys = {"url": page.link.url or page.url}
        if page.head:
            return keys if is_plainly_a_file(page, page.head) else None
        tree = parse_html(page)
        if not page.url or advice_for(tree, scripts=False) or _is_index_of_a_tree(tree) or not _read(page, tree)[1]:
            return None
        return {**keys, "check_end": False} if is_cut_short(page) else keys


def _read(page: Page, tree: LexborHTMLParser) -> tuple[Layout, list[Offer]]:
    layout = Layout(tree.root)
    return layout, find_offers(layout.anchors, layout.text, base_url(page, tree))


def _is_index_of_a_tree(tree: LexborHTMLParser) -> bool:
    """Whether the page is a directory's, whose subdirectories this type would leave unwatched in silence."""
    if not text_of(tree.css_first("title")).lower().startswith(("index of", "directory listing")):
        return False
    return any(text_of(link).endswith("/") and text_of(link).strip("./") for link in tree.css("a[href]"))
