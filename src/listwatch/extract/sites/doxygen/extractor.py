"""The `doxygen` source type."""

import re
from typing import Any

from listwatch.extract.base import Extractor
from listwatch.extract.documents.parsing import base_url, markup_of, page_text, parse_markup
from listwatch.extract.sites.doxygen.copied import read_copied
from listwatch.extract.sites.doxygen.markup import check_whole, read_reference, release_of
from listwatch.extract.sites.doxygen.site import SCRIPT, links_of_page, links_of_script, stem_of
from listwatch.extract.sites.doxygen.symbols import entries_of
from listwatch.model.page import Extraction, Page
from listwatch.text.strings import decode_file


class DoxygenExtractor(Extractor):
    """The symbols of a site that Doxygen wrote. The whole site is one scope, since symbols move between pages."""

    def extract(self, page: Page) -> Extraction:
        if page.link.role == SCRIPT:
            return Extraction(links=links_of_script(page_text(page), page.url))
        text = markup_of(page)
        tree = parse_markup(text)
        check_whole(tree, text)
        reference = read_reference(tree, text, page.url, stem_of(page.url))
        return Extraction(entries_of(reference), links_of_page(tree, page.url, base_url(page, tree)))

    @classmethod
    def options_for_page(cls, page: Page) -> dict[str, Any] | None:
        text = markup_of(page)
        return None if release_of(parse_markup(text), text) is None else {"url": page.link.url or page.url}

    @classmethod
    def read_saved(cls, page: Page) -> Extraction:
        text = decode_file(page.body)
        if re.search(r"<(?:!doctype html|html|body|head)[\s>]", text[:4096], re.IGNORECASE):
            text = markup_of(page)
            tree = parse_markup(text)
            check_whole(tree, text)
            is_fetched = page.url.startswith(("http://", "https://"))
            reference = read_reference(tree, text, page.url, stem_of(page.url) if is_fetched else "")
        else:
            reference = read_copied(text, page.url)
        return Extraction(entries_of(reference, alone=True))
