"""`listwatch search`."""

from collections.abc import AsyncIterator
from datetime import datetime

import click

from listwatch.cli.context import Context, with_context
from listwatch.cli.output.records import Record, note, record_options, stream_records
from listwatch.cli.output.tables import Column
from listwatch.cli.query_options import QueryCommand, when, write_counts
from listwatch.model.entry import Entry
from listwatch.present.cells import ENTRY_KEYS
from listwatch.present.wording import entry_label, listing_label, release_parts, size_label
from listwatch.query import Query, parse_query
from listwatch.store.database import Database
from listwatch.store.search.entries import count_by, search, stream
from listwatch.store.search.log import last_change_id, read_changes
from listwatch.text.times import rfc3339

_COLUMNS = (
    Column("source", colour="dim"),
    Column("listing"),
    Column("kind", colour="dim", shrink="never"),
    Column("entry"),
    Column("size", right=True, shrink="never"),
    Column("modified", shrink="drop"),
    Column("sha256", shrink="drop", colour="dim"),
    Column("wheel", shrink="drop", colour="dim"),
)


@click.command("search", cls=QueryCommand)
@click.argument("terms", nargs=-1, metavar="[QUERY]...")
@click.option("--sort", metavar="[-]FIELD", help="Order by a field; -size puts the largest first.")
@click.option("--at", metavar="WHEN", callback=when, help="The index as it was at a date, a time (UTC) or an age (7d).")
@click.option("--count-by", "field", metavar="FIELD", help="Count the matches for each value of a field.")
@record_options(default_limit=50)
@with_context
async def command(
    context: Context,
    terms: tuple[str, ...],
    sort: str | None,
    at: datetime | None,
    field: str | None,
    output_format: str,
    limit: int,
) -> None:
    """Find entries by name, path, digest, package or any other field.

    Exact names come first. Put a query that holds > < * ( or " in single quotes, or the shell will act on them.

    \b
    Examples:
      listwatch search torch extension:py -path:tests 'size:>10KB'
      listwatch search binary:true --count-by package
      listwatch search pkg:pypi/requests --at 30d --format csv
    """
    if sort and field:
        raise click.UsageError("--count-by puts the highest count first: leave out --sort")
    query = parse_query(" ".join(terms))
    one_more = limit and limit + 1
    async with context.open(create=False) as database:
        if field is not None:
            counts = await count_by(database, query, field, at=at, limit=one_more)
            printed = write_counts(field, counts, output_format, limit)
        else:
            records = _records(stream(database, query, at=at, sort=sort, limit=one_more), output_format)
            printed = await stream_records(records, output_format, ENTRY_KEYS, _COLUMNS, limit=limit)
        if not printed and output_format == "table":
            note(await _why_nothing(database, query, at))


async def _records(entries: AsyncIterator[Entry], output_format: str) -> AsyncIterator[Record]:
    async for entry in entries:
        yield _row(entry) if output_format == "table" else entry.to_json()


def _row(entry: Entry) -> Record:
    return {
        "source": entry.source,
        "listing": listing_label(entry),
        "kind": entry.kind,
        "entry": entry_label(entry),
        "size": size_label(entry),
        "modified": entry.modified and rfc3339(entry.modified)[:10],
        "sha256": entry.sha256 and entry.sha256[:12],
        "wheel": _tags(entry.listing) if entry.package and entry.kind != "release" else None,
    }


def _tags(listing: str) -> str:
    """What tells the wheels of one version apart."""
    file_name = release_parts(listing)[2]
    return file_name.removesuffix(".whl").split("-", 2)[-1] if file_name.endswith(".whl") else ""


async def _why_nothing(database: Database, query: Query, at: datetime | None) -> str:
    if not await last_change_id(database):
        return "The index is empty: run `listwatch crawl` to fill it."
    if at and not (await search(database, Query(), at=at, limit=1)).items:
        return f"The index held nothing at {rfc3339(at)}: give --at a later time."
    if not at and await read_changes(database, query, limit=1):
        return "No entries match now, but some did: give the same query to `listwatch changes`."
    if "source" in query.fields:
        return "No entries match. A source's name must be whole: `listwatch status` lists them."
    return "No entries match. Every term must hold: try fewer, or see `listwatch search --help`."
