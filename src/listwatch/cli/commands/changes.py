"""`listwatch changes`."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

import click

from listwatch.cli.context import Context, with_context
from listwatch.cli.output.records import RecordWriter, note, record_options
from listwatch.cli.output.tables import Column
from listwatch.cli.query_options import QueryCommand, when, write_counts
from listwatch.present.cells import CHANGE_KEYS
from listwatch.present.timeline import Line
from listwatch.query import Query, parse_query
from listwatch.store.browse.timeline import read_timeline, timeline_blocks
from listwatch.store.database import Database
from listwatch.store.search.log import count_changes_by, last_change_id, stream_changes
from listwatch.text.strings import counted
from listwatch.text.times import now, rfc3339

_COLOURS = {"added": "green", "changed": "yellow", "removed": "red", "mutated": "magenta", "baseline": "dim"}
_COLUMNS = (
    Column("id", right=True, shrink="never", colour="dim"),
    Column("time (UTC)", "at", shrink="never", colour="dim"),
    Column("source"),
    Column("change", shrink="never", colour=lambda row: _COLOURS[row["change"].lower()]),
    Column("what", shrink="wrap"),
)
_POLL = 0.5
#: A table waits this many polls at most for a busy crawl to pause, so that a release is seldom split into two lines.
_PATIENCE = 20


@dataclass(frozen=True, slots=True)
class _Request:
    query: Query
    since: datetime | None
    after: int | None
    limit: int
    is_table: bool
    expand: bool


@click.command("changes", cls=QueryCommand)
@click.argument("terms", nargs=-1, metavar="[QUERY]...")
@click.option("--since", metavar="WHEN", callback=when, help="From a date, a time (UTC) or an age (7d) on.")
@click.option("--after", metavar="ID", type=click.IntRange(min=0), help="Only changes with a higher id.")
@click.option("--follow", is_flag=True, help="Keep printing changes as they are recorded.")
@click.option("--expand", is_flag=True, help="In a table, give each change a line of its own.")
@click.option("--count-by", "field", metavar="FIELD", help="Count the changes for each value of a field.")
@record_options(default_limit=50)
@with_context
async def command(
    context: Context,
    terms: tuple[str, ...],
    since: datetime | None,
    after: int | None,
    follow: bool,
    expand: bool,
    field: str | None,
    output_format: str,
    limit: int,
) -> None:
    """Show what was added, changed and removed, oldest first.

    A limit keeps the newest, or with --after the next. In a table, a new release, a first crawl or a whole directory
    is one line, unless the query asks for particular entries.

    \b
    Examples:
      listwatch changes --since 7d
      listwatch changes 'delta:new +(binary:true kind:hook kind:dependency)'
      listwatch changes --after 1200 --follow --format jsonl
    """
    if follow and field:
        raise click.UsageError("--count-by needs an end to count up to: leave out --follow")
    request = _Request(
        parse_query(" ".join(terms), changes=True), since, after, limit, output_format == "table", expand
    )
    async with context.open(create=False) as database:
        last = await last_change_id(database)
        if field is not None:
            counts = await count_changes_by(
                database, request.query, field, since=since, after=after, limit=limit and limit + 1
            )
            printed = write_counts(field, counts, output_format, limit)
        else:
            with RecordWriter(output_format, CHANGE_KEYS, _COLUMNS) as writer:
                # A follower that names its position must miss nothing between there and now.
                await _print(
                    database, replace(request, limit=0) if follow and after is not None else request, last, writer
                )
                if follow:
                    await _follow(database, request, max(last, after or 0), writer)
            printed = writer.count
        if not printed and request.is_table:
            note(_why_nothing(request, last))


async def _print(database: Database, request: _Request, last: int, writer: RecordWriter) -> None:
    query, since, after, limit, expand = request.query, request.since, request.after, request.limit, request.expand
    newest, before = after is None, last + 1
    if not request.is_table:
        changes = stream_changes(database, query, since=since, after=after, before=before, limit=limit, newest=newest)
        async for change in changes:
            writer.write(change.to_json())
    elif not limit:
        async for block in timeline_blocks(database, query, since=since, after=after, before=before, expand=expand):
            _write_lines(block, writer)
    else:
        lines, is_cut = await read_timeline(
            database, query, since=since, after=after, before=before, limit=limit, newest=newest, expand=expand
        )
        _write_lines(lines, writer)
        writer.flush()
        if is_cut:
            note(f"Showing the {'newest' if newest else 'next'} {counted(limit, 'line')}; --limit 0 shows all.")


async def _follow(database: Database, request: _Request, position: int, writer: RecordWriter) -> None:
    if request.since and request.since <= now():
        # It narrows nothing from here on, and would become an error once history is pruned past it.
        request = replace(request, since=None)
    seen, waited = position, 0
    while True:
        writer.flush()
        await asyncio.sleep(_POLL)
        last = await last_change_id(database)
        is_busy, seen, waited = last > seen, last, waited + 1
        if last <= position:
            waited = 0
        elif not (request.is_table and is_busy and waited < _PATIENCE):
            await _print(database, replace(request, after=position, limit=0), last, writer)
            position, waited = last, 0


def _write_lines(lines: Iterable[Line], writer: RecordWriter) -> None:
    for line in lines:
        change = line.change
        writer.write(
            {
                "id": change.id,
                "at": change.at and rfc3339(change.at)[:16].replace("T", " "),
                "source": change.entry.source,
                "change": line.verb.upper() if change.mutated else line.verb,
                "what": line.text,
            }
        )


def _why_nothing(request: _Request, last: int) -> str:
    if not last:
        return "The log is empty: run `listwatch crawl` to fill it."
    matching = " match" if request.query.text else ""
    since = f" since {rfc3339(request.since)}" if request.since else ""
    after = f" after id {request.after}" if request.after is not None else ""
    return f"No changes{matching}{since}{after}. The log ends at id {last}."
