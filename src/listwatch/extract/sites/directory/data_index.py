"""Indexes meant for programs: the JSON of nginx and Caddy, and the XML of nginx."""

import json
import re
from contextlib import suppress
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

from listwatch.errors import NotRecognised
from listwatch.extract.sites.directory.index import IndexPage, Row, is_name
from listwatch.model.page import Page
from listwatch.text.dates import find_time
from listwatch.text.sizes import parse_size
from listwatch.text.urls import decode_path

# No room is left for a DOCTYPE, so no entity can be declared.
_XML_START = re.compile(rb"\s*<\?xml[^<>]*>\s*<list>")
_IS_DIRECTORY = {"directory": True, "file": False, "other": False}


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
    return IndexPage([_row(item, directory) for item in items])


def read_xml(page: Page, directory: str) -> IndexPage:
    try:
        root = ElementTree.fromstring(page.body.strip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise NotRecognised(f"the page is not valid XML, or was cut short ({error})") from None
    return IndexPage([_row({**node.attrib, "name": node.text, "type": node.tag}, directory) for node in root])


def _row(item: Any, directory: str) -> Row:
    fields = item if isinstance(item, dict) else {}
    is_directory = fields.get("is_dir", _IS_DIRECTORY.get(str(fields.get("type"))))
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
    if time := find_time(str(fields.get("mtime") or fields.get("mod_time"))):
        row.modified, row.modified_slack = time.moment, time.slack
    return row
