"""Small pages for `custom` sources, and running its extractor on one."""

import json

from listwatch.extract.sites.custom.extractor import CustomExtractor
from listwatch.model.page import Link, Page

URL = "https://example.org/list"


def html(content):
    return f"<!doctype html><html><head><title>Files</title></head><body>{content}</body></html>"


def table(*rows, name="t"):
    lines = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>\n" for row in rows)
    return f'<table id="{name}"><tr><th>File</th></tr>\n{lines}</table>'


def extract(body, *, at=URL, **keys):
    """`body` is bytes, text or a JSON value; `at` is the page's URL or link; `keys` are the source file's."""
    text = body if isinstance(body, str | bytes) else json.dumps(body)
    link = Link(at) if isinstance(at, str) else at
    page = Page(link, link.url, text.encode() if isinstance(text, str) else text)
    return CustomExtractor(CustomExtractor.Options(url=URL, **keys)).extract(page)
