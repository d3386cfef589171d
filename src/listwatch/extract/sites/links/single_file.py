"""A source whose `url` is a file, or redirects to one: a list of one entry, made from the response's headers."""

import re

from listwatch.errors import NotRecognised
from listwatch.extract.sites.links.offers import file_name_in
from listwatch.model.entry import Entry
from listwatch.model.page import FileHeaders, Page
from listwatch.text.downloads import ending_of, last_segment
from listwatch.text.urls import host_of

_TEXT = re.compile(r"text/|json|xml", re.IGNORECASE)
_DATA = re.compile(r"json|xml", re.IGNORECASE)


def single_entry(page: Page, head: FileHeaders) -> Entry:
    """The entry. Its key is the end of the source's own `url`, so a new target is a change to it."""
    name = _name(page, head)
    if name is None:
        raise NotRecognised(f"got {page.content_type[:80]}, which is neither a web page nor a named file")
    return Entry(
        "file",
        last_segment(page.link.url.rstrip("/")) or "download",
        name,
        name,
        head.size,
        modified=page.modified,
        url=page.url,
        host=host_of(page.url),
        # A server may make its ETag weak for one client and not for the next.
        attrs={"etag": head.etag.removeprefix("W/").strip('"')} if head.etag else {},
    )


def is_plainly_a_file(page: Page, head: FileHeaders) -> bool:
    """Whether nobody would take the address for that of a list, as JSON and XML may be."""
    is_named = bool(head.file_name or file_name_in(page.url))
    return is_named or (_name(page, head) is not None and not _DATA.search(page.content_type))


def _name(page: Page, head: FileHeaders) -> str | None:
    """None for a text without a file's name, which is more likely an error message than a download."""
    given = (head.file_name or "").replace("\\", "/").rpartition("/")[2].strip(". ")[:255]
    if name := given or file_name_in(page.url) or file_name_in(page.link.url):
        return name
    name = last_segment(page.url).rpartition("/")[2][:255]
    is_named = ending_of(name) not in ("", "html", "htm", "php") or name.isupper()
    return name if name and (is_named or not _TEXT.search(page.content_type)) else None
