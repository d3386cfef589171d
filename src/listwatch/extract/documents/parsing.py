"""Reading a page's body as text, HTML or JSON, the same way in every extractor."""

import codecs
import hashlib
import json
import re
from collections.abc import Iterable
from typing import Any

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from listwatch.errors import NotRecognised
from listwatch.model.page import Page
from listwatch.text.strings import bom_encoding
from listwatch.text.urls import resolve

_CHARSET = re.compile(r"""charset\s*=\s*["']?\s*([\w.:-]+)""", re.IGNORECASE)
_META = re.compile(r"<!--.*?-->|(<meta\s[^>]*>)", re.IGNORECASE | re.DOTALL)
# Python also has codecs that no browser honours, such as UTF-7 and punycode; they could hide markup or take for ever.
_WEB_CODEC = re.compile(r"utf-(?:8|16|32)|cp(?:125|8|9)|iso8859|iso2022_jp|koi8|mac-|euc_|gb|big5|shift_jis|tis-620")
_CONTROLS = bytes([*range(9), *range(14, 27), *range(28, 32)])


def page_text(page: Page) -> str:
    """The body, decoded by its byte order mark, else the header, else a meta tag, else as UTF-8. Never a guess."""
    codec = bom_encoding(page.body) or _declared(page.content_type) or _meta_charset(page.body)
    return page.body.decode(codec or "utf-8", "replace")


def parse_html(page: Page) -> LexborHTMLParser:
    return parse_markup(markup_of(page))


def markup_of(page: Page) -> str:
    """The text to parse as HTML. Binary data and JSON become mere text, since `check_nesting` lets their tags pass."""
    text = page_text(page)
    return text.replace("<", "&lt;") if is_binary(page) or is_json(page) else text


def parse_markup(text: str) -> LexborHTMLParser:
    # With mutation events, each <option> makes the parser visit all those before it.
    return LexborHTMLParser(text, options=LexborDocumentOptions.WO_EVENTS)


def parse_json(page: Page) -> Any:
    try:
        return json.loads(page_text(page))
    except (ValueError, RecursionError) as error:
        raise NotRecognised(f"the page is not valid JSON ({error})") from None


def looks_like_json(page: Page) -> bool:
    start = page.body[:256].decode(bom_encoding(page.body) or "utf-8", "ignore")
    return start.lstrip()[:1] in ("{", "[")


def is_json(page: Page) -> bool:
    if not looks_like_json(page):
        return False
    try:
        parse_json(page)
    except NotRecognised:
        return False
    return True


def is_binary(page: Page) -> bool:
    """Whether the body is a part of an archive, or has more control codes at its start than any text has."""
    if page.link.byte_range and "html" not in page.content_type.lower():
        return True
    start = page.body[:1024]
    if len(start.translate(None, _CONTROLS)) >= 0.95 * len(start):
        return False
    return not (bom_encoding(start) or _declared(page.content_type) or "").startswith(("utf-16", "utf-32"))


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
    if codec in ("ascii", "iso8859-1"):
        return "cp1252"
    return codec if codec and _WEB_CODEC.match(codec) else None


def _meta_charset(body: bytes) -> str | None:
    for tag in _META.finditer(body[:4096].decode("latin-1")):
        if codec := _declared(tag[1] or ""):
            # A tag that could be read as ASCII is not in UTF-16, whatever it says.
            return "utf-8" if codec.startswith(("utf-16", "utf-32")) else codec
    return None
