"""Making one line of each row, where the markup gives a row several lines or a line several rows."""

from itertools import pairwise

from listwatch.extract.sites.directory import words
from listwatch.extract.sites.directory.markup.cells import read_cells
from listwatch.extract.sites.directory.markup.lines import Anchor, Block, Line, Mark, Text
from listwatch.extract.sites.directory.place import Target

#: The lists whose markup alone says where a row ends.
OWN_LINES = frozenset({"table", "pre", "ul", "ol"})
_LONGEST_CELL = 48


def row_lines(block: Block) -> list[Line]:
    """The block's lines, joined and split so that each row has one."""
    lines = block.lines if block.tag in OWN_LINES else _join_grid(_join_headings(block.lines))
    return [row for line in lines for row in _split(line, block.tag)]


def cell_texts(line: Line) -> list[Text]:
    """The texts of a line, without those that spell a link's name."""
    texts = []
    for piece in line:
        if isinstance(piece, Text):
            label = piece.anchor.label if piece.anchor else None
            if not label or piece.text not in label.parts:
                texts.append(piece)
            elif label.after and piece.text == label.parts[-1]:
                texts.append(Text(label.after, piece.column))
    return texts


def _join_headings(lines: list[Line]) -> list[Line]:
    """Join a run of lines that each head a column: in a grid, each heading is an element of its own."""
    joined: list[Line] = []
    open_header = False
    for line in lines:
        texts = [piece.text for piece in line if isinstance(piece, Text)]
        is_heading = len(texts) == 1 and len(texts[0]) < 20 and not _names(line) and words.HEADING.search(texts[0])
        if is_heading and open_header:
            joined[-1] = joined[-1] + line
        else:
            joined.append(line)
        open_header = bool(is_heading)
    return joined


def _join_grid(lines: list[Line]) -> list[Line]:
    """Join each link's line (a head) with the lines of its cells (in the gaps), where a grid has them as siblings."""
    heads: list[Line] = []
    gaps: list[list[Line]] = [[]]
    others: list[Line] = []
    for line in lines:
        anchors = [piece for piece in line if isinstance(piece, Anchor) and piece.href]
        if anchors and not (heads and _repeats(anchors, heads[-1])):
            heads.append(line)
            gaps.append([])
        elif anchors or _is_cell(line):
            gaps[-1].append(line)
        else:
            others.append(line)
    named = [number for number, head in enumerate(heads) if _names(head)]
    # A date at the foot of a plain list is not its last row's.
    beside_cells = sum(bool(gaps[number] or gaps[number + 1]) for number in named)
    are_rows_already = any(_has_time_and_size(heads[number]) for number in named[:3])
    if 2 * beside_cells <= len(named) or are_rows_already:
        return lines
    first, last = named[0], named[-1] + 1
    if first > 0 and _leads_up(heads[first - 1]):
        first -= 1
    rest = [line for gap in (*gaps[:first], *gaps[last + 1 :]) for line in gap]
    return [*others, *heads[:first], *_share(heads[first:last], gaps[first : last + 1]), *heads[last:], *rest]


def _repeats(anchors: list[Anchor], head: Line) -> bool:
    """Whether the links only lead again to what the head names."""
    names = {target.name for target in _names(head)}
    return all(any(target.name in names for target in anchor.targets) for anchor in anchors)


def _leads_up(line: Line) -> bool:
    """Whether this is a row for the parent or the directory itself, whose cells are not the next row's."""
    anchors = [piece for piece in line if isinstance(piece, Anchor)]
    return len(anchors) == 1 and (not anchors[0].texts or bool(words.PARENT.fullmatch(anchors[0].texts[-1])))


def _is_cell(line: Line) -> bool:
    texts = cell_texts(line)
    if any(len(it.text) > _LONGEST_CELL or words.SUMMARY.search(it.text) for it in texts):
        return False
    return not texts or bool(read_cells(texts))


def _has_time_and_size(line: Line) -> bool:
    cells = read_cells(cell_texts(line))
    return bool(cells.times) and cells.sized


def _names(line: Line) -> list[Target]:
    return [target for piece in line if isinstance(piece, Anchor) and (target := piece.named_target)]


def _share(heads: list[Line], gaps: list[list[Line]]) -> list[Line]:
    """Give each head the cells around it. Those before the first and after the last tell on which side they stand."""
    leading, trailing = (sum(map(_has_value, gap)) for gap in (gaps[0], gaps[-1]))
    rows = [[piece for line in gaps[0] for piece in line] + heads[0]]
    for gap, head in zip(gaps[1:], heads[1:], strict=False):
        all_cells_lead = leading and not trailing
        cut = 0 if all_cells_lead else _start_of_next_row(gap, leading)
        rows[-1] += [piece for line in gap[:cut] for piece in line]
        rows.append([piece for line in gap[cut:] for piece in line] + head)
    rows[-1] += [piece for line in gaps[-1] for piece in line]
    return rows


def _start_of_next_row(gap: list[Line], values_before_name: int) -> int:
    """Where the cells between two names stop being the first's. An icon stands before its name, too."""
    start, wanted = len(gap), values_before_name
    while start and (wanted or all(isinstance(piece, Mark) for piece in gap[start - 1])):
        start -= 1
        if wanted and _has_value(gap[start]):
            wanted -= 1
    return start


def _has_value(line: Line) -> bool:
    return bool(read_cells(cell_texts(line)))


def _split(line: Line, tag: str) -> list[Line]:
    """One line for each name. A link in a description or a trail of breadcrumbs loses its label instead."""
    if len(_names(line)) < 2:
        return [line]
    _unname_views(line)
    named = [piece for piece in line if isinstance(piece, Anchor) and piece.named_target]
    targets = _names(line)
    if len({(target.parents, target.name) for target in targets}) < 2:
        return [line]
    if _is_trail(targets) and not _has_value(line):
        for anchor in named:
            anchor.label, anchor.targets = None, []
        return [line]
    if tag in ("table", "pre") and _has_value(line):
        return _split_described(line, named, targets)
    # The link to the parent may be one more item of the line, with cells of its own.
    parents = [piece for piece in line if isinstance(piece, Anchor) and not piece.label and _is_parent(piece)]
    return _cut_at(line, {*parents, *_first_of_each(named, targets)})


def _unname_views(line: Line) -> None:
    """Take the label from each link that is only a view of the row's own file, as "a.c?revision=12" is."""
    own = {target.name for target in _names(line) if target.inside}
    for text in line:
        if isinstance(text, Text) and (anchor := text.anchor) and anchor.label:
            is_view = any(it.inside and it.name in own for it in anchor.targets)
            if is_view and anchor.label.target.key is not None:
                anchor.label, text.hint = None, "count"


def _is_parent(anchor: Anchor) -> bool:
    return any(words.PARENT.fullmatch(text) for text in anchor.texts[:2])


def _is_trail(targets: list[Target]) -> bool:
    return all(later.parents[-1:] == (earlier.name,) for earlier, later in pairwise(targets))


def _first_of_each(anchors: list[Anchor], targets: list[Target]) -> list[Anchor]:
    """The first link of each run of links that have the same name."""
    names = [None, *(target.name for target in targets)]
    return [anchor for anchor, target, last in zip(anchors, targets, names, strict=False) if target.name != last]


def _split_described(line: Line, named: list[Anchor], targets: list[Target]) -> list[Line]:
    """Split a row that has columns and several named links. Those unlike its main link are part of a description."""
    main = max(targets, key=lambda target: (target.inside, target.has_known_key, target.key is None))
    for anchor, target in zip(named, targets, strict=True):
        if (target.key, target.parents) != (main.key, main.parents):
            anchor.label = None
    named = [anchor for anchor in named if anchor.label]
    first, *rest = _cut_at(line, set(_first_of_each(named, _names(line))))
    cells = [read_cells(cell_texts(row)) for row in (first, *rest)]
    several_have_values = sum(bool(own.times) or own.has_size for own in cells) > 1
    if several_have_values and (not cells[0].times or cells[-1].times):
        return [first, *rest]
    # The row's one time and size are its first name's. A name beside that one is a file too, such as its signature.
    rows: list[Line] = [[it for it in line if not isinstance(it, Anchor) or it is named[0]]]
    if not cells[0]:
        rows += [[anchor] for anchor in _first_of_each(named, _names(line))[1:]]
    return rows


def _cut_at(line: Line, starts: set[Anchor]) -> list[Line]:
    """A line for each of the links in `starts`, with its own texts and its share of the cells between them."""
    heads: list[Line] = []
    gaps: list[list[Line]] = [[]]
    for piece in line:
        if isinstance(piece, Anchor) and piece in starts:
            heads.append([piece])
            gaps.append([])
            continue
        is_within_last_link = bool(heads) and not isinstance(piece, Anchor) and piece.anchor is heads[-1][0]
        if is_within_last_link and not gaps[-1]:
            heads[-1].append(piece)
        else:
            gaps[-1].append([piece])
    return _share(heads, gaps)
