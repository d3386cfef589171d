"""What the steps of the general reader hand to each other: a row, a header, and the reading of a block."""

from collections import Counter
from dataclasses import dataclass, field

from listwatch.extract.sites.directory import words
from listwatch.extract.sites.directory.markup.cells import Cells, NumberCell, TimeCell
from listwatch.extract.sites.directory.markup.lines import LISTS, Block, Mark
from listwatch.extract.sites.directory.markup.rows.remarks import RemarkColumn
from listwatch.extract.sites.directory.place import Target

#: What a file system gives as a directory's own size.
BLOCK_SIZE = 4096
_PARENTS_COMPARED = 8


@dataclass(slots=True)
class ListedRow:
    """A row of a list as the page shows it, and what is made of it."""

    target: Target
    cells: Cells
    marks: list[Mark]
    #: The link shows the name; else only its address tells it.
    named: bool
    #: The column of the name, in a table; else -1.
    column: int = -1
    #: The link's text is a path, and not a bare name.
    shows_path: bool = False
    #: The address does not hold the name, as with "get.php?id=7".
    opaque: bool = False

    #: What tells that it is a directory, in words; empty for a file.
    directory_by: str = ""
    size: NumberCell | None = None
    time: TimeCell | None = None
    sha256: str | None = None
    #: It is a directory only by its size, or its lack of one.
    is_guessed: bool = False

    @property
    def is_directory(self) -> bool:
        return bool(self.directory_by)

    @property
    def has_extension(self) -> bool:
        return words.has_extension(self.target.name)

    @property
    def in_table(self) -> bool:
        return self.column >= 0

    @property
    def size_in_bytes(self) -> int | None:
        return self.size.size if self.size else None

    @property
    def is_firm(self) -> bool:
        """The link shows its name, and leads into the directory by its path or by a parameter that listers use."""
        return self.named and (self.target.inside or self.target.has_known_key)


@dataclass(slots=True)
class Header:
    """The line that names a list's columns."""

    #: The kinds of column that it names, in their order: those of `words.HEADING`.
    order: list[str] = field(default_factory=list)
    #: In a table: the kind of each column that has a heading, or "other".
    kinds: dict[int, str] = field(default_factory=dict)
    #: The "k" of "Size (KB)".
    prefix: str = ""
    #: It names a kind of digest that is as long as a SHA-256, and is none.
    names_other_digest: bool = False

    def columns(self, kind: str) -> list[int]:
        return [column for column, own in self.kinds.items() if own == kind]


@dataclass(slots=True, eq=False)
class BlockRows:
    """What a block holds, and the evidence that it is a listing."""

    block: Block
    rows: list[ListedRow] = field(default_factory=list)
    #: How many rows show their name as the link's text; how many have a time; how many a size, or a dash for it.
    named: int = 0
    dated: int = 0
    sized: int = 0
    has_parent: bool = False
    #: The link to the parent shows a slash or an icon.
    marks_parent: bool = False
    header: Header | None = None
    remarks: RemarkColumn | None = None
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
    #: Those of them that start with a link to an entry beside the rows' own, and the row that each would make.
    relabelled: list[tuple[str, ListedRow]] = field(default_factory=list)
    #: Which of a row's numbers is its size does not depend on their values.
    size_column_is_certain: bool = True
    #: A heading of a table says which column that is.
    size_is_headed: bool = False
    #: The sizes by which an unmarked row could be taken for a directory in this list. None stands for having no size.
    directory_sizes: frozenset[int | None] = frozenset()

    @property
    def is_list(self) -> bool:
        """The block is a table, a list or preformatted text, and not just an element with several lines."""
        return self.block.tag in LISTS

    @property
    def has_columns(self) -> bool:
        """Some of its rows show a time or a size."""
        return bool(self.dated or self.sized)

    @property
    def has_frame(self) -> bool:
        """It has a header or a link to the parent."""
        return bool(self.header or self.has_parent)


def prose_of(readings: list[BlockRows]) -> list[str]:
    """The lines of a page that are neither rows nor a known kind of noise."""
    return [text for reading in readings for text in reading.prose]


class Ancestors:
    """The directories that a list's rows lie in. They tell what lies above where the page's own address does not."""

    def __init__(self, rows: list[ListedRow]) -> None:
        counts = Counter(row.target.parents for row in rows if row.named and not row.shows_path)
        self._paths = ["/".join(("", *parents, "")) for parents, _ in counts.most_common(_PARENTS_COMPARED)]

    def include(self, target: Target) -> bool:
        path = "/".join(("", *target.parents, target.name, ""))
        return not target.inside and any(path in other for other in self._paths)
