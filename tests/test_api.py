import re
import subprocess
import sys
from pathlib import Path

import pytest

import listwatch
from tests.support.autoindex import autoindex
from tests.support.server import Server
from tests.support.whole_index import WholeIndex


def test_every_exported_name_exists_and_no_other():
    assert [getattr(listwatch, name).__name__ for name in listwatch.__all__] == listwatch.__all__
    with pytest.raises(AttributeError):
        _ = listwatch.Crawler


async def test_a_program_can_crawl_search_and_read_changes(location, tmp_path):
    tree = {"a.txt": 1, "b.txt": 2}
    with Server(autoindex(tree)) as site:
        async with listwatch.open_index(location, config=tmp_path) as index:
            [first] = await index.crawl(site.url)
            del tree["b.txt"]
            [second] = await index.crawl(site.url)
            assert (first.added, second.removed, second.ok) == (2, 1, True)
            assert [entry.name async for entry in index.search("txt")] == ["a.txt"]
            assert [entry.name async for entry in index.search(at=first.finished, sort="-size")] == ["b.txt", "a.txt"]
            assert [change.type async for change in index.changes(limit=1)] == ["removed"]
            assert [change.id async for change in index.changes(after=1, limit=1)] == [2]
            with pytest.raises(listwatch.ListwatchError, match="not a time"):
                index.changes(since="soon")


async def test_a_program_can_ask_which_packages_ship_a_module(location, tmp_path):
    packages = WholeIndex()
    for project in ("tide", "kelp"):
        packages.upload(project, files={"shared/__init__.py": ""})
    packages.upload("moss")
    with Server(packages) as site:
        async with listwatch.open_index(location, config=tmp_path) as index:
            [first] = await index.crawl(f"{site.url}/simple/")
            packages.upload("tide", "1.1", {"shared.py": ""})
            await index.crawl(f"{site.url}/simple/")
            found = await index.search_packages("module:shared")
            assert [(it.project, it.count) for it in found] == [("pkg:pypi/kelp", 1), ("pkg:pypi/tide", 2)]
            assert found[1].to_json()["releases"] == ["pkg:pypi/tide@1.1", "pkg:pypi/tide@1.0"]
            assert [it.count for it in await index.search_packages("module:shared", at=first.finished)] == [1, 1]
            assert await index.search_packages("module:absent") == []


def test_the_example_in_the_docs_runs(tmp_path):
    example = re.search(r"```python\n(.*?)```", (Path(__file__).parents[1] / "docs/python.md").read_text(), re.S)[1]
    tree = {"small.iso": 1}
    with Server(autoindex(tree)) as site:

        def run():
            command = [sys.executable, "-c", example, site.url]
            env = {"LISTWATCH_CONFIG": str(tmp_path)}
            return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=True).stdout

        run()
        tree["large.iso"] = 2 * 1024**3
        assert run().splitlines()[1:] == ["added large.iso", f"2147483648 {site.url}/large.iso"]


async def test_an_address_that_cannot_be_read_is_reported_and_the_next_is_crawled(location, tmp_path):
    with Server(autoindex({"good": {"a.txt": 1}})) as site:
        missing = f"{site.url}/missing/"
        async with listwatch.open_index(location, config=tmp_path) as index:
            bad, good = await index.crawl(missing, f"{site.url}/good/")
            assert (bad.source, bad.ok, bad.failed, bad.pages) == (missing, False, 1, 0)
            [(url, reason)] = bad.problems
            assert (url, "404" in reason, missing in reason) == (missing, True, False)
            assert (good.ok, good.added) == (True, 1)
            assert [status.name for status in await index.status()] == [good.source]


async def test_a_program_can_compare_identify_and_ask_for_the_status(location, tmp_path):
    tree = {"a.txt": 1}
    (tmp_path / "sources").mkdir()
    (tmp_path / "sources/faulty.toml").write_text("type = ")
    with Server(autoindex(tree)) as site:
        (tmp_path / "sources/mirror.toml").write_text(f'type = "directory"\nurl = "{site.url}/"\n')
        async with listwatch.open_index(location, config=tmp_path) as index:
            [first] = await index.crawl("mirror")
            tree["b.txt"] = 2
            with pytest.raises(listwatch.ListwatchError, match=r"faulty\.toml"):
                await index.crawl()
            diff = await index.diff(f"mirror@{first.finished.isoformat()}", "mirror")
            assert [(row.type, row.after.name) for row in diff.rows] == [("added", "b.txt")]
            found = await index.identify(tmp_path / "sources", ignore=["faulty.*"])
            assert [(Path(it.path).name, it.verdict) for it in found.findings] == [("mirror.toml", "unknown")]
            assert not found.is_clean
            assert [(it.name, it.state) for it in await index.status()] == [("faulty", "broken"), ("mirror", "ok")]
            assert [it.entries for it in await index.status("mirror")] == [2]
            for wrong in (index.status("nothing"), index.identify(), index.diff("nothing", "mirror")):
                with pytest.raises(listwatch.ListwatchError):
                    await wrong
