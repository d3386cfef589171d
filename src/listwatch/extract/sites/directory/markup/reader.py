"""Reading any HTML directory index: the steps from a page to its rows."""

import re
from dataclasses import dataclass, field

from selectolax.lexbor import LexborHTMLParser

from listwatch.errors import NotRecognised
from listwatch.extract.documents.advice import advice_for, is_forge
from listwatch.extract.documents.next_link import next_links
from listwatch.extract.documents.parsing import base_url, describe, parse_markup
from listwatch.extract.sites.directory.data_index import read_embedded
from listwatch.extract.sites.directory.heading import Heading, read_heading
from listwatch.extract.sites.directory.index import IndexPage, KindEvidence, Rows
from listwatch.extract.sites.directory.markup import completeness
from listwatch.extract.sites.directory.markup.choosing import choose_blocks
from listwatch.extract.sites.directory.markup.entries import check_directory, rows_of
from listwatch.extract.sites.directory.markup.lines import read_blocks
from listwatch.extract.sites.directory.markup.listing_block import read_block
from listwatch.extract.sites.directory.markup.recognition import is_empty_listing, is_listing
from listwatch.extract.sites.directory.markup.records import BlockRows, Header, ListedRow
from listwatch.extract.sites.directory.markup.rows.relabelled import add_relabelled_rows
from listwatch.extract.sites.directory.place import Place
from listwatch.model.page import Page
from listwatch.text.downloads import is_download

#: All that Go's file server says of an empty directory.
_BARE_EMPTY = re.compile(r"(?:<!doctype html>\s*<meta [^<>]*>\s*)?<pre>\n</pre>\s*", re.IGNORECASE)


@dataclass(slots=True)
class HtmlReading:
    """An index, and how the reader came by it."""

    index: IndexPage
    heading: Heading
    place: Place
    #: The blocks that the rows are from, the main one first; and all blocks of the page.
    chosen: list[BlockRows] = field(default_factory=list)
    readings: list[BlockRows] = field(default_factory=list)


def read_html(page: Page, directory: str, text: str | None = None) -> HtmlReading:
    """Read the index of `directory`, from `text` if that stands in for the page's. Raises NotRecognised."""
    text = page.text if text is None else text
    tree = parse_markup(text + completeness.END_MARK)
    heading = read_heading(tree, directory)
    base = base_url(page, tree)
    place = Place(page.url, directory, _start_of_links(page, tree, base, directory), heading.path)
    if _BARE_EMPTY.fullmatch(text):
        return HtmlReading(IndexPage(Rows.of(())), heading, place)
    readings = _read_blocks(tree, place, heading)
    chosen = choose_blocks(readings, place, heading)
    is_index = is_listing(chosen, readings, heading) if chosen else is_empty_listing(tree, readings, heading)
    has_rows = bool(chosen) and is_index
    if not has_rows and (embedded := read_embedded(tree, directory)):
        return HtmlReading(embedded, heading, place)
    is_for_another_type = is_forge(tree) or (not chosen and advice_for(tree, scripts=False))
    if not is_index or is_for_another_type:
        advice = advice_for(tree)
        tree.strip_tags(["script", "style"])
        raise NotRecognised(f"expected a directory index, but got {describe(tree)}{advice}")
    completeness.check_not_cut_short(tree, text, chosen, readings)
    check_directory(chosen, readings, place, page.link)
    add_relabelled_rows(chosen)
    rows, problems = rows_of(chosen, place)
    problems += completeness.unreadable_rows(chosen, readings)
    listed = {row.target.url for reading in chosen for row in reading.rows if _is_no_pager(row)}
    next_url = _next_page([url for url in next_links(tree, page.url, base) if url not in listed], directory)
    index = IndexPage(Rows.of([row for row in rows if row.url != next_url]), heading.path, next_url, problems)
    index.kinds = _kind_evidence(chosen, readings, heading)
    if not next_url and not page.next_url:
        index.problems += completeness.rows_out_of_reach(tree, readings)
        index.stated_count = None if "?" in page.url else completeness.stated_count(tree)
    return HtmlReading(index, heading, place, chosen, readings)


def _kind_evidence(chosen: list[BlockRows], readings: list[BlockRows], heading: Heading) -> KindEvidence:
    directories = [row for reading in chosen for row in reading.rows if row.is_directory]
    return KindEvidence(
        marks_directories=not all(row.is_guessed for row in directories),
        announces=heading.announces,
        marks_parent=any(reading.marks_parent for reading in readings),
        guessed={
            row.target.name: (row.size_in_bytes, row.size.slack if row.size else 0)
            for row in directories
            if row.is_guessed
        },
    )


def _start_of_links(page: Page, tree: LexborHTMLParser, base: str, directory: str) -> str:
    """The address against which the page's relative links are resolved.

    Given /pub without a redirect, some servers link to "pub/file" and others, wrongly, to "file".
    """
    start, _, query = base.partition("?")
    last = start.rpartition("/")[2]
    if base != page.url or not last:
        return start
    if not directory.endswith(f"/{last}/"):
        return directory if start == directory + last else start
    through_own_name = re.compile(rf"(?:\./)?{re.escape(last)}/.")
    links_rightly = any(through_own_name.match(node.attrs.get("href") or "") for node in tree.css("a[href]"))
    is_script = bool(query and tree.css_first('a[href*="?"]'))
    return start if links_rightly or is_script else directory


def _read_blocks(tree: LexborHTMLParser, place: Place, heading: Heading) -> list[BlockRows]:
    readings: list[BlockRows] = []
    header: Header | None = None
    headed_tag = ""
    for block in read_blocks(tree, place):
        # A header goes with the first list after it and with lists like that one, but not with a readme's.
        reading = read_block(block, place, header if headed_tag in ("", block.tag) else None, heading)
        if reading.header:
            header, headed_tag = reading.header, ""
        if header and not headed_tag and reading.has_columns:
            headed_tag = block.tag
        readings.append(reading)
    return readings


def _is_no_pager(row: ListedRow) -> bool:
    """A directory may be called "next" or "2", and the link to a download may say "Next"."""
    return row.named or (is_download(row.target.name) and not row.target.has_query)


def _next_page(urls: list[str], directory: str) -> str | None:
    """Which of a pager's links continues the index. Raises NotRecognised if it goes on where we may not follow."""
    if not directory:
        return None
    for url in urls:
        if url.startswith((directory, directory[:-1] + "?")):
            return url
    if elsewhere := [url for url in urls if "?" in url]:
        raise NotRecognised(f"the index goes on at an address outside its directory, {elsewhere[0][:200]}")
    return None
