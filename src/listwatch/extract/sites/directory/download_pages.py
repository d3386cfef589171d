"""Telling an ordinary page with a table of downloads from a directory's index, when nobody has said which it is."""

from listwatch.extract.sites.directory.markup.lines import Anchor
from listwatch.extract.sites.directory.markup.reader import HtmlReading
from listwatch.text.downloads import is_download


def is_download_page(reading: HtmlReading) -> bool:
    """Whether a page that can be read as an index is better watched as a page of links.

    It has nothing of a tree about it, and either offers downloads that are no rows of its list, such as a signature
    beside each file, or lists files from elsewhere without their times.
    """
    rows = [row for block in reading.chosen for row in block.rows]
    has_subdirectory = any(row.is_directory and not row.is_guessed and row.target.own_host for row in rows)
    if not rows or has_subdirectory or reading.heading.announces or reading.heading.path is not None:
        return False
    lists_own_files = any(row.target.inside or row.target.key is not None for row in rows)
    offers_more = bool(_downloads_linked(reading) - {row.target.name for row in rows})
    if any(block.has_parent for block in reading.readings):
        # An ordinary page may have an "Up" link too.
        return offers_more and not lists_own_files
    return offers_more or not (lists_own_files or any(row.time for row in rows))


def _downloads_linked(reading: HtmlReading) -> set[str]:
    lines = (line for block in reading.readings for line in block.block.lines)
    anchors = (piece for line in lines for piece in line if isinstance(piece, Anchor))
    return {target.name for anchor in anchors for target in anchor.targets if is_download(target.name)}
