import json
from collections import defaultdict
from urllib.parse import urlsplit

import pytest
from packaging.requirements import Requirement

from listwatch.extract.documents.saved import load_saved
from listwatch.extract.sites.wheelodex.extractor import WheelodexExtractor
from listwatch.model.page import Page
from listwatch.text.purl import normalise_project
from tests.support.captured import SITES, needs_captured

pytestmark = needs_captured

FOLDER = SITES / "wheelodex"
SITE = "https://wheels.example.org"


def walk(snapshot, path, roles=None):
    """Each link that a crawl from `path` follows, with what its page lists."""
    index = json.loads((FOLDER / snapshot / "index.json").read_text())
    extractor = WheelodexExtractor(WheelodexExtractor.Options(url=SITE + path))
    links = extractor.start().links
    for link in links:
        body = (FOLDER / snapshot / index[link.url.removeprefix(SITE)]["file"]).read_bytes()
        found = extractor.extract(Page(link, link.url, body))
        links += [it for it in found.links if roles is None or it.role in roles]
        yield link, found


def parsed(text):
    requirement = Requirement(text)
    return normalise_project(requirement.name), requirement.specifier, frozenset(requirement.extras), requirement.marker


@pytest.mark.parametrize("snapshot", ["before", "after"])
def test_the_site_agrees_with_the_wheels_themselves(snapshot):
    expected = json.loads((FOLDER / "expected.json").read_text())[snapshot]
    wheels = {found.entries[0].name: found for link, found in walk(snapshot, "/") if link.role == "wheel"}
    assert wheels.keys() == expected.keys()
    for name, wheel in expected.items():
        kinds = defaultdict(list)
        for entry in wheels[name].entries:
            kinds[entry.kind].append(entry)
        [release] = kinds["release"]
        assert release.package == f"pkg:pypi/{normalise_project(wheel['project'])}@{wheel['version']}"
        assert (release.size, release.sha256) == (wheel["size"], wheel["sha256"])
        assert wheels[name].complete == wheel["analysed"]
        assert [[it.path, it.sha256, it.size] for it in kinds["file"]] == wheel["files"]
        assert {parsed(it.key) for it in kinds["dependency"]} == set(map(parsed, wheel["requires"]))
        assert {it.key: it.attrs["value"].replace(" ", "") for it in kinds["entry_point"]} == {
            f"{group}:{label}": target.replace(" ", "")
            for group, points in wheel["entry_points"].items()
            for label, target in points.items()
        }


@pytest.mark.parametrize(
    ("path", "projects"),
    [
        ("/projects/requests/rdepends/", {"requests-oauthlib", "requests-toolbelt", "tqdm"}),
        ("/projects/tqdm/rdepends/", set()),
        ("/search/modules/?q=markupsafe", {"markupsafe"}),
        ("/search/commands/?q=mlbench", {"mlbench-core"}),
        ("/search/projects/?q=req", {"requests", "requests-oauthlib", "requests-toolbelt"}),
        ("/search/files/?q=no-such-file", set()),
        ("/entry-points/babel.extractors/", {"jinja2"}),
    ],
)
def test_a_window_links_its_projects_across_pages(path, projects):
    links = [link for _, found in walk("before", path, ["window"]) for link in found.links if link.role == "project"]
    assert {urlsplit(link.url).path for link in links} == {f"/projects/{name}/" for name in projects}


def test_paging_passes_the_ellipsis():
    assert len(list(walk("before", "/search/files/?q=__init__.py", ["window"]))) == 6


@pytest.mark.parametrize(
    "name",
    ["page.txt", "legacy/projects__mlbench-core.html", "legacy/json__wheel__mlbench_core-3.0.0-py3-none-any.json"],
)
def test_every_saved_form_agrees_with_the_current_page(name):
    (release, *contents), (current, *expected) = (
        WheelodexExtractor.read_saved(load_saved(FOLDER / it)).entries
        for it in (name, "before/projects__mlbench-core.html")
    )
    assert contents == expected
    assert sum(entry.kind == "file" for entry in contents) == 134
    assert (release.attrs, release.sha256, release.modified) == (current.attrs, current.sha256, current.modified)
