"""Which of a page's blocks list the directory. A banner, a menu or a readme may link to files too."""

from listwatch.extract.sites.directory import words
from listwatch.extract.sites.directory.heading import Heading
from listwatch.extract.sites.directory.markup.records import Ancestors, BlockRows, ListedRow
from listwatch.extract.sites.directory.place import Place


def choose_blocks(readings: list[BlockRows], place: Place, heading: Heading) -> list[BlockRows]:
    """The blocks that list the directory, the main one first. There are none on the page of an empty directory."""
    by_block = {reading.block: reading for reading in readings}
    candidates = [
        reading
        for reading in readings
        if reading.rows and not _unfolds(reading, by_block.get(reading.block.parent or reading.block), place)
    ]
    if not candidates:
        return []
    main = max(candidates, key=_evidence)
    if _is_beside_empty_index(main, readings):
        return []
    main_list = _MainList(main, place, heading)
    return [main, *(other for other in candidates if other is not main and main_list.is_continued_by(other))]


def _evidence(reading: BlockRows) -> tuple[int, ...]:
    """The signs that a block is the index, the strongest first."""
    return reading.dated, reading.sized, reading.has_parent, sum(row.is_firm for row in reading.rows), reading.named


def _unfolds(inner: BlockRows, outer: BlockRows | None, place: Place) -> bool:
    """Whether a list within a list shows what is in a subdirectory. That has its own page."""
    if outer is None or outer is inner or outer.block.tag not in ("ul", "ol"):
        return False
    first = inner.rows[0].target
    if first.inside or len(first.parents) <= len(place.path):
        return False
    return any(row.is_directory and row.target.name == first.parents[-1] for row in outer.rows)


def _is_beside_empty_index(main: BlockRows, readings: list[BlockRows]) -> bool:
    """Whether the best block is only some bare links, on a page whose real list has a frame and no rows."""
    if main.has_columns:
        return False
    header_is_elsewhere = not main.is_list and any(reading.header for reading in readings)
    empty_lists = [reading for reading in readings if reading.has_parent and reading.is_list and not reading.rows]
    return any(reading.header or header_is_elsewhere for reading in empty_lists)


class _MainList:
    """The block that is most like an index, as the measure of the page's other blocks."""

    def __init__(self, main: BlockRows, place: Place, heading: Heading) -> None:
        self._main = main
        self._place = place
        self._heading = heading
        self._ancestors = Ancestors(main.rows)
        self._has_files = not all(row.is_directory for row in main.rows)
        self._has_directories = any(row.is_directory for row in main.rows)
        self._names = {row.target.name for row in main.rows}
        self._folders = {row.target.folder for row in main.rows if not row.is_directory or row.target.inside}

    def is_continued_by(self, other: BlockRows) -> bool:
        """Whether the other block's rows belong to the directory too."""
        if self._lists_more_files(other):
            return True
        return self._takes_rows_with_columns(other) if other.has_columns else self._takes_bare_names(other)

    def _lists_more_files(self, other: BlockRows) -> bool:
        """Whether the other block is a list of nothing but files that lie where those of the main list do."""
        is_menu = other.block.is_menu and not self._main.block.is_menu
        if is_menu or not other.is_list or (other.prose and not other.header):
            return False
        if self._names.issuperset(row.target.name for row in other.rows):
            return False
        is_in_place = all(row.named and row.target.folder in self._folders for row in other.rows)
        return is_in_place and bool(other.header or all(words.is_file_name(row.target.name) for row in other.rows))

    def _lists_other_kind(self, other: BlockRows) -> bool:
        """Whether one of the two blocks has only files, and the other only directories."""
        return not any(self._has_directories if row.is_directory else self._has_files for row in other.rows)

    def _takes_rows_with_columns(self, other: BlockRows) -> bool:
        main = self._main
        # A readme may have a table of downloads from elsewhere.
        if main.rows[0].target.own_host and not any(row.target.own_host for row in other.rows):
            return False
        if self._lists_other_kind(other):
            return True
        both_or_neither_dated = bool(other.dated) == bool(main.dated)
        if other.block.tag == main.block.tag:
            return both_or_neither_dated or not (self._has_files and self._has_directories)
        has_same_columns = both_or_neither_dated and bool(other.sized) == bool(main.sized)
        return has_same_columns and all(row.is_firm for row in other.rows)

    def _takes_bare_names(self, other: BlockRows) -> bool:
        main = self._main
        if other.named < len(other.rows) or any(self._ancestors.include(row.target) for row in other.rows):
            return False
        lists_other_kind = self._lists_other_kind(other)
        adds_directories = lists_other_kind and not self._has_directories
        if adds_directories and all(map(self._is_marked_subdirectory, other.rows)):
            return True
        is_menu = other.block.is_menu and not main.block.is_menu
        if is_menu or not all(row.is_firm for row in other.rows):
            return False
        # A server's index is one list, whatever its readme links to. A script may show its directories apart.
        if adds_directories and not self._heading.announces:
            return True
        if main.has_parent:
            return False
        # A long plain list may be set in several columns.
        if other.block.tag == main.block.tag and not main.has_columns:
            return True
        # Directories and files may have a list each.
        is_plain_list = other.is_list and not other.prose
        return lists_other_kind and is_plain_list and (adds_directories or not main.dated)

    def _is_marked_subdirectory(self, row: ListedRow) -> bool:
        """Whether a lister shows the row as a directory within the one that holds the main list's files."""
        target, files_parents = row.target, self._main.rows[0].target.parents
        is_marked = target.key is not None or any(mark.kind != "text" for mark in row.marks)
        if not is_marked or target.inside:
            return is_marked
        if asked := self._place.paths_under(target.key):
            return target.parents in asked
        return files_parents[len(files_parents) - len(target.parents) :] == target.parents
