"""The digests and sizes that a page shows, before it is known whose they are."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from listwatch.extract.sites.links.layout import Box, Layout
from listwatch.extract.sites.links.offers import LinkElement
from listwatch.text.digests import ALGORITHMS, parse_digest
from listwatch.text.sizes import parse_size

#: Hex that is no part of an address or a name: whole, or in groups of eight.
_HEX = re.compile(
    r"(?<![\w/.@#%+-])(?<!@sha256:)(?:[0-9a-f]{32,128}|[0-9a-f]{8}(?: {1,3}[0-9a-f]{8}){3,15})(?![\w/-]|\.\w)",
    re.IGNORECASE,
)
_LABEL = re.compile(
    r"(?<![a-z0-9])(?:(?P<other>sha[-_ ]?3(?:[-_ ]?[0-9]{3})?|sha[-_ ]?512[/_-]256|blake[-_ ]?[23][bs]?|b[23]sum|keccak"
    r"|sm3|gost|streebog|whirlpool|ri?pe?md[-_ ]?160|rmd160)"
    r"|sha[-_ ]?(?:2[-_ ])?(?P<bits>1|256|512)|md5)(?![0-9])",
    re.IGNORECASE,
)
#: Hex under these words is the digest of something other than a download.
_OF_SOMETHING_ELSE = re.compile(
    r"commit|revision|fingerprint|thumbprint|certificate|\bkey\b|\bgit\b|source.?id|info.?hash|magnet|docker"
    r"|uncompressed|decompressed|unpacked|extracted|example|\bwallet|\baddress",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"[.,;|)\]] ")
SAYS_DIGEST = re.compile(r"check.?sum|hash|digest|verif|integrity|sha.?[0-9]|md5", re.IGNORECASE)
_FRAGMENT = re.compile(r"#!?(sha256|sha512|sha1|md5)[=!:-]([\w+/=-]+)", re.IGNORECASE)
_SIZE = re.compile(
    r"(?<![\w.,/-])(?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]{1,15})(?:[.,][0-9]{1,3})? {0,3}(?:[kmgt]i?b|[km]?bytes)(?![\w/-])",
    re.IGNORECASE,
)
_BARE_SIZE = re.compile(r"^ *(?:(size) *: *)?([0-9][0-9,.]{0,18} ?[kmgb]?) *$", re.IGNORECASE | re.MULTILINE)
_SAYS_SIZE = re.compile(r"size|bytes|length|größe|taille", re.IGNORECASE)
_IS_A_REQUIREMENT = re.compile(
    r"\bram\b|memory|disk|space|requir|\bneeds?\b|at least|minimum|installed|unpacked|uncompressed|extracted|up to",
    re.IGNORECASE,
)
#: How far from a digest or a size its label is looked for, in characters.
_REACH = 120


class Fact(NamedTuple):
    #: "size", or a digest's algorithm.
    field: str
    #: A digest in lower-case hex, or a size and its slack.
    value: str | tuple[int, int]
    start: int
    end: int


def digest_in_fragment(anchor: LinkElement) -> Fact | None:
    """The digest that a link carries as package indexes write it: #sha256=HEX."""
    if match := _FRAGMENT.search(anchor.href):
        with suppress(ValueError):
            algorithm = match[1].lower()
            return Fact(algorithm, parse_digest(match[2], algorithm), anchor.start, anchor.start)
    return None


def find_digests(layout: Layout) -> Iterator[Fact]:
    """Those whose algorithm is certain. Many have 256 bits, and 40 digits are more often a commit than a SHA-1."""
    on_page = _algorithms_named(layout.text)
    previous_end = 0
    for match in _HEX.finditer(layout.text):
        digest = match[0].replace(" ", "").lower()
        candidate = next((name for name, length in ALGORITHMS.items() if length == len(digest)), None)
        if candidate and _is_of(candidate, _surroundings(layout, match, previous_end), on_page):
            yield Fact(candidate, digest, *match.span())
        previous_end = match.end()


def find_sizes(layout: Layout) -> Iterator[Fact]:
    text = layout.text
    for match in _SIZE.finditer(text):
        line = layout.line_at(match.start())
        nearby = text[max(line.start, match.start() - 30) : min(line.end, match.end() + 30)]
        if not _IS_A_REQUIREMENT.search(f"{nearby} {_column_head(layout, line)}"):
            yield from _size(match[0], match)
    for match in _BARE_SIZE.finditer(text):
        head = _column_head(layout, layout.line_at(match.start(2)))
        unit = re.search(r"\b[kmg]i?b\b", head, re.IGNORECASE) if match[2].strip()[-1].isdigit() else None
        if (match[1] or _SAYS_SIZE.search(head)) and not _IS_A_REQUIREMENT.search(head):
            yield from _size(match[2] + (unit[0] if unit else ""), match)


def _size(text: str, match: re.Match[str]) -> Iterator[Fact]:
    with suppress(ValueError):
        yield Fact("size", parse_size(" ".join(text.split())), *match.span())


def _surroundings(layout: Layout, match: re.Match[str], previous_end: int) -> Iterator[str]:
    """The texts that may say what a digest is, the nearest first."""
    text, line = layout.text, layout.line_at(match.start())
    start = max(previous_end, match.start() - _REACH)
    yield text[max(start, line.start) : match.start()]
    after = text[match.end() : min(line.end, match.end() + _REACH)]
    # A label after a digest is the next digest's, if one follows.
    yield "" if _HEX.search(text, match.end(), min(line.end, match.end() + 3 * _REACH)) else after
    yield _column_head(layout, line)
    yield from reversed([it for it in text[start : line.start].split("\n") if it.strip()][-2:])


def _is_of(algorithm: str, surroundings: Iterator[str], on_page: set[str]) -> bool:
    for text in surroundings:
        if (verdict := _says_it_is_of(algorithm, text)) is not None:
            return verdict
    if algorithm in ("sha256", "sha512"):
        return "other" not in on_page
    return on_page == {algorithm}


# The digests of a page share their labels and the heads of their columns.
@lru_cache(maxsize=256)
def _says_it_is_of(algorithm: str, text: str) -> bool | None:
    """What a text near a digest says about it. None if it says nothing."""
    words = " ".join(word for word in text.split() if "." not in word.strip(".:"))
    if _OF_SOMETHING_ELSE.search(_CLAUSE_END.split(words.rstrip(" .)"))[-1]):
        return False
    named = _algorithms_named(words)
    if algorithm in named:
        return "other" not in named
    # Half of a SHA-512 that is broken over two lines is as long as a SHA-256.
    if "other" in named or any(ALGORITHMS[name] > ALGORITHMS[algorithm] for name in named):
        return False
    return None


def _algorithms_named(text: str) -> set[str]:
    return {"other" if it["other"] else f"sha{it['bits']}" if it["bits"] else "md5" for it in _LABEL.finditer(text)}


def _column_head(layout: Layout, line: Box) -> str:
    cell = line.enclosing("td", "th")
    head = cell and cell.column_head
    return layout.text[head.start : min(head.end, head.start + _REACH)] if head else ""
