"""Signs that a page shows only a part of its list, where no link leads to the rest."""

import re
from collections.abc import Iterable, Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from listwatch.extract.documents.next_link import is_disabled, says_next
from listwatch.extract.documents.parsing import text_of

_COUNT = r"[0-9]{1,3}(?:[,.][0-9]{3}){1,3}|[0-9]{1,9}"
_POSITION = re.compile(
    rf"\b(?:page|showing|displaying|[0-9]{{1,9}} ?(?:[-\u2013]|to)) ?({_COUNT}) (?:[a-z]+ )?(?:of|/) ({_COUNT})\b",
    re.IGNORECASE,
)
_CUT_OFF = re.compile(
    r"\b(?:only (?:showing )?the first|showing (?:only )?the first) [0-9]+|\b(?:list(?:ing)?|results?) "
    r"(?:is |are |was |were |has been )?truncated",
    re.IGNORECASE,
)
_BEFORE_A_TOTAL = re.compile(r" (?:of|/)(?:\s|&nbsp;|<[^<>]{1,200}>){1,6}[0-9]")
_CONTROLS = 'a:is([href^="#"], [href^="javascript:"], [href=""], :not([href])), button'
_PAGING_SCRIPT = re.compile(r"page|offset|cursor", re.IGNORECASE)
_SCRIPT_ATTRIBUTES = ("href", "onclick", "hx-get")
_PAGING_ATTRIBUTES = ("data-page", "data-offset", "data-cursor")


def may_state_a_part(markup: str) -> bool:
    """Whether `stated_parts` could find anything in the text of this markup, which is slow to gather."""
    return " the first" in markup or "truncated" in markup or bool(_BEFORE_A_TOTAL.search(markup))


def stated_parts(texts: Iterable[str]) -> Iterator[str]:
    """The words by which these texts say that there is more: "1 to 25 of 140", "Page 1 of 6"."""
    for text in map(_spaced, texts):
        yield from (match[0] for match in _POSITION.finditer(text) if _number(match[1]) < _number(match[2]))
        yield from (match[0] for match in _CUT_OFF.finditer(text))


def states_the_end(text: str) -> bool:
    return any(_number(match[1]) == _number(match[2]) for match in _POSITION.finditer(_spaced(text)))


def scripted_pager(tree: LexborHTMLParser) -> str | None:
    """The label of a control by which a script turns to another page of the list."""
    for node in tree.css(_CONTROLS):
        label = text_of(node) or node.attributes.get("aria-label") or ""
        if not (label == "2" or says_next(label)) or is_disabled(node):
            continue
        pager = (node.parent and node.parent.parent) or node
        if any(text_of(it).isdecimal() for it in pager.css('a[href*="?"]:not([href^="javascript:"])')):
            # The pages have addresses, and this is the last.
            continue
        if _names_a_page(node) or (label != "2" and any(text_of(it) == "2" for it in pager.css(_CONTROLS))):
            return label
    return None


def _names_a_page(node: LexborNode) -> bool:
    attributes = node.attributes
    scripts = (text for name in _SCRIPT_ATTRIBUTES if (text := attributes.get(name)) and text[0] != "#")
    return any(map(attributes.get, _PAGING_ATTRIBUTES)) or any(map(_PAGING_SCRIPT.search, scripts))


def _spaced(text: str) -> str:
    return " ".join(text.split())


def _number(text: str) -> int:
    return int(re.sub("[,.]", "", text))
