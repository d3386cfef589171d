"""Checking a file's keys against a model, and wording every fault for the person who wrote the file."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from listwatch.config.document import Document, Location, fold
from listwatch.config.tidying import Tidier
from listwatch.errors import ConfigError

_Model = TypeVar("_Model", bound=BaseModel)

_EXPECTED = {
    "string_type": "text in quotes",
    "path_type": "a path in quotes",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "float_type": "a number",
    "float_parsing": "a number",
    "list_type": "a list",
    "tuple_type": "a list",
    "dict_type": "a table",
    "model_type": "a table",
}


def validate(document: Document, keys: dict[str, Any], model: type[_Model], others: Sequence[str] = ()) -> _Model:
    """Raises ConfigError with every fault. `others` are further keys of the file, to suggest for a misspelt one."""
    tidier = Tidier()
    tidied = tidier.tidy(keys, model)
    tidier.known[()] += others
    problems = [document.problem(location, "is given twice, in different spellings") for location in tidier.doubled]
    try:
        valid = model.model_validate(tidied, context={"directory": document.directory})
    except ValidationError as error:
        faults = _faults(error.errors(include_url=False), tidied, tidier.known)
        raise ConfigError(*problems, *(document.problem(*fault) for fault in faults)) from None
    if problems:
        raise ConfigError(*problems)
    return valid


def closest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` is most likely a misspelling of."""
    return next(iter(get_close_matches(fold(word), list(choices), 1)), None)


def _faults(
    errors: list[ErrorDetails], keys: dict[str, Any], known: dict[Location, list[str]]
) -> list[tuple[Location, str]]:
    located = [(_locate(error, keys), error) for error in errors]
    # Each member of a union reports on its own. One that got further than "wrong type" has the useful message.
    specific = {at[:depth] for at, error in located if error["type"] not in _EXPECTED for depth in range(len(at) + 1)}
    specific |= {at[:depth] for at, _ in located for depth in range(len(at))}
    meant = {
        (*at[:-1], closest(str(at[-1]), known.get(at[:-1], ())))
        for at, error in located
        if error["type"] == "extra_forbidden"
    }
    messages: dict[Location, list[str]] = {}
    for at, error in located:
        if (error["type"] in _EXPECTED and at in specific) or (error["type"] == "missing" and at in meant):
            continue
        messages.setdefault(at, []).append(_message(error, at, known))
    return [(at, ", or ".join(dict.fromkeys(found))) for at, found in messages.items()]


def _locate(error: ErrorDetails, value: Any) -> Location:
    """The error's location without the names of union members, which are not in the file."""
    location: list[str | int] = []
    for part in error["loc"]:
        in_list = isinstance(value, list) and isinstance(part, int) and part < len(value)
        if in_list or (isinstance(value, dict) and part in value):
            location.append(part)
            value = value[part]
    return (*location, error["loc"][-1]) if error["type"] == "missing" else tuple(location)


def _message(error: ErrorDetails, at: Location, known: dict[Location, list[str]]) -> str:
    """Never quotes the value, which may be a secret; a validator that knows better does so itself."""
    if error["type"] == "extra_forbidden":
        return _unknown_key(at, known)
    if error["type"] == "missing":
        return "is required" + _misplaced(str(at[-1]), error["input"])
    if error["type"] in _EXPECTED:
        return f"must be {_EXPECTED[error['type']]}"
    return error["msg"].removeprefix("Value error, ").replace("Input should be", "must be")


def _unknown_key(at: Location, known: dict[Location, list[str]]) -> str:
    key, here = fold(str(at[-1])), known.get(at[:-1], [])
    for table, keys in known.items():
        if key in keys and table != at[:-1] and (not table or not at[:-1]):
            return f"belongs under [{table[0]}]" if table else "belongs above the first [table] line"
    if meant := closest(key, here):
        return f"unknown key; did you mean `{meant}`?"
    return f"unknown key; the keys here are {', '.join(here)}" if here else "unknown key"


def _misplaced(key: str, table: Any) -> str:
    for name, inner in table.items() if isinstance(table, dict) else ():
        if isinstance(inner, dict) and key in inner:
            return f" (the `{key}` below [{name}] is part of that table)"
    return ""
