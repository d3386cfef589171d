"""The attributes of a row that may differ from row to row, since the general reader takes nothing from them."""

import re
from collections.abc import Iterator

from listwatch.extract.sites.directory.markup.lines import MARKING_ATTRIBUTES, SORT_KEYS

_TAG = re.compile(r"<(?P<name>[\w-]+)\s[^<>]*>")
_ATTRIBUTE = re.compile(r"""\s(?P<name>[\w-]+)=(?P<quote>["'])(?P<value>.*?)(?P=quote)""", re.DOTALL)
_NEVER_READ = frozenset({("a", "title"), ("a", "download"), ("input", "value")})


def unread_values(markup: str) -> Iterator[tuple[int, int, str]]:
    """Where each such value starts and ends, and a pattern for all that could stand there without being read."""
    for tag in _TAG.finditer(markup):
        for attribute in _ATTRIBUTE.finditer(markup, *tag.span()):
            value, quote = attribute["value"], attribute["quote"]
            form = _unread_form(tag["name"].lower(), attribute["name"].lower(), value, f"[^{quote}<>]")
            if form and re.fullmatch(form, value, re.ASCII):
                yield *attribute.span("value"), form


def _unread_form(tag: str, attribute: str, value: str, character: str) -> str | None:
    # Any attribute of a <use> may name an icon.
    if tag == "use" or attribute in MARKING_ATTRIBUTES:
        return None
    if attribute in SORT_KEYS:
        # A key is read only if it is a number.
        return rf"(?=[\w%]*?[A-Za-z .:-]){character}*+"
    if attribute.startswith("data-") or (tag, attribute) in _NEVER_READ:
        return f"{character}*+"
    if attribute == "title":
        # With a clock time in it, a title is no size, and no word for a folder or a counter.
        return rf"(?={character}*?\d:\d\d){character}*+"
    if attribute == "alt":
        # No word for a folder has a dot or a digit.
        return rf"(?=[\w +-]*?[.\d]){character}*+"
    if attribute in ("id", "for"):
        # Only an id's words are read.
        return re.sub(r"\d+", lambda _: r"\d++", re.escape(value))
    return None
