"""The pieces of SQL that backends spell differently."""

from typing import Protocol


class Dialect(Protocol):
    def hex(self, column: str) -> str:
        """A blob as lower-case hex; NULL or empty for NULL."""
