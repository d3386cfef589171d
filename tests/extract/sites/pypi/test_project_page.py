import contextlib
import json
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from packageurl.validate import DEFINITIONS_BY_TYPE
from pydantic import ValidationError

from listwatch.errors import NotRecognised
from listwatch.extract.sites.pypi.extractor import PypiExtractor
from listwatch.model.page import Link, Page
from listwatch.text.purl import parse_purl
from tests.support.fuzz import mutations
from tests.support.simple_index import JSON_TYPE, SimpleIndex

INDEX = "https://index.example.org/simple/"


def served(form="json"):
    index = SimpleIndex(form)
    index.add("demo-0.9.tar.gz")
    for version in ("1.10", "1.2", "1.9", "2.0rc1"):
        index.add(f"demo-{version}-py3-none-any.whl")
    index.add("demo-1.10-cp311-cp311-win_amd64.whl")
    index.add("demo-1.10.0.tar.gz")
    index.add("demo-1.11-py3-none-any.whl", yanked="It <broke>")
    return index(SimpleNamespace(path="/simple/demo/", headers={"Accept": JSON_TYPE})).body


def read(body, **keys):
    keys = {"url": INDEX} | (keys if "from" in keys else {"projects": ["Demo"]} | keys)
    extractor = PypiExtractor(PypiExtractor.Options.model_validate(keys))
    [link] = extractor.start().links
    return extractor.extract(Page(link, link.url, body.encode() if isinstance(body, str) else body))


def wheel_versions(found):
    wheels = sorted((link for link in found.links if link.role == "wheel"), key=lambda link: link.stage)
    return list(dict.fromkeys(parse_purl(link.listing).version for link in wheels))


@pytest.mark.parametrize("form", ["json", "html"])
@pytest.mark.parametrize(
    ("keys", "versions"),
    [
        ({}, ["1.10"]),
        ({"versions": "2"}, ["1.9", "1.10"]),
        ({"versions": "ALL"}, ["1.2", "1.9", "1.10", "1.11"]),
        ({"versions": ">1.2, <1.10"}, ["1.9"]),
        ({"versions": ">=2.0a1"}, ["2.0rc1"]),
        ({"prereleases": True}, ["2.0rc1"]),
        ({"projects": ["demo==1.11"]}, ["1.11"]),
        ({"projects": ["demo==1.2.0", "DEMO[x]==2.0rc1"]}, ["1.2", "2.0rc1"]),
        ({"projects": "demo<1.10"}, ["1.9"]),
        ({"projects": "demo==1.*"}, ["1.10"]),
    ],
)
def test_the_options_select_versions_and_pass_the_rest(form, keys, versions):
    found = read(served(form), **keys)
    assert (wheel_versions(found), found.unmet) == (versions, [])
    listed = [entry.listing for entry in found.entries if entry.kind == "release"]
    assert len({*listed, *found.passed}) == len(listed) + len(found.passed) == 8


def test_a_manifest_gives_the_pinned_version_and_the_newest(tmp_path):
    (tmp_path / "requirements.txt").write_text("demo==1.2\n")
    assert wheel_versions(read(served(), **{"from": tmp_path / "requirements.txt"})) == ["1.2", "1.10"]


def test_the_glob_chooses_wheels_and_an_sdist_has_no_link():
    found = read(served(), wheels="*WIN*")
    assert [entry.name for entry in found.entries] == ["demo-1.10-cp311-cp311-win_amd64.whl", "demo-1.10.0.tar.gz"]
    [link] = found.links
    assert link.url == "https://index.example.org/files/demo-1.10-cp311-cp311-win_amd64.whl"
    assert (link.immutable, link.api, link.any_host, link.byte_range) == (True, True, True, (0, 7))


def test_only_a_version_with_no_wheel_at_all_has_the_hook():
    hooks = [entry for entry in read(served(), versions="all", wheels="none").entries if entry.kind == "hook"]
    assert [(hook.listing, hook.key) for hook in hooks] == [("pkg:pypi/demo@0.9?file_name=demo-0.9.tar.gz", "no-wheel")]


def test_both_forms_describe_a_file_alike():
    [as_json], [as_html] = (read(served(form), projects="demo==1.11").entries for form in ("json", "html"))
    assert as_json.attrs == as_html.attrs == {"yanked": True, "yanked_reason": "It <broke>"}
    assert (as_json.sha256, as_json.url) == (as_html.sha256, as_html.url)
    assert (as_json.size, as_json.modified) == (8, datetime(2025, 1, 2, 3, 4, 5, tzinfo=UTC))
    assert (as_html.size, as_html.modified) == (None, None)


def test_html_is_read_as_installers_read_it():
    body = '<base href="/f/"><a href="..">Up</a><a href="demo-1%2Bcpu-py3-none-any.whl" data-yanked>x</a>'
    [release] = read(body, projects="demo==1").entries
    assert (release.name, release.attrs["yanked"]) == ("demo-1+cpu-py3-none-any.whl", True)
    assert release.url == "https://index.example.org/f/demo-1%2Bcpu-py3-none-any.whl"


@pytest.mark.parametrize(
    ("body", "project", "problem"),
    [
        (served(), "demo==3", "does not have demo==3"),
        ('<a href="demo-1.zip" data-yanked="">x</a>', "demo", "is yanked"),
    ],
    ids=range(2),
)
def test_a_requirement_that_nothing_meets_is_a_problem(body, project, problem):
    found = read(body, projects=project)
    assert found.entries == []
    assert [problem in text for text in found.unmet] == [True]


@pytest.mark.parametrize("body", ['{"name": "Demo", "files": []}', "<title>Links for demo</title><h1>Links for demo"])
def test_a_project_without_files_is_empty(body):
    found = read(body)
    assert (found.entries, found.unmet) == ([], [])


@pytest.mark.parametrize(
    "body",
    [
        "",
        "<title>Sign in</title><a href='/login'>Sign in</a>",
        "<title>Links for demo</title><p>The upstream index is down</p>",
        "<a href='other-1.0.zip'>other-1.0.zip</a>",
        '{"error": "later"}',
        '{"files": []}',
        '{"name": "demo", "files": [{"name": "demo-1.0.zip"}]}',
        json.dumps({"meta": {"api-version": "2.0"}, "name": "demo", "files": []}),
    ],
)
def test_any_other_page_is_refused(body):
    with pytest.raises(NotRecognised):
        read(body)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"projects": []}, "whole index"),
        ({"projects": ["a b"]}, "not a project"),
        ({"projects": ["a @ https://example.org/a.zip"]}, "from a URL"),
        *(({"versions": value}, "not a count") for value in (0, -1, True, 1.5, "", "2.0", "newest")),
    ],
)
def test_bad_options_are_explained(keys, message):
    with pytest.raises(ValidationError, match=message):
        PypiExtractor.Options.model_validate({"url": INDEX, "projects": ["a"]} | keys)


def anchors(*names):
    return "".join(f'<a href="{name}">x</a>' for name in names)


def test_a_project_with_only_prereleases_gives_the_newest():
    found = read(anchors("demo-1a1-py3-none-any.whl", "demo-1b2-py3-none-any.whl"))
    assert (wheel_versions(found), found.unmet) == (["1b2"], [])


def test_a_local_version_is_a_build_of_the_public_one():
    body = anchors("demo-2.8.0-cp311-none-macosx_11_0_arm64.whl", "demo-2.9.0-cp311-none-macosx_11_0_arm64.whl")
    body += anchors("demo-2.9.0%2Bcpu-cp311-none-linux_x86_64.whl")
    assert wheel_versions(read(body)) == ["2.9.0", "2.9.0+cpu"]
    for glob, version in (("*macosx*", "2.9.0"), ("*linux*", "2.9.0+cpu")):
        assert (wheel_versions(found := read(body, wheels=glob)), found.unmet) == ([version], [])


def test_a_locked_project_of_another_platform_is_read_by_one_wheel(tmp_path):
    (tmp_path / "requirements.txt").write_text("demo==1\n")
    body = anchors("demo-1-cp311-cp311-win32.whl", "demo-1-cp311-cp311-win_amd64.whl")
    found = read(body, wheels=["*manylinux*", "*-none-any.whl"], **{"from": tmp_path / "requirements.txt"})
    assert ([it.name for it in found.entries], found.unmet) == (["demo-1-cp311-cp311-win_amd64.whl"], [])
    assert "fits `wheels`" in read(body, wheels="*manylinux*").unmet[0]


def test_a_bad_digest_matters_only_on_a_file_that_is_indexed():
    body = anchors("demo-1.zip#sha256=12", f"demo-2.zip#sha256={'ab' * 32}")
    assert (read(body).entries[0].sha256, read(body).unmet) == ("ab" * 32, [])
    found = read(body, projects="demo==1")
    assert (found.entries[0].sha256, ["demo-1.zip" in it for it in found.unmet]) == (None, [True])


@pytest.mark.parametrize("keys", [{"url": f"{INDEX}stable.html"}, {"find_links": True}])
def test_a_flat_page_lists_several_projects(keys):
    body = anchors("cpu/demo-1-py3-none-any.whl", "cpu/demo_extra-2-py3-none-any.whl")
    assert [link.url for link in read(body, **keys).links] == [f"{INDEX}cpu/demo-1-py3-none-any.whl"]
    assert read(body, projects="other", **keys).unmet == ["the index does not have other"]
    with pytest.raises(NotRecognised):
        read("<title>Sign in</title><a href='/login'>Sign in</a>", **keys)


def json_page(*rows, **keys):
    files = [{"filename": f"demo-{at}.zip", "url": f"demo-{at}.zip"} | row for at, row in enumerate(rows)]
    return json.dumps({"name": "demo", "files": files} | keys)


@pytest.mark.parametrize(
    ("body", "provenance"),
    [
        (json_page({"provenance": "https://index.example.org/p"}, {"provenance": None}), [True, False]),
        (json_page({}, {}), [None, None]),
        (
            '<a href="demo-0.zip" data-provenance="https://index.example.org/p">x</a>' + anchors("demo-1.zip"),
            [True, False],
        ),
        (anchors("demo-0.zip", "demo-1.zip"), [None, None]),
    ],
    ids=range(4),
)
def test_provenance_is_unknown_unless_the_index_speaks_of_it(body, provenance):
    entries = read(body, versions="all").entries
    assert [it.attrs.get("provenance") for it in entries if it.kind == "release"] == provenance


@pytest.mark.parametrize("status", ["active", "archived", "quarantined"])
def test_a_status_is_an_entry_in_both_forms(status):
    marks = (
        f'<meta name="pypi:project-status" content="{status}"><meta name="pypi:project-status-reason" content="Why">'
    )
    for body in (json_page(**{"project-status": {"status": status, "reason": "Why"}}), f"{marks}<h1>Links for demo"):
        found = [(it.kind, it.key, it.name, it.attrs) for it in read(body).entries]
        assert found == [("status", "pkg:pypi/demo", status, {"reason": "Why"})] * (status != "active")


def test_the_default_index_is_that_of_the_purl_type():
    assert PypiExtractor.Options(projects=["a"]).url == f"{DEFINITIONS_BY_TYPE['pypi'].default_repository_url}/simple/"


def test_a_purl_or_a_project_page_is_detected():
    assert PypiExtractor.options_for_url("pkg:pypi/A_b@1.0") == {"projects": ["a-b==1.0"]}
    assert PypiExtractor.options_for_url("pkg:pypi/a?repository_url=https://index.example.org")["url"] == INDEX
    assert PypiExtractor.options_for_url("pkg:npm/a") is None

    def detect(url, body):
        return PypiExtractor.options_for_page(Page(Link(url), url, body.encode()))

    for form in ("json", "html"):
        assert detect(f"{INDEX}demo/", served(form)) == {"url": INDEX, "projects": ["demo"]}
    assert detect(INDEX, '<a href="demo/">demo</a>') == {"url": INDEX, "projects": ["*"]}
    assert detect(INDEX, '<title>Index of /simple</title><a href="demo/">demo/</a>') is None
    assert detect("https://example.org/pub/demo/", '<h1>Index of</h1><a href="demo-1.zip">demo-1.zip</a>') is None


@pytest.mark.parametrize("form", ["json", "html"])
def test_a_damaged_page_is_read_or_refused(form):
    for mutant in mutations(served(form).encode(), seed=2, count=200):
        with contextlib.suppress(NotRecognised):
            found = read(mutant, versions="all", projects=["demo", "demo>=1"])
            assert all(it.listing.startswith("pkg:pypi/demo@") for it in (*found.entries, *found.links))
