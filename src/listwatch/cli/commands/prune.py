"""`listwatch prune`."""

from datetime import datetime, timedelta
from functools import partial

import click

from listwatch.cli.context import Context, confirmed, with_context, yes_option
from listwatch.cli.output.records import note
from listwatch.cli.query_options import when
from listwatch.errors import UsageError
from listwatch.notify.notifier import target_names
from listwatch.store.upkeep.pruning import prune
from listwatch.text.strings import counted
from listwatch.text.times import now, rfc3339


@click.command("prune", short_help="Drop old history and old releases.")
@click.option("--history", callback=when, metavar="WHEN", help="Drop history before this date, or older than this age.")
@click.option(
    "--releases", callback=when, metavar="WHEN", help="Drop releases no longer watched and unchanged since then."
)
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
@yes_option
@with_context
async def command(
    context: Context, history: datetime | None, releases: datetime | None, dry_run: bool, yes: bool
) -> int:
    """Drop old history, keeping current entries and undelivered changes. Without options, [retention] applies.

    \b
    Examples:
      listwatch prune --history 1y
      listwatch prune --releases 180d --dry-run
    """
    settings = context.load_config().settings
    if not history and not releases:
        history, releases = _ago(settings.retention.history), _ago(settings.retention.releases)
    if not history and not releases:
        raise UsageError("say what to drop: --history 1y, --releases 180d, or [retention] in listwatch.toml")
    async with context.open(create=False) as database:
        run = partial(prune, database, history_before=history, releases_before=releases, targets=target_names(settings))
        found = await run(dry_run=True)
        if history:
            note(f"History before {rfc3339(history)}: {counted(found.versions, 'old version')} of entries would go.")
        if found.held_for_targets:
            note("What a notification target has yet to be sent is kept.")
        if releases:
            rows = counted(found.release_rows, "entry", "entries")
            note(f"Releases no longer watched: {counted(found.releases, 'release')} with {rows} would go.")
        if dry_run or not (found.versions or found.releases):
            return 0
        if not confirmed(yes):
            return 1
        await run()
    note("Pruned.")
    return 0


def _ago(seconds: float | None) -> datetime | None:
    return None if seconds is None else now() - timedelta(seconds=seconds)
