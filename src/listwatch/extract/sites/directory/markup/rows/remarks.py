"""A table's column of descriptions, whose dates and numbers are not the file's own."""

from typing import NamedTuple

from listwatch.extract.sites.directory import words
from listwatch.extract.sites.directory.markup.cells import read_cells
from listwatch.extract.sites.directory.markup.lines import Text


class RemarkColumn(NamedTuple):
    column: int
    #: Where the header has the names. It tells whether a row lines up with the header.
    name_column: int

    def left_out_of(self, texts: list[Text], name_column: int) -> list[Text]:
        """The texts of a row, without its description."""
        if name_column != self.name_column:
            return texts
        return [text for text in texts if text.column != self.column or not _is_remark(text)]


def remark_column(texts: list[Text]) -> RemarkColumn | None:
    """The column of descriptions, if these are the headings of a table that has one."""
    remarks = next((it for it in texts if it.column > 0 and words.DESCRIPTION.fullmatch(it.text)), None)
    if remarks is None:
        return None
    name = next((it for it in texts if (kind := words.HEADING.search(it.text)) and kind.lastgroup == "name"), None)
    return RemarkColumn(remarks.column, name.column + name.span - 1) if name else None


def _is_remark(text: Text) -> bool:
    """Whether a text is words, without a label such as "Updated", a time of day or a size with its unit."""
    is_words = text.text[0].isalpha() and " " in text.text and not words.FOLDER.fullmatch(text.text)
    if not is_words or words.HEADING.search(text.text) or words.DATED.search(text.text):
        return False
    cells = read_cells([text])
    has_own_time = any(time.shown.start == 0 or ":" in time.text for time in cells.times)
    return not has_own_time and not any(number.has_unit for number in cells.numbers)
