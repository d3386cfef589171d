"""`search` with what people paste from other sites, or mistype."""

import pytest

from tests.support import pasted


@pytest.fixture(autouse=True)
async def _filled(database):
    await pasted.fill(database)


def names(cli, *query):
    return sorted(entry["name"] for entry in cli.records("search", *query))


def test_a_project_comes_first_however_its_name_is_spelled(cli):
    for word in ("requests-toolbelt", "Requests.Toolbelt", "mlbench-core", "typing_extensions", "requests"):
        found = cli.records("search", word)
        project = word.lower().replace("_", "-").replace(".", "-")
        assert (found[0]["kind"], found[0]["package"].partition("@")[0]) == ("release", f"pkg:pypi/{project}")
        assert len({(it["listing"], it["kind"], it["key"]) for it in found}) == len(found)
        assert sum(it["count"] for it in cli.records("search", word, "--count-by", "kind")) == len(found)
    assert [it["kind"] for it in cli.records("search", "typing-extensions")] == ["release", "dependency"]
    assert "typing_extensions-4.12-py3-none-any.whl" not in names(cli, "-typing-extensions")


def test_hosts_paths_and_lines_of_digests_find_their_files(cli):
    assert {text: names(cli, text) for text in pasted.PASTED} == pasted.PASTED


def test_a_digest_can_still_be_narrowed_and_a_wrong_place_finds_nothing(cli):
    for rest in (" kind:dir", "  kind:dir", "  -tide", " kelp", " kelp/"):
        assert names(cli, pasted.TARBALL + rest) == [], rest
    assert names(cli, f"--hash=sha256:{pasted.TARBALL}", "source:mirror") == ["tide.tgz"]
    for text in ("other.example.org", "mirror.example.org:80", "/private/tide/", "/pub/kelp/"):
        assert names(cli, text) == [], text


def test_a_slip_in_a_name_is_mended(cli):
    slips = {
        "reqeusts": "requests",
        "requires:reqests": "requires:requests",
        "module:twinne": "module:twine",
        "module:typing-extensions": "module:typing_extensions",
        "pkg:pypi/reqests": "pkg:pypi/requests",
        "reqests==2.32.3": "requests==2.32.3",
        "typing-extentions": "typing-extensions",
    }
    for typed, meant in slips.items():
        assert f"Did you mean {meant}?" in cli.run("search", typed).stderr
    for text in ("zzzzzz", "requests size:>1GB"):
        assert "Did you mean" not in cli.run("search", text).stderr


def test_only_a_name_that_no_source_has_is_blamed(cli):
    assert "Every term must hold" in cli.run("search", "source:api", "sha256:*").stderr
    assert "name must be whole" in cli.run("search", "source:zzz", "sha256:*").stderr


def test_results_are_grouped_by_package(cli):
    assert cli.records("search", "name:=models.py", "--by-package") == [
        {"project": "pkg:pypi/pip", "releases": ["pkg:pypi/pip@25.0"], "count": 1},
        {"project": "pkg:pypi/requests", "releases": [f"pkg:pypi/requests@2.32.{n}" for n in (4, 3)], "count": 2},
    ]
    assert cli.run("search", "module:requests", "--by-package").stdout.split()[4:] == [
        *("pkg:pypi/requests", "2.32.4", "2", "2")
    ]
    assert cli.records("search", "module:requests", "--count-by", "project") == [
        {"value": "pkg:pypi/requests", "count": 2}
    ]
    assert "No match is in a package" in cli.run("search", "README", "--by-package").stderr
