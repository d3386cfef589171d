"""A tree of directory indexes: one scope a directory, named by its path below the start."""

from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from listwatch.errors import NotRecognised
from listwatch.extract.base import Extractor
from listwatch.extract.documents.parsing import looks_like_json, signature_of
from listwatch.extract.sites.directory.data_index import looks_like_xml, read_json, read_xml
from listwatch.extract.sites.directory.html_index import read_html
from listwatch.extract.sites.directory.index import IndexPage, Row
from listwatch.extract.sites.directory.place import directory_url, ends_with, segments, url_segments
from listwatch.model.entry import Entry, dir_entry, file_entry
from listwatch.model.page import Extraction, Link, Page
from listwatch.text.urls import host_of


class DirectoryExtractor(Extractor):
    """A web server's directory index."""

    def start(self) -> Extraction:
        return Extraction(links=[Link(self.options.url, path="")])

    def extract(self, page: Page) -> Extraction:
        link = page.link
        _check_address(page)
        directory = link.data.get("directory") or directory_url(page.url)
        index = _read(page, directory)
        _check_shown_path(link, directory, index.shown_path)
        prefix = f"{link.section}/" if link.section else ""
        host = host_of(directory)
        result = Extraction([_entry(row, prefix, host) for row in index.rows], signature=_signature(index))
        # Behind a proxy, only the parent's title tells what a subdirectory's should be.
        shown = segments(index.shown_path) if index.shown_path is not None else None
        proxied = shown is not None and not _same_path(shown, url_segments(directory))
        for row in index.rows:
            if row.is_directory:
                data = {"shown": [*(shown or []), row.name]} if proxied else {}
                result.links.append(Link(row.url, section=prefix + row.name, path=prefix + row.name, data=data))
        if index.next_url:
            result.links.append(replace(link, url=index.next_url, data={**link.data, "directory": directory}))
        return result

    @classmethod
    def options_for_page(cls, page: Page) -> dict[str, Any] | None:
        try:
            _read_unprompted(page)
        except NotRecognised:
            return None
        return {"url": page.link.url or page.url}

    @classmethod
    def read_saved(cls, page: Page) -> Extraction:
        index = _read_unprompted(page)
        # Saved pages share a source, where two directories' "README" must not be taken for one file.
        path = url_segments(directory_url(page.url)) if page.url else segments(index.shown_path or "")
        host = host_of(page.url)
        listing = "/".join([host or "", *path, ""]) if host or path else ""
        return Extraction([replace(_entry(row, "", host), listing=listing) for row in index.rows])


def _read(page: Page, directory: str) -> IndexPage:
    if page.body == b"null\n" and page.content_type == "application/json; charset=utf-8":
        return IndexPage([])  # Byte for byte how Caddy answers for an empty directory.
    if looks_like_json(page):
        return read_json(page, directory)
    return read_xml(page, directory) if looks_like_xml(page) else read_html(page, directory)


def _read_unprompted(page: Page) -> IndexPage:
    """Read a page that nobody has said is an index."""
    if not page.url.startswith(("http://", "https://")):
        page = replace(page, url="")
    index = _read(page, page.url and directory_url(page.url))
    if not index.rows and (looks_like_json(page) or "json" in page.content_type):
        raise NotRecognised("an empty JSON list does not show what it is a list of")
    return index


def _check_address(page: Page) -> None:
    """Only the start may redirect elsewhere: below it, the other directory's files would be filed under this one."""
    link = page.link
    if page.url == link.url or not (link.section or link.data):
        return
    asked, reached = (url_segments(directory_url(url)) for url in (link.url, page.url))
    other_host = host_of(page.url) != host_of(link.url)
    if reached != asked and not (other_host and ends_with(reached, segments(link.section))):
        raise NotRecognised(f"the directory redirects to another address, {urlsplit(page.url).path[:200]}")


def _check_shown_path(link: Link, directory: str, shown_path: str | None) -> None:
    if shown_path is None or not link.section:
        return
    shown, address = segments(shown_path), url_segments(directory)
    if not (ends_with(shown, address) or _same_path(shown, link.data.get("shown") or segments(link.section))):
        raise NotRecognised(f'the page is the index of another directory, "{shown_path[:200]}"')


def _same_path(shown: list[str], wanted: list[str]) -> bool:
    return len(shown) == len(wanted) and ends_with(shown, wanted)


def _entry(row: Row, prefix: str, host: str | None) -> Entry:
    url = row.url if row.url.startswith(("http://", "https://")) else None
    make = dir_entry if row.is_directory else file_entry
    return make(
        prefix + row.name,
        size=row.size,
        size_slack=row.size_slack,
        modified=row.modified,
        modified_slack=row.modified_slack,
        url=url,
        host=host or (host_of(url) if url else None),
        attrs={} if row.is_directory else dict(row.attrs),
    )


def _signature(index: IndexPage) -> str:
    # Chains such as org/org/org/ are common, and look the same at every level.
    if not index.rows or (len(index.rows) == 1 and index.rows[0].is_directory and not index.next_url):
        return ""
    return signature_of(f"{row.name}/{row.is_directory}/{row.size}/{row.modified}" for row in index.rows)
