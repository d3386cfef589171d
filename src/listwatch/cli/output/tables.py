"""Tables for people: aligned, fitted to a terminal, and whole when piped."""

import json
import os
import sys
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import click

from listwatch.text.strings import printable

#: Rows are held back until this many have shown how wide the columns need to be.
_SAMPLE = 500
_GAP = "  "
_NARROWEST = 12
#: In a pipe, one very long cell does not widen its column for all rows.
_WIDEST_PADDING = 100


@dataclass(frozen=True, slots=True)
class Column:
    """A column that is empty in every row is left out."""

    title: str
    #: The record's key, or a function of the record. By default the title is the key.
    value: str | Callable[[Any], Any] | None = None
    right: bool = False
    #: What gives way in a narrow terminal: the middle or the end of the text, the whole column, or nothing. "wrap"
    #: is for a last column that must be read whole.
    shrink: Literal["middle", "end", "drop", "wrap", "never"] = "middle"
    #: A colour that `click.style` knows, or "dim"; or a function of the record that gives one or None.
    colour: str | Callable[[Any], str | None] | None = None

    def text(self, record: Mapping[str, Any]) -> str:
        value = self.value(record) if callable(self.value) else record.get(self.value or self.title)
        if value is None:
            return ""
        return printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


class Table:
    """Prints rows to stdout as they come, in constant memory."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = columns
        self._held: list[tuple[list[str], Mapping[str, Any]]] = []
        self._needed = [0] * len(columns)
        self._shown: list[int] = []
        self._room = _terminal_width()
        self._has_colour = has_colour()

    def add(self, record: Mapping[str, Any]) -> None:
        self._held.append(([column.text(record) for column in self._columns], record))
        if len(self._held) >= _SAMPLE:
            self.flush()

    def flush(self) -> None:
        held, self._held = self._held, []
        if not held:
            return
        for n, column in enumerate(self._columns):
            if widest := max(display_width(cells[n]) for cells, _ in held):
                self._needed[n] = max(self._needed[n], widest, len(column.title))
        widths = self._fit()
        lines = [self._line(cells, widths, record) for cells, record in held]
        if list(widths) != self._shown:
            self._shown = list(widths)
            lines.insert(0, self._line([printable(column.title.upper()) for column in self._columns], widths, None))
        encoding = sys.stdout.encoding or "utf-8"
        sys.stdout.write("".join(lines).encode(encoding, "backslashreplace").decode(encoding))

    def _fit(self) -> dict[int, int]:
        """The width of each column that is shown."""
        widths = {n: min(width, self._room or _WIDEST_PADDING) for n, width in enumerate(self._needed) if width}
        if not self._room:
            return widths

        def excess() -> int:
            return sum(widths.values()) + len(_GAP) * (len(widths) - 1) - self._room

        for n in reversed(list(widths)):
            if excess() > 0 and self._columns[n].shrink == "drop":
                del widths[n]
        flexible = [n for n in widths if self._columns[n].shrink != "never"]
        while excess() > 0 and flexible and widths[widest := max(flexible, key=widths.__getitem__)] > _NARROWEST:
            widths[widest] -= 1
        return widths

    def _line(self, cells: list[str], widths: dict[int, int], record: Mapping[str, Any] | None) -> str:
        parts, indent = [], 0
        for n, width in widths.items():
            column, text = self._columns[n], cells[n]
            if self._room and display_width(text) > width:
                text = _shorten(text, width, column.shrink, indent)
            padding = " " * (width - display_width(text))
            if self._has_colour and text:
                text = _paint(text, column, record)
            parts.append(padding + text if column.right else text + padding)
            indent += width + len(_GAP)
        return _GAP.join(parts).rstrip(" ") + "\n"


def display_width(text: str) -> int:
    """How many cells of a terminal `text` takes."""
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.category(c) in ("Mn", "Me", "Cf") else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )


def _head(text: str, width: int, start: int = 0) -> str:
    """As much of `text` from `start` as fits."""
    end = start
    while end < len(text) and (width := width - display_width(text[end])) >= 0:
        end += 1
    return text[start:end]


def _shorten(text: str, width: int, how: str, indent: int) -> str:
    if how == "never":
        return text
    if how == "wrap":
        lines, start = [], 0
        while line := _head(text, max(width, 2), start):
            if start + len(line) < len(text) and (space := line.rfind(" ")) > 0:
                line = line[: space + 1]
            lines.append(line.rstrip(" "))
            start += len(line)
        return ("\n" + " " * indent).join(lines)
    tail = _head(text[::-1], (width - 1) * 2 // 3)[::-1] if how == "middle" else ""
    return _head(text, width - 1 - display_width(tail)) + "…" + tail


def _paint(text: str, column: Column, record: Mapping[str, Any] | None) -> str:
    if record is None:
        return click.style(text, bold=True)
    colour = column.colour(record) if callable(column.colour) else column.colour
    if not colour:
        return text
    return click.style(text, dim=True) if colour == "dim" else click.style(text, fg=colour)


def has_colour() -> bool:
    return bool(_terminal_width()) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _terminal_width() -> int:
    """0 unless stdout is a terminal."""
    if not sys.stdout.isatty():
        return 0
    import shutil

    return shutil.get_terminal_size().columns
