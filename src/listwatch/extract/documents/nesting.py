"""Refusing a page whose structure would make the parser slow, before the parser sees it.

The HTML parser looks through all open elements for most tags, and through all of a tag's attributes for each new
one. Both take quadratic time, and a parse cannot be interrupted.
"""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import accumulate

from listwatch.errors import PageError
from listwatch.extract.documents.parsing import is_binary, is_json, looks_like_json
from listwatch.model.page import Page

#: A page this small cannot hold enough attributes to matter.
_SMALL = 32 * 1024

#: One call into C keeps all other threads waiting, so a long text is handled in pieces of this many characters.
_PIECE = 256 * 1024
_NO_BACKSLASH = re.compile(r"[^\\]")

_RAW_TEXT = ("script", "style", "textarea", "title", "xmp", "iframe", "noembed", "noframes")
_SPACE = r"\t\n\f\r "
_NAME = rf"[a-z][^{_SPACE}/>]*+"
_VALUE = rf"""[{_SPACE}]*+=[{_SPACE}]*+(?>"[^"]*+"|'[^']*+'|[^{_SPACE}>]*+)"""
_ATTRIBUTE = rf"[{_SPACE}/]*+[^{_SPACE}/>][^{_SPACE}/>=]*+(?>{_VALUE}|)"

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")


def check_nesting(page: Page, limit: int) -> None:
    """Raises PageError if HTML or JSON is nested more than `limit` deep, or a tag has more attributes than that."""
    body = page.body
    if is_binary(page):
        return
    if looks_like_json(page):
        if body.count(b"[") + body.count(b"{") > limit and _json_depth(page) > limit:
            raise _refusal(f"the JSON is nested more than {limit:,} deep")
        if b"<" not in body or is_json(page):
            return
    text = page.text
    if len(text) > _SMALL or ((tags := text.count("<")) > limit and tags - text.count("</") > limit):
        _check_html("".join(map(str.lower, _pieces(text))), limit)


def _json_depth(page: Page) -> int:
    deepest = depth = quotes = 0
    for piece in _pieces(page.text):
        unescaped = piece.encode().replace(b"\\\\", b"").replace(b'\\"', b"")
        parts = unescaped.translate(_STEPS, _NOT_STRUCTURE).split(b'"')
        depths = list(accumulate(array("b", b"".join(parts[quotes % 2 :: 2])), initial=depth))
        deepest, depth, quotes = max(deepest, *depths), depths[-1], quotes + len(parts) - 1
    return deepest


def _pieces(text: str) -> Iterator[str]:
    """None but the last ends in a backslash, so no escape is cut."""
    start = 0
    while start < len(text):
        last = _NO_BACKSLASH.search(text, start + _PIECE)
        end = last.end() if last else len(text)
        yield text[start:end]
        start = end


def _check_html(text: str, limit: int) -> None:
    elements, position, merged = OpenElements(), 0, 0
    tag_pattern, skip = _tag(limit), _closed_elements()
    while True:
        # Skipping is safe only well within the limit, and while there is no unclosed formatting to copy.
        if elements.depth + 4 < limit and not elements.reopened and (closed := skip.match(text, position)):
            position = closed.end()
        if not (tag := tag_pattern.search(text, position)):
            return
        if elements.reopened and tag.start() > position:
            elements.text(blank=text[position : tag.start()].isspace())
        position = tag.end()
        closing, name, attributes, end = tag.groups()
        if name is None:
            continue
        if name in ("html", "body"):
            # The attributes of all such tags are gathered on one element.
            merged += len(re.findall(_ATTRIBUTE, attributes))
        if end is None or merged > 10 * limit:
            raise _refusal(f"a <{name[:20]}> tag has more than {limit:,} attributes")
        if closing:
            elements.end(name)
        elif name in _RAW_TEXT and not elements.in_foreign_content:
            position = _end_of_raw_text(text, name, position)
        else:
            elements.start(name, attributes, self_closing=end.endswith("/>"))
        if elements.depth > limit:
            raise _refusal(f"the HTML is nested more than {limit:,} deep")
        if elements.copies > 100 * limit + len(text):
            raise _refusal("the HTML leaves so many formatting tags open that the parser would copy them without end")


def _end_of_raw_text(text: str, name: str, position: int) -> int:
    end = re.compile(rf"</{name}[{_SPACE}/>]").search(text, position)
    return end.start() if end else len(text)


@cache
def _tag(limit: int) -> re.Pattern[str]:
    """A comment, a declaration or a tag. A tag's last group is missing when it has too many attributes."""
    attributes = rf"(?>(?:{_ATTRIBUTE}){{0,{min(limit, 2**30)}}})"
    comment = r"!--(?:-?>|.*?(?:--!?>|\Z))|[!?][^>]*+"
    return re.compile(rf"<(?:{comment}|(/?)({_NAME})({attributes})([{_SPACE}/]*+(?:>|\Z))?)", re.DOTALL)


@cache
def _closed_elements() -> re.Pattern[str]:
    """A run of properly closed elements, at most four deep: most of any listing, passed over at the speed of C."""
    rest = rf"(?>>|(?>(?:{_ATTRIBUTE}){{0,32}})[{_SPACE}/]*+>)"
    special = "|".join((*_RAW_TEXT, "html", "body"))
    content = "[^<]*+"
    for level in range(4):
        element = rf"(?!{special})(?P<name{level}>{_NAME}){rest}{content}</(?P=name{level})>"
        # The bound keeps the engine's own stack small.
        content = rf"[^<]*+(?>(?:<(?!/)(?>(?:br|img|wbr)(?=[{_SPACE}/>]){rest}|{element})[^<]*+){{0,256}})"
    return re.compile(content)


def _refusal(what: str) -> PageError:
    return PageError(f"{what}; if the page is sound, raise max_nesting")


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_HEADINGS = _names("h1 h2 h3 h4 h5 h6")
#: Void elements, and those of which only one is ever open.
_FLAT = _names(
    "area base basefont bgsound br col embed frame hr image img input keygen link meta param source track wbr "
    "html head body form"
)
_FORMATTING = _names("a b big code em font i nobr s small strike strong tt u")
_BLOCKS = _HEADINGS | _names(
    "address article aside blockquote center dd details dialog dir div dl dt fieldset figcaption figure footer "
    "header hgroup hr li listing main menu nav ol p pre search section summary ul"
)
#: How far below its table each part lies.
_TABLE_PARTS = {"caption": 1, "colgroup": 1, "tbody": 1, "tfoot": 1, "thead": 1, "tr": 2, "td": 3, "th": 3}
#: Unclosed formatting inside these ends with them.
_CELLS = _names("applet caption marquee object td template th")
#: The elements of SVG and MathML whose content is HTML again.
_HOLD_HTML = _names("foreignobject desc mi mo mn ms mtext")
#: An end tag does not reach past these.
_SCOPES = _CELLS | _HOLD_HTML | _names("table select")
_SPECIAL = _BLOCKS | _SCOPES | set(_TABLE_PARTS) | _names("button noscript")
#: These end any SVG or MathML that they are in.
_ALWAYS_HTML = _BLOCKS | _FORMATTING - {"a"} | _names("br embed img meta ruby span sub sup table var")
#: Start tags that close the innermost element if it is one of these.
_CLOSES = {
    **dict.fromkeys(_HEADINGS, _HEADINGS),
    **dict.fromkeys(("rb", "rp", "rt"), _names("rb rp rt")),
    "option": _names("option"),
    "optgroup": _names("option optgroup"),
}
#: Sets of elements whose innermost open member is looked up; the keys cannot be tag names.
_GROUPS = {"#special": _SPECIAL, "#scope": _SCOPES, "#item": _SPECIAL - _names("address div p"), "#h": _HEADINGS}
_KEYS = {name: (name, *(group for group, names in _GROUPS.items() if name in names)) for name in _SPECIAL}


class OpenElements:
    """The HTML parser's stack of open elements, followed closely enough to know its depth, in constant time a tag."""

    def __init__(self) -> None:
        #: The open elements, with the formatting elements that the parser would open again.
        self.depth = 0
        #: Formatting elements that were closed only by their parent's end. The parser repeats them in each new block.
        self.reopened = 0
        #: How many such repeats there have been.
        self.copies = 0
        # Names and attributes. A name inside SVG or MathML starts with a colon; one closed out of order is empty.
        self._stack: list[tuple[str, str]] = []
        self._places: defaultdict[str, list[int]] = defaultdict(list)
        # For the page and each open cell: the attributes of the reopened elements, by name.
        self._unclosed: list[dict[str, list[str]]] = [{}]

    @property
    def in_foreign_content(self) -> bool:
        return max(self._last("svg"), self._last("math")) > self._last("#special")

    def start(self, name: str, attributes: str, *, self_closing: bool) -> None:
        while name in _ALWAYS_HTML and self.in_foreign_content:
            self._pop_to(max(self._last("svg"), self._last("math")))
        if self.in_foreign_content:
            if not self_closing:
                self._push(name if name in _HOLD_HTML else f":{name}", "")
        elif name in _TABLE_PARTS:
            if self._make_room_in_table(_TABLE_PARTS[name]):
                self._push(name, "")
        elif name == "select" and self._last(name) == self._last("#scope") >= 0:
            self.end(name)
        else:
            self._close_implied(name)
            if name not in _BLOCKS and name not in ("table", "form"):
                self.text()
            if name not in _FLAT and not (self_closing and name in ("svg", "math")):
                self._push(name, attributes)

    def text(self, *, blank: bool = False) -> None:
        """Text and inline elements go inside the formatting that was left open, which is opened again for them."""
        between_cells = blank and self._stack and self._stack[-1][0] in ("table", "tbody", "thead", "tfoot", "tr")
        if self._unclosed[-1] and not between_cells:
            unclosed, self._unclosed[-1] = self._unclosed[-1], {}
            for name, alike in unclosed.items():
                self.reopened -= len(alike)
                self.depth -= len(alike)
                for attributes in alike:
                    self._push(name, attributes)

    def end(self, name: str) -> None:
        if self._last(f":{name}") > self._last("#special"):
            self._pop_to(self._last(f":{name}"))
        elif name in _FORMATTING:
            self._end_formatting(name)
        elif name in _TABLE_PARTS or name == "table":
            self._close(name, self._last("table"))
        elif name in _SPECIAL:
            lists = max(self._last("ul"), self._last("ol")) if name == "li" else -1
            self._close("#h" if name in _HEADINGS else name, max(self._last("#scope"), lists))
        else:
            self._close(name, self._last("#special"))

    def _push(self, name: str, attributes: str) -> None:
        for key in _KEYS.get(name) or (name,):
            self._places[key].append(len(self._stack))
        self._stack.append((name, attributes))
        self.depth += 1
        if name in _CELLS:
            self._unclosed.append({})

    def _close_implied(self, name: str) -> None:
        if name in ("li", "dd", "dt"):
            for sibling in ("li",) if name == "li" else ("dd", "dt"):
                self._close(sibling, self._last("#item"))
        elif name in ("a", "nobr", "button"):
            self.end(name)
        elif name == "table" and self._last(name) > max(map(self._last, ("td", "th", "caption"))):
            self._pop_to(self._last(name))
        if name in _BLOCKS:
            self._close("p", max(self._last("#scope"), self._last("button")))
        while name in _CLOSES and self._stack and self._stack[-1][0] in _CLOSES[name]:
            self._pop_to(len(self._stack) - 1)

    def _make_room_in_table(self, level: int) -> bool:
        """Close all that cannot hold a table part of this level. Outside a table, such a tag is ignored."""
        place = self._last("table")
        if place < 0:
            return False
        for name, _ in self._stack[place + 1 : place + 3]:
            if name in ("caption", "colgroup") or _TABLE_PARTS.get(name, level) >= level:
                break
            place += 1
        self._pop_to(place + 1)
        return True

    def _end_formatting(self, name: str) -> None:
        place = self._last(name)
        unclosed = self._unclosed[-1].get(name)
        if unclosed and not 0 <= place == len(self._stack) - 1:
            unclosed.pop()
            self.reopened -= 1
            self.depth -= 1
        elif place > self._last("#scope"):
            self._places[name].pop()
            self._stack[place] = ("", "")
            self.depth -= 1
            if place > self._last("#special"):
                self._pop_to(place)

    def _last(self, key: str) -> int:
        places = self._places.get(key)
        return places[-1] if places else -1

    def _close(self, key: str, barrier: int) -> None:
        place = self._last(key)
        if place >= 0 and place >= barrier:
            self._pop_to(place)

    def _pop_to(self, size: int) -> None:
        while len(self._stack) > size:
            name, attributes = self._stack.pop()
            if not name:
                continue
            for key in _KEYS.get(name) or (name,):
                self._places[key].pop()
            change = 0
            if name in _CELLS:
                change = -sum(map(len, self._unclosed.pop().values()))
            elif name in _FORMATTING:
                alike = self._unclosed[-1].setdefault(name, [])
                # The parser keeps at most three identical ones.
                if alike.count(attributes) < 3:
                    alike.append(attributes)
                    change = 1
            self.reopened += change
            self.depth += change - 1
        self.copies += self.reopened
