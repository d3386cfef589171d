"""From a successful response to a page, once it is known to be whole and to be what was asked for."""

import json
import re

from listwatch.errors import FetchError
from listwatch.fetch.failures import Transient
from listwatch.fetch.pacing import http_date
from listwatch.fetch.transport import Response
from listwatch.model.page import Link, Page
from listwatch.text.strings import decode_file, printable
from listwatch.text.urls import resolve

_CONTENT_RANGE = re.compile(r"bytes[ =]([0-9]{1,19})-([0-9]{1,19})/([0-9]{1,19}|\*)", re.IGNORECASE)
_LINK = re.compile(r"""<([^<>]*)>((?>(?:"(?>(?:[^"\\]++|\\.)*)"|[^,"<])*))""")
_LINK_PARAMETER = re.compile(r"""([\w*-]++)\s*=\s*("(?>(?:[^"\\]++|\\.)*)"|[^;]*)""")
_XML_ROOT = re.compile(r"<([a-z_][\w:.-]*)")
_ZIP_END = b"PK\x05\x06"
_TAIL = 65536 + 22


def page_from(link: Link, url: str, response: Response) -> Page:
    """The page in a successful response. Raises FetchError if it is cut short, or not the range asked for."""
    page = Page(link, url, response.body, printable(response.headers.get("Content-Type", "")))
    page.next_url, page.modified = next_url(url, response), http_date(response.headers.get("Last-Modified"))
    page.reader = response.reader
    if response.status == 206:
        page.offset, page.total_size = _place(link, response)
    elif not response.framed and not (page.reader.shows_its_end if page.reader else shows_its_end(page.body)):
        raise Transient(
            "the response has no length and stops before the document's end, so it may be cut short; "
            "the server should send Content-Length"
        )
    elif link.byte_range:
        page.total_size = len(page.body)
    if is_same_resource(link.url, url):
        page.etag = _validator(response, "ETag")
        page.last_modified = _settled(_validator(response, "Last-Modified"), response.headers.get("Date"))
    return page


def next_url(url: str, response: Response) -> str:
    """Where the `Link` headers say that the list goes on, or empty. An unusable address is kept, so that it fails."""
    if "Link" not in response.headers:
        return ""
    # aiohttp's own `links` rewrites the escapes in a cursor, and splits at a comma inside quotes.
    header = ", ".join(value for name, value in response.headers.items() if name.lower() == "link")
    for target, text in _LINK.findall(header):
        parameters = {name.lower(): value.strip("\"' ") for name, value in reversed(_LINK_PARAMETER.findall(text))}
        if "next" in parameters.get("rel", "").lower().split() and not parameters.get("anchor"):
            return resolve(url, target) or printable(target)
    return ""


def belies_not_modified(url: str, response: Response, asked_since: str | None) -> bool:
    """Whether a 304's own headers show that the page is not as it was: it has a next page, or has gone back in time."""
    modified, since = http_date(response.headers.get("Last-Modified")), http_date(asked_since)
    return bool(next_url(url, response) or (modified and since and modified < since))


def is_same_resource(asked: str, reached: str) -> bool:
    """Whether redirects changed only the origin or a last slash.

    Others may lead elsewhere next time (latest/), where the validators of this target could earn a false 304.
    """
    return asked == reached or asked.rstrip("/").split("/", 3)[3:] == reached.rstrip("/").split("/", 3)[3:]


def _place(link: Link, response: Response) -> tuple[int, int | None]:
    if link.byte_range is None:
        raise FetchError("the server sent a part of the page (HTTP 206), though all of it was asked for")
    match = _CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", "").strip())
    if not match:
        raise FetchError("the server sent a part of the file without a valid Content-Range")
    first, last, total = int(match[1]), int(match[2]), None if match[3] == "*" else int(match[3])
    wanted_first, wanted_last = link.byte_range
    if wanted_first < 0:
        wanted_first, wanted_last = max(0, last + 1 + wanted_first), last if total is None else total - 1
    elif total is not None:
        wanted_last = min(wanted_last, total - 1)
    elif wanted_first == 0:
        # Only the shorter answer can tell that the file ends before the range does.
        wanted_last = min(wanted_last, last)
    if first > wanted_first or last < wanted_last or (total is not None and last >= total):
        raise FetchError(f"asked for bytes {wanted_first}-{link.byte_range[1]}, but the server sent {match[0]}")
    if len(response.body) != last - first + 1:
        raise Transient(f"the server announced {match[0]}, but sent {len(response.body):,} bytes")
    return first, total


def _validator(response: Response, name: str) -> str | None:
    """An ETag or Last-Modified header; None if it could not be stored and sent back as it came."""
    value = response.headers.get(name)
    return value if value and len(value) <= 1024 and value.isascii() and value.isprintable() else None


def _settled(last_modified: str | None, date: str | None) -> str | None:
    """Last-Modified; None while the page could change again in the same second, which a 304 would hide for good."""
    if last_modified and (modified := http_date(last_modified)) and (sent := http_date(date)) and modified >= sent:
        return None
    return last_modified


def shows_its_end(body: bytes) -> bool:
    if body.startswith(b"PK"):
        return _zip_ends(body)
    text = decode_file(body).strip()
    if text.startswith(("{", "[")):
        try:
            json.loads(text)
        except (ValueError, RecursionError):
            return False
        return True
    endings = ["</html>", "</body>"]
    if text.startswith("<?xml") and (root := _XML_ROOT.search(text[:4096].lower())):
        endings.append(f"</{root[1]}>")
    return _without_trailers(text[-_TAIL:].lower()).endswith(tuple(endings))


def _zip_ends(body: bytes) -> bool:
    start = body.rfind(_ZIP_END, -_TAIL)
    return start >= 0 and start + 22 + int.from_bytes(body[start + 20 : start + 22], "little") == len(body)


def _without_trailers(tail: str) -> str:
    """Caches and analytics append comments and scripts after a page's last tag."""
    while True:
        if tail.endswith("-->"):
            tail = tail.rpartition("<!--")[0].rstrip()
        elif tail.endswith("</script>"):
            tail = tail.rpartition("<script")[0].rstrip()
        else:
            return tail
