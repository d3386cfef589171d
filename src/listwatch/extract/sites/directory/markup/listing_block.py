"""Accounting for each line of a block: it is a row, a known kind of noise, or a row that cannot be read."""

from listwatch.extract.sites.directory import words
from listwatch.extract.sites.directory.heading import Heading
from listwatch.extract.sites.directory.markup import columns, kinds
from listwatch.extract.sites.directory.markup.cells import Cells, read_cells
from listwatch.extract.sites.directory.markup.lines import Anchor, Block, Line, Mark, Text
from listwatch.extract.sites.directory.markup.records import Ancestors, BlockRows, Header
from listwatch.extract.sites.directory.markup.rows.boundaries import cell_texts, row_lines
from listwatch.extract.sites.directory.markup.rows.digests import shown_sha256
from listwatch.extract.sites.directory.markup.rows.naming import leads_up, named_row, row_named_in_a_cell, unnamed_row
from listwatch.extract.sites.directory.markup.rows.relabelled import UsualRows
from listwatch.extract.sites.directory.markup.rows.remarks import remark_column
from listwatch.extract.sites.directory.markup.strays import drop_breadcrumbs, drop_strays
from listwatch.extract.sites.directory.place import Place


def read_block(block: Block, place: Place, earlier_header: Header | None, heading: Heading) -> BlockRows:
    """What a block holds. A header from the blocks before serves if it has none: a header may be a list of its own."""
    reading = BlockRows(block)
    reading.caption = block.caption if words.FOLDERS.fullmatch(block.caption) else ""
    lines = row_lines(block)
    lines_of_rows, other_lines = [], []
    for line in lines:
        rows_before = len(reading.rows)
        if not _take_line(reading, line, place, heading):
            other_lines.append((line, rows_before))
        elif len(reading.rows) > rows_before:
            lines_of_rows.append(line)
    if len(lines) > len(block.lines):
        # Where a line holds several rows, nothing tells whose a digest between two names is.
        for row in reading.rows:
            row.sha256 = None
    ancestors = Ancestors(reading.rows)
    drop_breadcrumbs(reading, ancestors)
    if reading.rows:
        header = columns.fitted(reading.header or earlier_header, reading.rows)
        kinds.mark_directories(reading.rows)
        columns.choose_times(reading.rows, header)
        reading.size_column_is_certain = columns.choose_sizes(reading.rows, header)
        reading.size_is_headed = bool(header and header.columns("size"))
        reading.directory_sizes = kinds.infer_directories(reading.rows, header, heading, reading.parent_size)
        drop_strays(reading, place, has_header=header is not None)
    reading.named = sum(row.named for row in reading.rows)
    reading.dated = sum(bool(row.cells.times) for row in reading.rows)
    reading.sized = sum(row.cells.sized for row in reading.rows)
    is_menu = not (reading.named or reading.dated or (reading.sized and reading.has_frame))
    if is_menu:
        reading.prose += [row.target.name for row in reading.rows]
        reading.rows, reading.sized = [], 0
    usual = UsualRows(reading, lines_of_rows)
    for line, rows_before in other_lines:
        _account_for(reading, line, ancestors, usual, is_amid_rows=0 < rows_before < len(lines_of_rows))
    return reading


def _take_line(reading: BlockRows, line: Line, place: Place, heading: Heading) -> bool:
    """Take the line into the reading if it is a row, the link to the parent, a header or a caption."""
    anchors = [piece for piece in line if isinstance(piece, Anchor)]
    texts = cell_texts(line)
    anchor = next((anchor for anchor in anchors if anchor.named_target), None)
    if not reading.rows and not anchor:
        reading.remarks = remark_column(texts) or reading.remarks
    cells = read_cells(reading.remarks.left_out_of(texts, anchor.column) if reading.remarks and anchor else texts)
    label = anchor.label if anchor else None
    if not label and any(map(_is_parent, anchors)):
        reading.has_parent = True
        reading.marks_parent = any(map(_is_mark_of_parent, line))
        reading.parent_size = _unmarked_size(line, anchors, cells)
        reading.noise.append((_text_of(line), "the link to the parent"))
        return True
    # A sort link such as "?by=name" shows its own name too.
    names_an_entry = label is not None and (label.target.key is None or label.target.has_known_key)
    shows_values = bool(cells.times) or cells.has_size
    may_be_heading = not names_an_entry and not shows_values and not _is_announcement(line, heading)
    if may_be_heading and _take_heading(reading, line, texts, has_link=bool(anchors)):
        return True
    if anchor and label:
        row = named_row(reading, line, anchor, label, cells)
    else:
        if cells.times and any(anchor.label for anchor in anchors):
            reading.lists_itself = True
        row = row_named_in_a_cell(anchors, texts) or unnamed_row(reading, anchors, texts, cells, place)
    if row is None:
        return False
    row.sha256 = shown_sha256(row, line, reading.header)
    row.marks += [piece for piece in line if isinstance(piece, Mark)]
    if reading.caption:
        row.marks.append(Mark("caption", reading.caption))
    reading.rows.append(row)
    return True


def _is_announcement(line: Line, heading: Heading) -> bool:
    """Whether the line is the page's "Index of", whose path may have words such as "name" and "date"."""
    text = _text_of(line)
    return heading.announces and "/" in text and heading.is_repeated_by(text)


def _take_heading(reading: BlockRows, line: Line, texts: list[Text], *, has_link: bool) -> bool:
    """Take the line if it is a header, or a caption over the directories or the files."""
    if header := columns.read_header([piece for piece in line if isinstance(piece, Text)]):
        first_cell = _text_of(line).partition("  ")[0]
        reading.header = header
        reading.caption = first_cell if words.FOLDERS.fullmatch(first_cell) else ""
        reading.noise.append((_text_of(line), "the header"))
        return True
    if has_link or not texts or not _is_caption(texts):
        return False
    reading.caption = "" if words.FILES.fullmatch(texts[0].text) else texts[0].text
    reading.noise.append((_text_of(line), "a caption"))
    return True


def _is_caption(texts: list[Text]) -> bool:
    first, *rest = texts
    if words.FOLDERS.fullmatch(first.text) or words.FILES.fullmatch(first.text):
        return True
    # "Directory | Date" heads a table of directories, where "Directory: /pub" only names the page.
    heads_columns = first.column >= 0 and bool(rest) and all(words.HEADING.search(cell.text) for cell in rest)
    return heads_columns and first.text.lower() in ("directory", "folder")


def _is_parent(anchor: Anchor) -> bool:
    texts = anchor.texts or [anchor.href or ""]
    return any(words.PARENT.fullmatch(text[:60]) for text in texts[:2])


def _is_mark_of_parent(piece: Anchor | Text | Mark) -> bool:
    return isinstance(piece, Mark) or (isinstance(piece, Text) and piece.text.endswith("/"))


def _unmarked_size(line: Line, anchors: list[Anchor], cells: Cells) -> int | None:
    """The size in the parent's row, if it is some disk blocks and nothing else in the row says "directory"."""
    has_slash = any((anchor.href or "").endswith("/") or "".join(anchor.texts).endswith("/") for anchor in anchors)
    if has_slash or cells.says_directory or any(isinstance(piece, Mark) for piece in line):
        return None
    return next((number.size for number in cells.numbers if number.size and number.size % 512 == 0), None)


def _account_for(reading: BlockRows, line: Line, ancestors: Ancestors, usual: UsualRows, *, is_amid_rows: bool) -> None:
    """File a line that is no row as noise, as a row that cannot be read, or as prose."""
    anchors = [piece for piece in line if isinstance(piece, Anchor)]
    text = _text_of(line)
    cells = read_cells(cell_texts(line))
    if not text:
        if row := usual.relabelled_row(line, cells, is_amid_rows=is_amid_rows):
            reading.relabelled.append((text, row))
    elif cells and any(leads_up(anchor) or any(map(ancestors.include, anchor.targets)) for anchor in anchors):
        reading.noise.append((text, "a link to this directory or one above"))
    elif any(anchor.texts in (["."], ["./"]) for anchor in anchors) or text.split()[0] in (".", ".."):
        reading.noise.append((text, "a row for this directory or its parent"))
    elif _has_row_columns(reading, cells, text, linked=bool(anchors)) or _hides_its_file(reading, line, anchors):
        reading.unreadable.append(text)
    else:
        reading.prose.append(text)
        if not any(anchor.href for anchor in anchors):
            reading.unlinked.append(text)
        elif row := usual.relabelled_row(line, cells, is_amid_rows=is_amid_rows):
            reading.relabelled.append((text, row))


def _has_row_columns(reading: BlockRows, cells: Cells, text: str, *, linked: bool) -> bool:
    """Whether a line shows the values that the block's rows do."""
    has_both = bool(cells.times) and cells.sized
    starts_with_file = words.has_extension(text.partition("  ")[0])
    is_summary = words.SUMMARY.search(text) and not (linked and has_both) and not starts_with_file
    if is_summary:
        return False
    if has_both:
        return reading.is_list or linked or starts_with_file
    if not reading.is_list and not (linked and reading.rows):
        return False
    # Where the rows have one of the two columns only, that one is enough.
    if reading.sized and not reading.dated:
        return cells.has_size or bool(cells.says_directory)
    return bool(cells.times and reading.dated) and (linked or not reading.sized or starts_with_file)


def _hides_its_file(reading: BlockRows, line: Line, anchors: list[Anchor]) -> bool:
    """Whether an item of a list shows a file or a directory, and has no link that leads to one."""
    if not reading.is_list or any(map(leads_up, anchors)):
        return False
    first = next(piece for piece in line if isinstance(piece, Text))
    anchor = first.anchor
    is_path = first.hint == "crumb" or "/" in first.text.removesuffix("/")
    if is_path:
        return False
    if anchor and anchor.href is None:
        return True
    is_in_name_column = bool(reading.rows) and first.column == reading.rows[-1].column and first.span <= 2
    if not is_in_name_column:
        return False
    has_folder_icon = any(isinstance(piece, Mark) for piece in line) or words.FOLDER.fullmatch(first.text[0])
    if has_folder_icon:
        return not (words.SUMMARY.search(first.text) or words.HEADING.search(first.text))
    is_for_a_script = anchor and (anchor.href or "").startswith(("#", "javascript:"))
    if is_for_a_script:
        return not (words.CONTROL.match(first.text) or words.HEADING.search(first.text))
    is_directory_name = first.text.endswith("/") and first.text.strip("./")
    if is_directory_name and not (anchor and anchor.targets):
        return True
    return anchor is not None and words.has_extension(first.text) and all(it.own_host for it in anchor.targets)


def _text_of(line: Line) -> str:
    return "  ".join([piece.text for piece in line if isinstance(piece, Text)])
