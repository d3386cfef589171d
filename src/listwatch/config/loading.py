"""Loading a configuration directory and its source files. A fault in one file leaves the others in force."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel, SecretStr

from listwatch.config.common import CommonKeys, is_header_value
from listwatch.config.document import Document, Location, fold, read_document
from listwatch.config.paths import source_files, source_name, stray_files
from listwatch.config.secrets import MissingSecret, expand, read_secret
from listwatch.config.settings import Settings
from listwatch.config.settings_file import load_settings
from listwatch.config.source import INGESTED, Source
from listwatch.config.validation import closest, keys_of, validate
from listwatch.errors import ConfigError
from listwatch.text.strings import printable

#: The model of a type's own keys. Raises ConfigError for a broken plug-in.
OptionsModel = Callable[[str], type[BaseModel]]

#: The default `max_pages` there. Each package takes two pages or more, and the public Python index has 700,000.
_PAGES_OF_A_WHOLE_INDEX = 10_000_000
_SECRET_KEYS = ("headers", "username", "password", "password_file")
# On the command line these would make a name read as an option, a URL, a purl or SOURCE@WHEN.
_BAD_NAME = re.compile(r"^-|[@:]")


@dataclass(slots=True)
class Config:
    """A loaded configuration. Each source is in one of `sources`, `broken` and `unusable`; messages name files."""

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
    """A directory's configuration, which is empty if the directory does not exist. Never raises for a bad file."""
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


def load_source(file: Path, settings: Settings, options_model: OptionsModel, known_types: Sequence[str]) -> Source:
    """The source in a file. Raises ConfigError with every fault; MissingSecret if only a secret is lacking."""
    return _source(source_name(file), file, read_document(file), settings, options_model, known_types)


def source_from_keys(
    name: str, keys: dict[str, Any], settings: Settings, options_model: OptionsModel, known_types: Sequence[str]
) -> Source:
    """The source that a file with these keys would be. Raises as `load_source` does."""
    return _source(name, None, Document(name, keys, Path.cwd()), settings, options_model, known_types)


def _source(
    name: str, file: Path | None, document: Document, settings: Settings, models: OptionsModel, types: Sequence[str]
) -> Source:
    problems = _name_problems(name, file, document)
    shared = {key.replace("_", "") for key in CommonKeys.model_fields}
    common_keys = {key: value for key, value in document.keys.items() if fold(key).replace("_", "") in shared}
    own_keys = {key: value for key, value in document.keys.items() if key not in common_keys and fold(key) != "type"}
    try:
        type_name = _type_of(document, types)
        options = _options(document, own_keys, type_name, models)
    except ConfigError as error:
        problems += error.problems
    try:
        common = validate(document, common_keys, CommonKeys)
    except ConfigError as error:
        problems += error.problems
    if problems:
        raise ConfigError(*problems)
    values = _with_defaults(common, settings)
    if largest_page := getattr(options, "default_max_page_size", None):
        values.setdefault("max_page_size", largest_page)
    if getattr(options, "is_whole_index", False):
        values.setdefault("max_pages", _PAGES_OF_A_WHOLE_INDEX)
    written = {key: values.pop(key) for key in _SECRET_KEYS if key in values}
    try:
        directory = document.directory if common.password_file else settings.directory
        secrets = _secrets(document, written, directory, options)
        options = options.model_copy(update=secrets.pop("options"))
        values |= secrets
    except MissingSecret:
        # A source is often switched off for the very reason that its secret is not at hand.
        if values.get("enabled", True):
            raise
    return Source(name, type_name, options, file, **values)


def _name_problems(name: str, file: Path | None, document: Document) -> list[str]:
    if name.lower() == INGESTED:
        return [document.problem((), f"the name {INGESTED!r} is reserved for saved pages; choose another")]
    if file and (_BAD_NAME.search(name) or not name.isprintable() or not name):
        return [document.problem((), "a source's name cannot start with - or hold @, : or control codes; rename it")]
    return []


def _type_of(document: Document, known_types: Sequence[str]) -> str:
    given = [value for key, value in document.keys.items() if fold(key) == "type"]
    choices = f"the types are {', '.join(known_types)}"
    if len(given) > 1:
        raise ConfigError(document.problem(("type",), "is given twice, in different spellings"))
    if not given:
        if misspelt := next((key for key in document.keys if closest(key, ["type"])), None):
            raise ConfigError(document.problem((misspelt,), "unknown key; did you mean `type`?"))
        raise ConfigError(document.problem(("type",), f"is required, above any [table] line; {choices}"))
    for name in known_types:
        if isinstance(given[0], str) and fold(name).replace("_", "") == fold(given[0]).replace("_", ""):
            return name
    hint = f"did you mean {meant!r}?" if (meant := closest(str(given[0]), known_types)) else choices
    raise ConfigError(document.problem(("type",), f"unknown type {given[0]!r}; {hint}"))


def _options(document: Document, keys: dict[str, Any], type_name: str, options_model: OptionsModel) -> BaseModel:
    model = None
    try:
        model = options_model(type_name)
        return validate(document, keys, model, others=list(keys_of(CommonKeys)))
    except ConfigError as error:
        if model:
            raise
        raise ConfigError(*(document.problem(("type",), problem) for problem in error.problems)) from None
    except Exception as error:
        # A plug-in's model may raise anything, and must take down only its own sources.
        reason = f"the type {type_name!r} failed to check its keys: {type(error).__name__}: {error}"
        raise ConfigError(document.problem(("type",), reason)) from error


def _with_defaults(common: CommonKeys, settings: Settings) -> dict[str, Any]:
    own = {key: value for key, value in common if value is not None}
    defaults = dict(settings.defaults)
    if own.keys() & {"password", "password_file"}:
        defaults.pop("password", None)
        defaults.pop("password_file", None)
    if "headers" in own:
        replaced = {name.lower() for name in own["headers"]}
        inherited = {name: value for name, value in defaults.get("headers", {}).items() if name.lower() not in replaced}
        own["headers"] = inherited | own["headers"]
    return defaults | own


def _secrets(document: Document, written: dict[str, Any], directory: Path, options: BaseModel) -> dict[str, Any]:
    """The fields of `Source` that hold secrets; under "options", the type's own keys that hold `SecretStr`.

    Raises MissingSecret, naming every one that is lacking.
    """
    problems: list[str] = []

    def read(location: Location, reader: Callable[[str], str], text: str) -> str:
        try:
            return reader(text)
        except MissingSecret as error:
            problems.extend(document.problem(location, problem) for problem in error.problems)
            return ""

    values: dict[str, Any] = {
        key: read((key,), expand, written[key]) for key in ("username", "password") if key in written
    }
    if "password_file" in written:
        values["password"] = read(
            ("password_file",), lambda path: read_secret(path, directory), written["password_file"]
        )
    values["headers"] = {
        name: read(("headers", name), _header_value, value) for name, value in written.get("headers", {}).items()
    }
    own = values["options"] = {}
    for key, value in options:
        if isinstance(value, SecretStr):
            own[key] = SecretStr(read((key,), _header_value, value.get_secret_value()))
        elif isinstance(value, dict) and value and all(isinstance(it, SecretStr) for it in value.values()):
            own[key] = {it: SecretStr(read((key, it), _header_value, value[it].get_secret_value())) for it in value}
    if problems:
        raise MissingSecret(*problems)
    return values


def _header_value(written: str) -> str:
    value = expand(written).strip()
    if not is_header_value(value):
        raise MissingSecret("the variable's value has a line break or control code")
    return value
