"""Making a shape of a row: finding in its markup the name, time and size that the general reader read."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from listwatch.extract.sites.directory.layouts.attributes import unread_values
from listwatch.extract.sites.directory.layouts.descriptions import DESCRIPTION, find_description
from listwatch.extract.sites.directory.layouts.shapes import AFTER_LABEL, Shape, Slot
from listwatch.extract.sites.directory.layouts.values import SIMPLE_NAME, read_size
from listwatch.extract.sites.directory.markup.lines import SORT_KEYS
from listwatch.extract.sites.directory.markup.records import BlockRows, ListedRow
from listwatch.extract.sites.directory.markup.rows.boundaries import OWN_LINES
from listwatch.extract.sites.directory.place import PLAIN_SEGMENT

_LINK = re.compile(
    r"""(?i:href)=(?P<quote>["'])?(?P<folder>(?(quote)[^"'<>]|[^"'<>\s])*[/=])??(?P<name>[\w.+~-]+)(?P<slash>/?)"""
    r"(?:#sha256=\w+)?(?(quote)(?P=quote)|(?=[\s>]))",
    re.ASCII,
)
#: Without a slash, after which the general reader could take the rest for the name.
_QUERY = r"\?(?>(?:[\w=.+%-]++|&(?:amp;)?)*)"
#: A link that has the name in its path and ends in a query, as "a.zip?download=1" does.
_LINK_WITH_QUERY = re.compile(
    rf"""(?i:href)=(?P<quote>["'])(?P<folder>[^"'<>?]*/)?(?P<name>[\w.+~-]+)(?P<slash>/?)(?P<query>{_QUERY})(?P=quote)""",
    re.ASCII,
)
_ANY_LINK = re.compile(r"""<a\s[^<>]*\bhref=(?!["']?(?:#|javascript:))[^<>]*>""", re.IGNORECASE)
_ONE_WORD = re.compile(rf">\s*([^<>\s&]+)(?={AFTER_LABEL})")
_CLOCK = re.compile(r"\d\d?:\d\d")
_TIME_ELEMENT = re.compile(r"<(?:relative-)?time datetime=[^<>]*>([^<>]*)</")
#: A number in the text of a row, in an attribute by which a script sorts, or in a title that gives the bytes.
_NUMBER = re.compile(
    rf"""\b(?:{"|".join(SORT_KEYS)}|title(?=..\d+ bytes))=["'](?P<key>\d+)(?: bytes)?["']"""
    r"|(?<![^>\s(])(?P<shown>\d[\d,.]*+(?P<unit>(?: |&nbsp;)?(?:[KMGTk](?:i?B|b)?|B|[Bb]ytes))?)"
    r"(?=[<\s)]|&nbsp;<|$)(?![^<>]*>)",
    re.ASCII,
)
_SPACES = re.compile(r"( +|\r?\n)")
_NOT_IN_A_ROW = re.compile(r"<!--|</?(?:table|tbody|ul|ol|dl|pre|script|style|textarea|template|base|h\d)\b", re.I)
_LONGEST_ROW = 8192

#: By the tag of a list: where one of its rows starts, and what follows one.
_ITEMS = {
    "table": (r"<tr\b", r"<tr\b|</?t(?:able|body|foot|head)\b"),
    "ul": (r"<li\b", r"<li\b|</?[uo]l\b"),
    "ol": (r"<li\b", r"<li\b|</?[uo]l\b"),
    "dl": (r"<dt\b", r"<dt\b|</?dl\b"),
}
_LINE_START = re.compile(r"(?:\n|<br ?/?>|<hr>|<pre\b[^<>]*>)\s*", re.IGNORECASE)
_LINE_END = re.compile(r"\n|<br ?/?>", re.IGNORECASE)
_WRAPPER = re.compile(r"<(/?)(?:div|p|section|article|a)\b[^<>]*>", re.IGNORECASE)


class Example(NamedTuple):
    """One row's shape, and the regular expression with which it fills each slot."""

    shape: Shape
    fillings: tuple[str, ...]


class _Field(NamedTuple):
    """A stretch of a row's markup that differs from row to row."""

    start: int
    end: int
    slot: Slot
    pattern: str


def examples_of(rows: Sequence[ListedRow], block: BlockRows, text: str) -> Iterator[Example]:
    """The shapes of those of the block's `rows` that are simple enough to learn from. `text` is the page."""
    names = {row.target.name for row in block.rows}
    links: dict[str, list[re.Match[str]]] = {}
    for link in sorted([*_LINK.finditer(text), *_LINK_WITH_QUERY.finditer(text)], key=re.Match.start):
        if link["name"] in names:
            links.setdefault(link["name"], []).append(link)
    extents = _Extents(text, block.block.tag, sorted(own[0].start() for own in links.values()))
    for row in rows:
        own = links.get(row.target.name)
        if not own or not _is_ordinary(row):
            continue
        start, end = extents.around(own[0].start())
        markup = text[start:end].rstrip(" ")
        if own[-1].end() > end or not _is_self_contained(markup):
            continue
        if (fields := _fields(row, markup, block)) and not _has_another_link(markup, fields):
            yield _example(row, markup, sorted(fields, key=lambda field: field.start))


def _is_self_contained(markup: str) -> bool:
    """Whether a row with this markup cannot change how the page around it is read."""
    closes_its_links = len(re.findall(r"<a\b", markup, re.IGNORECASE)) == markup.lower().count("</a>")
    return closes_its_links and len(markup) <= _LONGEST_ROW and not _NOT_IN_A_ROW.search(markup)


def _has_another_link(markup: str, fields: list[_Field]) -> bool:
    """Whether the markup has a link without the row's name in it, which may be another row's."""
    names = [field.start for field in fields if field.slot in (Slot.SEGMENT, Slot.REPEAT)]
    return not all(any(link.start() < name < link.end() for name in names) for link in _ANY_LINK.finditer(markup))


def _is_ordinary(row: ListedRow) -> bool:
    """Whether a row with the same markup and another name would be read in the same way."""
    if not row.named or row.opaque or not SIMPLE_NAME.fullmatch(row.target.name):
        return False
    if row.is_directory:
        return row.target.inside and row.target.slash
    return row.target.inside or row.size_in_bytes is not None


class _Extents:
    """Where the rows of a list start and end in the text of its page."""

    def __init__(self, text: str, tag: str, links: list[int]) -> None:
        self._length = len(text)
        self._elements: list[tuple[int, int]] = []
        if tag in _ITEMS:
            self._starts, self._ends = ([it.start() for it in re.finditer(side, text, re.I)] for side in _ITEMS[tag])
            return
        self._starts = [match.end() for match in _LINE_START.finditer(text)]
        self._ends = [match.end() for match in _LINE_END.finditer(text)]
        if tag != "pre":
            self._elements = [span for span in _wrappers(text) if _count_within(links, *span) == 1]

    def around(self, link: int) -> tuple[int, int]:
        """The outermost element that holds this row's link alone; else its item of the list, or its line."""
        if holding := [(start, end) for start, end in self._elements if start <= link < end]:
            return holding[-1]
        before, after = bisect_left(self._starts, link), bisect_left(self._ends, link)
        return self._starts[before - 1] if before else 0, self._ends[after] if after < len(self._ends) else self._length


def _wrappers(text: str) -> Iterator[tuple[int, int]]:
    """The extents of the elements that can make a row by themselves, each after those within it."""
    open_at = []
    for tag in _WRAPPER.finditer(text):
        if not tag[1]:
            open_at.append(tag.start())
        elif open_at:
            start = open_at.pop()
            is_mere_link = tag[0].lower() == "</a>" and "<div" not in text[start : tag.start()]
            if not is_mere_link:
                yield start, tag.end()


def _count_within(positions: list[int], start: int, end: int) -> int:
    return bisect_left(positions, end) - bisect_left(positions, start)


def _fields(row: ListedRow, markup: str, block: BlockRows) -> list[_Field] | None:
    """Where the markup has each of the row's values. None unless all are found."""
    fields = [_Field(start, end, Slot.MARKUP, form) for start, end, form in unread_values(markup)]
    # In other blocks a text can decide where its row ends. Beside a digest, it can say of what.
    if block.block.tag in OWN_LINES and row.sha256 is None and (description := find_description(markup)):
        fields.append(_Field(*description, Slot.DESCRIPTION, DESCRIPTION))
    for find in (_name_fields, _time_fields, _digest_fields, _number_fields):
        found = find(row, _without(fields, markup))
        if found is None:
            return None
        fields += found
    return fields


def _without(fields: list[_Field], markup: str) -> str:
    """The markup with the fields blanked out, so that no value is found within another."""
    for field in fields:
        markup = markup[: field.start] + "_" * (field.end - field.start) + markup[field.end :]
    return markup


def _name_fields(row: ListedRow, markup: str) -> list[_Field] | None:
    name = row.target.name
    ends_in_query = row.target.inside and row.target.has_query
    links = (_LINK_WITH_QUERY if ends_in_query else _LINK).finditer(markup)
    link = next((link for link in links if link["name"] == name), None)
    if link is None or bool(link["slash"]) != row.is_directory:
        return None
    shown = (name, f"{name}/") if row.is_directory else (name,)
    label = next((text for text in _ONE_WORD.finditer(markup, link.end()) if text[1] in shown), None)
    if label is None:
        return None
    segment = PLAIN_SEGMENT.replace("'", "") if link["quote"] == "'" else PLAIN_SEGMENT
    fields = [
        _Field(*link.span("name"), Slot.SEGMENT, rf"""(?!\.\.?[/"'#>\s])(?>(?:{segment}|&amp;)+)"""),
        _Field(*label.span(1), Slot.LABEL, r"(?>(?:[^<>\n&]++|&(?!nbsp;<))+)"),
    ]
    if link["folder"] not in (None, "./"):
        character = r"""[^"'<>#]""" if link["quote"] else r"""[^"'<>#\s]"""
        # Atomic, since a segment may hold "=" too, and trying each would take quadratic time.
        fields.append(_Field(*link.span("folder"), Slot.FOLDER, rf"""(?>{character}*[/=](?=[^"'/#>\s]))"""))
    if ends_in_query:
        fields.append(_Field(*link.span("query"), Slot.QUERY, _QUERY))
    again = rf"""\b(?:href|title|value)=["'](?:[^"'<>]*[/=])??({re.escape(name)})/?(?:{_QUERY})?["']"""
    repeats = re.compile(again, re.ASCII).finditer(markup, link.end())
    return fields + [_Field(*repeat.span(1), Slot.REPEAT, "") for repeat in repeats]


def _time_fields(row: ListedRow, markup: str) -> list[_Field] | None:
    if row.time is None:
        return None if row.cells.times else []
    alike = re.finditer(_form_of_time(row.time.text), markup)
    time = next((match for match in alike if match[0].split() == row.time.text.split()), None)
    if time is None or len(row.cells.times) > 1:
        return None
    clock = _CLOCK.search(markup, *time.span())
    day_end = clock.start() if clock else time.end()
    fields = [_Field(time.start(), day_end, Slot.DAY, _form_of_time(markup[time.start() : day_end]))]
    if clock:
        fields.append(_Field(day_end, time.end(), Slot.CLOCK, _form_of_time(markup[day_end : time.end()])))
    # The text of a <time> is for people, and is not read.
    elements = [found for found in _TIME_ELEMENT.finditer(markup) if found.start() < time.start() < found.start(1)]
    return fields + [_Field(*element.span(1), Slot.MARKUP, "[^<>]*+") for element in elements]


def _form_of_time(text: str) -> str:
    """A pattern for the days or clock times that are written like this one."""

    def form(part: re.Match[str]) -> str:
        if part["fraction"]:
            return r"\.\d{1,9}+"
        if part["digits"]:
            return r"\d\d?+" if len(part[0]) < 3 else r"\d" * len(part[0])
        if part["word"]:
            return "[A-Za-z]{2,9}+"
        return " ++" if part[0].isspace() else re.escape(part[0])

    return re.sub(r"(?P<fraction>(?<=:\d\d)\.\d+)|(?P<digits>\d+)|(?P<word>[A-Za-z]{2,})| +|.", form, text)


def _digest_fields(row: ListedRow, markup: str) -> list[_Field] | None:
    if row.sha256 is None or row.is_directory:
        return []
    start = markup.lower().find(row.sha256)
    return [_Field(start, start + 64, Slot.SHA256, "[0-9a-fA-F]{64}")] if start >= 0 else None


def _number_fields(row: ListedRow, markup: str) -> list[_Field] | None:
    """The size, and the other numbers of the row, which may then have any value."""
    numbers = list(_NUMBER.finditer(markup))
    slots = dict.fromkeys(range(len(numbers)), Slot.MARKUP)
    if row.size and row.size.size is not None and not row.is_directory:
        wanted = (row.size.size, row.size.slack)
        equal = [n for n, number in enumerate(numbers) if read_size(number["key"] or number["shown"]) == wanted]
        if not equal:
            return None
        size = equal[0]
        slots[size] = Slot.SIZE
        if numbers[size]["key"]:
            if size + 1 == len(numbers) or numbers[size + 1]["key"]:
                return None
            slots[size + 1] = Slot.ROUNDED
        elif size and numbers[size - 1]["key"] and "</t" not in markup[numbers[size - 1].end() : numbers[size].start()]:
            return None  # In another row, the key of the size's cell may be taken for the size.
        if any(slots[other] == Slot.MARKUP for other in equal):
            return None
    return [
        _Field(*number.span("key" if number["key"] else "shown"), slots[n], _form_of_number(number))
        for n, number in enumerate(numbers)
        if slots[n] != Slot.MARKUP or row.is_directory or number[0].isdigit() or number["key"]
    ]


def _form_of_number(number: re.Match[str]) -> str:
    """A pattern for the numbers that are written like this one."""
    unit = number["unit"] or ""
    digits = (number["key"] or number["shown"]).removesuffix(unit)
    if re.fullmatch(r"\d{1,3}(?:,\d{3})+", digits):
        form = r"[1-9]\d{0,2}+(?>(?:,\d\d\d){1,5})"
    elif re.match(r"\W*(?:nbsp;)?[KMGTk]", unit):
        form = r"\d{1,9}+(?>[.,]\d\d?|)"
    elif digits.isdigit() and (digits == "0" or not digits.startswith("0")):
        form = r"(?:[1-9]\d{0,17}+|0)"
    else:
        form = re.escape(digits)
    return form + re.sub("[KMGT]", "[KMGT]", re.escape(unit))


def _example(row: ListedRow, markup: str, fields: list[_Field]) -> Example:
    slots: list[Slot] = []
    fillings: list[str] = []
    position = 0
    for field in fields:
        slots += [Slot.MARKUP, field.slot]
        fillings += [_form_of_markup(markup[position : field.start]), field.pattern]
        position = field.end
    last = _form_of_markup(markup[position:].rstrip() + ("\n" if markup.endswith("\n") else ""))
    return Example(Shape(row.is_directory, (*slots, Slot.MARKUP)), (*fillings, last + r"\s*+"))


def _form_of_markup(text: str) -> str:
    """A pattern for the text, in which spaces that only align the columns may be of any length."""
    parts = [part for part in _SPACES.split(text) if part]
    forms = []
    for number, part in enumerate(parts):
        before = parts[number - 1] if number else ""
        after = parts[number + 1] if number + 1 < len(parts) else ""
        if part.endswith("\n"):
            forms.append(r"\r?\n" if before.startswith(" ") else r" *+\r?\n")
        elif not part.startswith(" "):
            forms.append(re.escape(part))
        elif before.endswith((">", "\n")) or after.startswith(("<", "\r", "\n")):
            forms.append(" *+")
        elif len(parts) == 1:
            forms.append(" ++")
        else:
            forms.append(" {2,}+" if len(part) > 1 else " ")
    return "".join(forms)
