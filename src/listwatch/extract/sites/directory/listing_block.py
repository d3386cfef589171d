"""Accounting for each line of a block: it is a row, a known kind of noise, or a row that cannot be read."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from urllib.parse import quote

from listwatch.extract.sites.directory import words
from listwatch.extract.sites.directory.cells import Cells, read_cells
from listwatch.extract.sites.directory.columns import Header, ListedRow, judge, read_header
from listwatch.extract.sites.directory.heading import Heading
from listwatch.extract.sites.directory.index import is_name
from listwatch.extract.sites.directory.labels import CUT, Label, resembles
from listwatch.extract.sites.directory.lines import LISTS, Anchor, Block, Line, Mark, Text
from listwatch.extract.sites.directory.place import INDEX_FILE, Place, Target
from listwatch.extract.sites.directory.row_lines import cell_texts, row_lines

# One word in lower case is the name of an icon.
_WORDS = re.compile(r"(?![a-z_]+$|(?i:file|folder|dir|directory)$)[^\W\d_]{2}.*", re.DOTALL)
_ID_LINK = re.compile(r"\?|/[\w!.-]*[0-9A-Z][\w!.-]*(?:/|/download)?$")
_PARENTS_COMPARED = 8


@dataclass(slots=True)
class BlockRows:
    """What a block holds, and the evidence that it is a listing."""

    block: Block
    rows: list[ListedRow] = field(default_factory=list)
    #: How many rows show their name as the link's text; how many have a time; how many a size, or a dash for it.
    named: int = 0
    dated: int = 0
    sized: int = 0
    has_parent: bool = False
    header: Header | None = None
    #: The caption that says that the rows being read are directories.
    caption: str = ""
    #: The size in the parent's row, where nothing else in that row says that it is a directory.
    parent_size: int | None = None
    #: A row with a time is for the page's own directory or one above, and is called by its name.
    lists_itself: bool = False
    #: Lines that look like rows, but from which no name can be had.
    unreadable: list[str] = field(default_factory=list)
    #: The names of rows that lead out of the directory.
    outside: list[str] = field(default_factory=list)
    #: Lines of a known kind, and that kind.
    noise: list[tuple[str, str]] = field(default_factory=list)
    #: The text of all other lines.
    prose: list[str] = field(default_factory=list)
    #: Those of them that have no link.
    unlinked: list[str] = field(default_factory=list)


def read_block(block: Block, place: Place, header: Header | None, heading: Heading) -> BlockRows:
    """`header` is the last one in the blocks before, since a list's header may be a list of its own."""
    reading = BlockRows(block)
    reading.caption = block.caption if words.FOLDERS.fullmatch(block.caption) else ""
    others = [line for line in row_lines(block) if not _read_line(reading, line, place)]
    above = Above(reading.rows)
    _drop_breadcrumbs(reading, above)
    if reading.rows:
        judge(reading.rows, reading.header or header, heading, reading.parent_size)
        _drop_strays(reading, place, has_header=bool(reading.header or header))
    reading.named = sum(row.named for row in reading.rows)
    reading.dated = sum(bool(row.cells.times) for row in reading.rows)
    reading.sized = sum(row.cells.sized for row in reading.rows)
    if not reading.named and not reading.dated and not (reading.sized and (reading.header or reading.has_parent)):
        # No link shows its own name, so this is a menu.
        reading.prose += [row.target.name for row in reading.rows]
        reading.rows, reading.sized = [], 0
    for line in others:
        _read_other(reading, line, above)
    return reading


def _read_line(reading: BlockRows, line: Line, place: Place) -> bool:
    """Take the line if it is a row, the link to the parent or a header."""
    anchors = [piece for piece in line if isinstance(piece, Anchor)]
    texts = cell_texts(line)
    anchor = next((it for it in anchors if it.label and not it.label.target.above), None)
    label = anchor.label if anchor else None
    if not label and any(_is_parent(it) for it in anchors):
        reading.has_parent = True
        reading.parent_size = _unmarked_size(line, anchors, read_cells(texts))
        reading.noise.append((_text_of(line), "the link to the parent"))
        return True
    cells = read_cells(texts)
    # "?by=name" shows its own name too.
    is_firm = label is not None and (label.target.key is None or label.target.has_known_key)
    may_head = not is_firm and not cells.times and not cells.has_size
    if may_head and (header := read_header([piece for piece in line if isinstance(piece, Text)])):
        reading.header, first = header, _text_of(line).partition("  ")[0]
        reading.caption = first if words.FOLDERS.fullmatch(first) else ""
        reading.noise.append((_text_of(line), "the header"))
        return True
    first = texts[0].text if texts and may_head and not anchors else ""
    # "Directory | Date" heads a table of directories, where "Directory: /pub" only names the page.
    if _is_caption(first) or (first.lower() in ("directory", "folder") and texts[0].column >= 0 and _heads(texts[1:])):
        reading.caption = "" if words.FILES.fullmatch(first) else first
        reading.noise.append((_text_of(line), "a caption"))
        return True
    if anchor and label:
        row = _named_row(reading, line, anchor, label, cells)
    else:
        reading.lists_itself |= bool(cells.times) and any(it.label for it in anchors)
        row = _row_named_in_a_cell(anchors, texts) or _unnamed_row(reading, anchors, texts, cells, place)
    if row:
        row.marks += [piece for piece in line if isinstance(piece, Mark)]
        row.marks += [Mark("caption", reading.caption)] if reading.caption else []
        reading.rows.append(row)
    return row is not None


def _heads(texts: list[Text]) -> bool:
    return bool(texts) and all(words.HEADING.search(it.text) for it in texts)


def _is_caption(text: str) -> bool:
    return bool(words.FOLDERS.fullmatch(text) or words.FILES.fullmatch(text))


def _is_parent(anchor: Anchor) -> bool:
    texts = anchor.texts or [anchor.href or ""]
    return any(words.PARENT.fullmatch(text[:60]) for text in texts[:2])


def _unmarked_size(line: Line, anchors: list[Anchor], cells: Cells) -> int | None:
    has_slash = any((anchor.href or "").endswith("/") or "".join(anchor.texts).endswith("/") for anchor in anchors)
    if has_slash or cells.says_directory or any(isinstance(piece, Mark) for piece in line):
        return None
    return next((number.size for number in cells.numbers if number.size and number.size % 512 == 0), None)


def _named_row(reading: BlockRows, line: Line, anchor: Anchor, label: Label, cells: Cells) -> ListedRow | None:
    target = label.target
    if not cells.times and not cells.sized:
        # A link in a sentence is no row. One that leads elsewhere must stand alone.
        around = line[: line.index(anchor)] if target.inside or target.key is not None else line
        in_a_sentence = any(isinstance(it, Text) and not it.anchor and _WORDS.fullmatch(it.text) for it in around)
        if in_a_sentence and (reading.block.tag not in LISTS or not (target.inside or target.has_known_key)):
            return None
    marks = [Mark("text", label.before)] if words.FOLDER.fullmatch(label.before) else []
    marks += [Mark("text", "/")] if label.after == "/" else []
    return ListedRow(
        target,
        cells,
        marks,
        True,
        anchor.column,
        shows_path=label.before.strip("./\\") != "" and label.before[-1] in "/\\",
    )


def _row_named_in_a_cell(anchors: list[Anchor], texts: list[Text]) -> ListedRow | None:
    """The name may be plain text, beside an icon or a "Download" that is the link."""
    by_text = {text.text.removesuffix("/"): text for text in texts if not text.anchor}
    for target in (target for anchor in anchors for target in anchor.targets):
        text = by_text.get(target.name)
        is_plain = not target.above and (target.key is None or target.has_known_key)
        if text and is_plain and (cells := read_cells([it for it in texts if it is not text])):
            return ListedRow(target, cells, [], True, text.column)
    return None


def _unnamed_row(
    reading: BlockRows, anchors: list[Anchor], texts: list[Text], cells: Cells, place: Place
) -> ListedRow | None:
    """A link whose text is not its name makes a row only beside a row's columns, or alone on a line of a list."""
    in_list = reading.block.tag in LISTS
    has_value = bool(cells.times) or cells.has_size or bool(cells.says_directory)
    has_columns = (bool(cells.times) and cells.sized) or (has_value and bool(reading.header or reading.has_parent))
    has_columns |= has_value and in_list and bool(reading.rows) and reading.rows[-1].named
    for anchor in anchors:
        if not anchor.targets or _leads_up(anchor):
            continue
        target = next((it for it in anchor.targets if it.has_known_key and not it.above), None)
        if target and has_columns and not _is_number(target.name):
            return ListedRow(target, cells, [], False, anchor.column)
        target = next((it for it in anchor.targets if it.inside and not it.has_query), None)
        alone = in_list and len(anchors) == 1 and len(anchor.texts) == len(texts) == 1
        if target and (has_columns or (alone and not INDEX_FILE.fullmatch(target.name))):
            return ListedRow(_mended(target, anchor, place), cells, [], False, anchor.column)
        target = next((it for it in anchor.targets if not it.above and resembles(anchor.texts, it.name)), None)
        is_download = target and words.has_extension(target.name) and not words.PAGE_EXTENSION.search(target.name)
        if target and (has_columns or (reading.header and cells)) and (is_download or target.key is not None):
            return ListedRow(target, cells, [], False, anchor.column)
    return _opaque_row(anchors, texts, place) if has_columns else None


def _mended(target: Target, anchor: Anchor, place: Place) -> Target:
    """A script that does not escape names cuts its own link short at a quote or a space."""
    shown = anchor.texts[0] if anchor.texts else ""
    rest = shown.removeprefix(target.name)
    if rest != shown and rest[:1] in ("'", '"', " ", "#") and not target.slash and words.has_extension(shown):
        return (
            replace(target, name=shown, url=place.directory + quote(shown, errors="replace"))
            if is_name(shown)
            else target
        )
    return target


def _opaque_row(anchors: list[Anchor], texts: list[Text], place: Place) -> ListedRow | None:
    for anchor in anchors:
        name = next((text for text in anchor.texts if not re.fullmatch(r"[a-z]+(?:_[a-z]+)+|\W", text)), "")
        url = place.address(anchor.href or "")
        bare = name.removesuffix("/")
        if (
            url
            and _ID_LINK.search(url)
            and is_name(bare)
            and not _leads_up(anchor)
            and not words.CHANGES_SITE.search(url)
        ):
            cells = read_cells([text for text in texts if text.text != name])
            own_host = all(target.own_host for target in anchor.targets)
            target = Target(bare, (), url, name != bare, own_host=own_host, key="")
            row = ListedRow(target, cells, [], True, anchor.column, opaque=True)
            return row if cells and not CUT.search(name) else None
    return None


def _is_number(name: str) -> bool:
    """Whether a parameter's value is an id, and not a name."""
    return bool(re.fullmatch(r"[0-9]+|[\w+=-]{16,}", name))


def _leads_up(anchor: Anchor) -> bool:
    if anchor.texts[:1] in (["."], ["./"]):
        return True
    by_query = [target for target in anchor.targets if target.key is not None]
    known = [target for target in by_query if target.has_known_key]
    # Of the ways to decode one value, any may be the right one.
    keys = {target.key for target in known or by_query or anchor.targets[-1:]}
    return bool(keys) and keys <= {target.key for target in anchor.targets if target.above}


class Above:
    """The directories that a list's rows lie in. That tells them where the page's own address does not."""

    def __init__(self, rows: list[ListedRow]) -> None:
        counts = Counter(row.target.parents for row in rows if row.named and not row.shows_path)
        self._paths = ["/".join(("", *parents, "")) for parents, _ in counts.most_common(_PARENTS_COMPARED)]

    def holds(self, target: Target) -> bool:
        path = "/".join(("", *target.parents, target.name, ""))
        return not target.inside and any(path in other for other in self._paths)


def _drop_breadcrumbs(reading: BlockRows, above: Above) -> None:
    def is_crumb(row: ListedRow) -> bool:
        return not row.opaque and not (row.named and row.cells) and above.holds(row.target)

    reading.noise += [(row.target.name, "a link to a directory above") for row in reading.rows if is_crumb(row)]
    reading.rows = [row for row in reading.rows if not is_crumb(row)]


def _drop_strays(reading: BlockRows, place: Place, *, has_header: bool) -> None:
    """Take out the rows whose links do not fit those of the others."""
    rows, reading.rows = reading.rows, []
    plain_kinds = {bool(row.directory_by) for row in rows if not row.opaque}
    inside_kinds = {bool(row.directory_by) for row in rows if row.target.inside}
    usual = Counter(row.target.parents for row in rows if row.directory_by and row.target.key is None).most_common(1)
    subdirectories = {(*place.path, row.target.name) for row in rows if row.target.inside and row.directory_by}
    # A table of topics or of members has links, dates and counts too.
    has_files = any(
        words.has_extension(it.target.name) or it.directory_by or (it.size and it.size.has_unit) for it in rows
    )
    framed = reading.block.tag in LISTS or reading.has_parent or has_header

    def fits(row: ListedRow) -> bool:
        target = row.target
        if row.opaque:
            is_entry = words.has_extension(target.name) or row.directory_by or (row.size and has_files)
            return bool(is_entry) and bool(row.directory_by) not in plain_kinds
        if target.inside or row.shows_path:
            return True
        if target.key is not None:
            return (target.own_host or bool(row.cells)) and (row.named or has_files)
        if not row.directory_by:
            is_moved = bool(place.path) and target.parents[-1:] == place.path[-1:]
            is_listed = words.has_extension(target.name) or (reading.has_parent and not inside_kinds)
            return (bool(row.cells) and (has_files or reading.has_parent)) or is_moved or (framed and is_listed)
        if target.own_host and target.parents[: len(place.path) + 1] in subdirectories:
            return True
        if True in inside_kinds or target.parents != usual[0][0]:
            return False
        return not inside_kinds or (target.own_host and _has_another_prefix(target, place))

    for row in rows:
        if fits(row):
            reading.rows.append(row)
        elif row.opaque or (row.directory_by and row.cells and row.target.own_host and True not in inside_kinds):
            reading.unreadable.append(row.target.name)
        elif row.cells or (inside_kinds and reading.block.tag in LISTS):
            reading.outside.append(row.target.name)
        else:
            reading.prose.append(row.target.name)


def _has_another_prefix(target: Target, place: Place) -> bool:
    """Whether a link leads into the directory by a longer path, as "/index.php/pub/sub" does from "/pub/"."""
    parents = iter(target.parents)
    return len(target.parents) > len(place.path) and all(name in parents for name in place.path)


def _read_other(reading: BlockRows, line: Line, above: Above) -> None:
    anchors = [piece for piece in line if isinstance(piece, Anchor)]
    text = _text_of(line)
    if not text:
        return
    cells = read_cells(cell_texts(line))
    if cells and any(_leads_up(it) or any(map(above.holds, it.targets)) for it in anchors):
        reading.noise.append((text, "a link to this directory or one above"))
    elif any(it.texts in (["."], ["./"]) for it in anchors) or text.split()[0] in (".", ".."):
        reading.noise.append((text, "a row for this directory or its parent"))
    elif _has_row_columns(reading, cells, text, linked=bool(anchors)) or _hides_its_file(reading, line, anchors):
        reading.unreadable.append(text)
    else:
        reading.prose.append(text)
        if not any(anchor.href for anchor in anchors):
            reading.unlinked.append(text)


def _has_row_columns(reading: BlockRows, cells: Cells, text: str, *, linked: bool) -> bool:
    if words.SUMMARY.search(text) and not (linked and cells.times and cells.sized) and not _starts_with_a_file(text):
        return False
    if cells.times and cells.sized:
        return reading.block.tag in LISTS or linked or _starts_with_a_file(text)
    if reading.block.tag not in LISTS and not (linked and reading.rows):
        return False
    # Where the rows have one of the two columns only, that one is enough.
    if reading.sized and not reading.dated:
        return cells.has_size or bool(cells.says_directory)
    return bool(cells.times and reading.dated and (linked or not reading.sized or _starts_with_a_file(text)))


def _starts_with_a_file(text: str) -> bool:
    return words.has_extension(text.partition("  ")[0])


def _hides_its_file(reading: BlockRows, line: Line, anchors: list[Anchor]) -> bool:
    """Whether an item of a list shows a file or a directory, and has no link that leads to one."""
    if reading.block.tag not in LISTS or any(_leads_up(anchor) for anchor in anchors):
        return False
    first = next(piece for piece in line if isinstance(piece, Text))
    anchor = first.anchor
    if first.hint == "crumb" or "/" in first.text.removesuffix("/"):
        return False
    if anchor and anchor.href is None:
        return True
    if not reading.rows or first.column != reading.rows[-1].column or first.span > 2:
        return False
    if any(isinstance(piece, Mark) for piece in line) or words.FOLDER.fullmatch(first.text[0]):
        return not (words.SUMMARY.search(first.text) or words.HEADING.search(first.text))
    if anchor and (anchor.href or "").startswith(("#", "javascript:")):
        return not words.CONTROL.match(first.text) and not words.HEADING.search(first.text)
    if first.text.endswith("/") and first.text.strip("./") and not (anchor and anchor.targets):
        return True
    return anchor is not None and words.has_extension(first.text) and all(it.own_host for it in anchor.targets)


def _text_of(line: Line) -> str:
    return "  ".join([piece.text for piece in line if isinstance(piece, Text)])
