"""Real download pages, against labels that were made without listwatch."""

import json

import pytest

from listwatch.errors import NotRecognised
from listwatch.extract.detection import keys_for_page
from listwatch.extract.sites.links.extractor import LinksExtractor, LinksOptions
from listwatch.model.page import Link, Page
from tests.support.captured import SITES, needs_captured

pytestmark = needs_captured

FOLDER = SITES / "downloads"
LABELS = json.loads((FOLDER / "expected.json").read_text()) if FOLDER.is_dir() else []


def page_of(labels):
    url = f"https://{labels['host']}{labels['url_path']}"
    return Page(Link(url), url, (FOLDER / f"{labels['id']}.html").read_bytes(), "text/html")


@pytest.mark.parametrize("labels", [it for it in LABELS if it["must"]], ids=lambda it: it["id"])
def test_a_download_page_is_detected_and_gives_its_files_and_digests(labels):
    page = page_of(labels)
    assert keys_for_page(page) == {"type": "links", "url": page.url}
    entries = LinksExtractor(LinksOptions(url=page.url)).extract(page).entries
    assert {entry.key for entry in entries} - set(labels["may"]) == set(labels["must"])
    assert {entry.name: entry.sha256 for entry in entries if entry.sha256} == labels["sha256"]


@pytest.mark.parametrize("labels", [it for it in LABELS if not it["must"]], ids=lambda it: it["id"])
def test_any_other_page_is_refused(labels):
    with pytest.raises(NotRecognised):
        keys_for_page(page_of(labels))
