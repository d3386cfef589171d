"""Links among a list's bare names that lead to an entry beside the others, under a text that is not its name.

The text may be the name cut off without a mark, or a word such as "latest". Such a link is no sign that a block is an
index, so it becomes a row only once its block has been chosen.
"""

from functools import cached_property

from listwatch.extract.documents.next_link import says_next
from listwatch.extract.sites.directory import words
from listwatch.extract.sites.directory.markup.cells import Cells
from listwatch.extract.sites.directory.markup.lines import Anchor, Line, Text
from listwatch.extract.sites.directory.markup.records import BlockRows, ListedRow
from listwatch.extract.sites.directory.place import INDEX_FILE, Target
from listwatch.text.downloads import is_download


class UsualRows:
    """What the rows of a block look like, as the measure of its other lines."""

    def __init__(self, reading: BlockRows, lines: list[Line]) -> None:
        self._named = [row for row in reading.rows if row.named]
        self._is_list = reading.is_list
        self._lines = lines

    def relabelled_row(self, line: Line, cells: Cells, *, is_amid_rows: bool) -> ListedRow | None:
        """The row of a line that is like the others but for the text of its link."""
        anchor = _leading_link(line)
        if anchor is None or (self._all_have_values and not cells and not is_amid_rows):
            return None
        if _is_sentence(line, anchor) and not self._any_has_words:
            return None
        for target in anchor.targets:
            is_beside = not target.above and (target.folder, target.has_query) in self._folders
            if is_beside and self._is_entry(target, line, anchor, is_amid_rows):
                row = ListedRow(target, cells, [], named=False, column=anchor.column)
                row.directory_by = "the slash in its link" if target.slash else ""
                return row
        return None

    def _is_entry(self, target: Target, line: Line, anchor: Anchor, is_amid_rows: bool) -> bool:
        """Whether the link is to an entry. At either end of the rows, a banner, a menu or a pager may stand."""
        if anchor.texts and not target.slash and (words.is_file_name(target.name) or is_download(target.name)):
            return True
        is_only_link = all(piece.href == anchor.href for piece in line if isinstance(piece, Anchor))
        is_navigation = INDEX_FILE.fullmatch(target.name) or any(map(says_next, anchor.texts))
        if not (is_only_link and target.inside) or is_navigation:
            return False
        is_relative = "/" not in (anchor.href or "").removeprefix("./").removesuffix("/")
        may_be_page = words.PAGE_EXTENSION.search(target.name) or not (anchor.texts or is_download(target.name))
        return is_amid_rows or (self._is_list and is_relative and not may_be_page)

    @cached_property
    def _folders(self) -> set[tuple[object, bool]]:
        return {(row.target.folder, row.target.has_query) for row in self._named}

    @cached_property
    def _all_have_values(self) -> bool:
        return all(row.cells for row in self._named)

    @cached_property
    def _any_has_words(self) -> bool:
        return any(isinstance(it, Text) and _is_words(it) for line in self._lines for it in line)


def _is_words(text: Text) -> bool:
    return not text.anchor and text.text[0].isalpha() and not words.ICON.fullmatch(text.text)


def _leading_link(line: Line) -> Anchor | None:
    """The link that a line starts with, after any icon."""
    texts = [piece for piece in line if isinstance(piece, Text)]
    first = next((text for text in texts if text.anchor or not words.ICON.fullmatch(text.text)), None)
    return first.anchor if first else next((piece for piece in line if isinstance(piece, Anchor)), None)


def _is_sentence(line: Line, anchor: Anchor) -> bool:
    """Whether words go on from the link to a full stop."""
    after = [it for it in line[line.index(anchor) :] if isinstance(it, Text) and it.anchor is not anchor]
    if not after or after[0].anchor or after[0].column != anchor.column:
        return False
    return (after[0].text[0].islower() or after[0].text[0] in ",;") and after[-1].text[-1] in ".!?"


def add_relabelled_rows(chosen: list[BlockRows]) -> None:
    """Make rows of those links in the chosen blocks, unless the entry has a row already."""
    if not any(reading.relabelled for reading in chosen):
        return
    listed = {row.target.name for reading in chosen for row in reading.rows}
    for reading in chosen:
        added = [(text, row) for text, row in reading.relabelled if row.target.name not in listed]
        reading.rows += [row for _, row in added]
        texts = {text for text, _ in added}
        reading.prose = [text for text in reading.prose if text not in texts]
