"""The `filesearch` type: a search's result pages. The hosts in the results belong to others, and are never linked."""

import re
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field

from listwatch.errors import NotRecognised
from listwatch.extract.base import Extractor, Options
from listwatch.extract.documents.next_link import next_links
from listwatch.extract.documents.parsing import (
    base_url,
    describe,
    looks_like_json,
    parse_html,
    parse_json,
    signature_of,
)
from listwatch.extract.sites.filesearch.results import flat_text, read_answer, read_rows, without_duplicates
from listwatch.model.entry import Entry
from listwatch.model.page import Extraction, Link, Page
from listwatch.text.urls import host_of, parameter_of, resolve, with_parameter

_SITE = "files.leakix.net"
_HEADING = "file search engine"
_MARKUP = re.compile(r"\s*<")
_NO_RESULTS = re.compile(r"\b(?:(?:no|0) (?:more |matching )?(?:results?|files|matches)|nothing (?:was )?found)\b")
_FAULT = re.compile(r"\b(?:error|invalid|failed|unavailable|maintenance|timed out|too many|rate limit|try again later)")
_FURNITURE = re.compile(r"(?:file search engine|leakix|search|syntax|fields|api|prev(?:ious)?|next|page|[\W\d])*+")
_FOOTER = re.compile(r"©|copyright|powered by")


class FilesearchOptions(Options):
    page_param: str | None = Field(default=None, min_length=1)
    """The query parameter that numbers the pages, for a site that shows no next link."""
    first_page: int = Field(default=0, ge=0)
    """The number of the page at `url`, unless `url` holds the parameter itself."""


class FilesearchExtractor(Extractor):
    """A result page of LeakIX's file search, HTML or JSON."""

    Options = FilesearchOptions

    def extract(self, page: Page) -> Extraction:
        if page.link.if_missing == "end" and not page.body:
            return Extraction(window=True)  # The operator's other API ends a list with 204.
        entries, onward = _read(page)
        if not entries:
            return Extraction(window=True)
        links = [Link(url) for url in onward if _origin(url) == _origin(page.url)][:1]
        if not links and self.options.page_param:
            links = [Link(self._next_numbered(page.url), if_missing="end")]
        return Extraction(entries, links, window=True, signature=signature_of(entry.key for entry in entries))

    def _next_numbered(self, url: str) -> str:
        shown = parameter_of(url, self.options.page_param)
        number = int(shown) if re.fullmatch("[0-9]{1,9}", shown) else self.options.first_page
        return with_parameter(url, self.options.page_param, str(number + 1))

    @classmethod
    def options_for_url(cls, url: str) -> dict[str, Any] | None:
        return {"url": url} if host_of(url) == _SITE else None

    @classmethod
    def options_for_page(cls, page: Page) -> dict[str, Any] | None:
        try:
            cls.read_saved(page)
        except NotRecognised:
            return None
        return {"url": page.link.url or page.url}

    @classmethod
    def read_saved(cls, page: Page) -> Extraction:
        entries, _ = _read(page)
        # Many APIs answer {"status": "success"}.
        if not entries and looks_like_json(page) and parse_json(page).keys() != {"status", "data"}:
            raise NotRecognised("the JSON holds no search results")
        return Extraction(entries, window=True)


def _read(page: Page) -> tuple[list[Entry], list[str]]:
    """The results, and the addresses that the page gives for the next."""
    if looks_like_json(page):
        answer = parse_json(page)
        entries = read_answer(answer)
        following = answer.get("next")
        url = resolve(page.url, following) if isinstance(following, str) and "?" in following else None
        return without_duplicates(entries), [url] if url and url != page.url else []
    text, tree = page.text, parse_html(page)
    is_html = "html" in page.content_type.lower() or _MARKUP.match(text)
    text = flat_text(tree) if is_html else "\n".join(text.replace("\t", "\n").splitlines())
    entries = read_rows(text)
    if not entries and not _is_empty_result(text):
        raise NotRecognised(f"expected file search results, but got {describe(tree)} that shows none")
    return without_duplicates(entries), next_links(tree, page.url, base_url(page, tree)) if entries else []


def _is_empty_result(text: str) -> bool:
    """The site's own page, which says that nothing was found or says nothing at all."""
    lines = [" ".join(line.lower().split()) for line in text.split("\n")]
    if not any(_HEADING in line for line in lines) or any(_FAULT.search(line) for line in lines):
        return False
    if any(_NO_RESULTS.search(line) for line in lines):
        return True
    has_menu = all(any(item in line for line in lines) for item in ("syntax", "fields"))
    return has_menu and all(_FURNITURE.fullmatch(line) or _FOOTER.search(line) for line in lines)


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.scheme, parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
