import hashlib
import json
from datetime import UTC, datetime

import pytest
from pydantic import ValidationError

from listwatch.errors import NotRecognised, PageError
from listwatch.extract.sites.wheelodex.extractor import WheelodexExtractor
from listwatch.model.page import Link, Page
from tests.support.fuzz import mutations
from tests.support.simple_index import record_digest
from tests.support.wheelodex import frame, project_list, wheel_page

SITE = "https://wheels.example.org/"
OLD, NEW = "demo-1.9-py3-none-any.whl", "demo-1.10-py3-none-any.whl"
FILES = {"demo/a b.py": b"pass\n", "start.pth": b"import demo\n"}
FIELDS = [("Author-Email", "a@example.org"), ("Requires-Dist", 'Other (>=1); extra == "x"')]
WHEEL = wheel_page("demo", [NEW, OLD], FILES, fields=FIELDS, entry_points=["[console_scripts]", "demo = demo:main"])
WHEEL_PATH = f"projects/demo/wheels/{NEW}/"
TEXT = f"""Wheelodex » Projects » demo
Wheel Details
Project:\tdemo
Filename:\t{NEW}
Size:\t1234
METADATA
Name:\tdemo
Author-Email:\ta[at]example.org
Requires-Dist:\tOther (>=1); extra == "x"
[No description]
RECORD
Path\tDigest\tSize
demo/a b.py\t{record_digest(FILES["demo/a b.py"])}\t5
start.pth\t{record_digest(FILES["start.pth"])}\t12
entry_points.txt
[console_scripts]
demo = demo:main
Wheelodex v2026.4.23
"""
REQUIREMENT = {"name": "Other", "extras": [], "specifier": ">=1", "url": None, "marker": 'extra == "x"'}
DIST_INFO = {
    "metadata": {"name": "demo", "author_email": "a@example.org", "requires_dist": [REQUIREMENT]},
    "record": [
        {"path": path, "digests": {"sha256": record_digest(data)[7:]}, "size": len(data)}
        for path, data in FILES.items()
    ],
    "entry_points": {"console_scripts": {"demo": {"module": "demo", "attr": "main", "extras": []}}},
}
JSON = json.dumps({"pypi": {"project": "demo", "filename": NEW, "size": 1234}, "data": {"dist_info": DIST_INFO}})


def extractor(path="", **keys):
    return WheelodexExtractor(WheelodexExtractor.Options(url=SITE + path, **keys))


def read(path, body, link=None):
    source = extractor(path)
    link = link or source.start().links[0]
    return source.extract(Page(link, link.url, body.encode() if isinstance(body, str) else body))


def saved(body):
    return WheelodexExtractor.read_saved(Page(Link(""), "", body.encode() if isinstance(body, str) else body))


@pytest.mark.parametrize(
    ("path", "first", "role"),
    [
        ("", "projects/", "list"),
        ("tools/wheelodex", "tools/wheelodex/projects/", "list"),
        ("projects/?page=3", "projects/", "list"),
        ("x/projects/Zope.Interface", "x/projects/zope-interface/", "project"),
        ("projects/recent/", "projects/recent/", "project"),
        (f"projects/Demo/wheels/{NEW}", WHEEL_PATH, "wheel"),
        ("projects/demo/rdepends/", "projects/demo/rdepends/", "window"),
        ("search/files?page=2&q=a%20b", "search/files/?q=a%20b", "window"),
    ],
)
def test_the_url_says_where_to_start(path, first, role):
    assert [(link.url, link.role) for link in extractor(path).start().links] == [(SITE + first, role)]


def test_named_projects_replace_the_list():
    links = extractor("x/", projects=["A_b", "a.b", "c"]).start().links
    assert [link.url for link in links] == [f"{SITE}x/projects/a-b/", f"{SITE}x/projects/c/"]
    with pytest.raises(ValidationError, match="not a project's name"):
        extractor(projects=["a==1"])


def test_a_list_links_its_projects_and_continues_its_own_scope():
    [start] = extractor("x/").start().links
    *projects, following = read("x/", project_list(["a", "b"], pages=3, root="/x/")).links
    assert [(it.url, it.section) for it in projects] == [(f"{SITE}x/projects/{n}/", f"project/{n}") for n in "ab"]
    assert (following.url, following.scope) == (f"{SITE}x/projects/?page=2", start.scope)
    with pytest.raises(NotRecognised, match="asked for page 2"):
        read("x/", project_list(["a", "b"], pages=3), following)


def test_a_project_owns_its_releases_and_links_them_oldest_first():
    found = read("projects/demo/", WHEEL)
    assert [(entry.kind, entry.name) for entry in found.entries] == [("release", NEW), ("release", OLD)]
    assert [(link.listing, link.stage, link.immutable) for link in found.links] == [
        (f"pkg:pypi/demo@1.10?file_name={NEW}", 2, True),
        (f"pkg:pypi/demo@1.9?file_name={OLD}", 1, True),
    ]
    assert read("projects/demo/", wheel_page("demo", [])).entries == []


def test_a_wheels_page_gives_all_that_it_shows_and_follows_nothing():
    found = read(WHEEL_PATH, WHEEL)
    release, first, *_ = found.entries
    assert [(entry.kind, entry.key) for entry in found.entries[1:]] == [
        ("file", "demo/a b.py"),
        ("file", "start.pth"),
        ("dependency", 'other>=1; extra == "x"'),
        ("entry_point", "console_scripts:demo"),
        ("hook", "start.pth"),
    ]
    assert (first.sha256, first.size) == (hashlib.sha256(b"pass\n").hexdigest(), 5)
    assert (release.size, release.modified) == (1234, datetime(2024, 3, 1, 11, tzinfo=UTC))
    assert release.attrs["author_email"] == "a@example.org"
    assert (found.complete, found.links) == (True, [])


def test_a_wheel_not_yet_analysed_is_incomplete_without_a_problem():
    found = read(WHEEL_PATH, wheel_page("demo", [NEW]))
    assert ([entry.kind for entry in found.entries], found.complete, found.problems) == (["release"], False, [])


def test_a_search_is_a_window_on_projects():
    hits = frame(f'<dl><dt><a href="/{WHEEL_PATH}">{NEW}</a></dt><dd><ul><li>a.py</li></ul></dd></dl>')
    for body in (hits, WHEEL):
        found = read("search/projects/?q=demo", body)
        assert ([link.url for link in found.links], found.entries) == ([f"{SITE}projects/demo/"], [])
        assert found.window
    assert read("search/files/?q=x", frame("No results")).links == []


@pytest.mark.parametrize(
    ("path", "body", "reason"),
    [
        ("", '<title>Wait</title><script id="anubis_challenge">{}</script>', "Anubis"),
        ("", "<title>Down for Maintenance</title><h1>Wheelodex</h1>", "maintenance page"),
        ("", "", "blank page"),
        ("", project_list(["a"]).replace("li>", "p>"), "not in the rows"),
        ("", project_list(["a"], pages=2).replace("?page=", "p/"), "no link to page 2"),
        ("recent/", frame("<p>Something else</p>"), "without any"),
        ("projects/other/", WHEEL, "expected the page of other"),
        ("projects/demo/", WHEEL.replace("versions-wheels-grid", "grid"), "without their table"),
        (WHEEL_PATH, wheel_page("demo", [OLD], FILES), f"showed {OLD} in its place"),
        (WHEEL_PATH, WHEEL[: WHEEL.index("<tr><td>start.pth")], "cut short"),
        (WHEEL_PATH, WHEEL.replace("<td>12</td>", ""), "row of RECORD"),
        (WHEEL_PATH, WHEEL.replace("<td>12</td>", "<td>1 kB</td>"), "size in bytes"),
        (WHEEL_PATH, WHEEL.replace('id="entry_points"', ""), "does not show it"),
        (WHEEL_PATH, WHEEL.replace('class="ep"', ""), "entry points"),
        (WHEEL_PATH, WHEEL.replace("h3", "h4").replace("dist_info_links", ""), "nor a reason"),
    ],
    ids=range(15),
)
def test_any_other_page_is_refused_with_its_reason(path, body, reason):
    with pytest.raises(NotRecognised, match=reason):
        read(path, body)


@pytest.mark.parametrize(
    "body", [TEXT, TEXT.replace("\t", " "), TEXT.replace("\t", "\n"), JSON], ids=["tabs", "spaces", "lines", "json"]
)
def test_every_saved_form_of_a_page_gives_the_same_entries(body):
    (release, *contents), (other, *expected, older) = saved(body).entries, saved(WHEEL).entries
    assert contents == expected
    assert release.attrs == {name: value for name, value in other.attrs.items() if name != "md5"}
    assert older.name == OLD


@pytest.mark.parametrize(
    "body", ["Index of /", "<ul><li>a</li></ul>", "{}", '{"a": [1]}', project_list(["a"]), TEXT.replace("\t5\n", "\n")]
)
def test_other_saved_files_are_refused(body):
    with pytest.raises(NotRecognised):
        saved(body)


@pytest.mark.parametrize("body", [WHEEL, TEXT, JSON], ids=["html", "text", "json"])
def test_a_path_past_the_limit_is_refused_by_name(body):
    with pytest.raises(PageError, match=r"the path 'demo/aaa.* has 5,008 characters"):
        saved(body.replace("a b", "a" * 5000))


def test_the_site_is_detected_by_its_host_or_its_markup():
    assert WheelodexExtractor.options_for_url("https://www.wheelodex.org/") == {"url": "https://www.wheelodex.org/"}
    assert WheelodexExtractor.options_for_url(SITE) is None
    assert WheelodexExtractor.options_for_page(Page(Link(SITE), SITE, WHEEL.encode())) == {"url": SITE}
    assert WheelodexExtractor.options_for_page(Page(Link(SITE), SITE, b"<h1>About Wheelodex</h1>")) is None


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("", project_list(["a", "b"], pages=3)),
        ("recent/", project_list(["a"])),
        ("projects/demo/", WHEEL),
        (WHEEL_PATH, WHEEL),
        (None, WHEEL),
        (None, TEXT),
        (None, JSON),
    ],
    ids=range(7),
)
def test_a_damaged_page_is_read_or_refused(path, body):
    for mutant in mutations(body.encode(), seed=1, count=150):
        try:
            found = saved(mutant) if path is None else read(path, mutant)
        except PageError as error:
            if not (isinstance(error, NotRecognised) or str(error).startswith("not read: the path ")):
                raise
        else:
            assert all(entry.listing.startswith("pkg:pypi/") and entry.key for entry in found.entries)
