import csv

from tests.support.captured import SITES, needs_captured
from tests.support.jsdelivr import Jsdelivr
from tests.support.server import Server, static
from tests.support.simple_index import SimpleIndex, build_wheel

ALARM = "delta:new +(binary:true kind:hook kind:dependency)"


def native(version, python, extra=None, requires=()):
    files = {
        "tide/__init__.py": "",
        f"tide/_fast.cpython-{python}-x86_64-linux-gnu.so": f"built for {version}",
        f"tide.libs/libmoon-{version[-1] * 8}.so.{version}": f"bundled with {version}",
        **(extra or {}),
    }
    tag = f"cp{python}-cp{python}-manylinux_2_28_x86_64"
    return build_wheel("tide", version, files, tag=tag, requires=[f"idna>={version}", *requires])


def test_the_release_watch_is_silent_until_a_release_adds_something(cli):
    index, cdn = SimpleIndex(), Jsdelivr()
    with Server(index) as wheels, Server(cdn) as packages:
        cli.source("py", type="pypi", url=f"{wheels.url}/simple/", projects=["tide"])
        cli.source("js", type="jsdelivr", api_url=packages.url, cdn_url=packages.url, packages=["npm/tide"])
        for version, python in (("1.0.0", "311"), ("1.0.1", "312")):
            index.add(*native(version, python))
            cdn.publish("npm/tide", version, {"tide.node": version}, dependencies={"ms": f"^{version}"})
            cli.run("crawl")
        assert cli.records("changes", ALARM) == []

        index.add(*native("1.0.2", "312", {"go.pth": "import go", "tide.libs/libmoon-abcdef01.so.9": "?"}, ["six"]))
        scripts = {"postinstall": "node go.js"}
        cdn.publish("npm/tide", "1.0.2", {"tide.node": "2"}, dependencies={"ms": "^2"}, scripts=scripts)
        cli.run("crawl")
    assert sorted(change["entry"]["name"] for change in cli.records("changes", ALARM)) == [
        "go.pth",
        "libmoon-abcdef01.so.9",
        "postinstall",
        "six",
    ]
    table = cli.run("diff", "pkg:npm/tide@1.0.1", "pkg:npm/tide@1.0.2", "--exit-code", status=1)
    assert ["added", "hook", "postinstall", "node", "go.js"] in map(str.split, table.stdout.splitlines())
    assert "1 added, 3 changed" in table.stderr
    output = cli.run("diff", "pkg:pypi/tide@1.0.1", "pkg:pypi/tide@1.0.2", "--format", "csv").stdout
    added = [(row["kind"], row["name"]) for row in csv.DictReader(output.splitlines()) if row["type"] == "added"]
    assert added == [("dependency", "six"), ("hook", "go.pth"), ("file", "go.pth"), ("file", "libmoon-abcdef01.so.9")]
    cli.run("diff", "py", "py", "--exit-code")


@needs_captured
def test_two_doxygen_sites_differ_by_the_five_edits(cli):
    with Server(static(SITES / "doxygen" / "1.18.0")) as site:
        for version in ("v1", "v2"):
            cli.source(version, type="doxygen", url=f"{site.url}/{version}/index.html")
        cli.run("crawl")
    assert [(row["type"], row["name"]) for row in cli.records("diff", "v1", "v2")] == [
        ("removed", "tide::almanac_height"),
        ("added", "tide::mean"),
        ("changed", "tide::phase_of"),
        ("changed", "tide::predict"),
        ("added", "tide::surge"),
    ]
