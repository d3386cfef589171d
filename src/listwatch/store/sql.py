"""A piece of SQL together with its parameters."""

from collections.abc import Iterable
from typing import Any, NamedTuple


class Sql(NamedTuple):
    text: str
    params: tuple[Any, ...] = ()

    def within(self, before: str, after: str = "") -> "Sql":
        return Sql(before + self.text + after, self.params)


def joined(separator: str, pieces: Iterable[Sql]) -> Sql:
    listed = list(pieces)
    return Sql(separator.join(piece.text for piece in listed), tuple(p for piece in listed for p in piece.params))
