"""`listwatch alerts` and `listwatch ack`."""

from datetime import datetime

import click

from listwatch.cli.context import with_locations
from listwatch.cli.output.alerts import waiting_lines, write_alerts
from listwatch.cli.output.records import note, record_options
from listwatch.cli.query_options import when
from listwatch.errors import UsageError
from listwatch.present.alerts import subject
from listwatch.service import alerts as service
from listwatch.service.workspace import Locations
from listwatch.text.strings import counted, printable
from listwatch.text.times import rfc3339


@click.command("alerts", short_help="Show the releases that need a look, and why.")
@click.option("--all", "everything", is_flag=True, help="Add the low and the acknowledged alerts.")
@click.option("--since", metavar="WHEN", callback=when, help="From a date, a time (UTC) or an age (7d) on.")
@click.option("--package", metavar="PURL", help="Only those of one package or release.")
@click.option("--source", metavar="NAME", help="Only those that affect one source.")
@click.option("--rule", metavar="RULE", help="Only those with a reason of one rule, such as hook-added.")
@click.option("--exit-code", is_flag=True, help="Exit with 1 if there is any, or a release is not judged yet.")
@record_options(default_limit=50)
@with_locations
async def alerts(
    locations: Locations,
    everything: bool,
    since: datetime | None,
    package: str | None,
    source: str | None,
    rule: str | None,
    exit_code: bool,
    output_format: str,
    limit: int,
) -> int:
    """Show the high alerts that are not yet acknowledged, oldest first. A limit keeps the newest.

    An alert is the verdict on a release against the one before it, or on a published file that changed. No alert is
    no clearance: a listing does not show a small edit to a file.

    \b
    Examples:
      listwatch alerts
      listwatch alerts --all --since 7d
      listwatch crawl && listwatch alerts --exit-code
    """
    async with locations.open(create=False) as workspace:
        found = await service.alerts(
            workspace,
            everything=everything,
            since=since,
            source=source,
            rule=rule,
            package=package,
            limit=limit and limit + 1,
        )
        waiting = await service.waiting(workspace, source=source, package=package)
    write_alerts(found[: limit or None][::-1], output_format)
    if output_format == "table" and not found:
        filters = {"on": package, "for": source, "of": rule, "since": rfc3339(since)}
        scope = "".join(f" {word} {printable(value)}" for word, value in filters.items() if value)
        note(f"No alerts{scope}." if everything else f"No open alerts{scope}; --all adds the low and the acknowledged.")
    elif output_format == "table" and limit and len(found) > limit:
        note(f"Showing the newest {counted(limit, 'alert')}; --limit 0 shows all.")
    for line in waiting_lines(waiting):
        note(line)
    return int(exit_code and bool(found or waiting))


@click.command("ack", short_help="Acknowledge alerts.")
@click.argument("ids", nargs=-1, required=True, type=int, metavar="ID...")
@click.option("--note", "text", metavar="TEXT", help="What you found. It is added to each alert's notes.")
@click.option("--approve", is_flag=True, help="Also declare the release fit to install.")
@click.option("--undo", is_flag=True, help="Take back the acknowledgement and any approval.")
@with_locations
async def ack(locations: Locations, ids: tuple[int, ...], text: str | None, approve: bool, undo: bool) -> None:
    """Mark alerts as seen, so that `alerts` shows them only with --all.

    An alert opens again when it gains a high finding, or when a watched lock file takes its release. One that is
    approved stays closed in the second case.

    \b
    Examples:
      listwatch ack 12 --note "reported upstream; staying on 1.4.0"
      listwatch ack 13 14 --approve --note "the hook only prints a banner"
      listwatch ack 12 --undo
    """
    if approve and undo:
        raise UsageError("give either --approve or --undo")
    async with locations.open(create=False) as workspace:
        if undo:
            changed, done = await service.undo(workspace, ids, text), "Reopened"
        else:
            changed = (await service.acknowledge(workspace, ids, text, approve=approve)).settled
            done = "Approved" if approve else "Acknowledged"
    for alert in reversed(changed):
        note(f"{done} {alert.id}: {subject(alert)}")
