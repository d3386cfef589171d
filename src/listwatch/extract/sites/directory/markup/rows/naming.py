"""Making a row of a line, by finding its name: in a link's text, in a cell beside the link, or in the address alone."""

import re
from dataclasses import replace
from urllib.parse import quote

from listwatch.extract.sites.directory import words
from listwatch.extract.sites.directory.index import is_name
from listwatch.extract.sites.directory.markup.cells import Cells, read_cells
from listwatch.extract.sites.directory.markup.labels import CUT, Label, resembles
from listwatch.extract.sites.directory.markup.lines import Anchor, Line, Mark, Text
from listwatch.extract.sites.directory.markup.records import BlockRows, ListedRow
from listwatch.extract.sites.directory.place import INDEX_FILE, Place, Target
from listwatch.text.downloads import is_artefact

# One word in lower case is the name of an icon.
_WORDS = re.compile(r"(?![a-z_]+$|(?i:file|folder|dir|directory)$)[^\W\d_]{2}.*", re.DOTALL)
_ICON_TEXT = re.compile(r"[a-z]+(?:_[a-z]+)+|\W")
_ID_LINK = re.compile(r"\?|/[\w!.-]*[0-9A-Z][\w!.-]*(?:/|/download)?$")
_ID_VALUE = re.compile(r"[0-9]+|[\w+=-]{16,}")


def named_row(reading: BlockRows, line: Line, anchor: Anchor, label: Label, cells: Cells) -> ListedRow | None:
    """The row of a line whose link shows its own name. A link in a sentence is no row."""
    target = label.target
    if not cells and not _is_item(reading, line, anchor, target) and _is_in_a_sentence(line, anchor, target):
        return None
    marks = []
    if words.FOLDER.fullmatch(label.before):
        marks.append(Mark("text", label.before))
    if label.after == "/":
        marks.append(Mark("text", "/"))
    shows_path = label.before.strip("./\\") != "" and label.before[-1] in "/\\"
    return ListedRow(target, cells, marks, named=True, column=anchor.column, shows_path=shows_path)


def _is_item(reading: BlockRows, line: Line, anchor: Anchor, target: Target) -> bool:
    """Whether the link is an item of a list, whatever words stand beside it."""
    if not reading.is_list:
        return False
    if target.inside or target.has_known_key:
        return True
    # A download that is served from elsewhere: under a header, or leading its line.
    leads_line = reading.block.tag != "pre" and not any(isinstance(it, Text) for it in line[: line.index(anchor)])
    return is_artefact(target.name) and (bool(reading.header) or (leads_line and target.own_host))


def _is_in_a_sentence(line: Line, anchor: Anchor, target: Target) -> bool:
    # A description may follow a link into the directory. One that leads elsewhere must stand alone.
    around = line[: line.index(anchor)] if target.inside or target.key is not None else line
    return any(isinstance(piece, Text) and not piece.anchor and _WORDS.fullmatch(piece.text) for piece in around)


def row_named_in_a_cell(anchors: list[Anchor], texts: list[Text]) -> ListedRow | None:
    """The row of a line whose name is plain text, beside an icon or a "Download" that is the link."""
    by_text = {text.text.removesuffix("/"): text for text in texts if not text.anchor}
    for anchor in anchors:
        for target in anchor.targets:
            name = by_text.get(target.name)
            may_be_entry = not target.above and (target.key is None or target.has_known_key)
            if name and may_be_entry and (cells := read_cells([text for text in texts if text is not name])):
                return ListedRow(target, cells, [], named=True, column=name.column)
    return None


def unnamed_row(
    reading: BlockRows, anchors: list[Anchor], texts: list[Text], cells: Cells, place: Place
) -> ListedRow | None:
    """The row of a line whose link does not show its name. It needs a row's columns, or to be alone in a list."""
    has_columns = _has_columns_of_a_row(reading, cells)
    for anchor in anchors:
        if not anchor.targets or leads_up(anchor):
            continue
        by_parameter = next((it for it in anchor.targets if it.has_known_key and not it.above), None)
        if by_parameter and has_columns and not _ID_VALUE.fullmatch(by_parameter.name):
            return ListedRow(by_parameter, cells, [], named=False, column=anchor.column)
        by_path = next((it for it in anchor.targets if it.inside and not it.has_query), None)
        is_alone = reading.is_list and len(anchors) == len(anchor.texts) == len(texts) == 1
        if by_path and (has_columns or (is_alone and not INDEX_FILE.fullmatch(by_path.name))):
            return ListedRow(_with_whole_name(by_path, anchor, place), cells, [], named=False, column=anchor.column)
        by_likeness = next((it for it in anchor.targets if not it.above and resembles(anchor.texts, it.name)), None)
        may_be_entry = by_likeness and (words.is_file_name(by_likeness.name) or by_likeness.key is not None)
        if by_likeness and may_be_entry and (has_columns or (reading.header and cells)):
            return ListedRow(by_likeness, cells, [], named=False, column=anchor.column)
    return _opaque_row(anchors, texts, place) if has_columns else None


def _has_columns_of_a_row(reading: BlockRows, cells: Cells) -> bool:
    """Both a time and a size will do anywhere. One value will do in a block that is known to be a listing."""
    if cells.times and cells.sized:
        return True
    has_value = bool(cells.times or cells.has_size or cells.says_directory)
    follows_named_row = reading.is_list and bool(reading.rows) and reading.rows[-1].named
    return has_value and (reading.has_frame or follows_named_row)


def _with_whole_name(target: Target, anchor: Anchor, place: Place) -> Target:
    """The target as its text names it, where a script that escapes nothing cut the link short at a quote or a space."""
    shown = anchor.texts[0] if anchor.texts else ""
    is_cut = shown.startswith(tuple(target.name + mark for mark in "'\" #"))
    if is_cut and not target.slash and words.has_extension(shown) and is_name(shown):
        return replace(target, name=shown, url=place.directory + quote(shown, errors="replace"))
    return target


def _opaque_row(anchors: list[Anchor], texts: list[Text], place: Place) -> ListedRow | None:
    """The row of a link by id, such as "get.php?id=7", which only its text names."""
    for anchor in anchors:
        shown = next((text for text in anchor.texts if not _ICON_TEXT.fullmatch(text)), "")
        name = shown.removesuffix("/")
        url = place.address(anchor.href or "") or ""
        is_by_id = _ID_LINK.search(url) and not words.CHANGES_SITE.search(url)
        if is_by_id and is_name(name) and not leads_up(anchor):
            cells = read_cells([text for text in texts if text.text != shown])
            if not cells or CUT.search(shown):
                return None
            own_host = all(target.own_host for target in anchor.targets)
            target = Target(name, (), url, slash=shown != name, own_host=own_host, key="")
            return ListedRow(target, cells, [], named=True, column=anchor.column, opaque=True)
    return None


def leads_up(anchor: Anchor) -> bool:
    """Whether a link leads to the page's own directory or one above."""
    if anchor.texts[:1] in (["."], ["./"]):
        return True
    by_query = [target for target in anchor.targets if target.key is not None]
    by_known_key = [target for target in by_query if target.has_known_key]
    # Of the ways to decode one value, any may be the right one.
    keys = {target.key for target in by_known_key or by_query or anchor.targets[-1:]}
    return bool(keys) and keys <= {target.key for target in anchor.targets if target.above}
