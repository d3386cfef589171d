"""The size and the time in the text beside a name, in whichever order they come."""

import re
from dataclasses import dataclass

from listwatch.text.dates import ShownTime, find_time
from listwatch.text.sizes import parse_size

_NO_SIZE = r"[-\u2013\u2014]{1,3}|[<\[]dir[>\]]|\[?directory\]?|folder"
_VALUE = (
    rf"(?:(?P<none>{_NO_SIZE})|(?P<size>(?:[0-9]{{1,3}}(?:[, ][0-9]{{3}}){{1,5}}(?= ?b)|[0-9][0-9,.]{{0,24}})"
    r"(?: {0,2}(?:bytes?|[kmgtp]i?b?|b))?))"
)
# Two spaces or a cell's end must follow, or "3 fixes" in a description would be a size.
_AFTER = re.compile(rf"[\s,|]+{_VALUE}(?=\t|  |\)|$)", re.IGNORECASE)
_BEFORE = re.compile(rf"(?:^|[\s(]){_VALUE}[\s,|]+$", re.IGNORECASE)
_CELL = re.compile(rf"(?:^|\t|  )\(?{_VALUE}\)?(?=\t|  |$)", re.IGNORECASE)
_DIRECTORY = re.compile(r"^/(?:\s|$)|^d[r-][w-][xs-]|(?:^|\s)[<\[]dir(?:ectory)?[>\]](?:\s|$)", re.IGNORECASE)
_SPACES = re.compile(" {3,}")


@dataclass(slots=True)
class Columns:
    time: ShownTime | None = None
    time_text: str = ""
    #: There is a size, or a dash in its place.
    sized: bool = False
    size: int | None = None
    size_slack: int = 0
    says_directory: bool = False


def read_columns(cells: list[str], size_first: bool = False) -> Columns:
    """`size_first` is the header's word on which to take when there is a number on both sides of the time."""
    text = _SPACES.sub("  ", "\t".join(cells).replace("\u00a0", " ").replace("\u202f", " "))
    if not text:
        return Columns()
    columns = Columns(find_time(text), says_directory=bool(_DIRECTORY.search(text)))
    if time := columns.time:
        columns.time_text = " ".join(text[time.start : time.end].split())
        after = _AFTER.match(text, time.end)
        before = _BEFORE.search(text, max(0, time.start - 48), time.start) if size_first or not after else None
        value = before or after or _CELL.search(f"{text[: time.start]}\t{text[time.end :]}")
    else:
        value = _CELL.search(text)
    if value:
        columns.sized = True
        try:
            columns.size, columns.size_slack = parse_size(value["size"] or "")
        except ValueError:
            columns.size = None
    return columns
