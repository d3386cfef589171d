"""From the text of a cell to the value of an entry's field."""

import re
from collections.abc import Callable
from typing import Any

from listwatch.model.digests import DIGEST_FIELDS
from listwatch.text.dates import date_reader
from listwatch.text.digests import parse_digest, parse_digests
from listwatch.text.sizes import parse_size, parse_sizes
from listwatch.text.times import rfc3339

#: The fields that an entry has of its own. Any other goes to its attrs.
ENTRY_FIELDS = ("key", "name", "path", "size", "sha256", "sha1", "modified", "url", "host")

_UNITS = ("kb", "mb", "gb", "tb", "pb")
_DECIMAL_UNIT = re.compile(r"(?<![a-z])([kmgtp])(?:b|bytes?)?$", re.IGNORECASE)


def converter(name: str, form: str | None) -> Callable[[str], Any] | None:
    """What reads a field's text, raising ValueError; None if the text is the value.

    Raises ValueError if the format does not suit the field. Sizes and times come with their slack.
    """
    if name == "size":
        return _size_reader(form)
    if name == "modified":
        return date_reader(form)
    if name not in ENTRY_FIELDS and form is not None:
        read = date_reader(form)
        return lambda text: rfc3339(read(text)[0])
    if form is not None:
        raise ValueError("only sizes and dates take a `format`; use `regex` to pick out a part")
    if name in DIGEST_FIELDS:
        return lambda text: parse_digest(text, name)
    return {"path": _path, "host": str.lower}.get(name)


def column_converter(name: str, form: str | None) -> Callable[[list[str]], list[Any]]:
    """What `converter` does, for a whole column, which spares a page of sound rows about a quarter of its time."""
    if name in DIGEST_FIELDS:
        return lambda texts: parse_digests(texts, name)
    if name == "size" and form is None:
        return lambda texts: list(zip(*parse_sizes(texts), strict=True))
    convert = converter(name, form)
    return list if convert is None else lambda texts: list(map(convert, texts))


def _path(text: str) -> str:
    return text.removeprefix("./").strip("/") or "."


def _size_reader(form: str | None) -> Callable[[str], tuple[int, int]]:
    if form is None:
        return parse_size
    if form.lower() == "decimal":
        return _decimal_size
    if form.lower().replace("i", "") not in _UNITS:
        raise ValueError(f'the format of a size is "decimal" or a unit such as "KB", not {form!r}')
    return lambda text: parse_size(f"{text} {form}" if text[-1:].isdigit() else text)


def _decimal_size(text: str) -> tuple[int, int]:
    size, slack = parse_size(text)
    if not (unit := _DECIMAL_UNIT.search(text)):
        return size, slack
    power = "kmgtp".index(unit[1].lower()) + 1
    return round(size * 1000**power / 1024**power), max(1, round(slack * 1000**power / 1024**power))
