"""`listwatch search`."""

from datetime import datetime

import click

from listwatch.cli.context import with_locations
from listwatch.cli.output.records import Record, RecordWriter, note, record_options, write_records
from listwatch.cli.output.tables import Column
from listwatch.cli.query_options import QueryCommand, did_you_mean, when, write_counts
from listwatch.model.entry import Entry
from listwatch.present.cells import ENTRY_KEYS
from listwatch.present.wording import build_label, entry_label, listing_label, size_label, wheel_tags
from listwatch.query import parse_query
from listwatch.service.searching import EntrySearch, suggestion, withdrawals
from listwatch.service.workspace import Locations
from listwatch.text.purl import parse_purl
from listwatch.text.times import format_as_of, rfc3339

_BATCH = 1000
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
_PACKAGE_KEYS = ("project", "releases", "count")
_PACKAGE_COLUMNS = (
    Column("package", lambda row: row["project"]),
    Column("newest", lambda row: parse_purl(row["releases"][0]).version),
    Column("versions", lambda row: f"{len(row['releases']):,}", right=True, shrink="never"),
    Column("matches", lambda row: f"{row['count']:,}", right=True, shrink="never"),
)


@click.command("search", cls=QueryCommand)
@click.argument("terms", nargs=-1, metavar="[QUERY]...")
@click.option("--sort", metavar="[-]FIELD", help="Order by a field, or by version; -size puts the largest first.")
@click.option("--at", metavar="WHEN", callback=when, help="The index as it was at a date, a time (UTC) or an age (7d).")
@click.option("--count-by", "field", metavar="FIELD", help="Count the matches for each value of a field.")
@click.option("--by-package", is_flag=True, help="One line for each package that has matches.")
@record_options(default_limit=50)
@with_locations
async def search(
    locations: Locations,
    terms: tuple[str, ...],
    sort: str | None,
    at: datetime | None,
    field: str | None,
    by_package: bool,
    output_format: str,
    limit: int,
) -> None:
    """Find entries by name, path, digest, package or any other field.

    A project of that name comes first, then exact names. Put a query that holds > < * ( or " in single quotes, or the
    shell will act on them.

    \b
    Examples:
      listwatch search torch extension:py -path:tests 'size:>10KB'
      listwatch search binary:true --count-by package
      listwatch search module:yaml --by-package
      listwatch search pkg:pypi/requests --at 30d --format csv
    """
    if sort and field:
        raise click.UsageError("--count-by puts the highest count first: leave out --sort")
    if by_package and (sort or field):
        raise click.UsageError("--by-package lists packages by name: leave out --sort and --count-by")
    query = parse_query(" ".join(terms))
    one_more = limit and limit + 1
    async with locations.open(create=False) as workspace:
        entries = EntrySearch(workspace, query, at, sort)
        if field is not None:
            printed = write_counts(field, await entries.count_by(field, one_more), output_format, limit)
        elif by_package:
            records = (package.to_json() for package in await entries.by_package())
            printed = write_records(records, output_format, _PACKAGE_KEYS, _PACKAGE_COLUMNS, limit=limit)
        else:
            with RecordWriter(output_format, ENTRY_KEYS, _COLUMNS, limit=limit) as writer:
                if output_format == "table":
                    await _write_table(writer, entries, one_more)
                else:
                    await writer.write_all(entries.stream(limit))
            printed = writer.count
        if not printed and output_format == "table":
            is_outside_packages = by_package and (await entries.page(1)).items
            note("No match is in a package: leave out --by-package." if is_outside_packages else await _advice(entries))


async def _write_table(writer: RecordWriter, entries: EntrySearch, limit: int) -> None:
    batch: list[Entry] = []

    async def write_batch() -> None:
        withdrawn = await withdrawals(entries.workspace, (entry.listing for entry in batch), entries.at)
        for entry in batch:
            writer.write(_row(entry, withdrawn.of(entry.listing, entry.source)))
        batch.clear()

    async for entry in entries.stream(limit):
        batch.append(entry)
        if len(batch) == _BATCH:
            await write_batch()
    await write_batch()


def _row(entry: Entry, withdrawal: str) -> Record:
    remarks = "".join(f" ({remark})" for remark in (build_label(entry), withdrawal) if remark)
    return {
        "source": entry.source,
        "listing": listing_label(entry) + remarks,
        "kind": entry.kind,
        "entry": entry_label(entry),
        "size": size_label(entry),
        "modified": entry.modified and rfc3339(entry.modified)[:10],
        "sha256": entry.sha256 and entry.sha256[:12],
        "wheel": wheel_tags(entry.listing) if entry.package and entry.kind != "release" else None,
    }


async def _advice(entries: EntrySearch) -> str:
    query, at, reason = entries.query, entries.at, await entries.why_nothing()
    if reason == "empty":
        return "The index is empty: run `listwatch crawl` to fill it."
    if meant := await suggestion(entries.workspace, query):
        return f"No entries match. {did_you_mean(meant)}"
    if at and reason == "too-early":
        return f"The index held nothing at {rfc3339(at)}: give --at a later time."
    if reason == "gone":
        then = await entries.last_match()
        look_back = f"search with --at {format_as_of(then)}, or " if then else ""
        when = "then, but some did at another time" if at else "now, but some did"
        return f"No entries match {when}: {look_back}give the same query to `listwatch changes`."
    if await entries.names_unknown_source():
        return "No entries match. A source's name must be whole: `listwatch status` lists them."
    return "No entries match. Every term must hold: try fewer, or see `listwatch search --help`."
