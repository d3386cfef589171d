import json

import pytest

from listwatch.ecosystems.npm.manifests import read_manifest
from tests.support.fuzz import mutations
from tests.support.jsdelivr import Jsdelivr, extract, extractor, fetch

HOST = "https://registry.example.org"
PROJECT = {
    "workspaces": ["./packages/*"],
    "dependencies": {"a": "^1.0.0", "b": "npm:@sea/c@2.0.0", "own": "*", "git": "user/repo#main"},
    "devDependencies": {"d": "next", "url": "https://me:secret@example.org/x.tgz", "linked": "workspace:*"},
}
LOCK = {
    "lockfileVersion": 3,
    "packages": {
        "": PROJECT,
        "packages/own": {"name": "own", "version": "0.1.0"},
        "node_modules/own": {"link": True, "resolved": "packages/own"},
        "node_modules/a": {"version": "1.0.0", "resolved": f"{HOST}/a/-/a-1.0.0.tgz"},
        "node_modules/b": {"name": "@sea/c", "version": "2.0.0", "resolved": f"{HOST}/@sea/c/-/c-2.0.0.tgz"},
        "packages/own/node_modules/a": {"version": "0.9.0"},
        "node_modules/git": {"version": "1.0.0", "resolved": "git+ssh://git@example.org/u/r.git#abc"},
        "node_modules/url": {"version": "1.0.0", "resolved": f"{HOST}/other/-/other-1.0.0.tgz"},
    },
}
FIRST_LOCK = {
    "lockfileVersion": 1,
    "dependencies": {
        "a": {"version": "1.0.0"},
        "b": {"version": "npm:@sea/c@2.0.0", "resolved": f"{HOST}/@sea%2fc/-/c-2.0.0.tgz"},
        "own": {"version": "file:packages/own", "dependencies": {"a": {"version": "0.9.0"}}},
        "git": {"version": "github:u/r#abc"},
        "url": {"version": "https://example.org/x.tgz"},
    },
}


@pytest.fixture
def project(tmp_path):
    (tmp_path / "packages/own").mkdir(parents=True)
    (tmp_path / "packages/own/package.json").write_text('{"name": "own", "peerDependencies": {"e": ""}}')
    (tmp_path / "package.json").write_text(json.dumps(PROJECT), "utf-16")
    return tmp_path


def refused(manifest):
    return sorted(problem.split("'")[1] for problem in manifest.problems)


def test_package_json_names_its_own_and_its_workspaces_dependencies(project):
    manifest = read_manifest(project / "package.json")
    assert sorted(manifest.wanted) == [("@sea/c", "2.0.0"), ("a", "^1.0.0"), ("d", "next"), ("e", "")]
    assert refused(manifest) == ["git", "url"]
    assert all(it.startswith(f"{project}/package.json: ") and "secret" not in it for it in manifest.problems)


@pytest.mark.parametrize("lock", [FIRST_LOCK, LOCK, FIRST_LOCK | LOCK | {"lockfileVersion": 2}], ids="132")
def test_every_lock_format_gives_the_same_pins(project, lock):
    (project / "package-lock.json").write_text(json.dumps(lock))
    manifest = read_manifest(project / "package-lock.json")
    assert sorted(manifest.wanted) == [("@sea/c", "2.0.0"), ("a", "0.9.0"), ("a", "1.0.0")]
    assert refused(manifest) == ["git", "url"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [(None, "cannot be read"), ("a: 1", "not valid JSON"), ("{}", "names no"), ('{"dependencies": 1}', "not a JSON")],
)
def test_an_unusable_manifest_is_a_problem_and_other_packages_are_still_read(tmp_path, text, cause):
    if text:
        (tmp_path / "package.json").write_text(text)
    start = extractor(packages=["npm/a"], **{"from": tmp_path / "package.json"}).start()
    assert [link.section for link in start.links] == ["npm/a"]
    [problem] = start.problems
    assert cause in problem


def test_the_pin_and_the_newest_are_indexed_and_the_file_is_read_on_every_crawl(tmp_path):
    cdn, file = Jsdelivr(), tmp_path / "package.json"
    for version in ("1.0.0", "1.1.0", "2.0.0", "2.1.0", "3.0.0"):
        cdn.publish("npm/a", version)
    reader = extractor(api_url=HOST, versions=2, **{"from": file})
    for wanted, pin in (("1.0.0", "1.0.0"), ("^1", "1.1.0")):
        file.write_text(json.dumps({"dependencies": {"a": wanted}}))
        result = extract(reader, cdn, fetch(cdn, *reader.start().links))
        assert [entry.attrs["version"] for entry in result.entries] == [pin, "2.1.0", "3.0.0"]


@pytest.mark.parametrize("document", [PROJECT, LOCK, FIRST_LOCK], ids=["project", "lock", "first lock"])
def test_a_damaged_manifest_gives_packages_or_problems(project, document):
    for body in mutations(json.dumps(document).encode(), 4, 200):
        (project / "damaged.json").write_bytes(body)
        start = extractor(**{"from": project / "damaged.json"}).start()
        assert start.links or start.problems
