"""`listwatch notify-test` and `listwatch set-aside`."""

import asyncio
from datetime import datetime

import click

from listwatch.cli.context import with_locations
from listwatch.cli.output.records import note, record_options, write_records
from listwatch.cli.output.tables import Column
from listwatch.cli.query_options import when
from listwatch.config.settings import NotifyTarget
from listwatch.errors import UsageError
from listwatch.model.report import SetAside
from listwatch.service import notifying
from listwatch.service.notifying import chosen_targets, rehearse, send_test
from listwatch.service.workspace import Locations
from listwatch.text.strings import counted, printable


@click.command("notify-test", short_help="Try the notification targets.")
@click.argument("names", nargs=-1, metavar="[TARGET]...")
@click.option(
    "--since", callback=when, metavar="WHEN", help="Send nothing; print what would have been sent since then."
)
@with_locations
async def notify_test(locations: Locations, names: tuple[str, ...], since: datetime | None) -> int:
    """Send a test message to each [[notify]] target of listwatch.toml. No target's position in the log moves.

    \b
    Examples:
      listwatch notify-test
      listwatch notify-test --since 30d
    """
    settings = locations.load_config().settings
    targets, disabled = chosen_targets(locations, settings, names)
    for reason in disabled:
        note(reason)
    if not since:
        return int(not all(await asyncio.gather(*map(_try, targets))) or bool(disabled))
    async with locations.open(create=False) as workspace:
        for target in targets:
            is_empty = True
            async for text in rehearse(workspace, settings, target, since):
                click.echo(f"To {printable(target.name)}:\n{text}\n")
                is_empty = False
            if is_empty:
                note(f"{target.name}: nothing would have been sent")
    return int(bool(disabled))


async def _try(target: NotifyTarget) -> bool:
    failure = await send_test(target)
    note(f"{target.name}: delivered" if failure is None else f"{target.name}: failed: {failure}")
    return failure is None


@click.command("set-aside", short_help="Show the messages that targets refused, or send them again.")
@click.argument("ids", nargs=-1, type=int, metavar="[ID]...")
@click.option("--resend", is_flag=True, help="Send them again. Those that are taken leave the list.")
@click.option("--discard", is_flag=True, help="Take those with the given ids off the list, unsent.")
@record_options()
@with_locations
async def set_aside(
    locations: Locations, ids: tuple[int, ...], resend: bool, discard: bool, output_format: str, limit: int
) -> int:
    """Show the messages that a notification target refused while it took others: all, or those with the given ids.

    \b
    Examples:
      listwatch set-aside
      listwatch set-aside 7 --format jsonl
      listwatch set-aside --resend
    """
    if resend and discard:
        raise UsageError("give --resend or --discard, not both")
    async with locations.open(create=False) as workspace:
        if not (messages := await notifying.set_aside(workspace, ids)):
            note("No message is set aside.")
        if discard:
            await notifying.discard(workspace, ids)
            note(f"Discarded {counted(len(messages), 'message')}.")
        elif resend:
            outcomes = await notifying.resend(workspace, ids)
            for number, failure in outcomes.items():
                note(f"{number}: still set aside: {failure}" if failure else f"{number}: delivered")
            return int(any(outcomes.values()))
        else:
            write_records((it.to_json() for it in messages), output_format, SetAside._fields, _COLUMNS, limit=limit)
    return 0


_COLUMNS = (
    Column("id", right=True, shrink="never"),
    Column("target"),
    Column("at", shrink="drop"),
    Column("reason", shrink="end"),
    Column(
        "message",
        lambda record: record["message"]["text"].removeprefix("listwatch: ").replace("\n", "; "),
        shrink="end",
    ),
)
