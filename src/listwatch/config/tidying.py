"""Respelling typed keys and values as a model expects them. It follows the model's types, so plug-ins get it too."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import AliasChoices, BaseModel

from listwatch.config.document import Location, fold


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
class Tidier:
    #: The keys that each table may have, for suggestions.
    known: dict[Location, list[str]] = field(default_factory=dict)
    #: Keys that were given in two spellings.
    doubled: list[Location] = field(default_factory=list)

    def tidy(self, value: Any, annotation: Any, at: Location = ()) -> Any:
        choices = _choices(annotation)
        if isinstance(value, dict):
            if model := _first(choices, BaseModel):
                return self._table(value, model, at)
            if mapping := _first(choices, Mapping):
                # These names are the user's own, so their letter case stays.
                item_type = (get_args(mapping) or (Any,))[-1]
                return {name: self.tidy(item, item_type, (*at, name)) for name, item in value.items()}
        lists = [choice for choice in choices if _is_list(choice)]
        if lists and (isinstance(value, list) or len(lists) == len(choices)):
            items = value if isinstance(value, list | tuple) else [value]
            item_type = (get_args(lists[0]) or (Any,))[0]
            return [self.tidy(item, item_type, (*at, number)) for number, item in enumerate(items)]
        return _scalar(value, choices)

    def _table(self, table: dict[str, Any], model: type[BaseModel], at: Location) -> dict[str, Any]:
        types = keys_of(model)
        self.known[at] = list(types)
        spellings = {fold(key).replace("_", ""): key for key in types}
        tidied: dict[str, Any] = {}
        for written, value in table.items():
            key = written if written in types else spellings.get(fold(written).replace("_", ""), written)
            if key in tidied:
                self.doubled.append((*at, key))
            tidied[key] = None if value is None else self.tidy(value, types.get(key, Any), (*at, key))
        return tidied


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
