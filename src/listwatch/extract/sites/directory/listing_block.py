"""Reading the lines of one block as rows of a directory index."""

import re
from dataclasses import dataclass, field

from listwatch.extract.sites.directory.columns import Columns, read_columns
from listwatch.extract.sites.directory.index import Row
from listwatch.extract.sites.directory.lines import LISTS, Anchor, Block
from listwatch.extract.sites.directory.place import Place, Target, ends_with
from listwatch.text.urls import decode_path

_PARENT = re.compile(
    r"\W{0,4}(?:\.\./?|(?:(?:go |up |back )?to )?(?:parent|higher level)(?: dir(?:ectory)?| folder)?"
    r"|(?:go )?up)\W{0,4}",
    re.IGNORECASE,
)
_HEADER = re.compile(
    r"\b(?:(?P<name>(?:file ?)?name)|(?P<size>size|bytes)|(?P<time>modifi|date|time|changed|updated))", re.IGNORECASE
)
_DIRECTORY_CLASS = re.compile(r"(?:^|\s)(?:icon-)?(?:dir|directory|folder)(?:\s|$)")
_SUMMARY = re.compile(r"\b(?:total|files|generated|updated)\b", re.IGNORECASE)
_CUT = re.compile(r"(?:\.\.>|\.\.\.|\u2026|\.\.&gt;)/?$")
# One word in lower case is the name of an icon.
_WORDS = re.compile(r"(?![a-z_]+$|(?i:file|folder|dir|directory)$)[^\W\d_]{2}.*", re.DOTALL)
_GARBLED = re.compile(r"\\x[0-9a-f]{2}|[^!-~]")


@dataclass(slots=True)
class BlockRows:
    """What a block holds, and the evidence that it is a listing."""

    block: Block
    rows: list[Row] = field(default_factory=list)
    #: How many rows show their name as the link's text; how many have a time; how many a size, or a dash for it.
    named: int = 0
    dated: int = 0
    sized: int = 0
    has_parent: bool = False
    has_header: bool = False
    size_first: bool = False
    #: Lines that look like rows, but from which no name can be had.
    unreadable: list[str] = field(default_factory=list)
    #: Rows that lead out of the directory.
    outside: int = 0
    #: The text of all other lines.
    prose: list[str] = field(default_factory=list)
    #: Those of them that have no link.
    unlinked: list[str] = field(default_factory=list)


def read_block(block: Block, place: Place) -> BlockRows:
    reading = BlockRows(block)
    for line in block.lines:
        targets = {
            position: target
            for position, piece in enumerate(line)
            if isinstance(piece, Anchor) and piece.href and (target := place.target(piece.href, piece.label))
        }
        if not _read_rows(reading, line, targets):
            _read_other(reading, line, targets)
    if not reading.named and not reading.dated:
        # No link shows its own name, so this is a menu.
        reading.prose += [row.name for row in reading.rows]
        reading.rows = []
    return reading


def _read_rows(reading: BlockRows, line: list[str | Anchor], targets: dict[int, Target]) -> bool:
    named: dict[str, tuple[int, int]] = {}
    for position, target in targets.items():
        if (target.inside or target.alias) and (used := _label_length(line[position], target.row.name)):
            named.setdefault(target.row.name, (position, used))
    starts = list(named.values())
    if not starts:
        return _read_unnamed(reading, line, targets)
    before = len(reading.rows)
    for number, (position, used) in enumerate(starts):
        end = starts[number + 1][0] if number + 1 < len(starts) else len(line)
        anchor, target = line[position], targets[position]
        assert isinstance(anchor, Anchor)
        lead = [] if number else _plain(line[:position])
        columns = read_columns([*lead, *anchor.texts[used:], *_plain(line[position + 1 : end])], reading.size_first)
        in_a_sentence = any(map(_WORDS.fullmatch, lead)) and not columns.time and not columns.sized
        if columns.time or (target.inside and (not in_a_sentence or reading.block.tag in LISTS)):
            reading.named += 1
            _add(reading, target.row, anchor, columns)
            if columns.time and reading.block.tag in ("table", "pre") and end < len(line) and not _dated(line[end:]):
                break  # The other links are in a description.
    return len(reading.rows) > before


def _read_unnamed(reading: BlockRows, line: list[str | Anchor], targets: dict[int, Target]) -> bool:
    """A link whose text is not its name makes a row only beside a row's columns, or alone on a line of a list."""
    for position, target in targets.items():
        anchor = line[position]
        if (
            target.inside
            and not target.has_query
            and isinstance(anchor, Anchor)
            and not _PARENT.fullmatch(anchor.label)
        ):
            columns = read_columns(_plain(line), reading.size_first)
            if (columns.time and columns.sized) or (reading.block.tag in LISTS and len(line) == 1):
                _add(reading, target.row, anchor, columns)
                return True
            return False
    return False


def _read_other(reading: BlockRows, line: list[str | Anchor], targets: dict[int, Target]) -> None:
    anchors = [piece for piece in line if isinstance(piece, Anchor)]
    text = "  ".join(piece if isinstance(piece, str) else "  ".join(piece.texts) for piece in line).strip()
    labels = [anchor.label for anchor in anchors]
    if any(_PARENT.fullmatch(label) for label in labels):
        reading.has_parent = True
        return
    if not text or any(label in (".", "./") for label in labels):
        return
    columns = read_columns([text])
    kinds = [match.lastgroup for match in _HEADER.finditer(text[:200])]
    if _has_row_columns(reading, columns, text):
        if any(_label_length(line[position], target.row.name) for position, target in targets.items()):
            reading.outside += 1
        else:
            reading.unreadable.append(text)
    elif "name" in kinds and len(set(kinds)) > 1 and not reading.rows and not targets:
        reading.has_header = True
        reading.size_first = "size" in kinds and "time" in kinds and kinds.index("size") < kinds.index("time")
    elif reading.block.tag in LISTS and any(map(_hides_its_file, anchors)):
        reading.unreadable.append(text)
    else:
        reading.prose.append(text)
        if not any(anchor.href for anchor in anchors):
            reading.unlinked.append(text)


def _has_row_columns(reading: BlockRows, columns: Columns, text: str) -> bool:
    if columns.time and columns.sized:
        return True
    if reading.block.tag not in LISTS or _SUMMARY.search(text):
        return False
    # Where the rows so far have one of the two columns only, that one is enough.
    if reading.sized and not reading.dated:
        return columns.size is not None
    return bool(columns.time and reading.dated and not reading.sized)


def _hides_its_file(anchor: Anchor) -> bool:
    """A link without an address, or one such as "get.php?file=NAME"."""
    if anchor.href is None:
        return bool(anchor.label)
    return "." in anchor.label and anchor.label in decode_path(anchor.href.partition("?")[2])


def _add(reading: BlockRows, row: Row, anchor: Anchor, columns: Columns) -> None:
    if not row.is_directory and (
        columns.says_directory
        or anchor.label.endswith("/")
        or (anchor.classes and _DIRECTORY_CLASS.search(anchor.classes))
    ):
        row.is_directory = True
    if not row.is_directory:
        row.size, row.size_slack = columns.size, columns.size_slack
    if time := columns.time:
        row.modified, row.modified_slack = time.moment, time.slack
        row.attrs.update({"modified_text": columns.time_text} if time.ambiguous else time.attrs)
    reading.rows.append(row)
    reading.dated += time is not None
    reading.sized += columns.sized


def _plain(pieces: list[str | Anchor]) -> list[str]:
    return [piece for piece in pieces if isinstance(piece, str)]


def _dated(pieces: list[str | Anchor]) -> bool:
    return read_columns(_plain(pieces[:8])).time is not None


def _label_length(anchor: str | Anchor, name: str) -> int:
    """How many of a link's texts spell `name`, perhaps cut or garbled; 0 if they say something else."""
    if not isinstance(anchor, Anchor) or not anchor.texts:
        return 0 if name.strip() else 1
    first = anchor.texts[0]
    if first.removesuffix("/") == name:
        return 1
    for used in dict.fromkeys((len(anchor.texts), 1, min(2, len(anchor.texts)))):
        label = "".join(anchor.texts[:used])
        if ends_with([label.rstrip("/@*")], [name.rstrip("@*")]):
            return used
        # Without what is not ASCII, since that may be an icon, or half of a character that was cut.
        shown, wanted = _GARBLED.sub("", _CUT.sub("", label)).removesuffix("/"), _GARBLED.sub("", name)
        if (shown and shown == wanted) or (_CUT.search(label) and len(label) > 8 and wanted.startswith(shown)):
            return used
    return 0
