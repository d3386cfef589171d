"""Turning the texts that a shape matched into rows, a column at a time."""

import html
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import compress, filterfalse
from operator import add, not_
from typing import NamedTuple, TypeVar

from listwatch.extract.documents.next_link import says_next
from listwatch.extract.sites.directory.index import Rows, is_name
from listwatch.extract.sites.directory.layouts.descriptions import is_mere_description
from listwatch.extract.sites.directory.layouts.shapes import ShapeMatches, Slot
from listwatch.extract.sites.directory.markup.labels import LONGEST_LABEL, read_label
from listwatch.extract.sites.directory.place import Target
from listwatch.text.dates import ShownTime, find_time
from listwatch.text.sizes import parse_size
from listwatch.text.urls import decode_path

#: A name that means the same in a path, in a query and in a link's text.
SIMPLE_NAME = re.compile(r"[\w.+~-]+", re.ASCII)
_SECONDS = re.compile(r"(?<=\d:\d\d):([0-5]\d)(?!\d|:)(?:\.\d+)?")
_PLAIN_CLOCK = re.compile(r"([01][0-9]|2[0-3]):([0-5][0-9])")
_ANY_DAY = datetime(2000, 1, 2, tzinfo=UTC)
_MOST_REMEMBERED = 50_000

_Value = TypeVar("_Value")


class ShapeRows(NamedTuple):
    #: Each `url` is only the last part of the link, as it is written.
    rows: Rows
    #: The positions of those whose values need the general reader. They hold nothing of use.
    unclear: set[int]


def read_values(matches: ShapeMatches) -> ShapeRows:
    texts, unclear = matches.texts, set[int]()
    is_directory = matches.shape.is_directory
    names, segments = _names(texts[Slot.SEGMENT], texts[Slot.LABEL], is_directory, unclear)
    if folders := texts.get(Slot.FOLDER):
        # The general reader resolves such a link, which may respell it.
        is_simple = SIMPLE_NAME.fullmatch
        unclear.update(n for n, folder in enumerate(folders) if folder != folders[0] or not is_simple(segments[n]))
    if Slot.QUERY in texts:
        unclear.update(n for n, label in enumerate(texts[Slot.LABEL]) if label or not _is_plain_before_query(names[n]))
    if is_directory:
        segments = [f"{segment}/" for segment in segments]
    rows = Rows.bare(names, segments, are_directories=is_directory)
    if Slot.SIZE in texts:
        _set_sizes(rows, texts[Slot.SIZE], texts.get(Slot.ROUNDED), unclear)
    if Slot.DAY in texts:
        _set_times(rows, texts[Slot.DAY], texts.get(Slot.CLOCK), unclear)
    if Slot.SHA256 in texts:
        rows.sha256[:] = map(str.lower, texts[Slot.SHA256])
    if descriptions := texts.get(Slot.DESCRIPTION):
        telling = set(filterfalse(is_mere_description, set(descriptions)))
        unclear.update(compress(range(len(descriptions)), map(telling.__contains__, descriptions)))
    return ShapeRows(rows, unclear)


def _is_plain_before_query(name: str) -> bool:
    """A link with a query is resolved, which may respell its name. One called "next" or "2" may be a pager's."""
    return bool(SIMPLE_NAME.fullmatch(name)) and not name.isdigit() and not says_next(name)


def _names(written: list[str], labels: list[str], is_directory: bool, unclear: set[int]) -> tuple[list[str], list[str]]:
    """The names, and the segments as an address has them."""
    names, segments = written.copy(), written.copy()
    as_shown = "".join(compress(written, map(not_, labels)))
    if "%" in as_shown or "&" in as_shown:
        unclear.update(n for n, segment in enumerate(written) if not labels[n] and ("%" in segment or "&" in segment))
    if max(map(len, written)) >= LONGEST_LABEL:
        unclear.update(n for n, segment in enumerate(written) if len(segment) >= LONGEST_LABEL)
    for position in compress(range(len(labels)), labels):
        segments[position] = written[position].replace("&amp;", "&")
        names[position] = decode_path(segments[position])
        if not _spells(html.unescape(labels[position]).strip(), names[position], "/" if is_directory else ""):
            unclear.add(position)
    return names, segments


def _spells(label: str, name: str, slash: str) -> bool:
    """Whether a link's text is the name, whole or cut, and says nothing more."""
    if not is_name(name):
        return False
    is_cut = len(label) > 8 and label.endswith("..>") and name.startswith(label[:-3]) and ".." not in name
    if label == name + slash or (is_cut and name.isascii()):
        return True
    read = read_label([label], [Target(name, (), "")]) if label else None
    return read is not None and not read.before and read.after in ("", slash)


@lru_cache(maxsize=65536)
def read_size(text: str) -> tuple[int, int] | None:
    """The bytes and the slack of a size as markup has it; None if it is none."""
    try:
        return parse_size(text.replace("&nbsp;", " "))
    except ValueError:
        return None


def _set_sizes(rows: Rows, texts: list[str], rounded: list[str] | None, unclear: set[int]) -> None:
    if "".join(texts).isdigit():
        rows.size[:] = map(int, texts)
    else:
        sizes = list(map(read_size, texts))
        if None in sizes:
            unclear.update(position for position, size in enumerate(sizes) if size is None)
        rows.size[:], rows.size_slack[:] = zip(*[size or (0, 0) for size in sizes], strict=True)
    if rounded:
        for position, shown in enumerate(map(read_size, rounded)):
            if shown is None or abs((rows.size[position] or 0) - shown[0]) > shown[1]:
                unclear.add(position)


def _set_times(rows: Rows, days: list[str], clocks: list[str] | None, unclear: set[int]) -> None:
    """A page has few days and clock times that are new, so each is read once, and the two are added."""
    if clocks:
        with suppress(ValueError):
            rows.modified[:] = map(add, map(_MIDNIGHTS.__getitem__, days), map(_CLOCK_TIMES.__getitem__, clocks))
            rows.modified_slack[:] = map(_CLOCK_SLACKS.__getitem__, clocks)
            return
    for position, text in enumerate(map(add, days, clocks) if clocks else days):
        shown = _whole_time(text)
        if shown is None:
            unclear.add(position)
            continue
        rows.modified[position], rows.modified_slack[position] = shown.moment, shown.slack
        if shown.ambiguous:
            rows.attrs[position] = {"modified_text": " ".join(text.split())}
        elif shown.attrs:
            rows.attrs[position] = dict(shown.attrs)


@lru_cache(maxsize=16384)
def _whole_time(text: str) -> ShownTime | None:
    """The time that the whole text is. A date with a year must exist."""
    shown = find_time(text)
    if shown is None or (shown.start, shown.end) != (0, len(text)):
        return None
    return shown if shown.moment or shown.ambiguous or not re.search(r"\d{4}", text) else None


def _exact_moment(text: str) -> datetime:
    """Raises ValueError unless the text names a moment, and no zone that would have to be noted with it."""
    shown = _whole_time(text)
    if shown is None or shown.moment is None or shown.attrs or not 1900 < shown.moment.year < 9000:
        raise ValueError(text)
    return shown.moment


def _since_midnight(clock: str) -> timedelta:
    """In UTC. Raises ValueError."""
    if plain := _PLAIN_CLOCK.fullmatch(clock):
        return timedelta(hours=int(plain[1]), minutes=int(plain[2]))
    if seconds := _SECONDS.search(clock):
        return _CLOCK_TIMES[clock[: seconds.start()] + clock[seconds.end() :]] + timedelta(seconds=int(seconds[1]))
    return _exact_moment(f"2000-01-02 {clock}") - _ANY_DAY


class _Remembered(dict[str, _Value]):
    """A function's results. Looking one up costs a fraction of a call through `lru_cache`."""

    def __init__(self, function: Callable[[str], _Value]) -> None:
        self._function = function

    def __missing__(self, text: str) -> _Value:
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        value = self[text] = self._function(text)
        return value


#: The text of a day includes what parts it from the clock time.
_MIDNIGHTS = _Remembered(lambda day: _exact_moment(f"{day}00:00"))
_CLOCK_TIMES = _Remembered(_since_midnight)
_CLOCK_SLACKS = _Remembered(lambda clock: 0 if _SECONDS.search(clock) else 60)
