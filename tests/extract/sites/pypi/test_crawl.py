import json
import random
import re

import pytest

from listwatch.fetch.pacing import interval_for
from tests.support.crawling import Watch, make_source
from tests.support.incidents import wheel as release
from tests.support.package_site import PackageSite
from tests.support.server import Reply, Server
from tests.support.simple_index import JSON_TYPE, SimpleIndex, build_sdist, build_wheel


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
        index.add(*build_sdist("demo", "1.1"))
        cli.run("crawl")
        assert news(cli, last)[0] == {
            ("removed", "release", name, False),
            ("added", "release", "demo-1.1.tar.gz", False),
            ("added", "hook", "no-wheel", False),
            ("added", "file", "PKG-INFO", False),
        }


@pytest.mark.parametrize("quirk", ["416", "no total", "no total, no suffix"])
@pytest.mark.parametrize("size", [100, 400_000])
async def test_a_server_with_its_own_idea_of_ranges_is_read(database, quirk, size):
    index = SimpleIndex("html")
    name, wheel = build_wheel("demo", "1.0", {"demo/data.bin": random.Random(0).randbytes(size)})
    index.add(name, wheel)
    sent = []

    def answer(request):
        if not (span := re.fullmatch(r"bytes=(\d*)-(\d+)", request.headers.get("Range", ""))):
            return index(request)
        first, last = (int(span[1]), int(span[2])) if span[1] else (len(wheel) - int(span[2]), len(wheel) - 1)
        if (quirk == "416" and last >= len(wheel)) or ("no suffix" in quirk and not span[1]):
            return Reply(status=416)
        sent.append(len(body := wheel[first : last + 1]))
        place = f"bytes {first}-{first + len(body) - 1}/{len(wheel) if quirk == '416' else '*'}"
        return Reply(body, status=206, headers={"Content-Range": place})

    with Server(answer) as site:
        watch = Watch(database, type="pypi", url=f"{site.url}/simple/", projects="demo")
        assert ("added", "demo/data.bin") in await watch.crawl()
    assert (watch.reasons, {it.size for it in await watch.entries() if it.kind == "release"}) == ("", {len(wheel)})
    assert size == 100 or "no suffix" in quirk or sum(sent) + index.sent < len(wheel) / 2


@pytest.mark.parametrize(
    ("address", "status", "publisher"),
    [("/attested", 200, "GitHub acme/demo"), ("/attested", 503, None), ("http://upstream.invalid/attested", 200, None)],
)
async def test_the_publisher_comes_from_the_indexs_own_provenance(database, address, status, publisher):
    index = SimpleIndex()
    index.add(*build_wheel("demo", "1.0", metadata="Publisher: itself\nProvenance: yes\n"))
    bundle = {"publisher": {"kind": "GitHub", "repository": "acme/demo", "workflow": "release.yml"}}

    def answer(request):
        if request.path == "/attested":
            return Reply(json.dumps({"attestation_bundles": [bundle]}) if status == 200 else "Down", status=status)
        reply = index(request)
        if reply.content_type == JSON_TYPE:
            page = json.loads(reply.body)
            page["files"][0]["provenance"] = address
            return Reply(json.dumps(page), content_type=JSON_TYPE)
        return reply

    with Server(answer) as site:
        watch = Watch(database, type="pypi", url=f"{site.url}/simple/", projects="demo")
        await watch.crawl()
    [attrs] = [it.attrs for it in await watch.entries() if it.kind == "release"]
    assert (watch.reasons, attrs["provenance"], attrs.get("publisher")) == ("", True, publisher)


async def test_an_unchanged_lock_file_takes_one_conditional_request_a_package(database, tmp_path):
    names = [f"kelp{number}" for number in range(20)]
    (tmp_path / "requirements.txt").write_text("".join(f"{name}==1.0.0\n" for name in names))
    with PackageSite([release(name, version) for name in names for version in ("1.0.0", "2.0.0")]) as site:
        watch = Watch(database, type="pypi", url=f"{site.url}/simple/", **{"from": str(tmp_path / "requirements.txt")})
        await watch.crawl()
        site.requests.clear()
        assert await watch.crawl() == []
    assert sorted(site.requests) == sorted(f"/simple/{name}/" for name in names)
    assert watch.report.unchanged == watch.report.pages
    assert interval_for(make_source(**watch.keys), "index.example.org") == 0.1
    assert interval_for(make_source(rate=2, **watch.keys), "index.example.org") == 0.5
