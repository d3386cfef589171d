"""What every command starts from: where the configuration and the index are, and asking before a deletion."""

import asyncio
import os
import sys
from collections.abc import Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from listwatch.config.paths import expand_home
from listwatch.errors import ConfigError, UsageError
from listwatch.store import open_database
from listwatch.store.database import Database

if TYPE_CHECKING:
    from listwatch.config.loading import Config


@dataclass(frozen=True, slots=True)
class Context:
    #: As given by option or environment; None for the default.
    given_config: str | None
    given_db: str | None

    @property
    def config_directory(self) -> Path:
        from listwatch.config.paths import default_config_directory

        return expand_home(self.given_config) if self.given_config else default_config_directory()

    @property
    def location(self) -> str:
        if self.given_db:
            return self.given_db
        from listwatch.config.paths import default_database

        return str(default_database())

    def open(self, *, create: bool = True) -> AbstractAsyncContextManager[Database]:
        return open_database(self.location, create=create)

    def source_names(self) -> list[str]:
        """Those of the source files, without reading them."""
        from listwatch.config.paths import source_files, source_name

        return [source_name(file) for file in source_files(self.config_directory)]

    def load_config(self) -> "Config":
        """The configuration, in which single sources may be broken. A fault in listwatch.toml is a ConfigError."""
        config = self.read_config()
        if config.problems:
            raise ConfigError(*config.problems)
        return config

    def read_config(self) -> "Config":
        """The configuration with all its faults."""
        from listwatch.config.loading import load_config
        from listwatch.extract.registry import known_types, options_model

        return load_config(self.config_directory, options_model, known_types())


def with_context(command: Callable[..., Coroutine[Any, Any, int | None]]) -> Callable[..., None]:
    """Run an async command with a Context as its first argument. What it returns is the exit status."""

    @click.option("--config", metavar="DIR", help="The folder of listwatch.toml and sources/ (or LISTWATCH_CONFIG).")
    @click.option("--db", metavar="FILE|URL", help="The index: a file or a postgresql:// URL (or LISTWATCH_DB).")
    @wraps(command)
    def run(config: str | None, db: str | None, **options: Any) -> None:
        current = click.get_current_context()
        current.exit(asyncio.run(command(_context(current, config, db), **options)) or 0)

    return run


def complete_source(current: click.Context, _: click.Parameter, typed: str) -> list[str]:
    """The configured sources' names, for the shell."""
    try:
        names = _context(current, current.params.get("config"), None).source_names()
    except (ConfigError, UsageError):
        return []
    return [name for name in names if name.startswith(typed)]


def _context(current: click.Context, config: str | None, db: str | None) -> Context:
    outer = current.find_root().params
    return Context(
        config or outer.get("config") or os.environ.get("LISTWATCH_CONFIG"),
        db or outer.get("db") or os.environ.get("LISTWATCH_DB"),
    )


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
