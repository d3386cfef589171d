"""Reading what a request asks for. Whatever is malformed is a UsageError that names the parameter."""

import asyncio
import re
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TypeVar
from urllib.parse import parse_qsl

from aiohttp import web

from listwatch.errors import UsageError
from listwatch.query import Query, parse_query
from listwatch.service.searching import EntrySearch
from listwatch.text.sizes import MAX_SIZE
from listwatch.text.strings import decode_file
from listwatch.text.times import parse_as_of, parse_when
from listwatch.web.site import site_of

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_Decoded = TypeVar("_Decoded")


def text(request: web.Request, name: str) -> str:
    values = request.query.getall(name, [""])
    if len(values) > 1:
        raise UsageError(f"{name} is given {len(values)} times: give it once")
    return _checked(name, values[0])


def required(request: web.Request, name: str) -> str:
    if not (value := text(request, name)).strip():
        raise UsageError(f"the parameter {name} is missing")
    return value


def number(request: web.Request, name: str, low: int = 0, high: int = MAX_SIZE) -> int | None:
    if not (value := text(request, name).strip()):
        return None
    if not re.fullmatch("[0-9]{1,19}", value) or not low <= int(value) <= high:
        bounds = f"of {low} or more" if high == MAX_SIZE else f"from {low} to {high}"
        raise UsageError(f"{name} must be a whole number {bounds}, not {value[:40]!r}")
    return int(value)


def choice(request: web.Request, name: str, choices: Sequence[str]) -> str:
    """A parameter that must be one of the choices, of which the first is the default."""
    value = text(request, name).strip().lower() or choices[0]
    if value not in choices:
        raise UsageError(f"{name} must be {' or '.join(choices)}, not {value[:40]!r}")
    return value


def flag(request: web.Request, name: str) -> bool:
    return choice(request, name, ("false", "true")) == "true"


def as_of(request: web.Request) -> datetime | None:
    """The time at which to show the index."""
    return moment(request, "at", parse_as_of)


def entry_search(request: web.Request) -> EntrySearch:
    sort, snapshot = text(request, "sort") or None, number(request, "snapshot")
    return EntrySearch(site_of(request).workspace, query(request), as_of(request), sort, snapshot)


def moment(request: web.Request, name: str, parse: Callable[[str], datetime] = parse_when) -> datetime | None:
    value = text(request, name).strip()
    try:
        return parse(with_offset(value)) if value else None
    except ValueError as error:
        raise UsageError(f"{name}: {error}") from None


def with_offset(value: str) -> str:
    """Text that ends in a time. An offset's plus sign that was not escaped arrives as a space, and is put back."""
    return re.sub(r"(?<=:[0-9]{2})(\.[0-9]+)? (?=[0-9]{2}:[0-9]{2}$)", r"\1+", value)


def query(request: web.Request, *, changes: bool = False) -> Query:
    return parse_query(text(request, "q"), changes=changes)


async def body(request: web.Request) -> str:
    """The text that was sent, however its file was saved."""
    return await _decoded(request, _text_of)


async def form(request: web.Request) -> dict[str, str]:
    return await _decoded(request, _fields_of)


async def _decoded(request: web.Request, decode: Callable[[bytes], _Decoded]) -> _Decoded:
    try:
        sent = await request.read()
    except web.RequestPayloadError:
        raise UsageError("the body is damaged, or not in the Content-Encoding that it declares") from None
    return await asyncio.to_thread(decode, sent)


def _text_of(sent: bytes) -> str:
    return _checked("the body", decode_file(sent))


def _fields_of(sent: bytes) -> dict[str, str]:
    encoded = _text_of(sent)
    try:
        fields = parse_qsl(encoded, max_num_fields=20)
    except ValueError:
        raise UsageError("the form has too many fields: send it from its page") from None
    return {name: _checked(name, value) for name, value in fields}


def _checked(name: str, value: str) -> str:
    if _NOT_TEXT.search(value):
        raise UsageError(f"{name} holds a NUL or bytes that are not UTF-8: send text")
    return value
