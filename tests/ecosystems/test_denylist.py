import base64
import json
import zipfile

import pytest

from listwatch.ecosystems.denylist import read_deny_lists
from listwatch.errors import UsageError
from listwatch.text.purl import parse_purl
from tests.support.fuzz import mutations

LINES = f"""# A comment
pkg:npm/all
pkg:npm/one@1.0.0  # and another
pkg:npm/@bog/moss@>=1.2 <2 || 3.x
pkg:npm/%40bog/fern@1.0.0
pkg:pypi/Sea_Kelp@1.0
pkg:pypi/reed>=2,<3
{"AB" * 32}  a file.js
sha512-{base64.b64encode(bytes(64)).decode()}
"""


def osv(name, ecosystem="npm", events=(), versions=(), **more):
    ranges = [{"type": "ECOSYSTEM", "events": [dict([it.split()]) for it in events]}]
    affected = {"package": {"ecosystem": ecosystem, "name": name}, "versions": list(versions), "ranges": ranges}
    return {"id": f"MAL-{name}", "affected": [affected], **more}


RECORDS = [
    osv("all", events=["introduced 0"]),
    osv("one", versions=["1.0.0", "1.2.0"]),
    osv("two", events=["introduced 2.0.0", "last_affected 2.10.0", "introduced 1.0.0", "fixed 1.5.0"]),
    osv("Sea_Kelp", "PyPI", versions=["1.0"]),
    osv("cleared", events=["introduced 0"], withdrawn="2026-01-01T00:00:00Z"),
    osv("crate", "crates.io", events=["introduced 0"]),
]


def denied(path, releases):
    found = read_deny_lists([path])
    return [it for it in releases.split() if found.release(parse_purl(f"pkg:{it}"))]


def test_lines_name_packages_versions_ranges_and_digests(tmp_path):
    (path := tmp_path / "bad.txt").write_text(LINES, "utf-16", newline="\r\n")
    bad = "npm/all@9.0.0 npm/one@1.0.0 npm/%40bog/moss@1.3.0-rc.1 npm/%40bog/moss@3.1.0 npm/%40bog/fern@1.0.0"
    bad += " pypi/sea-kelp@1.0.0 pypi/reed@2.1rc1"
    assert denied(path, f"{bad} npm/one@1.0.1 npm/%40bog/moss@2.0.0 pypi/all@1 pypi/reed@3.0") == bad.split()
    found = read_deny_lists([path])
    assert (found.digest("sha256:" + "ab" * 32), len(found)) == ("bad.txt, line 8", 8)
    assert (found.digest("sha512:" + "0" * 128), found.digest("sha256:" + "0" * 64)) == ("bad.txt, line 9", None)


@pytest.mark.parametrize("versions", ["1.0.0 - 1.2.0", ">= 1.0.0 <= 1.2.0", "1.0.0 || 1.1.0", "1.0.0||1.1.0"])
def test_a_range_with_two_numbers_is_no_list_of_versions(tmp_path, versions):
    (path := tmp_path / "bad.txt").write_text(f"pkg:npm/a@{versions}")
    assert denied(path, "npm/a@1.1.0 npm/a@1.3.0") == ["npm/a@1.1.0"]


@pytest.mark.parametrize("form", ["list", "lines", "answer", "folder", "zip"])
def test_osv_records_in_every_form(tmp_path, form):
    path = tmp_path / "osv"
    if form == "folder":
        for record in RECORDS:
            (path / record["id"]).mkdir(parents=True)
            (path / record["id"] / "a.json").write_text(json.dumps(record))
    elif form == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            for record in RECORDS:
                archive.writestr(f"{record['id']}.json", json.dumps(record))
    else:
        values = {"list": [RECORDS], "lines": RECORDS, "answer": [{"vulns": RECORDS}]}[form]
        path.write_text("\n".join(map(json.dumps, values)))
    bad = "npm/all@0.0.0-a npm/one@1.2.0 npm/two@1.0.0 npm/two@2.9.0 npm/two@2.10.0 pypi/sea-kelp@1.0.0"
    good = "npm/one@1.1.0 npm/two@0.9.0 npm/two@1.5.0 npm/two@2.10.1 npm/cleared@1.0.0 npm/crate@1.0.0"
    assert denied(path, f"{bad} {good}") == bad.split()
    assert read_deny_lists([path]).release(parse_purl("pkg:npm/one@1.0.0")) == "MAL-one in osv"


def test_every_advisory_is_given_with_its_summary_and_the_nearest_fix(tmp_path):
    events = ["introduced 0", "fixed 1.2.0", "introduced 1.3.0", "fixed 1.10.0", "introduced 2.0.0", "fixed 2.1.0"]
    records = [osv("a", events=events, summary="Runs code"), osv("a", versions=["1.4.0"], id="B", details="One\nTwo")]
    (path := tmp_path / "osv").write_text(json.dumps(records))
    assert [it[1:] for it in read_deny_lists([path]).denials(parse_purl("pkg:npm/a@1.4.0"))] == [
        ("MAL-a", "Runs code", "1.10.0"),
        ("B", "One", None),
    ]


@pytest.mark.parametrize(
    ("limits", "expected"), [("2.0.0", "1.9.0"), ("2.0.0 3.0.0", "1.9.0 2.0.0"), ("2.0.0 *", "1.9.0 2.0.0 3.0.0")]
)
def test_a_range_holds_only_below_one_of_its_limits(tmp_path, limits, expected):
    events = ["introduced 1.0.0", *(f"limit {it}" for it in limits.split())]
    (path := tmp_path / "osv").write_text(json.dumps(osv("a", events=events)))
    found = denied(path, "npm/a@0.9.0 npm/a@1.9.0 npm/a@2.0.0 npm/a@3.0.0")
    assert found == [f"npm/a@{it}" for it in expected.split()]


@pytest.mark.parametrize("last", [{}, {"vulns": RECORDS[1:2], "next_page_token": ""}])
def test_the_pages_of_an_answer_are_a_list_only_with_the_last(tmp_path, last):
    first = json.dumps({"vulns": RECORDS[:1], "next_page_token": "abc"})
    (path := tmp_path / "osv").write_text(first)
    with pytest.raises(UsageError, match="append the further pages"):
        read_deny_lists([path])
    path.write_text(first + json.dumps(last))
    assert denied(path, "npm/all@1.0.0") == ["npm/all@1.0.0"]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("pkg:npm/a\nleft-pad@1.0.0", "line 2, 'left-pad@1.0.0' is neither a purl"),
        ("pkg:npm/a@newest", "not a version or an npm range"),
        ("pkg:pypi/a@^1", "not a version or a range"),
        ("pkg:npm/a?vers=vers:npm/>=1", "`vers` range is not read"),
        ("pkg:npm/a:1.0.0", "not the name of a package"),
        ("pkg:npm/bog/moss@1.0.0", "not the name of a package"),
        ("pkg:pypi/a[extra]", "not the name of a package"),
        ("pkg:npm/a@1.0.0 1.0.1", "write a line for each"),
        ("pkg:pypi/a== 1.0, == 1.1", "write a line for each"),
        ("pkg:pypi/a malware", "a remark goes after"),
        (" \n", "it is blank"),
        (json.dumps(osv(None)), "a package without a name"),
        ('{"name": "a"}', "not an OSV record"),
        ('[{"id": "a"', "not valid JSON"),
        ("[" * 100_000, "recursion"),
        (None, "cannot be read"),
    ],
    ids=lambda it: str(it)[:20],
)
def test_a_faulty_list_is_refused_whole(tmp_path, text, says):
    if text:
        (tmp_path / "bad").write_text(text)
    with pytest.raises(UsageError, match=says):
        read_deny_lists([tmp_path / "bad"])


@pytest.mark.parametrize("text", [LINES, json.dumps(RECORDS)], ids=["lines", "osv"])
def test_a_damaged_list_is_read_or_refused(tmp_path, text):
    outcomes = set()
    for body in mutations(text.encode(), 7, 150):
        (tmp_path / "bad").write_bytes(body)
        try:
            outcomes.add(bool(denied(tmp_path / "bad", "npm/one@1.0.0 npm/two@2.0.0 pypi/reed@2 pypi/sea-kelp@1")))
        except UsageError:
            outcomes.add("refused")
    assert {True, "refused"} <= outcomes
