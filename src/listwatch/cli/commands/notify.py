"""`listwatch notify-test`."""

import asyncio
from datetime import datetime

import click

from listwatch.cli.context import with_locations
from listwatch.cli.output.records import note
from listwatch.cli.query_options import when
from listwatch.config.settings import NotifyTarget
from listwatch.service.notifying import chosen_targets, rehearse, send_test
from listwatch.service.workspace import Locations
from listwatch.text.strings import printable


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
