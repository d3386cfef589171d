"""The command line. A command's module is imported only when the command runs."""

import gc
import os
import sys
from asyncio import CancelledError
from importlib import import_module
from typing import Any

import click

from listwatch.cli.output.streams import open_missing_streams, outlive_reader
from listwatch.errors import ListwatchError
from listwatch.text.strings import printable
from listwatch.version import __version__

#: Each command, in the order of the help, and its module in `commands/`. The function there has the command's name.
COMMANDS = {
    "add": "sources",
    "crawl": "crawl",
    "ingest": "crawl",
    "preview": "sources",
    "check": "status",
    "status": "status",
    "alerts": "alerts",
    "ack": "alerts",
    "review": "review",
    "search": "search",
    "changes": "changes",
    "diff": "diff",
    "identify": "identify",
    "daemon": "servers",
    "serve": "servers",
    "notify-test": "notify",
    "set-aside": "notify",
    "backup": "upkeep",
    "prune": "upkeep",
    "forget": "upkeep",
    "copy": "upkeep",
    "completion": "completion",
}
INTERRUPTED = 130
# These may print without end, and have nothing left to do or report once their reader has gone.
_STREAMING = ("search", "changes")
# These may run for months. Closed connections and failures leave cycles, which rare collections would let pile up.
_ENDLESS = ("daemon", "serve", "changes")
_USUAL_COLLECTION = gc.get_threshold()


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"listwatch.cli.commands.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            from difflib import get_close_matches

            near = get_close_matches(args[0].lower(), COMMANDS, 1)
            ctx.fail(f"No such command {args[0]!r}." + (f" Did you mean {near[0]!r}?" if near else ""))
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except ListwatchError as error:
            lines = "\n".join(map(printable, str(error).split("\n")))
            click.echo(f"listwatch: {lines}", err=True)
            ctx.exit(error.exit_status)
        except (KeyboardInterrupt, CancelledError):
            ctx.exit(INTERRUPTED)
        except OSError as error:
            # Python would try the failed write again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if isinstance(error, BrokenPipeError):
                ctx.exit(0)
            where = f"{printable(str(error.filename))}: " if error.filename else ""
            click.echo(f"listwatch: {where}{error.strerror or error}", err=True)
            ctx.exit(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option("--config", metavar="DIR", help="The folder of listwatch.toml and sources/ (or LISTWATCH_CONFIG).")
@click.option("--db", metavar="FILE|URL", help="The index: a file or a postgresql:// URL (or LISTWATCH_DB).")
@click.version_option(__version__, prog_name="listwatch")
def listwatch(config: str | None, db: str | None) -> None:
    """Crawl listing pages into an index that remembers what was added, changed and removed.

    \b
    Example:
      listwatch add https://mirror.example.org/pub/
      listwatch crawl
      listwatch changes

    Exit status: 0 done; 1 something could not be read, was barred, capped or held; 2 bad usage, configuration or
    query; 130 interrupted.
    """
    command = click.get_current_context().invoked_subcommand
    if command not in _STREAMING:
        outlive_reader("stdout")
    if command in _ENDLESS:
        gc.set_threshold(*_USUAL_COLLECTION)


def main() -> None:
    open_missing_streams()
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    outlive_reader("stderr")
    # Entries come and go by the thousand and form no cycles, so frequent collections would only walk them.
    # A crawl's imports alone make half as many objects.
    gc.set_threshold(200_000)
    # SQLite's thread needs the GIL for an instant between statements, and by default would wait 5 ms each time.
    sys.setswitchinterval(0.0005)
    try:
        listwatch(prog_name="listwatch")
    finally:
        # Spares the exit a last walk through all that was imported.
        gc.freeze()
