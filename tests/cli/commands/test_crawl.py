import base64
import os
import pty
import re
from contextlib import suppress
from pathlib import Path

from tests.support.autoindex import autoindex
from tests.support.crawling import failing
from tests.support.server import Reply, Server

TREE = {"a.txt": 1, "sub": {"b.txt": 2}}


def states(cli):
    return {status["source"]: status["state"] for status in cli.records("status")}


def test_a_bare_url_stays_one_source_even_while_its_site_is_down(cli):
    faults = {}
    with Server(failing(autoindex(TREE, "/pub/"), faults)) as site:
        name = f"127.0.0.1-{site.server_port}-pub"
        done = cli.run("crawl", f"{site.url}/pub")
        assert (done.stdout, done.stderr) == ("", f"{name}: 2 pages; 3 indexed as the baseline\n")
        faults["/pub/"] = "<title>Back soon</title>"
        assert "Back soon" in cli.run("crawl", f"{site.url}/pub/", status=1).stderr
    [status] = cli.records("status")
    assert (status["source"], status["state"], status["entries"]) == (name, "failing", 3)


def test_each_of_several_targets_is_crawled_once_whatever_becomes_of_the_others(cli):
    with Server(autoindex({"one": TREE, "two": TREE, "three": TREE})) as site:
        cli.source("one", type="directory", url=f"{site.url}/one/", enabled=False)
        cli.source("three", type="directory", url=f"{site.url}/three/")
        said = cli.run("crawl", "one", *(f"{site.url}/{path}/" for path in ("missing", "one", "two")), status=1).stderr
    assert f"{site.url}/missing/: HTTP 404" in said
    assert said.count("3 indexed as the baseline") == 2
    assert site.targets.count("/one/") == 1
    assert states(cli) == {"one": "disabled", "three": "new", f"127.0.0.1-{site.server_port}-two": "ok"}


def test_a_collapse_is_held_until_it_is_accepted(cli):
    tree = {f"{number}.txt": number for number in range(30)}
    with Server(autoindex(tree)) as site:
        cli.source("mirror", type="directory", url=site.url)
        cli.run("crawl")
        site.answer = autoindex({"0.txt": 0})
        said = cli.run("crawl", status=1).stderr
        assert "29 removals held" in said
        assert "--accept-removals" in said
        assert "only if the next complete crawl agrees" in cli.run("crawl", "--quick", status=1).stderr
        assert "29 removed" in cli.run("crawl", "--accept-removals").stderr


def test_bad_usage_is_refused_before_an_index_is_made(cli):
    assert "listwatch add URL" in cli.run("crawl", status=2).stderr
    cli.source("mirror", type="directory", url="http://127.0.0.1/", enabled=False)
    assert "enabled = false" in cli.run("crawl", status=2).stderr
    assert "did you mean 'mirror'" in cli.run("crawl", "miror", status=2).stderr
    assert not Path(cli.location).exists()


def test_a_broken_file_keeps_no_other_source_from_its_crawl(cli):
    with Server(autoindex(TREE)) as site:
        cli.source("good", type="directory", url=site.url)
        cli.source("bad", type="directory", ulr=site.url)
        (cli.config / "listwatch.toml.txt").write_text("[defaults]\n")
        said = cli.run("crawl", status=2).stderr
        assert "good: 2 pages" in said
        assert re.search(r"bad\.toml.*ulr.*url", said)
        assert "listwatch.toml.txt: is not read" in said
        cli.run("crawl", "good")


def test_an_unset_variable_fails_its_source_alone(cli):
    with Server(autoindex(TREE)) as site:
        cli.source("open", type="directory", url=f"{site.url}/sub/")
        cli.source("private", type="directory", url=site.url, username="me", password="${NO_SUCH_SECRET}")
        assert "NO_SUCH_SECRET is not set" in cli.run("crawl", status=1).stderr
    assert site.targets == ["/sub/"]
    assert states(cli) == {"open": "ok", "private": "broken"}


def test_credentials_reach_the_server_and_neither_the_output_nor_the_index(cli):
    basic = base64.b64encode(b"builder:s3cret").decode()
    cli.env["MIRROR_PASSWORD"] = "s3cret"
    with Server(failing(autoindex(TREE), {"/sub/": Reply(status=401)})) as site:
        keys = {"username": "builder", "password": "${MIRROR_PASSWORD}"}
        cli.source("mirror", 'headers = { X-Token = "t0ken" }', type="directory", url=site.url, **keys)
        runs = [
            cli.run("crawl", status=1),
            cli.run("preview", "mirror", "--pages", 2, status=1),
            cli.run("status", "--format", "jsonl"),
            cli.run("crawl", site.url.replace("://", "://builder:s3cret@"), status=2),
        ]
    assert {(it.headers["Authorization"], it.headers["X-Token"]) for it in site.requests} == {
        (f"Basic {basic}", "t0ken")
    }
    stored = b"".join(file.read_bytes() for file in cli.folder.glob("index.db*") if file.is_file()).decode("latin-1")
    shown = "".join(run.stdout + run.stderr for run in runs)
    assert "401" in shown
    assert [secret for secret in ("s3cret", "t0ken", basic) if secret in shown + stored] == []


def on_a_terminal(cli, *arguments):
    """All that the command writes to a terminal, without the colours and cursor moves of its own display."""
    ours, theirs = pty.openpty()
    cli.env |= {"TERM": "xterm", "COLUMNS": "300"}
    output = b""
    with cli.start(*arguments, stdout=theirs, stderr=theirs), os.fdopen(ours, "rb", buffering=0) as terminal:
        os.close(theirs)
        # Linux reports the other side's end as an error.
        with suppress(OSError):
            while chunk := terminal.read(65536):
                output += chunk
    return re.sub(r"\x1b\[(?:[0-9;]*m|2K|1A|\?25[hl])", "", output.decode())


def test_crawled_text_never_acts_on_the_terminal(cli):
    nasty = "\x1b]0;owned\x07\x1b[2J[bold]\u202e\nFORGED"
    answer = autoindex({f"{nasty}.txt": 1, nasty: {}, "down": {}})
    with Server(failing(answer, {"/down/": f"<title>{nasty}</title>", f"/{nasty}/": Reply(status=403)})) as site:
        cli.source("mirror", type="directory", url=site.url)
        for command in (["crawl"], ["status"], ["preview", "mirror", "--pages", 3], ["search"], ["changes"]):
            shown = on_a_terminal(cli, *command)
            assert not re.search("[\x1b\x07\u202e]|^FORGED", shown, re.MULTILINE), command
            assert "[bold]" in shown or command == ["changes"], shown
