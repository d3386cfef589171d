"""Delivery and upkeep by `listwatch crawl`, and what `status` and `set-aside` show of them."""

import asyncio
import threading

import pytest

from listwatch import open_index
from tests.support.autoindex import autoindex
from tests.support.cli import Cli
from tests.support.notifying import keys
from tests.support.server import Server


@pytest.fixture
def cli(tmp_path, location, receiver):
    cli = Cli(tmp_path, location)
    (cli.config / "listwatch.toml").write_text(f'[[notify]]\nname = "team"\nurl = "{receiver.url}"\n')
    return cli


@pytest.fixture
def site(cli, tree):
    with Server(autoindex(tree)) as server:
        cli.source("site", type="directory", url=server.url)
        cli.run("crawl")
        yield server


def test_a_refused_change_is_shown_and_can_be_sent_again(cli, site, tree, receiver, location):
    receiver.refuse = lambda request: b"bad" in request.body and 400
    tree.update({"bad1": 1, "bad2": 1, "good": 1})
    assert "team refused 2 messages (it answered HTTP 400)" in cli.run("crawl", status=1).stderr
    assert "listwatch set-aside" in cli.run("status").stdout
    [target] = cli.records("status", "--targets")
    assert (target["state"], target["backlog"], target["set_aside"]) == ("refused", 0, 2)
    assert "added bad1" in cli.run("set-aside").stdout

    async def from_python():
        async with open_index(location, config=cli.config) as index:
            return [[it.to_json() for it in await each()] for each in (index.targets, index.set_aside)]

    assert asyncio.run(from_python()) == [[target], cli.records("set-aside")]
    assert "1: still set aside" in cli.run("set-aside", "--resend", status=1).stderr
    assert "no message 9" in cli.run("set-aside", "--resend", "9", status=2).stderr
    assert "give the ids" in cli.run("set-aside", "--discard", status=2).stderr
    cli.run("set-aside", "--discard", "2")
    receiver.refuse = lambda request: None
    cli.run("set-aside", "--resend")
    assert (keys(receiver), cli.records("set-aside")) == (["good", "bad1"], [])


def test_plain_status_shows_a_backlog_and_its_whole_error_in_a_narrow_terminal(cli, site, tree, receiver, monkeypatch):
    tree.update(one=1, two=2)
    receiver.refuse = lambda request: 503
    cli.run("crawl", status=1)
    [target] = cli.records("status", "--targets")
    monkeypatch.setattr("listwatch.cli.output.tables._terminal_width", lambda: 52)
    cli.env["NO_COLOR"] = "1"
    shown = " ".join(cli.run("status").stdout.split())
    assert "team failing 2 0" in shown
    assert shown.endswith(target["last_error"])


def test_a_slow_source_silences_neither_the_backlog_nor_the_others(cli, site, tree, receiver):
    tree["left"], receiver.refuse = 1, lambda request: 503
    cli.run("crawl", status=1)
    assert "HTTP 503" in cli.run("status").stdout
    assert [(it["state"], it["backlog"]) for it in cli.records("status", "--targets")] == [("failing", 1)]
    seen, told = [], threading.Event()

    def slow(request):
        if request.path == "/":
            seen.append(keys(receiver))
            seen.append(told.wait(20))
        return autoindex({"x": 1})(request)

    tree["fresh"], receiver.refuse = 1, lambda request: b"fresh" in request.body and told.set()
    with Server(slow) as other:
        cli.source("slow", type="directory", url=other.url)
        cli.run("crawl")
    assert (seen[0][0], seen[1]) == ("left", True)


def test_it_applies_retention(cli, site, tree):
    tree["a.txt"] = 2
    cli.run("crawl")
    assert len(cli.records("changes")) == 2
    with (cli.config / "listwatch.toml").open("a") as file:
        file.write('[retention]\nhistory = "0.001s"\n')
    cli.run("crawl")
    assert [it["type"] for it in cli.records("changes")] == ["changed"]


def test_a_source_whose_file_is_deleted_is_unwatched_but_a_bare_url_is_not(cli, site):
    with Server(autoindex({"b": 1})) as other:
        cli.run("crawl", other.url)
    (cli.config / "sources" / "site.toml").unlink()
    states = {it["source"]: it["state"] for it in cli.records("status")}
    assert (states.pop("site"), list(states.values())) == ("unwatched", ["ok"])
    assert "no longer watched" in cli.run("status").stdout


@pytest.mark.parametrize("goes_without", [False, True], ids=["edited", "taken out first"])
def test_a_corrected_address_gets_what_waited(cli, site, tree, receiver, goes_without):
    def target(path):
        (cli.config / "listwatch.toml").write_text(f'[[notify]]\nurl = "{receiver.url}/{path}"\n' if path else "")

    receiver.refuse = lambda request: request.path == "/dead" and 404
    target("dead")
    tree["b.txt"] = 1
    cli.run("crawl", status=1)
    if goes_without:
        target(None)
        cli.run("crawl")
    target("alive")
    assert [(it["state"], it["backlog"]) for it in cli.records("status", "--targets")] == [("behind", 1)]
    cli.run("crawl")
    assert keys(receiver) == ["b.txt"]


def test_a_new_target_gets_nothing_of_one_that_left_in_good_order(cli, site, tree, receiver):
    (cli.config / "listwatch.toml").write_text("")
    tree["b.txt"] = 1
    cli.run("crawl")
    (cli.config / "listwatch.toml").write_text(f'[[notify]]\nurl = "{receiver.url}"\n')
    tree["c.txt"] = 1
    cli.run("crawl")
    assert keys(receiver) == ["c.txt"]
