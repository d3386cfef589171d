"""`listwatch status`."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import click

from listwatch.cli.context import Context, complete_source, with_context
from listwatch.cli.output.records import note, record_options, write_records
from listwatch.cli.output.tables import Column
from listwatch.errors import NoIndex, UsageError
from listwatch.model.report import SourceStatus
from listwatch.service.status import with_configuration
from listwatch.store.browse.sources import source_statuses
from listwatch.text.strings import printable
from listwatch.text.times import format_age

_PROBLEMS_SHOWN = 20
_ALL_PROBLEMS = 10**6
_COLOURS = {"ok": "green", "failing": "red", "broken": "red", "partial": "yellow", "held": "yellow", "disabled": "dim"}


@click.command("status", short_help="Show how each source is doing.")
@click.argument("names", nargs=-1, metavar="[SOURCE]...", shell_complete=complete_source)
@record_options()
@with_context
async def command(context: Context, names: tuple[str, ...], output_format: str, limit: int) -> None:
    """Show each source's state, last success, next run and counts, and each failing page with its reason.

    \b
    Examples:
      listwatch status
      listwatch status mirror --format jsonl
    """
    config = context.read_config()
    for problem in [*config.problems, *config.warnings]:
        note(problem)
    brief = output_format == "table" and not names
    try:
        async with context.open(create=False) as database:
            indexed = await source_statuses(database, problems=_PROBLEMS_SHOWN if brief else _ALL_PROBLEMS)
    except NoIndex:
        indexed = []
    statuses = with_configuration(indexed, config)
    if unknown := set(names) - {status.name for status in statuses}:
        raise UsageError(f"there is no source named {min(unknown)!r}: `listwatch status` lists them")
    statuses = [status for status in statuses if not names or status.name in names]
    if not statuses:
        note("There are no sources yet. Start with `listwatch add URL`.")
    keys = list(SourceStatus("", "").to_json())
    shown = write_records((status.to_json() for status in statuses), output_format, keys, _COLUMNS, limit=limit)
    if output_format == "table":
        for status in statuses[:shown]:
            _list_problems(status)


def _list_problems(status: SourceStatus) -> None:
    lines = [str(problem) for problem in status.problems]
    crawl = status.last_crawl
    if crawl and crawl.failed > len(lines) >= _PROBLEMS_SHOWN:
        lines.append(f"and {crawl.failed - len(lines):,} more: see `listwatch status {status.name}`")
    if crawl and crawl.held:
        lines.append(f"{crawl.held:,} removals are held until a crawl agrees, or is run with --accept-removals")
    if status.crashes:
        lines.append(f"the process died during the last {status.crashes:,} of its crawls")
    if lines:
        click.echo(f"\n{printable(status.name)}:\n" + "\n".join(f"  {printable(line)}" for line in lines))


def _age(key: str) -> Any:
    return lambda record: record[key] and format_age(datetime.fromisoformat(record[key]))


def _last_crawl(record: Mapping[str, Any]) -> str | None:
    counts = [f"{record[name]:,} {name}" for name in ("added", "changed", "removed", "held", "failed") if record[name]]
    return record["last_crawl"] and (", ".join(counts) or "no changes")


_COLUMNS = (
    Column("source"),
    Column("type", shrink="drop"),
    Column("state", shrink="never", colour=lambda record: _COLOURS.get(record["state"])),
    Column("entries", lambda record: f"{record['entries']:,}", right=True, shrink="never"),
    Column("pages", lambda record: f"{record['pages']:,}", right=True, shrink="drop"),
    Column("last success", _age("last_success"), shrink="never"),
    Column("next run", _age("next_run"), shrink="never"),
    Column("last crawl", _last_crawl, shrink="end"),
)
