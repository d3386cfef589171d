"""Learning of a file from the headers of its response, without downloading it."""

import re
from dataclasses import replace
from email.message import Message
from urllib.parse import urlsplit

from listwatch.fetch.pacing import http_date
from listwatch.fetch.transport import Request, Response
from listwatch.model.page import FileHeaders, Link, Page
from listwatch.text.downloads import is_download, last_segment
from listwatch.text.strings import printable

#: How servers refuse the method itself. An address that is signed for GET gives 403.
_HEAD_REFUSED = (400, 403, 405, 501)
_ANY_ERROR = tuple(range(400, 600))
_PAGE_PATH = re.compile(r"(?:/|\.[sx]?html?)\Z", re.IGNORECASE)
_LENGTH = re.compile(r"[0-9]{1,18}")


def starts_with_head(link: Link, url: str) -> bool:
    """Whether to try HEAD at this address. One that is spelled as a page's is spared the extra request."""
    return link.method == "HEAD" or (link.method == "auto" and not _PAGE_PATH.search(urlsplit(url).path))


def as_head(link: Link, request: Request) -> Request:
    """The request as a HEAD. The errors that it tolerates are those after which `as_get` is tried."""
    # Compression would change the length and the ETag. A file's headers are wanted even if they are the same.
    headers = {name: value for name, value in request.headers.items() if not name.startswith("If-")}
    tolerated = _HEAD_REFUSED if link.method == "HEAD" else _ANY_ERROR
    return replace(request, method="HEAD", headers=headers | {"Accept-Encoding": "identity"}, tolerated=tolerated)


def as_get(link: Link, request: Request) -> Request:
    """The request as a GET that hangs up after the headers, unless they announce a page that is wanted."""
    return replace(request, wants_body=lambda response: wants_body(link, response))


def wants_body(link: Link, response: Response) -> bool:
    if link.method != "auto":
        return link.method == "GET"
    content_type = response.headers.get("Content-Type", "")
    if _disposition(response).get_content_disposition() == "attachment":
        return False
    return not content_type or "html" in content_type.lower()


def page_of_headers(link: Link, url: str, response: Response) -> Page:
    """A page that has `head` in place of a body."""
    length = response.headers.get("Content-Length", "").strip()
    is_plain = response.headers.get("Content-Encoding", "identity") == "identity"
    head = FileHeaders(
        size=int(length) if is_plain and _LENGTH.fullmatch(length) else None,
        etag=printable(response.headers.get("ETag", "")) or None,
        file_name=printable(_disposition(response).get_filename("")) or None,
        digest=printable(response.headers.get("Docker-Content-Digest", "")).strip() or None,
    )
    content_type = printable(response.headers.get("Content-Type", ""))
    modified = http_date(response.headers.get("Last-Modified"))
    return Page(link, url, ascii((head, modified)).encode(), content_type, modified=modified, head=head)


def is_file_target(link: Link, url: str) -> bool:
    """Whether a redirect of a link that may be a file's leads to one, by the name in either address."""
    return link.method == "auto" and (is_download(last_segment(url)) or is_download(last_segment(link.url)))


def page_of_target(link: Link, url: str) -> Page:
    """A page for a file on a host that may not be contacted: only its address is known."""
    return Page(link, url, b"", status=302, head=FileHeaders())


def _disposition(response: Response) -> Message:
    message = Message()
    message["Content-Disposition"] = printable(response.headers.get("Content-Disposition", ""))
    return message
