"""A registry's list of all its packages, `/-/all`, as Verdaccio gives it."""

from typing import Any

from listwatch.ecosystems.npm.versions import NAME
from listwatch.errors import NotRecognised
from listwatch.extract.documents.parsing import describe, looks_like_json, parse_html, parse_json
from listwatch.model.page import Page

LIST_PATH = "-/all"


def read_package_list(page: Page) -> dict[str, str]:
    """When each package was last modified, by name; empty where the list does not say. Raises NotRecognised."""
    if not looks_like_json(page):
        raise NotRecognised(f"got {describe(parse_html(page))}")
    document = parse_json(page)
    if isinstance(document, dict) and document:
        rows = [row for key, row in document.items() if key != "_updated"]
    elif isinstance(document, list):
        rows = document
    else:
        raise NotRecognised("got JSON that names no packages")
    if not all(isinstance(row, dict) and isinstance(row.get("name"), str) for row in rows):
        raise NotRecognised("got JSON that is no list of packages")
    return {row["name"]: _modified(row) for row in rows if NAME.fullmatch(row["name"])}


def _modified(row: dict[str, Any]) -> str:
    times = row.get("time")
    modified = times.get("modified") if isinstance(times, dict) else None
    return modified[:64] if isinstance(modified, str) else ""
