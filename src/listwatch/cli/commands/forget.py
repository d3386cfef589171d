"""`listwatch forget`."""

import click

from listwatch.cli.context import Context, complete_source, confirmed, with_context, yes_option
from listwatch.cli.output.records import note
from listwatch.store.upkeep.deletion import forget, holding_of
from listwatch.text.strings import counted, printable


@click.command("forget", short_help="Delete a source's entries and history.")
@click.argument("name", metavar="SOURCE", shell_complete=complete_source)
@yes_option
@with_context
async def command(context: Context, name: str, yes: bool) -> int:
    """Delete all that the index holds of a source. No removals are recorded, and its source file is left alone.

    \b
    Example:
      listwatch forget old-mirror
    """
    name = printable(name)
    async with context.open(create=False) as database:
        holding = await holding_of(database, name)
        note(
            f"{name}: {counted(holding.entries, 'entry', 'entries')} and {counted(holding.changes, 'change')} would go."
        )
        if not confirmed(yes):
            return 1
        await forget(database, name)
    file = context.config_directory / "sources" / f"{name}.toml"
    note(f"Forgot {name}." + (f" Delete {file} too, or the next crawl starts it afresh." if file.exists() else ""))
    return 0
