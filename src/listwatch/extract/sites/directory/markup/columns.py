"""Which of a list's columns hold the size and the time. That is decided for the list as a whole."""

import re
from collections.abc import Iterable

from listwatch.extract.sites.directory import words
from listwatch.extract.sites.directory.markup.cells import NumberCell
from listwatch.extract.sites.directory.markup.lines import Text
from listwatch.extract.sites.directory.markup.records import BLOCK_SIZE, Header, ListedRow
from listwatch.extract.sites.directory.markup.rows.digests import OTHER_DIGEST
from listwatch.text.sizes import parse_size

_HEADED_UNIT = re.compile(r"(?:[(\[,]|\bin) ?([kmg])i?b\b", re.IGNORECASE)
_OCTAL_MODE = re.compile(r"(?:100)?[67][0-7][0-7]")
_PACKED = re.compile(r"\.(?:t?gz|bz2|xz|zst|zip|7z|rar|jar|whl|deb|rpm|apk|exe|msi|dmg|iso|pdf|mp[34])$", re.IGNORECASE)
_SMALLEST_PACKED = 1000

#: The numbers in the rows of files, by `NumberCell.slot`.
Slots = dict[int, list[NumberCell]]


def read_header(pieces: list[Text]) -> Header | None:
    """The header that a line is, if it names at least two of the name, the size and the time."""
    header = Header()
    for piece in pieces[:20]:
        text = piece.text[:200]
        is_sentence = any(len(cell.split()) > 5 for cell in text.split("  "))
        if is_sentence:
            return None
        kinds = [match.lastgroup or "" for match in words.HEADING.finditer(text)]
        header.order += kinds
        header.names_other_digest |= bool(OTHER_DIGEST.search(text))
        if "size" in kinds and (unit := _HEADED_UNIT.search(piece.text)):
            header.prefix = unit[1]
        if piece.column >= 0:
            _name_columns(header, piece, kinds)
    named = {"name", "size", "time"}.intersection(header.order)
    return header if len(named) > 1 else None


def _name_columns(header: Header, piece: Text, kinds: list[str]) -> None:
    # "Date created" names a time, but not the one that we want.
    kind = "other_time" if "other_time" in kinds else next(iter(kinds), "other")
    for column in range(piece.column, piece.column + piece.span):
        if header.kinds.get(column, "other") == "other":
            header.kinds[column] = kind


def fitted(header: Header | None, rows: list[ListedRow]) -> Header | None:
    """The header, without its column numbers if the rows do not line up with them."""
    if header and header.kinds and not _lines_up(rows, header):
        return Header(header.order, prefix=header.prefix)
    return header


def _lines_up(rows: list[ListedRow], header: Header) -> bool:
    """Whether the rows have their time, or else their name, under its heading. A header may lack the icons' column."""
    if not rows[0].in_table:
        return False
    timed = next((row for row in rows if row.cells.times), None)
    if timed and (columns := header.columns("time")):
        return any(time.column in columns for row in (timed, rows[-1]) for time in row.cells.times)
    name_columns = header.columns("name")
    return not name_columns or rows[0].column in name_columns


def choose_times(rows: list[ListedRow], header: Header | None) -> None:
    """Set each row's `time` to the one of its times that says when it was modified."""
    headed = header.columns("time") if header else []
    unwanted = header.columns("other_time") if header else []
    kinds = [kind for kind in header.order if kind in ("time", "other_time")] if header else []
    for row in rows:
        times = [time for time in row.cells.times if time.column not in unwanted]
        if headed:
            under_heading = [time for time in times if time.column in headed]
            # A directory's row may span columns, and have its time a little to the side.
            times = times[:1] if row.is_directory and not under_heading else under_heading
        elif len(times) == len(kinds) > 1 and "time" in kinds:
            times = [times[kinds.index("time")]]
        # "2 days ago" may stand before the time that it stands for.
        definite = [time for time in times if time.shown.moment or time.shown.ambiguous]
        row.time = next(iter(definite or times), None)


def choose_sizes(rows: list[ListedRow], header: Header | None) -> bool:
    """Set the `size` of each row that is not marked as a directory, if the list has a column of sizes.

    Returns whether the column is certain: it is the only one, or a heading or the order of `ls -l` gives it.
    """
    files = [row for row in rows if not row.is_directory]
    slots: Slots = {}
    for row in files:
        for number in row.cells.numbers:
            slots.setdefault(number.slot, []).append(number)
    if (slot := _size_slot(slots, rows, header)) is not None:
        _set_sizes(files, slot, any(number.has_unit for number in slots[slot]), header)
    is_headed = header is not None and len(header.columns("size")) == 1
    is_like_ls = all(row.cells.has_mode and row.cells.times for row in files)
    return is_headed or is_like_ls or len(slots) == (0 if slot is None else 1)


def _set_sizes(files: list[ListedRow], slot: int, with_units: bool, header: Header | None) -> None:
    usual = next(row.cells.numbers for row in files if any(number.slot == slot for number in row.cells.numbers))
    usual_position = [number.slot for number in usual].index(slot)
    for row in files:
        numbers = [number for number in row.cells.numbers if number.slot == slot]
        # Outside a table, slots are counted from the time, so a row that lacks a value has its size in another.
        may_be_shifted = not row.in_table and (with_units or not row.cells.times)
        if not numbers and may_be_shifted:
            numbers = [number for number in row.cells.numbers if number.has_unit == with_units]
            if not with_units and len(usual) > 1:
                # Among several plain numbers, such as a count of links, only its place from the left tells the size.
                numbers = row.cells.numbers[usual_position : usual_position + 1]
        # One cell may hold both a size and a count.
        numbers.sort(key=lambda number: (number.hint != "size", not number.has_unit))
        if numbers and (numbers[0].has_unit or numbers[0].hint != "count"):
            row.size = _in_headed_unit(numbers[0], header)


def _in_headed_unit(number: NumberCell, header: Header | None) -> NumberCell | None:
    """A plain number under a heading such as "Size (KB)", converted to bytes."""
    if header and header.prefix and number.text[:1].isdigit() and not number.has_unit:
        try:
            number.size, number.slack = parse_size(f"{number.text} {header.prefix}")
        except ValueError:
            return None
    return number


def _size_slot(slots: Slots, rows: list[ListedRow], header: Header | None) -> int | None:
    """The slot of the sizes: the one so headed, else the one with units, else the only plain one that can be."""
    if header and header.columns("size"):
        return _headed_slot(slots, header)
    units = {slot: sum(number.has_unit for number in numbers) for slot, numbers in slots.items()}
    plain = [slot for slot in slots if not units[slot] and _may_be_bytes(slot, slots[slot], rows, header)]
    if with_units := [slot for slot in slots if units[slot]]:
        rounded = max(with_units, key=lambda slot: (len(slots[slot]), units[slot]))
        if exact := [slot for slot in plain if _same_sizes(slots[slot], slots[rounded])]:
            return exact[0]
        # A few descriptions may end in a size, where the size column itself has plain bytes.
        is_in_most_rows = 2 * len(slots[rounded]) > max(map(len, slots.values()))
        if is_in_most_rows or not plain:
            return rounded
    size_is_headed = bool(header and "size" in header.order)
    if len(plain) == 1 and not size_is_headed and _is_counter(plain[0], rows):
        return None
    if len(plain) > 1:
        plain = _likeliest(plain, slots, rows, header)
    return plain[0] if len(plain) == 1 else None


def _headed_slot(slots: Slots, header: Header) -> int | None:
    def rank(column: int) -> tuple[int, bool]:
        sizes = [number.size for number in slots[column] if number.size is not None]
        # A "Block size" is the same in every row.
        return len(sizes), len(set(sizes)) > 1

    return max((column for column in header.columns("size") if column in slots), key=rank, default=None)


def _may_be_bytes(slot: int, numbers: list[NumberCell], rows: list[ListedRow], header: Header | None) -> bool:
    """Whether a column of plain numbers can be the size, as far as that column alone tells."""
    if any(number.hint == "size" for number in numbers):
        return True
    if all(number.size is None or number.hint == "count" or re.match(r"0\d", number.text) for number in numbers):
        return False
    if header:
        heads_only_a_count = "count" in header.order and "size" not in header.order
        if slot in header.kinds or heads_only_a_count:
            return False
    return not _numbers_the_rows(slot, rows)


def _numbers_the_rows(slot: int, rows: list[ListedRow]) -> bool:
    """Whether a column before the names counts the rows, from 1 or from where the page before ended."""
    values = [number.size for row in rows for number in row.cells.numbers if number.slot == slot]
    first = values[0]
    if first is None or slot >= max(rows[0].column, 0):
        return False
    return values == list(range(first, first + len(rows))) and (len(rows) > 2 or first == 1)


def _is_counter(slot: int, rows: list[ListedRow]) -> bool:
    """Whether a table's only numbers are too small for the sizes of its archives, and nothing says that they are."""
    if not rows[0].in_table or any(row.cells.has_mode or row.cells.says_directory.strip("/") for row in rows):
        return False
    cells = [(row, number) for row in rows for number in row.cells.numbers if number.slot == slot]
    if any(number.hint == "size" or number.size in (None, BLOCK_SIZE) for _, number in cells):
        return False
    return too_small_for_archives((row.target.name, number.size) for row, number in cells if not row.is_directory)


def too_small_for_archives(files: Iterable[tuple[str, int | None]]) -> bool:
    """Whether most of the archives among these names and sizes would be too small to hold anything."""
    packed = [size or 0 for name, size in files if _PACKED.search(name)]
    return len(packed) > 1 and 2 * sum(size < _SMALLEST_PACKED for size in packed) > len(packed)


def _same_sizes(exact: list[NumberCell], rounded: list[NumberCell]) -> bool:
    """Whether a column gives in bytes what another rounds. Below a kilobyte, a counter could pass for that."""
    if len(exact) != len(rounded) or not any(number.size and number.size >= 1024 for number in exact):
        return False
    return all(abs((a.size or 0) - (b.size or 0)) <= b.slack for a, b in zip(exact, rounded, strict=True))


def _likeliest(plain: list[int], slots: Slots, rows: list[ListedRow], header: Header | None) -> list[int]:
    """Of several columns of plain numbers, those that may be the size. With more than one left, it is unknown."""
    if hinted := [slot for slot in plain if any(number.hint == "size" for number in slots[slot])]:
        return hinted
    timed = next((row for row in rows if row.cells.times), None)
    if timed and timed.cells.has_mode:
        # In the order of `ls -l`, the size is the last number before the time.
        return sorted(slot for slot in plain if slot < max(timed.cells.times[0].column, 0))[-1:]
    if header and "size" in header.order:
        order = [kind for kind in header.order if kind in ("size", "count", "time")]
        counted_from_time = not rows[0].in_table and "time" in order and timed
        if counted_from_time:
            return [slot for slot in plain if slot == order.index("size") - order.index("time")]
        position = [kind for kind in order if kind != "time"].index("size")
        return sorted(plain)[position : position + 1]
    modes = [slot for slot in plain if all(_OCTAL_MODE.fullmatch(number.text) for number in slots[slot])]
    plain = [slot for slot in plain if slot not in modes] or plain
    fullest = max(len(slots[slot]) for slot in plain)
    # A directory has a counter too, but no size.
    in_directories = [number for row in rows if row.is_directory for number in row.cells.numbers]
    counters = {number.slot for number in in_directories if number.size not in (None, BLOCK_SIZE)}
    return [slot for slot in plain if 2 * len(slots[slot]) > fullest and slot not in counters]
