"""The keys that every source takes, in its own file or under [defaults]."""

import re
from difflib import get_close_matches
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator

from listwatch.config.document import fold
from listwatch.config.secrets import check_certificates
from listwatch.config.values import Duration, LocalPath, Size, TimeLimit, duration
from listwatch.model.entry import Entry
from listwatch.text.urls import clean_url

_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_OWN_HEADERS = {
    "accept-encoding",
    "connection",
    "content-length",
    "if-modified-since",
    "if-none-match",
    "range",
    "transfer-encoding",
}
_COMPARED = ("name", "path", "size", "sha256", "sha1", "modified")
_RATE = re.compile(r"([0-9]+(?:\.[0-9]+)?)\s*(?:/|per\b)\s*([0-9]*)\s*([a-z]+)")


class Keys(BaseModel):
    """A table of a configuration file."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, hide_input_in_errors=True)


def is_header_value(value: str) -> bool:
    return not _CONTROL.search(value)


def _every(value: object) -> tuple[float, float]:
    bounds = [duration(item) for item in (value if isinstance(value, list | tuple) else [value])]
    if len(bounds) not in (1, 2) or bounds[0] > bounds[-1]:
        raise ValueError('must be a duration, or the shortest and then the longest, as in ["15m", "1d"]')
    if bounds[0] <= 0:
        raise ValueError("must be longer than 0 seconds")
    return bounds[0], bounds[-1]


def _quick_every(value: object) -> float | bool:
    if isinstance(value, bool):
        return value
    if (word := str(value).strip().lower()) in ("false", "off", "no", "never", "true"):
        return word == "true"
    seconds = duration(value)
    if seconds <= 0:
        raise ValueError("must be longer than 0 seconds; write false for no quick crawls")
    return seconds


def _rate(value: object) -> float:
    text = str(value).strip().lower()
    try:
        match = _RATE.fullmatch(text)
        rate = float(match[1]) / duration(f"{match[2] or 1}{match[3]}") if match else float(text)
    except (ValueError, ZeroDivisionError):
        raise ValueError('must be a number of requests a second, such as 0.5, or a rate such as "30/min"') from None
    if rate == float("inf"):
        raise ValueError("write 0 for no limit")
    if rate != 0 and not rate >= 1 / 3600:
        raise ValueError("must be at least one request an hour, or 0 for no limit")
    return rate


def _page_size(size: int) -> int:
    if not 0 < size <= 1024**4:
        raise ValueError("must be from 1 byte to 1 TB")
    return size


def _host(text: str) -> str:
    address = text.strip().rpartition("://")[2].removesuffix("/")
    try:
        parts = urlsplit(clean_url(f"http://{address}"))
    except ValueError:
        parts = None
    if parts is None or parts.path != "/" or parts.query:
        raise ValueError('must be one host, as in "cdn.example.org" or "cdn.example.org:8443"')
    return parts.netloc + (":80" if address.endswith(":80") else "")


def _headers(headers: dict[str, str]) -> dict[str, str]:
    tidied = {name.strip().removesuffix(":"): value.strip() for name, value in headers.items()}
    faults = [fault for name, value in tidied.items() if (fault := _header_fault(name, value))]
    if len({name.lower() for name in tidied}) < len(headers):
        faults.append("a header is given twice, in different spellings")
    if faults:
        raise ValueError("; ".join(faults))
    return tidied


def _header_fault(name: str, value: str) -> str | None:
    if name in CommonKeys.model_fields:
        return f"`{name}` is a key of the source, and belongs above the [headers] line"
    if not _HEADER_NAME.fullmatch(name):
        return "a name has a space or a sign that header names cannot have"
    if name.lower() in _OWN_HEADERS:
        return f"{name} is set by listwatch itself"
    if name.lower() == "user-agent" and "mozilla/" in value.lower():
        return "listwatch does not pose as a browser; User-Agent may add a contact address to its name"
    return None if is_header_value(value) else f"{name} has a line break or control code"


def _not_empty(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    return text.strip()


def _pattern(text: str) -> str:
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([text])
    except (ValueError, re.error):
        raise ValueError(f'{text!r} is not a pattern as in .gitignore, such as "*.iso" or "old/"') from None
    if text.startswith("#"):
        raise ValueError("a pattern that starts with # is a comment; put a backslash before the #")
    return text


def _field_name(text: str) -> str:
    """A name in `ignore_fields`. Those of attrs are the site's own, and keep their letter case."""
    name = {"last_modified": "modified"}.get(fold(text), fold(text))
    if name in Entry.__dataclass_fields__:
        return name
    if not text.startswith("attrs.") and (near := get_close_matches(name, _COMPARED, 1, 0.85)):
        raise ValueError(f'{text!r} is no field; did you mean "{near[0]}"? For a name in attrs, write "attrs.{text}"')
    return text


Text = Annotated[str, AfterValidator(_not_empty)]
PathPattern = Annotated[Text, AfterValidator(_pattern)]
_FieldName = Annotated[Text, AfterValidator(_field_name)]
_Every = Annotated[
    Any,
    AfterValidator(_every),
    WithJsonSchema({"type": ["string", "array"], "items": {"type": "string"}, "minItems": 1, "maxItems": 2}),
]
_QuickEvery = Annotated[Any, AfterValidator(_quick_every), WithJsonSchema({"type": ["string", "boolean"]})]
_Rate = Annotated[float, BeforeValidator(_rate), WithJsonSchema({"type": ["number", "string"], "minimum": 0})]


def _key(description: str, **limits: Any) -> Any:
    """A key that is None where the file leaves it out. The defaults are those of `Source`."""
    return Field(None, description=description, **limits)


class CommonKeys(Keys):
    enabled: bool | None = _key("Whether the daemon and a plain `listwatch crawl` take this source.")
    every: _Every | None = _key('The time between crawls, such as "6h"; or ["15m", "1d"] to adapt between the two.')
    quick_every: _QuickEvery | None = _key(
        'The time between quick crawls, such as "5m"; or false. For a directory or a whole index it is every / 72.'
    )
    rate: _Rate | None = _key("Requests a second to a host: 1, or 10 for a registry; 0, as on loopback, is no limit.")
    concurrency: int | None = _key("Requests under way at once.", ge=1, le=1024)
    retries: int | None = _key("Further attempts after a failure that may pass.", ge=0, le=100)
    timeout: TimeLimit | None = _key("The longest that one request may take, with its body.")
    robots: bool | None = _key("Obey robots.txt. Set false only for a site that you run or have leave to crawl.")
    recheck: Duration | None = _key("How long until a published release's file list is read again.")
    max_depth: int | None = _key("The most links between the start and a page.", ge=0)
    max_pages: int | None = _key("The most pages in one crawl.", ge=1)
    max_page_size: Annotated[Size, AfterValidator(_page_size)] | None = _key(
        'The largest page, once decompressed, such as "64MB".'
    )
    max_links: int | None = _key("The most links to follow from one page.", ge=1)
    max_redirects: int | None = _key("The most redirects for one page.", ge=0, le=100)
    max_nesting: int | None = _key("The deepest nesting of HTML elements in a page.", ge=1)
    include: tuple[PathPattern, ...] | None = _key("Patterns of the paths to index; all, if there is none.")
    exclude: tuple[PathPattern, ...] | None = _key("Patterns of the paths to leave out.")
    ignore_fields: tuple[_FieldName, ...] | None = _key("Fields whose differences are no change.")
    allow_hosts: tuple[Annotated[str, AfterValidator(_host)], ...] | None = _key(
        "Further hosts, or host:port, that links and redirects may lead to."
    )
    headers: Annotated[dict[str, str], AfterValidator(_headers)] | None = _key(
        "Headers for the source's own origin. A value may hold ${ENV_VAR}.", repr=False
    )
    username: Text | None = _key("For HTTP Basic authentication. May be ${ENV_VAR}.", repr=False)
    password: str | None = _key("For HTTP Basic authentication. May be ${ENV_VAR}.", repr=False)
    password_file: Text | None = _key("A file that holds the password. The path may hold ${ENV_VAR}.")
    ca_file: Annotated[LocalPath, AfterValidator(check_certificates)] | None = _key(
        "Certificates to trust besides the system's."
    )

    @model_validator(mode="after")
    def _one_password(self) -> Self:
        if self.password is not None and self.password_file is not None:
            raise ValueError("give `password` or `password_file`, not both")
        return self
