"""The two handles that service functions take: where things are, and an index that is open."""

import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from listwatch.config.paths import default_config_directory, default_database, expand_home, source_files, source_name
from listwatch.errors import ConfigError
from listwatch.store import open_database
from listwatch.store.database import Database

if TYPE_CHECKING:
    from listwatch.config.loading import Config


@dataclass(frozen=True, slots=True)
class Workspace:
    """An open index and its configuration. The entry points hand it to service functions and never query it."""

    database: Database
    #: Gives the configuration now in force, with its faults. It is a call, because a search needs none.
    config: Callable[[], "Config"]


class Locations:
    """Where the configuration and the index are: as given, else as the environment says, else the defaults."""

    def __init__(self, config: str | None = None, db: str | None = None) -> None:
        self.given_config = config or os.environ.get("LISTWATCH_CONFIG")
        self._given_db = db or os.environ.get("LISTWATCH_DB")

    @property
    def config_directory(self) -> Path:
        return expand_home(self.given_config) if self.given_config else default_config_directory()

    @property
    def names_index(self) -> bool:
        """Whether the user has said where the index is."""
        return bool(self._given_db)

    @asynccontextmanager
    async def open(self, *, create: bool = True) -> AsyncIterator[Workspace]:
        """Open the index. Without `create`, a missing one is a NoIndex."""
        async with open_database(self._given_db or default_database(), create=create) as database:
            yield Workspace(database, self.read_config)

    def source_names(self) -> list[str]:
        """The names of the source files, which are not read."""
        return [source_name(file) for file in source_files(self.config_directory)]

    def load_config(self) -> "Config":
        return usable(self.read_config())

    def read_config(self) -> "Config":
        """The configuration with all its faults."""
        from listwatch.config.loading import load_config
        from listwatch.extract.registry import known_types, options_model

        return load_config(self.config_directory, options_model, known_types())


def usable(config: "Config") -> "Config":
    """Raise ConfigError for a fault in listwatch.toml. Single sources may still be broken."""
    if config.problems:
        raise ConfigError(*config.problems)
    return config
