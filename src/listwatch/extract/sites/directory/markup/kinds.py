"""Which rows of a list are directories: by a mark in the row, or else by how it differs from the rows of files."""

import re
from collections import Counter
from itertools import takewhile

from listwatch.extract.sites.directory import words
from listwatch.extract.sites.directory.heading import Heading
from listwatch.extract.sites.directory.markup.records import BLOCK_SIZE, Header, ListedRow
from listwatch.text.downloads import is_download

_CLASS_OF_ANY_ROW = re.compile("item|row|entry|name|link|cell")
_DASHES = "-\u2013\u2014"


def mark_directories(rows: list[ListedRow]) -> None:
    """Set `directory_by` on the rows that a slash, a word, an icon, a class or a caption calls directories."""
    classes = Counter(text for row in rows for text in {mark.text for mark in row.marks if mark.kind == "class"})
    meaningless = {text for text, count in classes.items() if count == len(rows) and _marks_files_too(text, rows)}
    for row in rows:
        for mark in row.marks:
            # The thumbnail of "folder.jpg" is no icon.
            is_thumbnail = row.has_extension and row.target.name in mark.text
            is_overruled = mark.kind == "caption" and row.has_extension and row.cells.has_size
            if mark.text not in meaningless and not is_thumbnail and not is_overruled:
                row.directory_by = f'its {mark.kind} "{mark.text}"'
        word = row.cells.says_directory
        may_be_file_type = word == "D" and row.has_extension
        if word and not may_be_file_type and not _describes_a_file(word, row):
            row.directory_by = f'the text "{word}"'
        if row.target.slash:
            row.directory_by = "the slash in its link"


def _describes_a_file(word: str, row: ListedRow) -> bool:
    """Whether a word such as "Katalog" stands beside both a file's ending and a file's size."""
    if not words.FOLDER_OR_DOCUMENT.fullmatch(word) or row.cells.has_mode:
        return False
    has_ending = words.COMMON_ENDING.search(row.target.name) or is_download(row.target.name)
    return bool(has_ending) and any((number.size or 0) >= 2 * BLOCK_SIZE for number in row.cells.numbers)


def _marks_files_too(class_name: str, rows: list[ListedRow]) -> bool:
    """Whether a class that all rows have is the theme's word for any row, as "directory-item" may be."""
    files = [row for row in rows if row.has_extension and not row.target.slash]
    sized = [row for row in files if any(number.size not in (None, BLOCK_SIZE) for number in row.cells.numbers)]
    marked_otherwise = sum(bool(row.target.slash or row.cells.says_directory or len(row.marks) > 1) for row in rows)
    if 0 < marked_otherwise < len(rows) or _CLASS_OF_ANY_ROW.search(class_name):
        shows_no_sizes = bool(files) and not any(row.cells.sized for row in files)
        return bool(sized) or shows_no_sizes
    return 2 * len(sized) > len(rows)


def infer_directories(
    rows: list[ListedRow], header: Header | None, heading: Heading, parent_size: int | None
) -> frozenset[int | None]:
    """Set `directory_by` on the unmarked rows that differ from the rows of files as a directory's would.

    Returns the sizes by which a row could be taken for a directory in this list, with None for having no size.
    """
    evidence = _ListEvidence(rows, header, heading, parent_size)
    for row in rows:
        if not row.is_directory:
            row.directory_by = evidence.sign_of_directory(row)
            row.is_guessed = row.is_directory and row.target.key is None
    return evidence.directory_sizes(rows)


class _ListEvidence:
    """What a list as a whole shows of how it sets directories apart."""

    def __init__(self, rows: list[ListedRow], header: Header | None, heading: Heading, parent_size: int | None) -> None:
        self._parent_size = parent_size
        self._title_has_path = bool(heading.path)
        self._marks_none = not any(row.is_directory for row in rows)
        self._has_sizes = any(row.size_in_bytes is not None for row in rows)
        self._has_size_column = self._has_sizes or bool(header and "size" in header.order)
        self._mostly_extensions = 2 * sum(row.has_extension for row in rows) > len(rows)
        #: The query parameters by which files are linked. None stands for a link by path.
        self._file_keys = {row.target.key for row in rows if not row.is_directory and self._is_surely_file(row)}
        # Servers that announce an index mark its directories, but for serve-index. Home-made scripts often do not.
        self._is_serve_index = heading.title.startswith("listing directory")
        self._may_lack_marks = self._marks_none and (not heading.announces or self._is_serve_index)
        self._leading_blocks = _leading_blocks(rows) if self._may_lack_marks else set()

    def sign_of_directory(self, row: ListedRow) -> str:
        """What shows an unmarked row to be a directory, in words; empty if nothing does."""
        key = None if row.opaque else row.target.key
        if key and words.FILE_KEY.fullmatch(key):
            return ""
        if key is not None and self._is_directory_key(key):
            return f'its link\'s parameter "{key}"'
        if sign := self._sign_in_size(row):
            return sign
        shows_size = row.size_in_bytes is not None or any(number.has_unit for number in row.cells.numbers)
        return "having no size" if not shows_size and self._misses_its_size(row, key) else ""

    def directory_sizes(self, rows: list[ListedRow]) -> frozenset[int | None]:
        if not self._marks_none:
            return frozenset()
        sizes: set[int | None] = {0, BLOCK_SIZE} if self._may_lack_marks else set()
        if self._parent_size:
            sizes.add(self._parent_size)
        if self._has_size_column or self._is_serve_index or any(row.cells.numbers for row in rows):
            sizes.add(None)
        return frozenset(sizes)

    def _is_surely_file(self, row: ListedRow) -> bool:
        key, has_size = row.target.key, row.size_in_bytes not in (None, BLOCK_SIZE)
        if key is None:
            return has_size or row.has_extension
        may_be_directory = self._has_size_column or words.DIRECTORY_KEY.fullmatch(key)
        return row.has_extension and (has_size or not may_be_directory)

    def _is_directory_key(self, key: str) -> bool:
        if key in self._file_keys:
            return False
        return bool(self._file_keys or self._marks_none or words.DIRECTORY_KEY.fullmatch(key))

    def _sign_in_size(self, row: ListedRow) -> str:
        if row.size is None:
            return ""
        may_be_chance = bool(row.size.slack) and row.has_extension
        if self._marks_none and row.size.size and row.size.size == self._parent_size and not may_be_chance:
            return "having the size of the parent"
        is_one_block = row.size.text == str(BLOCK_SIZE) and not row.has_extension
        if is_one_block and self._may_lack_marks and not self._title_has_path:
            return f"its size of {BLOCK_SIZE}"
        if row.target.name in self._leading_blocks:
            return f'its size of "{row.size.text}", at the head of the list'
        return ""

    def _misses_its_size(self, row: ListedRow, key: str | None) -> bool:
        """Whether a row without a size stands where a file's row would show one."""
        has_dash = any(number.text[0] in _DASHES for number in row.cells.numbers)
        size_is_expected = self._has_size_column or has_dash or self._is_serve_index
        if row.has_extension:
            is_odd_one = self._has_sizes or not self._mostly_extensions or self._is_serve_index
            return self._may_lack_marks and size_is_expected and is_odd_one and bool(row.time or has_dash)
        has_gap = size_is_expected and (self._has_size_column or bool(row.cells))
        return self._marks_none and (has_gap or key is not None)


def _leading_blocks(rows: list[ListedRow]) -> set[str]:
    """The names of the first rows, if several have no extension and all have the size of a block, or all of 0."""
    size = rows[0].size_in_bytes
    if size not in (0, BLOCK_SIZE):
        return set()
    run = list(takewhile(lambda row: row.size_in_bytes == size, rows))
    without_extension = [position for position, row in enumerate(run) if not row.has_extension]
    if len(without_extension) < 2:
        return set()
    if size == 0:
        # Empty files are common, so those that end the run are left as files.
        run = run[: without_extension[-1] + 1]
    return {row.target.name for row in run}
