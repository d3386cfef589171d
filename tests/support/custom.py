"""Small pages for `custom` sources, and running its extractor on one."""

import json
import re
import tomllib
from pathlib import Path

from listwatch.extract.sites.custom.extractor import CustomExtractor
from listwatch.model.page import Link, Page

URL = "https://example.org/list"
MANUAL = Path(__file__).parents[2] / "docs/sources/custom.md"
DAY = "2026-02-03T00:00:00Z"
#: The key, size, time and attrs of each recipe's last entry.
RECIPES = {
    "A feed": ("Tool 1.0", 1572000, "2026-02-03T10:00:00Z", {"author": "ada"}),
    "A sitemap": ("dl/tool-1.0.zip", None, DAY, {}),
    "Maven's versions": ("1.0", None, None, {}),
    "A conda channel": ("tool-1.0-h1_0.conda", 1572000, None, {}),
    "A list in plain text": ("dl/tool-1.0.zip", 1572000, DAY, {}),
    "A list that a script draws": ("tool-1.0.zip", 1572000, None, {}),
}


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


def recipe(title):
    """The sample page of a recipe in the manual, and its keys."""
    sample, source = re.findall(r"```\w+\n(.*?)```", MANUAL.read_text().split(f"### {title}\n")[1], re.DOTALL)[:2]
    return sample, {
        key: value for key, value in tomllib.loads(source).items() if key not in ("type", "url", "quick_every")
    }
