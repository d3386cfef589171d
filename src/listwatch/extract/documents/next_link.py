"""Finding the link to a list's next page, on a site whose markup is not known."""

import re
from collections.abc import Set
from urllib.parse import parse_qsl, urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

from listwatch.extract.documents.parsing import text_of
from listwatch.text.urls import resolve

_ARROWS = ">\u203a\u2192\u00bb"
_NEXT = re.compile(rf"(?:go to )?(?:next|older|more results)(?: page| results| \d{{1,6}})?[ {_ARROWS}]*", re.IGNORECASE)
#: These may also lead to the rest of one row, so they count only with a parameter that pages.
_MORE = re.compile(
    r"(?:(?:(?:show|load|see|view) )?more(?: \w+)?|weiter|nächste(?: seite)?|(?:page )?suivante?|(?:página )?siguiente|"
    r"próxim[ao](?: página)?|successiv[ao]|volgende|następna|далее|впер[её]д|следующая|下一[页頁]|次へ|次のページ|다음)"
    rf"[ .\u2026{_ARROWS}]*",
    re.IGNORECASE,
)
_PAGE_NUMBER = re.compile(r"[0-9]{1,9}")
# Not "disabled:opacity-50", which styles a link in case it is disabled.
_DISABLED_CLASS = re.compile(r"(?:^|\s)(?:[\w-]*[-_])?disabled(?:\s|$)", re.IGNORECASE)
_PAGE_SUFFIX = re.compile(r"(?:/(?:index|page|p)?[-_/]?[0-9]{0,9}(?:\.html?)?)/?$")
_PAGE_KEYS = ("page", "p", "pg", "pageno", "page_number", "pagenum", "paged", "seite", "pagina")
_OFFSET_KEYS = ("offset", "start", "skip", "from")
_CURSOR_KEY = re.compile(r"\w*(?:cursor|after|marker|(?:page|next|continuation)_?token)", re.IGNORECASE)


def next_links(tree: LexborHTMLParser, url: str, base: str) -> list[str]:
    """Where the page at `url` says that its list goes on, the surest first. Any host may be among them."""
    ranked = []
    for node in tree.css("a[href], link[href][rel]"):
        if (rank := _rank(node, url, base)) is not None:
            target = resolve(base, node.attributes.get("href") or "")
            if target and target != url and not is_disabled(node):
                ranked.append((rank, target))
    return [target for _, target in sorted(ranked)]


def next_page_of_list(tree: LexborHTMLParser, url: str, base: str, excluded: Set[str]) -> str | None:
    """A next link that differs from `url` only by its query or page number, unlike a manual's next chapter."""
    for target in next_links(tree, url, base):
        number = _page_number(target)
        goes_back = number is not None and number <= (_page_number(url) or 0)
        if target not in excluded and not goes_back and _list_address(target) == _list_address(url):
            return target
    return None


def says_next(label: str) -> bool:
    return len(label) < 40 and bool(_NEXT.fullmatch(label) or _MORE.fullmatch(label))


def _list_address(url: str) -> str:
    return _PAGE_SUFFIX.sub("", url.partition("?")[0])


def _rank(node: LexborNode, url: str, base: str) -> tuple[int, int] | None:
    attributes = node.attributes
    href, label = attributes.get("href") or "", text_of(node)
    if "next" in (attributes.get("rel") or "").lower().split():
        return 0, 0
    if _NEXT.fullmatch(label) or _NEXT.fullmatch(attributes.get("aria-label") or ""):
        # A file may be called "next".
        return (1, 0) if "?" in href or href.rstrip("/").rpartition("/")[2] != label else None
    if "?" not in href:
        return None
    if _MORE.fullmatch(label):
        return (1, 0) if _leads_on(resolve(base, href) or "", url) else None
    if _PAGE_NUMBER.fullmatch(label):
        target = resolve(base, href) or ""
        number, current = _page_number(target), _page_number(url)
        if number is None and (offset := _number_under(_OFFSET_KEYS, target)):
            return (2, offset) if label != "1" and offset > (_number_under(_OFFSET_KEYS, url) or 0) else None
        follows = label == "2" if current is None else number == current + 1
        return (2, 0) if follows and number is not None else None
    if len(label) == 1 and label in _ARROWS:
        # The double arrow often leads to the last page, so it comes last.
        return 3, _ARROWS.index(label)
    return None


def _leads_on(target: str, url: str) -> bool:
    """Whether `target` has a cursor, or a later page or offset than `url`."""
    if any(_CURSOR_KEY.fullmatch(key) for key, _ in parse_qsl(urlsplit(target).query)):
        return True
    return any((_number_under(it, target) or 0) > (_number_under(it, url) or 0) for it in (_PAGE_KEYS, _OFFSET_KEYS))


def _page_number(url: str) -> int | None:
    return _number_under(_PAGE_KEYS, url)


def _number_under(keys: tuple[str, ...], url: str) -> int | None:
    values = (value for key, value in parse_qsl(urlsplit(url).query) if key.lower() in keys)
    return next((int(value) for value in values if _PAGE_NUMBER.fullmatch(value)), None)


def is_disabled(link: LexborNode) -> bool:
    """Whether a pager's link, or the element around it, is marked as leading nowhere."""
    marks = [node.attributes for node in (link, link.parent) if node is not None]
    return any(
        "disabled" in mark or mark.get("aria-disabled") == "true" or _DISABLED_CLASS.search(mark.get("class") or "")
        for mark in marks
    )
