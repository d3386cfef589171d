"""SQLite's spelling of what `store.dialect` asks for."""

from collections.abc import Callable
from typing import Any

#: Python functions that every connection offers to SQL, by name: their number of arguments and the function.
FUNCTIONS: dict[str, tuple[int, Callable[..., Any]]] = {}


class SqliteDialect:
    def hex(self, column: str) -> str:
        return f"lower(hex({column}))"
