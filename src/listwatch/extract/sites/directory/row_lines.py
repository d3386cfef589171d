"""Making one line of each row, where the markup gives a row several lines or a line several rows."""

from itertools import pairwise

from listwatch.extract.sites.directory import words
from listwatch.extract.sites.directory.cells import read_cells
from listwatch.extract.sites.directory.lines import Anchor, Block, Line, Mark, Text
from listwatch.extract.sites.directory.place import Target

_OWN_LINES = frozenset({"table", "pre", "ul", "ol"})
_LONGEST_CELL = 48


def row_lines(block: Block) -> list[Line]:
    lines = block.lines if block.tag in _OWN_LINES else _join_grid(_join_headings(block.lines))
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
    """In a grid, each heading of a column is an element of its own."""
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
    """In a grid without rows, a link and its cells are siblings."""
    heads: list[Line] = []
    gaps: list[list[Line]] = [[]]
    others: list[Line] = []
    for line in lines:
        anchors = [piece for piece in line if isinstance(piece, Anchor) and piece.href]
        if anchors and not (heads and _repeats(anchors, heads[-1])):
            heads.append(line)
            gaps.append([])
        else:
            (gaps[-1] if anchors or _is_cell(line) else others).append(line)
    named = [number for number, head in enumerate(heads) if _names(head)]
    # A date at the foot of a plain list is not its last row's.
    beside_cells = sum(bool(gaps[number] or gaps[number + 1]) for number in named)
    if not named or 2 * beside_cells <= len(named) or any(_has_both(heads[number]) for number in named[:3]):
        return lines
    first = named[0] - (named[0] > 0 and _leads_up(heads[named[0] - 1]))
    last = named[-1] + 1
    rest = [line for gap in (*gaps[:first], *gaps[last + 1 :]) for line in gap]
    return [*others, *heads[:first], *_share(heads[first:last], gaps[first : last + 1]), *heads[last:], *rest]


def _repeats(anchors: list[Anchor], head: Line) -> bool:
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


def _has_both(line: Line) -> bool:
    cells = read_cells(cell_texts(line))
    return bool(cells.times) and cells.sized


def _names(line: Line) -> list[Target]:
    return [it.label.target for it in line if isinstance(it, Anchor) and it.label and not it.label.target.above]


def _share(heads: list[Line], gaps: list[list[Line]]) -> list[Line]:
    """Give each head the cells around it. Those before the first and after the last tell on which side they stand."""
    leading, trailing = (sum(map(_has_value, gap)) for gap in (gaps[0], gaps[-1]))
    rows = [[piece for line in gaps[0] for piece in line] + heads[0]]
    for gap, head in zip(gaps[1:], heads[1:], strict=False):
        cut, wanted = len(gap), leading if trailing or not leading else len(gap)
        # An icon stands before its name.
        while cut and (wanted or all(isinstance(piece, Mark) for piece in gap[cut - 1])):
            cut -= 1
            wanted -= bool(wanted) and _has_value(gap[cut])
        rows[-1] += [piece for line in gap[:cut] for piece in line]
        rows.append([piece for line in gap[cut:] for piece in line] + head)
    rows[-1] += [piece for line in gaps[-1] for piece in line]
    return rows


def _has_value(line: Line) -> bool:
    return bool(read_cells(cell_texts(line)))


def _split(line: Line, tag: str) -> list[Line]:
    """One line for each name. A link in a description or a trail of breadcrumbs loses its label instead."""
    if len(_names(line)) < 2:
        return [line]
    _unname_views(line)
    named = [piece for piece in line if isinstance(piece, Anchor) and piece.label and not piece.label.target.above]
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
    starts = [it for it in line if isinstance(it, Anchor) and not it.label and it.texts and _is_parent(it)]
    return _cut_at(line, {*starts, *_first_of_each(named, targets)})


def _unname_views(line: Line) -> None:
    """A link such as "a.c?revision=12" is a view of the row's own file, even where its text is "12"."""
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
    names = [None, *(target.name for target in targets)]
    return [anchor for anchor, target, last in zip(anchors, targets, names, strict=False) if target.name != last]


def _split_described(line: Line, named: list[Anchor], targets: list[Target]) -> list[Line]:
    main = max(targets, key=lambda target: (target.inside, target.has_known_key, target.key is None))
    alike = [(it.key, it.parents) == (main.key, main.parents) for it in targets]
    for anchor, is_alike in zip(named, alike, strict=True):
        anchor.label = anchor.label if is_alike else None
    named = [anchor for anchor in named if anchor.label]
    first, *rest = _cut_at(line, set(_first_of_each(named, _names(line))))
    cells = [read_cells(cell_texts(row)) for row in (first, *rest)]
    if sum(bool(it.times) or it.has_size for it in cells) > 1 and (not cells[0].times or cells[-1].times):
        return [first, *rest]
    # The row's one time and size are its first name's. A name beside that one is a file too, such as its signature.
    rows: list[Line] = [[it for it in line if not isinstance(it, Anchor) or it is named[0]]]
    if not cells[0]:
        rows += [[anchor] for anchor in _first_of_each(named, _names(line))[1:]]
    return rows


def _cut_at(line: Line, starts: set[Anchor]) -> list[Line]:
    heads: list[Line] = []
    gaps: list[list[Line]] = [[]]
    for piece in line:
        if isinstance(piece, Anchor) and piece in starts:
            heads.append([piece])
            gaps.append([])
        elif heads and not gaps[-1] and not isinstance(piece, Anchor) and piece.anchor is heads[-1][0]:
            heads[-1].append(piece)
        else:
            gaps[-1].append([piece])
    return _share(heads, gaps)
