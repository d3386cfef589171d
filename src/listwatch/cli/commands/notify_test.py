"""`listwatch notify-test`."""

import asyncio
from datetime import datetime

import click

from listwatch.cli.context import Context, with_context
from listwatch.cli.output.records import note
from listwatch.cli.query_options import when
from listwatch.config.settings import NotifyTarget, Settings
from listwatch.errors import UsageError
from listwatch.notify.messages import about_test
from listwatch.notify.notifier import target_names
from listwatch.notify.outbox import Outbox, news_query
from listwatch.notify.senders import Undelivered, send
from listwatch.store.targets import log_end, position_at
from listwatch.text.strings import printable


@click.command("notify-test", short_help="Try the notification targets.")
@click.argument("names", nargs=-1, metavar="[TARGET]...")
@click.option(
    "--since", callback=when, metavar="WHEN", help="Send nothing; print what would have been sent since then."
)
@with_context
async def command(context: Context, names: tuple[str, ...], since: datetime | None) -> int:
    """Send a test message to each [[notify]] target of listwatch.toml. No target's position in the log moves.

    \b
    Examples:
      listwatch notify-test
      listwatch notify-test --since 30d
    """
    settings = context.load_config().settings
    if not (known := target_names(settings)):
        raise UsageError(f"there is no [[notify]] table in {context.config_directory / 'listwatch.toml'}")
    if unknown := set(names) - set(known):
        raise UsageError(f"there is no target named {min(unknown)!r}; there is {', '.join(known)}")
    targets = [target for target in settings.notify if not names or target.name in names]
    disabled = [reason for name, reason in settings.disabled_targets.items() if not names or name in names]
    for reason in disabled:
        note(reason)
    for target in targets:
        news_query(target)
    if since:
        await _rehearse(context, settings, targets, since)
        return int(bool(disabled))
    return int(not all(await asyncio.gather(*map(_try, targets))) or bool(disabled))


async def _try(target: NotifyTarget) -> bool:
    try:
        await send(target, about_test(target.name))
    except Undelivered as error:
        note(f"{target.name}: failed: {error}")
        return False
    note(f"{target.name}: delivered")
    return True


async def _rehearse(context: Context, settings: Settings, targets: list[NotifyTarget], since: datetime) -> None:
    async with context.open(create=False) as database:
        async with database.read() as view:
            start, end = await position_at(view, since), await log_end(view)
        for target in targets:
            is_empty = True
            async for message, _ in Outbox(database, target, settings.failing_after).steps(start, end):
                click.echo(f"To {printable(target.name)}:\n{message.text}\n")
                is_empty = False
            if is_empty:
                note(f"{target.name}: nothing would have been sent")
