"""The shapes that a site's rows have in its markup, and finding the rows of those shapes in a page."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum, auto
from itertools import compress, count
from typing import NamedTuple

#: A pattern holds the interpreter's lock while it runs, so a long page is matched in pieces of this many characters.
_PIECE = 512 * 1024
#: What follows a link's text: any padding, and a tag.
AFTER_LABEL = r"(?>(?:\s|&nbsp;)*)<"


class Slot(IntEnum):
    """One stretch of a row's markup."""

    #: Tags, spaces and whatever else tells nothing about the entry.
    MARKUP = auto()
    #: The start of the link, where that is more than "./".
    FOLDER = auto()
    #: The name as the link has it.
    SEGMENT = auto()
    #: What follows it from a "?" on. The address of a file in the directory is stored without that.
    QUERY = auto()
    #: The name again, as in a second link.
    REPEAT = auto()
    #: The link's text. It is captured only where it is not just the segment.
    LABEL = auto()
    DAY = auto()
    CLOCK = auto()
    SIZE = auto()
    #: The size as it is shown, where an attribute has it in bytes.
    ROUNDED = auto()
    SHA256 = auto()
    DESCRIPTION = auto()


_NOT_CAPTURED: frozenset[Slot] = frozenset({Slot.MARKUP, Slot.REPEAT})


class Shape(NamedTuple):
    """The order of a row's slots. Rows of one shape may fill a slot in several ways, as with icons."""

    is_directory: bool
    slots: tuple[Slot, ...]

    def has_size_before(self, slot: Slot) -> bool:
        return slot in self.slots and Slot.SIZE in self.slots[: self.slots.index(slot)]


#: For each slot of a shape, the regular expressions that may fill it.
Fillings = tuple[frozenset[str], ...]


@dataclass(slots=True)
class ShapeMatches:
    """The rows of one shape in a page."""

    shape: Shape
    #: Which of all the matched rows they are.
    positions: list[int]
    texts: dict[Slot, list[str]]


@dataclass(slots=True)
class PageMatches:
    """A page, as the rows that have a known shape and the text around them."""

    #: The markup of each row.
    rows: list[str]
    #: The text before each row, which is empty within a run of rows, and lastly the text after them all.
    between: list[str]
    by_shape: list[ShapeMatches]


class RowPattern:
    """All known shapes as one regular expression. It never changes, so threads may share it."""

    def __init__(self, shapes: Mapping[Shape, Fillings]) -> None:
        # Most rows are files, so their shapes are tried first.
        self.shapes = shapes = dict(sorted(shapes.items(), key=lambda it: it[0].is_directory))
        branches = [_branch(shape, fillings, number) for number, (shape, fillings) in enumerate(shapes.items())]
        self._pattern = re.compile("|".join(branches), re.ASCII)
        #: For each shape: the number of its whole row's group, and that of each captured slot.
        self._groups: list[tuple[Shape, int, dict[Slot, int]]] = []
        numbers = count(1)
        for shape in shapes:
            whole = next(numbers)
            captured = {slot: next(numbers) for slot in shape.slots if slot not in _NOT_CAPTURED}
            self._groups.append((shape, whole, captured))

    def match(self, text: str) -> PageMatches:
        parts = self._split(text) if self.shapes else [text]
        step = self._pattern.groups + 1
        between = parts[::step]
        found = PageMatches([""] * (len(between) - 1), between, [])
        for shape, whole, groups in self._groups:
            rows = parts[whole::step]
            if not any(rows):
                continue
            positions = list(range(len(rows)) if all(rows) else compress(range(len(rows)), rows))
            texts = {slot: parts[number::step] for slot, number in groups.items()}
            if len(positions) == len(rows):
                found.rows = rows
            else:
                texts = {slot: list(compress(column, rows)) for slot, column in texts.items()}
                for position in positions:
                    found.rows[position] = rows[position]
            found.by_shape.append(ShapeMatches(shape, positions, texts))
        return found

    def _split(self, text: str) -> list[str]:
        """As `re.split`. A row that lies in two pieces is not found, and so is left to the general reader."""
        if len(text) <= _PIECE:
            return self._pattern.split(text)
        parts = [""]
        for piece in _pieces(text):
            more = self._pattern.split(piece)
            more[0] = parts.pop() + more[0]
            parts += more
        return parts


def _branch(shape: Shape, fillings: Fillings, number: int) -> str:
    """A group for the whole row, which holds one for each captured slot."""
    segment = f"segment{number}"
    parts = []
    for slot, ways in zip(shape.slots, fillings, strict=True):
        # Where one way starts with another, the longer must be tried first.
        choice = "|".join(sorted(ways, reverse=True))
        match slot:
            case Slot.MARKUP:
                parts.append(f"(?:{choice})")
            case Slot.SEGMENT:
                parts.append(f"(?P<{segment}>{choice})")
            case Slot.REPEAT:
                parts.append(f"(?P={segment})")
            case Slot.LABEL:
                parts.append(f"(?:(?P={segment}){'/?+' if shape.is_directory else ''}(?={AFTER_LABEL})|({choice}))")
            case _:
                parts.append(f"({choice})")
    return f"({''.join(parts)})"


def _pieces(text: str) -> Iterator[str]:
    """Each but the last ends at the end of a line."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _PIECE) + 1 or len(text)
        yield text[start:end]
        start = end
