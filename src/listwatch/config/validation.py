"""Checking a file's keys against a model: respelling them as the model expects, and wording every fault for people."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import AliasChoices, BaseModel, ValidationError
from pydantic_core import ErrorDetails

from listwatch.config.document import Document, Location, fold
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


def keys_of(model: type[BaseModel]) -> dict[str, Any]:
    """The keys that a model takes, each with its type."""
    keys = {}
    for name, info in model.model_fields.items():
        alias = info.validation_alias or name
        for key in alias.choices if isinstance(alias, AliasChoices) else [alias]:
            if isinstance(key, str):
                keys[key] = info.annotation
    return keys


@dataclass(slots=True)
class _Respeller:
    """Respells a file's keys and values as a model expects them: letter case, dashes, one item for a list."""

    #: The keys that each table may have, for suggestions.
    known: dict[Location, list[str]] = field(default_factory=dict)
    #: Keys that were given in two spellings.
    doubled: list[Location] = field(default_factory=list)

    def respell(self, value: Any, annotation: Any, at: Location = ()) -> Any:
        choices = _choices(annotation)
        if isinstance(value, dict):
            if model := _first(choices, BaseModel):
                return self._table(value, model, at)
            if mapping := _first(choices, Mapping):
                # These names are the user's own, so their letter case stays.
                item_type = (get_args(mapping) or (Any,))[-1]
                return {name: self.respell(item, item_type, (*at, name)) for name, item in value.items()}
        lists = [choice for choice in choices if _is_list(choice)]
        if lists and (isinstance(value, list) or len(lists) == len(choices)):
            items = value if isinstance(value, list | tuple) else [value]
            item_type = (get_args(lists[0]) or (Any,))[0]
            return [self.respell(item, item_type, (*at, number)) for number, item in enumerate(items)]
        return _scalar(value, choices)

    def _table(self, table: dict[str, Any], model: type[BaseModel], at: Location) -> dict[str, Any]:
        types = keys_of(model)
        self.known[at] = list(types)
        spellings = {fold(key).replace("_", ""): key for key in types}
        respelt: dict[str, Any] = {}
        for written, value in table.items():
            key = written if written in types else spellings.get(fold(written).replace("_", ""), written)
            if key in respelt:
                self.doubled.append((*at, key))
            respelt[key] = None if value is None else self.respell(value, types.get(key, Any), (*at, key))
        return respelt


def _scalar(value: Any, choices: list[Any]) -> Any:
    if isinstance(value, bool) and choices and all(choice in (int, float) for choice in choices):
        # pydantic would read true as 1.
        return str(value)
    if not isinstance(value, str):
        return value
    for choice in choices:
        for literal in get_args(choice) if get_origin(choice) is Literal else ():
            if isinstance(literal, str) and fold(literal) == fold(value):
                return literal
    # Whether spaces matter in text is for the model to say.
    return value if str in choices or Any in choices else value.strip()


def _choices(annotation: Any) -> list[Any]:
    origin = get_origin(annotation)
    if origin is Annotated:
        return _choices(get_args(annotation)[0])
    if origin in (Union, UnionType):
        return [choice for member in get_args(annotation) for choice in _choices(member)]
    return [] if annotation is NoneType else [annotation]


def _is(annotation: Any, base: Any) -> bool:
    origin = get_origin(annotation) or annotation
    return isinstance(origin, type) and issubclass(origin, base)


def _first(choices: list[Any], base: Any) -> Any:
    return next((choice for choice in choices if _is(choice, base)), None)


def _is_list(annotation: Any) -> bool:
    return _is(annotation, Collection) and not _is(annotation, (str, bytes, Mapping))


def validate(document: Document, keys: dict[str, Any], model: type[_Model], others: Sequence[str] = ()) -> _Model:
    """The keys as a model. Raises ConfigError with every fault. `others` are more keys to suggest for a typo."""
    respeller = _Respeller()
    respelt = respeller.respell(keys, model)
    respeller.known[()] += others
    problems = [document.problem(location, "is given twice, in different spellings") for location in respeller.doubled]
    try:
        valid = model.model_validate(respelt, context={"directory": document.directory})
    except ValidationError as error:
        faults = _faults(error.errors(include_url=False), respelt, respeller.known)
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
    """A fault in words. The value may be a secret, so only a validator that knows better quotes it."""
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
