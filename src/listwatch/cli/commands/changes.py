"""`listwatch changes`."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from functools import partial

import click

from listwatch.cli.context import with_locations
from listwatch.cli.output.records import RecordWriter, note, record_options
from listwatch.cli.output.tables import Column
from listwatch.cli.query_options import QueryCommand, did_you_mean, when, write_counts
from listwatch.present.cells import CHANGE_KEYS
from listwatch.present.timeline import Line
from listwatch.query import parse_query
from listwatch.service.searching import ChangeSearch, suggestion
from listwatch.service.workspace import Locations
from listwatch.text.strings import counted
from listwatch.text.times import rfc3339

_COLOURS = {"added": "green", "changed": "yellow", "removed": "red", "mutated": "magenta", "baseline": "dim"}
_COLUMNS = (
    Column("id", right=True, shrink="never", colour="dim"),
    Column("time (UTC)", "at", shrink="never", colour="dim"),
    Column("source"),
    Column("change", shrink="never", colour=lambda row: _COLOURS.get(row["change"].lower(), "red")),
    Column("what", shrink="wrap"),
)


@click.command("changes", cls=QueryCommand)
@click.argument("terms", nargs=-1, metavar="[QUERY]...")
@click.option("--since", metavar="WHEN", callback=when, help="From a date, a time (UTC) or an age (7d) on.")
@click.option("--after", metavar="ID", type=click.IntRange(min=0), help="Only changes with a higher id.")
@click.option("--follow", is_flag=True, help="Keep printing changes as they are recorded.")
@click.option("--expand", is_flag=True, help="In a table, give each change a line of its own.")
@click.option("--count-by", "field", metavar="FIELD", help="Count the changes for each value of a field.")
@record_options(default_limit=50)
@with_locations
async def changes(
    locations: Locations,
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
    query, is_table = parse_query(" ".join(terms), changes=True), output_format == "table"
    async with locations.open(create=False) as workspace:
        log = ChangeSearch(workspace, query, since, after)
        last = await log.log_end()
        if field is not None:
            printed = write_counts(field, await log.count_by(field, limit and limit + 1), output_format, limit)
        else:
            with RecordWriter(output_format, CHANGE_KEYS, _COLUMNS) as writer:
                write = partial(_write_timeline, writer, expand) if is_table else partial(_write_records, writer)
                # A follower that names its position must miss nothing between there and now.
                await write(replace(log, before=last + 1), 0 if follow and after is not None else limit)
                if follow:
                    writer.flush()
                    async for news in log.follow(max(last, after or 0), is_patient=is_table):
                        await write(news, 0)
                        writer.flush()
            printed = writer.count
        if not printed and is_table:
            meant = await suggestion(workspace, query, changes=True) if last else None
            note(f"No changes match. {did_you_mean(meant)}" if meant else _no_changes(log, last))


async def _write_records(writer: RecordWriter, log: ChangeSearch, limit: int) -> None:
    await writer.write_all(log.stream(limit))


async def _write_timeline(writer: RecordWriter, expand: bool, log: ChangeSearch, limit: int) -> None:
    if not limit:
        async for block in log.whole_timeline(expand=expand):
            _write_lines(block, writer)
        return
    lines, is_cut = await log.timeline(limit, expand=expand)
    _write_lines(lines, writer)
    writer.flush()
    if is_cut:
        note(f"Showing the {'newest' if log.after is None else 'next'} {counted(limit, 'line')}; --limit 0 shows all.")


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


def _no_changes(log: ChangeSearch, last: int) -> str:
    if not last:
        return "The log is empty: run `listwatch crawl` to fill it."
    matching = " match" if log.query.text else ""
    since = f" since {rfc3339(log.since)}" if log.since else ""
    after = f" after id {log.after}" if log.after is not None else ""
    return f"No changes{matching}{since}{after}. The log ends at id {last}."
