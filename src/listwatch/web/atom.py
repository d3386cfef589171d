"""Writing an Atom feed, and answering a reader's poll with it."""

import re
import zlib
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import NAMESPACE_URL, uuid5
from xml.etree.ElementTree import Element, SubElement, tostring

from aiohttp import web

from listwatch.text.strings import printable
from listwatch.text.times import EPOCH, rfc3339
from listwatch.web import links

# What `printable` leaves and XML forbids.
_NOT_XML = re.compile("[\ufffe\uffff]")


class FeedItem(NamedTuple):
    #: What the item's id is made from. It should name no host, or a move would make old items look new.
    name: str
    title: str
    at: datetime
    summary: str
    #: The path of its page.
    link: str
    category: str


def feed_response(request: web.Request, title: str, items: Sequence[FeedItem], *, page: str, own: str) -> web.Response:
    """The feed, or 304 if the reader has it. `page` is the path of the same in HTML, and `own` the feed's."""
    origin = links.origin(request)
    root = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    _add(root, id=uuid5(NAMESPACE_URL, origin + page).urn, title=f"listwatch: {title}")
    _add(root, updated=rfc3339(max((item.at for item in items), default=EPOCH)))
    _add(SubElement(root, "author"), name="listwatch")
    SubElement(root, "link", rel="self", href=origin + own)
    SubElement(root, "link", rel="alternate", type="text/html", href=origin + page)
    for item in items:
        entry, urn = SubElement(root, "entry"), uuid5(NAMESPACE_URL, item.name).urn
        _add(entry, id=urn, title=item.title, updated=rfc3339(item.at), summary=item.summary)
        SubElement(entry, "link", rel="alternate", type="text/html", href=origin + item.link)
        SubElement(entry, "category", term=item.category)
    body = tostring(root, encoding="utf-8", xml_declaration=True)
    response = web.Response(body=body, content_type="application/atom+xml", charset="utf-8")
    response.etag = tag = f"{zlib.crc32(body):08x}-{len(body):x}"
    if any(known.value == tag for known in request.if_none_match or ()):
        return web.Response(status=304, headers={"ETag": response.headers["ETag"]})
    return response


def _add(parent: Element, **texts: str) -> None:
    for tag, text in texts.items():
        SubElement(parent, tag).text = _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], printable(text))
