"""Reading a page's body as text, HTML or JSON, the same way in every extractor."""

import codecs
import hashlib
import json
import re
from collections.abc import Iterable
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode

from listwatch.errors import NotRecognised
from listwatch.model.page import Page
from listwatch.model.text import bom_encoding
from listwatch.model.urls import resolve

_CHARSET = re.compile(r"""charset\s*=\s*["']?\s*([\w.:-]+)""", re.IGNORECASE)
_META = re.compile(r"<!--.*?-->|(<meta\s[^>]*>)", re.IGNORECASE | re.DOTALL)


def page_text(page: Page) -> str:
    """The body, decoded by its byte order mark, else the header, else a meta tag, else as UTF-8. Never a guess."""
    for codec in (bom_encoding(page.body), _declared(page.content_type), _meta_charset(page.body)):
        if codec:
            try:
                return page.body.decode(codec, "replace")
            except (LookupError, ValueError):
                continue
    return page.body.decode("utf-8", "replace")


def parse_html(page: Page) -> LexborHTMLParser:
    return LexborHTMLParser(page_text(page))


def parse_json(page: Page) -> Any:
    try:
        return json.loads(page_text(page))
    except (ValueError, RecursionError) as error:
        raise NotRecognised(f"the page is not valid JSON ({error})") from None


def looks_like_json(page: Page) -> bool:
    start = page.body[:256].decode(bom_encoding(page.body) or "utf-8", "ignore")
    return start.lstrip()[:1] in ("{", "[")


def base_url(page: Page, tree: LexborHTMLParser) -> str:
    """What the page's relative links start from."""
    base = tree.css_first("base[href]")
    return (base and resolve(page.url, base.attributes.get("href") or "")) or page.url


def text_of(node: LexborNode | None) -> str:
    """A node's text with its white space folded; empty for None."""
    return " ".join(node.text().split()) if node is not None else ""


def describe(tree: LexborHTMLParser) -> str:
    """How to refer to a page that was not recognised, so that its reader can tell what came instead."""
    title = text_of(tree.css_first("title")) or text_of(tree.css_first("h1"))
    if title:
        return f'a page titled "{title[:80]}"'
    start = text_of(tree.body)[:80]
    return f'a page that starts "{start}"' if start else "a blank page"


def signature_of(rows: Iterable[object]) -> str:
    """An `Extraction.signature` for these rows, in any order."""
    text = "\n".join(sorted(map(str, rows)))
    return hashlib.blake2b(text.encode("utf-8", "replace"), digest_size=6).hexdigest()


def _declared(header: str) -> str | None:
    match = _CHARSET.search(header)
    try:
        codec = codecs.lookup(match[1]).name if match else None
    except LookupError:
        return None
    # Browsers read both of these labels as Windows-1252, so sites rely on that.
    return "cp1252" if codec in ("ascii", "iso8859-1") else codec


def _meta_charset(body: bytes) -> str | None:
    for tag in _META.findall(body[:4096].decode("latin-1")):
        if codec := _declared(tag):
            # A tag that could be read as ASCII is not in UTF-16, whatever it says.
            return "utf-8" if codec.startswith(("utf-16", "utf-32")) else codec
    return None
