"""Links among a list's bare names that lead to a file beside the others, under a text that is not its name.

The text may be the name cut off without a mark, or a word such as "latest". Such a link is no sign that a block is an
index, so it becomes a row only once its block has been chosen.
"""

from listwatch.extract.sites.directory import words
from listwatch.extract.sites.directory.markup.cells import Cells
from listwatch.extract.sites.directory.markup.lines import Line, Text
from listwatch.extract.sites.directory.markup.records import BlockRows, ListedRow
from listwatch.extract.sites.directory.place import Target
from listwatch.text.downloads import is_download


def relabelled_row(line: Line, cells: Cells, folders: set[tuple[object, ...]]) -> ListedRow | None:
    """The row of a line that starts with a link to a file in one of the `folders`."""
    anchor = next(piece for piece in line if isinstance(piece, Text)).anchor
    if anchor is None:
        return None
    target = next((it for it in anchor.targets if it.folder in folders and _is_file(it)), None)
    return ListedRow(target, cells, [], named=False, column=anchor.column) if target else None


def _is_file(target: Target) -> bool:
    is_plain = not (target.slash or target.has_query or target.above)
    return is_plain and (words.is_file_name(target.name) or is_download(target.name))


def add_relabelled_rows(chosen: list[BlockRows]) -> None:
    """Make rows of those links in the chosen blocks, unless the file has a row already."""
    if not any(reading.relabelled for reading in chosen):
        return
    listed = {row.target.name for reading in chosen for row in reading.rows}
    for reading in chosen:
        added = [(text, row) for text, row in reading.relabelled if row.target.name not in listed]
        reading.rows += [row for _, row in added]
        texts = {text for text, _ in added}
        reading.prose = [text for text in reading.prose if text not in texts]
