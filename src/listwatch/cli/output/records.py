"""Printing records as a table, JSON lines or CSV. Every command that prints records does it through here."""

import sys
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Self, TypeVar

import click

from listwatch.cli.output.tables import Column, Table
from listwatch.present.cells import values_of
from listwatch.present.export import Exportable, Render, csv_lines, exported, json_lines
from listwatch.text.strings import counted, printable

Record = Mapping[str, Any]
_Command = TypeVar("_Command", bound=Callable[..., Any])

_MAX_LIMIT = 10**15
_RECORDS_HELD = 1000


def record_options(default_limit: int = 0) -> Callable[[_Command], _Command]:
    """Add --format and --limit, which the command receives as `output_format: str` and `limit: int`.

    `default_limit` applies to tables alone: a script that asks for jsonl or csv gets every record.
    """

    def settle(context: click.Context, _: click.Parameter, limit: int | None) -> int:
        if limit is None:
            return default_limit if context.params.get("output_format") == "table" else 0
        return min(limit, _MAX_LIMIT)

    def decorate(command: _Command) -> _Command:
        default = f"{default_limit} in a table, else all" if default_limit else "all"
        command = click.option(
            "--limit",
            type=click.IntRange(min=0),
            metavar="N",
            callback=settle,
            help=f"Print at most N; 0 is all. Default: {default}.",
        )(command)
        return click.option(
            "--format",
            "output_format",
            type=click.Choice(["table", "jsonl", "csv"], case_sensitive=False),
            default="table",
            is_eager=True,
            help="A table for people (the default), JSON lines or CSV.",
        )(command)

    return decorate


class RecordWriter:
    """Streams records to stdout, as a context manager.

    `keys` are the CSV columns; "entry.name" reaches into a nested record. `columns` lay out the table, which
    otherwise has a column for each key. Records beyond `limit` are dropped, and a table says so on stderr: to
    learn that there are more, offer one more than `limit`.
    """

    def __init__(
        self, output_format: str, keys: Sequence[str], columns: Sequence[Column] = (), *, limit: int = 0
    ) -> None:
        self.count = 0
        self._limit = limit
        self._is_cut = False
        self._header = ""
        self._table: Table | None = None
        self._held: list[Record] = []
        self._render: Render = json_lines
        if output_format == "table":
            self._table = Table(columns or [Column(key, partial(_value, key)) for key in keys])
        elif output_format == "csv":
            self._header, self._render = ",".join(keys) + "\n", partial(csv_lines, keys)

    def write(self, record: Record) -> bool:
        """Print a record, or return False if the limit has been reached."""
        if self._limit and self.count >= self._limit:
            self._is_cut = True
            return False
        self.count += 1
        if self._table:
            self._table.add(record)
        else:
            self._held.append(record)
            if len(self._held) == _RECORDS_HELD:
                self._print_held()
        return True

    async def write_all(self, items: AsyncIterator[Exportable]) -> None:
        """Print a stream, which must keep within the limit itself, as JSON lines or CSV."""
        async for count, text in exported(items, self._render):
            self._print_held()
            sys.stdout.write(text)
            self.count += count

    def flush(self) -> None:
        self._print_held()
        if self._table:
            self._table.flush()
        sys.stdout.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        # After a failure, a lone header would pass for an empty result.
        if self.count or not failure:
            self.flush()
        if self._is_cut and self._table:
            note(f"Showing the first {counted(self.count, 'row')}; --limit 0 shows all.")

    def _print_held(self) -> None:
        text = self._header + (self._render(self._held) if self._held else "")
        self._header, self._held = "", []
        sys.stdout.write(text)


def _value(key: str, record: Record) -> Any:
    return values_of(key, [record])[0]


def write_records(
    records: Iterable[Record],
    output_format: str,
    keys: Sequence[str],
    columns: Sequence[Column] = (),
    *,
    limit: int = 0,
) -> int:
    """Print records with a `RecordWriter`, and return how many were printed."""
    with RecordWriter(output_format, keys, columns, limit=limit) as writer:
        for record in records:
            if not writer.write(record):
                break
    return writer.count


def note(message: str) -> None:
    """One line for the person at the terminal, kept apart from the records."""
    click.echo(printable(message), err=True)
