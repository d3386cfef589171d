"""Records as JSON lines or CSV, many at a time. The commands and the HTTP API give the same text."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from typing import Any, Protocol

from listwatch.errors import ListwatchError
from listwatch.present.cells import csv_column, values_of

Record = Mapping[str, Any]
#: Gives the lines of some records, each with its end.
Render = Callable[[Sequence[Record]], str]

_RECORDS_AT_ONCE = 2000


class Exportable(Protocol):
    def to_json(self) -> Record: ...


def json_lines(records: Sequence[Record]) -> str:
    """ASCII only, so that no terminal acts on it."""
    from pydantic_core import PydanticSerializationError, to_json

    try:
        lines = b"\n".join([*map(to_json, records), b""])
        if not lines.isascii():
            lines = b"\n".join([*(to_json(record, ensure_ascii=True) for record in records), b""])
    except PydanticSerializationError:
        # The name of a local file need not be Unicode, and only the slower encoder can spell such a one.
        return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)
    return lines.decode().replace("\x7f", "\\u007f")


def csv_lines(keys: Sequence[str], records: Sequence[Record], line_end: str = "\n") -> str:
    """A row for each record, with a column for each key."""
    columns = [csv_column(values_of(key, records)) for key in keys]
    return line_end.join(map(",".join, zip(*columns, strict=True))) + line_end if records else ""


async def exported(items: AsyncIterator[Exportable], render: Render) -> AsyncIterator[tuple[int, str]]:
    """The items' lines in pieces, each with its number of items. One is rendered while the store reads the next."""

    def piece(batch: list[Exportable]) -> tuple[int, str]:
        return len(batch), render([item.to_json() for item in batch])

    batch: list[Exportable] = []
    rendering = None
    try:
        async for item in items:
            batch.append(item)
            if len(batch) == _RECORDS_AT_ONCE:
                if rendering:
                    yield await rendering
                rendering, batch = asyncio.get_running_loop().run_in_executor(None, piece, batch), []
    except ListwatchError:
        if rendering:
            yield await rendering
        raise
    if rendering:
        yield await rendering
    if batch:
        yield piece(batch)
