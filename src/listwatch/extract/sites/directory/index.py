"""One page of a directory index, whatever its format."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple, Self


@dataclass(slots=True)
class Row:
    #: A path, where one page lists a whole tree.
    name: str
    #: Absolute; or relative, on a saved page that does not record its address.
    url: str
    is_directory: bool
    size: int | None = None
    size_slack: int = 0
    modified: datetime | None = None
    modified_slack: int = 0
    #: `modified_text`, a time whose order of day and month is unknown, as it was printed; or the time's zone.
    attrs: dict[str, str | int] | None = None
    sha256: str | None = None


class Rows(NamedTuple):
    """A list for each field of `Row`."""

    name: list[str]
    url: list[str]
    is_directory: list[bool]
    size: list[int | None]
    size_slack: list[int]
    modified: list[datetime | None]
    modified_slack: list[int]
    attrs: list[dict[str, str | int] | None]
    sha256: list[str | None]

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        return cls._make(list(map(attrgetter(name), rows)) for name in cls._fields)

    @classmethod
    def bare(cls, names: list[str], urls: list[str], *, are_directories: bool) -> Self:
        """Rows of which only the names, addresses and kind are known so far."""
        count = len(names)
        return cls(
            names,
            urls,
            [are_directories] * count,
            size=[None] * count,
            size_slack=[0] * count,
            modified=[None] * count,
            modified_slack=[0] * count,
            attrs=[None] * count,
            sha256=[None] * count,
        )

    def picked(self, positions: Sequence[int]) -> Self:
        """The rows at these positions, in that order."""
        columns: Iterable[list[Any]] = self
        return type(self)(*([column[position] for position in positions] for column in columns))

    def extend(self, more: Self) -> None:
        for name in self._fields:
            getattr(self, name).extend(getattr(more, name))


@dataclass(frozen=True, slots=True)
class KindEvidence:
    """How well a page tells its directories from its files. The defaults are for a format that names each kind."""

    #: Some row is plainly a directory's: by a slash, an icon, a word or a parameter of its link.
    marks_directories: bool = True
    #: The page calls itself an index, as a web server's own does.
    announces: bool = True
    #: It shows the parent as "../" or with an icon, and so would presumably mark a subdirectory too.
    marks_parent: bool = True
    #: The rows that were taken for directories only by their size, or their lack of one: by name, that size and its
    #: slack.
    guessed: Mapping[str, tuple[int | None, int]] = field(default_factory=dict)


@dataclass(slots=True)
class IndexPage:
    rows: Rows
    #: The directory that the page says it lists. Behind a proxy, its start differs from the URL's.
    shown_path: str | None = None
    next_url: str | None = None
    #: Rows that could not be read.
    problems: list[str] = field(default_factory=list)
    #: How many entries the page says that it has.
    stated_count: int | None = None
    kinds: KindEvidence = field(default_factory=KindEvidence)


def is_name(name: str) -> bool:
    """Whether something in a directory can be called this."""
    return name not in ("", ".", "..") and "/" not in name and "\0" not in name
