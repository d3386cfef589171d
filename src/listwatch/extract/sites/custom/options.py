"""The keys of a `custom` source, checked in full when its file is read."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, field_validator, model_validator

from listwatch.extract.base import LaterKey, Options
from listwatch.extract.sites.custom.selectors import check_expression, parse_selector
from listwatch.extract.sites.custom.values import ENTRY_FIELDS, converter

Syntax = Literal["html", "json"]


class FieldRule(BaseModel):
    """Where a row has a field's value, and how to read it."""

    model_config = Options.model_config

    selector: str = "@"
    """For HTML "css", "css @attr" or "@attr"; for JSON a JMESPath expression. "@" is the row itself."""
    regex: re.Pattern[str] | None = None
    """Keeps the first group of the first match, or the whole match if it has no groups."""
    format: str | None = None
    """For a date: strptime directives, "unix" or "unix_ms". For `size`: "decimal", or the unit of bare numbers."""
    optional: bool = False
    """True if a page may rightly lack the field in all of its rows."""

    @field_validator("regex", mode="before")
    @classmethod
    def _compile(cls, value: Any) -> Any:
        try:
            return re.compile(value) if isinstance(value, str) else value
        except (re.error, OverflowError) as error:
            raise ValueError(f"{value!r} is not a valid regular expression: {error}") from None


def _as_table(value: Any) -> Any:
    if isinstance(value, dict):
        return {key.lower(): item for key, item in value.items()}
    if not isinstance(value, str | FieldRule):
        raise ValueError("a field is a selector in quotes, or a table with selector, regex, format and optional")
    return {"selector": value} if isinstance(value, str) else value


class CustomOptions(Options):
    rows: str
    """Selects the rows: CSS for an HTML page, JMESPath for a JSON one."""
    fields: dict[str, Annotated[FieldRule, BeforeValidator(_as_table, json_schema_input_type=str | FieldRule)]]
    """The values in a row. The key is `key`, else `path`, else `name`; names that an entry lacks go to attrs."""
    kind: str = "item"
    """The kind of the entries, such as "file"."""
    follow: str | None = None
    """Selects links that each start a listing of their own."""
    next: str | None = None
    """Selects the link to the listing's next page; with `page_param`, that parameter's next value."""
    page_param: str | None = Field(None, pattern=r"^[^\s&=#?]+$")
    """The URL parameter that numbers the pages."""
    page_start: int | None = Field(None, ge=0)
    """The number of the page whose URL lacks `page_param`: by default 1, or 0 if `page_step` is more than 1."""
    page_step: int = Field(1, ge=1)
    """What to add to `page_param` for each page."""
    check_paging: Annotated[bool, LaterKey] = True
    """False if what looks like a way to a next page is none, so that it is not reported."""
    window: bool = False
    """True for search results and the like: a row that leaves them has not been removed."""
    empty: str | None = None
    """Matches on a page that truly lists nothing."""
    end: str | None = None
    """Matches only on a page that is whole. It replaces the check of an HTML page's closing tags."""

    @field_validator("kind")
    @classmethod
    def _one_word(cls, kind: str) -> str:
        if not re.fullmatch(r"[a-z][a-z0-9_-]*", kind.lower()):
            raise ValueError(f'{kind!r} is not one word, such as "file" or "release"')
        return kind.lower()

    @field_validator("fields")
    @classmethod
    def _check_fields(cls, written: dict[str, FieldRule]) -> dict[str, FieldRule]:
        fields = {name.lower() if name.lower() in ENTRY_FIELDS else name: rule for name, rule in written.items()}
        if len(fields) < len(written):
            raise ValueError("a field is given twice, in different letter case")
        if not fields.keys() & {"key", "path", "name"}:
            raise ValueError("one of `key`, `path` and `name` is needed to tell the rows apart")
        for name, rule in fields.items():
            try:
                converter(name, rule.format)
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
        return fields

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if not self.page_param and (self.page_start is not None or self.page_step != 1):
            raise ValueError("`page_start` and `page_step` need `page_param`")
        if (as_html := self.faults("html")) and (as_json := self.faults("json")):
            # The syntax with fewer faults is the one that was meant.
            if len(as_html) == len(as_json):
                raise ValueError(f"{'; '.join(as_html)}. If the pages are JSON: {as_json[0]}")
            raise ValueError("; ".join(as_html if len(as_html) < len(as_json) else as_json))
        return self

    @property
    def key_field(self) -> str:
        return next(name for name in ("key", "path", "name") if name in self.fields)

    def faults(self, syntax: Syntax) -> list[str]:
        """What keeps the selectors from being used on pages of this syntax."""
        faults = []
        for key, text in self._selectors():
            try:
                if syntax == "json":
                    check_expression(text)
                elif parse_selector(text, "*" if "." in key else None).attribute and key in ("rows", "empty", "end"):
                    raise ValueError(f"{text!r} must select elements, not an attribute")
            except ValueError as error:
                faults.append(f"{key}: {error}")
        return faults

    def _selectors(self) -> Iterator[tuple[str, str]]:
        for key in ("rows", "follow", "next", "empty", "end"):
            if (text := getattr(self, key)) is not None:
                yield key, text
        for name, rule in self.fields.items():
            yield f"fields.{name}", rule.selector
