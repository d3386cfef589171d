"""One page of a bucket's keys, in S3's XML or in Azure's."""

from dataclasses import dataclass, field
from datetime import datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import parse_qs, unquote, unquote_plus, urlsplit
from xml.etree.ElementTree import Element

from listwatch.errors import NotRecognised, PageError
from listwatch.extract.documents.parsing import describe, markup_of, parse_markup
from listwatch.extract.documents.xml_tree import parse_xml
from listwatch.model.page import Page
from listwatch.text.times import in_utc, parse_iso

_QUERY_DROPPED = "a cache in front of the bucket may drop the query, so give the bucket's own address"
#: The stores themselves allow 1,024 bytes or letters, and a byte that is not UTF-8 is spelled in four.
_LONGEST_KEY = 4096
#: So little of an HTML page is quick to parse, however it is nested.
_DESCRIBED = 8192


class StoredObject(NamedTuple):
    key: str
    size: int | None
    modified: datetime | None
    etag: str | None


@dataclass(slots=True)
class KeyPage:
    #: The API that answered, in which the next page must be asked for.
    service: str
    objects: list[StoredObject] = field(default_factory=list)
    #: What leads to the next page; empty on the last.
    cursor: str = ""


def service_of(body: bytes) -> str | None:
    """Whose list a document is: "s3" or "azure"."""
    try:
        return {"ListBucketResult": "s3", "EnumerationResults": "azure"}.get(_name(parse_xml(body)))
    except NotRecognised:
        return None


def error_code(body: bytes) -> str | None:
    """The name of the fault in an object store's error document."""
    try:
        root = parse_xml(body)
    except NotRecognised:
        return None
    code = (root.findtext("{*}Code") or "").strip() if _name(root) == "Error" else ""
    return code if code.isalnum() and len(code) < 80 else None


def read_keys(page: Page) -> KeyPage:
    """Raises NotRecognised if the page is no list of keys, and PageError if it may not be the whole one asked for."""
    if page.status != HTTPStatus.OK:
        # Only the code is quoted: the rest may echo the access key and what was signed.
        code = error_code(page.body)
        raise NotRecognised(f"HTTP {page.status} {HTTPStatus(page.status).phrase}" + (f" ({code})" if code else ""))
    if b"<html" in page.body[:1024].lower():
        raise NotRecognised(f"got {describe(parse_markup(markup_of(page)[:_DESCRIBED]))}, not a bucket's list")
    root = parse_xml(page.body)
    asked = {name: values[0] for name, values in parse_qs(urlsplit(page.link.url).query).items()}
    if _name(root) == "ListBucketResult":
        result = _read_s3(root, asked)
    elif _name(root) == "EnumerationResults" and root.find("Blobs") is not None:
        result = _read_azure(root, asked)
    else:
        raise NotRecognised(f"got XML with <{_name(root)[:80]}> at its root, not a bucket's list")
    if stray := next((it.key for it in result.objects if not it.key.startswith(asked.get("prefix", ""))), None):
        raise PageError(f"the key {stray[:200]!r} lacks the prefix that was asked for: {_QUERY_DROPPED}")
    if result.cursor and result.cursor in (asked.get("continuation-token"), asked.get("marker")):
        raise PageError(f"the page names itself as the next: {_QUERY_DROPPED}")
    return result


def _read_s3(root: Element, asked: dict[str, str]) -> KeyPage:
    space = root.tag.removesuffix("ListBucketResult")
    head = {_name(it): it.text or "" for it in root if len(it) == 0}
    # A server that cannot encode keys leaves this out, and then a "%" or "+" in a key is just that.
    encoded = head.get("EncodingType") == "url"

    def decode(text: str) -> str:
        return unquote_plus(text, errors="backslashreplace") if encoded and ("%" in text or "+" in text) else text

    for name, parameter in (("Prefix", "prefix"), ("Marker", "marker"), ("ContinuationToken", "continuation-token")):
        if name in head and asked.get(parameter, "") not in (head[name], decode(head[name])):
            raise PageError(f"the answer is for another {parameter} than was asked for: {_QUERY_DROPPED}")
    _check_flat(asked, root.find(f"{space}CommonPrefixes"))
    result = KeyPage("s3")
    tags = [space + name for name in ("Key", "Size", "LastModified", "ETag")]
    for row in root.findall(f"{space}Contents"):
        key, size, modified, etag = map(row.findtext, tags)
        result.objects.append(_object(decode(key or ""), size, modified, etag))
    truncated = head.get("IsTruncated", "").strip().lower()
    if truncated not in ("true", "false"):
        raise PageError("the list does not say whether it is whole (IsTruncated)")
    folders = len(root.findall(f"{space}CommonPrefixes"))
    if (count := _number(head.get("KeyCount"))) is not None and count > len(result.objects) + folders:
        raise PageError(f"the list counts {count:,} keys, but shows {len(result.objects):,}")
    if truncated == "true":
        result.cursor = head.get("NextContinuationToken", "")
        if not result.cursor and "KeyCount" not in head and "continuation-token" not in asked:
            last = result.objects[-1].key if result.objects else ""
            result.service, result.cursor = "s3v1", decode(head.get("NextMarker", "")) or last
        if not result.cursor:
            raise PageError("the list is truncated, but gives nothing to continue it with")
    return result


def _read_azure(root: Element, asked: dict[str, str]) -> KeyPage:
    for name in ("Prefix", "Marker"):
        if (root.findtext(name) or "") != asked.get(name.lower(), ""):
            raise PageError(f"the answer is for another {name.lower()} than was asked for: {_QUERY_DROPPED}")
    _check_flat(asked, root.find("Blobs/BlobPrefix"))
    if (cursor := root.findtext("NextMarker")) is None:
        raise PageError("the list does not say whether it is whole (NextMarker)")
    result = KeyPage("azure", cursor=cursor.strip())
    for row in root.findall("Blobs/Blob"):
        key = row.findtext("Name") or ""
        if row.find("Name[@Encoded='true']") is not None:
            key = unquote(key, errors="backslashreplace")
        facts = {it.tag: it.text for it in row.iterfind("Properties/*")}
        key += "/" if key and facts.get("ResourceType") == "directory" else ""
        result.objects.append(_object(key, facts.get("Content-Length"), facts.get("Last-Modified"), facts.get("Etag")))
    return result


def _check_flat(asked: dict[str, str], folder: Element | None) -> None:
    if folder is not None and "delimiter" not in asked:
        raise PageError(f"the list shows folders in place of the keys in them: {_QUERY_DROPPED}")


def _object(key: str, size: str | None, modified: str | None, etag: str | None) -> StoredObject:
    if not key:
        raise PageError("a row of the list has no key")
    if len(key) > _LONGEST_KEY:
        raise PageError(f"a key has over {_LONGEST_KEY:,} characters: {key[:80]!r}")
    return StoredObject(key, _number(size), _last_modified(modified), (etag or "").strip().strip('"') or None)


def _number(text: str | None) -> int | None:
    text = (text or "").strip()
    return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else None


def _last_modified(text: str | None) -> datetime | None:
    """To the second: some servers show a key's milliseconds in one answer and not in the next."""
    text = (text or "").strip()
    if text[:4].isdigit():
        return parse_iso(text, whole_seconds=True)
    try:
        # Azure writes the time as an HTTP header does.
        return in_utc(parsedate_to_datetime(text))
    except (ValueError, OverflowError):
        return None


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]
