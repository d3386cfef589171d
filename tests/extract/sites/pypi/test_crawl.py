import random

import pytest

from tests.support.server import Server
from tests.support.simple_index import SimpleIndex, build_wheel


def news(cli, after):
    changes = cli.records("changes", "--after", after)
    return {(it["type"], it["entry"]["kind"], it["entry"]["name"], it["mutated"]) for it in changes}, changes[-1]["id"]


@pytest.mark.parametrize("form", ["json", "html"])
def test_a_replaced_wheel_is_a_mutation_and_a_delisted_one_is_kept(cli, form):
    index, files = SimpleIndex(form), {"demo/data.bin": random.Random(0).randbytes(500_000), "demo/old.py": ""}
    name, wheel = build_wheel("demo", "1.0", files)
    index.add(name, wheel)
    with Server(index) as site:
        cli.source("deps", type="pypi", url=f"{site.url}/simple", projects=["Demo"])
        cli.run("crawl")
        _, last = news(cli, 0)
        assert index.sent < len(wheel) / 3

        index.add(*build_wheel("demo", "1.0", {"demo/data.bin": files["demo/data.bin"], "demo/newer.py": "pass"}))
        cli.run("crawl")
        changes, last = news(cli, last)
        assert {it for it in changes if it[1] == "file"} == {
            ("added", "file", "newer.py", True),
            ("removed", "file", "old.py", True),
        }
        [release] = cli.records("search", "kind:release")
        assert (release["sha256"], release["size"]) == (index.files[name].sha256, len(index.files[name].data))

        del index.files[name]
        index.add("demo-1.1.tar.gz")
        cli.run("crawl")
        assert news(cli, last)[0] == {
            ("removed", "release", name, False),
            ("added", "release", "demo-1.1.tar.gz", False),
            ("added", "hook", "no-wheel", False),
        }
