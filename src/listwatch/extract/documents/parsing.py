"""Reading a page's body as text, HTML or JSON, the same way in every extractor."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable
from typing import Any

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from listwatch.errors import NotRecognised
from listwatch.model.page import Page
from listwatch.text.urls import resolve

#: Control codes, but for white space and the escape.
_CONTROLS = bytes(code for code in range(0x20) if code not in b"\t\n\v\f\r\x1b")
_CLOSED = re.compile(r"</(?:html|body)\s*>", re.IGNORECASE)
_SENTINEL = "end of the page"
#: Elements that a whole page may leave open.
_LEFT_OPEN = frozenset(("html", "head", "body", "p", "center", "font"))


def parse_html(page: Page) -> LexborHTMLParser:
    """The page as a selectolax tree."""
    return parse_markup(markup_of(page))


def markup_of(page: Page) -> str:
    """The text to parse as HTML. Binary data and JSON become mere text, since `check_nesting` lets their tags pass."""
    text = page.text
    return text.replace("<", "&lt;") if is_binary(page) or is_json(page) else text


def parse_markup(text: str) -> LexborHTMLParser:
    # With mutation events, each <option> makes the parser visit all those before it.
    return LexborHTMLParser(text, options=LexborDocumentOptions.WO_EVENTS)


def parse_json(page: Page, trim: Callable[[dict[str, Any]], Any] | None = None) -> Any:
    """The JSON value in the page, which must not be changed. Raises NotRecognised.

    `trim` is given each object as soon as it is read, and returns what is kept of it.
    """
    if page._json is None:
        try:
            page._json = json.loads(page.text, object_hook=trim)
        except (ValueError, RecursionError) as error:
            raise NotRecognised(f"the page is not valid JSON ({error})") from None
    return page._json


def looks_like_json(page: Page) -> bool:
    return page.text[:256].lstrip()[:1] in ("{", "[")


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
    start = page.text[:1024]
    codes = start.encode("ascii", "replace")
    return len(codes.translate(None, _CONTROLS)) < 0.95 * len(start)


def is_cut_short(page: Page) -> bool:
    """Whether an HTML page stops before its end."""
    if page.body[-32:].rstrip().endswith(b"</html>"):
        return False
    text = markup_of(page)
    if _CLOSED.search(text) or "<" not in text:
        return False
    if text.rfind("<") > text.rfind(">"):
        return True
    if re.search("</head>", text, re.IGNORECASE):
        # Closing tags for head, body and html are optional, but a page that writes the first writes the others.
        return True
    # A comment put at the end lands in whatever is still open.
    node = parse_markup(f"{text}<body><!--{_SENTINEL}-->").root
    while node is not None and node.tag in _LEFT_OPEN:
        node = node.last_child
    return node is None or node.comment_content != _SENTINEL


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
