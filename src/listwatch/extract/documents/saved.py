"""Files as people save them, turned into pages."""

import gzip
import json
import re
import zlib
from pathlib import Path

from listwatch.errors import PageError
from listwatch.extract.documents.parsing import parse_markup
from listwatch.model.page import Link, Page
from listwatch.text.sizes import format_size
from listwatch.text.strings import decode_file
from listwatch.text.urls import resolve

#: The most that a saved page may hold, after gzip is undone.
MAX_SAVED_SIZE = 256 * 1024**2

#: How much of a file's start decides what it is.
_HEAD = 8192
_MHTML = re.compile(r"\s*(?:[\w-]+:.*\n(?>(?:[ \t].*\n)*))*?content-type:\s*multipart/related", re.IGNORECASE)
# Downloaders and `curl -i` put lines of their own above the document.
_HTML = re.compile(
    r"\s*<(?:[!?]|[a-z][a-z0-9]*[\s/>])|(?:.*\n){1,40}?[ \t]*<(?:!doctype html|html[\s>])", re.IGNORECASE
)
_JSON = re.compile(r'\s*(?:\{\s*["}]|\[\s*[\[{"\]])')
_SAVED_FROM = re.compile(r"<!--\s*(?:saved from url=\([0-9]+\)|Page saved with SingleFile\s+url:)\s*([^\s>]+)")
_LINK_TAG = re.compile(r"<!--.*?(?:-->|\Z)|(<link\s[^<>]*>)", re.IGNORECASE | re.DOTALL)
_CONTROL = re.compile("[\x00-\x08\x0e-\x19]")
_OTHER_FORMATS = {b"%PDF-": "a PDF", b"bplist0": "a Safari web archive", b"PK\x03\x04": "a zip archive"}
_SAVE_AS = "save the page as HTML, MHTML, JSON or text"


def load_saved(path: Path, limit: int = MAX_SAVED_SIZE) -> Page:
    """The page in a saved file, in UTF-8, with the address that the file records. Raises PageError."""
    data = _read(path, limit)
    for magic, name in _OTHER_FORMATS.items():
        if data.startswith(magic):
            raise PageError(f"the file is {name}: {_SAVE_AS}")
    if json.detect_encoding(data) != "utf-8":
        data = decode_file(data).encode()
    head = decode_file(data[:_HEAD])
    if len(_CONTROL.findall(head)) * 100 > len(head):
        raise PageError(f"the file is binary: {_SAVE_AS}")
    if not data.strip():
        raise PageError("the file is empty")
    if _MHTML.match(head):
        return _from_mhtml(data)
    return _document(data, "", "")


def _read(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            zipped = file.peek(2).startswith(b"\x1f\x8b")
            data = (gzip.GzipFile(fileobj=file) if zipped else file).read(limit + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise PageError("the gzip data is damaged or cut short") from None
    except IsADirectoryError:
        raise PageError("this is a directory: name the saved pages in it") from None
    except OSError as error:
        raise PageError(f"the file cannot be read ({error.strerror or error})") from None
    if len(data) > limit:
        raise PageError(f"the file holds over {format_size(limit)}, the most that a saved page may")
    return data


def _from_mhtml(data: bytes) -> Page:
    import email

    try:
        archive = email.message_from_bytes(data.lstrip())
        parts = [part for part in archive.walk() if not part.is_multipart()]
    except (RecursionError, ValueError):
        raise PageError("the MHTML archive is damaged: save the page again") from None
    start = archive.get_param("start")
    root = next((part for part in parts if start and part["Content-ID"] == start), parts[0] if parts else archive)
    body = root.get_payload(decode=True)
    # A later part proves that the page itself is whole, even if the archive is not.
    if root is archive or not isinstance(body, bytes) or root.defects or (archive.defects and root is parts[-1]):
        raise PageError("the MHTML archive is damaged or cut short: save the page again")
    if not body.strip():
        raise PageError("the page in the MHTML archive is empty")
    location = root["Content-Location"] or archive["Snapshot-Content-Location"] or archive["Content-Location"] or ""
    return _document(body, str(root["Content-Type"] or ""), resolve("", "".join(str(location).split())) or "")


def _document(data: bytes, declared: str, url: str) -> Page:
    head = decode_file(data[:_HEAD])
    if "html" in declared.lower() or _HTML.match(head):
        page = _in_utf8(_html_text(data, declared), "text/html", url)
        page.url = url or _recorded_url(page, head)
        return page
    text = decode_file(data)
    if not _JSON.match(text):
        return _in_utf8(text, "text/plain", url)
    # Only the first value is checked, so that JSON Lines reach the extractors.
    try:
        json.JSONDecoder().raw_decode(text, len(text) - len(text.lstrip()))
    except (ValueError, RecursionError) as error:
        raise PageError(f"the JSON is damaged or cut short ({error})") from None
    return _in_utf8(text, "application/json", url)


def _html_text(data: bytes, declared: str) -> str:
    """A saved page's text. An editor that saves it again leaves its meta tag as it was, so the bytes come first."""
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        text = Page(Link(""), "", data, declared).text
    nothing_decoded = text.replace("\ufffd", "").isascii()
    return decode_file(data) if nothing_decoded else text


def _recorded_url(page: Page, head: str) -> str:
    comment = _SAVED_FROM.search(head)
    if comment and (url := resolve("", comment[1].removesuffix("--"))):
        return url
    # The page's nesting has not been checked yet, so only its link tags are parsed.
    canonical = parse_markup("".join(_LINK_TAG.findall(page.text))).css_first('link[rel~="canonical" i][href]')
    return (canonical and resolve("", canonical.attributes.get("href") or "")) or ""


def _in_utf8(text: str, media_type: str, url: str) -> Page:
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return Page(Link(""), url, text.encode("utf-8", "replace"), f"{media_type}; charset=utf-8")
