"""Small download pages, and what the `links` type makes of them."""

import hashlib

from listwatch.extract.sites.links.extractor import LinksExtractor, LinksOptions
from listwatch.model.page import Link, Page

URL = "https://example.org/download/"


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def html(body):
    return f"<html><head><title>Downloads</title></head><body>{body}</body></html>"


def link(name, text=None):
    return f'<a href="/files/{name}">{name if text is None else text}</a>'


def extract(body):
    page = Page(Link(URL), URL, body if isinstance(body, bytes) else html(body).encode(), "text/html; charset=utf-8")
    return LinksExtractor(LinksOptions(url=URL)).extract(page)


def read(body):
    """The entries of a page with this body, by key."""
    return {entry.key: entry for entry in extract(body).entries}
