"""Indexes meant for programs: the JSON of nginx and Caddy, the XML of nginx, and a list in a page's script."""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

from selectolax.lexbor import LexborHTMLParser

from listwatch.errors import NotRecognised
from listwatch.extract.sites.directory.index import IndexPage, Row, Rows, is_name
from listwatch.model.page import Page
from listwatch.text.dates import find_time, parse_date
from listwatch.text.sizes import parse_size
from listwatch.text.urls import decode_path

# No room is left for a DOCTYPE, so no entity can be declared.
_XML_START = re.compile(rb"\s*<\?xml[^<>]*>\s*<list>")
_IS_DIRECTORY = dict.fromkeys(("directory", "dir", "folder", "symlinkdir"), True)
_IS_DIRECTORY |= dict.fromkeys(("file", "other", "symlinkfile"), False)
_FLAG_KEYS = ("is_dir", "isdir", "isfolder", "is_folder", "isdirectory")
_TIME_KEYS = ("mtime", "mod_time", "modtime", "modified", "lastmodified", "last_modified")
_ASSIGNED = re.compile(r"(?:^|=|\()\s*(?=[\[{]\s*[\"{])")
_VALUES_TRIED = 50
_BASE64 = re.compile(r"<template[^<>]*>\s*([A-Za-z0-9+/]{16,}+={0,2})\s*</template>")


def looks_like_xml(page: Page) -> bool:
    return bool(_XML_START.match(page.body))


def read_json(page: Page, directory: str) -> IndexPage:
    try:
        # nginx copies a name's bytes as they are, and they must go back to it unchanged.
        codec = json.detect_encoding(page.body)
        items = json.loads(page.body.decode(codec, "surrogateescape"))
    except (ValueError, RecursionError) as error:
        raise NotRecognised(f"the page is not valid JSON, or was cut short ({error})") from None
    if not isinstance(items, list):
        raise NotRecognised("the page is JSON, but not a list of files")
    return IndexPage(Rows.of([_row(item, directory) for item in items]))


def read_xml(page: Page, directory: str) -> IndexPage:
    try:
        root = ElementTree.fromstring(page.body.strip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise NotRecognised(f"the page is not valid XML, or was cut short ({error})") from None
    return IndexPage(Rows.of([_row({**node.attrib, "name": node.text, "type": node.tag}, directory) for node in root]))


def read_embedded(tree: LexborHTMLParser, directory: str) -> IndexPage | None:
    """The one list of files that a page holds as JSON for its script to draw, if there is just one."""
    found = []
    for value in _embedded_values(tree):
        for items in value.values() if isinstance(value, dict) else [value]:
            if isinstance(items, list) and items and any(isinstance(it, dict) and "size" in it for it in items):
                with suppress(NotRecognised):
                    found.append(IndexPage(Rows.of([_row(_with_kind(item), directory) for item in items])))
        # How dufs says that a directory is there, and empty.
        if isinstance(value, dict) and value.get("paths") == [] and value.get("dir_exists") is True:
            found.append(IndexPage(Rows.of(())))
    return found[0] if len(found) == 1 else None


def _with_kind(item: Any) -> Any:
    """Among dated rows that do not name their kind, a directory is one without a size."""
    if isinstance(item, dict) and any(key in item for key in _TIME_KEYS) and "path_type" not in item:
        return {"type": "file" if "size" in item else "directory", **item}
    return item


def _embedded_values(tree: LexborHTMLParser) -> Iterator[Any]:
    texts = [script.text().strip() for script in tree.css("script")]
    for template in tree.css("template"):
        if encoded := _BASE64.fullmatch(template.html or ""):
            with suppress(ValueError):
                texts.append(base64.b64decode(encoded[1]).decode())
    for text in texts:
        position = 0
        for _ in range(_VALUES_TRIED):
            if not (start := _ASSIGNED.search(text, position)):
                break
            position = start.end() + 1
            with suppress(ValueError, RecursionError):
                value, position = json.JSONDecoder().raw_decode(text, start.end())
                yield value


def _row(item: Any, directory: str) -> Row:
    fields = {key.lower(): value for key, value in item.items()} if isinstance(item, dict) else {}
    kind = _IS_DIRECTORY.get(str(fields.get("type", fields.get("path_type"))).lower())
    is_directory = next((fields[key] for key in _FLAG_KEYS if key in fields), kind)
    written = fields.get("name")
    try:
        segment = (
            quote(written.removesuffix("/"), safe="", errors="surrogateescape") if isinstance(written, str) else ""
        )
    except UnicodeError:
        segment = ""
    if not isinstance(is_directory, bool) or not is_name(name := decode_path(segment)):
        raise NotRecognised(f"a row has no file name and type: {ascii(item)[:80]}")
    row = Row(name, directory + segment + "/" * is_directory, is_directory)
    if not is_directory:
        with suppress(ValueError):
            row.size, row.size_slack = parse_size(str(fields.get("size")))
    written = str(next((fields[key] for key in _TIME_KEYS if fields.get(key)), ""))
    if time := find_time(written):
        row.modified, row.modified_slack = time.moment, time.slack
    elif written.isdecimal():
        with suppress(ValueError):
            row.modified, row.modified_slack = parse_date(written)
    return row
