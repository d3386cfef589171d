"""A tree of directory indexes: one scope a directory, named by its path below the start."""

from dataclasses import replace
from functools import lru_cache
from itertools import compress, repeat
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from listwatch.errors import NotRecognised
from listwatch.extract.base import TableExtractor
from listwatch.extract.documents.parsing import looks_like_json, signature_of
from listwatch.extract.downloads import DownloadExtractor, DownloadOptions
from listwatch.extract.rendering import RenderOptions
from listwatch.extract.sites.directory.data_index import looks_like_xml, read_json, read_xml
from listwatch.extract.sites.directory.doubts import settle_kinds
from listwatch.extract.sites.directory.download_pages import is_download_page
from listwatch.extract.sites.directory.index import IndexPage, Rows
from listwatch.extract.sites.directory.layouts.reader import LayoutReader
from listwatch.extract.sites.directory.markup.entries import explain
from listwatch.extract.sites.directory.markup.reader import read_html
from listwatch.extract.sites.directory.place import directory_url, ends_with, segments, url_segments
from listwatch.extract.sites.directory.symbolic_links import leads_in_a_circle
from listwatch.model.page import Extraction, Link, Page, TableExtraction
from listwatch.model.tables import EntryTable
from listwatch.text.urls import host_of

_WEB = ("http://", "https://")
#: The keys of what is remembered with a page.
_KINDS, _IS_ALIAS = "kinds", "is_alias"


class DirectoryOptions(RenderOptions, DownloadOptions):
    def has_quick_crawls(self) -> bool:
        return True


class DirectoryExtractor(DownloadExtractor, TableExtractor):
    """A web server's directory index."""

    Options = DirectoryOptions
    version = 3

    def __init__(self, options: DirectoryOptions) -> None:
        super().__init__(options)
        self._layouts = LayoutReader()

    def start(self) -> Extraction:
        return Extraction(links=[Link(self.options.url, path="")])

    def extract_table(self, page: Page) -> TableExtraction:
        link = page.link
        _check_address(page)
        directory = link.data.get("directory") or directory_url(page.url)
        if page.reading is None or not page.parts:
            page.reading = _read(page, directory, self._layouts)
        index: IndexPage = page.reading
        _check_shown_path(link, directory, index.shown_path)
        kinds = _settle_kinds(index, page, directory)
        prefix = f"{link.section}/" if link.section else ""
        result = Extraction(links=_subdirectories(index, link, prefix, directory), problems=index.problems)
        if kinds:
            result.to_remember[_KINDS] = kinds
        # Only a page that leads to others, or that follows one, can be part of a loop.
        if result.links or index.next_url or "directory" in link.data:
            result.signature = _signature(index)
        if (is_alias := _is_alias(page, directory, index, result.signature)) is not None:
            result.to_remember[_IS_ALIAS] = is_alias
        if is_alias:
            return TableExtraction.of(Extraction(is_alias=True, to_remember=result.to_remember))
        if index.next_url:
            result.links.append(replace(link, url=index.next_url, data={**link.data, "directory": directory}))
        return TableExtraction(result, _entries(index.rows, prefix, directory))

    def explain(self, page: Page) -> list[str]:
        if not _is_html(page):
            return []
        directory = page.link.data.get("directory") or directory_url(page.url)
        reading = read_html(page, directory)
        as_shown = dict(zip(reading.index.rows.name, reading.index.rows.is_directory, strict=True))
        corrections = [
            f"{name}: {'a directory' if is_directory else 'a file'} after all, by the server's answer"
            for name, is_directory in _settle_kinds(reading.index, page, directory).items()
            if is_directory != as_shown[name]
        ]
        return [*explain(reading.chosen, reading.readings), *corrections]

    def folder_of(self, start: Link) -> str:
        return directory_url(start.url) if "?" not in start.url else unquote(start.url).removesuffix("/") + "/"

    @classmethod
    def options_for_page(cls, page: Page) -> dict[str, Any] | None:
        try:
            index = _read_unprompted(page, LayoutReader())
        except NotRecognised:
            return None
        may_be_download_page = _is_html(page) and not index.kinds.announces and page.url.startswith(_WEB)
        if may_be_download_page and is_download_page(read_html(page, directory_url(page.url))):
            return None
        return {"url": page.link.url or page.url}

    @classmethod
    def read_saved(cls, page: Page) -> Extraction:
        index = _read_unprompted(page, _layouts_of_saved(host_of(page.url)))
        # Saved pages share a source, where two directories' "README" must not be taken for one file.
        path = url_segments(directory_url(page.url)) if page.url else segments(index.shown_path or "")
        host = host_of(page.url)
        listing = "/".join([host or "", *path, ""]) if host or path else ""
        entries = _entries(index.rows, "", page.url and directory_url(page.url))
        entries.listing = [listing] * len(entries)
        return Extraction(list(entries), problems=index.problems)


def _is_html(page: Page) -> bool:
    return not looks_like_json(page) and not looks_like_xml(page)


def _read(page: Page, directory: str, layouts: LayoutReader) -> IndexPage:
    if page.body == b"null\n" and page.content_type == "application/json; charset=utf-8":
        return IndexPage(Rows.of(()))  # Byte for byte how Caddy answers for an empty directory.
    if looks_like_json(page):
        return read_json(page, directory)
    if looks_like_xml(page):
        return read_xml(page, directory)
    index = layouts.read(page, directory)
    found = len(index.rows.name)
    if index.stated_count is not None and index.stated_count > found:
        raise NotRecognised(f"the index counts {index.stated_count:,} entries but shows {found:,}")
    return index


@lru_cache(maxsize=16)
def _layouts_of_saved(host: str | None) -> LayoutReader:
    """Pages that were saved from one host share what is learned of their layout, as those of a crawl do."""
    return LayoutReader()


def _read_unprompted(page: Page, layouts: LayoutReader) -> IndexPage:
    """Read a page that nobody has said is an index."""
    if not page.url.startswith(("http://", "https://")):
        page = replace(page, url="")
    index = _read(page, page.url and directory_url(page.url), layouts)
    if not index.rows.name and (looks_like_json(page) or "json" in page.content_type):
        raise NotRecognised("an empty JSON list does not show what it is a list of")
    return index


def _settle_kinds(index: IndexPage, page: Page, directory: str) -> dict[str, bool]:
    """Outside a crawl there is no server to ask, and what the page suggests stands."""
    if page.remembered is None:
        return {}
    site_marks = bool(page.link.section) and not page.link.data.get("unmarked")
    return settle_kinds(index, page, directory, page.remembered.get(_KINDS, {}), site_marks=site_marks)


def _is_alias(page: Page, directory: str, index: IndexPage, signature: str) -> bool | None:
    """Whether the directory is only a symbolic link to one above it. None if nothing suggests that."""
    if page.remembered is None or page.link.data.get("lister") or "directory" in page.link.data:
        return None
    known = page.remembered.get(_IS_ALIAS)
    if signature and signature in page.signatures_above:
        return leads_in_a_circle(page, directory, index.rows) if known is None else bool(known)
    # The directory above may have changed since it was read.
    return (leads_in_a_circle(page, directory, index.rows) or None) if known else None


def _check_address(page: Page) -> None:
    """Raises NotRecognised if a subdirectory redirects to another, whose files would be filed under this one."""
    link = page.link
    is_start = not (link.section or link.data)
    if page.url == link.url or is_start:
        return
    if link.data.get("lister") and "?" in link.url:
        wanted, given = (set(parse_qsl(urlsplit(url).query)) for url in (link.url, page.url))
        if not wanted <= given and not ends_with(url_segments(page.url), segments(link.section)[-1:]):
            raise NotRecognised(f"the directory redirects to another address, {page.url[:200]}")
        return
    asked, reached = (url_segments(directory_url(url)) for url in (link.url, page.url))
    is_on_a_mirror = host_of(page.url) != host_of(link.url) and ends_with(reached, segments(link.section))
    if reached != asked and not is_on_a_mirror:
        raise NotRecognised(f"the directory redirects to another address, {urlsplit(page.url).path[:200]}")


def _check_shown_path(link: Link, directory: str, shown_path: str | None) -> None:
    """Raises NotRecognised if a subdirectory's page has the title of another directory."""
    # A lister's title may give the script's own directory on every page.
    if shown_path is None or not link.section or link.data.get("lister"):
        return
    if shown_path == urlsplit(directory).path:
        return
    shown, address = segments(shown_path), url_segments(directory)
    if not (ends_with(shown, address) or _same_path(shown, link.data.get("shown") or segments(link.section))):
        raise NotRecognised(f'the page is the index of another directory, "{shown_path[:200]}"')


def _same_path(shown: list[str], wanted: list[str]) -> bool:
    return len(shown) == len(wanted) and ends_with(shown, wanted)


def _entries(rows: Rows, prefix: str, directory: str) -> EntryTable:
    paths = [prefix + name for name in rows.name]
    names = [name.rpartition("/")[2] for name in rows.name] if _lists_a_tree(rows) else rows.name
    urls: list[str | None] = list(rows.url)
    hosts = [host_of(directory)] * len(urls)
    if not (directory and all(map(str.startswith, rows.url, repeat(directory)))):
        urls = [url if url.startswith(_WEB) else None for url in rows.url]
        hosts = [url and host_of(url) for url in urls]
    entries = EntryTable.from_columns(
        ["dir" if it else "file" for it in rows.is_directory],
        paths,
        names,
        path=paths,
        size=rows.size,
        size_slack=rows.size_slack,
        modified=rows.modified,
        modified_slack=rows.modified_slack,
        sha256=rows.sha256,
        url=urls,
        host=hosts,
    )
    if any(rows.attrs):
        entries.attrs = [{} if is_dir else it or {} for it, is_dir in zip(rows.attrs, rows.is_directory, strict=True)]
    return entries


def _lists_a_tree(rows: Rows) -> bool:
    return "/" in "".join(rows.name)


def _subdirectories(index: IndexPage, link: Link, prefix: str, directory: str) -> list[Link]:
    rows = index.rows
    if not any(rows.is_directory):
        return []
    # Behind a proxy, only the parent's title tells what a subdirectory's should be.
    shown = segments(index.shown_path) if index.shown_path is not None else None
    proxied = shown is not None and not _same_path(shown, url_segments(directory))
    # Where a page lists a whole tree, an entry must not be listed by its own directory's page as well.
    unfolded = {name.partition("/")[0] for name in rows.name if "/" in name}
    links = []
    columns = zip(rows.name, rows.url, rows.modified, rows.attrs, strict=True)
    for name, url, modified, attrs in compress(columns, rows.is_directory):
        data: dict[str, Any] = {"shown": [*(shown or []), name]} if proxied else {}
        below = url.removeprefix(directory)
        is_plain_subdirectory = "?" not in below and below.count("/") == 1
        if link.data.get("lister") or not is_plain_subdirectory:
            data = {"lister": True}
        if not index.kinds.marks_directories:
            data["unmarked"] = True
        if name.partition("/")[0] not in unfolded:
            seconds = int(modified.timestamp()) if modified else None
            stamp = str((attrs or {}).get("modified_text", "") if seconds is None else seconds)
            path = prefix + name
            links.append(Link(url, section=path, path=path, data=data, stamp=stamp, stamp_time=seconds))
    return links


def _signature(index: IndexPage) -> str:
    """A hash of the rows, by which the crawl notices that a page repeats one that led to it."""
    rows = index.rows
    # Chains such as org/org/org/ are common, and look the same at every level.
    if not rows.name or (rows.is_directory == [True] and not index.next_url):
        return ""
    facts = zip(rows.name, rows.size, rows.modified, strict=True)
    return signature_of(f"{name}/{size}/{modified and modified.timestamp()}" for name, size, modified in facts)
