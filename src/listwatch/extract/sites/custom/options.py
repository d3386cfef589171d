"""The keys of a `custom` source, checked in full when its file is read."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, field_validator, model_validator

from listwatch.extract.base import LaterKey, Options
from listwatch.extract.rendering import RenderOptions
from listwatch.extract.sites.custom.patterns import compile_pattern
from listwatch.extract.sites.custom.selectors import check_expression, parse_selector, parse_xml_selector
from listwatch.extract.sites.custom.values import ENTRY_FIELDS, converter

Syntax = Literal["html", "json", "xml", "lines"]


class FieldRule(BaseModel):
    """Where a row has a field's value, and how to read it."""

    model_config = Options.model_config

    selector: str = "@"
    """"css", "css @attr" or "@attr"; for JSON a JMESPath expression; for lines a group of `rows`. "@" is the row."""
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
            if isinstance(value, str):
                value = re.compile(value)
                compile_pattern(value.pattern)
            return value
        except (re.error, OverflowError) as error:
            raise ValueError(f"{value!r} is not a valid regular expression: {error}") from None


def _as_table(value: Any) -> Any:
    if isinstance(value, dict):
        return {key.lower(): item for key, item in value.items()}
    if not isinstance(value, str | FieldRule):
        raise ValueError("a field is a selector in quotes, or a table with selector, regex, format and optional")
    return {"selector": value} if isinstance(value, str) else value


class CustomOptions(RenderOptions):
    rows: str
    """Selects the rows: CSS for HTML or XML, JMESPath for JSON, a regular expression for lines."""
    fields: dict[str, Annotated[FieldRule, BeforeValidator(_as_table, json_schema_input_type=str | FieldRule)]]
    """The values in a row. The key is `key`, else `path`, else `name`; names that an entry lacks go to attrs."""
    kind: str = "item"
    """The kind of the entries, such as "file"."""
    follow: str | None = None
    """Selects links that each start a listing of their own."""
    stamp: Annotated[str | None, LaterKey] = None
    """Selects, beside each link of `follow`, what changes when that page does. Quick crawls go by it."""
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
    syntax: Annotated[Literal["xml", "lines"] | None, LaterKey] = None
    """How to read pages that are neither HTML nor JSON."""
    namespaces: Annotated[dict[str, str], LaterKey] = Field(default_factory=dict)
    """For XML: the URI of each prefix that the selectors use, as in "dc|date"."""
    skip_lines: Annotated[str | None, LaterKey] = None
    """For lines: matches those that list nothing. Any other line that `rows` does not match is reported."""
    script: Annotated[str | None, LaterKey] = Field(None, min_length=1)
    """Selects the script, or the attribute, that holds the JSON in an HTML page."""
    script_after: Annotated[str | None, LaterKey] = Field(None, min_length=1)
    """The text before the JSON in a script of an HTML page, such as "const DATA ="."""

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
        if self.stamp and not self.follow:
            raise ValueError("`stamp` needs `follow`, which selects the links that it belongs to")
        for key, needed in (("namespaces", "xml"), ("skip_lines", "lines")):
            if getattr(self, key) and self.syntax != needed:
                raise ValueError(f'`{key}` needs syntax = "{needed}"')
        if self.in_script and self.syntax:
            raise ValueError("`script` and `script_after` read JSON from an HTML page, and go with no `syntax`")
        if self.syntax or self.in_script:
            if faults := self.faults(self.syntax or "json"):
                raise ValueError("; ".join(faults))
        elif (as_html := self.faults("html")) and (as_json := self.faults("json")):
            # The syntax with fewer faults is the one that was meant.
            if len(as_html) == len(as_json):
                raise ValueError(f"{'; '.join(as_html)}. If the pages are JSON: {as_json[0]}")
            raise ValueError("; ".join(as_html if len(as_html) < len(as_json) else as_json))
        return self

    @property
    def in_script(self) -> bool:
        return bool(self.script or self.script_after)

    @property
    def key_field(self) -> str:
        return next(name for name in ("key", "path", "name") if name in self.fields)

    def faults(self, syntax: Syntax) -> list[str]:
        """What keeps the selectors from being used on pages of this syntax."""
        faults = []
        for key, text in self._selectors():
            try:
                self._check(syntax, key, text)
            except ValueError as error:
                faults.append(f"{key}: {error}")
        return faults

    def _check(self, syntax: Syntax, key: str, text: str) -> None:
        is_field = key.startswith("fields.")
        if syntax == "lines" and is_field:
            self._check_group(text)
        elif syntax == "lines":
            compile_pattern(text)
        elif syntax == "json" and key != "script":
            check_expression(text)
        else:
            rows = "*" if is_field else None
            names = tuple(self.namespaces.items())
            parsed = parse_xml_selector(text, names, rows) if syntax == "xml" else parse_selector(text, rows)
            if parsed.attribute and key in ("rows", "empty", "end"):
                raise ValueError(f"{text!r} must select elements, not an attribute")

    def _check_group(self, name: str) -> None:
        try:
            rows = compile_pattern(self.rows)
        except ValueError:
            return  # That is reported as the fault of `rows`.
        groups = ["@", *rows.groupindex, *map(str, range(1, rows.groups + 1))]
        if name not in groups:
            raise ValueError(f"{name!r} is no group of `rows`: write one of {', '.join(map(repr, groups))}")

    def _selectors(self) -> Iterator[tuple[str, str]]:
        for key in ("rows", "follow", "stamp", "next", "empty", "end", "skip_lines", "script"):
            if (text := getattr(self, key)) is not None:
                yield key, text
        for name, rule in self.fields.items():
            yield f"fields.{name}", rule.selector
