"""The extractor of `custom` sources, which decides whether a page is a listing at all."""

from dataclasses import replace
from functools import cached_property

from listwatch.errors import NotRecognised
from listwatch.extract.base import TableExtractor
from listwatch.extract.documents.parsing import describe, looks_like_json, parse_html, parse_json, signature_of
from listwatch.extract.sites.custom.embedded import embedded_json
from listwatch.extract.sites.custom.entries import EntryReader
from listwatch.extract.sites.custom.html_view import HtmlSelectors, HtmlView
from listwatch.extract.sites.custom.json_view import JsonView
from listwatch.extract.sites.custom.lines_view import LinesView
from listwatch.extract.sites.custom.links import follow_links, is_later_page, next_link
from listwatch.extract.sites.custom.options import CustomOptions
from listwatch.extract.sites.custom.view import View
from listwatch.model.page import Extraction, Link, Page, TableExtraction
from listwatch.model.tables import EntryTable
from listwatch.text.compression import Unpacker, compression_of
from listwatch.text.sizes import format_size

#: The most that a packed file may hold. A sitemap may have 50 MB.
_MAX_UNPACKED = 64 * 1024**2


class CustomExtractor(TableExtractor):
    Options = CustomOptions
    options: CustomOptions
    version = 3
    states_addresses = True

    def __init__(self, options: CustomOptions) -> None:
        super().__init__(options)
        self._reader = EntryReader(options)
        self._html_faults = options.faults("html")
        self.parses_html = not options.syntax

    def extract_table(self, page: Page) -> TableExtraction:
        options = self.options
        if not page.url:
            page = replace(page, url=options.url)
        if name := compression_of(page.body):
            page = _unpacked(page, name)
            # The limit on HTML's nesting was applied to the packed bytes.
            if not options.syntax and (options.in_script or not looks_like_json(page) or self._json_faults):
                raise NotRecognised(f"the {name} data is read only as JSON, or with `syntax` as XML or lines")
        problems: list[str] = []
        view = self._view(page, problems)
        entries = self._reader.read(view, problems) if view.count else EntryTable.of(())
        links = follow_links(page, view, options, problems)
        onward = next_link(page, view, options, problems)
        found = Extraction(links=links, window=options.window, problems=problems)
        is_later = is_later_page(page.link)
        if view.count or links:
            if not (onward or page.next_url or problems):
                problems += self._unfollowed(view, links, entries)
            if onward or is_later or page.next_url:
                found.signature = signature_of([*entries.key, *(link.url for link in links)])
        elif view.marked_empty or ((is_later or page.next_url) and not options.empty and view.is_bare_list()):
            # An empty page ends the guessing. A link that the site gives may still lead to rows, but some sites
            # give one for ever, so a second empty page ends the list too.
            if not (onward and options.next):
                return TableExtraction(found, entries)
            onward.if_missing = "end"
            found.signature = signature_of([])
        elif onward and options.next:
            # The pages beyond can still be read; the problem keeps this one's rows from being removed.
            problems.append(self._why_not_a_listing(view))
            found.signature = signature_of([])
        else:
            raise NotRecognised(self._why_not_a_listing(view))
        if onward:
            links.append(onward)
        return TableExtraction(found, entries)

    def _unfollowed(self, view: View, links: list[Link], entries: EntryTable) -> list[str]:
        """A problem, if the page shows that its list goes on though the source's keys lead no further."""
        options = self.options
        if options.window or not options.check_paging:
            return []
        sign = view.continuation({*(link.url for link in links), *filter(None, entries.url)})
        if not sign:
            return []
        remedy = (
            f"`next` ({options.next!r}) selects no link to the rest" if options.next else "set `next` or `page_param`"
        )
        return [
            f"the list is incomplete, as the page shows {sign}: {remedy}. To watch its first page alone, set "
            "window = true; if that is no next page, set check_paging = false"
        ]

    def _view(self, page: Page, problems: list[str]) -> View:
        options = self.options
        if page.body[:1].isspace() and (trimmed := page.body.lstrip()).startswith(b"<?xml"):
            # A template often leaves a blank line before the declaration, which names the encoding only at the start.
            page = replace(page, body=trimmed)
        if options.syntax == "xml":
            from listwatch.extract.sites.custom.xml_view import XmlView

            return XmlView(page, options)
        if options.syntax == "lines":
            return LinesView(page, options, problems)
        if options.in_script:
            return JsonView(*embedded_json(page, options.script, options.script_after), options, page.link)
        if looks_like_json(page):
            if not self._json_faults:
                return JsonView(parse_json(page), page.url, options, page.link)
            if "html" not in page.content_type.lower():
                raise NotRecognised(f"got JSON, but the selectors are CSS ({self._json_faults[0]})")
        if self._html_faults:
            raise NotRecognised(f"got {describe(parse_html(page))}, not the JSON that the selectors are written for")
        return HtmlView(page, self._html_selectors)

    @cached_property
    def _json_faults(self) -> list[str]:
        return self.options.faults("json")

    @cached_property
    def _html_selectors(self) -> HtmlSelectors:
        return HtmlSelectors(self.options)

    def _why_not_a_listing(self, view: View) -> str:
        follow, empty = self.options.follow, self.options.empty
        reasons = [view.why_no_rows()]
        if follow:
            reasons.append(f"`follow` ({follow!r}) finds no link")
        if empty:
            reasons.append(f"`empty` ({empty!r}) does not match")
        else:
            reasons.append("if the page truly lists nothing, set `empty` to what marks such a page")
        return "; ".join(reasons)


def _unpacked(page: Page, name: str) -> Page:
    """What a .gz or .xz file holds, as sitemaps and file lists often are. `name` is its format's."""
    unpacker, body = Unpacker(), bytearray()
    try:
        for piece in unpacker.feed(page.body):
            body += piece
            if len(body) > _MAX_UNPACKED:
                raise NotRecognised(f"the {name} data holds over {format_size(_MAX_UNPACKED)}")
        unpacker.finish()
    except ValueError as error:
        raise NotRecognised(str(error)) from None
    return replace(page, body=bytes(body), content_type="")
