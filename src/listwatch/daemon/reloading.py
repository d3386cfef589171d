"""Noticing that the configuration has changed, and keeping the last good version of each file in force."""

import asyncio
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from listwatch.config.loading import Config, load_config, load_source
from listwatch.config.paths import SETTINGS_FILE, SOURCES_FOLDER, source_files, source_name
from listwatch.config.secrets import MissingSecret, Stamp, noting_files, stamp_of
from listwatch.config.settings_file import with_current_token
from listwatch.errors import ConfigError
from listwatch.extract.registry import known_types, options_model
from listwatch.service.status import faulty_queries

log = logging.getLogger(__name__)

#: Seconds between looks: as often as takes `_SHARE` of a core, within these bounds.
_SHORTEST, _LONGEST, _SHARE = 1.0, 5.0, 0.002
#: Seconds for which the files must lie still, lest one be read half written; and how often that is waited for.
_SETTLING, _SETTLINGS = 0.2, 10


class ConfigWatch:
    """Watches the TOML files of a configuration, and the files of secrets and certificates that they name.

    It polls, which unlike inotify also works on network file systems and through swapped symbolic links.
    """

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._pause = _SHORTEST
        self._secret_files: list[str] = []
        self._stamps = self._look()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Watch the files of secrets that are read in this block, in place of those from the last."""
        with noting_files() as files:
            yield
        kept = {file: stamp for file, stamp in self._stamps.items() if file not in self._secret_files}
        self._secret_files = [str(file) for file in files]
        self._stamps = kept | {str(file): stamp for file, stamp in files.items()}

    async def reloaded(self, last: Config) -> Config:
        """The configuration as it is now, with the last good version of whatever is faulty."""
        try:
            with self.reading():
                return await asyncio.to_thread(reload_config, self._directory, last)
        except Exception:
            log.exception("the configuration could not be read, and stays as it was")
            return last

    async def changed(self, asked: asyncio.Event) -> None:
        """Returns when a file has changed since it last did, or `asked` is set."""
        stamps = self._stamps
        while stamps == self._stamps and not asked.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(self._pause):
                    await asked.wait()
            stamps = self._look()
        for _ in range(0 if asked.is_set() else _SETTLINGS):
            await asyncio.sleep(_SETTLING)
            before, stamps = stamps, self._look()
            if stamps == before:
                break
        asked.clear()
        self._stamps = stamps

    def _look(self) -> dict[str, Stamp]:
        began = time.thread_time()
        files = []
        for child in _children(self._directory):
            if child.name.lower() == SOURCES_FOLDER:
                files += [file for file in _children(child.path) if file.name.lower().endswith(".toml")]
            elif child.name.lower() == SETTINGS_FILE:
                files.append(child)
        stamps = {file: stamp_of(file) for file in (*(it.path for it in files), *self._secret_files)}
        self._pause = min(max((time.thread_time() - began) / _SHARE, _SHORTEST), _LONGEST)
        return stamps


def read_config(directory: Path) -> Config:
    """The configuration, with targets' faulty queries among its `problems`: such a target could be sent nothing."""
    config = load_config(directory, options_model, known_types())
    for _, target, error in faulty_queries(config.settings):
        config.problems.append(f"{directory / SETTINGS_FILE}: the query of the target {target.name}: {error}")
    return config


def reload_config(directory: Path, last: Config) -> Config:
    """A source whose file is now faulty is in `broken`, and with its last good version in `sources` too."""
    config = read_config(directory)
    if config.problems:
        # A typing error in listwatch.toml must not keep a leaked token from being revoked.
        last = replace(last, settings=with_current_token(last.settings))
        try:
            config = _under_last_settings(directory, config, last)
        except ConfigError:
            return replace(last, problems=config.problems)
    config.sources |= {name: last.sources[name] for name in config.broken if name in last.sources}
    return config


def _under_last_settings(directory: Path, faulty: Config, last: Config) -> Config:
    """`faulty` has its sources without [defaults], which may hold their rate or their credentials."""
    config = replace(faulty, settings=last.settings, sources={}, unusable={})
    config.warnings += filter(None, [last.settings.web.problem])
    for file in source_files(directory):
        if (name := source_name(file)) not in config.broken:
            try:
                config.sources[name] = load_source(file, last.settings, options_model, known_types())
            except MissingSecret as error:
                config.unusable[name] = "; ".join(error.problems)
            except ConfigError as error:
                config.broken[name] = list(error.problems)
    return config


def _children(folder: Path | str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as children:
            return list(children)
    except OSError:
        return []
