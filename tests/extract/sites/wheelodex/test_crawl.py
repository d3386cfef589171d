from tests.support.captured import SITES, needs_captured
from tests.support.server import Server, pages, replay
from tests.support.wheelodex import project_list, wheel_page

FOLDER = SITES / "wheelodex"


def test_a_wheel_is_read_again_until_it_is_analysed_and_then_no_more(cli):
    name = "demo-1.0-py3-none-any.whl"
    target = f"/w/projects/demo/wheels/{name}/"
    table = {"/w/projects/": project_list(["demo"], root="/w/")}
    table["/w/projects/demo/"] = table[target] = wheel_page("demo", [name], root="/w/")
    with Server(pages(table)) as site:
        cli.source("wheels", type="wheelodex", url=f"{site.url}/w")
        cli.run("crawl")
        table[target] = wheel_page("demo", [name], {"demo.py": b""}, root="/w/")
        cli.run("crawl")
        cli.run("crawl")
        assert site.targets.count(target) == 2
    changes = [(it["type"], it["entry"]["name"], it["mutated"]) for it in cli.records("changes")]
    assert changes == [("added", name, False), ("added", "demo.py", False)]


@needs_captured
def test_the_captured_site_changes_in_its_releases_alone(cli):
    with Server(replay(FOLDER / "before")) as site:
        cli.source("wheels", type="wheelodex", url=site.url)
        refusal = cli.run("crawl", status=1)
        assert "listwatch ingest" in " ".join((refusal.stdout + refusal.stderr).split())

        cli.source("wheels", type="wheelodex", url=site.url, robots=False)
        for folders in (["before"], ["before", "pending"], ["after"]):
            site.answer = replay(*(FOLDER / name for name in folders))
            cli.run("crawl")
    changes = [change for change in cli.records("changes") if not change["baseline"]]
    assert {(it["type"], it["entry"]["package"]) for it in changes} == {
        ("added", "pkg:pypi/requests@2.32.4"),
        ("added", "pkg:pypi/flask@3.1.1"),
        ("removed", "pkg:pypi/requests@2.32.3"),
        ("removed", "pkg:pypi/requests-toolbelt@1.0.0"),
    }
    assert [it["entry"]["kind"] for it in changes if it["type"] == "removed"] == ["release", "release"]
    assert not any(change["mutated"] for change in changes)
