"""Loading a configuration directory. A fault in one file leaves the others in force."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from listwatch.config.paths import source_files, source_name, stray_files
from listwatch.config.secrets import MissingSecret
from listwatch.config.settings import Settings
from listwatch.config.settings_file import load_settings
from listwatch.config.source import Source
from listwatch.config.source_file import OptionsModel, load_source, source_from_keys
from listwatch.errors import ConfigError
from listwatch.text.strings import printable

__all__ = ["Config", "load_config", "load_settings", "load_source", "source_from_keys"]


@dataclass(slots=True)
class Config:
    """A source's name is in exactly one of `sources`, `broken` and `unusable`. Every message names its file."""

    #: The built-in defaults while there are `problems`.
    settings: Settings = field(default_factory=Settings)
    sources: dict[str, Source] = field(default_factory=dict)
    #: The faults of each source file that has some.
    broken: dict[str, list[str]] = field(default_factory=dict)
    #: Valid sources that lack a secret in this process, and which.
    unusable: dict[str, str] = field(default_factory=dict)
    #: The faults of listwatch.toml, or of the directory itself.
    problems: list[str] = field(default_factory=list)
    #: Worth telling, but no reason to stop: a stray file, or a notification target or web token that lacks a secret.
    warnings: list[str] = field(default_factory=list)


def load_config(directory: Path, options_model: OptionsModel, known_types: Sequence[str]) -> Config:
    """Never raises for a bad file. A directory that does not exist is an empty configuration."""
    config = Config()
    try:
        config.settings = load_settings(directory)
    except ConfigError as error:
        config.problems += error.problems
    config.warnings += filter(None, [*config.settings.disabled_targets.values(), config.settings.web.problem])
    try:
        files, strays = source_files(directory), list(stray_files(directory))
    except ConfigError as error:
        config.problems += [problem for problem in error.problems if problem not in config.problems]
        return config

    named: dict[str, list[Path]] = {}
    for file in files:
        named.setdefault(source_name(file), []).append(file)
    for name, (file, *others) in named.items():
        try:
            if others:
                raise ConfigError(printable(f"{file}: has the same source name as {others[0].name}; keep one"))
            config.sources[name] = load_source(file, config.settings, options_model, known_types)
        except MissingSecret as error:
            config.unusable[name] = "; ".join(error.problems)
        except ConfigError as error:
            config.broken[name] = list(error.problems)
    for meant, message in strays:
        if meant is None or meant in named:
            config.warnings.append(message)
        else:
            config.broken.setdefault(meant, []).append(message)
    return config
