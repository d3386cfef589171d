"""What the extractor needs of a page, whatever its syntax."""

from collections.abc import Set
from typing import Any, Protocol


class PageToken(str):
    """The text of an XML element that `next` selects, where it is no URL."""


class View(Protocol):
    #: How many rows the page has.
    count: int
    #: Whether `empty` matches.
    marked_empty: bool

    @property
    def base(self) -> str:
        """What relative links start from."""

    def column(self, name: str) -> list[Any]:
        """A field's cell in each row: trimmed text or a JSON value, and None where the selector matches nothing."""

    def holds_links(self, name: str) -> bool:
        """Whether a field's cells are URLs, and so percent-encoded."""

    def targets(self, selector: str) -> list[Any]:
        """The addresses or other values that `follow` or `next` selects, without those of dead links."""

    def stamps(self, follow: str, stamp: str) -> dict[str, str]:
        """The stamp of each of the targets of `follow` that has one."""

    def next_targets(self, selector: str) -> list[Any]:
        """As `targets`, for `next`. Raises ValueError for a match that neither leads on nor marks the end."""

    def continuation(self, followed: Set[str]) -> str | None:
        """What on the page shows that its list goes on, other than the `followed` URLs."""

    def is_bare_list(self) -> bool:
        """Whether the page shows by its form alone that its list has run out."""

    def why_no_rows(self) -> str:
        """What the page is, and which part of `rows` fails on it."""

    def why_no_cells(self, name: str) -> str:
        """Which part of a field's selector fails."""
