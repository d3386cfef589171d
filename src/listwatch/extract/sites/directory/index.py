"""One page of a directory index, whatever its format."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple, Self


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

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        return cls._make(list(map(attrgetter(name), rows)) for name in cls._fields)

    def extend(self, more: Self) -> None:
        for name in self._fields:
            getattr(self, name).extend(getattr(more, name))


@dataclass(slots=True)
class IndexPage:
    rows: Rows
    #: The directory that the page says it lists. Behind a proxy, its start differs from the URL's.
    shown_path: str | None = None
    next_url: str | None = None
    #: Rows that could not be read.
    problems: list[str] = field(default_factory=list)


def is_name(name: str) -> bool:
    """Whether something in a directory can be called this."""
    return name not in ("", ".", "..") and "/" not in name and "\0" not in name
