"""The values in the text beside a name: times, numbers that may be the size, and words that say "directory"."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from itertools import accumulate

from listwatch.extract.sites.directory import words
from listwatch.extract.sites.directory.markup.lines import Text
from listwatch.text.dates import ShownTime, find_time
from listwatch.text.sizes import parse_size

_LONGEST = 400
_MAX_CELLS = 40
_MAX_TIMES = 3
#: Stands in a row's text where a time was.
_TIME_GAP = "\x01"

_NUMBER = (
    r"[0-9]{1,3}(?: [0-9]{3}){1,5}(?:[.,][0-9]+)?(?= ?[a-z\u0400-\u04ff])"
    r"|[0-9](?:[0-9,.']{0,24}[0-9])?(?: \.[0-9]+)?|\.[0-9]+"
)
# A value starts a cell, follows a label, or stands just before the time.
_START = (
    r"(?:^|[\t\x01(\[|]|  |(?:^|[ \t])[-:\u00b7\u2013] |(?<=\x01),|\bsize "
    r"|(?P<label>\b[^\W\d_][^\t\x01:\d]{0,20})[:\uff1a]) ?"
    r"| (?=\S{1,24}(?: \w{1,5})?[ ,|-]{1,3}\x01)"
)
# Without a unit the cell must end there, or "3 fixes" in a description would be a size.
_END = r" ?(?:$|[\t\x01)\]|])|  |, | [-\u00b7](?:[ \t]|$)"
#: A unit that does not start a description, as "KB article" does.
_SURE_UNIT = r"(?-i:[KMGTk]i?B) (?!article|\d)"
# After any other unit that stands apart the cell must end too, or "777  Go bindings" would be gigabytes.
_VALUE = re.compile(
    rf"(?:{_START})(?:(?P<none>[-\u2013\u2014]{{1,3}}|n/a)"
    rf"|(?:[<~] ?)?(?P<number>{_NUMBER})"
    rf"(?:(?: ?|  (?={_SURE_UNIT})|(?P<apart>  ))(?P<unit>{words.UNIT}))?)"
    rf"(?={_END}|(?(apart)(?!)|(?(unit) |(?!))))",
    re.IGNORECASE,
)
_UNIT_CELL = re.compile(r"(?:\.[0-9]+ ?)?(?:[KMGT](?:i?B|b)?|kB|B|[Bb]ytes)")
_UNIT_PART = re.compile(rf"(?:[.,][0-9]+ ?)?{words.UNIT}", re.IGNORECASE)
COUNTED = re.compile(r"(?:downloads?|hits?|views?|items?|files?|times|(?:minute|hour|day|week|month|year)s?)\b", re.I)
#: As the text of a link, this does not make a counter of the number before it.
_BUTTON = re.compile(r"(?:download|view)\b", re.IGNORECASE)
#: Nor does the text of a button, or the start of a description that cannot be a counter's label.
_NO_COUNTER = re.compile(
    r"(?:Download|View)$|(?!Download|View|Hit)[A-Z][a-z]+(?: (?:for|of|and|with) |(?<!s) (?!ago\b)[^\W\d])"
)
_GROUPED = re.compile(r"[0-9]{1,3}(?: [0-9]{3})+")
_DOTTED = re.compile(r"[1-9][0-9]{0,2}(?:\.[0-9]{3})+(?:,[0-9]+)?")
_PREFIXES = str.maketrans("кмгт", "kmgt")

_MODE = re.compile(r"(?:^|\s)([-dl])[-r][-w][-xsS](?:[-rwxsStT]{6})?(?=[\s.+@]|$)")
_DIRECTORY = re.compile(r"(?:^|\s)(?P<word>[<\[]dir(?:ectory)?[>\]])(?=\s|$)|^(?P<slash>/)(?=\s|$)", re.IGNORECASE)
_ITEMS = re.compile(r"\(?[0-9]{1,9} (?:items?|files?|entries|objects?)\)?", re.IGNORECASE)
_CELL_GAP = re.compile(r"\t|  |\x01+")
_SPACES = re.compile(r"\s{2,}")
_ODD_SPACES = str.maketrans("\u00a0\u202f\u2009\t\r\n\x01", "       ")

_FOREIGN_DATE = re.compile(
    r"\b(?P<day>\d\d?)\.?(?: de)?[ -](?:{})[^\W\d]{{0,7}}\.?(?: de)?[ -](?P<year>\d{{4}})(?: \u0433\.)?".format(
        "|".join(f"(?P<{month}>{starts})" for month, starts in words.MONTHS.items())
    ),
    re.IGNORECASE,
)
#: Other spellings of a time, and the form in which `find_time` knows them.
_RESPELLINGS = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"\b(\d{4}) ?[年.년] ?(\d\d?) ?[月.월] ?(\d\d?)(?:[日일]|\.?(?= |$))", r"\1-\2-\3 "),
        (r"(?:上午|오전) ?([\d:]{4,8})", r"\1 AM"),
        (r"(?:下午|오후) ?([\d:]{4,8})", r"\1 PM"),
        (r"(?<=\d)(?:st|nd|rd|th)\b(?: of\b)?", ""),
        (r"(?<=\d{4}) (?:à )?(\d\d?)h(\d\d)\b", r" \1:\2"),
        (r"(?<=\d\d),? (?:[-@/à]|um|a las) (?=\d\d?:\d\d)", " "),
    )
]
_MAY_HOLD_TIME = re.compile(r"\d(?:[-/:]\w|\.\d+\.|\D{1,12}\d{4})|ago|day", re.IGNORECASE)
# Recognised so that no part of them is taken for a size. Only the first says which moment it means.
_OTHER_TIME = re.compile(
    r"(?<![\w.:/-])(?:(?P<ambiguous>\d\d?\.\d\d?\.\d\d(?:,? {1,2}\d\d?:\d\d(?::\d\d)?)|\d\d\.\d\d\.\d\d(?=\t|$)"
    r"|\d\d?\.? ?[^\W\d_]{3,12}\.?,? \d{4},? \d\d?:\d\d(?::\d\d)?|\d\d? [a-z]{3} \d\d \d\d:\d\d)"
    r"|(?:\d{1,4}|an?) [a-z]{3,7} ago|(?:today|yesterday)(?:,? (?:at )?\d\d?:\d\d)?"
    r"|[a-z]{3} {1,2}\d\d?,? at \d\d?:\d\d)(?![\w.-])",
    re.IGNORECASE,
)


@dataclass(slots=True)
class TimeCell:
    shown: ShownTime
    text: str
    column: int


@dataclass(slots=True)
class NumberCell:
    """A number, or the dash that stands for none."""

    text: str
    #: In a table, its column. Elsewhere, its place among the row's numbers: -1 is the last before the time, and 1
    #: the first after it.
    slot: int
    size: int | None
    slack: int
    has_unit: bool
    #: What a label or a class beside it says that it is: "size" or "count"; or "fraction", which cannot be bytes.
    hint: str


@dataclass(slots=True)
class Cells:
    times: list[TimeCell] = field(default_factory=list)
    numbers: list[NumberCell] = field(default_factory=list)
    #: The text that calls the row a directory.
    says_directory: str = ""
    #: The row shows permissions, as `ls -l` does.
    has_mode: bool = False

    @property
    def sized(self) -> bool:
        """There is a size, or something in its place."""
        return self.says_directory not in ("", "/") or any(number.hint != "fraction" for number in self.numbers)

    @property
    def has_size(self) -> bool:
        return any(number.size is not None for number in self.numbers)

    def __bool__(self) -> bool:
        return bool(self.times) or self.sized


def read_cells(pieces: list[Text]) -> Cells:
    """The times, numbers and words in the texts of a row, other than its name."""
    cells = Cells()
    if not pieces:
        return cells
    pieces = _joined(pieces[:_MAX_CELLS])
    text = "\t".join([piece.text for piece in pieces])
    time = _next_time(text)
    is_to_the_minute = time and time.moment and time.slack <= 60
    if not is_to_the_minute:
        pieces = [Text(_respelled(piece.text), piece.column, piece.span, piece.hint) for piece in pieces]
        text = "\t".join([piece.text for piece in pieces])
        time = _next_time(text)
    starts = [0, *accumulate(len(piece.text) + 1 for piece in pieces)]
    while time:
        column = pieces[bisect_right(starts, time.start) - 1].column
        cells.times.append(TimeCell(time, " ".join(text[time.start : time.end].split()), column))
        text = text[: time.start] + _TIME_GAP * (time.end - time.start) + text[time.end :]
        time = _next_time(text) if len(cells.times) < _MAX_TIMES else None
    values = list(_VALUE.finditer(text))
    before = sum(value.start() < cells.times[0].shown.start for value in values) if cells.times else 0
    for place, value in enumerate(values):
        at = bisect_right(starts, value.end() - 1) - 1
        slot = pieces[at].column
        if slot < 0:
            slot = place - before if place < before else place - before + 1
        follows_label = at > 0 and pieces[at - 1].text[-1:] in ":\uff1a"
        label = value["label"] or (pieces[at - 1].text if follows_label else "")
        if number := _number(value, slot, _kind_of(label) if label else pieces[at].hint):
            cells.numbers.append(number)
    mode = _MODE.search(text)
    cells.has_mode = bool(mode)
    cells.says_directory = mode[0].strip() if mode and mode[1] == "d" else _directory_word(text, cells)
    return cells


def _joined(pieces: list[Text]) -> list[Text]:
    """The pieces in plain spellings, with a number and its unit as one."""
    joined: list[Text] = []
    for piece in pieces:
        text = _SPACES.sub("  ", piece.text[:_LONGEST].translate(_ODD_SPACES))
        last = joined[-1] if joined else None
        may_continue = not (piece.anchor and _BUTTON.match(text))
        if last and last.text[-1:].isdigit() and may_continue and _continues(text, last.column == piece.column):
            last.text += text if text[0] in ".," else f" {text}"
        else:
            text = text.replace(" ", "") if _GROUPED.fullmatch(text) else text
            joined.append(Text(text, piece.column, piece.span, piece.hint))
    return joined


def _continues(text: str, same_cell: bool) -> bool:
    """Whether a text is the unit, or the rest, of the number before it."""
    # In a column of its own, "go" or "o" is more likely a file's type.
    is_counted = COUNTED.match(text) and not _NO_COUNTER.match(text)
    return bool(_UNIT_CELL.fullmatch(text) or (same_cell and (_UNIT_PART.fullmatch(text) or is_counted)))


def _respelled(text: str) -> str:
    """The text with any date in it spelled as `find_time` knows it."""
    if len(text) < 8:
        return text
    if date := _FOREIGN_DATE.search(text):
        month = next(month for month in words.MONTHS if date[month])
        text = f"{text[: date.start()]}{date['day']} {month} {date['year']}{text[date.end() :]}"
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    return text


def _next_time(text: str) -> ShownTime | None:
    if not _MAY_HOLD_TIME.search(text):
        return None
    if time := find_time(text):
        return time
    other = _OTHER_TIME.search(text)
    return ShownTime(*other.span(), None, 0, bool(other["ambiguous"]), {}) if other else None


def _kind_of(label: str) -> str:
    heading = words.HEADING.search(label)
    return "size" if heading and heading.lastgroup == "size" else "count"


def _number(value: re.Match[str], slot: int, hint: str) -> NumberCell | None:
    if value["none"]:
        return NumberCell(value["none"], slot, None, 0, False, hint)
    if not value["unit"] and value["number"].isdecimal() and len(value["number"]) < 19:
        return NumberCell(value["number"], slot, int(value["number"]), 0, False, hint)
    number, unit = value["number"].replace(" .", "."), (value["unit"] or "").lower().translate(_PREFIXES)
    prefix = unit[:1] if unit[:1] in "kmgtp" else ""
    # One dot before three digits is a decimal point in "1.234 KB", and cannot be one in "1.234 bytes".
    if _DOTTED.fullmatch(number) and (not prefix or "," in number or number.count(".") > 1):
        number = number.replace(".", "")
    try:
        size, slack = parse_size(f"0{number} {prefix}" if number.startswith(".") else f"{number} {prefix}")
    except ValueError:
        # A fraction without a unit is a size only under a heading that gives one.
        return NumberCell(number, slot, None, 0, False, "fraction") if not unit and len(number) < 12 else None
    return NumberCell(value.string[value.start("number") : value.end()], slot, size, slack, bool(unit), hint)


def _directory_word(text: str, cells: Cells) -> str:
    if mark := _DIRECTORY.search(text):
        return mark["word"] or mark["slash"]
    for cell in filter(None, map(str.strip, _CELL_GAP.split(text))):
        if cell == "D" or words.FOLDER.fullmatch(cell) or (_ITEMS.fullmatch(cell) and not cells.has_size):
            return cell
    return ""
