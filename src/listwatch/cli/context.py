"""What every command starts from: where the configuration and the index are, and asking before a deletion."""

import asyncio
import sys
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any

import click

from listwatch.errors import ConfigError, UsageError
from listwatch.service.workspace import Locations


def with_locations(command: Callable[..., Coroutine[Any, Any, int | None]]) -> Callable[..., None]:
    """Run an async command with Locations as its first argument. What it returns is the exit status."""

    @click.option("--config", metavar="DIR", help="The folder of listwatch.toml and sources/ (or LISTWATCH_CONFIG).")
    @click.option("--db", metavar="FILE|URL", help="The index: a file or a postgresql:// URL (or LISTWATCH_DB).")
    @wraps(command)
    def run(config: str | None, db: str | None, **options: Any) -> None:
        current = click.get_current_context()
        current.exit(asyncio.run(command(_locations(current, config, db), **options)) or 0)

    return run


def complete_source(current: click.Context, _: click.Parameter, typed: str) -> list[str]:
    """The configured sources' names, for the shell."""
    try:
        names = _locations(current, current.params.get("config"), None).source_names()
    except (ConfigError, UsageError):
        return []
    return [name for name in names if name.startswith(typed)]


def _locations(current: click.Context, config: str | None, db: str | None) -> Locations:
    outer = current.find_root().params
    return Locations(config or outer.get("config"), db or outer.get("db"))


yes_option = click.option("--yes", "-y", is_flag=True, help="Delete without asking.")


def confirmed(yes: bool) -> bool:
    if yes:
        return True
    click.echo("Delete for good? [y/N] ", nl=False, err=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not answer:
        click.echo(err=True)
        raise UsageError("nothing was deleted, since nobody answered: give --yes to go ahead")
    if answer.strip().lower() not in ("y", "yes"):
        click.echo("Nothing was deleted.", err=True)
        return False
    return True
