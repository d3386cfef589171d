"""Judging a list as a whole: which of its columns are the size and the time, and which of its rows are directories."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import takewhile

from listwatch.extract.sites.directory import words
from listwatch.extract.sites.directory.cells import Cells, NumberCell, TimeCell
from listwatch.extract.sites.directory.heading import Heading
from listwatch.extract.sites.directory.lines import Mark, Text
from listwatch.extract.sites.directory.place import Target
from listwatch.text.sizes import parse_size

_HEADED_UNIT = re.compile(r"(?:[(\[,]|\bin) ?([kmg])i?b\b", re.IGNORECASE)
_OCTAL_MODE = re.compile(r"(?:100)?[67][0-7][0-7]")
#: What a file system gives as a directory's own size.
_BLOCK = 4096
_PACKED = re.compile(r"\.(?:t?gz|bz2|xz|zst|zip|7z|rar|jar|whl|deb|rpm|apk|exe|msi|dmg|iso|pdf|mp[34])$", re.IGNORECASE)
_SMALLEST_PACKED = 1000


@dataclass(slots=True)
class ListedRow:
    """A row of a list as the page shows it, and what is made of it."""

    target: Target
    cells: Cells
    marks: list[Mark]
    #: The link shows the name; else only its address tells it.
    named: bool
    #: The column of the name, in a table.
    column: int = -1
    #: The link's text is a path, and not a bare name.
    shows_path: bool = False
    #: The address does not hold the name, as with "get.php?id=7".
    opaque: bool = False

    #: What tells that it is a directory; empty for a file.
    directory_by: str = ""
    size: NumberCell | None = None
    time: TimeCell | None = None


@dataclass(slots=True)
class Header:
    #: The kinds of column that it names, in their order: those of `words.HEADING`.
    order: list[str] = field(default_factory=list)
    #: In a table: the kind of each column that has a heading, or "other".
    kinds: dict[int, str] = field(default_factory=dict)
    #: The "k" of "Size (KB)".
    prefix: str = ""

    def columns(self, kind: str) -> list[int]:
        return [column for column, own in self.kinds.items() if own == kind]


def read_header(pieces: list[Text]) -> Header | None:
    header = Header()
    for piece in pieces[:20]:
        if any(len(cell.split()) > 5 for cell in piece.text[:200].split("  ")):
            return None
        kinds = [match.lastgroup or "" for match in words.HEADING.finditer(piece.text[:200])]
        header.order += kinds
        if "size" in kinds and (unit := _HEADED_UNIT.search(piece.text)):
            header.prefix = unit[1]
        for column in range(piece.column, piece.column + piece.span) if piece.column >= 0 else ():
            if header.kinds.get(column, "other") == "other":
                header.kinds[column] = "other_time" if "other_time" in kinds else (kinds or ["other"])[0]
    named = {"name", "size", "time"}.intersection(header.order)
    return header if len(named) > 1 else None


def judge(rows: list[ListedRow], header: Header | None, heading: Heading, parent_size: int | None) -> None:
    """Set each row's size, time and kind."""
    if header and header.kinds and not _lines_up(rows, header):
        header = Header(header.order, prefix=header.prefix)
    _mark_directories(rows)
    _choose_times(rows, header)
    _choose_sizes(rows, header)
    _infer_directories(rows, header, heading, parent_size)


def _lines_up(rows: list[ListedRow], header: Header) -> bool:
    """A header that lacks the icons' column is off by one."""
    if rows[0].column < 0:
        return False
    timed = next((row for row in rows if row.cells.times), None)
    if timed and (columns := header.columns("time")):
        return any(time.column in columns for row in (timed, rows[-1]) for time in row.cells.times)
    return rows[0].column in (header.columns("name") or [rows[0].column])


def _mark_directories(rows: list[ListedRow]) -> None:
    classes = Counter(text for row in rows for text in {it.text for it in row.marks if it.kind == "class"})
    idle = {text for text, count in classes.items() if count == len(rows) and _marks_files_too(text, rows)}
    for row in rows:
        name = row.target.name
        for mark in row.marks:
            # The thumbnail of "folder.jpg" is no icon.
            is_thumbnail = words.has_extension(name) and name in mark.text
            is_overruled = mark.kind == "caption" and words.has_extension(name) and row.cells.has_size
            if mark.text not in idle and not is_thumbnail and not is_overruled:
                row.directory_by = f'its {mark.kind} "{mark.text}"'
        if row.cells.says_directory and not (row.cells.says_directory == "D" and words.has_extension(name)):
            row.directory_by = f'the text "{row.cells.says_directory}"'
        if row.target.slash:
            row.directory_by = "the slash in its link"


def _marks_files_too(name: str, rows: list[ListedRow]) -> bool:
    """Whether a class that all rows have is the theme's word for any row, as "directory-item" may be."""
    files = [row for row in rows if words.has_extension(row.target.name) and not row.target.slash]
    sized = [row for row in files if any(it.size not in (None, _BLOCK) for it in row.cells.numbers)]
    told_otherwise = sum(bool(row.target.slash or row.cells.says_directory or len(row.marks) > 1) for row in rows)
    if 0 < told_otherwise < len(rows) or re.search("item|row|entry|name|link|cell", name):
        return bool(sized or (files and not any(row.cells.sized for row in files)))
    return 2 * len(sized) > len(rows)


def _choose_times(rows: list[ListedRow], header: Header | None) -> None:
    headed = header.columns("time") if header else []
    unwanted = header.columns("other_time") if header else []
    kinds = [kind for kind in (header.order if header else ()) if kind in ("time", "other_time")]
    for row in rows:
        times = [time for time in row.cells.times if time.column not in unwanted]
        if headed:
            # A row that spans columns may have its time a little to the side; a description's lies further.
            times = [time for time in times if time.column in headed] or times[: row.directory_by != ""]
        elif len(times) == len(kinds) > 1 and "time" in kinds:
            times = [times[kinds.index("time")]]
        # "2 days ago" may stand before the time that it stands for.
        row.time = next((it for it in times if it.shown.moment or it.shown.ambiguous), times[0] if times else None)


def _choose_sizes(rows: list[ListedRow], header: Header | None) -> None:
    files = [row for row in rows if not row.directory_by]
    slots: dict[int, list[NumberCell]] = {}
    for row in files:
        for number in row.cells.numbers:
            slots.setdefault(number.slot, []).append(number)
    slot = _size_slot(slots, rows, header)
    if slot is None:
        return
    with_units = any(number.has_unit for number in slots[slot])
    for row in files:
        numbers = [number for number in row.cells.numbers if number.slot == slot]
        if not numbers and row.column < 0 and (with_units or not row.cells.times):
            numbers = [number for number in row.cells.numbers if number.has_unit == with_units]
        # One cell may hold both a size and a count.
        numbers.sort(key=lambda number: (number.hint != "size", not number.has_unit))
        if numbers and (numbers[0].has_unit or numbers[0].hint != "count"):
            row.size = _in_headed_unit(numbers[0], header)


def _in_headed_unit(number: NumberCell, header: Header | None) -> NumberCell | None:
    if header and header.prefix and number.text[:1].isdigit() and not number.has_unit:
        try:
            number.size, number.slack = parse_size(f"{number.text} {header.prefix}")
        except ValueError:
            return None
    return number


def _size_slot(slots: dict[int, list[NumberCell]], rows: list[ListedRow], header: Header | None) -> int | None:
    if header and (headed := [column for column in header.columns("size") if column in slots]):
        # A "Block size" is the same in every row.
        sizes = {column: [it.size for it in slots[column] if it.size is not None] for column in headed}
        return max(headed, key=lambda column: (len(sizes[column]), len(set(sizes[column])) > 1))
    if header and header.columns("size"):
        return None
    units = {slot: sum(number.has_unit for number in numbers) for slot, numbers in slots.items()}
    bare = [slot for slot, numbers in slots.items() if not units[slot] and _may_be_bytes(slot, numbers, rows, header)]
    if any(units.values()):
        # A few descriptions may end in a size, where the size column itself has plain bytes.
        rounded = max(units, key=lambda slot: (len(slots[slot]) if units[slot] else 0, units[slot]))
        exact = [slot for slot in bare if _same_sizes(slots[slot], slots[rounded])]
        if exact or 2 * len(slots[rounded]) > max(map(len, slots.values())) or not bare:
            return exact[0] if exact else rounded
    if len(bare) == 1 and not (header and "size" in header.order) and _is_counter(bare[0], rows):
        return None
    if len(bare) > 1:
        bare = _likeliest(bare, slots, rows, header)
    return bare[0] if len(bare) == 1 else None


def _may_be_bytes(slot: int, numbers: list[NumberCell], rows: list[ListedRow], header: Header | None) -> bool:
    if any(number.hint == "size" for number in numbers):
        return True
    if all(number.size is None or number.hint == "count" or re.match(r"0\d", number.text) for number in numbers):
        return False
    if header and (slot in header.kinds or ("count" in header.order and "size" not in header.order)):
        return False
    values = [number.size for row in rows for number in row.cells.numbers if number.slot == slot]
    # Rows are numbered at their start, and from 1 or from where the page before ended.
    counts_rows = bool(values[0] is not None and values == list(range(values[0], values[0] + len(rows))))
    return not (counts_rows and slot < max(rows[0].column, 0) and (len(rows) > 2 or values[0] == 1))


def _is_counter(slot: int, rows: list[ListedRow]) -> bool:
    """Whether a table's only numbers are too small for the sizes of its archives, and nothing says that they are."""
    cells = [(row, number) for row in rows for number in row.cells.numbers if number.slot == slot]
    if rows[0].column < 0 or any(row.cells.has_mode or row.cells.says_directory.strip("/") for row in rows):
        return False
    if any(number.hint == "size" or number.size in (None, _BLOCK) for _, number in cells):
        return False
    packed = [number.size or 0 for row, number in cells if _PACKED.search(row.target.name) and not row.directory_by]
    return len(packed) > 1 and 2 * sum(size < _SMALLEST_PACKED for size in packed) > len(packed)


def _same_sizes(exact: list[NumberCell], rounded: list[NumberCell]) -> bool:
    """Whether a column gives in bytes what another rounds. Below a kilobyte, a counter could pass for that."""
    if len(exact) != len(rounded) or not any(it.size and it.size >= 1024 for it in exact):
        return False
    return all(abs((a.size or 0) - (b.size or 0)) <= b.slack for a, b in zip(exact, rounded, strict=True))


def _likeliest(
    bare: list[int], slots: dict[int, list[NumberCell]], rows: list[ListedRow], header: Header | None
) -> list[int]:
    """Of several columns of plain numbers, those that may be the size. With more than one left, it is unknown."""
    if hinted := [slot for slot in bare if any(number.hint == "size" for number in slots[slot])]:
        return hinted
    timed = next((row for row in rows if row.cells.times), None)
    if timed and timed.cells.has_mode:
        # In the order of `ls -l`, after the count of links and the owner's numbers.
        return sorted(slot for slot in bare if slot < max(timed.cells.times[0].column, 0))[-1:]
    if header and "size" in header.order:
        order = [kind for kind in header.order if kind in ("size", "count", "time")]
        if rows[0].column >= 0 or "time" not in order or not timed:
            return sorted(bare)[[kind for kind in order if kind != "time"].index("size") :][:1]
        return [slot for slot in bare if slot == order.index("size") - order.index("time")]
    bare = [slot for slot in bare if not all(_OCTAL_MODE.fullmatch(number.text) for number in slots[slot])] or bare
    most = max(len(slots[slot]) for slot in bare)
    bare = [slot for slot in bare if 2 * len(slots[slot]) > most]
    # A directory has a counter too, but no size.
    counted = {it.slot for row in rows if row.directory_by for it in row.cells.numbers if it.size not in (None, _BLOCK)}
    return [slot for slot in bare if slot not in counted]


def _infer_directories(rows: list[ListedRow], header: Header | None, heading: Heading, parent_size: int | None) -> None:
    """Tell the directories that nothing marks, by how their rows differ from those of files.

    A file that is taken for a directory fails aloud. The other way round, a whole subtree would go unwatched.
    """
    unmarked = not any(row.directory_by for row in rows)
    has_sizes, extensions = any(_size(row) is not None for row in rows), sum(map(_has_extension, rows))
    shows_sizes = has_sizes or bool(header and "size" in header.order)
    file_keys = {row.target.key for row in rows if not row.directory_by and _is_surely_file(row, shows_sizes)}
    # Servers that announce an index mark its directories, but for serve-index. Home-made scripts often do not.
    is_serve_index = heading.title.startswith("listing directory")
    may_lack_marks = unmarked and (not heading.announces or is_serve_index)

    leading = _leading_blocks(rows) if may_lack_marks else set()

    def sign_of(row: ListedRow) -> str:
        key, size, has_extension = None if row.opaque else row.target.key, _size(row), _has_extension(row)
        if key and words.FILE_KEY.fullmatch(key):
            return ""
        if key is not None and key not in file_keys and (file_keys or unmarked or words.DIRECTORY_KEY.fullmatch(key)):
            return f'its link\'s parameter "{key}"'
        if row.size and size and unmarked and size == parent_size and not (row.size.slack and has_extension):
            return "having the size of the parent"
        if row.size and row.size.text == str(_BLOCK) and may_lack_marks and not has_extension and not heading.path:
            return f"its size of {_BLOCK}"
        if row.size and row.target.name in leading:
            return f'its size of "{row.size.text}", at the head of the list'
        if size is not None or any(number.has_unit for number in row.cells.numbers):
            return ""
        has_dash = any(number.text[0] in "-\u2013\u2014" for number in row.cells.numbers)
        lacks_size = shows_sizes or has_dash or is_serve_index
        if has_extension:
            is_odd_one = has_sizes or 2 * extensions <= len(rows) or is_serve_index
            return "having no size" if may_lack_marks and lacks_size and is_odd_one and (row.time or has_dash) else ""
        return "having no size" if unmarked and ((lacks_size and (shows_sizes or row.cells)) or key is not None) else ""

    for row in rows:
        row.directory_by = row.directory_by or sign_of(row)


def _leading_blocks(rows: list[ListedRow]) -> set[str]:
    """The names of the first rows, if several have no extension and all have the size of a block, or all none."""
    if (size := _size(rows[0])) not in (0, _BLOCK):
        return set()
    run = list(takewhile(lambda row: _size(row) == size, rows))
    plain = [number for number, row in enumerate(run) if not _has_extension(row)]
    if len(plain) < 2:
        return set()
    # Empty files are common, so those that end the run are left as files.
    return {row.target.name for row in (run if size else run[: plain[-1] + 1])}


def _has_extension(row: ListedRow) -> bool:
    return words.has_extension(row.target.name)


def _size(row: ListedRow) -> int | None:
    return row.size.size if row.size else None


def _is_surely_file(row: ListedRow, shows_sizes: bool) -> bool:
    key, has_size = row.target.key, _size(row) not in (None, _BLOCK)
    if key is None:
        return has_size or _has_extension(row)
    return _has_extension(row) and (has_size or not (shows_sizes or words.DIRECTORY_KEY.fullmatch(key)))
