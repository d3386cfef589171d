import re
import subprocess
import sys
from pathlib import Path

import pytest

import listwatch
from tests.support.autoindex import autoindex
from tests.support.server import Server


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
